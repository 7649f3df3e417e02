"""Where the liver's reference sphere can lie, and what it reads."""

import numpy as np

from lesionlens.engine.imaging import Exam, Grid, Point, Role, as_point
from lesionlens.engine.imaging.geometry import as_index
from lesionlens.engine.lesions.findings import Findings
from lesionlens.engine.lesions.measurements import measure_burden

_STEP_MM = 5.0
_BODY_SUVBW = 0.25
_LIVER_SUVBW = (1.4, 4.5)
_LIVER_HU = (-10.0, 200.0)
"""From a fatty liver to an enhanced one."""
_RIGHT_OF_MIDLINE_MM = 35.0
_LEAST_DEPTH_MM = 22.0
"""The sphere's radius, and room for breathing."""


def suggest_liver(exam: Exam) -> Point | None:
    """The deepest place in tissue like the liver's on the patient's right, if the sphere fits."""
    from scipy import ndimage

    suv = exam.aligned(Role.SUV)
    corners_mm = suv.grid.corners_mm
    shape = as_index(np.maximum(np.ptp(corners_mm, axis=0)[::-1] // _STEP_MM, 1))
    grid = Grid(shape, (_STEP_MM,) * 3, as_point(corners_mm.min(axis=0) + _STEP_MM / 2))
    uptake = ndimage.gaussian_filter(np.nan_to_num(suv.resampled(grid).data), 1) / exam.suv_per_bw
    like = (uptake >= _LIVER_SUVBW[0]) & (uptake <= _LIVER_SUVBW[1])
    if Role.CT in exam.volumes:
        hu = exam.aligned(Role.CT).resampled(grid, nearest=True, outside=-1000).data
        hu = ndimage.gaussian_filter(hu, 0.7)
        like &= (hu >= _LIVER_HU[0]) & (hu <= _LIVER_HU[1])
    if not like.any():
        return None
    midline = np.nonzero(uptake > _BODY_SUVBW)[2].mean()
    depth_mm = ndimage.distance_transform_edt(np.pad(like, 1), _STEP_MM)[1:-1, 1:-1, 1:-1]
    depth_mm[..., max(round(midline - _RIGHT_OF_MIDLINE_MM / _STEP_MM), 0) :] = 0
    if depth_mm.max() < _LEAST_DEPTH_MM:
        return None
    return as_point(grid.to_patient(np.unravel_index(depth_mm.argmax(), shape)))


def liver_centre_mm(findings: Findings) -> Point | None:
    return next((each.centre_mm for each in findings.spheres if each.organ == "liver"), None)


def liver_suv(exam: Exam, centre_mm: Point | None) -> tuple[float, float] | None:
    """The mean and standard deviation by body weight; None without a sphere inside an SUV image."""
    if centre_mm is None:
        return None
    spheres = measure_burden(exam, Findings().with_sphere("liver", centre_mm)).spheres.values()
    return next(((s.mean / exam.suv_per_bw, s.sd / exam.suv_per_bw) for s in spheres), None)


def measurable_level(mean: float, sd: float) -> float:
    """The peak from which PERCIST measures a lesion, given the liver's uptake."""
    return 1.5 * mean + 2 * sd
