"""Pretraining without labels: BYOL (Grill et al. 2020), as Yang et al. set it up for PET/CT."""

import copy
import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from lesionlens.engine.models.runtimes.network import Network
from lesionlens.engine.training.augmentation import byol_views
from lesionlens.engine.training.hardware import mixed_precision
from lesionlens.engine.training.settings import Settings
from lesionlens.engine.training.stepper import Objective

TARGET_MOMENTUM = 0.99
COLLAPSED_SPREAD = 0.1
_EMBEDDING_WIDTH = 256


class _Embedder(nn.Module):
    """A network whose head rests, and a projector on its features."""

    def __init__(self, network: Network, hidden: int, layers: int) -> None:
        super().__init__()
        self.network = network
        network.head.requires_grad_(False)
        self.projector = _perceptron(network.width, hidden, layers)

    def forward(self, patches: Tensor) -> Tensor:
        embeddings: Tensor = self.projector(self.network.features(patches))
        return embeddings


class Byol(Objective):
    """An online network learns to predict a slow copy's embedding of another view."""

    def __init__(self, network: Network, settings: Settings) -> None:
        super().__init__()
        self._settings = settings
        hidden = settings.projector_width or 2 * network.width
        self.online = _Embedder(network, hidden, settings.projector_layers)
        self.predictor = _perceptron(_EMBEDDING_WIDTH, hidden, layers=2)
        # It stays in training mode: its batch norm uses each batch's own statistics.
        self.target = copy.deepcopy(self.online).requires_grad_(False)

    def forward(self, patches: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        views = self.views(patches.repeat(2, 1, 1, 1))
        with mixed_precision(self.online):
            embeddings = self.online(views)
            predictions = self.predictor(embeddings)
            targets = self.target(views)
        return byol_loss(predictions.float(), targets.float()), spread(embeddings.detach().float())

    def views(self, patches: Tensor) -> Tensor:
        return byol_views(
            patches,
            smallest_crop=self._settings.smallest_crop,
            any_orientation=self._settings.any_orientation,
        )

    @torch.no_grad()
    def after_step(self) -> None:
        following: list[Tensor] = list(self.target.parameters())
        torch._foreach_lerp_(following, list(self.online.parameters()), 1 - TARGET_MOMENTUM)

    def finish(self, patches: Tensor, batch_size: int) -> Network:
        return self.online.network


def byol_loss(predictions: Tensor, targets: Tensor) -> Tensor:
    """2 − 2·cosine, summed over both orders. Each is (2n, width): first views, then second."""
    of_other_view = targets.roll(len(targets) // 2, dims=0)
    return 2 * (2 - 2 * functional.cosine_similarity(predictions, of_other_view)).mean()


def spread(embeddings: Tensor) -> Tensor:
    """Of (n, width) embeddings' directions: 1 if they are spread evenly, 0 if all are alike."""
    deviation = functional.normalize(embeddings).std(dim=0, correction=0).mean()
    return deviation * math.sqrt(embeddings.shape[1])


def _perceptron(width: int, hidden: int, layers: int) -> nn.Sequential:
    parts: list[nn.Module] = []
    for inputs in (width, *[hidden] * (layers - 2)):
        parts += [nn.Linear(inputs, hidden, bias=False), nn.BatchNorm1d(hidden), nn.ReLU()]
    return nn.Sequential(*parts, nn.Linear(hidden, _EMBEDDING_WIDTH))
