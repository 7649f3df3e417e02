"""Sorting DICOM files into studies and series."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeAlias

from lesionlens.engine.imaging.dicom.assembly import assemble
from lesionlens.engine.imaging.dicom.facts import SeriesFacts, disputed, patient_of, series_facts
from lesionlens.engine.imaging.dicom.files import (
    DAMAGED_HEADER,
    HEADER_ERRORS,
    DicomFile,
    UnusableFileError,
    read_file,
)
from lesionlens.engine.imaging.dicom.slices import Slice, frame_tags, read_slices
from lesionlens.engine.imaging.identity import Patient
from lesionlens.engine.imaging.naming import uid_from
from lesionlens.engine.imaging.pet.header import PetHeader
from lesionlens.engine.imaging.study import PHANTOM_MAKER, MaskFile, Skipped, Study
from lesionlens.engine.progress import Progress

_FEWEST_REJOINED = 3


@dataclass
class Found:
    studies: list[Study] = field(default_factory=list)
    """Without roles."""
    skipped: list[Skipped] = field(default_factory=list)
    personal: list[tuple[Patient | PetHeader, Path]] = field(default_factory=list)
    """What is known of each person, and the file from which it can be read again."""


@dataclass
class _Pile:
    """The files of one series so far."""

    slices: list[Slice] = field(default_factory=list)
    files: dict[SeriesFacts, list[Path]] = field(default_factory=dict)
    """By what they say of the series, on which they should agree."""
    rejoined: bool = False


@dataclass
class _Gathered:
    uid: str
    patient: Patient
    date: str
    description: str
    series: dict[str, _Pile] = field(default_factory=dict)
    masks: dict[tuple[str, int], MaskFile] = field(default_factory=dict)


_ByUidAndId: TypeAlias = dict[tuple[str, str], list[_Gathered]]


def find_studies(paths: list[Path], progress: Progress) -> Found:
    found = Found()
    studies: _ByUidAndId = defaultdict(list)
    masks: list[DicomFile] = []
    lost: Counter[str] = Counter()
    for done, path in enumerate(paths):
        progress("Reading headers", done, len(paths))
        with _skipping(path, found):
            file = read_file(path)
            if file.problem:
                lost[file.tags.text("SeriesInstanceUID")] += file.is_image
                raise UnusableFileError(file.problem)
            if not file.tags.text("SeriesInstanceUID"):
                raise UnusableFileError("Its header names no series.")
            if file.mask_format:
                masks.append(file)
            else:
                _add_image(file, studies, found)
    for file in masks:
        with _skipping(file.path, found):
            _add_mask(file, _study_of(file, studies, found))
    every = [study for alike in studies.values() for study in alike]
    for done, study in enumerate(every):
        progress("Sorting slices", done, len(every))
        found.studies.append(_study(study, lost, found))
    return found


@contextmanager
def _skipping(path: Path, found: Found) -> Iterator[None]:
    try:
        yield
    except UnusableFileError as error:
        found.skipped.append(Skipped(path, str(error), isinstance(error.__cause__, OSError)))


def _study_of(file: DicomFile, studies: _ByUidAndId, found: Found) -> _Gathered:
    """Two patients are never mixed, even where an anonymiser gave them one study UID and one id."""
    tags, patient = file.tags, patient_of(file.tags)
    uid = tags.text("StudyInstanceUID") or uid_from(tags.text("SeriesInstanceUID").encode())
    alike = studies[uid, patient.id]
    for study in alike:
        if patient == study.patient or not patient.differs_from(study.patient):
            return study
    if file.mask_format and patient.id and len(alike) == 1:
        return alike[0]  # reading it decides whether it is this patient's
    alike.append(_Gathered(uid, patient, tags.date("StudyDate"), tags.text("StudyDescription")))
    found.personal.append((patient, file.path))
    return alike[-1]


def _add_image(file: DicomFile, studies: _ByUidAndId, found: Found) -> None:
    try:
        frames = frame_tags(file)
        slices, facts = read_slices(file, frames), series_facts(frames[0])
    except HEADER_ERRORS as error:  # sequences are walked only now
        raise UnusableFileError(DAMAGED_HEADER) from error
    pile = _study_of(file, studies, found).series.setdefault(facts.uid, _Pile())
    pile.slices += slices
    pile.files.setdefault(facts, []).append(file.path)


def _rejoined(series: dict[str, _Pile]) -> dict[str, _Pile]:
    """With one series for single slices that differ in nothing but their series UID and place."""
    alike = defaultdict(list)
    for uid, pile in sorted(series.items()):
        first = pile.slices[0]
        if len(pile.slices) == 1 and first.orientation:
            alike[replace(next(iter(pile.files)), uid=""), first.shape].append(uid)
    piles = dict(series)
    for (facts, _), uids in alike.items():
        slices = [series[uid].slices[0] for uid in uids]
        if len({piece.frame.position_mm for piece in slices}) >= _FEWEST_REJOINED:
            for uid in uids:
                del piles[uid]
            files = {replace(facts, uid=uids[0]): [piece.frame.path for piece in slices]}
            piles[uids[0]] = _Pile(slices, files, rejoined=True)
    return piles


def _add_mask(file: DicomFile, study: _Gathered) -> None:
    tags = file.tags
    instance = tags.text("SOPInstanceUID") or str(file.path), file.size
    if instance in study.masks:
        raise UnusableFileError(f"It duplicates {study.masks[instance].path.name}.")
    study.masks[instance] = MaskFile(
        file.path,
        "SEG" if file.mask_format == "SEG" else "RTSTRUCT",
        tags.text("SeriesDescription") or tags.text("StructureSetLabel"),
        tags.text("SeriesInstanceUID"),
        tags.integer("SeriesNumber"),
    )


def _study(study: _Gathered, lost: Counter[str], found: Found) -> Study:
    series = []
    for series_uid, pile in _rejoined(study.series).items():
        # The commonest, so that no file counts for more by its name.
        facts = min(pile.files, key=lambda one: (-len(pile.files[one]), repr(one)))
        one, set_aside = assemble(
            facts, pile.slices, lost[series_uid], disputed(pile.files), rejoined=pile.rejoined
        )
        series.append(one)
        found.skipped += set_aside
        found.personal += [(facts.pet, pile.files[facts][0])] if facts.pet else []
    every = [facts for pile in study.series.values() for facts in pile.files]
    return Study(
        study.uid,
        study.patient,
        study.date,
        study.description,
        tuple(sorted(series, key=lambda one: (one.number is None, one.number, one.uid))),
        tuple(study.masks.values()),
        phantom=bool(series) and all(facts.manufacturer == PHANTOM_MAKER for facts in every),
    )
