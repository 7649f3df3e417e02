"""Handing out readers' copies, and merging them back."""

import re
from contextlib import suppress
from pathlib import Path

from lesionlens.engine.errors import InputError
from lesionlens.engine.reader_study.schedule import is_aided_first, require_rated
from lesionlens.engine.reader_study.study import CaseImages, ReaderCopy, ReaderStudy, Reading
from lesionlens.engine.reader_study.study_file import COPY_SUFFIX, load_copy, save


def copy_for(study: ReaderStudy, reader: str) -> ReaderCopy:
    """With the readings merged so far, so that it can replace a copy that was lost."""
    if study.lock is None:
        raise InputError("Lock the study before anyone reads.")
    cases = (
        CaseImages(key=case.key, path=case.path, study_uid=case.study_uid, practice=case.practice)
        for case in sorted(study.cases, key=lambda case: case.key)
    )
    return ReaderCopy(
        images=study.images,
        plan=study.plan,
        lock=study.lock,
        reader=reader,
        aided_first=is_aided_first(study, reader),
        cases=tuple(cases),
        readings=study.readings.get(reader, ()),
    )


def copy_path(study: ReaderStudy, study_path: Path, reader: str) -> Path:
    """In a folder beside the study. The number keeps apart names that differ only in symbols."""
    name = re.sub(r"\W+", "-", reader).strip("-")[:40]
    folder = study_path.with_name(f"{study_path.stem} readers")
    return folder / f"{study.readers.index(reader) + 1}-{name}{COPY_SUFFIX}"


def gather(study: ReaderStudy, study_path: Path) -> tuple[ReaderStudy, tuple[str, ...]]:
    """The study with the copies that lie beside it merged in, and why any could not be."""
    problems = []
    for reader in study.readers if study.lock else ():
        path = copy_path(study, study_path, reader)
        try:
            study = merge(study, load_copy(path)) if path.exists() else study
        except InputError as error:
            problems.append(str(error))
    return study, tuple(problems)


def hand_out(study: ReaderStudy, study_path: Path) -> None:
    """Write each reader's copy beside the study, or add to it what was merged from elsewhere."""
    for reader in study.readers:
        with suppress(InputError):  # `gather` says what is wrong with a copy
            bring_up_to_date(study, study_path, reader)


def bring_up_to_date(study: ReaderStudy, study_path: Path, reader: str) -> Path:
    """The reader's copy, with all that they have read anywhere. One in conflict is refused."""
    path = copy_path(study, study_path, reader)
    if not path.exists():
        save(copy_for(study, reader), path)
        return path
    copy = load_copy(path)
    readings = merge(study, copy).readings.get(copy.reader, ())
    if set(readings) != set(copy.readings):
        save(copy.model_copy(update={"readings": readings}), path)
    return path


def merge(study: ReaderStudy, copy: ReaderCopy) -> ReaderStudy:
    """Add a copy's readings. Merging twice, or merging an older copy, changes nothing."""
    refusal = f"The copy of {copy.reader} was not merged:"
    if copy.lock != study.lock or copy.reader not in study.readers:
        raise InputError(f"{refusal} it belongs to another study.")
    issued = copy_for(study, copy.reader)
    if (copy.plan, copy.cases, copy.aided_first) != (issued.plan, issued.cases, issued.aided_first):
        raise InputError(f"{refusal} its plan or cases differ from the study's.")

    planned = {(case.key, arm) for case in study.cases for arm in study.plan.arms}
    merged = {(each.case, each.arm): each for each in issued.readings}
    for reading in copy.readings:
        place = (reading.case, reading.arm)
        if place not in planned:
            raise InputError(f"{refusal} it has a reading that is not in the plan.")
        try:
            require_rated(copy, reading)
            merged[place] = _later(merged.get(place, reading), reading)
        except InputError as error:
            raise InputError(f"{refusal} {error}") from error
    readings = {**study.readings, copy.reader: tuple(merged.values())} if merged else study.readings
    return study.model_copy(update={"readings": readings})


def _later(held: Reading, offered: Reading) -> Reading:
    if held.finished and offered.finished and held != offered:
        raise InputError(
            "It has finished a case differently from a copy that was merged before. A reader must "
            "read from one copy only."
        )
    return max(offered, held, key=lambda reading: (bool(reading.finished), reading.seconds))
