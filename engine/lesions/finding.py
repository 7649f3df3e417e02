"""Where to look: a ranked list of places, on prostate MRI and on PET. None is a diagnosis."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from lesionlens.engine.anatomy.gland import GlandFrame, frame_of, require_gland
from lesionlens.engine.anatomy.location import Location, locate
from lesionlens.engine.anatomy.zones import Zone
from lesionlens.engine.errors import InputError
from lesionlens.engine.imaging.exam import Exam
from lesionlens.engine.imaging.geometry import Point, as_index, as_point
from lesionlens.engine.imaging.roles import Role
from lesionlens.engine.imaging.volume import Volume, is_suv
from lesionlens.engine.lesions.centre import middle_of
from lesionlens.engine.lesions.outline.spots import outline_of, spots_of
from lesionlens.engine.lesions.outline_settings import DEFAULT_SETTINGS, Threshold
from lesionlens.engine.lesions.peaks import peaks
from lesionlens.engine.lesions.shapes import connected
from lesionlens.engine.lesions.suspicion import suspicion

MOST_ON_MRI, MOST_ON_PET = 8, 30
_Z_WEIGHTS = {Role.DWI: 1.0, Role.ADC: -1.0, Role.T2: -0.5}
_CLEAR_Z = 7.0
"""About what their sum reaches in a clear lesion."""
_ZONE_WEIGHTS = {Zone.PZ: 1.15, Zone.TZ: 1.0, Zone.AFS: 1.0, Zone.CZ: 0.7}
"""Most cancers arise in the peripheral zone, and few in the central, which is dark when normal."""
_LEAST_SUVBW = 2.5
_LEAST_SHARE = 0.1
"""Of the image's maximum, on a PET without SUV."""
_SHOULDER = 0.8
_REGION_MM = 80.0
_MOST_PET_PEAKS = 2000


@dataclass(frozen=True)
class Candidate:
    point_mm: Point
    """A click here outlines it."""
    score: float
    """It ranks, and is no probability. On MRI a clear lesion has about 1; on PET it is the
    maximum, in the image's unit."""
    location: Location | None = None
    """That of the outline that a click gives, in a prostate."""


def find(exam: Exam, threshold: Threshold = DEFAULT_SETTINGS.threshold) -> tuple[Candidate, ...]:
    """Best first, and none if nothing stands out. `threshold` is the rule of a PET's regions."""
    if exam.kind == "petct":
        pet = exam.aligned(Role.SUV if Role.SUV in exam.volumes else Role.PET)
        return tuple(_hot_spots(pet, threshold, _LEAST_SUVBW * exam.suv_per_bw))
    if exam.kind != "prostate":
        raise InputError("Lesions are suggested on prostate MRI and on PET; this study is neither.")
    if not exam.volumes.keys() & {Role.ADC, Role.DWI}:
        raise InputError("Suggestions rest on diffusion, and this study has no ADC or high-b DWI.")
    require_gland(exam)
    return tuple(sorted(_in_gland(exam), key=lambda each: -each.score)[:MOST_ON_MRI])


def _in_gland(exam: Exam) -> list[Candidate]:
    """A spot ranks by how like a lesion it is, and by how unusual it is in this gland."""
    frame, candidates = frame_of(exam), []
    likeness = _smoothed(np.maximum(suspicion(exam).data, 0), frame, 1.0)
    rarity = _smoothed(_z_scores(exam, frame), frame, 2.0) / _CLEAR_Z
    for spot in spots_of(exam):
        mask = outline_of(exam, spot)
        if location := locate(exam, mask):
            voxels = frame.voxels_at(spot.region.positions_mm)
            score = float(likeness[voxels].max() + rarity[voxels].max()) / 2
            score *= _ZONE_WEIGHTS[location.zone]
            candidates.append(Candidate(middle_of(exam, mask), score, location))
    return candidates


def _z_scores(exam: Exam, frame: GlandFrame) -> NDArray[np.float32]:
    total = np.zeros(frame.grid.shape, np.float32)
    for role in (role for role in _Z_WEIGHTS if role in exam.volumes):
        values = frame.sampled(exam.aligned(role))
        own = values[frame.inside & np.isfinite(values)]
        if own.size and own.std():
            total += _Z_WEIGHTS[role] * np.nan_to_num((values - own.mean()) / own.std())
    return total


def _smoothed(values: NDArray[np.float32], frame: GlandFrame, mm: float) -> NDArray[np.float32]:
    """With zeros outside the gland, so that a speck, or the wall next to it, ranks low."""
    sigma = mm / np.array(frame.grid.spacing_mm)
    smooth: NDArray[np.float32] = ndimage.gaussian_filter(values * frame.inside, sigma)
    return smooth


def _hot_spots(pet: Volume, threshold: Threshold, least_suv: float) -> list[Candidate]:
    """Normal uptake is listed too: the brain, the heart, the kidneys and the bladder."""
    values, share = np.nan_to_num(pet.data), 0.0
    if threshold.kind == "percent":
        least = least_suv if is_suv(pet.unit) else _LEAST_SHARE * float(values.max())
        share = threshold.value / 100
    elif is_suv(pet.unit):
        least = threshold.value
    else:
        raise InputError(f"This PET has no SUV, so {threshold} cannot be used. Use a percentage.")
    candidates, taken = [], np.zeros(values.shape, dtype=bool)
    for voxel in peaks(values, (values >= least) & (values > 0))[:_MOST_PET_PEAKS]:
        if taken[voxel]:
            continue
        peak, point_mm = float(values[voxel]), as_point(pet.grid.to_patient(voxel))
        box = pet.grid.box_around(point_mm, _REGION_MM)
        seed = as_index(np.subtract(voxel, [part.start for part in box]))
        level = max(share * peak, least)
        top = connected(values[box] >= (max(_SHOULDER * peak, level) if share else level), seed)
        if taken[box][top].any():
            taken[box] |= top
            continue
        taken[box] |= connected(values[box] >= level, seed)
        candidates.append(Candidate(point_mm, peak))
        if len(candidates) == MOST_ON_PET:
            break
    return candidates
