"""Where a lesion in soft tissue ends along rays: where images stop looking like its middle."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import expit

from lesionlens.engine.imaging.roles import Role
from lesionlens.engine.imaging.volume import Volume
from lesionlens.engine.lesions.outline.star import (
    STEPS,
    Ellipsoid,
    Profiles,
    along_rays,
    rise,
    taken_in,
)

INNER, AROUND = STEPS < 0.5, (STEPS > 1.1) & (STEPS < 1.7)
"""The steps that are surely within a lesion whose size is known, and those surely outside."""

_SIGNS = {Role.T2: -1, Role.ADC: -1, Role.DWI: 1, Role.SUV: 1, Role.PET: 1}
"""Whether a lesion is darker or brighter than normal tissue, where that is known."""
_WEIGHTS = {Role.ADC: 2.0, Role.DWI: 2.0}
_PROBES = np.array([0.4, 0.6, 0.8, 1.2, 1.4])

# Chosen on generated prostate lesions, and the sarcomas of the tuning patients.
_SMOOTHING_MM = 0.8
_EDGE_WEIGHT, _OUTSIDE_COST, _INSIDE_GAIN = 8.0, 8.0, 10.0


@dataclass(frozen=True)
class _Vote:
    image: Volume
    lesion: float
    """The value in the lesion's middle."""
    tolerance: float
    """The difference from it at which the lesion ends."""
    sign: int
    weight: float

    def outside(self, frame: Ellipsoid) -> Profiles:
        difference = frame.smoothed(frame.profiles(self.image), _SMOOTHING_MM) - self.lesion
        unlike = -self.sign * difference if self.sign else np.abs(difference)
        outside: Profiles = expit(4 * (unlike / self.tolerance - 1))
        return outside


@dataclass(frozen=True)
class TissueEdges:
    votes: Sequence[_Vote]

    @classmethod
    def around(cls, images: dict[Role, Volume], frame: Ellipsoid) -> Self | None:
        """None if in no image does the ellipsoid's middle differ from what surrounds it."""
        votes = [vote for role, image in images.items() if (vote := _vote(role, image, frame))]
        return cls(votes) if votes else None

    def scores(self, frame: Ellipsoid) -> Profiles:
        outside: Profiles = np.average(
            [vote.outside(frame) for vote in self.votes],
            axis=0,
            weights=[vote.weight for vote in self.votes],
        )
        scores: Profiles = (
            _EDGE_WEIGHT * rise(outside)
            - _OUTSIDE_COST * taken_in(outside)
            + _INSIDE_GAIN * taken_in(1 - outside)
        )
        return scores


def most_like_a_lesion(images: dict[Role, Volume], frames: Sequence[Ellipsoid]) -> Ellipsoid:
    """The one whose inside differs most from its shell, and in a lesion's way; else the first."""
    merits = np.zeros(len(frames))
    for role in (role for role in images if role in _SIGNS):
        image = _without_blanks(images[role], frames[0]) if role == Role.ADC else images[role]
        values = np.array(
            [along_rays(image, each.centre_mm, each.rays_mm[::4], _PROBES) for each in frames]
        )
        inside, shell = (np.median(values[..., at], (1, 2)) for at in (_PROBES < 1, _PROBES > 1))
        merits += _WEIGHTS.get(role, 1.0) * _SIGNS[role] * (inside - shell) / (values.std() or 1)
    return frames[int(merits.argmax())]


def _vote(role: Role, image: Volume, frame: Ellipsoid) -> _Vote | None:
    if role == Role.ADC:
        image = _without_blanks(image, frame)
    values = frame.smoothed(frame.profiles(image), _SMOOTHING_MM)
    lesion, sign = float(np.median(values[:, INNER])), _SIGNS.get(role, 0)
    noise = 1.48 * float(np.median(np.abs(values[:, INNER] - lesion)))
    difference = values[:, AROUND] - lesion
    contrast = float(np.median(-sign * difference if sign else np.abs(difference)))
    if contrast <= max(noise, 1e-4 * abs(lesion)):
        return None
    return _Vote(image, lesion, max(0.5 * contrast, 2 * noise), sign, _WEIGHTS.get(role, 1.0))


def _without_blanks(adc: Volume, frame: Ellipsoid) -> Volume:
    """0 stands for no signal, and would read as the most restricted tissue of all."""
    reach_mm = 3 * float(np.linalg.norm(frame.axes_mm, 2))
    near = adc.cropped(adc.grid.box_around(frame.centre_mm, reach_mm))
    return replace(near, data=np.where(near.data > 0, near.data, near.data.max()))
