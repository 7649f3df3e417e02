"""One click to a lesion in 3D, by the method that suits the exam."""

import math
from collections.abc import Sequence
from dataclasses import replace

from lesionlens.engine.doubts import Code, Doubt
from lesionlens.engine.imaging.exam import Exam
from lesionlens.engine.imaging.geometry import Point
from lesionlens.engine.imaging.roles import MRI_ROLES, Role
from lesionlens.engine.imaging.volume import Mask as Mask
from lesionlens.engine.imaging.volume import Volume
from lesionlens.engine.lesions.findings import Findings
from lesionlens.engine.lesions.lesion import Lesion
from lesionlens.engine.lesions.outline.contrast import REACH_MM as REACH_MM
from lesionlens.engine.lesions.outline.contrast import ContrastImage as ContrastImage
from lesionlens.engine.lesions.outline.contrast import outline_any
from lesionlens.engine.lesions.outline.contrast import outline_by_contrast as outline_by_contrast
from lesionlens.engine.lesions.outline.ct import outline_ct
from lesionlens.engine.lesions.outline.mri import outline_mri
from lesionlens.engine.lesions.outline.pet import outline_pet
from lesionlens.engine.lesions.outline.touching import SameLesionError, ceded, overlap
from lesionlens.engine.lesions.outline_settings import DEFAULT_SETTINGS, OutlineSettings
from lesionlens.engine.lesions.shapes import ball as ball
from lesionlens.engine.lesions.shapes import touches_edge as touches_edge

_NEIGHBOURS_MM = 100.0
_LARGEST_NODULE_ML = 35.0
"""A ball 4 cm across."""


def outline(
    exam: Exam,
    point_mm: Point,
    settings: OutlineSettings = DEFAULT_SETTINGS,
    *,
    settled: Sequence[Lesion] = (),
    rivals: Sequence[Lesion] = (),
) -> Lesion:
    """The lesion at a point: on PET if there is one, else on CT, else on MRI or any other image.

    On PET it ends at the valley towards any of the other lesions, and takes no voxel of those
    that are `settled`. It is refused if it is one of those.
    """
    exam.require_inside(point_mm)
    aligned = {role: exam.aligned(role) for role in exam.volumes}
    here = {role: each for role, each in aligned.items() if each.grid.voxel_at(point_mm)}
    pet = here.get(Role.SUV) or here.get(Role.PET)
    if pet and not (settings.on_ct and Role.CT in here):
        return replace(_on_pet(pet, point_mm, settings, settled, rivals), settings=settings)
    if settings.box_mm is not None:
        here = {role: _boxed(each, point_mm, settings.box_mm) for role, each in here.items()}

    if Role.CT in here:
        lesion = _on_ct(here[Role.CT], point_mm, settings.grow)
    elif here.keys() & MRI_ROLES:
        lesion = outline_mri(exam, here, point_mm, settings.grow)
    else:
        lesion = outline_any(next(iter(here.values())), point_mm, settings.grow)
    rule = lesion.rule
    if settings.grow:
        rule += f", {'grown' if settings.grow > 0 else 'shrunk'} by {abs(settings.grow):.2f}"
    if settings.box_mm is not None:
        rule += f", within a {settings.box_mm:g} mm box"
    return replace(lesion, rule=rule, settings=settings)


def outline_each(
    exam: Exam, points_mm: Sequence[Point], settings: OutlineSettings = DEFAULT_SETTINGS
) -> tuple[Lesion, ...]:
    """Named lesions in the order of the points. Points on one PET lesion give it once."""
    alone = [outline(exam, point_mm, settings) for point_mm in points_mm]
    findings = Findings()
    for number, lesion in enumerate(alone):
        later = alone[number + 1 :]
        if any(overlap(lesion.mask, other.mask) for other in (*findings.lesions, *later)):
            try:
                lesion = outline(
                    exam, lesion.point_mm, settings, settled=findings.lesions, rivals=later
                )
            except SameLesionError:
                continue
        fresh = findings.new_lesion(lesion.point_mm)
        findings = findings.with_lesion(replace(lesion, name=fresh.name, colour=fresh.colour))
    return findings.lesions


def _on_pet(
    pet: Volume,
    point_mm: Point,
    settings: OutlineSettings,
    settled: Sequence[Lesion],
    rivals: Sequence[Lesion],
) -> Lesion:
    lesion = outline_pet(pet, point_mm, settings)
    if not any(overlap(lesion.mask, other.mask) for other in (*settled, *rivals)):
        return lesion
    settled, rivals = (_near(lesion, others) for others in (settled, rivals))
    parted = outline_pet(ceded(pet, lesion, rivals, settled), point_mm, settings)
    if parted.mask and lesion.mask and parted.mask.volume_ml == lesion.mask.volume_ml:
        return parted
    return replace(parted, rule=f"{parted.rule}, parted from its neighbour")


def _near(lesion: Lesion, others: Sequence[Lesion]) -> list[Lesion]:
    return [
        each
        for each in others
        if math.dist(each.point_mm, lesion.point_mm) < _NEIGHBOURS_MM
        or overlap(lesion.mask, each.mask)
    ]


def _boxed(volume: Volume, point_mm: Point, box_mm: float) -> Volume:
    return volume.cropped(volume.grid.box_around(point_mm, box_mm / 2))


def _on_ct(ct: Volume, point_mm: Point, grow: float) -> Lesion:
    if mask := outline_ct(ct, point_mm, grow):
        large = Doubt(
            Code.OUTLINE,
            "This is too large for a nodule: it may take in the hilum or the wall. Check it.",
        )
        warnings = (large,) * (mask.volume_ml > _LARGEST_NODULE_ML)
        return Lesion(point_mm=point_mm, mask=mask, rule="one click on CT", warnings=warnings)
    lesion = outline_any(ct, point_mm, grow)
    caution = Doubt(
        Code.OUTLINE,
        "Nothing here is set off by aerated lung, which CT outlines rely on. Check it.",
    )
    return replace(lesion, warnings=(caution, *lesion.warnings))
