"""A lung nodule from one click: a threshold between it and the lung, less wall and vessels."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.spatial import ConvexHull

from lesionlens.engine.imaging.geometry import Point
from lesionlens.engine.imaging.volume import Mask, Volume
from lesionlens.engine.lesions.outline.compact import compact_body
from lesionlens.engine.lesions.outline.lung_edges import (
    AERATED_HU,
    LEAST_CONTRAST_HU,
    MISS_MM,
    SOLID_HU,
)
from lesionlens.engine.lesions.shapes import (
    distances_mm,
    filled,
    row_ends,
    thinning,
    touches_edge,
    unthinned,
)

_SIGHT_MM = 70.0
_LARGEST_REACH_MM = 28.0
"""What needs a wider window is a mass, or has leaked."""
_MOST_VOXELS = 350_000
"""A larger window, on thin slices, is thinned to this."""
_RAYS = 36

# Chosen on the nodules of the tuning patients (see docs/measuring.md).
_EDGE = 0.3
"""Where the edge lies, from the lung's density (0) to the nodule's (1)."""
_NECK = 0.65
_RIM_MM = 0.7
_SMOOTHING_MM = 0.4
_CORE_MM = 1.5


def outline_nodule(ct: Volume, point_mm: Point, grow: float = 0.0) -> Mask | None:
    """The nodule at the point, or None where nothing small ends against aerated lung."""
    plane = _clicked_plane(ct, point_mm)
    from_click_mm = distances_mm(plane.grid, point_mm)
    near = from_click_mm <= from_click_mm.min() + _CORE_MM
    nodule_hu = min(float(np.median(plane.data[near])), SOLID_HU)
    lung_hu = _lung_density(plane, from_click_mm, nodule_hu)
    if lung_hu is None:
        return None
    edge = _EDGE + (-0.18 if grow > 0 else -0.6) * grow
    level_hu = lung_hu + edge * (nodule_hu - lung_hu)

    exits_mm = _exits_mm(plane, point_mm, level_hu)
    if len(exits_mm) < _RAYS / 4:
        return None

    # A small window is quick, and the wall is nearly flat within it.
    reach_mm = 1.2 * float(np.percentile(exits_mm, 70)) + 4
    while reach_mm <= _LARGEST_REACH_MM:
        whole = ct.cropped(ct.grid.box_around(point_mm, reach_mm))
        strides, thin = thinning(whole.grid, _MOST_VOXELS)
        window = _smoothed(Volume(whole.data[strides], thin))
        dense = window.data >= level_hu
        # Cavities and air bronchograms are part of a nodule.
        candidate = filled(dense) & _within_lung(Mask(~dense, window.grid))
        body = compact_body(
            Mask(candidate, window.grid), point_mm, neck=_NECK - 0.2 * grow, rim_mm=_RIM_MM
        )
        clicked = body.data & (distances_mm(thin, point_mm) <= MISS_MM)
        body = unthinned(body, strides, whole.grid)
        if not body.is_empty and not touches_edge(body, whole.grid, unless_edge_of=ct.grid):
            return body.trimmed() if clicked.any() else None
        reach_mm *= 1.6
    return None


def _clicked_plane(ct: Volume, point_mm: Point) -> Volume:
    _, rows, columns = ct.grid.box_around(point_mm, _SIGHT_MM)
    nearest = int(np.clip(np.floor(ct.grid.to_index(point_mm)[0] + 0.5), 0, ct.grid.shape[0] - 1))
    return _smoothed(ct.cropped((slice(nearest, nearest + 1), rows, columns)))


def _smoothed(ct: Volume) -> Volume:
    sigma = [0, *(_SMOOTHING_MM / step for step in ct.grid.spacing_mm[1:])]
    return replace(ct, data=ndimage.gaussian_filter(ct.data, sigma))


def _lung_density(
    plane: Volume, from_click_mm: NDArray[np.float64], nodule_hu: float
) -> float | None:
    """The density of the nearest lung that is clearly more aerated than the nodule."""
    for reach_mm in (12.0, 25.0, 50.0):
        around = plane.data[from_click_mm <= reach_mm]
        lung = around[around < min(AERATED_HU, nodule_hu - LEAST_CONTRAST_HU)]
        if lung.size > 0.15 * around.size:
            return float(np.percentile(lung, 30))
    return None


def _exits_mm(plane: Volume, point_mm: Point, level_hu: float) -> NDArray[np.float64]:
    """How far the rays from the click run until they meet lung; those into the wall never do."""
    angles = np.linspace(0, 2 * np.pi, _RAYS, endpoint=False)[:, None]
    along_mm = np.arange(0, _SIGHT_MM, 0.5)
    _, row, column = plane.grid.to_index(point_mm)
    rows = row + np.sin(angles) * along_mm / plane.grid.spacing_mm[1]
    columns = column + np.cos(angles) * along_mm / plane.grid.spacing_mm[2]
    lung = ndimage.map_coordinates(plane.data[0], (rows, columns), order=0, cval=np.inf) < level_hu
    exits_mm: NDArray[np.float64] = along_mm[lung.argmax(axis=1)[lung.any(axis=1)]]
    return exits_mm


def _within_lung(aerated: Mask) -> NDArray[np.bool_]:
    """The convex hull of the aerated voxels: it spans a nodule's base but leaves the wall out."""
    shape = aerated.grid.shape
    strides, _ = thinning(aerated.grid)
    ends = row_ends(aerated.data[strides[0], strides[1]]) * (strides[0].step, strides[1].step, 1)
    if not len(ends):
        return np.zeros(shape, dtype=bool)
    # Given some extent, the points of a single slice or row still have a hull.
    extent = 0.25 * np.concatenate([np.eye(3), -np.eye(3)])
    faces = ConvexHull((ends[:, None] + extent).reshape(-1, 3)).equations
    faces = np.unique(faces.round(9), axis=0)

    # Each face limits every row's columns from one side.
    k, j = np.indices(shape[:2], sparse=True)
    room = -(k[..., None] * faces[:, 0] + j[..., None] * faces[:, 1] + faces[:, 3])
    slope = np.where(np.abs(faces[:, 2]) < 1e-9, 1e-9, faces[:, 2])
    limit = room / slope
    first = limit[..., slope < 0].max(axis=-1, keepdims=True)
    last = limit[..., slope > 0].min(axis=-1, keepdims=True)
    columns = np.arange(shape[2])
    within: NDArray[np.bool_] = (columns >= first) & (columns <= last)
    return within
