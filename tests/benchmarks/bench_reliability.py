"""How often the bundled models withhold a verdict: on other tissue, and on real lesions.

The intensity check's form was chosen on ProstateX-0002's clicks and on the cohort with two channels
swapped, so those figures are optimistic. No click in ProstateX-0015 or ACRIN-042 chose anything.
"""

import numpy as np
import pytest
from scipy import ndimage
from scipy.stats import binomtest

from lesionlens.engine.assessment import assess, predict
from lesionlens.engine.imaging.geometry import as_point
from lesionlens.engine.imaging.loading import open_exam
from lesionlens.engine.lesions.lesion import Lesion
from lesionlens.engine.lesions.outline import outline
from lesionlens.engine.models.catalog import find_model
from lesionlens.engine.models.classifier.novelty import past_limits
from lesionlens.engine.models.classifier.patches import cut_patch
from lesionlens.engine.models.classifier.patches.assumptions import size_doubts
from lesionlens.engine.models.predictor import Predictor
from lesionlens.engine.models.segmenter.gland import with_gland
from tests.support.nodules import held_out_nodules
from tests.support.prostatex import (
    DISCS,
    KNOWN_LESIONS,
    clicks_in,
    read_prostatex,
    with_t2_and_adc_swapped,
)

CLICKS = 40
# What a CT voxel and all its neighbours in the slice must read, in HU.
CT_TISSUES = {"air": (-1030, -960), "bone": (300, 2000), "muscle and organs": (15, 90)}


@pytest.fixture(scope="module")
def prostate():
    return Predictor(find_model("prostate-significance"), "cpu")


@pytest.fixture(scope="module")
def lung():
    return Predictor(find_model("lung-nodule"), "cpu")


@pytest.fixture(scope="module")
def cohort(shared):
    with np.load(shared / "prostate" / "cohort.npz") as file:
        return file["patches"]


@pytest.fixture
def share(figure):
    def record(work, flags, **target):
        count = int(np.sum(flags))
        low, high = binomtest(count, len(flags)).proportion_ci()
        beside = f"{count} of {len(flags)}; 95% CI {low:.0%} to {high:.0%}"
        figure(f"No verdict: {work}", 100 * count / len(flags), "%", beside=beside, **target)

    return record


@pytest.mark.parametrize("study", DISCS)
def test_other_tissue_on_mri(shared, prostate, share, study):
    exam = with_gland(read_prostatex(shared, study))
    for tissue, discs in DISCS[study].items():
        lesions = (Lesion(point_mm=point_mm) for point_mm in clicks_in(exam, discs, CLICKS))
        flags = [bool(assess(prostate, exam, lesion).doubts) for lesion in lesions]
        share(f"{tissue} in {study}", flags, at_least=90)


def test_known_lesions_as_they_are_and_swapped(shared, prostate, share):
    known = [
        (read_prostatex(shared, study), Lesion(point_mm=point_mm))
        for study, points in KNOWN_LESIONS.items()
        for point_mm in points
    ]
    flags = [bool(predict(prostate, with_gland(exam), lesion).doubts) for exam, lesion in known]
    share("the two studies' known lesions", flags, at_most=15)
    swapped = [
        assess(prostate, with_gland(with_t2_and_adc_swapped(exam)), lesion)
        for exam, lesion in known
    ]
    share("those with T2 and ADC swapped", [bool(each.doubts) for each in swapped], at_least=90)


def test_swapped_patches_without_help_from_the_headers(prostate, cohort, share):
    patches = cohort[:, [1, 0, 2]]
    outputs = [prostate.run(patch) for patch in patches]
    distances = prostate.novelty.distances(patches, [output.features for output in outputs])
    logits = [output.logits for output in outputs]
    flags = past_limits(distances, logits, prostate.model.card.reliability)
    share("the cohort's patches with T2 and ADC swapped", flags, at_least=90)


def test_nearby_clicks_on_the_cohort(prostate, cohort, share):
    """The cohort has no images to click in, so its patches are shifted, with mirrored edges."""
    card = prostate.model.card

    def clicked(patch, step):
        planes = zip(patch, card.recipe.channels, strict=True)
        by_px = ((plane, np.multiply(step, 2 / channel.pixel_mm)) for plane, channel in planes)
        shifted = np.array([ndimage.shift(*each, order=0, mode="reflect") for each in by_px])
        return card.aggregation.probability(prostate.run(shifted).logits)

    steps = ((0, 0), (0, 1), (0, -1), (1, 0), (-1, 0))
    spreads = np.std([[clicked(patch, step) for step in steps] for patch in cohort[::3]], axis=1)
    share("training lesions, for clicks 2 mm away alone", spreads > card.reliability.click_spread)


@pytest.mark.parametrize("name", ["prostate-significance", "lung-nodule"])
def test_held_out_lesions(figure, name):
    """Only training has the folds' networks, so it measures this and writes it in the card."""
    card = find_model(name).card
    beside = f"{card.training.lesions} lesions, by the limits that the other folds set"
    work = f"No verdict: held-out lesions of {name}"
    figure(work, 100 * card.validation.withheld, "%", at_most=15, beside=beside)


def test_other_tissue_on_ct(shared, lung, share):
    _, exam = open_exam(shared / "petct" / "ACRIN-042", roles=("ct",))
    ct, random = exam.reference, np.random.default_rng(0)
    for tissue, (low, high) in CT_TISSUES.items():
        inside = ndimage.minimum_filter((ct.data > low) & (ct.data < high), (1, 3, 3))
        voxels = np.unravel_index(random.choice(np.flatnonzero(inside), CLICKS), inside.shape)
        lesions = (outline(exam, as_point(p)) for p in ct.grid.to_patient(np.transpose(voxels)))
        flags = [bool(assess(lung, exam, lesion).doubts) for lesion in lesions]
        share(f"{tissue} in ACRIN-042's CT", flags, at_least=90)


def test_the_recipes_own_checks_on_clicked_nodules(shared, lung, share):
    recipe, flags = lung.model.card.recipe, []
    for nodule in held_out_nodules(shared, every=2):
        if not list(size_doubts(nodule.truth, recipe.diameter_mm)):
            lesion = outline(nodule.exam, nodule.click_mm)
            flags.append(bool(lesion.warnings or cut_patch(nodule.exam, lesion, recipe).doubts))
    share("clicked nodules of 3 to 30 mm, for their outline or surroundings alone", flags)
