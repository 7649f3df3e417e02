"""NRRD, as 3D Slicer, ITK and pynrrd write it."""

import math
from pathlib import Path
from typing import Any

import nrrd
import numpy as np
from numpy.typing import NDArray

from lesionlens.engine.imaging.files.header import Header, least_bytes, spatial_shape
from lesionlens.engine.imaging.geometry import Grid

NAME = "NRRD"
DAMAGE = (nrrd.NRRDError, StopIteration)
_SIGNS = {
    "left-posterior-superior": (1, 1, 1), "lps": (1, 1, 1),
    "right-anterior-superior": (-1, -1, 1), "ras": (-1, -1, 1),
    "left-anterior-superior": (1, -1, 1), "las": (1, -1, 1),
}  # fmt: skip
_SPATIAL_KINDS = ("domain", "space", "???", "none", None)


def read_fields(path: Path) -> dict[str, Any]:
    with path.open("rb") as file:
        return dict(nrrd.read_header(file))


def read_header(path: Path) -> Header:
    fields = read_fields(path)
    sizes, axes = [int(size) for size in fields["sizes"]], _spatial_axes(fields)
    steps_mm, origin_mm = np.eye(3), np.zeros(3)
    for row, axis in enumerate(axes):
        if "space directions" in fields:
            step = fields["space directions"][axis][:3]
            steps_mm[row, : len(step)] = step
        elif "spacings" in fields and np.isfinite(fields["spacings"][axis]):
            steps_mm[row] *= fields["spacings"][axis]
    origin = fields.get("space origin", ())[:3]
    origin_mm[: len(origin)] = origin
    signs = _SIGNS.get(fields.get("space", "").lower().removesuffix("-time"))
    is_sized = bool(fields.keys() & {"space directions", "spacings"})
    is_bounded = "data file" not in fields and fields["encoding"] in ("raw", "gzip", "gz")
    return Header(
        spatial_shape([sizes[axis] for axis in axes]),
        math.prod(size for axis, size in enumerate(sizes) if axis not in axes),
        origin_mm * (signs or 1),
        steps_mm[::-1] * (signs or 1),
        path.parent / fields.get("data file", path.name),
        least_bytes(math.prod(sizes), packed=fields["encoding"] != "raw") if is_bounded else 0,
        signs is not None and "space directions" in fields,
        "" if is_sized else "The file gives no voxel size: sizes count voxels, not millimetres.",
        fields.get("content", ""),
    )


def read_voxels(path: Path) -> NDArray[Any]:
    with path.open("rb") as file:
        fields = nrrd.read_header(file)
        data: NDArray[Any] = nrrd.read_data(fields, file, str(path), index_order="F")
    axes = _spatial_axes(fields)
    return np.moveaxis(data, axes, range(len(axes))).T


def write(data: NDArray[Any], grid: Grid, path: Path, description: str) -> None:
    fields = {
        "space": "left-posterior-superior",
        "space directions": grid.steps_mm[::-1],
        "space origin": np.array(grid.origin_mm),
        "kinds": ["domain"] * 3,
        "content": description,
    }
    with path.open("wb") as file:
        nrrd.write(file, data, fields, compression_level=1, index_order="C")


def _spatial_axes(fields: dict[str, Any]) -> list[int]:
    """The others count layers, gradients or time points."""
    axes = range(fields["dimension"])
    kinds = fields.get("kinds", [None] * len(axes))
    steps = fields.get("space directions", np.zeros(len(axes)))
    is_placed = [step is not None and np.isfinite(step).all() for step in steps]
    return [axis for axis in axes if is_placed[axis] and kinds[axis] in _SPATIAL_KINDS][:3]
