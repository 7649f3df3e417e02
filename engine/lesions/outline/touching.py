"""Parting PET lesions that touch, along the valley between their peaks."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lesionlens.engine.errors import InputError
from lesionlens.engine.imaging.geometry import Index, as_index
from lesionlens.engine.imaging.volume import Mask, Volume
from lesionlens.engine.lesions.lesion import Lesion
from lesionlens.engine.lesions.outline.pet import climb
from lesionlens.engine.lesions.shapes import connected

_MARGIN_MM = 30.0
_SHALLOWEST_VALLEY = 0.9
"""Two peaks are one lesion's unless the uptake between them falls below this share of the lower."""


class SameLesionError(InputError):
    """A click is on uptake that another lesion already stands for."""


def overlap(one: Mask | None, other: Mask | None) -> bool:
    return bool(one and other and (other.resampled(one.grid).data & one.data).any())


def ceded(
    pet: Volume, lesion: Lesion, rivals: Sequence[Lesion], settled: Sequence[Lesion]
) -> Volume:
    """The PET with no uptake on the others' side of the valleys, or in `settled` outlines."""
    from skimage.segmentation import watershed

    every = (lesion, *settled, *rivals)
    corners_mm = np.concatenate([each.mask.grid.corners_mm for each in every if each.mask])
    box = pet.grid.box_around(corners_mm, _MARGIN_MM)
    near = pet.cropped(box)

    def summit(of: Lesion) -> Index:
        index = np.clip(np.floor(near.grid.to_index(of.point_mm) + 0.5), 0, None)
        return climb(near.data, as_index(np.minimum(index, np.subtract(near.grid.shape, 1))))

    def shares_peak(other: Lesion) -> bool:
        level = _SHALLOWEST_VALLEY * min(near.data[own], near.data[summit(other)])
        return bool(connected(near.data >= level, own)[summit(other)])

    own, markers = summit(lesion), np.zeros(near.grid.shape, np.int32)
    taken = np.zeros(near.grid.shape, bool)
    for other in settled:
        taken |= other.mask.resampled(near.grid).data if other.mask else False
        if taken[own] or shares_peak(other):
            raise SameLesionError(f"This uptake belongs to {other.name}.")
    for other in (*settled, *rivals):
        markers[summit(other)] = 0 if shares_peak(other) else 2
    markers[own] = 1
    data = pet.data.copy()
    data[box][taken | (watershed(-near.data, markers) == 2)] = 0
    return replace(pet, data=data)
