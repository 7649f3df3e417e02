"""A classifier's weights file: safetensors with a checksum, never a pickle. It needs no torch."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from lesionlens.engine.errors import ModelError
from lesionlens.engine.imaging import Floats
from lesionlens.engine.models.catalog import RESTORE_ADVICE, Model
from lesionlens.engine.models.classifier.novelty import Cloud, Novelty, RingMeans
from lesionlens.engine.writing import replacing

Arrays: TypeAlias = Mapping[str, NDArray[Any]]


@dataclass(frozen=True, eq=False)
class Weights:
    network: Arrays
    novelty: Novelty
    checksum: str


def write_weights(path: Path, network: Arrays, novelty: Novelty) -> None:
    """Matrices and kernels are stored as float16."""
    # Batch norm's variances can be smaller than float16 holds, and vectors take little room.
    with np.errstate(over="ignore"):
        arrays = {
            name: np.array(array, np.float16 if array.ndim > 1 else None, order="C")
            for name, array in network.items()
        }
    known = {"mean_patch": novelty.mean_patch}
    for name, part in (("features", novelty.features), ("levels", novelty.intensities)):
        known |= {f"{name}.{key}": array for key, array in vars(part).items()}
    arrays |= {f"novelty.{name}": np.array(a, np.float32, order="C") for name, a in known.items()}
    if not all(np.isfinite(array).all() for array in arrays.values()):
        raise ModelError("Training diverged: some weights are not finite. Lower the learning rate.")
    with replacing(path) as draft:
        draft.write_bytes(safetensors.numpy.save(arrays, {"sha256": _checksum(arrays)}))


def read_weights(model: Model) -> Weights:
    path, recipe = model.weights_path, model.card.recipe
    try:
        with safetensors.safe_open(path, "np") as file:
            names, checksum = file.keys(), (file.metadata() or {}).get("sha256")
            arrays = {name: file.get_tensor(name) for name in names}
    except (safetensors.SafetensorError, OSError, TypeError) as error:
        raise ModelError(
            f"The weights in {path} cannot be read ({error}). The file may be cut short, or be "
            f"no safetensors file. {RESTORE_ADVICE}"
        ) from error
    if checksum != _checksum(arrays):
        raise ModelError(
            f"The weights in {path} are damaged: they do not match their checksum. {RESTORE_ADVICE}"
        )

    def take(name: str) -> Floats:
        if f"novelty.{name}" not in arrays:
            raise misfit(model)
        return np.asarray(arrays.pop(f"novelty.{name}"), np.float64)

    features = Cloud(*(take(f"features.{field.name}") for field in fields(Cloud)))
    levels = RingMeans(take("levels.mean"), take("levels.scale"))
    novelty = Novelty(features, levels, take("mean_patch"))
    if novelty.mean_patch.shape != (len(recipe.channels), recipe.size_px, recipe.size_px):
        raise misfit(model)
    return Weights(arrays, novelty, checksum)


def misfit(model: Model) -> ModelError:
    card = model.card
    return ModelError(
        f"The weights in {model.weights_path} do not fit the card, which describes "
        f"{card.architecture.backbone} on {len(card.recipe.channels)} channels of "
        f"{card.recipe.size_px} pixels. The two files may come from different models. "
        f"{RESTORE_ADVICE}"
    )


def _checksum(arrays: Arrays) -> str:
    digest = hashlib.sha256()
    for name in sorted(arrays):
        digest.update(arrays[name].tobytes())
    return digest.hexdigest()
