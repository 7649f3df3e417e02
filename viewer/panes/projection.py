"""How patient space meets the screen: which way a pane faces, where it cuts, and what it frames."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import ArrayLike

from lesionlens.engine.imaging import Floats, Grid, Point, as_point

_LETTERS = ("RL", "AP", "FH")
_OBLIQUE = 0.35
"""A direction's component above this (20°) earns a second letter."""
_NEARLY_PARALLEL = 0.95


@dataclass(frozen=True)
class Facing:
    """The unit vectors of patient space that point right and down on the screen."""

    right: Point
    down: Point

    @classmethod
    @lru_cache(maxsize=64)
    def of(cls, grid: Grid, like: Facing | None = None) -> Facing:
        """The plane of a grid's slices, turned as radiologists read it and never mirrored.

        If the plane is nearly that of `like`, it is also turned as `like` is, so that a series
        which registration has turned lines up with its neighbours on the screen.
        """
        across, *in_plane = np.array(grid.axes)
        usual = max(FACINGS.values(), key=lambda facing: abs(across @ facing.normal))
        normal = across * np.sign(across @ usual.normal)
        if like and normal @ like.normal > _NEARLY_PARALLEL:
            right = like.right - normal * (normal @ like.right)
        else:
            sides = [sign * axis for axis in in_plane for sign in (1, -1)]
            right = max(sides, key=lambda side: side @ usual.right)
        right = right / np.linalg.norm(right)
        return cls(as_point(right), as_point(np.cross(normal, right)))

    def is_nearly(self, other: Facing) -> bool:
        return bool(self.normal @ other.normal > _NEARLY_PARALLEL)

    @cached_property
    def normal(self) -> Floats:
        """The unit vector that points into the screen."""
        (a, b, c), (x, y, z) = self.right, self.down
        return np.array((b * z - c * y, c * x - a * z, a * y - b * x))

    @cached_property
    def axes(self) -> Floats:
        """(2, 3): right and down."""
        return np.array((self.right, self.down))

    @cached_property
    def letters(self) -> tuple[str, ...]:
        """The sides of the patient at the screen's left, top, right and bottom."""
        return tuple(_letters(direction) for direction in (*-self.axes, *self.axes))


FACINGS = {
    "axial": Facing((1.0, 0.0, 0.0), (0.0, 1.0, 0.0)),
    "coronal": Facing((1.0, 0.0, 0.0), (0.0, 0.0, -1.0)),
    "sagittal": Facing((0.0, 1.0, 0.0), (0.0, 0.0, -1.0)),
}


@dataclass(frozen=True)
class Plane:
    facing: Facing
    depth_mm: float
    """Its distance from the origin of patient space, along the facing's normal."""

    @classmethod
    def through(cls, point_mm: ArrayLike, facing: Facing) -> Plane:
        # Rounded, so that two points of one plane give equal values, and share cached slices.
        return cls(facing, round(float(facing.normal @ np.asarray(point_mm)), 6))

    def distance_mm(self, positions_mm: ArrayLike) -> Floats:
        """How far (..., 3) positions lie behind the plane; negative in front of it."""
        return np.asarray(positions_mm, dtype=np.float64) @ self.facing.normal - self.depth_mm

    def nearest_mm(self, point_mm: ArrayLike) -> Point:
        return as_point(np.asarray(point_mm) - self.distance_mm(point_mm) * self.facing.normal)


@dataclass(frozen=True)
class Viewport:
    """A plane as a pane shows it. Pixels count from the pane's top left corner."""

    plane: Plane
    centre_mm: Point
    """What is seen in the middle of the pane. It need not lie in the plane."""
    mm_per_px: float
    size_px: tuple[int, int]

    @cached_property
    def px_per_mm(self) -> Floats:
        """(3, 2): takes a step through the patient to one on the screen."""
        return self.plane.facing.axes.T / self.mm_per_px

    @cached_property
    def _origin_px(self) -> Floats:
        width, height = self.size_px
        origin_px: Floats = (width / 2, height / 2) - self.centre_mm @ self.px_per_mm
        return origin_px

    def to_screen(self, positions_mm: ArrayLike) -> Floats:
        """(..., 3) positions as (..., 2) pixels, x first, seen straight along the normal."""
        return np.asarray(positions_mm, dtype=np.float64) @ self.px_per_mm + self._origin_px

    def to_patient(self, x_px: float, y_px: float) -> Point:
        offset_mm = ((x_px, y_px) - np.array(self.size_px) / 2) * self.mm_per_px
        return self.plane.nearest_mm(self.centre_mm + offset_mm @ self.plane.facing.axes)

    def shows(self, point_mm: Point) -> bool:
        position = self.to_screen(point_mm)
        return bool(np.all((position >= 0) & (position <= self.size_px)))


@lru_cache(maxsize=64)
def fitting_mm_per_px(field: Grid, facing: Facing, size_px: tuple[int, int]) -> float:
    """The scale at which all of a grid just fits a pane."""
    extent_mm = np.array(field.shape) @ np.abs(field.steps_mm @ facing.axes.T)
    return float((extent_mm / np.maximum(size_px, 1)).max())


def _letters(direction: Floats) -> str:
    strongest_first = np.argsort(-np.abs(direction))
    return "".join(
        _LETTERS[axis][int(direction[axis] > 0)]
        for axis in strongest_first
        if abs(direction[axis]) > _OBLIQUE
    )
