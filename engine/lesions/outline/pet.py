"""The metabolic volume: the face-connected voxels at or above a threshold, around the maximum."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from lesionlens.engine.doubts import Code, Doubt
from lesionlens.engine.errors import InputError
from lesionlens.engine.imaging.geometry import Index, Point, as_index, as_point, format_point
from lesionlens.engine.imaging.volume import Mask, Volume, is_suv
from lesionlens.engine.lesions.lesion import Lesion
from lesionlens.engine.lesions.outline_settings import OutlineSettings, Threshold
from lesionlens.engine.lesions.shapes import connected, touches_edge

_SEARCH_BOXES_MM = (100.0, 320.0)
"""The first is quick and holds most lesions. What outgrows the last is no lesion."""
_RUNAWAY_BOX_MM = 50.0
_FAR_MM = 40.0
_ADVICE = "Raise the threshold or set a bounding box."


def outline_pet(pet: Volume, point_mm: Point, settings: OutlineSettings) -> Lesion:
    threshold = _grown(settings.threshold, settings.grow)
    if threshold.kind == "suv" and not is_suv(pet.unit):
        raise InputError(f"This PET has no SUV, so {threshold} cannot be used. Use a percentage.")
    if settings.box_mm is not None:
        return _in_box(pet, point_mm, threshold, settings.box_mm, bounding=True)[0]
    for box_mm in _SEARCH_BOXES_MM:
        lesion, cut = _in_box(pet, point_mm, threshold, box_mm, bounding=False)
        if not cut:
            return lesion
    lesion, _ = _in_box(pet, point_mm, threshold, _RUNAWAY_BOX_MM, bounding=True)
    leak = Doubt(
        Code.OUTLINE,
        f"The outline leaks into the background, so it was cut off at a box. {_ADVICE}",
    )
    return replace(lesion, warnings=(leak,))


def own_maximum_mm(pet: Volume, point_mm: Point, threshold: Threshold) -> Point:
    """The maximum of the lesion at a point, though its outline may leak into hotter uptake."""
    window = pet.cropped(pet.grid.box_around(point_mm, _SEARCH_BOXES_MM[0] / 2))
    click = as_index(np.floor(window.grid.to_index(point_mm) + 0.5))
    return as_point(window.grid.to_patient(_maximum(np.nan_to_num(window.data), click, threshold)))


def _grown(threshold: Threshold, grow: float) -> Threshold:
    """Growing halves the threshold at most; it is rounded so that the printed rule is exact."""
    if not grow:
        return threshold
    value = threshold.value * 2**-grow
    if threshold.kind == "percent":
        return Threshold(min(max(round(value), 1), 100), "percent")
    return Threshold(max(round(value, 1), 0.1), "suv")


def _in_box(
    pet: Volume, point_mm: Point, threshold: Threshold, box_mm: float, *, bounding: bool
) -> tuple[Lesion, bool]:
    """The lesion as far as it lies in a cube around the click, and whether the cube cut it."""
    window = pet.cropped(pet.grid.box_around(point_mm, box_mm / 2))
    values = np.nan_to_num(window.data)
    click = as_index(np.floor(window.grid.to_index(point_mm) + 0.5))
    peak = _maximum(values, click, threshold)
    level = level_of(threshold, values[peak])
    if values[peak] <= 0 or values[peak] < level:
        raise InputError(
            f"Nothing near {format_point(point_mm)} reaches {threshold}: the highest uptake "
            f"there is {values[peak]:.2f}. Click on the lesion, or lower the threshold."
        )
    region = connected(values >= level, peak)
    mask = Mask(region, window.grid).trimmed()
    cut = touches_edge(mask, window.grid, unless_edge_of=pet.grid)

    rule, warnings = rule_of(threshold, pet.unit), []
    if (hottest := values[region].max()) > values[peak]:
        if threshold.kind == "percent":
            rule = f"{threshold.value:g}% of the clicked peak ({values[peak]:.2f})"
        warnings.append(
            Doubt(
                Code.OUTLINE,
                f"The outline leaks into hotter uptake ({hottest:.1f}) nearby. {_ADVICE}",
            )
        )
    elif (away_mm := math.dist(window.grid.to_patient(peak), point_mm)) > _FAR_MM:
        warnings.append(
            Doubt(
                Code.OUTLINE,
                f"The outline may leak: its maximum is {away_mm:.0f} mm from the click.",
            )
        )
    elif _swells(values, peak, level, region):
        warnings.append(
            Doubt(
                Code.OUTLINE,
                f"The outline may leak: it swells suddenly at this threshold. {_ADVICE}",
            )
        )
    if touches_edge(mask, pet.grid):
        warnings.append(
            Doubt(Code.OUTLINE, "The outline reaches the edge of the PET, so it may be incomplete.")
        )
    if bounding and cut:
        rule += f", within a {box_mm:g} mm box"
    return Lesion(point_mm=point_mm, mask=mask, rule=rule, warnings=tuple(warnings)), cut


def rule_of(threshold: Threshold, unit: str) -> str:
    if not is_suv(unit):
        return f"{threshold.value:g}% of the maximum"
    return str(threshold) if threshold.kind == "percent" else f"{unit} ≥ {float(threshold.value)}"


def level_of(threshold: Threshold, maximum: float) -> float:
    level = threshold.value * (float(maximum) / 100 if threshold.kind == "percent" else 1)
    # A voxel that is exactly at the threshold stays in, however float32 rounded it.
    return level * (1 - 1e-6)


def _maximum(values: NDArray[np.float32], click: Index, threshold: Threshold) -> Index:
    """The hottest voxel of the clicked lesion, which is not that of a hotter neighbour.

    A hotter voxel belongs to the lesion if the usual outline around it holds the peak so far.
    High levels go first, so that the lesion's own maximum is found before a neighbour hides it.
    """
    peak = climb(values, click)
    share = (threshold.value if threshold.kind == "percent" else Threshold().value) / 100
    for reach in (max(0.8, share), share):
        joined = connected(values >= reach * values[peak], peak)
        hottest = as_index(np.unravel_index(np.where(joined, values, 0).argmax(), values.shape))
        # On the box's side, it is only the slope up to something that the box shuts out.
        on_side = any(i in (0, n - 1) for i, n in zip(hottest, values.shape, strict=True) if n > 2)
        if values[hottest] > values[peak] and not on_side:
            peak = hottest if connected(values >= share * values[hottest], hottest)[peak] else peak
    return peak


def climb(values: NDArray[np.float32], voxel: Index) -> Index:
    """The nearest peak uphill."""
    while True:
        start = np.maximum(np.array(voxel) - 1, 0)
        around = values[tuple(map(slice, start, np.array(voxel) + 2))]
        if around.max() <= values[voxel]:
            return voxel
        voxel = as_index(start + np.unravel_index(around.argmax(), around.shape))


def _swells(
    values: NDArray[np.float32], peak: Index, level: float, region: NDArray[np.bool_]
) -> bool:
    """Whether a threshold a quarter higher keeps under 40% of the volume; a blob keeps 65%."""
    if 1.6 * level > values[peak] or np.count_nonzero(region) < 30:
        return False
    tighter = connected(values >= 1.25 * level, peak)
    return bool(tighter.sum() < 0.4 * region.sum())
