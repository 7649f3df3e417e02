"""What a trained network says of some patches. Checkpointed too, for it can take minutes."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from lesionlens.engine.errors import ModelError
from lesionlens.engine.imaging import Floats
from lesionlens.engine.models.classifier.views import IDENTITY, VIEWS, View, make_views
from lesionlens.engine.models.runtimes.cuda import full_precision
from lesionlens.engine.training.checkpoints import fingerprint
from lesionlens.engine.training.hardware import explaining_memory, mixed_precision
from lesionlens.engine.training.plan import NetworkTask
from lesionlens.engine.training.trainer import Trainer

_IMAGES_AT_ONCE = {"cpu": 64, "cuda": 512}


@dataclass(frozen=True, eq=False)
class Outputs:
    logits: Floats
    """(n, views, classes)."""
    features: Floats
    """(n, width), of the untouched view."""


def score(
    trainer: Trainer,
    task: NetworkTask,
    patches: NDArray[np.float32],
    views: tuple[View, ...] = VIEWS,
    *,
    rough: bool = False,
) -> Outputs:
    """`rough` allows bfloat16, which is ample for fitting view weights."""
    key = fingerprint(trainer.key(task), patches, views, rough)
    tensors = trainer.checkpoints.read(key)
    if tensors is None:
        images = torch.tensor(patches, dtype=torch.float32)
        tensors = _run(trainer, task, images, views, rough=rough)
        trainer.checkpoints.write(key, tensors)
    return Outputs(tensors["logits"].double().numpy(), tensors["features"].double().numpy())


def features_of(trainer: Trainer, task: NetworkTask, patches: NDArray[np.float32]) -> Floats:
    """(n, width)."""
    return score(trainer, task, patches, (IDENTITY,)).features


@torch.no_grad()
@explaining_memory()
def _run(
    trainer: Trainer, task: NetworkTask, patches: Tensor, views: tuple[View, ...], *, rough: bool
) -> dict[str, Tensor]:
    device = trainer.device
    network = trainer.network(task).to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    logits, untouched = [], []
    for batch in patches.split(_IMAGES_AT_ONCE.get(device.type, 128) // len(views)):
        seen = np.concatenate([make_views(patch, views) for patch in batch.numpy()])
        images = torch.from_numpy(seen).to(device)
        with mixed_precision(network) if rough else full_precision():
            features = network.features(images)
        features = features.float().unflatten(0, (-1, len(views)))
        logits.append(network.head(features).cpu())
        untouched.append(features[:, 0].cpu())
    outputs = {"logits": torch.cat(logits), "features": torch.cat(untouched)}
    if not outputs["logits"].isfinite().all():
        raise ModelError(f"{task.name}: training diverged. Lower the learning rate.")
    return outputs
