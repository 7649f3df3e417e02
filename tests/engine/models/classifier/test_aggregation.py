import itertools
import math

import numpy as np
import pytest
import shap
from hypothesis import given
from hypothesis import strategies as st

from lesionlens.engine.models.classifier.aggregation import (
    Aggregation,
    fit_aggregation,
    logits_of,
    sigmoid,
    view_scores,
)
from lesionlens.engine.models.classifier.card import Background, ClassifierCard
from lesionlens.engine.models.classifier.shapley import coalitions, shapley_values, view_shapley

SPACES = ["probabilities", "logits"]


def by_every_order(worth, players):
    """Shapley's own definition: a player's mean gain over all orders of joining."""
    values = np.zeros(players)
    for order in itertools.permutations(range(players)):
        for place, player in enumerate(order):
            values[player] += worth(order[: place + 1]) - worth(order[:place])
    return values / math.factorial(players)


def cohort(count, seed):
    """Five noisy views, of which the last points the wrong way with confidence."""
    random = np.random.default_rng(seed)
    labels = (random.uniform(size=count) < 0.3).astype(int)
    log_odds = 0.6 * (2 * labels[:, None] - 1) + random.normal(size=(count, 5))
    log_odds[:, -1] = -3 * (2 * labels - 1) + random.normal(size=count)
    return logits_of(log_odds, 2), labels


def balanced_accuracy(aggregation, logits, labels):
    called = aggregation.margin(logits) > 0
    return (called[labels == 1].mean() + 1 - called[labels == 0].mean()) / 2


@pytest.mark.parametrize("space", SPACES)
def test_shap_values_equal_brute_force_shapley_values(space):
    random = np.random.default_rng(1)
    weights = random.uniform(0, 0.5, (4, 2)).tolist()
    aggregation = Aggregation(method="classtta", space=space, weights=weights)
    background = Background.of(random.normal(size=(150, 4, 2)))
    card = ClassifierCard.model_construct(aggregation=aggregation, background=background)
    logits = random.normal(size=(4, 2))

    base, values = view_shapley(card, logits)

    for side in (0, 1):

        def worth(present, side=side):
            mixed = background.logits
            mixed[:, list(present)] = logits[list(present)]
            return aggregation.scores(mixed)[:, side].mean()

        np.testing.assert_allclose(values[:, side], by_every_order(worth, 4), atol=1e-12)
        assert base[side] == pytest.approx(worth(()))


@given(st.integers(1, 4), st.integers(0, 1000))
def test_enumerated_shapley_values_equal_the_definition(players, seed):
    worth = np.random.default_rng(seed).normal(size=2**players)
    rows = {frozenset(np.flatnonzero(row)): n for n, row in enumerate(coalitions(players))}
    expected = by_every_order(lambda present: worth[rows[frozenset(present)]], players)
    np.testing.assert_allclose(shapley_values(worth), expected, atol=1e-12)


@pytest.mark.parametrize("space", SPACES)
def test_classtta_ignores_a_misleading_view_and_beats_plain_tta(space):
    known, unseen = cohort(300, seed=0), cohort(2000, seed=1)
    classtta, plain = (fit_aggregation(*known, m, space=space) for m in ("classtta", "mean"))

    weights = np.array(classtta.weights)
    assert weights[-1].max() < 0.05 * weights[:-1].min()
    assert balanced_accuracy(classtta, *unseen) > balanced_accuracy(plain, *unseen) + 0.2


def test_augtta_ties_the_classes_weights_and_classtta_does_not():
    tied, free = (
        np.array(fit_aggregation(*cohort(300, 0), m).weights) for m in ("augtta", "classtta")
    )
    assert np.array_equal(*tied.T)
    assert not np.allclose(*free.T)


def test_the_calibration_recovers_true_probabilities():
    random = np.random.default_rng(0)
    margins = random.normal(size=20_000)
    calibration = fit_calibration(margins, random.uniform(size=20_000) < sigmoid(2 * margins - 1))
    assert (calibration.slope, calibration.intercept) == pytest.approx((2, -1), abs=0.08)


def test_a_model_that_ranks_backwards_answers_with_the_base_rate():
    labels = np.arange(400) % 4 == 0
    calibration = fit_calibration(-1.0 * labels, labels)
    assert calibration.slope == 0
    assert sigmoid(calibration.intercept) == pytest.approx(0.25, abs=0.01)


def test_switching_views_off_gives_their_weight_to_the_rest():
    aggregation = Aggregation(method="mean", space="probabilities", weights=[(0.25, 0.25)] * 4)
    logits = logits_of([1.0, 1.0, -5.0, 7.0], 2)
    assert aggregation.over([1, 1, 0, 0]).scores(logits)[1] == pytest.approx(sigmoid(1))


def fit_calibration(margins, labels):
    logits = logits_of(np.asarray(margins)[:, None], 2)
    return fit_aggregation(logits, labels, "single", space="logits").calibration


def test_three_classes_are_calibrated_each_to_its_own_share():
    random = np.random.default_rng(0)
    labels = random.choice(3, 3000, p=(0.6, 0.3, 0.1))
    logits = np.eye(3)[labels][:, None] + random.normal(0, 2, (3000, 4, 3))
    fitted = fit_aggregation(logits, labels, "classtta", space="logits")
    probabilities = fitted.probabilities(logits)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    np.testing.assert_allclose(probabilities.mean(axis=0), np.bincount(labels) / 3000, atol=0.005)
    assert np.mean(probabilities.argmax(axis=1) == labels) > 0.68


@pytest.mark.parametrize("classes", [2, 4])
def test_shap_values_equal_those_of_the_shap_library(classes):
    random = np.random.default_rng(2)
    weights, logits = random.uniform(0, 0.5, (5, classes)), random.normal(size=(3, 5, classes))
    aggregation = Aggregation(method="classtta", space="logits", weights=weights.tolist())
    background = Background.of(random.normal(size=(150, 5, classes)))
    card = ClassifierCard.model_construct(aggregation=aggregation, background=background)
    base, values = view_shapley(card, logits)
    for n in range(classes):
        cohort = view_scores(card.background.logits, card.aggregation.space)[..., n]
        explainer = shap.LinearExplainer((weights[:, n], 0.0), (cohort.mean(0), np.cov(cohort.T)))
        own = view_scores(logits, "logits")[..., n]
        np.testing.assert_allclose(values[..., n], explainer.shap_values(own), atol=1e-9)
        assert base[n] == pytest.approx(explainer.expected_value)
