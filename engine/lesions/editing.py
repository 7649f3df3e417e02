"""The brush and the eraser, as pure functions in patient space."""

import itertools
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from lesionlens.engine.imaging import Floats, Grid, Mask, Point
from lesionlens.engine.imaging.geometry import as_index
from lesionlens.engine.lesions.lesion import Lesion
from lesionlens.engine.lesions.shapes import deepest_point_mm

_EDITED = ", edited by hand"
_DRAWN = "drawn by hand"


def paint(
    lesion: Lesion,
    grid: Grid,
    path_mm: Sequence[Point],
    radius_mm: float,
    *,
    normal: Point | None = None,
) -> Lesion:
    """Add a stroke: of a disc one voxel thick in the plane with this `normal`, or else of a ball.

    The mask stays on its own voxels, so that an edit changes nothing but what it touches. A lesion
    without a mask takes those of `grid`.
    """
    voxels = grid if lesion.mask is None else lesion.mask.grid
    stroke = _stroke(voxels, path_mm, radius_mm, normal)
    if lesion.mask is None:
        return _edited(lesion, stroke)
    corners_mm = np.concatenate([voxels.corners_mm, stroke.grid.corners_mm])
    both = _extended(voxels, corners_mm, 0)
    old, new = _placed(lesion.mask, both), _placed(stroke, both)
    return _edited(lesion, Mask(old | new, both)) if (new & ~old).any() else lesion


def erase(
    lesion: Lesion,
    grid: Grid,
    path_mm: Sequence[Point],
    radius_mm: float,
    *,
    normal: Point | None = None,
) -> Lesion | None:
    """Take a stroke away, as `paint` adds one. None if nothing of the lesion is left."""
    if (mask := lesion.mask) is None:
        return lesion
    gone = _stroke(mask.grid, path_mm, radius_mm, normal).resampled(mask.grid).data & mask.data
    if not gone.any():
        return lesion
    left = Mask(mask.data & ~gone, mask.grid)
    return None if left.is_empty else _edited(lesion, left)


def _edited(lesion: Lesion, mask: Mask) -> Lesion:
    mask = mask.trimmed()
    rule = _DRAWN if lesion.mask is None else lesion.rule
    if not rule.endswith((_EDITED, _DRAWN)):
        rule += _EDITED
    return replace(
        lesion,
        mask=mask,
        point_mm=lesion.point_mm if mask.contains(lesion.point_mm) else deepest_point_mm(mask),
        rule=rule.removeprefix(", "),
        settings=None,
        provisional=False,
        overlay=False,
        # A touch of the brush does not show that a leak was mended.
        warnings=tuple(warning.of("Before editing") for warning in lesion.warnings),
    )


def _stroke(voxels: Grid, path_mm: Sequence[Point], radius_mm: float, normal: Point | None) -> Mask:
    path = np.array(path_mm, dtype=np.float64).reshape(-1, 3)
    grid = _extended(voxels, path, radius_mm + max(voxels.spacing_mm))
    data = np.zeros(grid.shape, dtype=bool)
    for start, end in itertools.pairwise([path[0], *path]):
        box = grid.box_around([start, end], radius_mm + max(grid.spacing_mm))
        part = grid.cropped(box)
        offsets = part.to_patient(np.moveaxis(np.indices(part.shape), 0, -1)) - start
        in_plane: NDArray[np.bool_] | bool = True
        if normal is not None:
            unit = np.array(normal) / np.linalg.norm(normal)
            height = offsets @ unit
            # Half open, so that a plane between two slices takes exactly one of them.
            half_mm = np.abs(grid.steps_mm @ unit).max() / 2
            in_plane = (height > 1e-6 - half_mm) & (height <= 1e-6 + half_mm)
            offsets -= height[..., None] * unit
        step = end - start
        along = np.clip(offsets @ step / max(step @ step, 1e-12), 0, 1)
        near = np.linalg.norm(offsets - along[..., None] * step, axis=-1) <= radius_mm
        data[box] |= near & in_plane
    if not data.any():
        data[as_index(np.floor(grid.to_index(path[0]) + 0.5))] = True
    return Mask(data, grid)


def _extended(voxels: Grid, positions_mm: Floats, margin_mm: float) -> Grid:
    """A grid on the same voxels that holds the positions, also beyond the old one's edge."""
    index, margin = voxels.to_index(positions_mm), margin_mm / np.array(voxels.spacing_mm)
    start = as_index(np.floor(index.min(axis=0) - margin))
    stop = as_index(np.ceil(index.max(axis=0) + margin) + 1)
    slices, rows, columns = map(slice, start, stop)
    return voxels.cropped((slices, rows, columns))


def _placed(mask: Mask, larger: Grid) -> NDArray[np.bool_]:
    start = np.rint(larger.to_index(mask.grid.origin_mm)).astype(int)
    after = larger.shape - start - mask.grid.shape
    return np.pad(mask.data, np.column_stack([start, after]))
