"""Cutting the one visible slice out of a volume or a mask.

A section is a `Volume` or `Mask` that is one slice thick, so it knows where it lies. Where the
plane runs along the voxels, it is a view of them. An oblique cut takes one value from each line of
voxels that pierces the plane, so its rows and columns need not be at right angles.
"""

import math
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from lesionlens.engine.imaging import Floats, Grid, Mask, Point, Volume, as_point
from lesionlens.viewer.panes.projection import Facing, Plane

_MOST_DRIFT = 0.02
"""In slices, from one edge of the image to the other: below it, a plane runs along the voxels."""
_OUTLINE_SAMPLES = 3
"""How finely an oblique outline is sampled: this often for each voxel of depth that it crosses."""
_NUDGE = 1e-5
"""As in `Mask.resampled`: a plane on a voxel's face always goes the same way."""


@dataclass(frozen=True)
class Slices:
    """The parallel planes through which a pane scrolls in one volume."""

    facing: Facing
    first_mm: float
    step_mm: float
    count: int
    acquired: bool
    """Whether they are layers of voxels. If not, any plane between them can be shown too."""

    @classmethod
    @lru_cache(maxsize=64)
    def of(cls, grid: Grid, facing: Facing) -> "Slices":
        depths_mm = grid.corners_mm @ facing.normal
        step_mm = float(1 / np.linalg.norm(np.array(grid.axes) @ facing.normal / grid.spacing_mm))
        count = max(round(np.ptp(depths_mm) / step_mm), 1)
        first_mm = float(depths_mm.mean() - step_mm * (count - 1) / 2)
        return cls(facing, first_mm, step_mm, count, _Lines.of(grid, facing).are_straight)

    def number_at(self, point_mm: Point) -> int:
        """The slice that holds a point, from 0; it is out of range beyond the volume."""
        return math.floor((self.facing.normal @ point_mm - self.first_mm) / self.step_mm + 0.5)

    def plane(self, number: int) -> Plane:
        return Plane(self.facing, round(self.first_mm + number * self.step_mm, 6))

    def stepped(self, point_mm: Point, steps: int) -> Point:
        """A point carried some slices on, and no further than the first or the last."""
        number = min(max(self.number_at(point_mm) + steps, 0), self.count - 1)
        return self.plane(number).nearest_mm(point_mm)


@dataclass(frozen=True, eq=False)
class _Lines:
    """A grid seen as lines of voxels, along the axis that points most nearly into the screen."""

    order: tuple[int, ...]
    """That axis, then the other two."""
    grid: Grid
    """With its axes in that order."""
    step_mm: float
    """How far into the screen one voxel along a line leads."""
    middle_mm: float
    """The depth of the middle of the first layer of voxels."""
    slopes: Floats
    """(2,): how much further along the next row's, and the next column's, line a plane lies."""
    are_straight: bool
    """Whether a plane meets them all in one layer of voxels."""

    @classmethod
    @lru_cache(maxsize=128)
    def of(cls, grid: Grid, facing: Facing) -> "_Lines":
        depths_mm = grid.steps_mm @ facing.normal
        axis = int(np.argmax(np.abs(depths_mm)))
        order = [axis, *(other for other in range(3) if other != axis)]
        shape, depths_mm = np.take(grid.shape, order), depths_mm[order]
        slopes = -depths_mm[1:] / depths_mm[0]
        return cls(
            tuple(order),
            Grid.from_steps(shape.tolist(), grid.origin_mm, grid.steps_mm[order]),
            float(depths_mm[0]),
            float(facing.normal @ grid.origin_mm + depths_mm[1:] @ (shape[1:] - 1) / 2),
            slopes,
            bool(np.abs(slopes) @ shape[1:] < _MOST_DRIFT),
        )

    def place(self, plane: Plane) -> float:
        """Where along the middle line a plane lies, in voxels."""
        return (plane.depth_mm - self.middle_mm) / self.step_mm

    def layer(self, plane: Plane) -> tuple[slice, Grid] | None:
        """The layer of voxels that holds a plane, and its grid."""
        count, rows, columns = self.grid.shape
        number = math.floor(self.place(plane) + 0.5 + _NUDGE)
        if not 0 <= number < count:
            return None
        box = slice(number, number + 1), slice(0, rows), slice(0, columns)
        return box[0], self.grid.cropped(box)

    def pierce(self, plane: Plane, samples: int = 1) -> "_Piercing | None":
        """Where an oblique plane meets the lines, with `samples` each way across a voxel."""
        count, *sizes = self.grid.shape
        middles, here = (np.array(sizes) - 1) / 2, self.place(plane)
        reaches = np.abs(self.slopes) * np.array(sizes) / 2
        spots, shifts = [], []
        for size, middle, slope, other in zip(
            sizes, middles, self.slopes, reaches[::-1], strict=True
        ):
            spot = (np.arange(size * samples) + 0.5) / samples - 0.5
            shift = slope * (spot - middle)
            # Rows and columns that miss the volume altogether are left out.
            meets = np.abs(here + shift - (count - 1) / 2) <= count / 2 + other
            spots.append(spot[meets])
            shifts.append(shift[meets].astype(np.float32))
        if not (spots[0].size and spots[1].size):
            return None
        places = np.add.outer(shifts[0] + np.float32(here), shifts[1])
        steps_mm = self.grid.steps_mm
        in_plane_mm = (steps_mm[1:] + np.outer(self.slopes, steps_mm[0])) / samples
        first = np.array((spots[0][0], spots[1][0]))
        origin_mm = self.grid.to_patient((here + self.slopes @ (first - middles), *first))
        grid = Grid.from_steps(
            (1, *places.shape), as_point(origin_mm), np.vstack((plane.facing.normal, in_plane_mm))
        )
        rows, columns = (np.rint(spot).astype(np.intp) for spot in spots)
        return _Piercing(grid, places, rows[:, None], columns)


