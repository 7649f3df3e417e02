"""NIfTI, NRRD and MetaImage files as arrays on a grid. Python opens each, so any path works."""

import gzip
import importlib
import math
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lesionlens.engine.doubts import Code, Doubt
from lesionlens.engine.errors import InputError
from lesionlens.engine.imaging.files.header import Header
from lesionlens.engine.imaging.geometry import Grid
from lesionlens.engine.imaging.limits import check_file_voxels
from lesionlens.engine.imaging.volume import Volume
from lesionlens.engine.outputs import Output
from lesionlens.engine.writing import replacing

_FORMATS = {
    ".nii.gz": "nifti", ".nii": "nifti", ".nrrd": "nrrd", ".mha": "metaimage", ".mhd": "metaimage",
}  # fmt: skip
"""By suffix, the module in `imaging.files`. Each imports its library, so only when needed."""
SUFFIXES = tuple(_FORMATS)
_DAMAGE = (EOFError, LookupError, ValueError, OverflowError, gzip.BadGzipFile, zlib.error)
_MOST_SLANT = 2e-3
"""The cosine between two axes that counts as square: about a tenth of a degree."""
_WRITTEN_B = re.compile(rf"{Output.VOLUME.signature}, b = (\d+(?:\.\d+)?)")


def image_suffix(path: Path) -> str:
    """One of `SUFFIXES`, whatever the name's letter case; empty for any other file."""
    return next((suffix for suffix in SUFFIXES if path.name.lower().endswith(suffix)), "")


def format_name(path: Path) -> str:
    return str(_format(path).NAME)


def suffix_to_write(path: Path) -> str:
    """Or a refusal, which a command can ask for before it does any work."""
    if _FORMATS.get(suffix := image_suffix(path)) in ("nifti", "nrrd"):
        return suffix
    raise InputError(f"Cannot write {path}: the name must end in .nii, .nii.gz or .nrrd.")


class FileLayout(NamedTuple):
    grid: Grid
    volumes: int
    is_placed: bool
    """Whether the file says how it lies in the patient."""
    notes: tuple[Doubt, ...]
    voxel_file: Path
    """The file itself, unless it is a header alone."""
    b_value: float | None
    """As `write_volume` records it. The formats have no field for one."""


def read_layout(path: Path) -> FileLayout:
    """From a file's header alone."""
    with _reading(path) as reader:
        header: Header = reader.read_header(path)
        check_file_voxels(math.prod(header.shape) * header.volumes, str(path))
        if header.least_bytes and header.least_bytes > header.voxel_file.stat().st_size:
            raise EOFError  # before any memory is taken
        grid = _squared(header, path)
    guess = "The file does not say how it lies in the patient: left and right are a guess."
    remarks = ("" if header.is_placed else guess, header.remark)
    notes = tuple(Doubt(Code.GEOMETRY, remark) for remark in remarks if remark)
    written = _WRITTEN_B.fullmatch(header.description)
    b_value = float(written[1]) if written else None
    return FileLayout(grid, header.volumes, header.is_placed, notes, header.voxel_file, b_value)


def read_arrays(path: Path) -> tuple[NDArray[Any], Grid]:
    """Every volume of a file, as (volume, slice, row, column) in the file's own type."""
    layout = read_layout(path)
    with _reading(path) as reader:
        return reader.read_voxels(path).reshape(layout.volumes, *layout.grid.shape), layout.grid


def read_volume(path: Path, number: int | None = None) -> Volume:
    """A file's volume. `number`, counted from 1, chooses among those of a 4D file."""
    data, grid = read_arrays(path)
    if number is None and len(data) > 1:
        raise InputError(f"{path} holds {len(data)} volumes where one is needed.")
    is_own = len(data) == 1 and data.flags.writeable
    return _as_volume(data[(number or 1) - 1], grid, copy=not is_own)


def read_volumes(path: Path) -> Iterator[Volume]:
    data, grid = read_arrays(path)
    return (_as_volume(each, grid) for each in data)


def read_first_volume(path: Path) -> Volume:
    """Of a NIfTI file, no more is read than that: dozens of contrast phases may follow."""
    if _FORMATS[image_suffix(path)] != "nifti":
        return read_volume(path, 1)
    grid = read_layout(path).grid
    with _reading(path) as reader:
        voxels = reader.read_voxels(path, math.prod(grid.shape))
    return _as_volume(voxels.reshape(-1, *grid.shape)[0], grid)


def _as_volume(data: NDArray[Any], grid: Grid, *, copy: bool = True) -> Volume:
    values = data.astype(np.float32, order="C", copy=copy)
    unknown = sum(int(np.count_nonzero(~np.isfinite(plane))) for plane in values)
    if not unknown:
        return Volume(values, grid)
    np.nan_to_num(values, copy=False, posinf=0, neginf=0)
    note = Doubt(Code.PIXEL_VALUES, f"{unknown:,} voxels hold no number and read 0.")
    return Volume(values, grid, notes=(note,))


def write_volume(volume: Volume, path: Path) -> None:
    b_value = "" if volume.b_value is None else f", b = {volume.b_value:g}"
    write_array(volume.data, volume.grid, path, Output.VOLUME.signature + b_value)


def write_array(data: NDArray[Any], grid: Grid, path: Path, description: str = "") -> None:
    """Write a (slice, row, column) array in its own type, in the format that the name asks for."""
    suffix_to_write(path)
    with replacing(path) as draft:
        _format(path).write(data, grid, draft, description)


def _format(path: Path) -> ModuleType:
    return importlib.import_module(
        f"lesionlens.engine.imaging.files.{_FORMATS[image_suffix(path)]}"
    )


@contextmanager
def _reading(path: Path) -> Iterator[ModuleType]:
    if not path.is_file():
        raise InputError(f"{path} does not exist.")
    reader = _format(path)
    try:
        yield reader
    except (*_DAMAGE, *reader.DAMAGE) as error:
        raise InputError(
            f"{path} cannot be read as {reader.NAME}: it is damaged or cut short."
        ) from error
    except OSError as error:
        raise InputError(f"{error.filename or path} cannot be read: {error.strerror}.") from error


def _squared(header: Header, path: Path) -> Grid:
    """The nearest grid with perpendicular axes, since headers round their directions."""
    sizes_mm = np.linalg.norm(header.steps_mm, axis=1, keepdims=True)
    is_finite = np.isfinite([*header.steps_mm, header.origin_mm]).all()
    if not (is_finite and sizes_mm.all() and min(*header.shape, header.volumes) > 0):
        raise ValueError("Its voxels have no size or place.")
    axes = header.steps_mm / sizes_mm
    if np.abs(axes @ axes.T - np.eye(3)).max() > _MOST_SLANT:
        raise InputError(f"{path} has slanted axes. Resample it onto perpendicular ones.")
    if not np.array_equal(axes @ axes.T, np.eye(3)):
        left, _, right = np.linalg.svd(axes)
        axes = left @ right
    return Grid.from_steps(header.shape, header.origin_mm, axes * sizes_mm)
