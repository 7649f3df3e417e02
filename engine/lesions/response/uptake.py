"""Whether the uptake at a place is a lesion's, or like its background."""

from dataclasses import dataclass

import numpy as np

from lesionlens.engine.imaging import PET_ROLES, Exam, Point, Volume, as_point
from lesionlens.engine.imaging.volume import is_suv
from lesionlens.engine.lesions.lesion import Lesion
from lesionlens.engine.lesions.outline.pet import own_maximum_mm
from lesionlens.engine.lesions.shapes import distances_mm
from lesionlens.engine.lesions.suv_peak import peak_mean

REACH_MM = 8.0
_NEAR_MM, _FAR_MM = (15.0, 25.0), (40.0, 50.0)
"""Two shells of background. A large lesion fills the nearer."""
_PEAK_OVER_NEAR, _MAX_OVER_NEAR, _PEAK_OVER_FAR = 1.6, 2.5, 2.5
_SURELY_SUVBW = 4.0
_FAINTEST_SUVBW = 1.5
"""A maximum below the blood pool's is no lesion's, however cold its surroundings."""
_UNCHANGED = 0.7
"""Uptake that is at least this share of the other scan's has neither come nor gone."""
_AS_DISTINCT = 0.95


@dataclass(frozen=True)
class Uptake:
    """Within a few millimetres of a place."""

    hottest_mm: Point
    suv_peak: float | None
    """By body weight; None without an SUV."""
    stands_out: bool
    excess: float
    """Of the peak over the colder shell of background, as a share of the peak."""

    def is_as_distinct_as(self, other: "Uptake") -> bool:
        """A lesion that has faded only as its surroundings have is not gone."""
        return self.excess >= _AS_DISTINCT * other.excess > 0

    def is_lesion(self, other_suv_peak: float | None) -> bool:
        """Given the peak of the lesion that the other scan has at this place."""
        both = self.suv_peak, other_suv_peak
        return self.stands_out or bool(both[0] and both[1] and both[0] >= _UNCHANGED * both[1])


def pet_of(exam: Exam) -> Volume | None:
    return next((exam.aligned(role) for role in PET_ROLES if role in exam.volumes), None)


def uptake_at(exam: Exam, point_mm: Point) -> Uptake | None:
    """None where no PET reaches."""
    pet = pet_of(exam)
    if pet is None or pet.grid.voxel_at(point_mm) is None:
        return None
    window = pet.cropped(pet.grid.box_around(point_mm, _FAR_MM[1]))
    values, away_mm = np.nan_to_num(window.data), distances_mm(window.grid, point_mm)
    site = away_mm <= max(REACH_MM, away_mm.min())
    peak, hottest = peak_mean(window, np.argwhere(site)), np.argwhere(site)[values[site].argmax()]
    shells = (
        values[(away_mm > inner) & (away_mm <= outer)] for inner, outer in (_NEAR_MM, _FAR_MM)
    )
    near, far = (np.percentile(shell, 75) if shell.size else np.inf for shell in shells)
    suv_peak = peak / exam.suv_per_bw if is_suv(pet.unit) else None
    is_cold = suv_peak is not None and values[site].max() < _FAINTEST_SUVBW * exam.suv_per_bw
    stands_out = not is_cold and (
        peak > min(_PEAK_OVER_NEAR * near, _PEAK_OVER_FAR * far)
        or values[site].max() > _MAX_OVER_NEAR * near
        or (suv_peak or 0) >= _SURELY_SUVBW
    )
    excess = float(1 - min(near, far) / peak) if peak > 0 else 0.0
    return Uptake(as_point(window.grid.to_patient(hottest)), suv_peak, bool(stands_out), excess)


def uptake_of(exam: Exam, lesion: Lesion) -> Uptake | None:
    """At the lesion's own maximum, which is not that of what a doubtful outline leaks into."""
    pet = pet_of(exam)
    if pet is None or lesion.mask is None or pet.grid.voxel_at(lesion.point_mm) is None:
        return None
    if lesion.settings and lesion.warnings and not lesion.settings.on_ct:
        clicked = uptake_at(exam, lesion.point_mm)
        if clicked and not clicked.stands_out:
            return clicked
        return uptake_at(exam, own_maximum_mm(pet, lesion.point_mm, lesion.settings.threshold))
    near = pet.cropped(pet.grid.box_around(lesion.mask.grid.corners_mm))
    inside = lesion.mask.resampled(near.grid).data
    if not inside.any():
        return uptake_at(exam, lesion.point_mm)
    hottest = np.argwhere(inside)[np.nan_to_num(near.data[inside]).argmax()]
    return uptake_at(exam, as_point(near.grid.to_patient(hottest)))