@dataclass(frozen=True, eq=False)
class _Piercing:
    grid: Grid
    places: NDArray[np.float32]
    """(rows, columns): how far along its line each sample lies, in voxels."""
    rows: NDArray[np.intp]
    columns: NDArray[np.intp]


def plane_at(grid: Grid, facing: Facing, point_mm: Point) -> Plane:
    """The plane to show for a point: that of the very voxel which `Volume.value_at` reads."""
    lines = _Lines.of(grid, facing)
    if not lines.are_straight:
        return Plane.through(point_mm, facing)
    number = math.floor(grid.to_index(point_mm)[lines.order[0]] + 0.5)
    return Plane(facing, round(lines.middle_mm + number * lines.step_mm, 6))


def cut_volume(volume: Volume, plane: Plane) -> Volume | None:
    """The section, with NaN where there is no image; None if the plane misses the volume."""
    lines = _Lines.of(volume.grid, plane.facing)
    data = volume.data.transpose(lines.order)
    if lines.are_straight:
        layer = lines.layer(plane)
        return replace(volume, data=data[layer[0]], grid=layer[1]) if layer else None
    cut = lines.pierce(plane)
    if cut is None:
        return None
    # Picking from a flat array is several times quicker than by three indices.
    _, height, width = volume.grid.shape
    along, down, across = ((height * width, width, 1)[axis] for axis in lines.order)
    flat, last = volume.data.ravel(), len(data) - 1
    places = cut.places.clip(0, last)
    before = np.floor(places)
    near = before.astype(np.intp)
    near *= along
    near += cut.rows * down
    near += cut.columns * across
    values = flat.take(near)
    # In the last layer the next one has no weight, so what is read for it does not matter.
    values += (places - before) * (flat.take(near + along, mode="clip") - values)
    values[np.abs(cut.places - places) > 0.5] = np.nan
    return replace(volume, data=values[None], grid=cut.grid)


def cut_mask(mask: Mask, plane: Plane) -> Mask | None:
    """The section; None if the plane misses the region."""
    lines = _Lines.of(mask.grid, plane.facing)
    data, section = mask.data.transpose(lines.order), None
    if lines.are_straight:
        if layer := lines.layer(plane):
            section = Mask(data[layer[0]], layer[1])
    elif cut := lines.pierce(plane, math.ceil(_OUTLINE_SAMPLES * np.abs(lines.slopes).sum())):
        nearest = np.floor(cut.places + (0.5 + _NUDGE)).astype(np.intp)
        within = np.clip(nearest, 0, len(data) - 1)
        section = Mask((data[within, cut.rows, cut.columns] & (within == nearest))[None], cut.grid)
    return None if section is None or section.is_empty else section.trimmed()
