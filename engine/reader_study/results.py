"""A study's readings, scored against its truth."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from lesionlens.engine.errors import InputError
from lesionlens.engine.imaging import Point
from lesionlens.engine.mrmc.analysis import Analysis, analyse
from lesionlens.engine.mrmc.curves import CurveKind
from lesionlens.engine.mrmc.figure import Chart
from lesionlens.engine.mrmc.ratings import (
    UNMARKED,
    FalseMarks,
    Floats,
    Ratings,
    Truth,
    of_one_reader,
)
from lesionlens.engine.reader_study.accounting import Accounting, account
from lesionlens.engine.reader_study.copies import gather
from lesionlens.engine.reader_study.plan import Arm
from lesionlens.engine.reader_study.scoring import lesion_hit, score
from lesionlens.engine.reader_study.study import Case, ReaderStudy, Reading
from lesionlens.engine.reader_study.study_file import load_study
from lesionlens.engine.words import counted

MACHINES = ("model alone", "suggestions alone")
_MACHINE_RULE = (
    "Each suggestion is a mark under the study's hit rule. The model alone rates it by its "
    "probability, and lowest where it gives none. The baseline rates it by its own rank score."
)
_WITHHELD = -1.0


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
    """Those that were analysed, each with its reader and case: by reader, then arm, then case."""

    @property
    def seconds(self) -> Floats:
        """(arms, readers, cases)."""
        return self._table([reading.seconds for _, _, reading in self.readings])

    @cached_property
    def case_scores(self) -> Ratings | None:
        """The scores for whole cases, as a study with one rating a case."""
        if self.study.plan.case_scale is None:
            return None
        scores = self._table([reading.case_score or 0 for _, _, reading in self.readings])
        truth = self.ratings.truth
        diseased = np.flatnonzero(truth.diseased)
        where = np.nonzero(np.broadcast_to(~truth.diseased, scores.shape))
        return replace(
            self.ratings,
            truth=Truth(truth.cases, ("1",) * len(diseased), diseased, np.ones(len(diseased))),
            lesion_ratings=scores[..., diseased],
            false_marks=FalseMarks(where[0], where[1], where[2], scores[where]),
            paradigm="ROC",
        )

    @cached_property
    def machine(self) -> Ratings | None:
        """The suggestions as marks, rated by the model and by their own rank score."""
        cases, standalone, plan = self.accounting.cases, self.study.standalone, self.study.plan
        if any(case.key not in standalone for case in cases):
            return None
        hits, misses, first = [], [], 0
        for index, case in enumerate(cases):
            for each in standalone[case.key].suggestions:
                hit = lesion_hit(each.point_mm, case.lesions, plan.hit_rule)
                rated = [_WITHHELD if each.probability is None else each.probability, each.score]
                for row, rating in enumerate(rated if plan.model else rated[1:]):
                    if hit is None:
                        misses.append((row, index, rating))
                    else:
                        hits.append((row, first + hit, rating))
            first += len(case.lesions)
        failed = sum(bool(standalone[case.key].problem) for case in cases)
        notes = [_MACHINE_RULE if plan.model else "The suggestions are scored as marks."]
        notes += [f"It failed on {counted(failed, 'case')}, and so marked nothing."] * bool(failed)
        names = MACHINES if plan.model else MACHINES[1:]
        return of_one_reader(names, self.ratings.truth, hits, misses, notes)

    def chart(self, analysis: Analysis, kind: CurveKind) -> Chart:
        """Deviations name readers and run long, so a figure only counts them."""
        beside = self.machine if analysis.ratings is self.ratings else None
        count = len(self.ratings.notes)
        notes = (f"The study's report lists {counted(count, 'deviation')}.",) * bool(count)
        return Chart(analysis, kind, analyse(beside, analysis.fom) if beside else None, notes)

    def _table(self, values: Sequence[float]) -> Floats:
        shape = len(self.ratings.readers), len(self.ratings.modalities), -1
        return np.array(values, dtype=np.float64).reshape(shape).swapaxes(0, 1)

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
    truth = Truth.of_counts([case.name for case in cases], [len(case.lesions) for case in cases])
    if not truth.lesions:
        raise InputError("No diseased case was read by every reader who has finished.")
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
