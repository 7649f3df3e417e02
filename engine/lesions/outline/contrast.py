"""A soft-tissue lesion from one click: what is more like the click than like its surroundings.

On prostate MRI, ADC, high-b DWI and T2 vote. The constants were chosen on generated lesions set
into normal gland, and on no expert's outline (see docs/measuring.md).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from lesionlens.engine.doubts import Code, Doubt
from lesionlens.engine.imaging.geometry import Floats, Grid, Index, Point, as_index
from lesionlens.engine.imaging.volume import Mask, Volume
from lesionlens.engine.lesions.lesion import Lesion
from lesionlens.engine.lesions.outline.compact import compact_body
from lesionlens.engine.lesions.shapes import ball, connected, distances_mm, touches_edge

REACH_MM = 30.0
_STEP_MM = 1.5
"""The votes are counted on voxels this wide, which is finer than diffusion images are."""
_CORE_MM = 2.5
_SURROUNDINGS_MM = 20.0
_SMOOTHING_MM = 0.8
_FADE_PER_MM = 0.02
"""Likeness fades with distance, so that far tissue must look more like the click to join it."""
_LEVELS = (0.3, 0.35, 0.4, 0.45, 0.5, 0.55, 0.6)
_NECK = 0.6
_RIM_MM = 1.5

_Values: TypeAlias = NDArray[np.float32]


@dataclass(frozen=True)
class ContrastImage:
    volume: Volume
    lesion_is: Literal["dark", "bright", "either"] = "either"
    weight: float = 1.0
    blanked: bool = False
    """Whether 0 stands for no signal, as in an ADC map, and so is no dark tissue."""


def outline_by_contrast(
    channels: Sequence[ContrastImage], grid: Grid, point_mm: Point, grow: float = 0.0
) -> Mask | None:
    """The lesion on `grid`'s voxels, or None where no channel shows one at the point."""
    window = grid.cropped(grid.box_around(point_mm, REACH_MM))
    coarse = _coarser(window)
    from_click_mm = distances_mm(coarse, point_mm)
    votes = [
        (likeness, channel.weight)
        for channel in channels
        if (likeness := _likeness(channel, coarse, from_click_mm)) is not None
    ]
    if not votes:
        return None
    likenesses, weights = zip(*votes, strict=True)
    score = np.average(likenesses, axis=0, weights=weights) - _FADE_PER_MM * from_click_mm
    near = from_click_mm <= from_click_mm.min() + _CORE_MM
    seed = as_index(np.unravel_index(np.where(near, score, -np.inf).argmax(), score.shape))
    level = _sharpest_level(score, seed, coarse)
    level -= grow * (0.8 * (level if grow > 0 else max(score[seed] - level, 0)))
    body = compact_body(Mask(score >= level, coarse), point_mm, neck=_NECK, rim_mm=_RIM_MM)
    if body.is_empty:
        return None

    # Interpolating the score, and not the mask, gives the edge on the finer voxels.
    margin = np.where(body.data, score - level + 1e-6, np.minimum(score - level, -0.05))
    part = window.cropped(window.box_around(body.trimmed().grid.corners_mm, _STEP_MM))
    inside = Volume(margin.astype(np.float32), coarse).resampled(part, outside=-1).data >= 0
    return Mask(inside, part).trimmed() if inside.any() else None


def _coarser(grid: Grid) -> Grid:
    """A grid over the same space, with steps of about `_STEP_MM` where they were finer."""
    shape = np.ceil(grid.shape * np.minimum(np.array(grid.spacing_mm) / _STEP_MM, 1))
    factors = grid.shape / shape
    origin_mm = grid.to_patient((factors - 1) / 2)
    return Grid.from_steps(as_index(shape), origin_mm, grid.steps_mm * factors[:, None])


def _likeness(channel: ContrastImage, grid: Grid, from_click_mm: Floats) -> _Values | None:
    """1 at the click's value and beyond, 0 at the surroundings'; None without such contrast."""
    image = channel.volume
    image = image.cropped(image.grid.box_around(grid.corners_mm))
    data = image.data
    if channel.blanked:
        data = np.where(data > 0, data, np.float32(np.nan))
    else:
        # Averaged first, or sampling a fine image would pick out its noise.
        widths = np.rint(_STEP_MM / np.array(image.grid.spacing_mm)) // 2 * 2 + 1
        data = ndimage.uniform_filter(data, widths.astype(int))
    values = Volume(data, image.grid).resampled(grid, outside=np.nan).data
    known = np.isfinite(values)
    core = known & (from_click_mm <= from_click_mm.min() + _CORE_MM)
    if not core.any():
        return None
    around = values[known & (from_click_mm <= from_click_mm.min() + _SURROUNDINGS_MM)]
    low, middle, high = np.percentile(around, (35, 50, 65))
    lesion = float(np.median(values[core]))
    dark = lesion < middle if channel.lesion_is == "either" else channel.lesion_is == "dark"
    # Past the median, since a large lesion fills much of its own surroundings.
    normal = float(high if dark else low)
    if (lesion > middle if dark else lesion < middle) or np.isclose(lesion, normal):
        return None
    likeness = np.nan_to_num((values - normal) / (lesion - normal))
    smooth = ndimage.gaussian_filter(likeness, _SMOOTHING_MM / np.array(grid.spacing_mm))
    clipped: _Values = np.clip(smooth, 0, 1)
    return clipped


def _sharpest_level(score: Floats, seed: Index, grid: Grid) -> float:
    """The level whose contour runs along the steepest slope. A leak's runs through flat tissue."""
    widest = connected(score >= min(_LEVELS), seed)
    if not widest.any():
        return min(_LEVELS)
    box = grid.box_around(Mask(widest, grid).positions_mm, max(grid.spacing_mm))
    score, seed = score[box], as_index(np.subtract(seed, [part.start for part in box]))
    slope = np.sqrt(
        sum(
            (ndimage.correlate1d(score, (-0.5, 0, 0.5), axis) / step_mm) ** 2
            for axis, step_mm in enumerate(grid.spacing_mm)
        )
    )

    def sharpness(level: float) -> float:
        region = connected(score >= level, seed)
        edge = region & ~ndimage.binary_erosion(region, border_value=1)
        return float(slope[edge].mean()) if edge.any() else 0.0

    return max(_LEVELS, key=sharpness)


def outline_any(volume: Volume, point_mm: Point, grow: float) -> Lesion:
    mask = outline_by_contrast([ContrastImage(volume)], volume.grid, point_mm, grow)
    return checked(mask, volume, point_mm, grow, "one click, by contrast")


def checked(mask: Mask | None, image: Volume, point_mm: Point, grow: float, rule: str) -> Lesion:
    """The lesion, or where none was found a ball that says so, which the brush can then shape."""
    if mask is None:
        diameter_mm = 10.0 * 2**grow
        return Lesion(
            point_mm=point_mm,
            mask=ball(image.grid, point_mm, diameter_mm / 2),
            rule=f"a {diameter_mm:.0f} mm ball",
            warnings=(
                Doubt(
                    Code.NOTHING_STANDS_OUT,
                    "Nothing stands out here, so this is a ball and not an outline.",
                ),
            ),
        )
    window = image.grid.cropped(image.grid.box_around(point_mm, REACH_MM))
    if touches_edge(mask, window, unless_edge_of=image.grid):
        caution = Doubt(
            Code.OUTLINE,
            f"The outline was stopped {REACH_MM:g} mm from the click: it may leak. Check it.",
        )
        return Lesion(point_mm=point_mm, mask=mask, rule=rule, warnings=(caution,))
    return Lesion(point_mm=point_mm, mask=mask, rule=rule)
