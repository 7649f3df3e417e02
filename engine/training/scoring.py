"""What a trained network says of some patches. Checkpointed too, for it can take minutes."""

from contextlib import nullcontext
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from lesionlens.engine.errors import ModelError
from lesionlens.engine.imaging import Floats
from lesionlens.engine.models.classifier.views import IDENTITY, VIEWS, View, make_views
from lesionlens.engine.training.checkpoints import fingerprint
from lesionlens.engine.training.hardware import explaining_memory, mixed_precision
from lesionlens.engine.training.plan import NetworkTask
from lesionlens.engine.training.trainer import Trainer

_IMAGES_AT_ONCE = {"cpu": 64, "cuda": 512}


@dataclass(frozen=True, eq=False)
class Outputs:
    logits: Floats
    """(n, views, 2)."""
    features: Floats
    """(n, width), of the untouched view."""


def score(
    trainer: Trainer, job: NetworkTask, patches: NDArray[np.float32], *, rough: bool = False
) -> Outputs:
    """On all views. `rough` allows bfloat16, which is ample for fitting view weights."""
    return _outputs(trainer, job, patches, VIEWS, rough=rough)


def features_of(trainer: Trainer, job: NetworkTask, patches: NDArray[np.float32]) -> Floats:
    """(n, width)."""
    return _outputs(trainer, job, patches, (IDENTITY,), rough=False).features


def _outputs(
    trainer: Trainer,
    job: NetworkTask,
    patches: NDArray[np.float32],
    views: tuple[View, ...],
    *,
    rough: bool,
) -> Outputs:
    key = fingerprint(trainer.key(job), patches, views, rough)
    tensors = trainer.checkpoints.read(key)
    if tensors is None:
        tensors = _run(trainer, job, torch.tensor(patches, dtype=torch.float32), views, rough=rough)
        trainer.checkpoints.write(key, tensors)
    return Outputs(tensors["logits"].double().numpy(), tensors["features"].double().numpy())


@torch.no_grad()
@explaining_memory()
def _run(
    trainer: Trainer, job: NetworkTask, patches: Tensor, views: tuple[View, ...], *, rough: bool
) -> dict[str, Tensor]:
    device = trainer.device
    network = trainer.network(job).to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    logits, untouched = [], []
    for batch in patches.split(_IMAGES_AT_ONCE.get(device.type, 128) // len(views)):
        seen = np.concatenate([make_views(patch, views) for patch in batch.numpy()])
        images = torch.from_numpy(seen).to(device)
        with mixed_precision(network) if rough else nullcontext():
            features = network.features(images)
        features = features.float().unflatten(0, (-1, len(views)))
        logits.append(network.head(features).cpu())
        untouched.append(features[:, 0].cpu())
    outputs = {"logits": torch.cat(logits), "features": torch.cat(untouched)}
    if not outputs["logits"].isfinite().all():
        raise ModelError(f"{job.name}: training diverged. Lower the learning rate.")
    return outputs
