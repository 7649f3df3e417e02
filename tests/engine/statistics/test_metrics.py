import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from scipy.stats import binomtest
from sklearn.metrics import roc_auc_score

from lesionlens.engine.statistics import metrics


def noisy(count, seed=0):
    labels = np.arange(count) % 2
    return labels, labels + np.random.default_rng(seed).normal(size=count)


@given(st.lists(st.tuples(st.integers(0, 1), st.integers(-3, 3))))
def test_auc_equals_scikit_learns_with_ties(lesions):
    labels, scores = np.array([(0, 0), (1, 1), *lesions]).T
    assert metrics.auc(labels, scores) == pytest.approx(roc_auc_score(labels, scores))


def test_repeats_give_the_mean_of_their_aucs_not_the_auc_of_their_mean():
    assert metrics.auc([0, 1], [[0, 9], [1, 0]]) == 0.5


def test_the_interval_is_as_wide_as_delongs():
    labels, scores = noisy(400)
    wins = scores[labels == 1, None] > scores[labels == 0]
    error = np.sqrt((wins.mean(axis=0).var(ddof=1) + wins.mean(axis=1).var(ddof=1)) / 200)

    interval = metrics.auc_interval(labels, scores, np.arange(400))

    assert interval.high - interval.low == pytest.approx(2 * 1.96 * error, rel=0.08)


def test_copies_of_a_patients_lesion_do_not_narrow_the_interval():
    once = (*noisy(60), np.arange(60))
    fourfold = [np.repeat(part, 4) for part in once]
    assert metrics.auc_interval(*fourfold) == metrics.auc_interval(*once)


def test_a_difference_is_taken_on_the_same_resamples():
    labels, scores = noisy(60)
    difference = metrics.auc_difference(labels, scores, 2 * scores, np.arange(60))
    assert difference == metrics.Interval(0, 0, 0)


def test_doubled_log_odds_have_a_calibration_slope_of_a_half():
    random = np.random.default_rng(0)
    log_odds = random.normal(size=20_000)
    labels = random.random(20_000) < expit(log_odds)
    assert metrics.calibration_slope(labels, expit(2 * log_odds)) == pytest.approx(0.5, abs=0.03)


def test_rates_at_a_threshold():
    labels, called = [1, 1, 1, 1, 0, 0], [True, True, True, False, True, False]
    assert metrics.sensitivity(labels, called) == 0.75
    assert metrics.specificity(labels, called) == 0.5
    assert metrics.brier([1, 0], [0.8, 0.4]) == pytest.approx(0.1)


def test_chance_leads_baselines_that_are_all_below_it():
    labels, wrong = np.array([0, 0, 1, 1]), np.array([[4.0, 2, 3, 1]])
    assert list(metrics.strongest_first(labels, {"wrong": wrong})) == ["chance", "wrong"]
    assert list(metrics.strongest_first(labels, {"wrong": wrong, "fair": -wrong})) == [
        "fair",
        "wrong",
    ]


def test_predictive_values_count_among_those_called_in_every_repeat():
    labels, patients = np.array([1, 1, 0, 0, 0]), np.arange(5)
    called = np.array([[1, 0, 1, 0, 0], [1, 1, 0, 0, 0]], dtype=bool)

    assert metrics.predictive_value(labels, called, patients, of=1).value == 3 / 4
    assert metrics.predictive_value(labels, ~called, patients, of=0).value == 5 / 6
    assert metrics.predictive_value(labels, called & False, patients, of=1) is None


def test_net_benefit_weighs_false_positives_by_the_thresholds_odds():
    labels, probability = [1, 1, 0, 0, 0], [0.9, 0.3, 0.6, 0.25, 0.1]

    benefit = metrics.net_benefit(labels, probability, np.array([0.2, 0.5, 0.95]))

    assert benefit == pytest.approx([(2 - 2 / 4) / 5, (1 - 1) / 5, 0])


@pytest.mark.parametrize("right", [0, 1, 20, 23])
def test_a_share_of_independent_lesions_has_the_exact_binomial_interval(right):
    hits, patients = np.arange(23) < right, np.arange(23)
    exact = binomtest(right, 23).proportion_ci()

    for copies in (1, 4):
        found = metrics.share_interval(hits.repeat(copies), patients.repeat(copies))
        assert (found.low, found.high) == pytest.approx(exact)
