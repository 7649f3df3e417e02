"""Runs a classifier's views as one batch, on the best device at hand."""

import threading
from dataclasses import dataclass
from functools import partial

import numpy as np

from lesionlens.engine.errors import ModelError
from lesionlens.engine.imaging import Floats
from lesionlens.engine.models.catalog import Model
from lesionlens.engine.models.classifier.card import ClassifierCard
from lesionlens.engine.models.classifier.views import Patches, make_views
from lesionlens.engine.models.graph import cpu_runtime
from lesionlens.engine.models.runtimes import Runtime
from lesionlens.engine.models.runtimes.devices import inference_device
from lesionlens.engine.models.runtimes.guarded import Guarded
from lesionlens.engine.models.weights import Weights, read_weights


@dataclass(frozen=True, eq=False)
class NetworkOutput:
    logits: Floats
    """(views, classes)."""
    features: Floats
    """(width,), of the untouched view."""


class Predictor:
    """A loaded, warmed-up model. Each patch is a batch of its own, so no other can affect it."""

    def __init__(self, model: Model, device: str = "auto") -> None:
        self.model = model
        device = inference_device(device)
        weights = read_weights(model)
        self.novelty = weights.novelty
        self._lock = threading.Lock()
        self.trial = _textured(self.novelty.mean_patch)
        """The patch on which a GPU is checked against the CPU."""
        views, start = self.view_patches(self.trial), partial(_start, model, weights)
        self.guarded = Guarded(start, device, views, partial(_compared, model.card))
        self._outputs(views)

    @property
    def device(self) -> str:
        return self.guarded.device.partition(":")[0]

    @property
    def notice(self) -> str:
        """Set once the GPU has failed or differed, and the CPU has taken over."""
        return self.guarded.notice

    def run(self, patch: Patches) -> NetworkOutput:
        """All views of one (channels, size, size) patch."""
        logits, features = self._outputs(self.view_patches(patch))
        return NetworkOutput(logits, features[0])

    def untouched_logits(self, patches: Patches) -> Floats:
        """(n, classes): the output for (n, channels, size, size) patches, without views."""
        return self._outputs(patches)[0]

    def view_patches(self, patch: Patches) -> Patches:
        return make_views(patch, self.model.card.views)

    def _outputs(self, images: Patches) -> list[Floats]:
        batch = np.ascontiguousarray(images, np.float32)
        with self._lock:
            outputs = [each.astype(np.float64) for each in self.guarded(batch)]
        if not all(np.isfinite(each).all() for each in outputs):
            raise ModelError(f"The model {self.model.name} gave no number for this patch.")
        return outputs


def _start(model: Model, weights: Weights, device: str) -> Runtime:
    if device == "cpu":
        return cpu_runtime(model, weights)
    from lesionlens.engine.models.runtimes.torch_runtime import TorchRuntime, build_network

    return TorchRuntime(build_network(model, weights), device)


def _compared(card: ClassifierCard, logits: Patches) -> Floats:
    """The result; and for each view its logits, of which a probability moves by half at most."""
    return np.vstack([card.aggregation.probabilities(logits), logits / 2])


def _textured(mean_patch: Floats) -> Patches:
    """The mean alone is so smooth and even that all its views are alike."""
    noise = np.random.default_rng(0).normal(0, 0.05, mean_patch.shape)
    return np.clip(mean_patch + noise, 0, 1).astype(np.float32)
