"""Runs a model's views as one batch, on the best device at hand."""

import copy
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from lesionlens.engine.errors import ModelError
from lesionlens.engine.imaging.geometry import Floats
from lesionlens.engine.models.catalog import Model
from lesionlens.engine.models.classifier.prediction import Patches
from lesionlens.engine.models.cpu_layers import for_cpu
from lesionlens.engine.models.folding import folded
from lesionlens.engine.models.runtimes.devices import choose_device, is_out_of_memory
from lesionlens.engine.models.runtimes.network import Network
from lesionlens.engine.models.runtimes.view_maker import ViewMaker
from lesionlens.engine.models.weights import read_weights

_T = TypeVar("_T")
_Pass: TypeAlias = Callable[[Tensor], Tensor]
_CPU = torch.device("cpu")


@dataclass(frozen=True, eq=False)
class NetworkOutput:
    logits: Floats
    """(views, 2)."""
    features: Floats
    """(width,), of the untouched view."""


class Predictor:
    """A loaded, warmed-up model. Each patch is a batch of its own, so no other can affect it."""

    def __init__(self, model: Model, device: str = "auto") -> None:
        self.model = model
        self.notice = ""
        """Set once the GPU has failed, as for lack of memory, and the CPU has taken over."""
        self._device = choose_device(device)
        weights, recipe = read_weights(model), model.card.recipe
        self.novelty = weights.novelty
        self._example = torch.from_numpy(self.novelty.mean_patch).float()[None]
        self._views = ViewMaker(model.card.views, recipe.size_px)
        self._plain = _AllViews(self._views, folded(weights.network, self._example))
        self._lock = threading.Lock()
        self._on_device = self._plain
        self._pass: _Pass = self._plain.forward
        self._guarded(self._start)

    @property
    def device(self) -> str:
        return self._device.type

    def run(self, patch: Patches) -> NetworkOutput:
        """All views of one (channels, size, size) patch."""
        batch = torch.tensor(patch, dtype=torch.float32)[None]
        packed = self._guarded(lambda: self._pass(batch.to(self._device)).cpu()).double().numpy()
        if not np.isfinite(packed).all():
            raise ModelError(f"The model {self.model.name} gave no number for this patch.")
        logits, features = np.split(packed, [2 * len(self.model.card.views)])
        return NetworkOutput(logits.reshape(-1, 2), features)

    def untouched_logits(self, patches: Patches) -> Floats:
        """(n, 2): the network's output for (n, channels, size, size) patches, without views."""
        batch = torch.tensor(patches, dtype=torch.float32)
        logits = self._guarded(lambda: self._on_device.network(batch.to(self._device)).cpu())
        return np.asarray(logits, dtype=np.float64)

    def view_patches(self, patch: Patches) -> Patches:
        """(views, channels, size, size): the patch as each view sees it."""
        return np.asarray(self._views(torch.tensor(patch)[None])[0], dtype=np.float32)

    def _start(self) -> None:
        example = self._example.to(self._device)
        if self._device == _CPU:
            self._on_device = for_cpu(self._plain, example)
        else:
            self._on_device = copy.deepcopy(self._plain).to(self._device)
        if self._device.type == "cuda":
            self._pass = _replayed(self._on_device, example)
        else:
            self._pass = self._on_device.forward
        self._pass(example).cpu()

    def _guarded(self, work: Callable[[], _T]) -> _T:
        with self._lock, torch.no_grad():
            try:
                return work()
            except RuntimeError as error:
                if self._device == _CPU:
                    if is_out_of_memory(error):
                        raise MemoryError from error
                    raise
                # An old card or driver, or an operation that MPS lacks, fails in the same way.
                fault = "ran out of memory" if is_out_of_memory(error) else "cannot run this model"
            self.notice = f"The GPU {fault}, so the model now runs on the CPU."
            self._device = _CPU
            self._start()
            torch.cuda.empty_cache()
            return work()


class _AllViews(nn.Module):
    """From one patch to its views' logits and its features, packed for a single copy back."""

    def __init__(self, views: ViewMaker, network: Network) -> None:
        super().__init__()
        self.views = views
        self.network = network.to(memory_format=torch.channels_last)

    @torch.inference_mode()
    def forward(self, patch: Tensor) -> Tensor:
        features = self.network.features(self.views(patch)[0])
        return torch.cat([self.network.head(features).flatten(), features[0]])


def _replayed(work: _Pass, example: Tensor) -> _Pass:
    """`work` as a CUDA graph, which launches its hundreds of small kernels as one."""
    given, graph = example.clone(), torch.cuda.CUDAGraph()
    with torch.cuda.device(example.device):
        # cuDNN chooses its kernels in the first passes, which must be off the default stream.
        stream = torch.cuda.Stream()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            for _ in range(3):
                work(given)
        torch.cuda.current_stream().wait_stream(stream)
        # Other threads of the window may use the GPU meanwhile.
        with torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local"):
            result = work(given)

    def replay(patch: Tensor) -> Tensor:
        given.copy_(patch)
        graph.replay()
        return result

    return replay
