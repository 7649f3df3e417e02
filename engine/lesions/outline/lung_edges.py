"""Where a lung tumour ends along rays on CT: at aerated lung, fat, bone or the chest wall."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.spatial import ConvexHull
from scipy.special import expit

from lesionlens.engine.doubts import Code, Doubt
from lesionlens.engine.imaging.volume import Volume
from lesionlens.engine.lesions.outline.star import (
    DIRECTIONS,
    STEP,
    STEPS,
    Ellipsoid,
    Profiles,
    Star,
    rise,
    taken_in,
)

AERATED_HU = -500.0
LEAST_CONTRAST_HU = 80.0
SOLID_HU = 0.0
"""Calcium and contrast would lift a threshold above a nodule's soft rim, so count as this."""
MISS_MM = 4.0
"""How far beside a lesion a click may fall."""
_SOFT_TISSUE_HU = -100.0
_BONE_HU = 180.0
_SMOOTHING_MM = 0.6
_CAVITY_HU = -700.0
CAVITY_STEPS = STEPS < 1.3
_ENCLOSED = 0.85
"""The share of rays that meet a wall within those steps, if they start in a cavity."""
_AIR_HU = -990.0
"""Even emphysema is denser: this is the air around the body."""

# Chosen on the tumours and nodules of the tuning patients (see docs/measuring.md).
_HALO_EDGE = 0.16
"""Where ground glass ends, from the lung's density (0) to the tumour's (1)."""
_SOLID_EDGE = 0.4
_HALO_WEIGHT, _SOLID_WEIGHT = 8.0, 5.0
_LUNG_COST, _FAT_COST, _BONE_COST, _WALL_COST = 16.0, 8.0, 15.0, 6.0
WELL_SEEN = 0.7
_MOST_AERATED, _MOST_UNEVEN = 0.08, 0.2


@dataclass(frozen=True)
class LungEdges:
    ct: Volume
    tumour_hu: float
    lung_hu: float

    @classmethod
    def among(cls, ct: Volume, tumour_hu: float, around_hu: Profiles, share: float) -> Self | None:
        """None unless that share of the surroundings is lung, more aerated than the tumour."""
        lung = around_hu[around_hu < min(AERATED_HU, tumour_hu - LEAST_CONTRAST_HU)]
        if lung.size <= share * around_hu.size:
            return None
        lung_hu = float(np.percentile(lung, 45))
        return cls(ct, tumour_hu, lung_hu) if lung_hu > _AIR_HU else None

    def level_hu(self, edge: float) -> float:
        """The density that far from lung to tumour, and clear of the lung's own noise."""
        contrast_hu = min(self.tumour_hu, SOLID_HU) - self.lung_hu
        return self.lung_hu + max(edge * contrast_hu, min(60.0, 0.6 * contrast_hu))

    def scores(self, frame: Ellipsoid) -> Profiles:
        hu = frame.profiles(self.ct)
        smooth_hu = frame.smoothed(hu, _SMOOTHING_MM)
        lung = self._below((hu + smooth_hu) / 2, _HALO_EDGE)
        scores = _HALO_WEIGHT * rise(lung) + _SOLID_WEIGHT * rise(self._below(hu, _SOLID_EDGE))
        scores -= _LUNG_COST * taken_in(lung * past_cavity(lung < 0.5, CAVITY_STEPS))
        scores -= _BONE_COST * taken_in(self._behind_bone(smooth_hu))
        if self.tumour_hu > _SOFT_TISSUE_HU:
            scores -= _FAT_COST * taken_in(self._fat(smooth_hu, frame.step_mm))
        return scores

    def wall_scores(self, frame: Ellipsoid) -> Profiles:
        """For the last fit only: in every fit, they would push the next further into the lung."""
        hu = frame.smoothed(frame.profiles(self.ct), _SMOOTHING_MM)
        return -_WALL_COST * _past_lung(hu < min(self.level_hu(_SOLID_EDGE), AERATED_HU))

    def doubts(self, star: Star) -> tuple[Doubt, ...]:
        """The first reason, if any, to think that the outline is wrong."""
        if (seen := self.seen(star)) < WELL_SEEN:
            reason = (
                f"Only {seen:.0%} of this outline is set off by aerated lung, and the rest may "
                "take in the wall, the hilum or collapsed lung."
            )
        elif star.radii.std() > _MOST_UNEVEN or self._aerated(star) > _MOST_AERATED:
            reason = "This lesion is ragged or partly aerated, so the outline may miss its edge."
        else:
            return ()
        return (Doubt(Code.OUTLINE, f"{reason} Check it."),)

    def seen(self, star: Star) -> float:
        """The share of the surface that has lung just outside it."""
        past_mm = (STEPS - star.radii[:, None]) / STEP * star.frame.step_mm
        near = np.abs(past_mm - 1) <= max(2.0, star.frame.step_mm)
        lung = star.frame.profiles(self.ct) < self.level_hu(_SOLID_EDGE)
        return float(np.average((lung & near).any(axis=1), weights=star.radii**2))

    def bulge(self, star: Star) -> float:
        """How many ways its border with the lung faces: 0 if it is flat, 2/3 if it is a ball's."""
        offsets_mm = np.concatenate([np.eye(3), -np.eye(3)]) * 3.0
        indices = self.ct.grid.to_index(star.surface_mm + offsets_mm[:, None])
        hu = ndimage.map_coordinates(
            self.ct.data, np.moveaxis(indices, -1, 0), order=1, mode="nearest"
        )
        slopes = np.subtract(*np.split(np.minimum(hu, _SOFT_TISSUE_HU), 2)).astype(float)
        strengths = np.linalg.eigvalsh(slopes @ slopes.T)
        return float(strengths[:2].sum() / max(strengths.sum(), 1.0))

    def _aerated(self, star: Star) -> float:
        """The share of the enclosed volume that is no denser than lung."""
        lung = star.frame.profiles(self.ct) < self.level_hu(_HALO_EDGE)
        return float(np.average(lung, weights=(star.radii[:, None] >= STEPS) * STEPS**2 + 1e-9))

    def _below(self, hu: Profiles, edge: float) -> Profiles:
        level_hu = self.level_hu(edge)
        below: Profiles = expit((level_hu - hu) / (0.25 * (level_hu - self.lung_hu)))
        return below

    def _behind_bone(self, hu: Profiles) -> Profiles:
        """Or behind a vessel full of contrast. Calcium near the centre is the tumour's own."""
        bone = expit((hu - max(self.tumour_hu + 120, _BONE_HU)) / 20) * (STEPS > 0.4)
        behind: Profiles = np.maximum.accumulate(bone, axis=1)
        return behind

    def _fat(self, hu: Profiles, step_mm: float) -> Profiles:
        """The blur between tumour and lung has fat's density too, but has lung next to it."""
        clear_of_lung = ndimage.minimum_filter1d(hu, 2 * round(2.5 / step_mm) + 1, axis=1) > -250
        fat: Profiles = expit((min(self.tumour_hu - 70, -20) - hu) / 12) * clear_of_lung
        return fat


