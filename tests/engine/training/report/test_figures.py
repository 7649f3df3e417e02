import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from lesionlens.engine.training.report.figures import Scored, figures_of

COUNT = 120
LABELS = np.arange(COUNT) % 2


def scores(separation, seed):
    noise = np.random.default_rng(seed).normal(size=COUNT)
    return 1 / (1 + np.exp(-noise - separation * (LABELS - 0.5)))[None]


def figures(probability, plain, **columns):
    return figures_of(
        Scored(
            labels=LABELS,
            patients=np.arange(COUNT),
            probability=probability,
            called_positive=probability >= 0.5,
            flagged=np.zeros((1, COUNT), dtype=bool),
            baselines={"noise": scores(0, 9), "size": plain},
            columns=columns,
        )
    )


@pytest.mark.parametrize(
    ("model", "baseline", "conclusion"),
    [
        (0, 2, "No better than chance"),
        (3, 0.7, "and than the best plain baseline (size)"),
        (1.5, 1.5, "not shown to be better than a plain baseline (size)"),
        (1.2, 4, "worse than a plain baseline (size)"),
    ],
)
def test_the_conclusion_weighs_chance_and_the_best_baseline(model, baseline, conclusion):
    assert conclusion in figures(scores(model, 1), scores(baseline, 2)).conclusion


def test_splits_score_each_group_and_show_no_ones_own_value():
    probability = scores(1.5, 1)
    sites = ["Oslo"] * 30 + ["OSLO"] * 30 + ["Bern"] * 57 + ["Rome"] * 3
    numbers = [str(48_151_623 + 7919 * n) for n in range(COUNT)]
    names = [f"Doe {n}" for n in range(COUNT)]

    splits = figures(probability, probability, site=sites, record=numbers, name=names).splits

    bern, oslo, rest = splits["site"]
    assert (bern.name, oslo.lesions, rest.name, rest.auc) == ("Bern", 60, "(the rest)", None)
    assert oslo.auc.value == pytest.approx(roc_auc_score(LABELS[:60], probability[0, :60]))
    assert splits["record"][0].name == "1: up to 4.85e+07"
    assert [group.name for group in splits["name"]] == ["(the rest)"]


def test_a_perfect_sensitivity_still_has_its_doubt():
    sensitivity = figures(scores(40, 1), scores(0, 2)).sensitivity

    assert (sensitivity.value, sensitivity.low) == (1, pytest.approx(0.9404, abs=1e-4))


def test_years_are_not_rounded_to_decades_and_an_unknown_one_leaves_the_rest_numbers():
    probability = scores(1.5, 1)
    years = ["Not Collected", *(str(2001 + n % 15) for n in range(1, COUNT))]

    groups = figures(probability, probability, year=years).splits["year"]

    assert (groups[0].name, groups[2].name) == ("1: up to 2006", "3: over 2011")
