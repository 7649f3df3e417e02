"""Figures of accuracy, with intervals that take the patient as the unit.

`labels` is (n,), 0 or 1, with both present. Scores are (n,), or (repeats, n) from repeated
cross-validation; a figure is then the mean of the repeats' figures.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import minimize
from scipy.special import betaincinv, expit, logit

from lesionlens.engine.imaging import Floats
from lesionlens.engine.statistics import CHANCE

RESAMPLES = 2000
_RESAMPLES_AT_ONCE = 200


@dataclass(frozen=True)
class Interval:
    """A figure and its 95% interval."""

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:.3f} ({self.low:.3f} to {self.high:.3f})"


def auc(labels: ArrayLike, scores: ArrayLike) -> float:
    positive = np.asarray(labels) == 1
    return float(_weighted_aucs(positive, scores, np.ones((1, len(positive))))[0])


def auc_interval(labels: ArrayLike, scores: ArrayLike, patients: ArrayLike) -> Interval:
    return _interval(auc(labels, scores), _resampled_aucs(labels, scores, patients))


def auc_difference(
    labels: ArrayLike, scores: ArrayLike, other: ArrayLike, patients: ArrayLike
) -> Interval:
    """The AUC of `scores` minus that of `other`, both on the same resamples."""
    return _interval(
        auc(labels, scores) - auc(labels, other),
        _resampled_aucs(labels, scores, patients) - _resampled_aucs(labels, other, patients),
    )


def share_interval(hits: NDArray[np.bool_], patients: ArrayLike) -> Interval:
    """Clopper and Pearson's, for as many independent lesions as the patients are worth.

    That is Korn and Graubard's method. Resampling is too sure of a share near 0 or 1.
    """
    by_lesion = np.atleast_2d(hits).mean(axis=0)
    share, patient_of = float(by_lesion.mean()), np.unique(patients, return_inverse=True)[1]
    variance = np.square(np.bincount(patient_of, by_lesion - share) / len(by_lesion)).sum()
    worth = float(patient_of.max() + 1)
    if variance > 0:
        worth = min(share * (1 - share) / variance, len(by_lesion))
    right, wrong = worth * share, worth * (1 - share)
    return Interval(
        share,
        float(betaincinv(right, wrong + 1, 0.025)) if right else 0.0,
        float(betaincinv(right + 1, wrong, 0.975)) if wrong else 1.0,
    )


def mean_interval(values: ArrayLike, patients: ArrayLike) -> Interval:
    by_lesion = np.atleast_2d(np.asarray(values, dtype=np.float64)).mean(axis=0)
    patient_of = np.unique(patients, return_inverse=True)[1]
    sums, counts = np.bincount(patient_of, by_lesion), np.bincount(patient_of)
    random = np.random.default_rng(0)
    draws = (random.integers(len(sums), size=len(sums)) for _ in range(RESAMPLES))
    means = [sums[drawn].sum() / counts[drawn].sum() for drawn in draws]
    return Interval(float(by_lesion.mean()), *np.percentile(means, (2.5, 97.5)).tolist())


def sensitivity(labels: ArrayLike, called_positive: ArrayLike) -> float:
    return float(np.mean(np.asarray(called_positive)[..., np.asarray(labels) == 1]))


def specificity(labels: ArrayLike, called_positive: ArrayLike) -> float:
    return 1 - float(np.mean(np.asarray(called_positive)[..., np.asarray(labels) == 0]))


def predictive_value(
    labels: ArrayLike, called: NDArray[np.bool_], patients: ArrayLike, *, of: int
) -> Interval | None:
    """The share of the lesions `called` as class `of` that have that label. None if none was."""
    if not called.any():
        return None
    truth, whose = (np.broadcast_to(each, called.shape)[called] for each in (labels, patients))
    return share_interval(truth == of, whose)


def net_benefit(labels: ArrayLike, probabilities: ArrayLike, thresholds: Floats) -> Floats:
    """(thresholds,): true positives per lesion, less false ones times the threshold's odds."""
    treated = np.atleast_2d(np.asarray(probabilities))[..., None] >= thresholds
    worth = np.where(np.asarray(labels)[:, None] == 1, 1.0, -thresholds / (1 - thresholds))
    benefit: Floats = (treated * worth).mean(axis=(0, 1))
    return benefit


