import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from lesionlens.engine.cohorts.patch_set import UNLABELLED
from lesionlens.engine.errors import InputError
from lesionlens.engine.training.folds import check_cohort, make_folds
from lesionlens.engine.training.plan import TrainingPlan
from lesionlens.engine.training.settings import Settings


@st.composite
def cohorts(draw):
    """Down to the fewest patients that `check_cohort` accepts."""
    settings = Settings(
        method="byol",
        folds=draw(st.integers(2, 5)),
        inner_folds=draw(st.none() | st.integers(1, 4)),
        label_fraction=draw(st.sampled_from([0.2, 1.0])),
        seed=draw(st.integers(0, 9)),
    )
    ids = st.integers(0, 25)
    lesions = draw(st.lists(st.tuples(ids, st.integers(UNLABELLED, 1)), max_size=40))
    for label in (0, 1):
        needed = st.sets(ids, min_size=settings.folds, max_size=settings.folds)
        lesions += [(patient, label) for patient in draw(needed)]
    patients, labels = np.array(lesions).T
    assume(len(set(patients[labels != UNLABELLED])) >= 4)
    return labels, np.unique(patients, return_inverse=True)[1], settings


@given(cohorts())
def test_nothing_that_is_fitted_meets_a_test_patient(cohort):
    labels, patients, settings = cohort
    folds = make_folds(labels, patients, settings, repeat=0)

    tested = np.concatenate([fold.outer.held_out for fold in folds])
    assert sorted(tested) == list(np.flatnonzero(labels != UNLABELLED))
    for fold in folds:
        is_tested = np.isin(patients, patients[fold.outer.held_out])
        assert list(fold.pretraining) == list(np.flatnonzero(~is_tested))
        assert not is_tested[fold.outer.training].any()
        for split in fold.inner:
            assert {*split.training, *split.held_out} == set(fold.outer.training)
            assert not set(patients[split.training]) & set(patients[split.held_out])


@given(cohorts())
def test_every_fit_and_every_test_has_both_classes(cohort):
    labels, patients, settings = cohort
    check_cohort(labels, patients, ("no", "yes"), settings.folds)

    for fold in make_folds(labels, patients, settings, repeat=0):
        fitted = np.concatenate([split.held_out for split in fold.inner])
        for rows in (fold.outer.training, fold.outer.held_out, fitted):
            assert set(labels[rows]) == {0, 1}
        assert all(len(split.training) and len(split.held_out) for split in fold.inner)


def test_a_label_fraction_thins_training_but_not_testing_or_pretraining():
    labels, patients = np.arange(500) % 2, np.arange(500)
    whole, fifth = (
        make_folds(labels, patients, Settings(label_fraction=share), 0)[0] for share in (1, 0.2)
    )

    assert np.bincount(labels[fifth.outer.training]).tolist() == [40, 40]
    assert list(fifth.outer.held_out) == list(whole.outer.held_out)
    assert list(fifth.pretraining) == list(whole.pretraining)


def test_repeats_deal_the_patients_anew():
    labels, patients = np.arange(50) % 2, np.arange(50)
    first, second = (make_folds(labels, patients, Settings(), n)[0] for n in (0, 1))
    assert list(first.outer.held_out) != list(second.outer.held_out)


@pytest.mark.parametrize(
    ("settings", "networks"),
    [
        (Settings(), 5 + 10 + 1),
        (Settings(inner_folds=2), 5 + 5 + 1),
        (Settings(repeats=3), 3 * 15 + 1),
        # Pretrained without another fold each, BYOL's inner networks cannot be shared.
        (Settings(method="byol"), 6 + 5 + 20 + 1),
    ],
)
def test_a_network_that_two_folds_need_is_trained_once(settings, networks):
    assert len(TrainingPlan.of(np.arange(100) % 2, np.arange(100), settings).jobs) == networks


def test_too_few_patients_are_refused_with_the_way_out():
    with pytest.raises(InputError, match=r"“mutant” has 3\. Label more patients, or use 3 folds"):
        check_cohort([0] * 5 + [1] * 6, list("abcdeffgghh"), ("wild type", "mutant"), 5)
