"""NIfTI and NRRD files, and the one conversion to and from SimpleITK."""

from __future__ import annotations

import gzip
import math
import shutil
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lesionlens.engine.errors import InputError, SaveError
from lesionlens.engine.imaging.geometry import Grid
from lesionlens.engine.imaging.limits import check_voxels
from lesionlens.engine.imaging.volume import Volume
from lesionlens.engine.writing import replacing

if TYPE_CHECKING:
    import SimpleITK as sitk

SUFFIXES = (".nii.gz", ".nii", ".nrrd")
_NIFTI_HEADER_BYTES = 2**12
_SLANTED = "has slanted axes. Resample it onto perpendicular ones."


def image_suffix(path: Path) -> str:
    """ ".nii.gz", ".nii" or ".nrrd", whatever the name's letter case; empty for any other file."""
    return next((suffix for suffix in SUFFIXES if path.name.lower().endswith(suffix)), "")


def suffix_to_write(path: Path) -> str:
    """Or a refusal, which a command can ask for before it does any work."""
    if suffix := image_suffix(path):
        return suffix
    raise InputError(f"Cannot write {path}: the name must end in .nii, .nii.gz or .nrrd.")


def to_sitk(data: NDArray[Any], grid: Grid) -> sitk.Image:
    import SimpleITK as sitk

    image = sitk.GetImageFromArray(data)
    image.SetOrigin(grid.origin_mm)
    image.SetSpacing(grid.spacing_mm[::-1])
    image.SetDirection(np.array(grid.axes[::-1]).T.ravel().tolist())
    return image


class Layout(NamedTuple):
    grid: Grid
    volumes: int
    is_placed: bool
    """Whether the file says how it lies in the patient."""


def read_layout(path: Path) -> Layout:
    """From a file's header alone."""
    with _reading(path, pixels=False) as reader:
        return _layout(reader, path)


def read_arrays(path: Path) -> tuple[NDArray[Any], Grid]:
    """Every volume of a file, as (volume, slice, row, column) in the file's own type."""
    import SimpleITK as sitk

    with _reading(path, pixels=True) as reader:
        grid, count, _ = _layout(reader, path)
        data = sitk.GetArrayFromImage(reader.Execute())
        if reader.GetNumberOfComponents() > 1:
            data = np.moveaxis(data, -1, 0)
    return data.reshape(count, *grid.shape), grid


def read_volume(path: Path, number: int | None = None) -> Volume:
    """A file's volume. `number`, counted from 1, chooses among those of a 4D file."""
    data, grid = read_arrays(path)
    if number is None and len(data) > 1:
        raise InputError(f"{path} holds {len(data)} volumes where one is needed.")
    values = data[(number or 1) - 1].astype(np.float32, order="C", copy=len(data) > 1)
    unknown = ~np.isfinite(values)
    if not unknown.any():
        return Volume(values, grid)
    values[unknown] = 0
    return Volume(values, grid, notes=(f"{unknown.sum():,} voxels hold no number and read 0.",))


def write_volume(volume: Volume, path: Path) -> None:
    write_array(volume.data, volume.grid, path)


def write_array(data: NDArray[Any], grid: Grid, path: Path) -> None:
    """Write a (slice, row, column) array in its own type, in the format that the name asks for."""
    import SimpleITK as sitk

    suffix = suffix_to_write(path)
    with replacing(path) as draft, tempfile.TemporaryDirectory() as folder:
        plain = Path(folder, f"image{suffix}")
        try:
            sitk.WriteImage(to_sitk(data, grid), plain, suffix != ".nii", compressionLevel=1)
        except RuntimeError as error:
            raise SaveError(f"Cannot write {path}. The disk may be full.") from error
        shutil.copyfile(plain, draft)


@contextmanager
def _reading(path: Path, *, pixels: bool) -> Iterator[sitk.ImageFileReader]:
    if not path.is_file():
        raise InputError(f"{path} does not exist.")
    kind = "NRRD" if image_suffix(path) == ".nrrd" else "NIfTI"
    try:
        with _nrrd(path) if kind == "NRRD" else _nifti(path, pixels=pixels) as reader:
            yield reader
    except (RuntimeError, EOFError, gzip.BadGzipFile, zlib.error) as error:
        if "orthonormal" in str(error):
            raise InputError(f"{path} {_SLANTED}") from error
        raise InputError(f"{path} cannot be read as {kind}: it is damaged or cut short.") from error


def _nrrd(path: Path) -> AbstractContextManager[sitk.ImageFileReader]:
    return nullcontext(_reader(path, "NrrdImageIO"))


@contextmanager
def _nifti(path: Path, *, pixels: bool) -> Iterator[sitk.ImageFileReader]:
    """Reads from a plain copy of the right length.

    Left to itself, ITK fills the rest of a file that is cut short with noise, and takes the voxels
    of x.nii.gz from an x.nii that lies beside it.
    """
    is_packed = image_suffix(path) == ".nii.gz"
    with (
        tempfile.TemporaryDirectory(prefix="lesionlens-") as folder,
        gzip.open(path) if is_packed else path.open("rb") as source,
    ):
        plain = Path(folder, "image.nii")
        plain.write_bytes(source.read(_NIFTI_HEADER_BYTES))
        reader = _reader(plain, "NiftiImageIO")
        count = math.prod(reader.GetSize())
        check_voxels(count * reader.GetNumberOfComponents(), str(path))
        voxel_bytes = int(reader.GetMetaData("bitpix")) // 8
        voxel_bytes *= reader.GetNumberOfComponents() if reader.GetMetaData("dim[0]") == "5" else 1
        size = int(float(reader.GetMetaData("vox_offset"))) + count * voxel_bytes
        if pixels:
            with plain.open("ab") as copy:
                # Going just past the end makes gzip compare its checksum.
                while copy.tell() <= size and (chunk := source.read(2**20)):
                    copy.write(chunk)
        if (pixels or not is_packed) and (plain if pixels else path).stat().st_size < size:
            raise EOFError
        yield reader


def _reader(path: Path, image_io: str) -> sitk.ImageFileReader:
    import SimpleITK as sitk

    reader = sitk.ImageFileReader()
    reader.SetImageIO(image_io)
    reader.SetFileName(str(path))
    reader.ReadImageInformation()
    return reader


def _layout(reader: sitk.ImageFileReader, path: Path) -> Layout:
    size, dimension = reader.GetSize(), reader.GetDimension()
    count = math.prod(size[3:]) * reader.GetNumberOfComponents()
    check_voxels(math.prod(size[:3]) * count, str(path))
    known = min(dimension, 3)
    direction = np.reshape(reader.GetDirection(), (dimension, dimension))[:known, :known]
    steps_mm, origin_mm = np.eye(3), np.zeros(3)
    steps_mm[:known, :known] = (direction * reader.GetSpacing()[:known]).T
    origin_mm[:known] = reader.GetOrigin()[:known]
    grid = Grid.from_steps((*size, 1, 1)[2::-1], origin_mm, steps_mm[::-1])
    if not np.allclose(np.array(grid.axes) @ np.array(grid.axes).T, np.eye(3), atol=1e-3):
        raise InputError(f"{path} {_SLANTED}")
    codes = ("qform_code", "sform_code")
    is_placed = not all(reader.HasMetaDataKey(k) and reader.GetMetaData(k) == "0" for k in codes)
    return Layout(grid, count, is_placed)
