"""The choices of a training run. The defaults are the articles'."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeAlias

from lesionlens.engine.cohorts.presets import TrainingMethod
from lesionlens.engine.errors import InputError

Weighting: TypeAlias = Literal["auto", "probabilities", "logits"]
Schedule: TypeAlias = Literal["article", "short"]

_ARTICLE_BACKBONES = {"classtta": "efficientnet_b0", "byol": "resnet50"}


@dataclass(frozen=True, kw_only=True)
class Settings:
    """How to train and validate."""

    method: TrainingMethod = "classtta"
    schedule: Schedule = "article"
    """Which one these settings began as. `schedules.scheduled` fills in its values."""
    backbone: str = ""
    """A timm name. Empty: the article's, which `backbone_name` gives."""
    stages: int | None = None
    """Cut the backbone after this many of its stages: 4 ends a ResNet at layer3."""
    input_px: int | None = None
    """The network resizes patches to this. None: their own size, but at least 64."""
    zoom: tuple[float, ...] = ()
    """For each channel, or empty: 2 shows the network the central half of the patch."""
    stretch_bright: bool = False
    """Whether the network spreads out the brightest values, which equalised patches squeeze."""
    centre_means: bool = False
    """Whether the head also sees each channel's mean around the centre."""
    start: Literal["auto", "imagenet", "random"] = "auto"
    """The first weights. Only "imagenet" downloads any. "auto": random for BYOL; otherwise
    ImageNet's if they are on this computer already, and else random, with a notice."""
    encoder: Path | None = None
    """The folder of an earlier pretraining on other patients, to start from instead."""

    epochs: int = 100
    steps: int | None = None
    """Take only as many of the epochs as give about this many steps, but at least ten."""
    batch_size: int = 35
    learning_rate: float = 3e-4
    any_orientation: bool = False
    """Also train on turns of any angle, for lesions that have no up and down."""
    label_fraction: float = 1.0
    """The share of the training patients whose labels are used. All test labels are."""

    pretrain_epochs: int = 200
    pretrain_steps: int | None = None
    pretrain_learning_rate: float = 3e-4
    smallest_crop: float = 0.5
    """The least share of a patch's area that a pretraining view shows. Small crops teach the
    network to ignore a lesion's size."""
    projector_layers: int = 3
    projector_width: int | None = None
    """None: twice the backbone's features, as BYOL's 4096 is for ResNet-50."""

    folds: int = 5
    inner_folds: int | None = None
    """How many of the other folds are held out in turn to fit the view weights, the calibration
    and the threshold for an outer fold. None: all. Fewer is quicker and noisier."""
    repeats: int = 1
    weighting: Weighting = "auto"
    """What the view weights multiply. "auto" chooses without the outer test fold."""
    seed: int = 0
    device: str = "auto"

    def __post_init__(self) -> None:
        for name, value, least in (
            ("stages", self.stages, 1),
            ("the input size", self.input_px, 16),
            ("epochs", self.epochs, 1),
            ("steps", self.steps, 1),
            ("pretraining steps", self.pretrain_steps, 1),
            ("the batch size", self.batch_size, 2),
            ("pretraining epochs", self.pretrain_epochs, 1),
            ("projector layers", self.projector_layers, 2),
            ("the projector's width", self.projector_width, 2),
            ("folds", self.folds, 2),
            ("inner folds", self.inner_folds, 1),
            ("repeats", self.repeats, 1),
            ("the seed", self.seed, 0),
        ):
            if value is not None and not value >= least:
                raise InputError(f"{name.capitalize()} must be at least {least}, not {value}.")
        for name, share in (
            ("The label fraction", self.label_fraction),
            ("The smallest crop", self.smallest_crop),
            ("The learning rate", self.learning_rate),
            ("The pretraining learning rate", self.pretrain_learning_rate),
        ):
            if not 0 < share <= 1:
                raise InputError(f"{name} must be above 0 and at most 1, not {share}.")

    @property
    def backbone_name(self) -> str:
        return self.backbone or _ARTICLE_BACKBONES[self.method]
