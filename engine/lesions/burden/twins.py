"""A PET lesion's outline on CT is a lesion of its own, its twin, so that MTV stays the uptake's."""

from lesionlens.engine.imaging import Exam, Role
from lesionlens.engine.lesions.findings import TWIN_SUFFIX, Findings
from lesionlens.engine.lesions.lesion import Lesion
from lesionlens.engine.lesions.shapes import same_voxels


def twin_id(lesion: Lesion) -> str:
    return lesion.id + TWIN_SUFFIX


def without_twins(findings: Findings) -> tuple[Lesion, ...]:
    """Each kept and outlined lesion once."""
    twins = {twin_id(lesion) for lesion in findings.kept}
    return tuple(each for each in findings.kept if each.mask and each.id not in twins)


def is_on_ct(exam: Exam, lesion: Lesion) -> bool:
    """Whether its edge is one of anatomy. That of uptake gives no RECIST diameter."""
    if Role.CT not in exam.volumes or lesion.mask is None:
        return False
    if exam.kind != "petct":
        return True
    if lesion.settings:
        return lesion.settings.on_ct
    pet = exam.volumes.get(Role.SUV) or exam.volume(Role.PET)
    is_on_pet = same_voxels(lesion.mask.grid, pet.grid)
    return not is_on_pet or same_voxels(pet.grid, exam.volume(Role.CT).grid)


def ct_outline_of(exam: Exam, findings: Findings, lesion: Lesion) -> Lesion | None:
    """Its twin, or else itself, if that is an outline on CT."""
    both = filter(None, (findings.lesion(twin_id(lesion)), lesion))
    return next((each for each in both if is_on_ct(exam, each) and not each.is_marker), None)
