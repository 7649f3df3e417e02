"""Lesions from outlines that were made elsewhere."""

from dataclasses import replace
from pathlib import Path

from lesionlens.engine.errors import InputError, LimitError
from lesionlens.engine.imaging import Exam, Mask, Role, Study, format_point
from lesionlens.engine.imaging.masks.formats import read_masks
from lesionlens.engine.imaging.masks.region import MAX_REGIONS, Region
from lesionlens.engine.lesions.lesion import LESION_COLOURS, ORGAN_ML, Lesion
from lesionlens.engine.lesions.shapes import deepest_point_mm, same_voxels, separate_parts
from lesionlens.engine.progress import Progress, silent


def lesion_from_mask(mask: Mask) -> Lesion:
    if mask.is_empty:
        raise InputError("The mask is empty: it marks no voxel.")
    return Lesion(point_mm=deepest_point_mm(mask), mask=mask.trimmed(), rule="from a mask")


def read_lesions(
    exam: Exam,
    path: Path,
    *,
    study: Study | None = None,
    progress: Progress = silent,
    in_parts: bool = True,
) -> tuple[Lesion, ...]:
    """A lesion for each region of a mask file, or with `in_parts` for each separate part of one.

    The same part always gets the same id. A file of another patient or exam is refused. What the
    file calls an organ is an overlay, unless it holds nothing else.
    """
    regions = read_masks(path, exam, study=study, progress=progress)
    if not any(_overlaps(region.mask, exam) for region in regions):
        raise InputError(
            f"{path} lies outside these images: it is at "
            f"{format_point(regions[0].mask.grid.centre_mm)}, and they are centred on "
            f"{format_point(exam.reference.grid.centre_mm)}. Is it another study's?"
        )
    lesions: list[Lesion] = []
    has_others = not all(region.is_anatomy for region in regions)
    for number, region in enumerate(regions):
        is_twin = any(lesion.region_id == region.key for lesion in lesions)
        key = f"{region.key}-{number}" if is_twin else region.key
        mask = _following_its_image(region, exam, study)
        is_whole = not in_parts or region.is_anatomy or mask.volume_ml >= ORGAN_ML
        parts = [mask] if is_whole else separate_parts(mask, MAX_REGIONS)
        if len(lesions) + len(parts) > MAX_REGIONS:
            raise LimitError(f"{path} holds more than {MAX_REGIONS} separate lesions, the limit.")
        for place, part in enumerate(parts, 1):
            lesion = replace(
                lesion_from_mask(part),
                id=f"{key}.{place}" if len(parts) > 1 else key,
                name=f"{region.name}, part {place}" if len(parts) > 1 else region.name,
                colour=region.colour or LESION_COLOURS[len(lesions) % len(LESION_COLOURS)],
                rule="from a mask file",
                warnings=region.warnings,
                overlay=region.is_anatomy and has_others,
            )
            lesions.append(lesion)
    return tuple(lesions)


def _overlaps(mask: Mask, exam: Exam) -> bool:
    boxes = (volume.grid.box_around(mask.grid.corners_mm) for volume in exam.volumes.values())
    return any(all(part.stop > part.start for part in box) for box in boxes)


def _following_its_image(region: Region, exam: Exam, study: Study | None) -> Mask:
    """The mask, moved along if it was drawn on an image that registration has moved."""
    mask, alignment = region.mask, exam.alignment
    if alignment is None or not alignment.accepted:
        return mask

    def drawn_on(role: Role) -> bool:
        named = region.drawn_on.series_uids
        if study and named & study.identity.series_uids:
            return role in study.roles and {study.roles[role].series_uid} == named
        grid = exam.volume(role).grid
        return same_voxels(mask.grid, grid) and not same_voxels(mask.grid, exam.reference.grid)

    if any(drawn_on(role) for role in alignment.roles if role in exam.volumes):
        return Mask(mask.data, mask.grid.moved(alignment.rigid))
    return mask
