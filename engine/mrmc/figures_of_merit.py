"""Figures of merit, and their values with each case left out, in O(n log n).

All six are one statistic: the weighted share of (positive, negative) pairs in which the positive
is rated higher, ties counting a half. They differ in what the positives and negatives are.
"""

from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

import numpy as np

from lesionlens.engine.errors import InputError
from lesionlens.engine.mrmc.jackknife import Jackknife
from lesionlens.engine.mrmc.ratings import Floats, Indices, Ratings

Fom: TypeAlias = Literal["Wilcoxon", "AFROC", "wAFROC", "AFROC1", "wAFROC1", "HrAuc"]
FOMS: tuple[Fom, ...] = get_args(Fom)


@dataclass(frozen=True, eq=False)
class Contest:
    """The two groups of ratings that a figure of merit compares."""

    positives: Floats
    """(modalities, readers, p): ratings of lesions, or of diseased cases."""
    positive_case: Indices
    positive_weight: Floats
    negatives: Floats
    """(modalities, readers, n): at most one rating for each case."""
    negative_case: Indices


def foms_for(ratings: Ratings) -> tuple[Fom, ...]:
    """The figures of merit that suit the data, the usual choice first."""
    if ratings.truth.normal_count == 0:
        return ("wAFROC1", "AFROC1")
    if ratings.paradigm == "ROC":
        return ("Wilcoxon",)
    return ("wAFROC", "AFROC", "wAFROC1", "AFROC1", "HrAuc")


def contest(ratings: Ratings, fom: Fom) -> Contest:
    truth = ratings.truth
    _require_defined(ratings, fom)
    negative_case = np.flatnonzero(~truth.diseased | (fom in ("AFROC1", "wAFROC1")))
    negatives = ratings.false_ratings[..., negative_case]
    if fom in ("Wilcoxon", "HrAuc"):
        cases = np.flatnonzero(truth.diseased)
        positives = ratings.case_ratings[..., cases]
        return Contest(positives, cases, np.ones(len(cases)), negatives, negative_case)
    weight = truth.lesion_weight if fom in ("wAFROC", "wAFROC1") else np.ones(len(truth.lesions))
    return Contest(ratings.lesion_ratings, truth.lesion_case, weight, negatives, negative_case)


def figures_of_merit(ratings: Ratings, fom: Fom) -> Floats:
    """(modalities, readers)."""
    groups = contest(ratings, fom)
    wins, _ = _wins(groups)
    pairs = groups.positive_weight.sum() * len(groups.negative_case)
    values: Floats = wins @ groups.positive_weight / pairs
    return values


def jackknife(ratings: Ratings, fom: Fom) -> Jackknife:
    """The figure of merit, and what it becomes when each case in turn is left out.

    Leaving a case out removes only the pairs that it takes part in, and their score follows from
    each rating's rank in the other group.
    """
    groups, case_count = contest(ratings, fom), len(ratings.truth.cases)
    if min(ratings.truth.diseased_count, len(groups.negative_case)) < 2:
        raise InputError(
            f"A test or interval for {fom} needs at least two diseased and two non-diseased cases. "
            f"There are {ratings.truth.diseased_count} and {ratings.truth.normal_count}."
        )
    wins, losses = _wins(groups)
    weight = groups.positive_weight
    total = wins @ weight

    if fom in ("AFROC1", "wAFROC1"):
        # A diseased case is on both sides: its pairs with itself must be removed only once.
        own = ratings.false_ratings[..., groups.positive_case]
        wins -= (groups.positives > own) + 0.5 * (groups.positives == own)
    removed = np.zeros((*total.shape, case_count))
    removed[..., groups.negative_case] = losses
    for reading in np.ndindex(total.shape):
        removed[reading] += np.bincount(groups.positive_case, wins[reading] * weight, case_count)

    weight_left = weight.sum() - np.bincount(groups.positive_case, weight, case_count)
    negatives = len(groups.negative_case)
    negatives_left = negatives - np.bincount(groups.negative_case, minlength=case_count)
    return Jackknife(
        ratings.modalities,
        ratings.readers,
        total / (weight.sum() * negatives),
        (total[..., None] - removed) / (weight_left * negatives_left),
    )


def _wins(groups: Contest) -> tuple[Floats, Floats]:
    """How many negatives each positive beats, and what weight of positives beats each negative."""
    wins, losses = np.empty_like(groups.positives), np.empty_like(groups.negatives)
    for reading in np.ndindex(wins.shape[:2]):
        both = np.concatenate([groups.positives[reading], groups.negatives[reading]])
        levels, ranks = np.unique(both, return_inverse=True)
        positive_rank, negative_rank = np.split(ranks, [wins.shape[2]])
        negatives_at = np.bincount(negative_rank, minlength=len(levels))
        weight_at = np.bincount(positive_rank, groups.positive_weight, len(levels))
        wins[reading] = (negatives_at.cumsum() - negatives_at / 2)[positive_rank]
        losses[reading] = (weight_at[::-1].cumsum()[::-1] - weight_at / 2)[negative_rank]
    return wins, losses


def _require_defined(ratings: Ratings, fom: Fom) -> None:
    if fom not in FOMS:
        raise InputError(f"There is no figure of merit {fom!r}. Choose from: {', '.join(FOMS)}.")
    if fom == "Wilcoxon" and ratings.paradigm == "FROC":
        raise InputError(
            "Wilcoxon needs one rating a case, but these are free-response data. "
            "Use HrAuc, which rates a case by its highest mark, or wAFROC."
        )
    if ratings.truth.normal_count == 0 and fom not in ("AFROC1", "wAFROC1"):
        raise InputError(
            f"{fom} needs non-diseased cases, and there are none. Use wAFROC1 or AFROC1."
        )
