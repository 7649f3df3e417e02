"""An earlier run on the same cohort and folds, to compare a new one with."""

from pathlib import Path

import numpy as np

from lesionlens.engine.cohorts.patch_set import PatchSet
from lesionlens.engine.errors import InputError
from lesionlens.engine.imaging import Floats
from lesionlens.engine.models.catalog import read_model
from lesionlens.engine.training.folds import make_folds
from lesionlens.engine.training.results import OutOfFold
from lesionlens.engine.training.settings import Settings


def probabilities_of(folder: Path, patch_set: PatchSet, settings: Settings) -> Floats:
    """Its (repeats, labelled lesions) out-of-fold probabilities, if they pair with this run's."""
    card, results, rows = read_model(folder).card, OutOfFold.read(folder), patch_set.labelled
    has_seen = card.training.patients.has_seen
    if not (
        np.array_equal(results.rows, rows)
        and np.array_equal(results.labels, patch_set.positive[rows])
        and all(has_seen(patch_set.fingerprints[row]) for row in rows)
    ):
        raise InputError(f"The run in {folder} had other lesions or labels than this cohort's.")
    folds = np.zeros((settings.repeats, len(patch_set)), dtype=np.intp)
    for repeat, own in enumerate(folds):
        for fold in make_folds(patch_set.labels, patch_set.patient_codes, settings, repeat):
            own[fold.outer.held_out] = fold.number
    if not np.array_equal(results.folds, folds[:, rows]):
        raise InputError(
            f"The run in {folder} had other folds. Use the same --folds, --repeats and --seed."
        )
    return results.probability
