"""What the dock shows, worked out off the GUI thread."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from lesionlens.engine.mrmc import wording
from lesionlens.engine.mrmc.analysis import Analysis, analyse
from lesionlens.engine.mrmc.curves import (
    Curve,
    CurveKind,
    area_fom,
    average_curves,
    kind_for,
    kinds_for,
    reader_curves,
)
from lesionlens.engine.mrmc.figure import Chart
from lesionlens.engine.mrmc.forest import Forest, forest
from lesionlens.engine.mrmc.formats import read_ratings
from lesionlens.engine.mrmc.labels import AS_NAMED, Labels
from lesionlens.engine.mrmc.ratings import Ratings
from lesionlens.engine.mrmc.sections import Section, accuracy_section, agreement_section
from lesionlens.engine.mrmc.simulation import simulate
from lesionlens.engine.progress import Progress
from lesionlens.engine.reader_study.analyses import sections
from lesionlens.engine.reader_study.file_kinds import COPY_SUFFIX, SUFFIX
from lesionlens.engine.reader_study.results import Results, read_results
from lesionlens.engine.reader_study.summary import planned_sentences


@dataclass(frozen=True, eq=False)
class RatingsOrigin:
    name: str
    ratings: Ratings
    results: Results | None = None
    """Of a study that was run here."""
    path: Path | None = None
    """None for the example."""

    @property
    def unnamed_ratings(self) -> Ratings:
        """With a number for each case, whose own name is often its patient's id."""
        if self.results:
            return self.results.unnamed_ratings
        numbers = range(1, len(self.ratings.truth.cases) + 1)
        return self.ratings.with_case_names([f"Case {number}" for number in numbers])


@dataclass(frozen=True, kw_only=True)
class View:
    """What the user has chosen to see of the ratings."""

    kind: CurveKind
    of_case_scores: bool = False
    threshold: float
    column: str = ""
    """To split the cases by."""
    labels: Labels = AS_NAMED


@dataclass(frozen=True, eq=False)
class Content:
    source: RatingsOrigin
    view: View
    chart: Chart
    readers: list[Curve]
    averages: list[Curve]
    machine: list[Curve]
    forest: Forest
    conclusion: str
    sections: list[Section]

    @property
    def analysis(self) -> Analysis:
        return self.chart.analysis


def example(progress: Progress) -> Content:
    ratings = simulate({"unaided": 1.3, "aided": 1.7}, readers=5, cases=120)
    return _first_content(RatingsOrigin("Simulated example", ratings), progress)


def read_content(path: Path, progress: Progress) -> Content:
    if path.suffix.lower() not in (SUFFIX, COPY_SUFFIX):
        return _first_content(RatingsOrigin(path.name, read_ratings(path), path=path), progress)
    results = read_results(path)
    plan = results.study.plan
    source = RatingsOrigin(plan.title or path.name, results.ratings, results, path)
    return content_of(source, View(kind=kind_for(plan.fom), threshold=plan.positive_from), progress)


def suggestions_content(cohort: Path, progress: Progress) -> Content:
    from lesionlens.engine.cohorts.detection import suggestion_ratings
    from lesionlens.engine.cohorts.plan import CohortOptions
    from lesionlens.engine.cohorts.source import CohortSource

    ratings = suggestion_ratings(CohortOptions(CohortSource(cohort)), progress)
    source = RatingsOrigin("Suggestions on a cohort", ratings, path=cohort)
    return content_of(source, replace(_first_view(ratings), kind="FROC"), progress)


def content_of(source: RatingsOrigin, view: View, progress: Progress) -> Content:
    progress("Analysing the ratings", 0, 0)
    results, kind = source.results, view.kind
    ratings = (view.of_case_scores and results and results.case_scores) or source.ratings
    analysis = analyse(ratings, area_fom(ratings, kind))
    if results:
        chart = results.chart(analysis, kind)
        conclusion = " ".join(planned_sentences(results.study.plan, analysis))
        tables = sections(results, view.threshold, filter(None, [view.column]), view.labels)
    else:
        chart, conclusion = Chart(analysis, kind, notes=ratings.notes), wording.conclusion(analysis)
        tables = [accuracy_section(ratings, view.threshold)]
        tables += agreement_section(ratings, view.threshold)
    curves = reader_curves(ratings, kind)
    machine = reader_curves(chart.machine.ratings, kind) if chart.machine else []
    plot = forest(analysis, view.labels)
    return Content(
        source, view, chart, curves, average_curves(curves), machine, plot, conclusion, tables
    )


def _first_content(source: RatingsOrigin, progress: Progress) -> Content:
    return content_of(source, _first_view(source.ratings), progress)


def _first_view(ratings: Ratings) -> View:
    """With no plan to name a threshold, it is the middle one of the ratings given."""
    given = np.sort(ratings.case_ratings[np.isfinite(ratings.case_ratings)])
    threshold = round(float(given[len(given) // 2]), 2) if len(given) else 0.0
    return View(kind=kinds_for(ratings)[0], threshold=threshold)
