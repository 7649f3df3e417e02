"""What a study that was run here can tell beyond its primary figure."""

from collections.abc import Iterable, Iterator
from functools import partial
from math import inf

import numpy as np
from numpy.typing import NDArray

from lesionlens.engine.errors import InputError
from lesionlens.engine.mrmc.accuracy import calls, mean_over_cases
from lesionlens.engine.mrmc.figures_of_merit import jackknife
from lesionlens.engine.mrmc.inference import Estimate, effects_for, infer
from lesionlens.engine.mrmc.jackknife import Jackknife
from lesionlens.engine.mrmc.labels import AS_NAMED, Labels
from lesionlens.engine.mrmc.sections import (
    Measure,
    Section,
    accuracy_section,
    agreement_section,
    cell,
    measures_section,
    numbers,
)
from lesionlens.engine.mrmc.subgroups import groups_of
from lesionlens.engine.reader_study.results import Results
from lesionlens.engine.tables import find_header
from lesionlens.engine.words import counted

_MOST_LEVELS = 5
"""So many distinct numbers are still categories, as grade groups are."""
_EXPLORATORY = "Subgroups are small, and their p-values are not adjusted: take them as exploratory."


def sections(
    results: Results,
    threshold: float | None = None,
    columns: Iterable[str] = (),
    labels: Labels = AS_NAMED,
) -> list[Section]:
    """By default at the plan's threshold. `columns` split the cases, besides the plan's own."""
    plan, ratings = results.study.plan, results.ratings
    threshold = plan.positive_from if threshold is None else threshold
    asked = (find_header(results.study.columns, [name]) or name for name in columns)
    scores = {"highest ratings": np.maximum(ratings.case_ratings, plan.scale.lowest)}
    if results.case_scores:
        scores["case scores"] = results.case_scores.case_ratings
    return [
        accuracy_section(ratings, threshold),
        *_case_scores(results),
        *_changed_decisions(results, threshold, labels),
        _reading_time(results),
        *agreement_section(ratings, threshold, **scores),
        *_by_experience(results),
        *(_by_column(results, name) for name in dict.fromkeys([*plan.subgroups, *asked])),
        *_machine(results),
    ]


def _case_scores(results: Results) -> Iterator[Section]:
    if (scores := results.case_scores) and scores.truth.normal_count:
        measure = Measure("Area under the ROC curve", partial(jackknife, scores, "Wilcoxon"))
        note = f"Readers scored each case as a whole, on {results.study.plan.case_scale}."
        yield measures_section("case_score", "Case scores", scores.modalities, [measure], note)


def _changed_decisions(results: Results, threshold: float, labels: Labels) -> Iterator[Section]:
    ratings, diseased = results.ratings, results.ratings.truth.diseased
    if len(ratings.modalities) < 2 or len(diseased) < 2:
        return
    before, after = calls(ratings, threshold) == diseased
    better, worse = after & ~before, before & ~after
    found_before, found_after = ratings.lesion_ratings >= threshold
    counts = {
        "Cases corrected": better.sum(axis=1),
        "Cases made wrong": worse.sum(axis=1),
        "Lesions gained": (found_after & ~found_before).sum(axis=1),
        "Lesions lost": (found_before & ~found_after).sum(axis=1),
    }
    shares = {
        name: _readers_mean(mean_over_cases(("",), ratings.readers, each[None].astype(float)))
        for name, each in (("corrected", better), ("made_wrong", worse))
    }
    rows = [
        [labels.reader(reader, ratings.readers), *(str(each[n]) for each in counts.values())]
        for n, reader in enumerate(ratings.readers)
    ]
    rows.append(["All", *(str(each.sum()) for each in counts.values())])
    note = (
        f"Of {counted(better.size, 'call')}, a share of {cell(shares['corrected'], 0, 1)} became "
        f"right and {cell(shares['made_wrong'], 0, 1)} wrong (95% CI). In diseased cases "
        f"{better[:, diseased].sum()} became right and {worse[:, diseased].sum()} wrong; in the "
        f"others {better[:, ~diseased].sum()} and {worse[:, ~diseased].sum()}."
    )
    if results.study.plan.design == "counterbalanced":
        note += " The arms were read apart, so some of this would have changed without the model."
    values: dict[str, object] = {name: each.tolist() for name, each in counts.items()}
    values |= {name: numbers(each) for name, each in shares.items()}
    title = "Decisions that changed with the model"
    yield Section("changed_decisions", title, [["Reader", *counts], *rows], note, values)


