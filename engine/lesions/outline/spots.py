"""What stands out in a prostate. A click picks a spot, so every click on it gives one outline."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lesionlens.engine.anatomy.gland import EXTENSION_MM, frame_of
from lesionlens.engine.anatomy.per_exam import per_exam
from lesionlens.engine.imaging.exam import Exam
from lesionlens.engine.imaging.geometry import Box, Grid, Index, Point, as_point
from lesionlens.engine.imaging.volume import Mask, Volume
from lesionlens.engine.lesions.outline.compact import compact_body
from lesionlens.engine.lesions.peaks import peaks
from lesionlens.engine.lesions.shapes import connected, distances_mm, filled
from lesionlens.engine.lesions.suspicion import suspicion

_LEAST_PEAK = 0.5
_MOST_PEAKS = 60
_LEAST_DIP = 0.15
"""Between a peak and a higher spot; with less it is that one's shoulder."""
_LEAST_ML = 0.04
_SURROUNDINGS_MM = 15.0
_SURROUNDINGS = (-0.3, 0.1)
"""Their range, since a large lesion is its own surroundings."""
_EDGE = 0.45
"""Where an outline ends, from the surroundings (0) to the peak (1)."""
_LOWEST_EDGE = 0.3
"""Below this, an outline would run on through normal gland."""
_NECK, _RIM_MM = 0.6, 1.5
_AIM_MM = 3.0
"""A click this near a spot means it."""


@dataclass(frozen=True, eq=False)
class Spot:
    """Its numbers are levels of `suspicion`, and its voxels those of the gland's frame."""

    voxel: Index
    peak: float
    surroundings: float
    edge: float
    region: Mask


@per_exam
def spots_of(exam: Exam) -> tuple[Spot, ...]:
    """By falling peak. No two share a voxel."""
    gland, scores = frame_of(exam).inside, _scores(exam)
    spots, taken = [], np.zeros_like(gland)
    for voxel in peaks(scores.data, gland & (scores.data >= _LEAST_PEAK))[:_MOST_PEAKS]:
        if taken[voxel] or _is_shoulder(scores, voxel, taken):
            continue
        spot = _spot(scores, voxel, gland, taken)
        region = spot.region.resampled(scores.grid).data
        # What lies mostly outside is the wall of the rectum or the bladder.
        if spot.region.volume_ml >= _LEAST_ML and gland[region].mean() >= 0.5:
            spots.append(spot)
            taken |= region
    return tuple(spots)


def spot_at(exam: Exam, point_mm: Point) -> Spot | None:
    """The spot that holds the point, or else the nearest within a click's aim."""

    def away_mm(spot: Spot) -> float:
        if spot.region.contains(point_mm):
            return 0.0
        return float(distances_mm(spot.region.grid, point_mm)[spot.region.data].min())

    nearest = min(spots_of(exam), key=away_mm, default=None)
    return nearest if nearest and away_mm(nearest) <= _AIM_MM else None


def outline_of(exam: Exam, spot: Spot, grow: float = 0.0) -> Mask:
    """On the T2's voxels. `grow` moves its edge toward the surroundings' level, or the peak's."""
    scores, edge, region = _scores(exam), spot.edge, spot.region
    if grow:
        edge += 0.7 * abs(grow) * ((spot.surroundings if grow > 0 else spot.peak) - edge)
        above, before = scores.data >= edge, region.resampled(scores.grid).data
        body = _body(Mask(above, scores.grid), spot.voxel).resampled(scores.grid).data
        region = Mask(body | before if grow > 0 else above & before, scores.grid).trimmed()
    # Interpolating the score, and not the mask, gives the edge on the finer voxels.
    near = scores.cropped(_around(scores.grid, region))
    margin = near.data - np.float32(edge)
    margin = np.where(region.resampled(near.grid).data, margin, np.clip(margin, -0.2, -0.02))
    part = exam.reference.grid.cropped(_around(exam.reference.grid, region))
    inside = Volume(margin, near.grid).resampled(part, outside=-1).data >= 0
    return Mask(filled(inside), part).trimmed()


@per_exam
def _scores(exam: Exam) -> Volume:
    """The suspicion, which fades beyond the gland and ends where extension may."""
    outside_mm, scores = frame_of(exam).outside_mm, suspicion(exam)
    kept = 1 - (outside_mm / EXTENSION_MM) ** 2
    return Volume(np.where(kept > 0, scores.data * kept, -1).astype(np.float32), scores.grid)


def _is_shoulder(scores: Volume, voxel: Index, taken: NDArray[np.bool_]) -> bool:
    return bool(taken[connected(scores.data >= scores.data[voxel] - _LEAST_DIP, voxel)].any())


def _spot(scores: Volume, voxel: Index, gland: NDArray[np.bool_], taken: NDArray[np.bool_]) -> Spot:
    peak, peak_mm = float(scores.data[voxel]), scores.grid.to_patient(voxel)
    box = scores.grid.box_around(peak_mm, _SURROUNDINGS_MM)
    around = gland[box] & (distances_mm(scores.grid.cropped(box), peak_mm) <= _SURROUNDINGS_MM)
    surroundings = float(np.clip(np.percentile(scores.data[box][around], 35), *_SURROUNDINGS))
    edge = max(surroundings + _EDGE * (peak - surroundings), _LOWEST_EDGE)
    region = _body(Mask((scores.data >= edge) & ~taken, scores.grid), voxel)
    return Spot(voxel, peak, surroundings, edge, region)


def _body(candidate: Mask, voxel: Index) -> Mask:
    grid = candidate.grid
    joined = Mask(connected(candidate.data, voxel), grid)
    box = _around(grid, joined.trimmed())
    part, peak_mm = Mask(joined.data[box], grid.cropped(box)), as_point(grid.to_patient(voxel))
    return compact_body(part, peak_mm, neck=_NECK, rim_mm=_RIM_MM).trimmed()


def _around(grid: Grid, region: Mask) -> Box:
    return grid.box_around(region.grid.corners_mm, 1.0)
