"""Every hot region of a PET, outlined. A proposal is an overlay until the reader keeps it."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from lesionlens.engine.errors import InputError
from lesionlens.engine.imaging import Exam, Mask, Point, Role, Volume, as_point
from lesionlens.engine.lesions.burden.liver import liver_centre_mm, liver_suv, measurable_level
from lesionlens.engine.lesions.findings import Findings
from lesionlens.engine.lesions.lesion import Lesion
from lesionlens.engine.lesions.outline import outline
from lesionlens.engine.lesions.outline.pet import level_of, rule_of
from lesionlens.engine.lesions.outline_settings import OutlineSettings, Threshold
from lesionlens.engine.lesions.peaks import peaks
from lesionlens.engine.lesions.suv_peak import peak_mean
from lesionlens.engine.progress import Progress, silent

MOST_REGIONS = 200
_WITHOUT_LIVER_SUVBW = 4.0
_SPECK_ML = 0.5


@dataclass(frozen=True)
class Proposal:
    regions: tuple[Lesion, ...]
    """The hottest first."""
    level: float
    """What a region had to reach, in the image's unit."""
    is_complete: bool


def propose(
    exam: Exam, findings: Findings, threshold: Threshold, progress: Progress = silent
) -> Proposal:
    """The regions that no kept lesion stands for.

    A percentage says where a region ends, but not which uptake is one. That is PERCIST's level
    for a measurable lesion, or without the liver's sphere a peak of SUVbw 4.
    """
    settings, level = OutlineSettings(threshold=threshold), threshold.value
    kept = [each for each in findings.kept if each.mask and not each.is_organ_sized]
    if threshold.kind == "percent":
        liver = liver_suv(exam, liver_centre_mm(findings))
        level = exam.suv_per_bw * (measurable_level(*liver) if liver else _WITHOUT_LIVER_SUVBW)
        found = _around_peaks(exam, level, settings, kept, progress)
    else:
        found = _above(exam.aligned(Role.SUV), settings, kept)
    regions = [replace(each, overlay=True) for each in islice(found, MOST_REGIONS + 1)]
    return Proposal(tuple(regions[:MOST_REGIONS]), level, len(regions) <= MOST_REGIONS)


def hot_spots(pet: Volume, level: float) -> list[Point]:
    """The local maxima whose 1 mL sphere reaches a level, the hottest first."""
    values = np.nan_to_num(pet.data)
    return [
        as_point(pet.grid.to_patient(voxel))
        for voxel in peaks(values, values >= level)
        if peak_mean(pet, np.array([voxel])) >= level
    ]


def _around_peaks(
    exam: Exam, level: float, settings: OutlineSettings, kept: Sequence[Lesion], progress: Progress
) -> Iterator[Lesion]:
    """Each as a click on its maximum outlines it, once the hotter ones are kept."""
    spots, settled = hot_spots(exam.aligned(Role.SUV), level), list(kept)
    for done, spot_mm in enumerate(spots):
        progress("Outlining the hot regions", done, len(spots))
        if not _is_in(spot_mm, settled):
            with suppress(InputError):  # it is the shoulder of another region
                settled.append(outline(exam, spot_mm, settings, settled=settled))
                yield settled[-1]


def _above(pet: Volume, settings: OutlineSettings, kept: Sequence[Lesion]) -> Iterator[Lesion]:
    """Each face-connected region at or above a fixed SUV, but for specks."""
    from scipy import ndimage

    values = np.nan_to_num(pet.data)
    labels, _ = ndimage.label(values >= level_of(settings.threshold, 0))
    regions = []
    for number, box in enumerate(ndimage.find_objects(labels), 1):
        mask = Mask(labels[box] == number, pet.grid.cropped(box))
        if mask.volume_ml >= _SPECK_ML:
            regions.append((np.where(mask.data, values[box], 0), mask))
    for own, mask in sorted(regions, key=lambda each: -each[0].max()):
        point_mm = as_point(mask.grid.to_patient(np.unravel_index(own.argmax(), own.shape)))
        if not _is_in(point_mm, kept):
            rule = rule_of(settings.threshold, pet.unit)
            yield Lesion(point_mm=point_mm, mask=mask, rule=rule, settings=settings)


def _is_in(point_mm: Point, lesions: Sequence[Lesion]) -> bool:
    return any(each.mask and each.mask.contains(point_mm) for each in lesions)