def _reading_time(results: Results) -> Section:
    ratings, seconds = results.ratings, results.seconds
    in_sequence = results.study.plan.design == "sequential"
    seconds = seconds.cumsum(axis=0) if in_sequence else seconds
    mean = partial(mean_over_cases, ratings.modalities, ratings.readers, seconds)
    medians = ", ".join(
        f"{np.median(own):.0f} s {arm}"
        for arm, own in zip(ratings.modalities, seconds, strict=True)
    )
    note = f"The median was {medians}."
    note += " An aided time includes the unaided reading that came first." * in_sequence
    measure = Measure("Mean seconds a case", mean, most=inf, places=1)
    return measures_section("reading_time", "Reading time", ratings.modalities, [measure], note)


def _by_experience(results: Results) -> Iterator[Section]:
    ratings, fom = results.ratings, results.study.plan.fom
    levels = [results.study.experience.get(reader, "") for reader in ratings.readers]
    if not any(levels):
        return

    def of_readers(members: list[int]) -> Jackknife:
        return jackknife(ratings, fom).of_readers(members)

    title = f"{fom} by the readers' experience"
    try:
        groups = {name: np.flatnonzero(own).tolist() for name, own in groups_of(levels, 2).items()}
    except InputError as error:
        yield Section("experience", title, [], str(error))
        return
    measures = [
        Measure(f"{name} ({counted(len(own), 'reader')})", partial(of_readers, own))
        for name, own in groups.items()
    ]
    note = f"With one reader, the interval holds for that reader alone. {_EXPLORATORY}"
    yield measures_section("experience", title, ratings.modalities, measures, note)


def _by_column(results: Results, column: str) -> Section:
    ratings, fom = results.ratings, results.study.plan.fom
    if column not in results.study.columns:
        known = ", ".join(results.study.columns) or "none"
        raise InputError(f"The cases have no column “{column}”. They have: {known}.")
    cells = [case.columns.get(column, "") for case in results.accounting.cases]
    key, title, healthy = f"by {column}", f"{fom} by {column}", ~ratings.truth.diseased
    try:
        groups = groups_of(cells, _MOST_LEVELS)
    except InputError as error:
        return Section(key, title, [], str(error))
    note = _EXPLORATORY
    if healthy.any() and not any(own[healthy].any() for own in groups.values()):
        groups = {name: own | healthy for name, own in groups.items()}
        note = f"Only diseased cases have a value, so each group has all the others. {note}"

    def of_cases(own: NDArray[np.bool_]) -> Jackknife:
        if not (own & ~healthy).any():
            raise InputError("No case of the group is diseased.")
        return jackknife(ratings.of_cases(own), fom)

    measures = [
        Measure(
            f"{name} ({own.sum()} cases, {(own & ~healthy).sum()} diseased)", partial(of_cases, own)
        )
        for name, own in groups.items()
    ]
    return measures_section(key, title, ratings.modalities, measures, note)


def _machine(results: Results) -> Iterator[Section]:
    ratings, machine, fom = results.ratings, results.machine, results.study.plan.fom
    if machine is None:
        return
    key, title = "standalone", "The machine alone, on the same cases"
    try:
        people, alone = jackknife(ratings, fom), jackknife(machine, fom)
    except InputError as error:
        yield Section(key, title, [], str(error))
        return
    rows, values = [], dict[str, object]()
    for row, name in enumerate(machine.modalities):
        gaps = people.values - alone.values[row], people.left_out - alone.left_out[row]
        behind = Jackknife(people.modalities, people.readers, *gaps)
        by_arm = infer(behind, effects_for(behind)[0]).modalities
        own = _readers_mean(alone.of_modalities([row]))
        rows.append([name, cell(own, 0, 1), *(cell(each, -1, 1) for each in by_arm.values())])
        readers_minus = {arm: numbers(each) for arm, each in by_arm.items()}
        values[name] = {**numbers(own), "readers_minus": readers_minus}
    header = ["", fom, *(f"{arm} readers − it" for arm in ratings.modalities)]
    yield Section(key, title, [header, *rows], " ".join(machine.notes), values)


def _readers_mean(alone: Jackknife) -> Estimate:
    (mean,) = infer(alone, effects_for(alone)[0]).modalities.values()
    return mean
