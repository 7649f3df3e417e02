"""Training with labels, under the mild augmentations (Jung et al. 2026)."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.optim.swa_utils import update_bn

from lesionlens.engine.models.runtimes.network import Network
from lesionlens.engine.training.augmentation import mild_views
from lesionlens.engine.training.hardware import mixed_precision
from lesionlens.engine.training.stepper import Objective

_DROPOUT = 0.2
_LABEL_SMOOTHING = 0.1
_WARM_UP = 0.1
_STATISTICS_BATCHES = 10


class Supervised(Objective):
    """Class-balanced cross-entropy, with a learning rate that warms up and then dies away."""

    weight_decay = 0.05
    class_weights: Tensor

    def __init__(self, network: Network, labels: Tensor, *, any_orientation: bool) -> None:
        super().__init__()
        self.network = network
        # A random head would send noise through the first weights before it has learnt anything.
        for parameter in network.head.parameters():
            nn.init.zeros_(parameter)
        self._any_orientation = any_orientation
        classes = network.head.out_features
        counts = torch.bincount(labels, minlength=classes).clamp(min=1)
        self.register_buffer("class_weights", len(labels) / (classes * counts))

    def forward(self, patches: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        views = self._views(patches)
        with mixed_precision(self.network):
            features = self.network.features(views)
        logits = self.network.head(functional.dropout(features.float(), _DROPOUT))
        losses = functional.cross_entropy(
            logits, labels, reduction="none", label_smoothing=_LABEL_SMOOTHING
        )
        loss = (losses * self.class_weights[labels]).mean()
        return loss, torch.full_like(loss, math.nan)

    def rate_factor(self, progress: float) -> float:
        if progress < _WARM_UP:
            return progress / _WARM_UP
        return (1 + math.cos(math.pi * (progress - _WARM_UP) / (1 - _WARM_UP))) / 2

    def finish(self, patches: Tensor, batch_size: int) -> Network:
        """Measure batch norm's statistics afresh: after a short run they lag far behind."""
        rows = torch.randint(len(patches), (_STATISTICS_BATCHES, batch_size))
        batches = [self._views(patches[batch]) for batch in rows]
        with mixed_precision(self.network):
            update_bn(batches, self.network)
        return self.network

    def _views(self, patches: Tensor) -> Tensor:
        return mild_views(patches, any_orientation=self._any_orientation)
