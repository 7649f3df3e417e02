"""From a cohort's row to its aligned images and its lesion."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

from lesionlens.engine.cohorts.cohort import Images, Row
from lesionlens.engine.errors import AmbiguousError, InputError, LesionLensError
from lesionlens.engine.imaging import MAIN_ROLES, PET_ROLES, Exam, Role, Study
from lesionlens.engine.imaging.loading import load_exam
from lesionlens.engine.imaging.registration import align, register
from lesionlens.engine.imaging.roles.assignment import choose
from lesionlens.engine.imaging.scanning import scan, scan_files
from lesionlens.engine.imaging.selection import pick_study
from lesionlens.engine.lesions.from_masks import read_lesions
from lesionlens.engine.lesions.lesion import Lesion
from lesionlens.engine.lesions.outline import outline
from lesionlens.engine.models.segmenter.gland import with_drawn_gland, with_gland

_AUTOMATIC = re.compile(r"\bAI(MI)?\b|total\s*segmentator", re.IGNORECASE)
_LESION_NAME = re.compile(r"tumou?r|lesion|nodule|mass|neoplasm|gtv", re.IGNORECASE)
_UNNAMED = re.compile(r"Label \d+")

_Loaded: TypeAlias = tuple[Study, Exam, Lesion | None]


class RowOpener:
    """Keeps the last study loaded, so that the rows of one study read it once. Not thread-safe."""

    def __init__(self, roles: Collection[Role] | None = None) -> None:
        self._roles = roles or MAIN_ROLES
        self._images: Images | None = None
        self._loaded: _Loaded | LesionLensError

    def open(self, row: Row) -> tuple[Exam, Lesion]:
        """The aligned exam and the outlined lesion, or an error that says why there are none."""
        if row.problem:
            raise InputError(row.problem)
        if row.images != self._images:
            self._images = None
            try:
                self._loaded = self._load(row.images)
            except LesionLensError as error:
                self._loaded = error
            self._images = row.images
        if isinstance(self._loaded, LesionLensError):
            raise self._loaded
        study, exam, found = self._loaded
        if row.gland:
            exam = with_drawn_gland(exam, row.gland)
        return exam, row.lesion or found or _lesion_of(row, study, exam)

    def _load(self, images: Images) -> _Loaded:
        if images.study is None:
            study = scan_files(images.files)
        elif images.whole_patient:
            return self._patient(scan(images.study).studies)
        else:
            uid, patient_id = images.study_uid or None, images.patient_id
            study = pick_study(scan(images.study), uid, patient_id=patient_id)
            if images.must_match and study.patient.id != patient_id:
                raise InputError(f"{images.study} now holds the images of another patient.")
            study = choose(study, images.choices)
        exam = with_gland(load_exam(study, roles=self._roles))
        return study, align(exam) if images.aligned else exam, None

    def _patient(self, studies: Sequence[Study]) -> _Loaded:
        """The outlined study, with the PET of a separate session registered onto its CT."""
        if len(ids := {study.patient.id for study in studies} - {""}) > 1:
            raise AmbiguousError(f"The folder holds the images of {len(ids)} patients.")
        study = _outlined_study(studies)
        exam = with_gland(align(load_exam(study, roles=self._roles)))
        lesion = _only_lesion(study, exam)
        others = [other for other in studies if other is not study and _has_pet(other)]
        if _has_pet(study) or Role.CT not in exam.volumes or not others:
            return study, exam, lesion
        if len(others) > 1:
            raise AmbiguousError(f"There are {len(others)} PET studies. Keep only the one to use.")
        petct = align(load_exam(others[0], roles=self._roles))
        if Role.SUV not in petct.volumes:
            return study, replace(exam, missing={**exam.missing, **petct.missing}), lesion
        found = register(
            exam.volume(Role.CT),
            petct.volume(Role.CT),
            (Role.SUV,),
            centre_mm=lesion.point_mm,
            far=True,
        )
        if not found.accepted:
            raise InputError(f"The PET/CT could not be registered to the outlined CT. {found.note}")
        volumes = {**exam.volumes, Role.SUV: petct.aligned(Role.SUV)}
        return study, replace(exam, volumes=volumes, alignment=found), lesion


def _has_pet(study: Study) -> bool:
    return bool(study.roles.keys() & PET_ROLES)


def _outlined_study(studies: Sequence[Study]) -> Study:
    """With only its drawn outlines: collections add automatic ones, which come second."""
    outlined = [study for study in studies if study.masks and study.series]
    drawn = [
        replace(study, masks=masks)
        for study in outlined
        if (masks := tuple(m for m in study.masks if not _AUTOMATIC.search(m.description)))
    ]
    candidates = drawn or outlined
    # An outline that lies on the PET/CT itself needs no registration.
    candidates = [study for study in candidates if _has_pet(study)] or candidates
    if not candidates:
        raise InputError("No outline (SEG, RTSTRUCT or mask file) lies with this patient's images.")
    if len(candidates) > 1:
        raise AmbiguousError(f"{len(candidates)} studies have outlines. Keep only the one to use.")
    return candidates[0]


def _only_lesion(study: Study, exam: Exam) -> Lesion:
    lesions = [each for mask in study.masks for each in _regions(exam, mask.path, study)]
    lesions = [lesion for lesion in lesions if lesion.is_kept]
    named = [lesion for lesion in lesions if _LESION_NAME.search(lesion.name)] or lesions
    if len(named) != 1:
        raise AmbiguousError(
            f"There are {len(named)} outlines ({_names(named)}) and one label. "
            "Keep only the labelled one, or list the lesions in a cohort table."
        )
    return named[0]


def _lesion_of(row: Row, study: Study, exam: Exam) -> Lesion:
    if row.mask is None:
        if row.point_mm is None:
            raise InputError("It has neither a position nor a mask.")
        return outline(exam, row.point_mm)
    lesions = _regions(exam, row.mask, study)
    if row.segment:
        return _segment(lesions, row.segment, row.mask)
    if row.point_mm and len(lesions) > 1:
        fitting = tuple(each for each in lesions if each.mask and each.mask.contains(row.point_mm))
    else:
        fitting = tuple(each for each in lesions if each.is_kept)
    if len(fitting) != 1:
        raise AmbiguousError(
            f"{row.mask.name} holds {len(lesions)} outlines ({_names(lesions)}). "
            "Name one in a column “segment”, or give a point inside it as x, y and z."
        )
    return fitting[0]


def _segment(lesions: Sequence[Lesion], segment: str, mask: Path) -> Lesion:
    """A label file's regions are "Label 1", "Label 2"; its only one may go by any word."""
    wanted = segment.casefold()
    fitting = [each for each in lesions if each.name.casefold() == wanted] or [
        each for each in lesions if each.name.casefold().endswith(f" {wanted}")
    ]
    if len(lesions) == 1 and _UNNAMED.fullmatch(lesions[0].name) and not wanted[-1].isdigit():
        return lesions[0]
    if len(fitting) != 1:
        raise AmbiguousError(
            f"“{segment}” in the column “segment” fits {len(fitting)} of the outlines in "
            f"{mask.name} ({_names(lesions)})."
        )
    return fitting[0]


def _regions(exam: Exam, path: Path, study: Study) -> tuple[Lesion, ...]:
    """A row has one label, so a region's separate parts stay together."""
    return read_lesions(exam, path, study=study, in_parts=False)


def _names(lesions: Sequence[Lesion]) -> str:
    return ", ".join(lesion.name for lesion in lesions[:8])
