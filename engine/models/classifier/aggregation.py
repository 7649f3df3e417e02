"""From the views' outputs to one probability: no TTA, plain TTA, AugTTA and ClassTTA.

A class's score is Σ α[view, class] · p[view, class] (Shanmugam et al. 2021; Jung et al. 2026).
A calibration turns the difference of the two scores into a probability. Throughout, `logits`
is (..., views, 2), with the positive class last.
"""

from typing import Literal, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from pydantic import NonNegativeFloat

from lesionlens.engine.imaging.geometry import Floats
from lesionlens.engine.models.record import Record

Method: TypeAlias = Literal["single", "mean", "augtta", "classtta"]
Space: TypeAlias = Literal["probabilities", "logits"]

METHOD_NAMES: dict[Method, str] = {
    "single": "Single view",
    "mean": "Plain TTA",
    "augtta": "AugTTA",
    "classtta": "ClassTTA",
}


def sigmoid(log_odds: ArrayLike) -> Floats:
    probability: Floats = np.exp(-np.logaddexp(0, -np.asarray(log_odds, dtype=np.float64)))
    return probability


def log_odds_of(logits: ArrayLike) -> Floats:
    """(...): the positive class's log-odds, which is all that two logits say."""
    return np.diff(np.asarray(logits, dtype=np.float64), axis=-1)[..., 0]


def logits_of(log_odds: ArrayLike) -> Floats:
    """(..., 2): the inverse of `log_odds_of`, up to an offset that changes nothing."""
    return np.asarray(log_odds, dtype=np.float64)[..., None] * (-0.5, 0.5)


def view_scores(logits: ArrayLike, space: Space) -> Floats:
    """(..., views, 2): what the weights multiply.

    Logits are normalised to log-probabilities. Their common offset is arbitrary, and differs
    between the folds' networks, on which the weights are fitted, and the final one.
    """
    normalised: Floats = -np.logaddexp(0, -2 * logits_of(log_odds_of(logits)))
    return np.exp(normalised) if space == "probabilities" else normalised


class Calibration(Record):
    """probability = sigmoid(slope · margin + intercept)."""

    slope: NonNegativeFloat = 1.0
    intercept: float = 0.0


class Aggregation(Record):
    method: Method
    space: Space
    weights: tuple[tuple[NonNegativeFloat, NonNegativeFloat], ...]
    """α: (views, 2)."""
    calibration: Calibration = Calibration()

    def scores(self, logits: ArrayLike) -> Floats:
        """(..., 2): each class's score."""
        scores: Floats = (view_scores(logits, self.space) * self.weights).sum(axis=-2)
        return scores

    def margin(self, logits: ArrayLike) -> Floats:
        """(...): the positive score minus the other. The article decides by its sign."""
        return log_odds_of(self.scores(logits))

    def probability(self, logits: ArrayLike) -> Floats:
        """(...): the calibrated probability of the positive class."""
        return self.calibrated(self.margin(logits))

    def calibrated(self, margin: ArrayLike) -> Floats:
        return sigmoid(self.calibration.slope * np.asarray(margin) + self.calibration.intercept)

    def over(self, kept: ArrayLike) -> Self:
        """With some views only, by (views,) flags. Each class keeps its total weight."""
        weights = np.array(self.weights)
        left = weights * np.asarray(kept, dtype=bool)[:, None]
        left *= weights.sum(axis=0) / np.maximum(left.sum(axis=0), 1e-12)
        return self.model_copy(update={"weights": tuple(map(tuple, left.tolist()))})


def fit_aggregation(
    logits: ArrayLike,
    labels: ArrayLike,
    method: Method,
    *,
    space: Space = "probabilities",
    shrinkage: float = 1.0,
) -> Aggregation:
    """Fit weights, then a calibration, on lesions that the network did not train on.

    `logits` is (n, views, 2) with the untouched view first; `labels` is (n,), 0 or 1.
    `shrinkage` is the precision of a normal prior on α / (1 / views) around 1.
    """
    scores, positive = view_scores(logits, space), np.asarray(labels) == 1
    if positive.all() or not positive.any():
        raise ValueError("An aggregation needs lesions of both classes.")
    count = scores.shape[1]
    if method == "single":
        weights = np.eye(count)[:, [0, 0]]
    elif method == "mean":
        weights = np.full((count, 2), 1 / count)
    else:
        weights = _fit_weights(scores, positive, tied=method == "augtta", shrinkage=shrinkage)
    calibration = fit_calibration(log_odds_of((scores * weights).sum(axis=1)), positive)
    return Aggregation(
        method=method, space=space, weights=weights.tolist(), calibration=calibration
    )


def fit_calibration(margins: ArrayLike, labels: ArrayLike) -> Calibration:
    """Platt's scaling, without class weights, so that it fits the cohort's base rate.

    The slope cannot be negative: a model that ranks backwards answers with the base rate.
    """
    from scipy.optimize import minimize

    margin, positive = np.asarray(margins, dtype=np.float64), np.asarray(labels) == 1
    # Platt's softened targets keep the slope finite when the classes separate.
    target = np.where(positive, 1 - 1 / (positive.sum() + 2), 1 / ((~positive).sum() + 2))
    centre, spread = margin.mean(), max(margin.std(), 1e-9)
    design = np.column_stack([(margin - centre) / spread, np.ones_like(margin)])

    def loss(line: Floats) -> tuple[float, Floats]:
        log_odds = design @ line
        cost = np.logaddexp(0, log_odds) - target * log_odds
        return cost.sum(), (sigmoid(log_odds) - target) @ design

    slope, middle = minimize(loss, [0.0, 0.0], jac=True, bounds=[(0, None), (None, None)]).x
    return Calibration(slope=slope / spread, intercept=middle - slope * centre / spread)


def _fit_weights(scores: Floats, positive: ArrayLike, *, tied: bool, shrinkage: float) -> Floats:
    """(views, 2): α ≥ 0 by class-balanced cross-entropy, from and shrunk toward 1 / views.

    A temperature is fitted alongside, so that α need not grow to make up for timid scores.
    """
    from scipy.optimize import minimize

    target, count = np.asarray(positive, dtype=np.float64), scores.shape[1]
    balance = np.where(target, 0.5 / target.mean(), 0.5 / (1 - target.mean()))
    signed = scores * (-1, 1) / count
    design = signed.sum(axis=2) if tied else signed.reshape(len(scores), -1)

    def loss(free: Floats) -> tuple[float, Floats]:
        sharpness, relative = np.exp(free[0]), free[1:]
        log_odds = sharpness * (design @ relative)
        cost = balance @ (np.logaddexp(0, log_odds) - target * log_odds)
        error = balance * (sigmoid(log_odds) - target)
        gradient = sharpness * (error @ design) + shrinkage * (relative - 1)
        prior = shrinkage * np.square(relative - 1).sum() / 2
        return cost + prior, np.append(error @ log_odds, gradient)

    size = design.shape[1]
    bounds = [(-3.0, 4.0), *[(0.0, None)] * size]
    fitted = minimize(loss, np.append(0.0, np.ones(size)), jac=True, bounds=bounds, tol=1e-12).x
    return np.broadcast_to(fitted[1:].reshape(count, -1) / count, (count, 2))
