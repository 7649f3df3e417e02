"""Exact Shapley values: of the views, in closed form, and of a few channels, by enumeration."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lesionlens.engine.imaging import Floats
from lesionlens.engine.models.classifier.aggregation import Aggregation, view_scores
from lesionlens.engine.models.classifier.card import ClassifierCard


def view_shapley(
    card: ClassifierCard, logits: ArrayLike, aggregation: Aggregation | None = None
) -> tuple[Floats, Floats]:
    """Each class's base value and (..., views, classes) SHAP values, which sum to its score.

    The score is linear in the views, so the value is α · (score − background mean). That is what
    `shap.LinearExplainer` gives, without the seconds that importing shap would cost a click.
    """
    aggregation = aggregation or card.aggregation
    weights, mean = np.array(aggregation.weights), card.background_mean
    return (weights * mean).sum(axis=0), weights * (view_scores(logits, aggregation.space) - mean)


def coalitions(players: int) -> NDArray[np.bool_]:
    """(2 ** players, players): who takes part, from nobody in the first row to all in the last."""
    present: NDArray[np.bool_] = (np.arange(2**players)[:, None] >> np.arange(players)) & 1 == 1
    return present


def shapley_values(worth: ArrayLike) -> Floats:
    """(players,) values, from the worth of each row of `coalitions`."""
    worth = np.asarray(worth, dtype=np.float64)
    players = len(worth).bit_length() - 1
    present = coalitions(players)
    weights = np.array([1 / (players * math.comb(players - 1, size)) for size in range(players)])
    values = np.zeros(players)
    for player in range(players):
        without = np.flatnonzero(~present[:, player])
        gains = worth[without + 2**player] - worth[without]
        values[player] = weights[present[without].sum(axis=1)] @ gains
    return values
