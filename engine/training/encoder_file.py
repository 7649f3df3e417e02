"""A backbone pretrained on a cohort without labels, kept for later runs to start from."""

from pathlib import Path

import safetensors
import safetensors.torch
from pydantic import ValidationError

from lesionlens.engine.cohorts.patch_set import PatchSet
from lesionlens.engine.errors import ModelError
from lesionlens.engine.imaging import Role
from lesionlens.engine.models.classifier.card import Architecture
from lesionlens.engine.models.classifier.trained_on import TrainedOn
from lesionlens.engine.models.record import Record
from lesionlens.engine.models.runtimes.network import Network
from lesionlens.engine.training.checkpoints import Tensors, as_bundled
from lesionlens.engine.training.run_folder import ENCODER_FILE
from lesionlens.engine.writing import replacing

_VERSION = 2


class _Header(Record):
    backbone: str
    stages: int | None
    roles: tuple[Role, ...]
    """One for each channel."""
    patients: TrainedOn

    def __str__(self) -> str:
        cut = f" cut after stage {self.stages}" if self.stages else ""
        return f"{self.backbone}{cut} on {' + '.join(self.roles)}"


def write_encoder(folder: Path, network: Network, patch_set: PatchSet) -> None:
    header = _header(patch_set, network.architecture, patch_set.trained_on())
    weights = as_bundled(network.backbone.state_dict())
    metadata = {"version": str(_VERSION), "header": header.model_dump_json()}
    with replacing(folder / ENCODER_FILE) as draft:
        packed = {name: part.contiguous() for name, part in weights.items()}
        draft.write_bytes(safetensors.torch.save(packed, metadata))


def read_encoder(folder: Path, patch_set: PatchSet, architecture: Architecture) -> Tensors:
    """The backbone's weights, if they fit and have seen none of the patients to be tested."""
    path = folder / ENCODER_FILE
    try:
        with safetensors.safe_open(path, "pt") as file:
            metadata = file.metadata() or {}
        if int(metadata["version"]) > _VERSION:
            raise ModelError(f"{path} was written by a newer LesionLens. Update this one.")
        header = _Header.model_validate_json(metadata["header"])
    except (OSError, KeyError, ValidationError, safetensors.SafetensorError) as error:
        raise ModelError(
            f"{folder} holds no readable {ENCODER_FILE}. Training with --method byol on a cohort "
            "without labels writes one."
        ) from error
    wanted = _header(patch_set, architecture, TrainedOn())
    if str(header) != str(wanted):
        raise ModelError(f"The encoder in {folder} is {header}, but this run trains {wanted}.")
    known, ids, marks = header.patients, patch_set.patients, patch_set.fingerprints
    rows = patch_set.labelled
    seen = {ids[n] for n in rows if known.includes(ids[n]) or (marks and known.has_seen(marks[n]))}
    if seen:
        raise ModelError(
            f"The encoder in {folder} was pretrained on {len(seen)} of this cohort's labelled "
            "patients, so it would be tested on images that it has seen. Put both cohorts in one "
            "table and use --method byol, which keeps each fold's test patients out of pretraining."
        )
    return safetensors.torch.load_file(path)


def _header(patch_set: PatchSet, architecture: Architecture, patients: TrainedOn) -> _Header:
    return _Header(
        backbone=architecture.backbone,
        stages=architecture.stages,
        roles=tuple(channel.role for channel in patch_set.recipe.channels),
        patients=patients,
    )
