"""Runs a classifier's views as one batch, on the best device at hand."""

import threading
from dataclasses import dataclass

import numpy as np

from lesionlens.engine.errors import ModelError
from lesionlens.engine.imaging import Floats
from lesionlens.engine.models.catalog import Model
from lesionlens.engine.models.classifier.views import Patches, make_views
from lesionlens.engine.models.graph import cpu_runtime
from lesionlens.engine.models.runtimes import Runtime
from lesionlens.engine.models.runtimes.devices import inference_device, is_out_of_memory
from lesionlens.engine.models.weights import read_weights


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
        self.notice = ""
        """Set once the GPU has failed, as for lack of memory, and the CPU has taken over."""
        self._device = inference_device(device)
        self._weights = read_weights(model)
        self.novelty = self._weights.novelty
        self._lock = threading.Lock()
        self._runtime: Runtime | None = None
        self.run(self.novelty.mean_patch.astype(np.float32))

    @property
    def device(self) -> str:
        return self._device.partition(":")[0]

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
        with self._lock:
            outputs = [each.astype(np.float64) for each in self._guarded(images)]
        if not all(np.isfinite(each).all() for each in outputs):
            raise ModelError(f"The model {self.model.name} gave no number for this patch.")
        return outputs

    def _guarded(self, images: Patches) -> list[Patches]:
        try:
            self._runtime = self._runtime or self._start()
            return self._runtime(np.ascontiguousarray(images, np.float32))
        except RuntimeError as error:
            if self._device == "cpu":
                raise
            # An old card or driver, or an operation that MPS lacks, fails in the same way.
            fault = "ran out of memory" if is_out_of_memory(error) else "cannot run this model"
        self.notice = f"The GPU {fault}, so the model now runs on the CPU."
        self._device, self._runtime = "cpu", None
        return self._guarded(images)

    def _start(self) -> Runtime:
        if self._device == "cpu":
            return cpu_runtime(self.model, self._weights)
        from lesionlens.engine.models.runtimes.torch_runtime import TorchRuntime, build_network

        return TorchRuntime(build_network(self.model, self._weights), self._device)
