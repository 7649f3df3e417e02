"""Whether a place on CT holds a lesion, or only aerated lung. A click there outlines something."""

import numpy as np

from lesionlens.engine.imaging import Exam, Floats, Point, Role, Volume, as_point
from lesionlens.engine.lesions.burden.twins import is_on_ct
from lesionlens.engine.lesions.lesion import Lesion
from lesionlens.engine.lesions.peaks import peaks
from lesionlens.engine.lesions.shapes import filled

_AERATED_HU, _SOLID_HU = -700.0, -250.0
_CAVITY_MM = 25.0
_SMOOTHING_MM = 1.5
"""It takes the small vessels away."""


def is_void(exam: Exam, lesion: Lesion) -> bool:
    """Whether its outline is a marker, or a doubtful one from a click in aerated lung."""
    is_clicked = lesion.settings is not None and lesion.settings.line_mm is None
    is_doubtful = is_clicked and bool(lesion.warnings) and is_on_ct(exam, lesion)
    return lesion.is_marker or (is_doubtful and is_aerated(exam, lesion.point_mm))


def is_aerated(exam: Exam, point_mm: Point) -> bool:
    """A cavity with a wall all around it is not."""
    near = _smoothed(exam, np.array(point_mm), _CAVITY_MM)
    voxel = near.grid.voxel_at(point_mm) if near.data.size else None
    return voxel is not None and not filled(near.data > _AERATED_HU)[voxel]


def densest_within(exam: Exam, place: Lesion) -> list[Point]:
    """The solid spot, if any, that is left within a lesion's shape."""
    if place.mask is None:
        return []
    near = _smoothed(exam, place.mask.grid.corners_mm, 3 * _SMOOTHING_MM)
    solid = place.mask.resampled(near.grid).data & (near.data > _SOLID_HU)
    return [as_point(near.grid.to_patient(voxel)) for voxel in peaks(near.data, solid)[:1]]


def _smoothed(exam: Exam, positions_mm: Floats, margin_mm: float) -> Volume:
    from scipy import ndimage

    ct = exam.aligned(Role.CT)
    near = ct.cropped(ct.grid.box_around(positions_mm, margin_mm))
    sigma = _SMOOTHING_MM / np.array(near.grid.spacing_mm)
    return Volume(ndimage.gaussian_filter(near.data, sigma), near.grid)
