from dataclasses import replace

import numpy as np
import pytest

from lesionlens.engine.cohorts.plain_features import clinical_features
from lesionlens.engine.cohorts.plan import CohortOptions
from lesionlens.engine.cohorts.preparing import prepare
from lesionlens.engine.cohorts.presets import PRESETS
from lesionlens.engine.cohorts.source import CohortSource
from lesionlens.engine.errors import InputError
from lesionlens.engine.statistics.metrics import auc
from lesionlens.engine.training.baselines import (
    CLINICAL,
    COMBINED,
    RADIOMICS,
    baseline_scores,
    clinical_models,
)
from lesionlens.engine.training.folds import make_folds
from lesionlens.engine.training.settings import Settings
from tests.support.cohorts import nifti_cohort
from tests.support.patch_sets import planted


def out_of_fold_aucs(patch_set, fit=baseline_scores):
    scores = {}
    for fold in make_folds(patch_set.labels, patch_set.patient_codes, Settings(), 0):
        for name, own in dict(fit(patch_set, fold.outer)).items():
            scores.setdefault(name, np.zeros(len(patch_set)))[fold.outer.held_out] = own
    return {name: auc(patch_set.positive, own) for name, own in scores.items()}


def test_pooling_the_folds_does_not_weaken_a_column_of_two_values():
    patch_set = planted(60)
    hospital = np.random.default_rng(0).random(len(patch_set)) < 0.3 + 0.35 * patch_set.labels

    aucs = out_of_fold_aucs(replace(patch_set, clinical={"site": np.eye(2)[hospital * 1]}))

    assert aucs["site alone"] == pytest.approx(auc(patch_set.labels, hospital))


def test_the_radiomics_model_finds_a_signal_among_many_features_and_none_in_noise():
    patch_set, random = planted(60), np.random.default_rng(0)
    noise = random.normal(size=(len(patch_set), 175))
    noise[random.random(noise.shape) < 0.02] = np.nan
    signal = np.exp(noise + np.outer(patch_set.labels, np.arange(175) < 20))

    assert out_of_fold_aucs(replace(patch_set, radiomics=signal))[RADIOMICS] > 0.9
    assert out_of_fold_aucs(replace(patch_set, radiomics=noise))[RADIOMICS] < 0.65


def test_a_network_adds_to_the_clinical_columns_what_they_lack():
    patch_set, random = planted(60), np.random.default_rng(0)
    age, network = patch_set.labels + random.normal(size=(2, len(patch_set)))
    probability = 1 / (1 + np.exp(-network))

    aucs = out_of_fold_aucs(
        replace(patch_set, clinical={"age": age[:, None]}),
        lambda own, s: clinical_models(own, s, probability[s.training], probability[s.held_out]),
    )

    assert aucs[COMBINED] > max(aucs[CLINICAL], auc(patch_set.labels, network)) + 0.03


def test_a_pet_cohort_has_suvmax_even_where_the_network_reads_ct_alone(tmp_path):
    table = nifti_cohort(tmp_path, ["no", "yes", ""])

    patch_set = prepare(CohortOptions(CohortSource(table), channels=("ct",))).patch_set

    assert np.exp(patch_set.baselines["SUVmax alone"][:2, 0]) == pytest.approx([4.6, 16], rel=0.2)
    assert patch_set.radiomics.shape == (3, 350)
    assert np.isnan(patch_set.radiomics).all(axis=1).tolist() == [False, False, True]


def test_the_central_adc_is_the_public_cohorts_strongest_baseline(shared):
    patch_set = prepare(CohortOptions(CohortSource(shared / "prostate" / "cohort.npz"))).patch_set

    aucs = out_of_fold_aucs(patch_set)

    assert aucs["central ADC alone"] == pytest.approx(0.75, abs=0.015)
    assert aucs["mean intensities"] < aucs["central ADC alone"]


def test_a_rare_value_does_not_put_the_folds_on_two_scales():
    patch_set = planted(60)
    values = np.arange(len(patch_set)) // 2 % 12.0
    values[0] = 12
    with_column = replace(patch_set, clinical={"stage": values[:, None]})

    for fold in make_folds(patch_set.labels, patch_set.patient_codes, Settings(), 0):
        assert np.ptp(dict(baseline_scores(with_column, fold.outer))["stage alone"]) < 0.5


def test_the_radiomics_model_knows_which_lesions_were_too_small_for_features():
    patch_set, random = planted(60), np.random.default_rng(0)
    radiomics = random.normal(size=(len(patch_set), 10))
    radiomics[(patch_set.labels == 0) & (random.random(len(patch_set)) < 0.7)] = np.nan

    assert out_of_fold_aucs(replace(patch_set, radiomics=radiomics))[RADIOMICS] > 0.75


def test_a_column_of_numbers_stays_one_beside_an_unknown_and_is_refused_beside_other_words():
    options = CohortOptions(CohortSource(), baseline_columns=("age",))
    ages = [str(age) for age in range(50, 80)]

    (age,) = clinical_features(options, {"age": [*ages, "Not Collected"]})["age"].T

    assert age == pytest.approx([*range(50, 80), np.nan], nan_ok=True)
    with pytest.raises(InputError, match="also “>89”"):
        clinical_features(options, {"age": [*ages, ">89"]})


def test_hospitals_that_are_numbered_have_no_order():
    options = CohortOptions(CohortSource(), PRESETS["egfr"])

    assert clinical_features(options, {"site": ["1", "2", "3"]})["site"] == pytest.approx(np.eye(3))
