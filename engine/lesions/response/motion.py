"""Where a place in one visit's images lies in the other's."""

import math
from dataclasses import replace

import numpy as np

from lesionlens.engine.imaging import Exam, Floats, Point, Volume, as_point
from lesionlens.engine.imaging.exam import Alignment
from lesionlens.engine.imaging.registration import register
from lesionlens.engine.imaging.roles import Role
from lesionlens.engine.lesions.response.uptake import pet_of

_ANATOMICAL = (Role.T2, Role.CT, Role.ADC, Role.IMAGE)
_MOST_LOCAL_MM = 25.0
"""How far breathing or another posture may move a place beyond the body's own motion."""
_MOST_BETWEEN_GLANDS_MM = 8.0
"""A full rectum or bladder moves the prostate within the pelvis."""
_CELL_MM = 20.0
"""Places this close share one local registration."""


class Motion:
    """One rigid motion for the whole, which is refined around each place that is asked for.

    Where two prostates' images do not match, the centres of their glands are laid together.
    """

    def __init__(self, exam: Exam, prior: Exam) -> None:
        self._images = _images_alike(exam, prior)
        self._is_local = exam.kind != "prostate"
        self._near: dict[Point, Floats] = {}
        centre_mm = exam.gland.grid.centre_mm if exam.gland else None
        self.whole = register(*self._images, (), centre_mm=centre_mm, far=True)
        self.is_by_glands = False
        glands = [each.gland for each in (exam, prior) if each.gland and not each.gland_doubts]
        if len(glands) == 2:
            here_mm, there_mm = (gland.centroid_mm for gland in glands)
            apart_mm = math.dist(here_mm, moved(there_mm, self.whole.rigid))
            self.is_by_glands = not self.whole.accepted or apart_mm > _MOST_BETWEEN_GLANDS_MM
            if self.is_by_glands:
                shift = np.eye(4)
                shift[:3, 3] = np.subtract(here_mm, there_mm)
                self.whole = Alignment((), shift, math.dist(here_mm, there_mm), 0.0)

    def to_prior(self, point_mm: Point) -> Floats | None:
        """(4, 4) for what lies near a current place; None if the registration failed."""
        if not self.whole.accepted:
            return None
        cell_mm = as_point(np.round(np.divide(point_mm, _CELL_MM)) * _CELL_MM)
        if cell_mm not in self._near:
            self._near[cell_mm] = inverse(self._refined(cell_mm).rigid)
        return self._near[cell_mm]

    def to_current(self, prior_mm: Point) -> Floats | None:
        """Likewise, for what lies near a place in the prior."""
        back = self.to_prior(moved(prior_mm, self.whole.rigid))
        return None if back is None else inverse(back)

    def _refined(self, centre_mm: Point) -> Alignment:
        """Where the tissue has changed too much to match, the whole body's motion stands."""
        if not self._is_local or self._images[0].grid.voxel_at(centre_mm) is None:
            return self.whole
        near = register(*self._images, (), centre_mm=centre_mm, far=True, start=self.whole)
        there_mm = (moved(centre_mm, inverse(each.rigid)) for each in (near, self.whole))
        return near if near.accepted and math.dist(*there_mm) <= _MOST_LOCAL_MM else self.whole


def inverse(rigid: Floats) -> Floats:
    return np.linalg.inv(rigid).astype(np.float64)


def moved(point_mm: Point, rigid: Floats) -> Point:
    return as_point(np.dot(rigid, (*point_mm, 1))[:3])


def _images_alike(exam: Exam, prior: Exam) -> tuple[Volume, Volume]:
    for role in _ANATOMICAL:
        if role in exam.volumes and role in prior.volumes:
            return exam.aligned(role), prior.aligned(role)
    now, before = pet_of(exam), pet_of(prior)
    if now and before:
        return _of_the_body(now), _of_the_body(before)
    return exam.reference, prior.reference


def _of_the_body(pet: Volume) -> Volume:
    """Without its hot spots, which come and go, and would decide the match."""
    values = np.nan_to_num(pet.data)
    body = values[values > values.mean()]
    return replace(pet, data=np.minimum(values, 3 * np.median(body))) if body.size else pet
