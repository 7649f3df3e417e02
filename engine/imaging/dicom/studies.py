"""Sorting DICOM files into studies and series."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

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
from lesionlens.engine.imaging.naming import uid_from
from lesionlens.engine.imaging.pet import PetHeader
from lesionlens.engine.imaging.study import PHANTOM_MAKER, MaskFile, Patient, Skipped, Study
from lesionlens.engine.progress import Progress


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


@dataclass
class _Gathered:
    patient: Patient
    date: str
    description: str
    series: dict[str, _Pile] = field(default_factory=dict)
    masks: dict[tuple[str, int], MaskFile] = field(default_factory=dict)


def find_studies(paths: list[Path], progress: Progress) -> Found:
    found = Found()
    studies: dict[tuple[str, str], _Gathered] = {}
    lost: Counter[str] = Counter()
    for done, path in enumerate(paths):
        progress("Reading headers", done, len(paths))
        try:
            file = read_file(path)
            if file.problem:
                lost[file.tags.text("SeriesInstanceUID")] += 1
                raise UnusableFileError(file.problem)
            _gather(file, studies, found)
        except UnusableFileError as error:
            found.skipped.append(Skipped(path, str(error)))
    for done, ((uid, _), study) in enumerate(studies.items()):
        progress("Sorting slices", done, len(studies))
        found.studies.append(_study(uid, study, lost, found))
    return found


def _gather(file: DicomFile, studies: dict[tuple[str, str], _Gathered], found: Found) -> None:
    tags = file.tags
    series_uid = tags.text("SeriesInstanceUID")
    if not series_uid:
        raise UnusableFileError("Its header names no series.")
    try:
        frames = [] if file.mask_format else frame_tags(file)
        slices = read_slices(file, frames)
        facts = series_facts(frames[0]) if frames else None
    except HEADER_ERRORS as error:  # sequences are walked only now
        raise UnusableFileError(DAMAGED_HEADER) from error
    # Two patients are never mixed, even where a careless export gave them one study UID.
    key = tags.text("StudyInstanceUID") or uid_from(series_uid.encode()), tags.text("PatientID")
    if key not in studies or (facts and not studies[key].series):
        masks = studies[key].masks if key in studies else {}
        description = tags.text("StudyDescription")
        studies[key] = _Gathered(patient_of(tags), tags.date("StudyDate"), description, masks=masks)
        found.personal.append((studies[key].patient, file.path))
    if facts is None:
        _add_mask(file, studies[key])
        return
    pile = studies[key].series.setdefault(series_uid, _Pile())
    pile.slices += slices
    pile.files.setdefault(facts, []).append(file.path)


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


def _study(uid: str, study: _Gathered, lost: Counter[str], found: Found) -> Study:
    series = []
    for series_uid, pile in study.series.items():
        # The commonest, so that no file counts for more by its name.
        facts = min(pile.files, key=lambda one: (-len(pile.files[one]), repr(one)))
        one, set_aside = assemble(facts, pile.slices, lost[series_uid], disputed(pile.files))
        series.append(one)
        found.skipped += set_aside
        found.personal += [(facts.pet, pile.files[facts][0])] if facts.pet else []
    every = [facts for pile in study.series.values() for facts in pile.files]
    return Study(
        uid,
        study.patient,
        study.date,
        study.description,
        tuple(sorted(series, key=lambda one: (one.number is None, one.number, one.uid))),
        tuple(study.masks.values()),
        phantom=bool(series) and all(facts.manufacturer == PHANTOM_MAKER for facts in every),
    )
