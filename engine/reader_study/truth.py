"""The true lesions of a case, and how far a point is from each."""

import base64
import math
import zlib
from typing import Self

import numpy as np
from pydantic import Field

from lesionlens.engine.errors import InputError
from lesionlens.engine.imaging import Grid, Mask, Point, as_point
from lesionlens.engine.imaging.geometry import as_index
from lesionlens.engine.imaging.limits import check_voxels
from lesionlens.engine.models.record import Record

_BALL_STEPS = 20


class PackedMask(Record):
    """A mask inside the study file, so that the truth cannot change behind the lock."""

    grid: Grid
    bits: str
    """`Mask.packed`, in base 64."""

    @classmethod
    def of(cls, mask: Mask) -> Self:
        trimmed = mask.trimmed()
        return cls(grid=trimmed.grid, bits=base64.b64encode(trimmed.packed()).decode())

    def unpacked(self) -> Mask:
        check_voxels(math.prod(self.grid.shape), "A mask in the study file")
        try:
            return Mask.unpacked(base64.b64decode(self.bits), self.grid)
        except (ValueError, zlib.error) as error:
            raise InputError(f"A mask in the study file is damaged: {error}.") from error


class TrueLesion(Record):
    """A mask if there is one, and otherwise a ball."""

    centre_mm: Point
    radius_mm: float = Field(default=0.0, ge=0)
    mask: PackedMask | None = None

    @classmethod
    def outlined(cls, mask: Mask) -> Self:
        return cls(centre_mm=mask.centroid_mm, mask=PackedMask.of(mask))

    def region(self) -> Mask:
        """To draw. A ball gets voxels fine enough for it to look round."""
        if self.mask:
            return self.mask.unpacked()
        step_mm = max(self.radius_mm, 0.5) / _BALL_STEPS
        offsets = np.indices((2 * _BALL_STEPS + 1,) * 3) - _BALL_STEPS
        origin_mm = as_point(np.subtract(self.centre_mm, step_mm * _BALL_STEPS))
        grid = Grid(as_index(offsets.shape[1:]), (step_mm, step_mm, step_mm), origin_mm)
        return Mask(np.linalg.norm(offsets, axis=0) <= _BALL_STEPS, grid)

    def to_centre_mm(self, point_mm: Point) -> float:
        return math.dist(point_mm, self.centre_mm)

    def to_edge_mm(self, point_mm: Point) -> float:
        """Zero inside. A mask ends at the faces of its voxels, not at their centres."""
        if self.mask is None:
            return max(self.to_centre_mm(point_mm) - self.radius_mm, 0.0)
        grid, voxels = self.mask.grid, np.argwhere(self.mask.unpacked().data)
        beyond = np.maximum(np.abs(voxels - grid.to_index(point_mm)) - 0.5, 0)
        return float(np.linalg.norm(beyond * grid.spacing_mm, axis=1).min())
