import pytest

from lesionlens.engine.cohorts.labels import (
    AGGRESSIVENESS,
    SIGNIFICANCE,
    Task,
    read_labels,
    task_of,
    with_scale,
)
from lesionlens.engine.cohorts.patch_set import UNLABELLED
from lesionlens.engine.errors import AmbiguousError, InputError


@pytest.mark.parametrize(
    ("group", "spellings"),
    [
        (1, ["3+3", "3 + 3 = 6", "GG1", "Gleason 6", "isup 1", "2+3"]),
        (2, ["3+4", "Gleason 7 (3+4)", "gg 2", "7a", "Grade group 2", "3+4+5"]),
        (3, ["4+3", "4+3=7", "GG3", "GS 7b", "ISUP grade 3", "GGG 3"]),
        (4, ["4+4", "3+5", "Gleason 8", "GG4"]),
        (5, ["4+5", "5+5=10", "Gleason score 9", "gg5"]),
    ],
)
def test_grades_are_understood_as_typed(group, spellings):
    for task, least in ((SIGNIFICANCE, 2), (AGGRESSIVENESS, 3)):
        assert read_labels(spellings, task).indices == dict.fromkeys(spellings, group >= least)


def test_a_grade_that_does_not_decide_the_task_is_refused():
    labels = ["Gleason 7", "benign", "3"]

    refusals = read_labels(labels, AGGRESSIVENESS).refusals

    assert "3+4 or 4+3" in refusals["Gleason 7"]
    assert "no graded cancer" in refusals["benign"]
    assert "4+3 or GG3" in refusals["3"]
    assert read_labels(labels, SIGNIFICANCE).indices == {"Gleason 7": 1, "benign": 0}


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (["3+4", "4+3", "GG5"], AGGRESSIVENESS.classes),
        (["benign", "3+3", "4+3"], SIGNIFICANCE.classes),
        (["3+3", "3+4"], SIGNIFICANCE.classes),
        (["4+5", "GG3"], ("GG3", "4+5")),
        (["1", "0", "1.0"], ("0", "1")),
        (["10", "2"], ("2", "10")),
        (["1", "-1"], ("-1", "1")),
        (["Mutant", "Wild-type", "WT"], ("Wild-type", "Mutant")),
        (["malignant", "benign"], ("benign", "malignant")),
        (["high grade", "low grade"], ("low grade", "high grade")),
        (["HER2+", "HER2-"], ("HER2-", "HER2+")),
        (["ring", "Disc", "disc"], ("Disc", "ring")),
        (["良性", "悪性"], ("悪性", "良性")),
    ],
)
def test_labels_alone_suggest_two_classes(labels, classes):
    labelling = read_labels([*labels, "", "Unknown"])

    assert labelling.task.classes == classes
    assert set(labelling.indices.values()) == {0, 1, UNLABELLED}
    assert not labelling.refusals


def test_a_guess_at_the_positive_class_is_announced():
    assert "“ring” is taken as the positive class" in read_labels(["ring", "disc"]).note


def test_more_than_two_labels_need_a_choice_which_a_later_cohort_inherits():
    labels = ["T1", "T2", "T3", "T4"]
    with pytest.raises(AmbiguousError, match="--positive"):
        read_labels(labels)
    with pytest.raises(InputError, match="No lesion is labelled “T5”"):
        read_labels(labels, positive=["T5"])

    chosen = read_labels(labels, positive=["t3", "T4"])

    assert chosen.indices == {"T1": 0, "T2": 0, "T3": 1, "T4": 1}
    assert read_labels(labels, task_of(chosen.task.classes)).indices == chosen.indices


def test_a_slip_costs_its_row_and_makes_no_third_class():
    labelling = read_labels(["mutant", "wild type"] * 6 + ["mutnat"])

    assert list(labelling.refusals) == ["mutnat"]


def test_a_bare_number_takes_its_meaning_from_its_column():
    typed = [with_scale("ISUP grade", "1"), with_scale("Gleason score", "8")]

    assert list(read_labels(typed, SIGNIFICANCE).indices.values()) == [0, 1]
    assert read_labels(["0", "1"], Task(("wild type", "mutant"))).indices == {"0": 0, "1": 1}
    assert not read_labels(["1", "2"], SIGNIFICANCE).indices
