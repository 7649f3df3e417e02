"""The network: any timm backbone, on any number of channels, with a linear head."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.modules.module import register_module_parameter_registration_hook

from lesionlens.engine.errors import ModelError
from lesionlens.engine.models.classifier.card import Architecture

MOST_WEIGHTS = 400_000_000
_CENTRE_SHARES = (1 / 8, 1 / 4, 1 / 2)
_ABOVE_BRIGHTEST = 1.002  # keeps the logarithm finite, and the last few voxels from ruling it


class Network(nn.Module):
    """Turns (n, channels, h, w) patches, from 0 to 1, into (n, classes) logits."""

    mean: Tensor
    spread: Tensor

    def __init__(
        self,
        architecture: Architecture,
        channels: int,
        classes: int = 2,
        *,
        pretrained: bool = False,
        most_weights: int = MOST_WEIGHTS,
    ) -> None:
        super().__init__()
        if len(architecture.zoom) not in (0, channels):
            raise ModelError(f"The zoom {architecture.zoom} does not fit {channels} channels.")
        self.architecture = architecture
        self.register_buffer("mean", torch.full((channels,), 0.5))
        self.register_buffer("spread", torch.full((channels,), 0.25))
        with _at_most(most_weights, architecture.backbone):
            self.backbone = _backbone(architecture, channels, pretrained=pretrained)
        self.eval()
        with torch.no_grad():
            self.width: int = self.features(torch.zeros(1, channels, 8, 8)).shape[1]
        self.train()
        self.head = nn.Linear(self.width, classes)

    def standardise_by(self, patches: Tensor) -> None:
        """Take each channel's mean and spread from the training patches."""
        values = self._stretched(patches)
        self.mean.copy_(values.mean(dim=(0, 2, 3)))
        self.spread.copy_(values.std(dim=(0, 2, 3)).clamp(min=1e-3))

    def features(self, patches: Tensor) -> Tensor:
        """(n, width): what the head sees."""
        mean, spread = self.mean[:, None, None], self.spread[:, None, None]
        standard = (self._stretched(patches) - mean) / spread
        images = self._zoomed(standard).contiguous(memory_format=torch.channels_last)
        output = self.backbone(images)
        pooled: Tensor = output[0].mean(dim=(2, 3)) if self.architecture.stages else output
        if not self.architecture.centre_means:
            return pooled
        means = [_centre(standard, share).mean(dim=(2, 3)) for share in _CENTRE_SHARES]
        return torch.cat([pooled, *means], dim=1)

    def forward(self, patches: Tensor) -> Tensor:
        logits: Tensor = self.head(self.features(patches))
        return logits

    def _stretched(self, patches: Tensor) -> Tensor:
        return -(_ABOVE_BRIGHTEST - patches).log() if self.architecture.stretch_bright else patches

    def _zoomed(self, patches: Tensor) -> Tensor:
        size_px, zoom = self.architecture.input_px, self.architecture.zoom
        if not zoom:
            return _resized(patches, size_px)
        planes = zip(patches.split(1, dim=1), zoom, strict=True)
        return torch.cat([_resized(_centre(plane, 1 / by), size_px) for plane, by in planes], dim=1)


def _resized(patches: Tensor, size_px: int) -> Tensor:
    """(n, channels, h, w) patches as (n, channels, size, size)."""
    if patches.shape[-2:] == (size_px, size_px):
        return patches
    shrinking = patches.shape[-1] > size_px
    return functional.interpolate(patches, (size_px, size_px), mode="bilinear", antialias=shrinking)


def _centre(patches: Tensor, share: float) -> Tensor:
    size = patches.shape[-1]
    margin = min(round(size * (1 - share) / 2), (size - 1) // 2)
    return patches[..., margin : size - margin, margin : size - margin]


@contextmanager
def _at_most(weights: int, name: str) -> Iterator[None]:
    """Stop building a network once it outgrows a limit, before it has filled the memory."""
    builder, count = threading.get_ident(), 0

    def add(module: nn.Module, key: str, parameter: nn.Parameter) -> None:
        nonlocal count
        if threading.get_ident() == builder and (count := count + parameter.numel()) > weights:
            raise ModelError(f"The backbone {name} has over {weights:,} weights, the limit here.")

    with register_module_parameter_registration_hook(add):
        yield


def published(backbone: str, field: str) -> object:
    """A field of what timm knows of a backbone's weights; None where it knows of none."""
    try:
        return getattr(timm.models.get_pretrained_cfg(backbone), field, None)
    except RuntimeError as error:
        raise ModelError(f"timm has no weights with the tag of {backbone!r}.") from error


def _backbone(architecture: Architecture, channels: int, *, pretrained: bool) -> nn.Module:
    name, stages = architecture.backbone, architecture.stages
    if not timm.is_model(name):
        near = timm.list_models(f"{name[:6]}*")[:6] or ["efficientnet_b0", "resnet18", "resnet50"]
        raise ModelError(f"timm has no backbone named {name!r}. Try {', '.join(near)}.")
    options: dict[str, object] = {"num_classes": 0}
    # Transformers are built for one image size, and other backbones refuse to be told one.
    if published(name, "fixed_input_size"):
        options["img_size"] = architecture.input_px
    if stages:
        # timm's "getter" drops the layers after the stage that is asked for.
        options |= {"features_only": True, "feature_cls": "getter", "out_indices": (stages - 1,)}
    try:
        backbone: nn.Module = timm.create_model(name, pretrained, in_chans=channels, **options)
    except (AssertionError, AttributeError, IndexError, TypeError) as error:
        cut = f", cut after stage {stages}" if stages else ""
        raise ModelError(f"timm cannot build {name} on {channels} channels{cut}.") from error
    return backbone
