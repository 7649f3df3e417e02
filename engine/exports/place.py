"""Where a lesion is, in the terms by which another reader finds it in their own viewer."""

from lesionlens.engine.imaging import PET_ROLES, Exam, Point, Role, Study, format_point
from lesionlens.engine.lesions.lesion import Lesion
from lesionlens.engine.lesions.shapes import same_voxels


def reference_role(exam: Exam) -> Role:
    return next(role for role, volume in exam.volumes.items() if volume is exam.reference)


def outlined_on(lesion: Lesion, exam: Exam) -> Role:
    """The role of the PET for an outline of uptake, and otherwise that of the T2 or CT."""
    pet = next((role for role in PET_ROLES if role in exam.volumes), None)
    if pet is None or lesion.mask is None:
        return reference_role(exam)
    if lesion.settings:
        is_covered = exam.aligned(pet).grid.voxel_at(lesion.point_mm) is not None
        is_on_pet = is_covered and not lesion.settings.on_ct
    else:
        is_on_pet = same_voxels(lesion.mask.grid, exam.aligned(pet).grid)
    return pet if is_on_pet else reference_role(exam)


def place_of(point_mm: Point, study: Study, exam: Exam, role: Role) -> str:
    """Such as "MR series 4, image 9", as the panes name it; in millimetres if it has no numbers."""
    if image := image_of(point_mm, study, exam, role):
        modality = study.series_of(study.roles[role]).modality
        return f"{'PET' if modality == 'PT' else modality} {image}"
    return f"at {format_point(point_mm)} LPS"


def image_of(point_mm: Point, study: Study, exam: Exam, role: Role) -> str:
    """Such as "series 4, image 9"; empty if no viewer has numbers for it."""
    ref, grid = study.roles[role], exam.aligned(role).grid
    series, voxel = study.series_of(ref), grid.voxel_at(point_mm)
    if series.number is not None and voxel:
        unmoved_mm = exam.volume(role).grid.to_patient(voxel)
        if image := study.stack(ref).image_at(unmoved_mm):
            return f"series {series.number}, {image}"
    return ""
