"""When the contrast arrives, and how much a region enhances in each phase. Nothing is scored."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lesionlens.engine.doubts import Code, Doubt
from lesionlens.engine.imaging.contrast.phases import Phases
from lesionlens.engine.imaging.geometry import Floats, Grid, Point
from lesionlens.engine.imaging.volume import Mask

_LEAST_ENHANCEMENT = 0.2
"""A gland gains far more than this share of its signal, and noise far less."""
_ONSET = 0.1
_EARLY = 0.5
"""These two are shares of the whole rise."""
_WASH_IN_S = 60.0
_GLAND_RADIUS_MM = 22.0
_NO_ENHANCEMENT = Doubt(
    Code.PIXEL_VALUES,
    "The gland hardly enhances. No contrast arrived, or it did so before the first phase.",
)


@dataclass(frozen=True, eq=False)
class Region:
    """The voxels of the phases that a part of the patient lies in."""

    voxels: NDArray[np.intp]
    """Flat indices."""
    weights: NDArray[np.intp]
    """How much of the part lies in each."""
    covered: float = 1.0
    """The share of the part that lies in any."""

    @classmethod
    def of(cls, mask: Mask, grid: Grid) -> "Region":
        """Each voxel of the mask counts for the one that holds its centre, so none is too small."""
        index = np.floor(grid.to_index(mask.positions_mm) + 0.5).astype(np.intp)
        inside = np.all((index >= 0) & (index < grid.shape), axis=1)
        flat = np.ravel_multi_index(tuple(index[inside].T), grid.shape)
        voxels, weights = np.unique(flat, return_counts=True)
        return cls(voxels, weights, int(inside.sum()) / max(inside.size, 1))

    @classmethod
    def around(cls, point_mm: Point, radius_mm: float, grid: Grid) -> "Region":
        """The voxels within a distance of the one that holds a point."""
        centre = grid.voxel_at(point_mm)
        if centre is None:
            return cls(np.empty(0, np.intp), np.empty(0, np.intp), 0.0)
        reach = (radius_mm // np.array(grid.spacing_mm)).astype(np.intp)
        steps = np.indices(2 * reach + 1).reshape(3, -1).T - reach
        index = centre + steps[np.linalg.norm(steps * grid.spacing_mm, axis=1) <= radius_mm]
        index = index[np.all((index >= 0) & (index < grid.shape), axis=1)]
        voxels = np.ravel_multi_index(tuple(index.T), grid.shape)
        return cls(voxels, np.ones_like(voxels))

    @classmethod
    def middle(cls, centre_mm: Point, grid: Grid) -> "Region":
        """What stands for the gland, around the T2's middle, until that is outlined."""
        return cls.around(centre_mm, _GLAND_RADIUS_MM, grid)

    def without(self, others: Iterable["Region"]) -> "Region":
        """Less every voxel that one of the others has a part in."""
        taken = np.concatenate([np.empty(0, np.intp), *(other.voxels for other in others)])
        kept = ~np.isin(self.voxels, taken)
        return Region(self.voxels[kept], self.weights[kept], self.covered)


@dataclass(frozen=True)
class Timing:
    baseline: int
    """How many phases come before the contrast; at least 1."""
    early: int
    """The early arterial phase: the first in which the gland is half way up its wash-in."""
    before: float = 0.0
    peak: float = 0.0
    """The gland's signal before the contrast, and at the end of its wash-in."""
    doubts: tuple[Doubt, ...] = ()


@dataclass(frozen=True, eq=False)
class Curve:
    enhancement: Floats
    """(phases,): the region's mean signal over that before the contrast, less 1."""
    covered: float
    """The share of the region that every phase shows, and that the curve is of."""


def timing_of(phases: Phases, gland: Region) -> Timing:
    signal, _ = _signal(phases, gland)
    unknown = Timing(1, min(1, len(phases) - 1))
    if signal is None:
        return unknown
    top = int(signal.argmax())
    # The first phases can be the brighter for not being in a steady state yet.
    lowest = int(signal[: top + 1].argmin())
    low = signal[lowest]
    if signal[top] <= (1 + _LEAST_ENHANCEMENT) * low:
        doubts = (_NO_ENHANCEMENT,) if len(phases) > 1 else ()
        return Timing(1, unknown.early, float(signal[0]), float(signal[top]), doubts)

    def first_at(share: float, peak: float) -> int:
        return lowest + int(np.argmax(signal[lowest:] >= low + share * (peak - low)))

    # From the middle of the rise backward, so that a noisy phase before it is no onset.
    onset = first_at(_EARLY, signal[top])
    while signal[onset - 1] > low + _ONSET * (signal[top] - low):
        onset -= 1
    times_s = np.array(phases.times_s or np.zeros(len(phases)))
    peak = float(signal[onset:][times_s[onset:] <= times_s[onset] + _WASH_IN_S].max())
    # Arteries and tumours enhance ahead of the gland, so its last quiet phase is left out.
    baseline = max(onset - 1, 1)
    early = max(first_at(_EARLY, peak), onset)
    return Timing(baseline, early, float(signal[:baseline].mean()), peak)


def curve_of(phases: Phases, region: Region, timing: Timing) -> Curve | None:
    """None if the phases do not show the region, or it has no signal before the contrast."""
    signal, covered = _signal(phases, region)
    if signal is None or (before := signal[: timing.baseline].mean()) <= 0:
        return None
    return Curve(signal / before - 1, covered)


def _signal(phases: Phases, region: Region) -> tuple[Floats | None, float]:
    """The mean in each phase, always of the same voxels, and the share of the region they hold."""
    values = phases.data.reshape(len(phases), -1).take(region.voxels, axis=1)
    whole = ~np.isnan(values).any(axis=0)
    if not whole.any():
        return None, 0.0
    weights = region.weights[whole]
    covered = region.covered * float(weights.sum() / region.weights.sum())
    return np.average(values[:, whole], axis=1, weights=weights), covered
