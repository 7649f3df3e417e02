"""Whether CoDES tells the nodules' textures apart. BENCH_CLIP names a CLIP model's folder."""

import os
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import bootstrap
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import GroupKFold, cross_val_predict

from lesionlens.engine.descriptors.codes import METHOD_NAMES
from lesionlens.engine.descriptors.pictures import lesion_picture
from lesionlens.engine.descriptors.pool import Pool, find_pool
from tests.support.nodules import all_nodules

RATINGS = {"ground-glass nodule": (1, 2), "part-solid nodule": (3,), "solid nodule": (4, 5)}
CENTRAL_19_MM = (79, 79, 145, 145)
CENTRAL_3_MM = (107, 107, 117, 117)


def picture(nodule, box, *, clicked=False):
    """A part of the dock's picture. The files end at 20 mm, and their edge gives away the size."""
    x, y, _ = nodule.click_mm if clicked else nodule.truth.grid.centre_mm
    return lesion_picture(nodule.exam, (x, y, nodule.click_mm[2])).crop(box)


def by_brightness(nodules, truth, patients):
    """The plain baseline: cut-offs on the grey under the click, fitted on other patients."""
    grey = [[np.mean(picture(each, CENTRAL_3_MM, clicked=True))] for each in nodules]
    cutoffs = LinearDiscriminantAnalysis(priors=np.full(len(RATINGS), 1 / len(RATINGS)))
    return cross_val_predict(cutoffs, grey, truth, groups=patients, cv=GroupKFold(5))


def balanced(scores, truth, patients):
    """The mean of the classes' mean scores, and its 95% interval from resampling patients."""
    names, patient = np.unique(patients, return_inverse=True)
    sums, counts = np.zeros((2, len(names), len(RATINGS)))
    np.add.at(sums, (patient, truth), scores)
    np.add.at(counts, (patient, truth), 1)

    def mean(drawn):
        return np.mean(sums[drawn].sum(axis=0) / counts[drawn].sum(axis=0))

    everyone = np.arange(len(names))
    low, high = bootstrap([everyone], mean, method="percentile", random_state=0).confidence_interval
    return 100 * mean(everyone), f"{100 * low:.1f} to {100 * high:.1f}"


@pytest.mark.skipif("BENCH_CLIP" not in os.environ, reason="BENCH_CLIP names no CLIP model")
def test_texture_ratings(shared, figure):
    from lesionlens.engine.descriptors.encoder import Encoder

    nodules = all_nodules(shared)
    patients = [each.patient for each in nodules]
    class_of = {rating: at for at, ratings in enumerate(RATINGS.values()) for rating in ratings}
    truth = np.array([class_of[each.texture] for each in nodules])

    encoder, pool = Encoder(Path(os.environ["BENCH_CLIP"])), find_pool("lung-nodule")
    descriptors = {name: pool.descriptors[name] for name in RATINGS}
    prompts = tuple(pool.prompts[pool.index_of(name)] for name in RATINGS)
    bank = encoder.bank(Pool("textures", descriptors, prompts))
    images = encoder.embed_pictures(nodules, lambda each: picture(each, CENTRAL_19_MM))
    answers = {METHOD_NAMES[name]: bank.predict(images, name) for name in ("clip", "cupl", "codes")}
    answers["Brightness under the click"] = by_brightness(nodules, truth, patients)

    for name, answer in answers.items():
        value, interval = balanced(answer == truth, truth, patients)
        right = (
            f"{np.sum(answer[truth == at] == at)} of {np.sum(truth == at)} {texture}s"
            for at, texture in enumerate(RATINGS)
        )
        beside = f"{interval}; chance is 33.3; right on {', '.join(right)}"
        figure(f"Balanced accuracy of texture: {name}", value, "%", beside=beside)
