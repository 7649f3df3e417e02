"""Small generated cohorts, and settings under which a network learns them in a second."""

import numpy as np

from lesionlens.engine.cohorts.about import About
from lesionlens.engine.cohorts.patch_set import UNLABELLED, PatchSet
from lesionlens.engine.models.classifier.recipe import Channel, PatchRecipe
from lesionlens.engine.training.settings import Settings

SIZE_PX = 16


def planted(patients=30, *, signal=0.3, unlabelled=0, roles=("ct", "suv"), seed=0):
    """Two lesions a patient, who has a look of their own and one label.

    Positive lesions are brighter by `signal` in the middle of the last channel.
    """
    random = np.random.default_rng(seed)
    shape = (len(roles), SIZE_PX, SIZE_PX)
    patient = np.repeat(np.arange(patients + unlabelled), 2)
    looks = np.kron(random.random((patients + unlabelled, len(roles), 4, 4)), np.ones((4, 4)))
    patches = 0.2 + 0.3 * looks[patient] + random.normal(0, 0.02, (len(patient), *shape))
    labels = (patient % 3 == 0).astype(np.int64)
    patches[labels == 1, -1, 4:12, 4:12] += signal
    labels[patient >= patients] = UNLABELLED
    channels = tuple(Channel(role=role, pixel_mm=1) for role in roles)
    return PatchSet(
        patches=patches.clip(0, 1).astype(np.float32),
        patients=tuple(f"patient-{seed}-{number}" for number in patient),
        labels=labels,
        classes=("plain", "bright"),
        recipe=PatchRecipe(name="planted", channels=channels, size_px=SIZE_PX, centre="point"),
        about=About(origin="phantom"),
    )


def quick(**changes):
    settings = {
        "backbone": "resnet10t",
        "stages": 1,
        "input_px": SIZE_PX,
        "start": "random",
        "epochs": 6,
        "pretrain_epochs": 2,
        "batch_size": 16,
        "learning_rate": 1e-2,
        "folds": 3,
        "device": "cpu",
    }
    return Settings(**settings | changes)
