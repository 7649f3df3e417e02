"""What a reader does with hot regions: keep, dismiss, merge and split them."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from lesionlens.engine.errors import InputError
from lesionlens.engine.imaging import Mask, Volume, as_point
from lesionlens.engine.imaging.geometry import Index, as_index
from lesionlens.engine.lesions.burden.twins import twin_id
from lesionlens.engine.lesions.findings import Findings
from lesionlens.engine.lesions.lesion import Lesion

_LEVELS = 64


def proposals(findings: Findings) -> tuple[Lesion, ...]:
    """The regions that wait for the reader. A mask file's overlays are none."""
    return tuple(e for e in findings.lesions if e.overlay and e.id not in findings.imported)


def with_proposals(findings: Findings, regions: Iterable[Lesion]) -> Findings:
    """In place of any earlier ones."""
    return reduce(_with_region, regions, dismissed(findings, proposals(findings)))


def dismissed(findings: Findings, lesions: Iterable[Lesion]) -> Findings:
    return reduce(Findings.without, (each.id for each in lesions), findings)


def merged(findings: Findings, pet: Volume, lesions: Sequence[Lesion]) -> Findings:
    """One lesion of all their PET voxels, under the first one's name. It is kept if any was."""
    masks = [each.mask for each in lesions if each.mask]
    corners_mm = np.concatenate([mask.grid.corners_mm for mask in masks])
    grid = pet.grid.cropped(pet.grid.box_around(corners_mm))
    union = Mask(np.any([mask.resampled(grid).data for mask in masks], axis=0), grid).trimmed()
    if union.is_empty:
        raise InputError("These outlines hold no voxel of the PET.")
    first = next((each for each in lesions if each.is_kept), lesions[0])
    site = next(filter(None, (each.site for each in (first, *lesions))), None)
    warnings = tuple(dict.fromkeys(doubt for each in lesions for doubt in each.warnings))
    whole = _reshaped(replace(first, site=site, warnings=warnings), pet, union, "merged")
    others = (each for each in lesions if each is not first)
    return dismissed(findings.without(twin_id(first)), others).with_lesion(whole)


def split(findings: Findings, pet: Volume, lesion: Lesion) -> Findings:
    """Two lesions of its PET voxels, parted along its deepest valley. The hotter keeps its name."""
    from skimage.segmentation import watershed

    near = pet.cropped(pet.grid.box_around((lesion.mask or pet).grid.corners_mm))
    inside = lesion.mask.resampled(near.grid).data if lesion.mask else np.zeros(0, bool)
    values = np.where(inside, np.nan_to_num(near.data), 0)
    summits = _two_summits(values) if inside.any() else None
    if summits is None:
        raise InputError(f"{lesion.name} has one peak only. Part it with the eraser.")
    markers = np.zeros(values.shape, np.int32)
    markers[summits[0]], markers[summits[1]] = 1, 2
    second = inside & (watershed(-values, markers) == 2)
    hotter, cooler = (
        _reshaped(lesion, pet, Mask(part, near.grid).trimmed(), "split")
        for part in (inside & ~second, second)
    )
    fresh = Lesion(point_mm=cooler.point_mm, overlay=lesion.overlay, site=lesion.site)
    parted = findings.without(twin_id(lesion)).with_lesion(hotter)
    return _with_region(parted, fresh.with_outline_of(cooler))


def _two_summits(values: NDArray[np.float32]) -> tuple[Index, Index] | None:
    """The maximum, and the peak that rises highest above its valley towards that."""
    from scipy import ndimage

    top = as_index(np.unravel_index(values.argmax(), values.shape))
    best_rise, second = 0.0, None
    for level in np.linspace(0, values[top], _LEVELS, endpoint=False):
        labels, _ = ndimage.label(values > level)
        apart = np.where((labels > 0) & (labels != labels[top]), values, 0)
        if (rise := apart.max() - level) > best_rise:
            best_rise, second = rise, as_index(np.unravel_index(apart.argmax(), values.shape))
    return (top, second) if second else None


def _reshaped(lesion: Lesion, pet: Volume, mask: Mask, how: str) -> Lesion:
    hottest = np.where(mask.data, pet.resampled(mask.grid, nearest=True).data, -np.inf).argmax()
    return replace(
        lesion,
        point_mm=as_point(mask.grid.to_patient(np.unravel_index(hottest, mask.grid.shape))),
        mask=mask,
        rule=", ".join(dict.fromkeys(filter(None, [*lesion.rule.split(", "), how]))),
        settings=None,
        provisional=False,
        warnings=tuple(warning.of("Before editing") for warning in lesion.warnings),
    )


def _with_region(findings: Findings, region: Lesion) -> Findings:
    taken = {lesion.name for lesion in findings.lesions}
    name = next(n for i in itertools.count(1) if (n := f"Region {i}") not in taken)
    colour = findings.new_lesion(region.point_mm).colour
    return findings.with_lesion(replace(region, name=name, colour=colour))
