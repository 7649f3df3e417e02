"""Rigid registration by mutual information. The same images always give the same result."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lesionlens.engine.imaging.exam import Alignment, Exam
from lesionlens.engine.imaging.geometry import Floats, Grid, Point, as_index, as_point
from lesionlens.engine.imaging.roles import Role
from lesionlens.engine.imaging.volume import Volume

# Distortion of echo-planar images alone can look like a turn of some degrees.
_MAX_SHIFT_MM = 15.0
_MAX_TURN_DEGREES = 12.0
_MAX_TURN_BETWEEN_VISITS_DEGREES = 20.0

_REACH_MM = 32.0
"""Half the side of the cube that is matched last. Beyond the gland, diffusion is distorted."""
_REACH_BETWEEN_VISITS_MM = 48.0
_FINE_MM = 2.0
_SEARCHED_VOXELS = 200_000
_BINS = 16
_MIN_INFORMATION = 0.08
"""Nats above chance. The T2 and ADC of two real studies share 0.32 and 0.41."""
_MIN_CORRELATION = 0.7
_MIN_OVERLAP = 0.5


class _NoMatch(Exception):
    """The message completes "Registration was not used: …"."""


def align(exam: Exam) -> Exam:
    """The exam with its ADC registered to its T2, and the DWI following it.

    Any other exam is returned as it is: a PET/CT scanner aligns its own two images.
    """
    if not {Role.T2, Role.ADC} <= exam.volumes.keys():
        return exam
    roles = tuple(role for role in (Role.ADC, Role.DWI) if role in exam.volumes)
    return replace(exam, alignment=register(exam.volumes[Role.T2], exam.volumes[Role.ADC], roles))


def register(
    fixed: Volume,
    moving: Volume,
    roles: tuple[Role, ...],
    *,
    centre_mm: Point | None = None,
    far: bool = False,
    start: Alignment | None = None,
) -> Alignment:
    """The motion that lays `moving` onto `fixed` around `centre_mm` (the middle by default).

    `far` is for two visits' images of one kind, whose positions say nothing of each other and whose
    extents may differ. With a `start`, that motion is only refined around the centre. An
    implausible result is not raised but returned, as not accepted.
    """
    centre = np.array(centre_mm or fixed.grid.centre_mm)
    try:
        if start:
            back = np.linalg.inv(start.rigid).astype(np.float64)
            back = _settle(fixed, moving, back, centre, far=far)
        else:
            back = _find(fixed, moving, centre, far=far)
        shift_mm = float(np.linalg.norm((back @ (*centre, 1))[:3] - centre))
        turn = math.degrees(math.acos(np.clip((np.trace(back[:3, :3]) - 1) / 2, -1, 1)))
        if not far and shift_mm > _MAX_SHIFT_MM:
            raise _NoMatch(f"a shift of {shift_mm:.0f} mm is implausible")
        if turn > (_MAX_TURN_BETWEEN_VISITS_DEGREES if far else _MAX_TURN_DEGREES):
            raise _NoMatch(f"a turn of {turn:.0f}° is implausible")
    except _NoMatch as reason:
        note = f"Registration was not used: {reason}. The images lie where their headers put them."
        return Alignment(roles, np.eye(4), 0.0, 0.0, accepted=False, note=note)
    return Alignment(roles, np.linalg.inv(back).astype(np.float64), shift_mm, turn)


def _find(fixed: Volume, moving: Volume, centre_mm: Floats, *, far: bool) -> Floats:
    """(4, 4): from a position in `fixed` to the same tissue in `moving`."""
    step_mm = 2 * _FINE_MM
    if far:
        larger_ml = max(each.data.size * each.grid.voxel_ml for each in (fixed, moving))
        step_mm = max(step_mm, (1000 * larger_ml / _SEARCHED_VOXELS) ** (1 / 3))
    whole_fixed, whole_moving = _coarse(fixed, step_mm), _coarse(moving, step_mm)
    back = _search(whole_fixed, whole_moving, step_mm) if far else np.eye(4)
    back = _descend(whole_fixed, whole_moving, back, step_mm, samples=5_000)
    return _settle(fixed, moving, back, centre_mm, far=far)


def _settle(fixed: Volume, moving: Volume, back: Floats, centre_mm: Floats, *, far: bool) -> Floats:
    """The fine match, of a cube around the centre."""
    reach_mm = _REACH_BETWEEN_VISITS_MM if far else _REACH_MM
    part_fixed = _coarse(_around(fixed, centre_mm, reach_mm), _FINE_MM)
    there_mm = (back @ (*centre_mm, 1))[:3]
    part_moving = _coarse(_around(moving, there_mm, reach_mm + _MAX_SHIFT_MM), _FINE_MM)
    back = _descend(part_fixed, part_moving, back, _FINE_MM, samples=15_000)
    _check_match(part_fixed, part_moving, back, alike=far)
    return back


def _around(volume: Volume, centre_mm: Floats, reach_mm: float) -> Volume:
    return volume.cropped(volume.grid.box_around(centre_mm, reach_mm))


def _coarse(volume: Volume, step_mm: float) -> Volume:
    """Block means about `step_mm` apart, without the extremes that would squeeze a histogram."""
    grid = volume.grid
    factors = np.maximum(np.floor(step_mm / np.array(grid.spacing_mm) + 0.3), 1).astype(int)
    if min(grid.shape) < 4:
        raise _NoMatch("the images have too little in common")
    factors = np.minimum(factors, np.array(grid.shape) // 4)
    shape = np.array(grid.shape) // factors
    data = volume.data
    for axis, (count, factor) in enumerate(zip(shape, factors, strict=True)):
        along = np.moveaxis(data, axis, 0)[: count * factor]
        data = np.moveaxis(along.reshape(count, factor, *along.shape[1:]).mean(axis=1), 0, axis)
    if volume.unit == "HU":
        data = np.maximum(data, -1000)  # scanners pad the corners with values far below air
    low, high = np.percentile(data, (0.5, 99.5)).astype(np.float32)
    if low == high:
        raise _NoMatch("an image is blank")
    origin_mm, steps_mm = grid.to_patient((factors - 1) / 2), grid.steps_mm * factors[:, None]
    scaled = np.ascontiguousarray((np.clip(data, low, high) - low) / (high - low))
    return Volume(scaled, Grid.from_steps(shape.tolist(), origin_mm, steps_mm))


def _search(fixed: Volume, moving: Volume, step_mm: float) -> Floats:
    """Of all shifts that leave enough overlap, the one with the highest correlation."""
    from scipy import fft

    def upright(volume: Volume) -> Volume:
        corners_mm = volume.grid.corners_mm
        shape = as_index(np.ceil(np.ptp(corners_mm, axis=0)[::-1] / step_mm))
        origin_mm = as_point(corners_mm.min(axis=0) + step_mm / 2)
        return volume.resampled(Grid(shape, (step_mm,) * 3, origin_mm), outside=math.nan)

    def spectra(volume: Volume) -> list[Floats]:
        values, known = np.nan_to_num(volume.data), ~np.isnan(volume.data)
        return [fft.rfftn(each.astype(np.float32), size) for each in (known, values, values**2)]

    def overlap_sum(of_fixed: int, of_moving: int) -> Floats:
        sums: Floats = fft.irfftn(here[of_fixed].conj() * there[of_moving], size)
        return sums

    fixed, moving = upright(fixed), upright(moving)
    size = [fft.next_fast_len(int(n), True) for n in np.add(fixed.grid.shape, moving.grid.shape)]
    here, there = spectra(fixed), spectra(moving)
    count = np.maximum(overlap_sum(0, 0), 1)
    sum_here, sum_there = overlap_sum(1, 0), overlap_sum(0, 1)
    covariance = overlap_sum(1, 1) - sum_here * sum_there / count
    spread = (overlap_sum(2, 0) - sum_here**2 / count) * (overlap_sum(0, 2) - sum_there**2 / count)
    correlation = covariance / np.sqrt(np.maximum(spread, 1))
    correlation[count < _MIN_OVERLAP * count.max()] = -1
    lag = np.array(np.unravel_index(np.argmax(correlation), size))
    lag = np.where(lag < moving.grid.shape, lag, lag - size)
    shift = np.eye(4)
    shift[:3, 3] = moving.grid.to_patient(lag) - fixed.grid.origin_mm
    return shift


def _descend(fixed: Volume, moving: Volume, start: Floats, step_mm: float, samples: int) -> Floats:
    """The nearest peak of Mattes' mutual information."""
    import SimpleITK as sitk

    pivot_mm = np.array(fixed.grid.centre_mm)
    transform = sitk.Euler3DTransform(pivot_mm.tolist())
    transform.SetMatrix(start[:3, :3].ravel().tolist(), 1e-6)
    transform.SetTranslation(((start @ (*pivot_mm, 1))[:3] - pivot_mm).tolist())
    radius_mm = float(np.ptp(fixed.grid.corners_mm, axis=0).mean()) / 3

    method = sitk.ImageRegistrationMethod()
    # Several threads would add up the histogram in an order that varies.
    method.SetNumberOfThreads(1)
    method.SetNumberOfWorkUnits(1)
    method.SetMetricAsMattesMutualInformation(24)
    method.SetMetricSamplingStrategy(method.REGULAR)
    method.SetMetricSamplingPercentage(min(1.0, samples / fixed.data.size), 1)
    method.MetricUseFixedImageGradientFilterOff()
    method.MetricUseMovingImageGradientFilterOff()
    method.SetInterpolator(sitk.sitkLinear)
    method.SetOptimizerAsRegularStepGradientDescent(step_mm, step_mm / 100, 80, 0.6, 1e-8)
    method.SetOptimizerScales([radius_mm**2] * 3 + [1.0] * 3)
    method.SetInitialTransform(transform, inPlace=True)
    try:
        method.Execute(to_sitk(fixed.data, fixed.grid), to_sitk(moving.data, moving.grid))
    except RuntimeError as error:
        raise _NoMatch("the images have too little in common") from error
    found = np.eye(4)
    found[:3, :3] = np.reshape(transform.GetMatrix(), (3, 3))
    found[:3, 3] = transform.TransformPoint((0.0, 0.0, 0.0))
    return found


