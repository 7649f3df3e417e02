from dataclasses import replace

import numpy as np
import pytest

from lesionlens.engine.assessment import assess, examine, predict
from lesionlens.engine.errors import ModelError
from lesionlens.engine.imaging.exam import Exam
from lesionlens.engine.lesions.lesion import Lesion
from lesionlens.engine.lesions.outline import outline
from lesionlens.engine.lesions.shapes import distances_mm
from lesionlens.engine.models.classifier.prediction import Prediction
from lesionlens.engine.models.classifier.recipe import LUNG_NODULE, PROSTATE_CENTRED
from lesionlens.engine.models.predictor import Predictor
from tests.support.models import LAX, write_model
from tests.support.prostatex import KNOWN_LESIONS, with_published_gland
from tests.support.scenes import blob, centred_grid, prostate_exam, volume

ORIGIN = (0.0, 0.0, 0.0)
KNOWN = Lesion(point_mm=KNOWN_LESIONS["ProstateX-0002"][0])


@pytest.fixture
def real(shared):
    return with_published_gland(shared, "ProstateX-0002")


@pytest.fixture
def load(tmp_path):
    def load(*args, origin="patients", **options):
        return Predictor(write_model(tmp_path / "spot", *args, origin=origin, **options), "cpu")

    return load


def test_every_explanation_of_a_real_lesion_adds_up(load, real):
    prediction = predict(load(), real, KNOWN)

    for name in prediction.classes:
        total = prediction.base[name] + sum(prediction.shap[name])
        assert total == pytest.approx(prediction.scores[name], abs=1e-9)
    total = prediction.channel_base + sum(prediction.channels.values())
    assert total == pytest.approx(prediction.scores["bright"], abs=1e-6)
    assert prediction.methods["ClassTTA"] == prediction.positive_probability
    assert prediction.verdict == "bright"
    assert prediction.clicks_tried == 4
    assert Prediction.model_validate_json(prediction.model_dump_json()) == prediction


@pytest.mark.parametrize(("origin", "words"), [("phantom", "on phantoms"), ("untrained", "never")])
def test_weights_that_never_saw_a_patient_refuse_one(load, real, origin, words):
    predictor = load(origin=origin)
    with pytest.raises(ModelError, match=words):
        assess(predictor, real, KNOWN)
    assert "generated phantom" in assess(predictor, replace(real, phantom=True), KNOWN).notes[0]


@pytest.mark.parametrize(
    ("limit", "reason", "known_at_once"),
    [
        ("feature_distance", "unlike the lesions", True),
        ("intensity_distance", "unlike the lesions", True),
        ("view_spread", "small turn or shift", True),
        ("click_spread", "a click 2 mm away", False),
    ],
)
def test_each_limit_withholds_the_verdict_with_its_reason(load, real, limit, reason, known_at_once):
    predictor = load(reliability=LAX.model_copy(update={limit: 1e-9}))
    prediction = predict(predictor, real, KNOWN)
    assert (prediction.reliable, prediction.verdict) == (False, None)
    assert reason in prediction.headline
    assert f"{prediction.positive_probability:.2f}" not in prediction.headline
    assert assess(predictor, real, KNOWN).reliable is not known_at_once


def test_a_model_no_better_than_chance_gives_no_verdict(load, real):
    prediction = assess(load(ci=(0.5, 0.8)), real, KNOWN)
    assert prediction.verdict is None
    assert "no better than chance" in prediction.warnings[0]


def test_a_heat_map_peaks_on_the_planted_spot_in_patient_space(load):
    exam, spot_mm = prostate_exam(radius_mm=-1), (2.5, -2.5, 0)
    grid = exam.reference.grid
    adc = volume(1200 + blob(grid, spot_mm, 1800, sigma_mm=1.5), grid)
    exam = replace(exam, volumes={**exam.volumes, "adc": adc})
    predictor, lesion = load(PROSTATE_CENTRED), Lesion(point_mm=ORIGIN)
    predictor.novelty.mean_patch[:] = np.array([1 / 3, 1 / 5, 0.4])[:, None, None]  # as the exam

    maps = examine(predictor, exam, lesion, assess(predictor, exam, lesion)).heat_maps

    heat = maps["adc"]
    peak_mm = heat.grid.to_patient(np.unravel_index(heat.data.argmax(), heat.data.shape))
    assert np.linalg.norm(peak_mm - spot_mm) < 1.5
    assert (heat.data.max(), heat.data.min() >= 0) == (1, True)
    assert max(maps["t2"].data.max(), maps["dwi"].data.max()) < 0.05


def test_a_ct_model_on_petct_sees_what_it_would_see_without_the_pet(load):
    grid = centred_grid((25, 90, 90), (2, 0.7, 0.7))
    ct = volume(np.where(distances_mm(grid, ORIGIN) <= 5, 30, -850), grid, "HU")
    alone, petct = Exam({"ct": ct}), Exam({"ct": ct, "suv": volume(blob(grid, ORIGIN, 9), grid)})
    predictor = load(LUNG_NODULE)

    first, second = (predict(predictor, exam, outline(exam, ORIGIN)) for exam in (alone, petct))

    assert (second.probability, second.click_range) == (first.probability, first.click_range)
    assert "ignores the PET" in second.notes[0]


def test_no_click_is_tried_for_an_outline_that_owes_nothing_to_one(load):
    exam = prostate_exam()
    imported = replace(outline(exam, ORIGIN), settings=None)
    prediction = predict(load(PROSTATE_CENTRED), exam, imported)
    assert prediction.clicks_tried == 0
    assert "click" not in prediction.movement


def test_doubts_about_an_unseen_ct_outline_are_not_taken_for_the_pet_outlines(load):
    predictor = load(LUNG_NODULE, reliability=LAX)
    grid = centred_grid((40, 90, 90), (1.5, 1.0, 1.0))
    suv, from_centre_mm = volume(blob(grid, ORIGIN, 6), grid), distances_mm(grid, ORIGIN)

    def doubts(hounsfield):
        exam = Exam({"ct": volume(hounsfield, grid), "suv": suv})
        return " ".join(assess(predictor, exam, outline(exam, ORIGIN)).doubts)

    mass = np.where(from_centre_mm < 18, 30.0, -850.0)
    assert doubts(mass).startswith("As outlined on CT: The lesion is 3")
    hilum = np.full(grid.shape, 30.0)
    assert doubts(hilum) == "No sound outline on CT was found for this model."
