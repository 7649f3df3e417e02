"""Small models for tests, made in a fraction of a second."""

import numpy as np
import torch

from lesionlens.engine.models import catalog
from lesionlens.engine.models.classifier.aggregation import fit_aggregation
from lesionlens.engine.models.classifier.card import (
    Architecture,
    Background,
    ClassifierCard,
    Reliability,
    TrainingData,
    Validation,
)
from lesionlens.engine.models.classifier.novelty import Novelty
from lesionlens.engine.models.classifier.recipe import PROSTATEX
from lesionlens.engine.models.classifier.trained_on import TrainedOn
from lesionlens.engine.models.classifier.views import make_views
from lesionlens.engine.models.runtimes.network import Network
from lesionlens.engine.training import run

TINY = Architecture(backbone="test_resnet", stages=2, input_px=16, centre_means=True)
LAX = Reliability(feature_distance=1e6, intensity_distance=1e6, view_spread=1, click_spread=1)


def planted_patches(recipe, count=24, channel=-1):
    """Noise, with a bright centre in one channel of every other patch; and those labels."""
    size, labels = recipe.size_px, np.arange(count) % 2
    shape = (count, len(recipe.channels), size, size)
    patches = np.random.default_rng(0).uniform(0.2, 0.6, shape).astype(np.float32)
    centre = slice(size * 3 // 8, size * 5 // 8)
    patches[labels == 1, channel, centre, centre] += 0.4
    return patches, labels


def write_model(folder, recipe=PROSTATEX, *, origin="phantom", ci=(0.7, 0.9), **card_fields):
    """A model that calls a bright centre in the last channel positive, and doubts no patch."""
    torch.manual_seed(0)
    patches, labels = planted_patches(recipe)
    batch = torch.from_numpy(patches)
    network = Network(TINY, len(recipe.channels)).eval().requires_grad_(False)
    network.standardise_by(batch)
    network.head.weight[:] *= 0.05
    network.head.weight[1, -1 - len(recipe.channels)] = 0.8  # its mean over the central quarter
    views = torch.tensor(np.array([make_views(patch) for patch in patches]))
    logits = network(views.flatten(0, 1)).unflatten(0, views.shape[:2]).numpy()
    fields = {
        "name": folder.name,
        "predicts": "a bright spot",
        "applies_to": "Generated images.",
        "classes": ("plain", "bright"),
        "threshold": 0.5,
        "validation": Validation(
            method="made up for a test", auc=sum(ci) / 2, ci=ci, sensitivity=0.75, specificity=0.7
        ),
        "training": TrainingData(
            description="Noise.",
            lesions=len(labels),
            positives=labels.sum(),
            patients=TrainedOn.of(["P1", "P2"]),
            origin=origin,
        ),
        "architecture": TINY,
        "recipe": recipe,
        "aggregation": fit_aggregation(logits, labels, "classtta"),
        "comparisons": [fit_aggregation(logits, labels, method) for method in ("single", "mean")],
        "reliability": LAX,
        "background": Background.of(logits),
    }
    novelty = Novelty.fit(patches, network.features(batch))
    return run.write_model(folder, ClassifierCard(**fields | card_fields), network, novelty)


def install_only(monkeypatch, **options_by_name):
    """Install models with these options of `write_model`, and hide the bundled ones."""
    root = catalog.user_models_folder()
    monkeypatch.setattr(catalog, "_BUNDLED_FOLDER", root / "absent")
    return [write_model(root / name, **options) for name, options in options_by_name.items()]
