"""Results as sentences that a paper could use."""

from math import isinf, isnan

from lesionlens.engine.mrmc.analysis import Analysis
from lesionlens.engine.mrmc.figures_of_merit import Fom
from lesionlens.engine.mrmc.inference import (
    EFFECT_NAMES,
    Difference,
    Effects,
    EqualityTest,
    Estimate,
    Inference,
)
from lesionlens.engine.mrmc.labels import AS_NAMED, Labels
from lesionlens.engine.mrmc.noninferiority import NonInferiority
from lesionlens.engine.mrmc.power import MOST_CASES, PlannedStudy, Power
from lesionlens.engine.mrmc.ratings import Ratings
from lesionlens.engine.mrmc.standalone import AiComparison
from lesionlens.engine.words import counted

_FOM_NAMES: dict[Fom, str] = {
    "Wilcoxon": "area under the ROC curve",
    "HrAuc": "area under the highest-rating ROC curve",
}


def fom_name(fom: Fom) -> str:
    return _FOM_NAMES.get(fom, f"{fom} figure of merit")


def decimal(value: float, places: int = 3) -> str:
    return f"{value:z.{places}f}".replace("-", "−")


def p_value(p: float) -> str:
    """More digits near 0.05, where rounding could seem to cross it."""
    if isnan(p):
        return "no p-value"
    if p < 0.001:
        return "p < 0.001"
    return f"p = {p:.{4 if round(p, 3) == 0.05 else 3 if p < 0.1 else 2}f}"


def with_interval(estimate: Estimate, *, share: bool = False) -> str:
    """As in 0.103 (95% CI 0.038 to 0.167). It is a difference, unless it is a `share`."""
    lower, upper = estimate.interval_within(0.0 if share else -1.0)
    if isnan(lower):
        return f"{decimal(estimate.value)} (no interval: the data do not vary)"
    level = f"{100 * (1 - estimate.alpha):g}%"
    return f"{decimal(estimate.value)} ({level} CI {decimal(lower)} to {decimal(upper)})"


def fom_table(analysis: Analysis, labels: Labels = AS_NAMED) -> list[list[str]]:
    """A header, a row for each reader, and the means."""
    readers = analysis.ratings.readers
    names = [*(labels.reader(reader, readers) for reader in readers), "Mean"]
    values = [*analysis.values.T, analysis.values.mean(axis=1)]
    return [
        [analysis.fom, *map(labels.arm, analysis.ratings.modalities)],
        *([name, *map(decimal, row)] for name, row in zip(names, values, strict=True)),
    ]


def legend_entry(analysis: Analysis, modality: str, labels: Labels) -> str:
    """As in "aided: wAFROC 0.87 (0.82–0.91)"."""
    name = "AUC" if analysis.fom in _FOM_NAMES else analysis.fom
    value = analysis.values[analysis.ratings.modality_index(modality)].mean()
    entry = f"{labels.arm(modality)}: {name} {value:.2f}"
    if analysis.primary:
        lower, upper = analysis.primary.modalities[modality].interval_within(0.0)
        entry += "" if isnan(lower) else f" ({lower:.2f}–{upper:.2f})"
    return entry


def design(ratings: Ratings) -> str:
    truth = ratings.truth
    lesions = f", with {counted(len(truth.lesions), 'lesion')}" * (ratings.paradigm == "FROC")
    return (
        f"{counted(len(ratings.readers), 'reader')} and {counted(len(truth.cases), 'case')} "
        f"({truth.diseased_count:,} diseased{lesions})"
    )


