"""What the dock shows, worked out off the GUI thread."""

from dataclasses import dataclass
from pathlib import Path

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
from lesionlens.engine.mrmc.forest import Forest, forest
from lesionlens.engine.mrmc.formats import read_ratings
from lesionlens.engine.mrmc.ratings import Ratings
from lesionlens.engine.mrmc.simulation import simulate
from lesionlens.engine.progress import Progress
from lesionlens.engine.reader_study.results import Results, read_results
from lesionlens.engine.reader_study.study_file import COPY_SUFFIX, SUFFIX
from lesionlens.engine.reader_study.summary import planned_sentences


@dataclass(frozen=True, eq=False)
class RatingsOrigin:
    name: str
    ratings: Ratings
    results: Results | None = None
    """Of a study that was run here."""
    path: Path | None = None

    @property
    def unnamed_ratings(self) -> Ratings:
        """With a number for each case, whose own name is often its patient's id."""
        if self.results:
            return self.results.unnamed_ratings
        numbers = range(1, len(self.ratings.truth.cases) + 1)
        return self.ratings.with_case_names([f"Case {number}" for number in numbers])


@dataclass(frozen=True, eq=False)
class Content:
    source: RatingsOrigin
    kind: CurveKind
    analysis: Analysis
    readers: list[Curve]
    averages: list[Curve]
    forest: Forest
    conclusion: str


def example(progress: Progress) -> Content:
    ratings = simulate({"unaided": 1.3, "aided": 1.7}, readers=5, cases=120)
    return content_of(RatingsOrigin("Simulated example", ratings), None, progress)


def read_content(path: Path, progress: Progress) -> Content:
    if path.suffix.lower() not in (SUFFIX, COPY_SUFFIX):
        return content_of(RatingsOrigin(path.name, read_ratings(path), path=path), None, progress)
    results = read_results(path)
    plan = results.study.plan
    source = RatingsOrigin(plan.title or path.name, results.ratings, results, path)
    return content_of(source, kind_for(plan.fom), progress)


def suggestions_content(cohort: Path, progress: Progress) -> Content:
    from lesionlens.engine.cohorts.detection import suggestion_ratings
    from lesionlens.engine.cohorts.plan import CohortOptions
    from lesionlens.engine.cohorts.source import CohortSource

    ratings = suggestion_ratings(CohortOptions(CohortSource(cohort)), progress)
    return content_of(
        RatingsOrigin("Suggestions on a cohort", ratings, path=cohort), "FROC", progress
    )


def content_of(source: RatingsOrigin, kind: CurveKind | None, progress: Progress) -> Content:
    progress("Analysing the ratings", 0, 0)
    ratings, results = source.ratings, source.results
    kind = kind or kinds_for(ratings)[0]
    analysis = analyse(ratings, area_fom(ratings, kind))
    curves = reader_curves(ratings, kind)
    conclusion = wording.conclusion(analysis)
    if results:
        conclusion = " ".join(planned_sentences(results.study.plan, analysis))
    return Content(
        source, kind, analysis, curves, average_curves(curves), forest(analysis), conclusion
    )
