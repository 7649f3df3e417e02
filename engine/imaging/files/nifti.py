"""NIfTI-1 and NIfTI-2. The sform places an image; the qform does where there is none."""

import gzip
import math
from io import BufferedIOBase
from pathlib import Path
from typing import Any

import imagecodecs
import nibabel
import numpy as np
from nibabel.spatialimages import HeaderDataError
from nibabel.wrapstruct import WrapStructError
from numpy.typing import NDArray

from lesionlens.engine.imaging.files.header import (
    RAS_TO_LPS,
    Header,
    least_bytes,
    read_values,
    spatial_shape,
)
from lesionlens.engine.imaging.geometry import Floats, Grid

NAME = "NIfTI"
DAMAGE = (HeaderDataError, WrapStructError)
_MM_PER_UNIT = {1: 1000.0, 3: 0.001}
_SAME_PLACE_MM = 0.5
_SCANNER_CODE = 1


def read_header(path: Path) -> Header:
    with _opened(path) as stream:
        header = _parsed(stream)
    sizes = list(header.get_data_shape())
    volumes = math.prod(sizes[3:]) * len(header.get_data_dtype().names or "-")
    is_placed = bool(header["sform_code"] or header["qform_code"])
    affine = _affine(header, "sform" if header["sform_code"] else "qform")
    remark = ""
    if apart_mm := _transforms_apart_mm(header):
        remark = (
            f"The file's two transforms place it up to {apart_mm:.0f} mm apart. The sform is "
            "used; other programs may use the qform."
        )
    size_bytes = _offset(header) + math.prod(sizes) * header.get_data_dtype().itemsize
    least = least_bytes(size_bytes, packed=_is_packed(path))
    shape, steps_mm = spatial_shape(sizes), affine[:3, 2::-1].T
    words = header["descrip"].item().decode("latin-1")
    return Header(shape, volumes, affine[:3, 3], steps_mm, path, least, is_placed, remark, words)


def read_voxels(path: Path, count: int = 0) -> NDArray[Any]:
    """The volumes one after another, each with its columns running fastest; or the first voxels."""
    with _opened(path) as stream:
        header = _parsed(stream)
        stream.seek(_offset(header))
        count = count or math.prod(header.get_data_shape())
        values = read_values(stream, header.get_data_dtype(), count)
    if values.dtype.names:
        return np.stack([values[colour] for colour in values.dtype.names])
    slope, intercept = header.get_slope_inter()
    if slope is None or (slope, intercept) == (1, 0):
        return values
    scaled: NDArray[np.float32] = np.multiply(values, slope, dtype=np.float32)
    scaled += np.float32(intercept)
    return scaled


def write(data: NDArray[Any], grid: Grid, path: Path, description: str) -> None:
    affine = np.eye(4)
    affine[:3] = RAS_TO_LPS[:, None] * np.column_stack([*grid.steps_mm[::-1], grid.origin_mm])
    image = nibabel.Nifti1Image(data.T, affine, dtype=data.dtype)
    image.set_sform(affine, _SCANNER_CODE)
    image.set_qform(affine, _SCANNER_CODE)
    image.header.set_xyzt_units("mm")
    image.header["descrip"] = description
    with path.open("wb") as file:
        if _is_packed(path):
            # libdeflate is three times as fast as zlib, and packs better.
            file.write(imagecodecs.gzip_encode(image.to_bytes(), level=1))
        else:
            image.to_stream(file)


def motion_from_qform(path: Path) -> Floats | None:
    """(4, 4): from where ITK places a file, by its qform, to where its sform does; else None."""
    with _opened(path) as stream:
        header = _parsed(stream)
    if header["sform_code"] == _SCANNER_CODE or not _transforms_apart_mm(header):
        return None
    motion: Floats = _affine(header, "sform") @ np.linalg.inv(_affine(header, "qform"))
    return motion


def _is_packed(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def _opened(path: Path) -> BufferedIOBase:
    return gzip.open(path) if _is_packed(path) else path.open("rb")


def _parsed(stream: BufferedIOBase) -> Any:
    block = stream.read(nibabel.Nifti2Header.sizeof_hdr)
    is_second = nibabel.Nifti2Header.may_contain_header(block)
    kind = nibabel.Nifti2Header if is_second else nibabel.Nifti1Header
    header = kind(block[: kind.sizeof_hdr], check=False)
    if header["magic"] != kind.single_magic or header.get_data_dtype().kind == "c":
        raise ValueError("It is no single NIfTI file of real numbers.")
    header["pixdim"][0] = -1 if header["pixdim"][0] < 0 else 1
    header["pixdim"][1:4] = [abs(size) or 1 for size in header["pixdim"][1:4]]
    return header


def _offset(header: Any) -> int:
    return int(max(header.get_data_offset(), header.single_vox_offset))


def _affine(header: Any, form: str) -> Floats:
    """(4, 4): from (column, row, slice) to LPS millimetres."""
    if header[f"{form}_code"]:
        affine = np.diag([*RAS_TO_LPS, 1]) @ getattr(header, f"get_{form}")()
    else:
        affine = np.diag([*header["pixdim"][1:4], 1.0])
    affine[:3] *= _MM_PER_UNIT.get(header["xyzt_units"] % 8, 1.0)
    return np.asarray(affine, dtype=np.float64)


def _transforms_apart_mm(header: Any) -> float:
    """At the worst corner; 0 where they agree, or there is only one."""
    if not (header["sform_code"] and header["qform_code"]):
        return 0.0
    corners = Grid(spatial_shape(list(header.get_data_shape()))).corners_mm
    gap = _affine(header, "sform") - _affine(header, "qform")
    apart_mm = float(np.linalg.norm(corners @ gap[:3, :3].T + gap[:3, 3], axis=1).max())
    return apart_mm if apart_mm > _SAME_PLACE_MM else 0.0
