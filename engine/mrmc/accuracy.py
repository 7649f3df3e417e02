"""What readers get right and wrong at one threshold, ready for the multi-reader analysis."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lesionlens.engine.errors import InputError
from lesionlens.engine.mrmc.jackknife import Jackknife
from lesionlens.engine.mrmc.ratings import Floats, Ratings


def sensitivity(ratings: Ratings, threshold: float) -> Jackknife:
    """The share of diseased cases with a mark, wherever it is, rated `threshold` or more."""
    found = calls(ratings, threshold)[..., ratings.truth.diseased]
    return _share(ratings, found, "diseased")


def specificity(ratings: Ratings, threshold: float) -> Jackknife:
    """The share of non-diseased cases with no mark rated `threshold` or more."""
    cleared = ~calls(ratings, threshold)[..., ~ratings.truth.diseased]
    return _share(ratings, cleared, "non-diseased")


def lesion_sensitivity(ratings: Ratings, threshold: float) -> Jackknife:
    """The share of lesions found. Whole cases are left out, since their lesions are alike."""
    truth = ratings.truth
    found = np.zeros(ratings.case_ratings.shape)
    where = (slice(None), slice(None), truth.lesion_case)
    np.add.at(found, where, ratings.lesion_ratings >= threshold)  # type: ignore[arg-type]
    lesions = np.bincount(truth.lesion_case)
    return _share(ratings, found[..., truth.diseased], "diseased", lesions[lesions > 0])


def false_marks_per_case(ratings: Ratings, threshold: float) -> Jackknife:
    """Over all cases, diseased or not."""
    marks, counts = ratings.false_marks, np.zeros(ratings.case_ratings.shape)
    np.add.at(counts, (marks.modality, marks.reader, marks.case), marks.rating >= threshold)
    return mean_over_cases(ratings.modalities, ratings.readers, counts)


def mean_over_cases(
    modalities: tuple[str, ...], readers: tuple[str, ...], sums: Floats, counts: ArrayLike = 1
) -> Jackknife:
    """`sums` is (modalities, readers, cases), each over `counts` things in its case."""
    if sums.shape[2] < 2:
        raise InputError("An interval needs two cases.")
    each = np.broadcast_to(counts, sums.shape[2])
    total = sums.sum(axis=2)
    left_out = (total[..., None] - sums) / (each.sum() - each)
    return Jackknife(modalities, readers, total / each.sum(), left_out)


def calls(ratings: Ratings, threshold: float) -> NDArray[np.bool_]:
    """(modalities, readers, cases): whether a mark of any kind is rated `threshold` or more."""
    if not np.isfinite(threshold):
        raise InputError(f"The threshold must be a rating, not {threshold}.")
    return ratings.case_ratings >= threshold


def _share(ratings: Ratings, correct: NDArray[Any], kind: str, counts: ArrayLike = 1) -> Jackknife:
    cases = correct.shape[2]
    if cases < 2:
        raise InputError(f"Sensitivity and specificity need two {kind} cases; there are {cases}.")
    return mean_over_cases(ratings.modalities, ratings.readers, correct.astype(float), counts)