def tumour_density(middle_hu: float, hu: Profiles, near: NDArray[np.bool_]) -> float:
    """That of its middle, or of its wall if the middle is a cavity."""
    if middle_hu < _CAVITY_HU and _is_enclosed(hu > AERATED_HU, near):
        return float(np.median(hu[:, near].max(axis=1)))
    return middle_hu


def past_cavity(dense: NDArray[np.bool_], near: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """All steps but those through the air that rays start in, if nearly all soon meet its wall."""
    if _is_enclosed(dense, near):
        return np.logical_or.accumulate(dense, axis=1)
    return np.ones_like(dense)


def _is_enclosed(dense: NDArray[np.bool_], near: NDArray[np.bool_]) -> bool:
    return bool(dense[:, near].any(axis=1).mean() >= _ENCLOSED)


def _past_lung(lung: NDArray[np.bool_]) -> Profiles:
    """From 0 within the lung's convex hull, which spans a tumour's base, to 1 in the wall."""
    nowhere = np.zeros(lung.shape)
    meets = np.asarray(lung.any(axis=1))
    if not 0.55 < meets.mean() < 1:
        return nowhere  # it meets no wall, or so much that the hull would cut through it
    ends = STEPS[lung.argmax(axis=1)], STEPS[::-1][lung[:, ::-1].argmax(axis=1)]
    points = np.concatenate([(DIRECTIONS * end[:, None])[meets] for end in ends])
    faces = ConvexHull(points, qhull_options="QJ").equations
    if faces[:, 3].max() > -0.1:
        return nowhere  # the tumour's centre is not within the lung
    limits = 1 / (DIRECTIONS @ faces[:, :3].T / -faces[:, 3]).max(axis=1)
    past: Profiles = np.clip((STEPS - limits[:, None]) / 0.2, 0, 1) * ~meets[:, None]
    return past
