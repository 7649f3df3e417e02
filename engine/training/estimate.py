"""How long a run will take on this computer, from timing a few steps."""

import time

import numpy as np
import torch

from lesionlens.engine.cohorts.patch_set import UNLABELLED
from lesionlens.engine.models.classifier.views import VIEWS
from lesionlens.engine.models.runtimes.devices import choose_device
from lesionlens.engine.models.runtimes.network import Network
from lesionlens.engine.training.plan import NetworkTask, TrainingPlan, total_work
from lesionlens.engine.training.settings import Settings
from lesionlens.engine.training.starts import architecture_of
from lesionlens.engine.training.stepper import Stepper
from lesionlens.engine.training.supervised import Supervised

_CPU_BATCH = 8
_TIMED_SECONDS = 2.0
_SCORING_COST = 0.35  # of an image, as a share of training on it


def estimate_seconds(
    settings: Settings, patch_shape: tuple[int, int, int], *, labelled: int, unlabelled: int
) -> float:
    """Good to about a factor of two. `patch_shape` is (channels, rows, columns)."""
    labels = np.append(np.arange(labelled) % 2, np.full(unlabelled, UNLABELLED))
    if labelled:
        plan = TrainingPlan.of(labels, np.arange(len(labels)), settings)
        folds = [tasks.fold for repeat in plan.repeats for tasks in repeat]
        scored = sum(len(split.held_out) for fold in folds for split in (fold.outer, *fold.inner))
        work = total_work(plan.jobs, settings) + _SCORING_COST * len(VIEWS) * scored
    else:
        work = total_work([NetworkTask("", "pretraining", tuple(range(unlabelled)))], settings)
    return work * _seconds_per_patch(settings, patch_shape)


def _seconds_per_patch(settings: Settings, patch_shape: tuple[int, int, int]) -> float:
    device = torch.device(choose_device(settings.device))
    if device.type != "cpu":
        return _timed(settings, patch_shape, device, settings.batch_size, steps=5)
    # A small batch tells a large network's time, but a small network is much faster in full ones.
    rough = _timed(settings, patch_shape, device, _CPU_BATCH, steps=1)
    steps = int(_TIMED_SECONDS / (rough * settings.batch_size))
    return (
        _timed(settings, patch_shape, device, settings.batch_size, min(steps, 5))
        if steps
        else rough
    )


def _timed(
    settings: Settings, shape: tuple[int, int, int], device: torch.device, count: int, steps: int
) -> float:
    """Seconds for each patch. The first round warms up, and on a GPU records the graph."""
    labels = torch.arange(count) % 2
    network = Network(architecture_of(settings, shape[-1]), shape[0])
    stepper = Stepper(Supervised(network, labels, any_orientation=False), device)
    patches, labels = torch.rand(count, *shape, device=device), labels.to(device)

    def timed() -> float:
        began = time.perf_counter()
        torch.stack([stepper.step(patches, labels, 0.0) for _ in range(steps)]).tolist()
        return time.perf_counter() - began

    return min(timed(), timed()) / (count * steps)
