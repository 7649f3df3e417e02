"""Runs a classifier's network in torch, on a GPU or where ONNX cannot express it."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from lesionlens.engine.errors import ModelError
from lesionlens.engine.models.catalog import Model
from lesionlens.engine.models.runtimes.network import Network
from lesionlens.engine.models.weights import Weights, misfit

_MOST_BEFORE_CUTTING = 200_000_000
"""A backbone is built whole and then cut, so it may have more weights than its file does."""

_Pass: TypeAlias = Callable[[Tensor], tuple[Tensor, Tensor]]


def build_network(model: Model, weights: Weights) -> Network:
    """In float32 and evaluation mode, on the CPU."""
    card = model.card
    most = max(2 * sum(array.size for array in weights.network.values()), _MOST_BEFORE_CUTTING)
    try:
        channels, classes = len(card.recipe.channels), len(card.classes)
        network = Network(card.architecture, channels, classes, most_weights=most)
        network.load_state_dict({name: torch.tensor(a) for name, a in weights.network.items()})
    except ModelError as error:
        raise ModelError(f"The model in {model.folder} cannot be built. {error}") from error
    except (RuntimeError, ValueError, AssertionError) as error:
        raise misfit(model) from error
    return network.eval().requires_grad_(False)


class WithFeatures(nn.Module):
    """From patches to their logits and their features."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, patches: Tensor) -> tuple[Tensor, Tensor]:
        features = self.network.features(patches)
        return self.network.head(features), features


class TorchRuntime:
    def __init__(self, network: Network, device: str) -> None:
        self._device = torch.device(device)
        self._network = WithFeatures(network).to(self._device)
        self._passes: dict[int, _Pass] = {}

    @torch.no_grad()
    def __call__(self, images: NDArray[np.float32]) -> list[NDArray[np.float32]]:
        batch = torch.tensor(images, device=self._device)
        if self._device.type == "cuda" and len(batch) not in self._passes:
            self._passes[len(batch)] = _replayed(self._network, batch)
        return [each.cpu().numpy() for each in self._passes.get(len(batch), self._network)(batch)]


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

    def replay(patch: Tensor) -> tuple[Tensor, Tensor]:
        given.copy_(patch)
        graph.replay()
        return result

    return replay
