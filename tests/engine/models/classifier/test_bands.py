import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lesionlens.engine.models import catalog
from lesionlens.engine.models.classifier.bands import Band, Bands, Outcomes
from lesionlens.engine.models.classifier.wording import format_signed

VERSION_1 = Path(__file__).parents[1] / "version-1"
scores = st.lists(st.integers(0, 20).map(lambda n: n / 20), min_size=1, max_size=60)


@given(scores, scores)
def test_low_keeps_the_sensitivity_and_high_the_specificity(positives, others):
    bands = Bands.of(Outcomes(positives=positives, others=others))
    low, high = bands.tallies[Band.LOW], bands.tallies[Band.HIGH]
    assert low.positives == sum(each < bands.low_below for each in positives)
    assert low.positives <= 0.1 * len(positives) + 1e-9
    assert high.lesions - high.positives <= 0.2 * len(others) + 1e-9
    assert sum(each.lesions for each in bands.tallies.values()) == len(positives + others)
    assert sum(each.positives for each in bands.tallies.values()) == len(positives)


def test_the_bands_are_as_wide_as_their_rules_allow():
    rising = np.arange(1, 11) / 20
    bands = Bands.of(Outcomes(positives=rising + 0.1, others=rising))
    assert (bands.low_below, bands.high_above) == pytest.approx((0.2, 0.4))
    assert [str(bands.tallies[band]) for band in Band] == ["1 of 4", "5 of 10", "4 of 6"]


def test_where_the_limits_cross_there_is_no_middle_band():
    bands = Bands.of(Outcomes(positives=[0.8, 0.9], others=[0.1, 0.2]))
    assert bands.low_below == bands.high_above == 0.5
    assert bands.tallies[Band.INDETERMINATE].lesions == 0


def test_the_nearest_are_a_quarter_of_a_small_cohort():
    outcomes = Outcomes.of(np.arange(20) / 20, np.arange(20) >= 10)
    assert [str(outcomes.nearest(at)) for at in (0, 0.5, 1)] == ["0 of 5", "3 of 5", "5 of 5"]


def test_a_version_1_folder_gets_bands_from_its_own_results_only(tmp_path):
    folder = shutil.copytree(VERSION_1, tmp_path / "model")
    bare = catalog.read_model(folder)
    assert bare.card.bands is None
    labels = np.arange(bare.card.training.lesions) % 2
    np.savez(folder / catalog.RESULTS_FILE, labels=labels, probability=[0.2 + 0.6 * labels])
    model = catalog.read_model(folder)
    assert str(model.card.bands.tallies[Band.HIGH]) == "12 of 12"
    assert model.content_hash == bare.content_hash
    np.savez(folder / catalog.RESULTS_FILE, labels=[0, 1], probability=[[0.1, 0.9]])
    assert catalog.read_model(folder).card.bands is None


def test_each_bundled_models_bands_count_its_whole_cohort():
    for card in (model.card for model in catalog.installed_models()):
        assert card.bands == Bands.of(card.outcomes)
        counted = len(card.outcomes.positives), len(card.outcomes.positives + card.outcomes.others)
        assert counted == (card.training.positives, card.training.lesions)


def test_the_released_models_keep_the_hashes_that_locked_studies_name():
    assert {model.name: model.content_hash for model in catalog.retired_models()} == {
        "lung-nodule": "90ce41c00c7a073b",
        "prostate-aggressiveness": "3aa84cd615b94bdb",
        "prostate-significance": "515adaddf4d2fcaf",
    }


@pytest.mark.parametrize("value", [0.0, 0.0004, -0.0004])
def test_no_label_is_a_signed_zero(value):
    assert format_signed(value, 3).lstrip("+−") != "0.000"
