"""How far readers agree with each other, whatever the truth."""

import numpy as np

from lesionlens.engine.errors import InputError
from lesionlens.engine.mrmc.inference import ROUNDING_VARIANCE
from lesionlens.engine.mrmc.jackknife import Jackknife
from lesionlens.engine.mrmc.ratings import Floats


def kappa(modalities: tuple[str, ...], scores: Floats) -> Jackknife:
    """Fleiss' κ with quadratic weights, which for calls of 0 and 1 is his plain one.

    `scores` is (modalities, readers, cases). The result has one "reader", the panel, so its
    interval holds for these readers on other cases. It is NaN where all scores are the same.
    """
    _, readers, cases = scores.shape
    if min(readers, cases) < 2:
        raise InputError("Agreement needs two readers and two cases.")
    parts = np.array([scores.var(axis=1, ddof=1), scores.mean(axis=1), (scores**2).mean(axis=1)])
    totals = parts.sum(axis=2, keepdims=True)
    left_out = _from_means((totals - parts) / (cases - 1))
    return Jackknife(modalities, ("panel",), _from_means(totals / cases), left_out[:, None])


def _from_means(means: Floats) -> Floats:
    within, mean, mean_square = means
    overall = mean_square - mean**2
    ratio: Floats = within / np.where(overall > np.sqrt(ROUNDING_VARIANCE), overall, np.nan)
    return 1 - ratio
