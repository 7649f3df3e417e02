"""The order in which a reader meets cases and arms, and how far they have come."""

import hashlib
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial

from lesionlens.engine.errors import InputError
from lesionlens.engine.reader_study.plan import Arm
from lesionlens.engine.reader_study.study import ReaderCopy, ReadersCase, ReaderStudy, Reading


@dataclass(frozen=True)
class Step:
    case: ReadersCase
    arm: Arm
    sitting: int
    """1 or 2."""
    number: int
    total: int
    """Its place among the sitting's practice cases or scored cases: all that a reader is told."""

    @property
    def title(self) -> str:
        return f"{'Practice case' if self.case.practice else 'Case'} {self.number} of {self.total}"


def is_aided_first(study: ReaderStudy, reader: str) -> bool:
    """Every second reader of a seeded shuffle, so that the two orders are as even as can be."""
    shuffled = sorted(study.readers, key=lambda name: _draw(study.plan.seed, name))
    return study.plan.design == "counterbalanced" and shuffled.index(reader) % 2 == 1


def steps(copy: ReaderCopy) -> list[Step]:
    """Each sitting has the practice cases first, and its own random order."""
    sittings: list[tuple[Arm, ...]] = [copy.plan.arms]
    if copy.plan.design == "counterbalanced":
        sittings = [(arm,) for arm in copy.plan.arms[:: -1 if copy.aided_first else 1]]
    found = []
    for sitting, arms in enumerate(sittings, 1):
        shuffled = order_of(copy, sitting)
        for practice in (True, False):
            cases = [case for case in shuffled if case.practice == practice]
            found += [
                Step(case, arm, sitting, number, len(cases))
                for number, case in enumerate(cases, 1)
                for arm in arms
            ]
    return found


def order_of(copy: ReaderCopy, sitting: int) -> list[ReadersCase]:
    if copy.package:
        places = {key: n for n, key in enumerate(copy.package.order[sitting - 1])}
        return sorted(copy.cases, key=lambda case: places.get(case.key, 0))
    lot = partial(_draw, copy.plan.seed, copy.reader, sitting)
    return sorted(copy.cases, key=lambda case: lot(case.study_uid))


def steps_left(copy: ReaderCopy) -> list[Step]:
    """A case that could not be read in one arm is of no use in the other, and is not shown."""
    finished = {(each.case, each.arm) for each in copy.readings if each.finished}
    skipped = {each.case for each in copy.readings if each.skipped}
    return [
        step
        for step in steps(copy)
        if (step.case.key, step.arm) not in finished and step.case.key not in skipped
    ]


def washout_ends(copy: ReaderCopy) -> datetime | None:
    """When the second sitting may begin, as far as the first has come."""
    if copy.plan.design != "counterbalanced":
        return None
    first: Arm = "aided" if copy.aided_first else "unaided"
    ends = [each.finished for each in copy.readings if each.arm == first and each.finished]
    return max(ends) + timedelta(days=copy.plan.washout_days) if ends else None


def reading_of(copy: ReaderCopy, case: str, arm: Arm) -> Reading | None:
    return next((each for each in copy.readings if (each.case, each.arm) == (case, arm)), None)


def starting_point(copy: ReaderCopy, step: Step) -> Reading | None:
    """An unfinished reading. Only in sequence does the aided arm start from the unaided one."""
    reading = reading_of(copy, step.case.key, step.arm)
    if reading is None and copy.plan.design == "sequential":
        reading = reading_of(copy, step.case.key, "unaided")
    return reading


def with_reading(copy: ReaderCopy, reading: Reading) -> ReaderCopy:
    """The copy with a reading added or brought up to date. A finished one can never change."""
    earlier = reading_of(copy, reading.case, reading.arm)
    if earlier and earlier.finished:
        raise InputError("This reading is finished, and its marks are locked.")
    require_rated(copy, reading)
    others = (each for each in copy.readings if each is not earlier)
    return copy.model_copy(update={"readings": (*others, reading)})


def require_rated(copy: ReaderCopy, reading: Reading) -> None:
    scale, case_scale = copy.plan.scale, copy.plan.case_scale
    if reading.is_read and case_scale and reading.case_score not in case_scale.ratings:
        raise InputError(f"Score the case as a whole: {case_scale}.")
    if reading.is_read and any(mark.rating not in scale.ratings for mark in reading.marks):
        raise InputError(f"Every mark needs a rating from {scale.lowest} to {scale.highest}.")


def _draw(*parts: object) -> bytes:
    """A lot to sort by. Unlike a random generator's stream, it is the same in every version."""
    return hashlib.sha256("\0".join(map(str, parts)).encode()).digest()