def conclusion(analysis: Analysis, effects: Effects | None = None) -> str:
    ratings, name = analysis.ratings, fom_name(analysis.fom)
    inference = analysis.inferences.get(effects) if effects else analysis.primary
    if inference is None:
        plain = zip(ratings.modalities, analysis.values.mean(axis=1), strict=True)
        means = _listed([f"{decimal(value)} for {_named(modality)}" for modality, value in plain])
        return f"With {design(ratings)}, the {name} was {means}. {analysis.problem}".strip()

    mean = "mean " if len(ratings.readers) > 1 else ""
    opening = f"With {design(ratings)}, the {mean}{name} was {_means(inference)}"
    method = f"Obuchowski-Rockette-Hillis method, {EFFECT_NAMES[inference.effects]}"
    test = inference.test
    if test is None:
        return f"{opening} ({method})."
    if isnan(test.p):
        return f"{opening}; no test is possible, since the differences do not vary ({method})."
    verdict = f"{'' if test.p < analysis.alpha else 'not '}statistically significant"
    finding = "the differences among the modalities were"
    if len(inference.differences) == 1:
        gap = inference.differences[0].as_told()
        better = gap.a if gap.estimate.value > 0 else gap.b
        favour = f" in favour of {_named(better)}" if round(gap.estimate.value, 3) else ""
        finding = f"the difference ({_order(gap)}) of {with_interval(gap.estimate)}{favour} was"
    return f"{opening}; {finding} {verdict} ({statistic(test)}, {p_value(test.p)}; {method})."


def statistic(test: EqualityTest) -> str:
    if isnan(test.f):
        return "no test"
    if isinf(test.ddf):
        return f"χ²({test.ndf}) = {test.f * test.ndf:.2f}"
    return f"F({test.ndf}, {round(test.ddf, 1):g}) = {test.f:.2f}"


def difference(gap: Difference) -> str:
    gap = gap.as_told()
    return f"{gap.a} − {gap.b}: {with_interval(gap.estimate)}, {p_value(gap.estimate.p)}"


def accuracy(measure: str, threshold: float, inference: Inference) -> str:
    gaps = "".join(f"; {difference(gap)}" for gap in inference.differences)
    return (
        f"Calling a case at a rating of {threshold:g} or more, the {measure} was "
        f"{_means(inference)}{gaps}."
    )


def non_inferiority(result: NonInferiority) -> str:
    gap = result.difference
    return (
        f"Non-inferiority of {_named(gap.a)} to {_named(gap.b)} at a margin of "
        f"{result.margin:g} was {'' if result.shown else 'not '}shown: the difference "
        f"({_order(gap)}) was {with_interval(gap.estimate)}, one-sided {p_value(result.p)}."
    )


def ai_comparison(comparison: AiComparison, fom: Fom, effects: Effects) -> str:
    gap = comparison.readers_minus_ai(effects)
    return (
        f"The {fom_name(fom)} was {decimal(comparison.fom_ai)} for the AI (reader "
        f"{comparison.ai}) and {with_interval(comparison.readers_mean(effects), share=True)} for "
        f"the {counted(len(comparison.panel.readers), 'other reader')}; readers minus AI was "
        f"{with_interval(gap)}, {p_value(gap.p)} ({EFFECT_NAMES[effects]})."
    )


def sample_size(plan: PlannedStudy, result: Power, effects: Effects) -> str:
    target = f"{plan.target_power:.0%}"
    needed = f"{target} needs more readers: up to {MOST_CASES:,} cases do not reach it"
    if result.cases_for_target is not None:
        needed = f"{target} needs {result.cases_for_target:,} cases"
    return (
        f"{plan.readers} readers and {plan.cases:,} cases have {result.power:.1%} power to detect "
        f"a difference of {plan.effect_size:g}; {needed} ({EFFECT_NAMES[effects]})."
    )


def _means(inference: Inference) -> str:
    means = inference.modalities.items()
    return _listed([f"{with_interval(mean, share=True)} for {_named(of)}" for of, mean in means])


def _order(gap: Difference) -> str:
    return f"{_named(gap.a)} − {_named(gap.b)}"


def _named(modality: str) -> str:
    return f"modality {modality}" if modality.isdecimal() else modality


def _listed(parts: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))
