"""Which readers and cases enter the analysis, and what did not go as planned."""

from collections import Counter
from dataclasses import dataclass

from lesionlens.engine.reader_study.copies import copy_for
from lesionlens.engine.reader_study.schedule import require_rated, steps, steps_left, washout_ends
from lesionlens.engine.reader_study.study import Case, ReaderCopy, ReaderStudy
from lesionlens.engine.words import counted


@dataclass(frozen=True)
class ReaderStatus:
    """How far a reader has come, in readings of one case in one arm, practice included."""

    reader: str
    done: int
    total: int


@dataclass(frozen=True)
class Accounting:
    """Only a fully crossed part is analysed, so that an unread case never counts as clear."""

    standings: tuple[ReaderStatus, ...]
    readers: tuple[str, ...]
    """Those who have finished."""
    cases: tuple[Case, ...]
    """The scored cases that all of them could read."""
    deviations: tuple[str, ...]


def account(study: ReaderStudy) -> Accounting:
    copies = [copy_for(study, reader) for reader in study.readers]
    standings = tuple(_standing(copy) for copy in copies)
    finished = [copy for copy, at in zip(copies, standings, strict=True) if at.done == at.total]
    deviations = [
        f"{at.reader} has finished {at.done} of {at.total} readings, and is left out."
        for at in standings
        if at.done < at.total
    ]
    if study.lock and study.lock.fingerprint != study.fingerprint():
        deviations.insert(0, "The plan, cases, truth or readers were changed after the lock.")

    labels, scored = study.case_labels(), {case.key for case in study.scored_cases}
    unread = set()
    for copy in finished:
        for reading in copy.readings:
            require_rated(copy, reading)
            if reading.skipped and reading.case in scored:
                unread.add(reading.case)
                deviations.append(
                    f"{labels[reading.case]} is left out for every reader, since {copy.reader} "
                    f"could not read it {reading.arm}: {reading.skipped}"
                )
        if _cut_washout_short(copy):
            deviations.append(f"{copy.reader} began the second sitting before the washout ended.")
    cases = tuple(case for case in study.scored_cases if case.key not in unread)

    patients = Counter(patient for case in cases for patient in case.patient_ids)
    if shared := sum(any(patients[each] > 1 for each in case.patient_ids) for case in cases):
        deviations.append(
            f"{shared} cases share a patient id with another. The statistics treat cases as "
            "independent, so the intervals may be too narrow."
        )
    if study.plan.model and (unnamed := sum(not case.patient_ids for case in cases)):
        deviations.append(
            f"{counted(unnamed, 'case')} had no patient id to check against the model's training."
        )
    deviations += [f"{noted.at:%Y-%m-%d}: {noted.text}" for noted in study.deviations]
    return Accounting(standings, tuple(copy.reader for copy in finished), cases, tuple(deviations))


def _standing(copy: ReaderCopy) -> ReaderStatus:
    total = len(steps(copy))
    return ReaderStatus(copy.reader, total - len(steps_left(copy)), total)


def _cut_washout_short(copy: ReaderCopy) -> bool:
    ends, second = washout_ends(copy), "unaided" if copy.aided_first else "aided"
    return ends is not None and any(
        reading.arm == second and reading.started < ends for reading in copy.readings
    )
