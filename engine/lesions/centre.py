"""A lesion's own centre, which does not depend on where it was clicked."""

import numpy as np
from scipy import ndimage

from lesionlens.engine.anatomy.gland import frame_of
from lesionlens.engine.imaging.exam import Exam
from lesionlens.engine.imaging.geometry import Point, as_point
from lesionlens.engine.imaging.volume import Mask
from lesionlens.engine.lesions.lesion import Lesion
from lesionlens.engine.lesions.shapes import thinning
from lesionlens.engine.lesions.suspicion import suspicion

_CORE = 0.7
"""The core is what lies at least this share of the greatest depth below the surface."""


def centre_of(exam: Exam, lesion: Lesion) -> Point:
    """The middle of its outline; the click itself for a marker, or without an outline."""
    if lesion.mask is None or lesion.mask.is_empty or lesion.is_marker:
        return lesion.point_mm
    return middle_of(exam, lesion.mask)


def middle_of(exam: Exam, mask: Mask) -> Point:
    """The voxel of the region's core that is nearest to its centroid, so inside a crescent too.

    In a prostate, the centroid leans toward what looks most like a lesion.
    """
    mask = mask.trimmed()
    strides, grid = thinning(mask.grid)
    if not (inside := mask.data[strides]).any():
        return as_point(mask.positions_mm[0])
    depth_mm = ndimage.distance_transform_edt(np.pad(inside, 1), grid.spacing_mm)[1:-1, 1:-1, 1:-1]
    positions_mm, weights = Mask(inside, grid).positions_mm, None
    if exam.gland is not None:
        weights = np.maximum(suspicion(exam).data[frame_of(exam).voxels_at(positions_mm)], 0.1) ** 2
    centroid_mm = np.average(positions_mm, axis=0, weights=weights)
    core_mm = positions_mm[depth_mm[inside] >= _CORE * depth_mm.max()]
    return as_point(core_mm[np.linalg.norm(core_mm - centroid_mm, axis=1).argmin()])
