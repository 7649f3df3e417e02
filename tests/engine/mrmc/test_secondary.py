import itertools
import re
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from scipy import stats

from lesionlens.engine.errors import InputError
from lesionlens.engine.mrmc import analyse, simulate, write_ratings
from lesionlens.engine.mrmc.accuracy import false_marks_per_case, lesion_sensitivity
from lesionlens.engine.mrmc.agreement import kappa
from lesionlens.engine.mrmc.inference import infer
from lesionlens.engine.mrmc.power import Assumptions, PlannedStudy, power
from lesionlens.engine.mrmc.subgroups import groups_of

RATINGS = simulate({"unaided": 1.2, "aided": 1.7}, readers=3, cases=24)


def without(case):
    return RATINGS.of_cases(np.arange(24) != case)


def test_some_cases_give_what_the_jackknife_gives_without_the_others():
    left_out = analyse(RATINGS).jackknife.left_out
    for case in (0, 7, 23):
        assert analyse(without(case)).values == pytest.approx(left_out[..., case])


def test_lesions_and_false_marks_are_counted_and_left_out_by_whole_cases():
    found, false = lesion_sensitivity(RATINGS, 1), false_marks_per_case(RATINGS, 1)
    for case in (0, 5, 11):
        rest, marks = without(case), without(case).false_marks
        assert found.left_out[..., case] == pytest.approx((rest.lesion_ratings >= 1).mean(axis=2))
        own = (marks.modality == 1) & (marks.reader == 2) & (marks.rating >= 1)
        assert false.left_out[1, 2, case] == pytest.approx(own.sum() / 23)
    assert found.values == pytest.approx((RATINGS.lesion_ratings >= 1).mean(axis=2))


@pytest.mark.parametrize(
    ("measure", "true"),
    [
        (lesion_sensitivity, stats.norm.sf(1, 1.2, 1.05**0.5)),
        (false_marks_per_case, 1.3 * stats.norm.sf(1)),
    ],
)
def test_their_intervals_hold_the_simulations_true_value(measure, true):
    studies = (simulate({"only": 1.2}, readers=5, cases=80, seed=seed) for seed in range(400))
    intervals = (infer(measure(each, 1)).modalities["only"].interval for each in studies)
    assert 0.92 <= np.mean([low <= true <= high for low, high in intervals]) <= 0.98


@pytest.mark.parametrize("levels", [2, 5])
def test_kappa_is_that_of_its_definition_with_each_case_left_out(levels):
    def defined(scores):
        pairs = itertools.combinations(scores, 2)
        observed = np.mean([(a - b) ** 2 for a, b in pairs])
        return 1 - observed / np.mean(np.subtract.outer(scores, scores) ** 2)

    random = np.random.default_rng(0)
    scores = np.maximum(*random.integers(levels, size=(2, 4, 30)).astype(float))
    scores[1] = scores[0]
    found = kappa(("a",), scores[None])
    assert found.values[0, 0] == pytest.approx(defined(scores))
    assert found.left_out[0, 0, 9] == pytest.approx(defined(np.delete(scores, 9, axis=1)))
    assert np.isnan(kappa(("a",), np.ones((1, 3, 4))).values).all()


def test_numbers_are_split_at_their_median_and_words_ignore_case():
    def members(*cells):
        return {name: np.flatnonzero(own).tolist() for name, own in groups_of(cells, 2).items()}

    assert members("4,5", "", "12", "7") == {"≤ 7": [0, 3], "> 7": [2]}
    assert members("1", "2", "9", "9", "9") == {"≤ 2": [0, 1], "> 2": [2, 3, 4]}
    assert members("GE", "ge", "", "Siemens") == {"GE": [0, 1], "Siemens": [3]}
    with pytest.raises(InputError, match="9 values"):
        members(*"abcdefghi")


def test_the_assumed_variance_of_an_area_is_that_of_simulated_studies():
    random, shift = np.random.default_rng(0), 2**0.5 * stats.norm.ppf(0.8)
    diseased, others = random.normal(shift, 1, (3000, 30, 1)), random.normal(0, 1, (3000, 1, 70))
    assumed = Assumptions(fom=0.8, diseased_share=0.3).components.var / 100
    assert 1 <= assumed / (diseased > others).mean(axis=(1, 2)).var() <= 1.4


def test_power_from_assumptions_is_that_of_the_paired_t_test_where_readers_share_nothing():
    assumed = Assumptions(r1=0.6, r2_minus_r3=0, gain_sd=0.04)
    sd = (0.04**2 + 2 * 0.4 * assumed.components.var / 120) ** 0.5
    critical, shift = stats.t.isf(0.025, 7), 0.05 / sd * 8**0.5
    found = power(assumed, PlannedStudy(readers=8, cases=120, effect_size=0.05))
    assert found.power == pytest.approx(stats.nct.sf(critical, 7, shift), abs=1e-4)
    with pytest.raises(InputError, match="less than 1"):
        Assumptions(r1=0.8, r2_minus_r3=0.2)


@pytest.fixture
def folder(tmp_path):
    named = replace(RATINGS, readers=("Ann", "Bo", "Cy"))
    write_ratings(named, tmp_path / "ratings")
    return tmp_path / "ratings"


def test_the_command_adds_lesion_figures_and_agreement_at_a_threshold(cli, folder):
    found = cli("mrmc", folder, "--threshold", 1, "--json").json["secondary"]
    aided = found["accuracy"]["Lesion sensitivity"]["aided"]
    assert aided["estimate"] == pytest.approx((RATINGS.lesion_ratings[1] >= 1).mean())
    assert aided["ci_lower"] < aided["estimate"] < aided["ci_upper"]
    assert -1 < found["agreement"]["κ of the calls"]["aided"]["estimate"] < 1


def test_a_figure_has_the_names_width_and_format_that_a_journal_asks_for(cli, folder, tmp_path):
    options = "--rename", "aided=With AI", "--anonymise", "--width", 85, "--dpi", 200
    for name in ("a.svg", "a.pdf", "a.tif", "a.tif"):
        assert cli("mrmc", folder, "--figure", tmp_path / name, *options).status == 0
    texts = re.findall(r"<!-- (.*?) -->", (tmp_path / "a.svg").read_text())
    area = analyse(RATINGS).values[1].mean()
    assert any(each.startswith(f"With AI: wAFROC {area:.2f} (") for each in texts)
    assert "Reader 3" in texts and "Cy" not in texts and "With AI − unaided" in " ".join(texts)
    pdf = (tmp_path / "a.pdf").read_bytes()
    assert b"/FontFile2" in pdf and b"/Type3" not in pdf and b"[ 0 0 240.9" in pdf
    with Image.open(tmp_path / "a.tif") as image:
        assert (image.mode, image.width, image.info["dpi"]) == ("RGB", 669, (200, 200))
    assert "no modality 'AI'" in cli("mrmc", folder, "--rename", "AI=x").err
