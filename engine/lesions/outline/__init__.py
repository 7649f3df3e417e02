"""A lesion in 3D from one click or from its long diameter, by the method that suits the exam."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lesionlens.engine.imaging.exam import Exam
from lesionlens.engine.imaging.geometry import Point, as_point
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
from lesionlens.engine.lesions.outline.line import lesion_along
from lesionlens.engine.lesions.outline.mri import outline_mri
from lesionlens.engine.lesions.outline.pet import outline_pet
from lesionlens.engine.lesions.outline.touching import SameLesionError, ceded, overlap
from lesionlens.engine.lesions.outline_settings import DEFAULT_SETTINGS, OutlineSettings
from lesionlens.engine.lesions.shapes import ball as ball
from lesionlens.engine.lesions.shapes import touches_edge as touches_edge

_NEIGHBOURS_MM = 100.0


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
    that are `settled`. It is refused if it is one of those. A line in the settings takes the
    place of the point.
    """
    if settings.line_mm is not None:
        return outline_line(exam, *settings.line_mm, settings)
    exam.require_inside(point_mm)
    here = _images_at(exam, point_mm)
    pet = here.get(Role.SUV) or here.get(Role.PET)
    if pet and not (settings.on_ct and Role.CT in here):
        return replace(_on_pet(pet, point_mm, settings, settled, rivals), settings=settings)
    if settings.box_mm is not None:
        here = {role: _boxed(each, point_mm, settings.box_mm) for role, each in here.items()}

    if Role.CT in here:
        lesion = outline_ct(here[Role.CT], point_mm, settings.grow)
    elif here.keys() & MRI_ROLES:
        lesion = outline_mri(exam, here, point_mm, settings.grow)
    else:
        lesion = outline_any(next(iter(here.values())), point_mm, settings.grow)
    return _made_with(lesion, settings)


def outline_line(
    exam: Exam, start_mm: Point, end_mm: Point, settings: OutlineSettings = DEFAULT_SETTINGS
) -> Lesion:
    """The lesion that has this long diameter. Its point is the line's middle.

    A line is a measure of anatomy, so in a PET/CT the outline is on the CT.
    """
    line_mm = as_point(start_mm), as_point(end_mm)
    settings = replace(settings, line_mm=line_mm)
    middle_mm = as_point(np.mean(line_mm, axis=0))
    for point_mm in line_mm:
        # A lesion may reach the image's border, and a line across it may then overshoot a little.
        if not _images_at(exam, as_point(np.average((point_mm, middle_mm), 0, weights=(4, 1)))):
            exam.require_inside(point_mm)
    exam.require_inside(middle_mm)
    here = _images_at(exam, middle_mm)
    if exam.kind == "petct":
        settings = replace(settings, on_ct=Role.CT in here)
    if settings.box_mm is not None:
        here = {role: _boxed(each, middle_mm, settings.box_mm) for role, each in here.items()}
    return _made_with(lesion_along(here, line_mm, settings.grow), settings)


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


def _images_at(exam: Exam, point_mm: Point) -> dict[Role, Volume]:
    aligned = {role: exam.aligned(role) for role in exam.volumes}
    return {role: each for role, each in aligned.items() if each.grid.voxel_at(point_mm)}


def _made_with(lesion: Lesion, settings: OutlineSettings) -> Lesion:
    rule = lesion.rule
    if settings.grow:
        rule += f", {'grown' if settings.grow > 0 else 'shrunk'} by {abs(settings.grow):.2f}"
    if settings.box_mm is not None:
        rule += f", within a {settings.box_mm:g} mm box"
    return replace(lesion, rule=rule, settings=settings)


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
