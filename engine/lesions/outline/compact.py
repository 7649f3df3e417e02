"""Cutting a thresholded region down to the compact body that was clicked."""

import numpy as np
from scipy import ndimage

from lesionlens.engine.imaging.geometry import Point, as_index
from lesionlens.engine.imaging.volume import Mask
from lesionlens.engine.lesions.shapes import connected, distances_mm, thinning, unthinned


def compact_body(candidate: Mask, point_mm: Point, *, neck: float, rim_mm: float) -> Mask:
    """The part of `candidate` at the point, without what is joined to it by something thin.

    This is an opening by a ball whose radius is `neck` times that of the largest ball in the body,
    so it suits any size. The body then takes back `rim_mm` of its own rough edge.
    """
    strides, grid = thinning(candidate.grid)
    inside = candidate.data[strides]
    if not inside.any():
        return Mask(np.zeros_like(candidate.data), candidate.grid)
    depth_mm = ndimage.distance_transform_edt(inside, grid.spacing_mm)
    from_click_mm = distances_mm(grid, point_mm)
    # The largest ball that holds the click, or nearly does, is the body's centre.
    nearest_mm = from_click_mm[inside].min()
    holds_click = from_click_mm <= depth_mm + nearest_mm
    merit = np.where(holds_click & inside, depth_mm - 0.3 * from_click_mm, -np.inf)
    centre = as_index(np.unravel_index(merit.argmax(), merit.shape))

    radius_mm = neck * depth_mm[centre]
    core = connected(depth_mm >= radius_mm, centre)
    reach = ndimage.distance_transform_edt(~core, grid.spacing_mm) <= radius_mm + rim_mm
    reached = unthinned(Mask(reach, grid), strides, candidate.grid)
    seed = as_index([i * stride.step for i, stride in zip(centre, strides, strict=True)])
    return Mask(connected(candidate.data & reached.data, seed), candidate.grid)
