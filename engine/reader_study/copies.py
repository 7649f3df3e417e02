"""Handing out readers' copies, and merging them back."""

import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from lesionlens.engine.errors import InputError
from lesionlens.engine.reader_study.file_kinds import COPY_SUFFIX
from lesionlens.engine.reader_study.schedule import is_aided_first, require_rated
from lesionlens.engine.reader_study.study import Case, ReaderCopy, ReadersCase, ReaderStudy, Reading
from lesionlens.engine.reader_study.study_file import load_copy, load_study, save
from lesionlens.engine.redaction import redacted

_REWRITTEN = {"title", "task", "model"}
"""The parts of the plan that a package may have otherwise."""


def copy_for(study: ReaderStudy, reader: str) -> ReaderCopy:
    """With the readings merged so far, so that it can replace a copy that was lost."""
    if study.lock is None:
        raise InputError("Lock the study before anyone reads.")
    cases = (_for_readers(case, study) for case in sorted(study.cases, key=lambda case: case.key))
    return ReaderCopy(
        images=study.images,
        plan=study.plan,
        lock=study.lock,
        reader=reader,
        aided_first=is_aided_first(study, reader),
        cases=tuple(cases),
        readings=study.readings.get(reader, ()),
    )


def _for_readers(case: Case, study: ReaderStudy) -> ReadersCase:
    """Its clinical information loses dates and long numbers, as whatever a user has typed."""
    shown = (name for name in study.plan.clinical if name in case.columns)
    return ReadersCase(
        key=case.key,
        path=case.path,
        study_uid=case.study_uid,
        practice=case.practice,
        clinical={name: redacted(case.columns[name], None, typed=True) for name in shown},
    )


def file_stem(reader: str) -> str:
    return re.sub(r"\W+", "-", reader).strip("-")[:40]


def readers_folder(study_path: Path) -> Path:
    return study_path.with_name(f"{study_path.stem} readers")


def copy_path(study: ReaderStudy, study_path: Path, reader: str) -> Path:
    """In a folder beside the study. The number keeps apart names that differ only in symbols."""
    name = f"{study.readers.index(reader) + 1}-{file_stem(reader)}{COPY_SUFFIX}"
    return readers_folder(study_path) / name


def gather(
    study: ReaderStudy, study_path: Path, others: Iterable[Path] = ()
) -> tuple[ReaderStudy, tuple[str, ...]]:
    """The study with the copies in its readers' folder merged in, and why any could not be."""
    problems = []
    beside = sorted(readers_folder(study_path).glob(f"[!.]*{COPY_SUFFIX}")) if study.lock else []
    for path in (*beside, *others):
        try:
            study = merge(study, load_copy(path))
        except InputError as error:
            problems.append(str(error))
    return study, tuple(problems)


def collect(study_path: Path, others: Iterable[Path] = ()) -> tuple[ReaderStudy, tuple[str, ...]]:
    """`gather`, kept in the study's file and in the copies beside it."""
    held = load_study(study_path)
    if held.lock is None:
        raise InputError("Lock the study before anyone reads.")
    study, problems = gather(held, study_path, others)
    if study != held:
        save(study, study_path)
    hand_out(study, study_path)
    return study, problems


def save_return(copy: ReaderCopy, path: Path) -> None:
    """The file to send back. It names no folder of the reader's computer."""
    save(copy.model_copy(update={"images": str(path.resolve().parent), "is_return": True}), path)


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
    if _terms(copy, packaged=bool(copy.package)) != _terms(issued, packaged=bool(copy.package)):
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


def _terms(copy: ReaderCopy, *, packaged: bool) -> object:
    plan = copy.plan.model_dump(exclude=_REWRITTEN if packaged else None)
    fields = {"key", "practice"} if packaged else {"key", "practice", "path", "study_uid"}
    return plan, [case.model_dump(include=fields) for case in copy.cases], copy.aided_first


def with_readings_of(copy: ReaderCopy, other: ReaderCopy) -> ReaderCopy:
    """For two copies of one reader: each reading as far as either has taken it."""
    merged = {(each.case, each.arm): each for each in other.readings}
    for reading in copy.readings:
        place = (reading.case, reading.arm)
        merged[place] = _later(merged.get(place, reading), reading)
    return copy.model_copy(update={"readings": tuple(merged.values())})


def _later(held: Reading, offered: Reading) -> Reading:
    if held.finished and offered.finished and held != offered:
        raise InputError(
            "It has finished a case differently from a copy that was merged before. A reader must "
            "read from one copy only."
        )
    return max(offered, held, key=lambda reading: (bool(reading.finished), reading.seconds))