def brier(labels: ArrayLike, probabilities: ArrayLike) -> float:
    return float(np.mean(np.square(np.asarray(probabilities) - np.asarray(labels))))


def calibration_slope(labels: ArrayLike, probabilities: ArrayLike) -> float | None:
    """The logistic slope of the labels on the predicted log-odds: below 1 is overconfident.

    None where there is no such slope: the probabilities are all alike, or separate the classes.
    """
    target = np.asarray(labels, dtype=np.float64)
    log_odds = logit(np.clip(np.atleast_2d(np.asarray(probabilities)), 1e-6, 1 - 1e-6))
    if any(np.ptp(row) < 1e-6 or auc(labels, row) in (0, 1) for row in log_odds):
        return None
    return float(np.mean([_logistic_slope(row, target) for row in log_odds]))


def _logistic_slope(values: Floats, target: Floats) -> float:
    design = np.column_stack([values - values.mean(), np.ones_like(values)])

    def loss(line: Floats) -> tuple[float, Floats]:
        fitted = design @ line
        return (np.logaddexp(0, fitted) - target * fitted).sum(), (expit(fitted) - target) @ design

    return float(minimize(loss, [1.0, 0.0], jac=True).x[0])


def _interval(value: float, resampled: Floats) -> Interval:
    low, high = np.nanpercentile(resampled, (2.5, 97.5))
    return Interval(value, float(low), float(high))


def _resampled_aucs(labels: ArrayLike, scores: ArrayLike, patients: ArrayLike) -> Floats:
    """(resamples,), NaN where one lacks a class. The same patients give the same resamples."""
    names, patient_of = np.unique(np.asarray(patients), return_inverse=True)
    random, evenly = np.random.default_rng(0), np.full(len(names), 1 / len(names))
    positive = np.asarray(labels) == 1
    parts = []
    for _ in range(RESAMPLES // _RESAMPLES_AT_ONCE):
        draws = random.multinomial(len(names), evenly, _RESAMPLES_AT_ONCE)
        parts.append(_weighted_aucs(positive, scores, draws[:, patient_of].astype(np.float64)))
    return np.concatenate(parts)


def _weighted_aucs(positive: ArrayLike, scores: ArrayLike, counts: Floats) -> Floats:
    """(b,): the Wilcoxon statistic when each lesion counts (b, n) times. Ties score ½."""
    is_positive, aucs = np.asarray(positive), []
    for row in np.atleast_2d(np.asarray(scores, dtype=np.float64)):
        order = np.argsort(row)
        starts = np.unique(row[order], return_index=True)[1]
        positives = np.add.reduceat((counts * is_positive)[:, order], starts, axis=1)
        negatives = np.add.reduceat((counts * ~is_positive)[:, order], starts, axis=1)
        wins = (positives * (negatives.cumsum(axis=1) - negatives / 2)).sum(axis=1)
        pairs = positives.sum(axis=1) * negatives.sum(axis=1)
        aucs.append(wins / np.where(pairs > 0, pairs, np.nan))
    mean: Floats = np.mean(aucs, axis=0)
    return mean


def strongest_first(labels: ArrayLike, baselines: Mapping[str, Floats]) -> dict[str, Floats]:
    """Baselines' scores by falling AUC. If none reaches 0.5, chance leads them."""
    aucs = {name: auc(labels, scores) for name, scores in baselines.items()}
    ranked = {name: baselines[name] for name in sorted(aucs, key=lambda name: -aucs[name])}
    if aucs and max(aucs.values()) < 0.5:
        return {CHANCE: np.zeros_like(next(iter(ranked.values()))), **ranked}
    return ranked
