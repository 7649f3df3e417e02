"""Images and masks that know where they lie in the patient."""

from __future__ import annotations

import hashlib
import math
import zlib
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lesionlens.engine.doubts import Doubt
from lesionlens.engine.imaging.geometry import Box, Floats, Grid, Point, as_point

AIR_HU = -1024.0
_NUDGE = 1e-6
"""Sends a centre that lies on a voxel's face the same way whatever the rounding."""


@dataclass(frozen=True, eq=False)
class Volume:
    """A 3D image in real units. `data` is float32, (slice, row, column), and never changed."""

    data: NDArray[np.float32]
    grid: Grid
    unit: str = ""
    """As shown to the user: "HU", "SUVbw", "10⁻⁶ mm²/s", "Bq/mL"; empty if arbitrary."""
    label: str = ""
    """What a pane's corner says: "T2", "DWI b1400 (computed)"."""
    notes: tuple[Doubt, ...] = ()
    """What a reader should know before trusting the values, in plain words."""
    gaps: tuple[Grid, ...] = ()
    """Where slices are missing, each stretch as one thick slice. Values there are made up."""
    padding: float | None = None
    """The value of the voxels that the scanner marked as no part of the image."""
    b_value: float | None = None
    """In s/mm², for a diffusion-weighted image."""
    computed: bool = False
    """Whether it was computed here, and neither acquired nor made by the scanner."""

    def __post_init__(self) -> None:
        _check_shape(self.data.shape, self.grid)

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint_of(self.data)

    def moved(self, rigid: ArrayLike) -> Volume:
        """The same voxels after a (4, 4) rigid motion of patient space."""
        gaps = tuple(gap.moved(rigid) for gap in self.gaps)
        return replace(self, grid=self.grid.moved(rigid), gaps=gaps)

    def has_gap_near(self, positions_mm: ArrayLike, margin_mm: float) -> bool:
        """Whether a missing slice lies within the margin of any of some (n, 3) positions."""
        return any(
            np.abs(gap.to_index(positions_mm)[..., 0]).min() <= 0.5 + margin_mm / gap.spacing_mm[0]
            for gap in self.gaps
        )

    def value_at(self, point_mm: ArrayLike) -> float | None:
        """The value of the voxel that holds the point, or None outside the image."""
        voxel = self.grid.voxel_at(point_mm)
        return None if voxel is None else float(self.data[voxel])

    def cropped(self, box: Box) -> Volume:
        return replace(self, data=self.data[box], grid=self.grid.cropped(box))

    def resampled(self, grid: Grid, *, nearest: bool = False, outside: float = 0.0) -> Volume:
        """The image on another grid, interpolated linearly unless `nearest`."""
        if grid == self.grid:
            return self
        from scipy import ndimage  # a fifth of a second, which the first image need not wait for

        matrix, offset = grid.index_map(self.grid)
        data = ndimage.affine_transform(
            self.data, matrix, offset, grid.shape, order=0 if nearest else 1, mode="nearest"
        )
        data[~_covered(self.grid, grid)] = outside
        return replace(self, data=data, grid=grid)


@dataclass(frozen=True, eq=False)
class Mask:
    """A region of the patient. `data` is bool, (slice, row, column), and never changed."""

    data: NDArray[np.bool_]
    grid: Grid

    def __post_init__(self) -> None:
        _check_shape(self.data.shape, self.grid)

    @classmethod
    def unpacked(cls, packed: bytes, grid: Grid) -> Mask:
        """Raises `ValueError` or `zlib.error` if `packed` is damaged."""
        count, inflater = math.prod(grid.shape), zlib.decompressobj()
        bits = np.frombuffer(inflater.decompress(packed, count // 8 + 2), np.uint8)
        if not inflater.eof:  # only at its end is the checksum compared
            raise ValueError("its length does not fit its grid")
        return cls(np.unpackbits(bits)[:count].astype(bool).reshape(grid.shape), grid)

    def packed(self) -> bytes:
        """As it is stored: the voxels in C order, eight to a byte, compressed with zlib."""
        return zlib.compress(np.packbits(self.data).tobytes())

    @property
    def is_empty(self) -> bool:
        return not self.data.any()

    @property
    def content(self) -> tuple[Grid, bytes]:
        """Equal for the same voxels on the same grid. Masks themselves compare by identity."""
        return self.grid, self.data.tobytes()

    @property
    def volume_ml(self) -> float:
        return int(np.count_nonzero(self.data)) * self.grid.voxel_ml

    @property
    def positions_mm(self) -> Floats:
        """(n, 3): the centres of the region's voxels."""
        return self.grid.to_patient(np.argwhere(self.data))

    @property
    def centroid_mm(self) -> Point:
        return as_point(self.positions_mm.mean(axis=0))

    def contains(self, point_mm: ArrayLike) -> bool:
        voxel = self.grid.voxel_at(point_mm)
        return voxel is not None and bool(self.data[voxel])

    def trimmed(self) -> Mask:
        """The same region on the smallest part of its grid that holds it."""
        if self.is_empty:
            return self
        used = (np.flatnonzero(self.data.any(axis=others)) for others in ((1, 2), (0, 2), (0, 1)))
        slices, rows, columns = (slice(int(along[0]), int(along[-1]) + 1) for along in used)
        box = (slices, rows, columns)
        return Mask(self.data[box].copy(), self.grid.cropped(box))

    def resampled(self, grid: Grid) -> Mask:
        """The voxels of `grid` whose centres lie in the region."""
        if grid == self.grid:
            return self
        box = grid.box_around(self.grid.corners_mm)
        data = np.zeros(grid.shape, dtype=bool)
        if data[box].size:
            data[box] = _nearest(self.data, self.grid, grid.cropped(box))
        return Mask(data, grid)


def is_suv(unit: str) -> bool:
    """Of any kind: SUVbw, SUVlbm and the others."""
    return unit.startswith("SUV")


def fingerprint_of(data: NDArray[np.float32]) -> str:
    """Of the values alone, however their slices are flipped: it survives a conversion and
    de-identification, and tells nothing to someone who lacks the images."""
    sums = np.sort(data.view(np.uint32).sum(axis=(1, 2), dtype=np.uint64))
    return hashlib.sha256(sums.astype("<u8").tobytes()).hexdigest()[:16]


def _nearest(data: NDArray[np.bool_], source: Grid, target: Grid) -> NDArray[np.bool_]:
    from scipy import ndimage

    matrix, offset = target.index_map(source)
    taken: NDArray[np.bool_] = ndimage.affine_transform(
        data, matrix, offset + _NUDGE, target.shape, order=0, mode="grid-constant"
    )
    return taken


def _covered(source: Grid, target: Grid) -> NDArray[np.bool_]:
    """Which of `target`'s voxels have their centre in one of `source`'s."""
    matrix, offset = target.index_map(source)
    k, j, i = np.indices(target.shape, sparse=True)
    covered = np.ones(target.shape, dtype=bool)
    for steps, first, size in zip(matrix, offset + 0.5 + _NUDGE, source.shape, strict=True):
        row_start, along = first + steps[0] * k + steps[1] * j, steps[2] * i
        covered &= (along >= -row_start) & (along < size - row_start)
    return covered


def _check_shape(shape: tuple[int, ...], grid: Grid) -> None:
    if shape != grid.shape:
        raise ValueError(f"The array has shape {shape}, but its grid has {grid.shape}.")
