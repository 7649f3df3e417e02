"""Carrying a PET lesion's outline to the CT, where the reader can correct it."""

from dataclasses import replace

import numpy as np

from lesionlens.engine.doubts import Code, Doubt
from lesionlens.engine.errors import InputError
from lesionlens.engine.imaging import Exam, Mask, Role, Volume
from lesionlens.engine.lesions.burden.twins import twin_id
from lesionlens.engine.lesions.lesion import Lesion
from lesionlens.engine.lesions.outline.ct import outline_ct
from lesionlens.engine.lesions.outline_settings import DEFAULT_SETTINGS
from lesionlens.engine.lesions.shapes import deepest_point_mm, filled

_AERATED_HU = -500.0
_LEAST_SOLID = 0.2
_LEAST_DICE = 0.3
_RULE = "carried from PET"
_EDGE_OF_UPTAKE = Doubt(
    Code.OUTLINE,
    "The CT shows no clear edge here, so this follows the uptake. Correct or accept it to get a "
    "RECIST diameter.",
)


def carried_to_ct(exam: Exam, lesion: Lesion) -> Lesion:
    """Its twin: the CT's own outline if that is clear, and else the uptake less aerated lung.

    The latter keeps the PET's settings, and so is still no outline on CT until it is edited.
    """
    ct = exam.aligned(Role.CT)
    uptake = _smoothly(lesion.mask, ct) if lesion.mask else None
    if uptake is None or uptake.is_empty:
        raise InputError(f"{lesion.name} lies outside the CT.")
    solid = uptake.data & (ct.resampled(uptake.grid, nearest=True).data > _AERATED_HU)
    is_solid = solid.sum() >= _LEAST_SOLID * uptake.data.sum()
    mask = Mask(filled(solid), uptake.grid).trimmed() if is_solid else uptake
    twin = Lesion(
        point_mm=deepest_point_mm(mask),
        name=f"{lesion.name} on CT",
        colour=lesion.colour,
        site=lesion.site,
        id=twin_id(lesion),
    )
    own = outline_ct(ct, twin.point_mm, 0.0)
    if own.mask and not own.warnings and _dice(own.mask, mask) >= _LEAST_DICE:
        return replace(twin, mask=own.mask, rule=f"{own.rule}, {_RULE}")
    settings = lesion.settings or DEFAULT_SETTINGS
    return replace(twin, mask=mask, rule=_RULE, settings=settings, warnings=(_EDGE_OF_UPTAKE,))


def accepted(twin: Lesion) -> Lesion:
    """The reader has seen on the CT that the uptake's edge is the lesion's."""
    mask = twin.mask and Mask(twin.mask.data, twin.mask.grid)  # a new one is measured anew
    return replace(twin, mask=mask, settings=None, warnings=(), rule=f"{twin.rule}, accepted on CT")


def _smoothly(mask: Mask, image: Volume) -> Mask:
    """On an image's finer voxels, without the steps of its own."""
    slices, rows, columns = (slice(-1, count + 1) for count in mask.grid.shape)
    padded = mask.grid.cropped((slices, rows, columns))
    part = image.grid.cropped(image.grid.box_around(padded.corners_mm))
    if not np.prod(part.shape):
        return Mask(np.zeros(part.shape, bool), part)
    share = Volume(np.pad(mask.data, 1).astype(np.float32), padded).resampled(part).data
    return Mask(share >= 0.45, part).trimmed()


def _dice(one: Mask, other: Mask) -> float:
    shared = Mask(one.data & other.resampled(one.grid).data, one.grid)
    return 2 * shared.volume_ml / (one.volume_ml + other.volume_ml)
