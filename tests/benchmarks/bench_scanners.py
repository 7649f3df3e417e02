"""The bundled prostate model on the eight patients outside its cohort, and on other scanners.

No other scanner's study with known findings is at hand, so these are altered to imitate one. Their
intensities, but not their findings, helped to make the recipe's rank tables, and the two DICOM
studies set its least signal. So the figures are optimistic.
"""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binomtest

from lesionlens.engine.assessment import predict
from lesionlens.engine.lesions.lesion import Lesion
from lesionlens.engine.lesions.shapes import ball
from lesionlens.engine.models.catalog import find_model
from lesionlens.engine.models.classifier.patches import cut_patch, prepare_exam
from lesionlens.engine.models.classifier.patches.medians import median_in
from lesionlens.engine.models.predictor import Predictor
from lesionlens.engine.models.segmenter.gland import with_gland
from lesionlens.engine.statistics.metrics import auc_interval, mean_interval
from tests.support import scanners
from tests.support.prostatex import (
    EQUALISED,
    KNOWN_LESIONS,
    acquired_dwi,
    published_findings,
    read_prostatex,
)
from tests.support.timing import median_seconds


def small_and_noisy(exam):
    return scanners.with_noisy_adc(scanners.cropped(exam, 120))


def with_adc_times(exam, factor):
    return scanners.with_volume(exam, "adc", data=factor * exam.volumes["adc"].data)


def unlabelled(exam, b_value):
    return scanners.with_volume(scanners.with_computed_b(exam, b_value), "dwi", b_value=None)


# These keep the gland that was found in the study as it is.
CHANGES = {
    "120 mm, noise in the zeros of ADC and DWI": lambda exam: scanners.with_noisy_dwi(
        small_and_noisy(exam)
    ),
    "pixels of 0.35 and 1.1 mm": lambda exam: scanners.with_pixels(exam, t2=0.35, adc=1.1, dwi=1.1),
    "pixels of 0.8 and 2.6 mm": lambda exam: scanners.with_pixels(exam, t2=0.8, adc=2.6, dwi=2.6),
    "computed b2000": lambda exam: scanners.with_computed_b(exam, 2000),
    "computed b800, without its b-value": lambda exam: unlabelled(exam, 800),
    "computed b2000, without its b-value": lambda exam: unlabelled(exam, 2000),
    "ADC 15% lower": lambda exam: with_adc_times(exam, 0.85),
    "ADC 15% higher": lambda exam: with_adc_times(exam, 1.15),
}


@pytest.fixture(scope="module")
def predictor():
    return Predictor(find_model("prostate-significance"), "cpu")


@pytest.fixture(scope="module")
def findings(shared):
    return published_findings(shared)


@pytest.fixture(scope="module")
def exams(shared, findings):
    return {each.study: with_gland(read_prostatex(shared, each.study)) for each in findings}


def predictions(predictor, exams, findings):
    return {
        each: predict(predictor, exams[each.study], Lesion(point_mm=each.point_mm))
        for each in findings
        if each.study in exams
    }


@pytest.fixture(scope="module")
def unaltered(predictor, exams, findings):
    return predictions(predictor, exams, findings)


@pytest.fixture
def compare(predictor, findings, unaltered, figure):
    def record(change, exams, *, by=predictor, before=unaltered, kept=None, move=None):
        after = predictions(by, exams, findings)
        count = sum(each.reliable for each in after.values())
        low, high = binomtest(count, len(after)).proportion_ci()
        beside = f"{count} of {len(after)}; 95% CI {low:.0%} to {high:.0%}"
        figure(
            f"Keep a result: {change}", 100 * count / len(after), "%", at_least=kept, beside=beside
        )
        moves = [after[f].positive_probability - before[f].positive_probability for f in after]
        mean = mean_interval(np.abs(moves), [each.study for each in after])
        beside = f"{mean}; from {min(moves):+.2f} to {max(moves):+.2f}"
        figure(f"Probability moves: {change}", mean.value, "", at_most=move, beside=beside)

    return record


def test_the_patients_outside_the_cohort(exams, findings, unaltered, figure):
    adc = []
    for finding, prediction in unaltered.items():
        image = exams[finding.study].volumes["adc"]
        adc.append(median_in(image, ball(image.grid, finding.point_mm, 3)))
        truth = "significant" if finding.significant else "not significant"
        beside = " ".join([f"Published as {truth}; ADC {adc[-1]:.0f}.", *prediction.doubts])
        place = ", ".join(f"{value:.0f}" for value in finding.point_mm)
        figure(f"{finding.study} at {place}", prediction.positive_probability, "", beside=beside)
    studies, _, truths = zip(*findings, strict=True)
    probabilities = [each.positive_probability for each in unaltered.values()]
    area = auc_interval(truths, probabilities, studies)
    beside = f"{area}; ADC alone: {auc_interval(truths, np.negative(adc), studies)}"
    figure("AUC outside the cohort", area.value, "", beside=beside)


def test_a_small_field_and_an_unmasked_adc(exams, compare):
    altered = {
        study: with_gland(replace(small_and_noisy(exam), gland_source=None))
        for study, exam in exams.items()
    }
    compare("120 mm, noise in ADC's zeros, gland found anew", altered, kept=70, move=0.03)


def test_ranks_within_the_studys_own_volumes(predictor, exams, findings, compare):
    """The baseline: the same weights, with the recipe that cut their cohort."""
    card = predictor.model.card.model_copy(update={"recipe": EQUALISED})
    older = Predictor(replace(predictor.model, card=card), "cpu")
    compare("equalised in place of typical ranks", exams, by=older)
    altered = {study: small_and_noisy(exam) for study, exam in exams.items()}
    before = predictions(older, exams, findings)
    compare("equalised, 120 mm, noise in ADC's zeros", altered, by=older, before=before)


@pytest.mark.parametrize("change", CHANGES)
def test_other_protocols(exams, compare, change):
    compare(change, {study: CHANGES[change](exam) for study, exam in exams.items()}, kept=70)


@pytest.mark.parametrize("b_value", [50, 400])
def test_a_low_b_without_its_b_value(exams, compare, b_value):
    altered = {study: unlabelled(exam, b_value) for study, exam in exams.items()}
    compare(f"computed b{b_value}, without its b-value", altered)


def test_acquired_images_with_their_own_noise(shared, exams, compare):
    b800, unmasked = {}, {}
    for study in KNOWN_LESIONS:
        exam, acquired = exams[study], acquired_dwi(shared, study)
        b800[study] = replace(exam, volumes={**exam.volumes, "dwi": acquired[800]})
        unmasked[study] = scanners.cropped(scanners.unmasked(exam, acquired), 120)
    compare("acquired b800", b800, kept=70)
    compare("acquired b800, an unmasked ADC fitted to it, 120 mm", unmasked, kept=70)


def test_speed(predictor, exams, findings, figure):
    recipe, exam = predictor.model.card.recipe, exams[findings[0].study]
    once = median_seconds(lambda: prepare_exam(replace(exam), recipe), 5)
    figure("Take a study's scale from its gland", 1000 * once, "ms")
    lesion = Lesion(point_mm=findings[0].point_mm)
    figure("Cut a patch", 1000 * median_seconds(lambda: cut_patch(exam, lesion, recipe), 21), "ms")
