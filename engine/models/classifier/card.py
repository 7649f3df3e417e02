"""A classifier's card: all that is needed to run it, and to judge what it says."""

from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Annotated, Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, PositiveFloat, model_validator

from lesionlens.engine.imaging import Floats, Role
from lesionlens.engine.models.card import Card
from lesionlens.engine.models.classifier.aggregation import (
    Aggregation,
    Space,
    StoredLogits,
    against_first,
    logits_of,
    view_scores,
)
from lesionlens.engine.models.classifier.bands import Bands, Outcomes, Share
from lesionlens.engine.models.classifier.recipe import PatchRecipe, Range
from lesionlens.engine.models.classifier.trained_on import TrainedOn
from lesionlens.engine.models.classifier.usage import presumes_diagnosis, usual_caution
from lesionlens.engine.models.classifier.views import VIEWS, View
from lesionlens.engine.models.record import Record
from lesionlens.engine.statistics import CHANCE

MOST_CLASSES = 8

_MOST_COHORT_ROWS = 600


def is_above_chance(auc_ci: tuple[float, float]) -> bool:
    return auc_ci[0] > 0.5


class Architecture(Record):
    backbone: str = Field(default="efficientnet_b0", pattern=r"^[\w.-]+$")
    """A timm name. Hub prefixes are refused: opening a model never uses the network."""
    stages: int | None = Field(default=None, ge=1)
    """Keep only so many of the backbone's stages: 4 cuts a ResNet after layer3."""
    input_px: int = Field(default=64, ge=8, le=512)
    """Patches are resized to this."""
    zoom: tuple[Annotated[float, Field(ge=1)], ...] = ()
    """For each channel, or empty: 2 shows the backbone the central half of the patch."""
    stretch_bright: bool = False
    """Whether it sees −log(1 − value). Equalising squeezes a bright lesion into the top few
    percent of the range, and this spreads them out again."""
    centre_means: bool = False
    """Whether the head also sees each channel's mean over three central squares."""


class NamedEstimate(Record):
    """A figure with its 95% interval."""

    name: str
    value: float
    ci: Range


class Validation(Record):
    """Out-of-fold figures of the card's own aggregation. Intervals are 95%."""

    method: str
    """In plain words: "5-fold cross-validation by patient, 3 repeats"."""
    auc: Share
    ci: Range
    sensitivity: Share
    specificity: Share
    """Both at the card's threshold."""
    repeat_aucs: tuple[float, ...] = ()
    brier: float | None = None
    calibration_slope: float | None = None
    withheld: Share | None = None
    """The share of held-out lesions past the limits that the other folds' lesions set."""
    baseline: NamedEstimate | None = None
    """The AUC of the strongest plain baseline, or else of chance."""
    gain: NamedEstimate | None = None
    """The AUC minus the baseline's."""
    others: tuple[NamedEstimate, ...] = ()
    """Further figures, such as "AUC among graded cancers"."""
    candidates: tuple[str, ...] = ()
    """Every setting tried on these same folds. More than one makes the figures optimistic."""

    @model_validator(mode="before")
    @classmethod
    def _with_chance_as_floor(cls, fields: Any) -> Any:
        """A baseline under 0.5, as version-1 cards may quote, would flatter the gain."""
        with suppress(TypeError, KeyError, ValueError):
            if dict(fields["baseline"])["value"] < 0.5:
                value, (low, high) = fields["auc"] - 0.5, (end - 0.5 for end in fields["ci"])
                return fields | {
                    "baseline": NamedEstimate(name=CHANCE, value=0.5, ci=(0.5, 0.5)),
                    "gain": NamedEstimate(name=f"gain over {CHANCE}", value=value, ci=(low, high)),
                }
        return fields

    @property
    def optimistic(self) -> bool:
        return len(self.candidates) > 1

    @property
    def beats_chance(self) -> bool:
        return is_above_chance(self.ci)


class TrainingData(Record):
    description: str
    credit: str = ""
    method: str = "classtta"
    start: str = "random"
    """Where the weights began: "random", "imagenet" or "byol"."""
    lesions: int = Field(ge=1)
    """The labelled ones."""
    positives: int = Field(ge=0)
    patients: TrainedOn
    """All whom the network saw, with or without a label."""
    origin: Literal["patients", "phantom", "untrained"]
    """Only weights trained on patients may predict on one."""

    @property
    def base_rate(self) -> float:
        return self.positives / self.lesions


