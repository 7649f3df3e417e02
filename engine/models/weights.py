"""Writes and reads a model folder: a JSON card and safetensors weights, never a pickle."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path

import safetensors
import safetensors.torch
import torch
from torch import Tensor

from lesionlens.engine.errors import ModelError
from lesionlens.engine.imaging.geometry import Floats
from lesionlens.engine.models.catalog import (
    RESTORE_ADVICE,
    WEIGHTS_FILE,
    Model,
    read_model,
    write_card,
)
from lesionlens.engine.models.classifier.card import ClassifierCard
from lesionlens.engine.models.classifier.novelty import Cloud, Novelty, RingMeans
from lesionlens.engine.models.runtimes.network import Network
from lesionlens.engine.writing import replacing

_MOST_BEFORE_CUTTING = 200_000_000
"""A backbone is built whole and then cut, so it may have more weights than its file does."""


@dataclass(frozen=True, eq=False)
class Weights:
    network: Network
    """In float32 and evaluation mode, on the CPU."""
    novelty: Novelty


def write_bundle(folder: Path, card: ClassifierCard, network: Network, novelty: Novelty) -> Model:
    """Write a model folder. Matrices and kernels are stored as float16."""
    # Batch norm's variances can be smaller than float16 holds, and vectors take little room.
    tensors = {
        name: (tensor.half() if tensor.ndim > 1 else tensor).cpu().contiguous()
        for name, tensor in network.state_dict().items()
    }
    arrays = {"mean_patch": novelty.mean_patch}
    for name, part in (("features", novelty.features), ("levels", novelty.intensities)):
        arrays |= {f"{name}.{key}": array for key, array in vars(part).items()}
    for name, array in arrays.items():
        tensors[f"novelty.{name}"] = torch.tensor(array, dtype=torch.float32).contiguous()
    if not _all_finite(tensors):
        raise ModelError("Training diverged: some weights are not finite. Lower the learning rate.")
    with replacing(folder / WEIGHTS_FILE) as draft:
        draft.write_bytes(safetensors.torch.save(tensors, {"sha256": _checksum(tensors)}))
    write_card(folder, card)
    return read_model(folder)


def read_weights(model: Model) -> Weights:
    path, card = model.folder / WEIGHTS_FILE, model.card
    tensors = _read_tensors(path)
    channels, size_px = len(card.recipe.channels), card.recipe.size_px
    try:
        most = max(2 * sum(tensor.numel() for tensor in tensors.values()), _MOST_BEFORE_CUTTING)
        network = Network(card.architecture, channels, most_weights=most)
        network.eval().requires_grad_(False)
        novelty = _take_novelty(tensors)
        network.load_state_dict(tensors)
        if novelty.mean_patch.shape != (channels, size_px, size_px):
            raise ValueError("The weights are for patches of another size.")
    except ModelError as error:
        raise ModelError(f"The model in {model.folder} cannot be built. {error}") from error
    except (KeyError, RuntimeError, ValueError, AssertionError) as error:
        raise ModelError(
            f"The weights in {path} do not fit the card, which describes "
            f"{card.architecture.backbone} on {channels} channels of {size_px} pixels. "
            f"The two files may come from different models. {RESTORE_ADVICE}"
        ) from error
    return Weights(network, novelty)


def _read_tensors(path: Path) -> dict[str, Tensor]:
    try:
        with safetensors.safe_open(path, "pt") as file:
            names, checksum = file.keys(), (file.metadata() or {}).get("sha256")
            tensors = {name: file.get_tensor(name) for name in names}
    except (safetensors.SafetensorError, OSError) as error:
        raise ModelError(
            f"The weights in {path} cannot be read ({error}). The file may be cut short, or be "
            f"no safetensors file. {RESTORE_ADVICE}"
        ) from error
    if checksum != _checksum(tensors):
        raise ModelError(
            f"The weights in {path} are damaged: they do not match their checksum. {RESTORE_ADVICE}"
        )
    return tensors


def _take_novelty(tensors: dict[str, Tensor]) -> Novelty:
    """Remove the tensors that describe the training patches, and return them."""

    def take(name: str) -> Floats:
        return tensors.pop(f"novelty.{name}").double().numpy()

    features = Cloud(*(take(f"features.{field.name}") for field in fields(Cloud)))
    intensities = RingMeans(take("levels.mean"), take("levels.scale"))
    return Novelty(features, intensities, take("mean_patch"))


def _all_finite(tensors: Mapping[str, Tensor]) -> bool:
    return all(tensor.isfinite().all() for tensor in tensors.values())


def _checksum(tensors: Mapping[str, Tensor]) -> str:
    digest = hashlib.sha256()
    for name in sorted(tensors):
        digest.update(tensors[name].reshape(-1).view(torch.uint8).numpy().data)
    return digest.hexdigest()
