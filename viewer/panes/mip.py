"""The maximum-intensity projection of a PET, as it turns about the patient's long axis."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from lesionlens.engine.imaging import Floats, Grid, Mask, Point, Volume, as_point
from lesionlens.engine.progress import Progress, silent
from lesionlens.viewer.panes.projection import FACINGS, Facing

ANGLES = 36
_REACH_MM = 5.0
"""A click finds the hottest voxel this near, since a small lesion is hard to hit."""


@dataclass(frozen=True, eq=False)
class Projection:
    """The view from one angle. `image` is one slice, in a plane through the volume's centre."""

    image: Volume
    facing: Facing


def turning_projections(volume: Volume, progress: Progress = silent) -> list[Projection]:
    """`ANGLES` views, the first from the front. Every voxel falls in each, so no peak is lost."""
    upright = _upright(volume)
    # With each head-to-foot line of voxels in one piece, a pixel column is a maximum of rows.
    lines = np.ascontiguousarray(upright.data.reshape(len(upright.data), -1).T)
    first_half = []
    for number in range(ANGLES // 2):
        progress("Projecting the PET", number, ANGLES // 2)
        first_half.append(_project(upright, lines, 2 * np.pi * number / ANGLES))
    # The view from behind is the same picture in the same place, faced from the other side.
    return first_half + [
        replace(each, facing=Facing(as_point(-each.facing.axes[0]), each.facing.down))
        for each in first_half
    ]


def shadow(mask: Mask, projection: Projection) -> Mask:
    """The pixels of a projection that have some of a region behind them."""
    grid = projection.image.grid
    pixels = np.floor(grid.to_index(mask.positions_mm)[:, 1:] + 0.5).astype(np.intp)
    rows, columns = pixels[np.all((pixels >= 0) & (pixels < grid.shape[1:]), axis=1)].T
    covered = np.zeros(grid.shape, dtype=bool)
    covered[0, rows, columns] = True
    return Mask(covered, grid).trimmed()


def hottest_behind(volume: Volume, facing: Facing, point_mm: Point) -> Point | None:
    """The hottest voxel near the line of sight through a point; None if it misses the volume."""
    upright = _upright(volume)
    grid = upright.grid
    reach_mm = max(_REACH_MM, max(grid.spacing_mm) / 2)
    heights_mm = (np.arange(grid.shape[0]) - grid.to_index(point_mm)[0]) * grid.spacing_mm[0]
    aside_mm = (_line_positions_mm(grid) - point_mm) @ facing.right
    heights, lines = (np.flatnonzero(np.abs(mm) <= reach_mm) for mm in (heights_mm, aside_mm))
    if not (heights.size and lines.size):
        return None
    near = upright.data[heights].reshape(len(heights), -1)[:, lines]
    height, line = np.unravel_index(np.argmax(near), near.shape)
    return as_point(grid.to_patient((heights[height], *divmod(lines[line], grid.shape[2]))))


def _upright(volume: Volume) -> Volume:
    """The same voxels with the head-to-foot axis first."""
    grid = volume.grid
    axis = int(np.argmax(np.abs(grid.axes)[:, 2]))
    order = [axis, *(other for other in range(3) if other != axis)]
    data = volume.data.transpose(order)
    return replace(
        volume, data=data, grid=Grid.from_steps(data.shape, grid.origin_mm, grid.steps_mm[order])
    )


def _line_positions_mm(grid: Grid) -> Floats:
    """(rows × columns, 3): the voxels of the first slice."""
    return grid.to_patient(np.indices((1, *grid.shape[1:])).reshape(3, -1).T)


def _project(upright: Volume, lines: NDArray[np.float32], angle: float) -> Projection:
    grid = upright.grid
    along = np.array(grid.axes[0])
    down = -along * np.sign(along[2])
    front = FACINGS["coronal"].right - down * (down @ FACINGS["coronal"].right)
    front /= np.linalg.norm(front)
    right = np.cos(angle) * front + np.sin(angle) * np.cross(front, down)

    step_mm = max(grid.spacing_mm[1:])
    aside_mm = (_line_positions_mm(grid) - grid.origin_mm) @ right
    columns = np.floor((aside_mm - aside_mm.min()) / step_mm + 0.5).astype(np.intp)
    groups = np.split(np.argsort(columns), np.cumsum(np.bincount(columns))[:-1])
    picture = np.stack([lines[group].max(axis=0, initial=0) for group in groups], axis=1)

    normal = np.cross(right, down)
    depth_mm = normal @ np.subtract(grid.centre_mm, grid.origin_mm)
    origin_mm = grid.origin_mm + aside_mm.min() * right + depth_mm * normal
    steps_mm = (normal, grid.steps_mm[0], step_mm * right)
    placed = Grid.from_steps((1, *picture.shape), origin_mm, steps_mm)
    image = replace(upright, data=picture[None], grid=placed)
    return Projection(image, Facing(as_point(right), as_point(down)))