class Background(Record):
    """Out-of-fold outputs on the training cohort: SHAP's background, and the beeswarm."""

    log_odds: tuple[StoredLogits, ...] = Field(min_length=2)

    @classmethod
    def of(cls, logits: ArrayLike) -> Self:
        """From (lesions, views, classes) logits. Of a large cohort it keeps a seeded sample."""
        rows = np.random.default_rng(0).permutation(against_first(logits))[:_MOST_COHORT_ROWS]
        return cls(log_odds=rows.round(3).tolist())

    @property
    def logits(self) -> Floats:
        stored = np.array(self.log_odds)
        return logits_of(stored, 2 if stored.ndim == 2 else stored.shape[-1] + 1)


class Reliability(Record):
    """Past these limits, set on held-out lesions, a result gets no verdict."""

    feature_distance: PositiveFloat
    intensity_distance: PositiveFloat
    view_spread: PositiveFloat
    click_spread: PositiveFloat = 0.2
    """Both are standard deviations of a probability: over the mild views, and over clicks."""


class ClassifierCard(Card):
    kind: Literal["classifier"] = "classifier"
    predicts: str
    """A noun phrase: "clinically significant prostate cancer (grade group 2 or higher)"."""
    classes: tuple[str, ...] = Field(min_length=2, max_length=MOST_CLASSES)
    """The positive one is last."""
    preferred: bool = False
    """Whether it comes first among the models that fit a study equally well."""
    on_request: bool = False
    """Whether it runs only when it is chosen, and never on a click or in an export by itself."""
    caution: str = ""
    """What a low score does not mean, as a sentence. It goes with every result."""
    threshold: Share
    """Where the validation's sensitivity and specificity are taken."""
    outcomes: Outcomes | None = None
    bands: Bands | None = None
    """Without them, a score is low or high by the threshold."""
    validation: Validation
    training: TrainingData
    architecture: Architecture
    recipe: PatchRecipe
    views: tuple[View, ...] = Field(default=VIEWS, min_length=1, max_length=128)
    aggregation: Aggregation
    comparisons: tuple[Aggregation, ...] = ()
    """Shown beside the result, each with its own calibration: the single view and plain TTA."""
    reliability: Reliability
    background: Background
    channel_means: dict[Role, float] = Field(default_factory=dict)
    """Each role's mean Shapley value over real training patches, from which a lesion's is taken."""

    @model_validator(mode="before")
    @classmethod
    def _with_usage(cls, fields: Any) -> Any:
        with suppress(TypeError, KeyError, IndexError):  # the fields' own checks then say why
            classes = tuple(map(str, fields["classes"]))
            usual = {
                "caution": usual_caution(classes),
                "on_request": presumes_diagnosis(classes, fields["predicts"]),
            }
            return fields | {key: v for key, v in usual.items() if fields.get(key) in (None, "")}
        return fields

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len(set(self.classes)) < len(self.classes):
            raise ValueError("two classes have the same name")
        if len(set(self.view_names)) < len(self.views):
            raise ValueError("two views are the same")
        weights = (aggregation.weights for aggregation in (self.aggregation, *self.comparisons))
        per_view: list[Sequence[object]] = [*weights, *self.background.log_odds]
        if any(len(values) != len(self.views) for values in per_view):
            raise ValueError(f"the weights and background do not fit its {len(self.views)} views")
        widths = {self.background.logits.shape[-1]}
        for each in (self.aggregation, *self.comparisons):
            widths |= {*map(len, each.weights), np.size(each.calibration.intercept) + 1}
        if widths != {len(self.classes)}:
            raise ValueError("the weights and background do not fit its classes")
        return self

    @property
    def finds_centre(self) -> bool:
        """Whether it looks at a lesion's own centre. Older recipes look where the click fell."""
        return self.recipe.centre == "point" and self.recipe.needs_gland

    @property
    def reads_outline(self) -> bool:
        return self.recipe.uses_outline or self.finds_centre

    def with_outcomes(self, outcomes: Outcomes) -> Self:
        return self.model_copy(update={"outcomes": outcomes, "bands": Bands.of(outcomes)})

    @property
    def view_names(self) -> tuple[str, ...]:
        return tuple(view.name for view in self.views)

    @property
    def background_mean(self) -> Floats:
        """(views, classes): what SHAP values are measured from."""
        return _mean_scores(self.background, self.aggregation.space)


@lru_cache(maxsize=4)
def _mean_scores(background: Background, space: Space) -> Floats:
    mean: Floats = view_scores(background.logits, space).mean(axis=0)
    mean.flags.writeable = False
    return mean
