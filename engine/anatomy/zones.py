"""Suggested zones: a textbook gland fitted to this one's outline, and to its T2.

The peripheral zone is a horseshoe under the back and sides. T2 sets only its thickness, and that
smoothly, so that a dark lesion in it stays in it.
"""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from numpy.typing import NDArray

from lesionlens.engine.anatomy.gland import GlandFrame, frame_of, require_gland
from lesionlens.engine.anatomy.per_exam import per_exam
from lesionlens.engine.imaging.exam import Exam
from lesionlens.engine.imaging.geometry import Floats
from lesionlens.engine.imaging.volume import Mask


class Zone(StrEnum):
    PZ = "PZ"
    TZ = "TZ"
    CZ = "CZ"
    AFS = "AFS"


ZONES = tuple(Zone)
_HORSESHOE = ((0, 45, 90, 120, 145), (0.85, 1.1, 0.7, 0.35, 0.0))
"""The peripheral zone's relative thickness, by degrees from the back."""
_TAPER = ((0.0, 0.25, 0.6, 1.0), (1.6, 1.1, 1.0, 0.7))
"""The same from apex to base."""
_STROMA_MM = ((130, 160, 180), (0.0, 6.0, 7.0))
_FACTORS = np.geomspace(0.4, 2.5, 19)
"""The multiples of the expected thickness that T2 chooses among."""
_EDGE_MM = 2.5
_BIN_DEGREES = 10
_POOLED_MM, _POOLED_DEGREES = 4.0, 15.0


@dataclass(frozen=True, eq=False)
class Places:
    """Where each voxel of the gland lies in it, in the order of `frame.inside`'s voxels."""

    slices: NDArray[np.intp]
    height: Floats
    """0 at the apex, 1 at the base."""
    left: Floats
    """From the midline: ±1 at the slice's sides."""
    back: Floats
    """From the slice's middle: ±1 at its back and front."""
    depth_mm: Floats
    """Below the slice's outline."""

    @property
    def degrees(self) -> Floats:
        """From the back, on either side."""
        degrees: Floats = np.degrees(np.arctan2(np.abs(self.left), self.back))
        return degrees


@per_exam
def midline_of(exam: Exam) -> Floats:
    """The frame's column at which right and left part, in each of its slices."""
    inside = frame_of(exam).inside
    slices, _, columns = np.nonzero(inside)
    offsets = slices - slices.mean()
    slope = offsets @ columns / max(offsets @ offsets, 1)
    midline: Floats = columns.mean() + slope * (np.arange(len(inside)) - slices.mean())
    return midline


@per_exam
def places_of(exam: Exam) -> Places:
    from scipy import ndimage

    frame = frame_of(exam)
    slices, rows, columns = np.nonzero(frame.inside)
    depth_mm, middle, half_depth, half_width = (np.zeros(len(slices)) for _ in range(4))
    for k in np.unique(slices):
        plane, here = frame.inside[k], slices == k
        depth_mm[here] = ndimage.distance_transform_edt(plane, frame.grid.spacing_mm[1:])[plane]
        middle[here] = (rows[here].min() + rows[here].max()) / 2
        half_depth[here], half_width[here] = ((np.ptp(i[here]) + 1) / 2 for i in (rows, columns))
    return Places(
        slices=slices,
        height=(slices - slices.min() + 0.5) / (np.ptp(slices) + 1),
        left=(columns - midline_of(exam)[slices]) / half_width,
        back=(rows - middle) / half_depth,
        depth_mm=depth_mm - frame.grid.spacing_mm[1] / 2,
    )


@per_exam
def zone_numbers(exam: Exam) -> NDArray[np.int8]:
    """For each of `places_of(exam)`, its zone's place in `ZONES`."""
    frame, places = frame_of(exam), places_of(exam)
    peripheral = _peripheral(places, frame.sampled(exam.reference)[frame.inside], frame)
    stroma = places.depth_mm < np.interp(places.degrees, *_STROMA_MM)
    # A cone around the ejaculatory ducts, which widens toward the base. A rim of peripheral zone
    # stays behind it.
    rise = np.clip(3 * places.height - 2, 0, 1)
    central = np.hypot(places.left / (0.3 + 0.2 * rise), (places.back - 0.55) / 0.35) < 1
    central &= (rise > 0) & (places.depth_mm > 4)
    numbers = [ZONES.index(zone) for zone in (Zone.CZ, Zone.AFS, Zone.PZ)]
    return np.select([central, stroma, peripheral], numbers, ZONES.index(Zone.TZ)).astype(np.int8)


def zone_masks(exam: Exam) -> dict[Zone, Mask]:
    """They part the gland, on its own voxels."""
    gland, frame = require_gland(exam), frame_of(exam)
    numbers = np.full(gland.grid.shape, -1)
    numbers[gland.data] = spread(frame, zone_numbers(exam))[frame.voxels_at(gland.positions_mm)]
    return {zone: Mask(numbers == number, gland.grid) for number, zone in enumerate(ZONES)}


def spread(frame: GlandFrame, labels: NDArray[np.int8]) -> NDArray[np.int8]:
    """The labels of the gland's voxels on the whole frame, where each voxel takes the nearest."""
    whole = np.zeros(frame.grid.shape, np.int8)
    whole[frame.inside] = labels
    nearest: NDArray[np.int8] = whole[tuple(frame.nearest)]
    return nearest


def _peripheral(places: Places, t2: NDArray[np.float32], frame: GlandFrame) -> NDArray[np.bool_]:
    from scipy import ndimage
    from scipy.special import softmax

    relative = np.interp(places.degrees, *_HORSESHOE) * np.interp(places.height, *_TAPER)
    depth = places.depth_mm / np.maximum(relative, 1e-3)
    # Hyperplasia enlarges the transition zone, while the peripheral zone hardly grows.
    share = min(0.5 * (25 / (len(depth) * frame.grid.voxel_ml)) ** 0.65, 0.55)
    thicknesses = np.quantile(depth, share) * _FACTORS

    # Both sides are pooled, so that a lesion on one of them does not move the edge.
    shape = len(frame.inside), 180 // _BIN_DEGREES + 1
    bins = np.ravel_multi_index(
        (places.slices, (places.degrees // _BIN_DEGREES).astype(int)), shape
    )
    telling = (places.depth_mm > 1) & (t2 > 0)
    pooling = 0, _POOLED_MM / frame.grid.spacing_mm[0], _POOLED_DEGREES / _BIN_DEGREES

    def mean_between(low: float, high: float) -> Floats:
        band = telling & (depth >= low) & (depth < high)
        sums = [np.bincount(bins[band], w, np.prod(shape)) for w in (np.log(t2[band]), None)]
        total, voxels = ndimage.gaussian_filter(np.reshape(sums, (2, *shape)), pooling)
        means: Floats = np.divide(total, voxels, out=np.full(shape, np.nan), where=voxels > 0.2)
        return means.ravel()

    steps = [mean_between(t - _EDGE_MM, t) - mean_between(t, t + _EDGE_MM) for t in thicknesses]
    # The brighter the outside of an edge, the likelier; a gland without one gets what is expected.
    odds = softmax(np.nan_to_num(steps) / 0.03 - (np.log(_FACTORS)[:, None] / 0.3) ** 2 / 2, axis=0)
    fitted = ndimage.gaussian_filter((thicknesses @ odds).reshape(shape), (0, 1))
    inside: NDArray[np.bool_] = depth < ndimage.map_coordinates(
        fitted, (places.slices, places.degrees / _BIN_DEGREES - 0.5), order=1, mode="nearest"
    )
    return inside
