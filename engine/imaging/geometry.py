"""The one geometry: LPS millimetres in space, (slice, row, column) in arrays."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Point: TypeAlias = tuple[float, float, float]
"""A position or direction in LPS: x to the patient's left, y to the back, z to the head."""
Index: TypeAlias = tuple[int, int, int]
"""(slice, row, column)."""
Floats: TypeAlias = NDArray[np.float64]

AXIAL: tuple[Point, Point, Point] = ((0.0, 0.0, 1.0), (0.0, 1.0, 0.0), (1.0, 0.0, 0.0))


def as_point(values: ArrayLike) -> Point:
    x, y, z = np.asarray(values, dtype=np.float64).tolist()
    return x, y, z


def as_index(values: ArrayLike) -> Index:
    k, j, i = np.asarray(values, dtype=np.int64).tolist()
    return k, j, i


def format_point(point_mm: Point) -> str:
    return ", ".join(f"{value:z.1f}" for value in point_mm).replace("-", "−") + " mm"


@dataclass(frozen=True)
class Grid:
    """Where the voxels of an array lie in the patient: evenly spaced, on perpendicular axes.

    `spacing_mm` and `axes` are in array order. `axes` holds the unit vectors along which the
    slice, row and column index grow. `origin_mm` is the centre of voxel (0, 0, 0).
    """

    shape: Index
    spacing_mm: Point = (1.0, 1.0, 1.0)
    origin_mm: Point = (0.0, 0.0, 0.0)
    axes: tuple[Point, Point, Point] = AXIAL

    @classmethod
    def from_steps(cls, shape: Sequence[int], origin_mm: ArrayLike, steps_mm: ArrayLike) -> Grid:
        """A grid from the (3, 3) patient-space steps to the next slice, row and column."""
        steps = np.asarray(steps_mm, dtype=np.float64)
        spacing = np.linalg.norm(steps, axis=1)
        across, down, along = (as_point(axis) for axis in steps / spacing[:, None])
        return cls(as_index(shape), as_point(spacing), as_point(origin_mm), (across, down, along))

    @property
    def steps_mm(self) -> Floats:
        """(3, 3): each row is the patient-space step to the next slice, row or column."""
        return _steps_and_inverse(self.axes, self.spacing_mm)[0]

    @property
    def voxel_ml(self) -> float:
        return float(np.prod(self.spacing_mm)) / 1000

    @property
    def centre_mm(self) -> Point:
        return as_point(self.to_patient((np.array(self.shape) - 1) / 2))

    @property
    def corners_mm(self) -> Floats:
        """(8, 3): the outer corners of the outermost voxels."""
        return self.to_patient(list(itertools.product(*((-0.5, n - 0.5) for n in self.shape))))

    def to_patient(self, index: ArrayLike) -> Floats:
        """Continuous (..., 3) indices as positions in millimetres."""
        return np.asarray(index, dtype=np.float64) @ self.steps_mm + self.origin_mm

    def to_index(self, position_mm: ArrayLike) -> Floats:
        """(..., 3) positions as continuous indices; whole numbers are voxel centres."""
        offset_mm = np.asarray(position_mm, dtype=np.float64) - self.origin_mm
        index: Floats = offset_mm @ _steps_and_inverse(self.axes, self.spacing_mm)[1]
        return index

    def voxel_at(self, point_mm: ArrayLike) -> Index | None:
        """The voxel that holds the point, or None outside the grid."""
        nearest = np.floor(self.to_index(point_mm) + 0.5)
        return as_index(nearest) if np.all((nearest >= 0) & (nearest < self.shape)) else None

    def box_around(self, positions_mm: ArrayLike, margin_mm: float = 0.0) -> Box:
        """The voxels around some (n, 3) positions, cut off at the grid's edge; it may be empty."""
        index = self.to_index(positions_mm).reshape(-1, 3)
        margin = margin_mm / np.array(self.spacing_mm)
        start = np.clip(np.floor(index.min(axis=0) - margin + 0.5), 0, self.shape)
        stop = np.clip(np.floor(index.max(axis=0) + margin + 1.5), 0, self.shape)
        slices, rows, columns = map(slice, as_index(start), as_index(stop))
        return slices, rows, columns

    def cropped(self, box: Box) -> Grid:
        """The grid of `array[box]`. A box that reaches past the edge extends the grid."""
        start = [part.start for part in box]
        shape = as_index([part.stop - part.start for part in box])
        return replace(self, shape=shape, origin_mm=as_point(self.to_patient(start)))

    def moved(self, rigid: ArrayLike) -> Grid:
        """The grid after a (4, 4) rigid motion of patient space."""
        matrix = np.asarray(rigid, dtype=np.float64)
        rotation, shift_mm = matrix[:3, :3], matrix[:3, 3]
        origin_mm = rotation @ self.origin_mm + shift_mm
        return Grid.from_steps(self.shape, origin_mm, self.steps_mm @ rotation.T)

    def index_map(self, source: Grid) -> tuple[Floats, Floats]:
        """(matrix, offset) that turn this grid's indices into `source`'s: matrix @ i + offset."""
        return (self.steps_mm @ np.linalg.inv(source.steps_mm)).T, source.to_index(self.origin_mm)


@lru_cache(maxsize=256)
def _steps_and_inverse(axes: tuple[Point, Point, Point], spacing_mm: Point) -> Sequence[Floats]:
    """Cached, since every frame of every pane asks for them many times."""
    steps_mm = np.array(axes) * np.array(spacing_mm)[:, None]
    both = np.array([steps_mm, np.linalg.inv(steps_mm)])
    both.flags.writeable = False
    return list(both)


Box: TypeAlias = tuple[slice, slice, slice]
