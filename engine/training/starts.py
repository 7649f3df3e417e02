"""A network's shape, and the weights that its training starts from."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass

import huggingface_hub.constants
from pydantic import ValidationError

from lesionlens.engine.cohorts.patch_set import PatchSet
from lesionlens.engine.errors import InputError, ModelError
from lesionlens.engine.models.classifier.card import Architecture
from lesionlens.engine.models.runtimes.network import Network, published
from lesionlens.engine.training.checkpoints import Tensors
from lesionlens.engine.training.encoder_file import read_encoder
from lesionlens.engine.training.events import Notice, OnEvent
from lesionlens.engine.training.settings import Settings

_LEAST_INPUT_PX = 64


@dataclass(frozen=True, eq=False)
class Start:
    name: str
    """As a card gives it: "random", "imagenet" or "byol"."""
    backbone: Tensors | None = None


def architecture_of(settings: Settings, size_px: int) -> Architecture:
    try:
        return Architecture(
            backbone=settings.backbone_name,
            stages=settings.stages,
            input_px=settings.input_px or max(size_px, _LEAST_INPUT_PX),
            zoom=settings.zoom,
            stretch_bright=settings.stretch_bright,
            centre_means=settings.centre_means,
        )
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(
            f"The network's {fault['loc'][0]} cannot be {fault['input']!r}: {fault['msg']}."
        ) from error


def find_start(
    patch_set: PatchSet, settings: Settings, architecture: Architecture, on_event: OnEvent
) -> Start:
    """Refuses a backbone that cannot be built, before any work is done."""
    channels = patch_set.patches.shape[1]
    Network(architecture, channels)
    if settings.encoder:
        return Start("byol", read_encoder(settings.encoder, patch_set, architecture))
    if settings.start == "random" or (settings.start == "auto" and settings.method == "byol"):
        return Start("random")

    name, may_download = architecture.backbone, settings.start == "imagenet"
    if published(name, "hf_hub_id"):
        try:
            with nullcontext() if may_download else _offline():
                network = Network(architecture, channels, pretrained=True)
            return Start("imagenet", network.backbone.state_dict())
        except OSError as error:
            if may_download:
                raise ModelError(
                    f"The ImageNet weights of {name} could not be downloaded from huggingface.co. "
                    "Check the connection, choose another backbone, or use --start random."
                ) from error
    elif may_download:
        raise ModelError(f"timm has no ImageNet weights for {name}. Use --start random.")
    text = (
        f"Starting from random weights: ImageNet's for {name} are not on this computer. "
        "They usually do better on a small cohort; --start imagenet downloads them."
    )
    on_event(Notice(text))
    return Start("random")


@contextmanager
def _offline() -> Iterator[None]:
    """The hub's client answers from its cache alone. timm has no option for that."""
    constants = huggingface_hub.constants
    before, constants.HF_HUB_OFFLINE = constants.HF_HUB_OFFLINE, True
    try:
        yield
    finally:
        constants.HF_HUB_OFFLINE = before
