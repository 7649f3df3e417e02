"""Runs a classifier's network in torch, on a GPU or where ONNX cannot express it."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from lesionlens.engine.errors import ModelError
from lesionlens.engine.models.catalog import Model
from lesionlens.engine.models.runtimes.cuda import (
    WARM_UP_PASSES,
    Recording,
    aside,
    full_precision,
    side_stream,
)
from lesionlens.engine.models.runtimes.network import Network
from lesionlens.engine.models.weights import Weights, misfit

_MOST_BEFORE_CUTTING = 200_000_000
"""A backbone is built whole and then cut, so it may have more weights than its file does."""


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
    """On NVIDIA, batches of the first one's size are replayed as a graph: those are the views."""

    def __init__(self, network: Network, device: str) -> None:
        self._device = torch.device(device)
        self._network = WithFeatures(network).to(self._device)
        self._stream = side_stream(self._device)
        self._recorded: dict[int, Recording[tuple[Tensor, Tensor]]] = {}

    @torch.no_grad()
    def __call__(self, images: NDArray[np.float32]) -> list[NDArray[np.float32]]:
        batch = torch.tensor(images, device=self._device)
        with full_precision():
            if self._stream is not None and not self._recorded:
                # Of other images, so that the first result shows whether a replay reads its own.
                self._record(torch.zeros_like(batch), self._stream)
            outputs = self._recorded.get(len(batch), self._network)(batch)
        return [each.cpu().numpy() for each in outputs]

    def _record(self, example: Tensor, stream: torch.cuda.Stream) -> None:
        with aside(stream):
            for _ in range(WARM_UP_PASSES):
                self._network(example)
        self._recorded[len(example)] = Recording(self._network, stream, example)