def _check_match(fixed: Volume, moving: Volume, back: Floats, *, alike: bool) -> None:
    """A descent always ends somewhere: refuse an end at which the images do not agree."""
    laid = moving.resampled(fixed.grid.moved(back), outside=math.nan).data
    shared = ~np.isnan(laid)
    if shared.mean() < _MIN_OVERLAP:
        raise _NoMatch("the images have too little in common")
    here, there = fixed.data[shared], laid[shared]
    if _information(here, there) < _MIN_INFORMATION or (
        alike and np.corrcoef(here, there)[0, 1] < _MIN_CORRELATION
    ):
        raise _NoMatch("no position was found at which the images match")


def _information(first: NDArray[np.float32], second: NDArray[np.float32]) -> float:
    """Mutual information above chance, in nats, of two arrays of values from 0 to 1."""
    joint = np.histogram2d(first, second, _BINS, ((0, 1), (0, 1)))[0] / first.size
    apart = joint.sum(axis=0) * joint.sum(axis=1)[:, None]
    seen = joint > 0
    chance = (_BINS - 1) ** 2 / (2 * first.size)
    return float(np.sum(joint[seen] * np.log(joint[seen] / apart[seen]))) - chance


def to_sitk(data: NDArray[Any], grid: Grid) -> Any:
    import SimpleITK as sitk

    image = sitk.GetImageFromArray(data)
    image.SetOrigin(grid.origin_mm)
    image.SetSpacing(grid.spacing_mm[::-1])
    image.SetDirection(np.array(grid.axes[::-1]).T.ravel().tolist())
    return image
