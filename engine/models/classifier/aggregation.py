"""From the views' outputs to one probability: no TTA, plain TTA, AugTTA and ClassTTA.

A class's score is Σ α[view, class] · p[view, class] (Shanmugam et al. 2021; Jung et al. 2026).
A calibration turns the scores into probabilities. Throughout, `logits` is (..., views, classes).
The last class is the positive one: a single figure is always of it against the rest.
"""

from typing import Literal, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from pydantic import NonNegativeFloat

from lesionlens.engine.imaging import Floats
from lesionlens.engine.models.record import Record

Method: TypeAlias = Literal["single", "mean", "augtta", "classtta"]
Space: TypeAlias = Literal["probabilities", "logits"]

StoredLogits: TypeAlias = tuple[float, ...] | tuple[tuple[float, ...], ...]
"""One lesion's, as `against_first` gives them."""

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
    """(...): the positive class's log-odds."""
    values = np.asarray(logits, dtype=np.float64)
    log_odds: Floats = values[..., -1] - np.logaddexp.reduce(values[..., :-1], axis=-1)
    return log_odds


def against_first(logits: ArrayLike) -> Floats:
    """(..., views) or (..., views, classes − 1): all that logits say, as it is stored."""
    values = np.asarray(logits, dtype=np.float64)
    others: Floats = values[..., 1:] - values[..., :1]
    return others[..., 0] if others.shape[-1] == 1 else others


def logits_of(stored: ArrayLike, classes: int) -> Floats:
    """The inverse of `against_first`, up to an offset that changes nothing."""
    others = np.asarray(stored, dtype=np.float64)
    return np.insert(others[..., None] if classes == 2 else others, 0, 0, axis=-1)


def _log_softmax(logits: ArrayLike) -> Floats:
    values = np.asarray(logits, dtype=np.float64)
    normalised: Floats = values - np.logaddexp.reduce(values, axis=-1, keepdims=True)
    return normalised


def view_scores(logits: ArrayLike, space: Space) -> Floats:
    """(..., views, classes): what the weights multiply.

    Logits are normalised to log-probabilities. Their common offset is arbitrary, and differs
    between the folds' networks, on which the weights are fitted, and the final one.
    """
    normalised = _log_softmax(logits)
    return np.exp(normalised) if space == "probabilities" else normalised


class Calibration(Record):
    """probabilities = softmax(slope · scores + intercepts), where the first class's is 0."""

    slope: NonNegativeFloat = 1.0
    intercept: float | tuple[float, ...] = 0.0


class Aggregation(Record):
    method: Method
    space: Space
    weights: tuple[tuple[NonNegativeFloat, ...], ...]
    """α: (views, classes)."""
    calibration: Calibration = Calibration()

    def scores(self, logits: ArrayLike) -> Floats:
        """(..., classes): each class's score."""
        scores: Floats = (view_scores(logits, self.space) * self.weights).sum(axis=-2)
        return scores

    def margin(self, logits: ArrayLike) -> Floats:
        """(...): the positive score minus the highest other. The article decides by its sign."""
        scores = self.scores(logits)
        margin: Floats = scores[..., -1] - scores[..., :-1].max(axis=-1)
        return margin

    def probabilities(self, logits: ArrayLike) -> Floats:
        """(..., classes), calibrated."""
        slope, intercepts = self.calibration.slope, np.append(0, self.calibration.intercept)
        return np.exp(_log_softmax(slope * self.scores(logits) + intercepts))

    def probability(self, logits: ArrayLike) -> Floats:
        """(...): that of the positive class."""
        return self.probabilities(logits)[..., -1]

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

    `logits` is (n, views, classes) with the untouched view first; `labels` is (n,), from 0.
    `shrinkage` is the precision of a normal prior on α / (1 / views) around 1.
    """
    scores = view_scores(logits, space)
    _, count, classes = scores.shape
    if len(np.unique(labels)) < 2:
        raise ValueError("An aggregation needs lesions of both classes.")
    truth = np.eye(classes)[np.asarray(labels, dtype=int)]
    if method == "single":
        weights = np.eye(count)[:, [0] * classes]
    elif method == "mean":
        weights = np.full((count, classes), 1 / count)
    else:
        weights = _fit_weights(scores, truth, tied=method == "augtta", shrinkage=shrinkage)
    calibration = _fit_calibration((scores * weights).sum(axis=1), truth)
    return Aggregation(
        method=method, space=space, weights=weights.tolist(), calibration=calibration
    )


def _fit_calibration(scores: Floats, truth: Floats) -> Calibration:
    """Platt's scaling, without class weights, so that it fits the cohort's base rates.

    The slope cannot be negative: a model that ranks backwards answers with the base rates.
    """
    from scipy.optimize import minimize

    classes = truth.shape[1]
    # Platt's softened targets keep the slope finite when the classes separate.
    doubt = 1 / (truth @ truth.sum(axis=0) + classes)[:, None]
    target = truth * (1 - classes * doubt) + doubt
    margins = scores - scores[:, :1]
    centre, spread = margins.mean(axis=0), max(margins.std(axis=0).max(), 1e-9)
    standard = (margins - centre) / spread

    def loss(line: Floats) -> tuple[float, Floats]:
        fitted = _log_softmax(line[0] * standard + np.append(0, line[1:]))
        error = np.exp(fitted) - target
        return -(target * fitted).sum(), np.append((error * standard).sum(), error.sum(axis=0)[1:])

    bounds = [(0, None), *[(None, None)] * (classes - 1)]
    slope, *middles = minimize(loss, np.zeros(classes), jac=True, bounds=bounds).x
    intercepts = middles - slope * centre[1:] / spread
    return Calibration(slope=slope / spread, intercept=intercepts.squeeze().tolist())


def _fit_weights(scores: Floats, truth: Floats, *, tied: bool, shrinkage: float) -> Floats:
    """(views, classes): α ≥ 0 by class-balanced cross-entropy, from and shrunk toward 1 / views.

    A temperature is fitted alongside, so that α need not grow to make up for timid scores.
    """
    from scipy.optimize import minimize

    _, count, classes = scores.shape
    balance = 1 / (classes * truth @ truth.mean(axis=0))[:, None]

    def loss(free: Floats) -> tuple[float, Floats]:
        sharpened, relative = np.exp(free[0]) * scores / count, free[1:].reshape(count, -1)
        summed = (sharpened * relative).sum(axis=1)
        fitted = _log_softmax(summed)
        error = balance * (np.exp(fitted) - truth)
        gradient = np.einsum("nc,nvc->v" if tied else "nc,nvc->vc", error, sharpened).ravel()
        cost = shrinkage * np.square(relative - 1).sum() / 2 - (balance * truth * fitted).sum()
        return cost, np.append((error * summed).sum(), gradient + shrinkage * (free[1:] - 1))

    size = count if tied else count * classes
    bounds = [(-3.0, 4.0), *[(0.0, None)] * size]
    fitted = minimize(loss, np.append(0.0, np.ones(size)), jac=True, bounds=bounds, tol=1e-12).x
    return np.broadcast_to(fitted[1:].reshape(count, -1) / count, (count, classes))
