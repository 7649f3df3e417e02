"""A study's readings, scored against its truth."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lesionlens.engine.errors import InputError
from lesionlens.engine.imaging import Point
from lesionlens.engine.mrmc.ratings import UNMARKED, FalseMarks, Ratings, Truth
from lesionlens.engine.reader_study.accounting import Accounting, account
from lesionlens.engine.reader_study.copies import gather
from lesionlens.engine.reader_study.plan import Arm
from lesionlens.engine.reader_study.scoring import score
from lesionlens.engine.reader_study.study import Case, ReaderStudy, Reading
from lesionlens.engine.reader_study.study_file import load_study


@dataclass(frozen=True)
class Mistake:
    """A lesion that a reader missed, or a mark that is on none."""

    reader: str
    arm: Arm
    case: Case
    point_mm: Point
    rating: int | None
    """None for a missed lesion."""


@dataclass(frozen=True, eq=False)
class Results:
    study: ReaderStudy
    accounting: Accounting
    ratings: Ratings
    """The arms are its modalities, unaided first."""
    mistakes: tuple[Mistake, ...]
    readings: tuple[tuple[str, Case, Reading], ...]
    """Those that were analysed, each with its reader and case."""

    @property
    def unnamed_ratings(self) -> Ratings:
        """With each case named by its number in the study's list, as the report names it."""
        labels = self.study.case_labels()
        return self.ratings.with_case_names([labels[case.key] for case in self.accounting.cases])


def read_results(path: Path) -> Results:
    """Of a study file and the readers' copies that lie beside it. No file is changed."""
    study, problems = gather(load_study(path), path)
    return results_of(study, problems)


def results_of(study: ReaderStudy, problems: tuple[str, ...] = ()) -> Results:
    accounting = account(study)
    readers, cases, arms = accounting.readers, accounting.cases, study.plan.arms
    if not readers:
        raise InputError(" ".join(["No reader has finished yet.", *problems]))
    truth = _truth(cases)
    lesion_ratings = np.full((len(arms), len(readers), len(truth.lesions)), UNMARKED)
    false_marks: list[tuple[int, int, int, int | None]] = []
    mistakes: list[Mistake] = []
    analysed = []
    for column, reader in enumerate(readers):
        readings = {(each.case, each.arm): each for each in study.readings[reader]}
        for row, arm in enumerate(arms):
            found: list[int | None] = []
            for index, case in enumerate(cases):
                reading = readings[case.key, arm]
                analysed.append((reader, case, reading))
                scored = score(reading.marks, case.lesions, study.plan.hit_rule)
                found += scored.lesion_ratings
                for lesion, rating in zip(case.lesions, scored.lesion_ratings, strict=True):
                    if rating is None:
                        mistakes.append(Mistake(reader, arm, case, lesion.centre_mm, None))
                for mark in scored.false_marks:
                    false_marks.append((row, column, index, mark.rating))
                    mistakes.append(Mistake(reader, arm, case, mark.point_mm, mark.rating))
            lesion_ratings[row, column] = [UNMARKED if each is None else each for each in found]

    modality, who, where, value = np.array(false_marks, dtype=np.intp).reshape(-1, 4).T
    ratings = Ratings(
        modalities=arms,
        readers=readers,
        truth=truth,
        lesion_ratings=lesion_ratings,
        false_marks=FalseMarks(modality, who, where, value.astype(np.float64)),
        notes=(*problems, *accounting.deviations),
    )
    return Results(study, accounting, ratings, tuple(mistakes), tuple(analysed))


def _truth(cases: tuple[Case, ...]) -> Truth:
    counts = np.array([len(case.lesions) for case in cases], dtype=np.intp)
    if not counts.any():
        raise InputError("No diseased case was read by every reader who has finished.")
    lesion_case = np.repeat(np.arange(len(cases)), counts)
    lesions = tuple(str(number + 1) for count in counts for number in range(count))
    return Truth(tuple(case.name for case in cases), lesions, lesion_case, 1 / counts[lesion_case])
