"""What a model said about one lesion, and the words that must go wherever its number goes."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal, Self

from pydantic import ConfigDict, Field

from lesionlens.engine.doubts import Code, Doubt
from lesionlens.engine.imaging import Floats, Point, Role, Volume
from lesionlens.engine.models.card import RESEARCH_ONLY
from lesionlens.engine.models.classifier.aggregation import StoredLogits, logits_of
from lesionlens.engine.models.classifier.bands import Band, Bands, Tally
from lesionlens.engine.models.classifier.card import is_above_chance
from lesionlens.engine.models.classifier.usage import outcome_words, usual_caution
from lesionlens.engine.models.classifier.views import Patches
from lesionlens.engine.models.classifier.wording import format_auc, limits_in_words
from lesionlens.engine.models.record import Record


@dataclass(frozen=True, eq=False, kw_only=True)
class Checks:
    """The slower figures that complete a prediction. They are described there."""

    channels: Mapping[Role, float]
    channel_base: float
    click_range: tuple[float, float]
    clicks_tried: int
    doubts: tuple[Doubt, ...]


@dataclass(frozen=True, eq=False, kw_only=True)
class Extras(Checks):
    """The checks, and the pictures that explain a prediction on screen."""

    view_patches: Patches
    """(views, channels, size, size): the patch as each view sees it."""
    heat: Patches
    """(channels, size, size): by how much each place raised the positive class's log-odds."""
    heat_maps: Mapping[Role, Volume]
    """By role: `heat` without its sign, as one slice in patient space; the strongest is 1."""


class Standing(Record):
    """The figures of the card that a result is read against, kept with it."""

    predicts: str
    threshold: float
    base_rate: float
    sensitivity: float
    specificity: float
    auc: float
    ci: tuple[float, float]
    optimistic: bool
    caution: str = ""
    """Empty in a result that was saved before cards had one."""
    bands: Bands | None = None

    @property
    def beats_chance(self) -> bool:
        return is_above_chance(self.ci)

    def band(self, probability: float) -> Band:
        if self.bands:
            return self.bands.band(probability)
        return Band.HIGH if probability >= self.threshold else Band.LOW

    def tally(self, band: Band) -> str:
        """How many of the validation lesions in a band were positive."""
        if self.bands:
            return str(self.bands.tallies[band])
        hit, false = self.sensitivity, 1 - self.specificity
        if band is Band.LOW:
            hit, false = 1 - hit, 1 - false
        positives, others = hit * self.base_rate, false * (1 - self.base_rate)
        return f"{positives / (positives + others):.0%} of" if positives + others else "0 of 0"


class Prediction(Record):
    """`model_dump_json` and `model_validate_json` store it. Mappings are by class."""

    model_config = ConfigDict(extra="ignore")

    format_version: Literal[1] = 1
    model: str
    model_hash: str
    point_mm: Point
    centre_mm: Point | None = None
    """Where the model looked, if it finds the lesion's own centre."""
    classes: tuple[str, ...]
    """The positive one is last."""
    probability: dict[str, float]
    scores: dict[str, float]
    base: dict[str, float]
    shap: dict[str, tuple[float, ...]]
    """For each view. A class's `base` and these sum to its score."""
    views: tuple[str, ...]
    view_log_odds: StoredLogits
    """The network's own output for each view, against the first class."""
    methods: dict[str, float]
    """The positive class's calibrated probability by each method: "Plain TTA", "ClassTTA"."""
    view_range: tuple[float, float]
    """The lowest and highest probability that a mild view would give alone."""
    novelty: float
    """The distance from the training data as a share of its limit: above 1 is unreliable."""
    channels: dict[Role, float] = Field(default_factory=dict)
    """Each role's Shapley value for the positive score. Empty until the checks are in."""
    channel_base: float | None = None
    """The cohort's mean positive score. With `channels` it sums to the score."""
    click_range: tuple[float, float] | None = None
    """The lowest and highest probability over clicks 2 mm away. None until the checks are in."""
    clicks_tried: int = 0
    """How many: none where no click shapes the patch, as with an imported or drawn outline."""
    doubts: tuple[Doubt, ...] = ()
    """Why it is unreliable, each as a sentence."""
    notes: tuple[Doubt, ...] = ()
    """What else the reader should know."""
    evidence: tuple[str, ...] = ()
    """The lesion's values against its gland's, in words."""
    nearest: Tally | None = None
    """Of the validation lesions that scored most alike."""
    standing: Standing
    device: str = ""

    @property
    def positive_probability(self) -> float:
        return self.probability[self.classes[-1]]

    @property
    def view_logits(self) -> Floats:
        """(views, classes)."""
        return logits_of(self.view_log_odds, len(self.classes))

    @property
    def reasons(self) -> tuple[Doubt, ...]:
        """Why there is no verdict; empty if there is one."""
        if self.standing.beats_chance:
            return self.doubts
        return (
            Doubt(Code.AT_CHANCE, f"This model is no better than chance: {self.accuracy}."),
            *self.doubts,
        )

    @property
    def reliable(self) -> bool:
        return not self.reasons

    @property
    def warnings(self) -> tuple[Doubt, ...]:
        return (*self.reasons, *self.notes)

    @property
    def band(self) -> Band | None:
        return self.standing.band(self.positive_probability) if self.reliable else None

    @property
    def verdict(self) -> str | None:
        """The class that a low or high score points to. People get `headline` instead."""
        if self.band is Band.LOW:
            return max(self.classes[:-1], key=self.probability.__getitem__)
        return self.classes[-1] if self.band is Band.HIGH else None

    @property
    def title(self) -> str:
        return f"{self.band} score" if self.band else "no verdict"

    @property
    def tally(self) -> str:
        """What the band meant in validation; empty if there is none."""
        if self.band is None:
            return ""
        tally = self.standing.tally(self.band)
        if tally == "0 of 0":
            return "No validation finding had such a score."
        return f"In validation, {tally} such findings {outcome_words(self.classes)}."

    @property
    def support(self) -> tuple[str, ...]:
        """The sentences that lead an explanation."""
        if not (self.nearest and self.reliable):
            return self.evidence
        count, words = self.nearest, outcome_words(self.classes)
        return *self.evidence, f"Of the validation findings that scored nearest, {count} {words}."

    @property
    def accuracy(self) -> str:
        return format_auc(self.standing.auc, self.standing.ci)

    @property
    def movement(self) -> str:
        """How far the probability moves over the views and, once that is known, over clicks."""
        over_clicks = self.click_range if self.clicks_tried else None
        ranges = {"Mild views alone": self.view_range, "clicks 2 mm away": over_clicks}
        return " · ".join(
            f"{where} {ends[0]:.2f}–{ends[1]:.2f}" for where, ends in ranges.items() if ends
        )

    @property
    def headline(self) -> str:
        """One line. It holds no number if the verdict is withheld."""
        if not self.reliable:
            return f"No verdict. {' '.join(self.reasons)}"
        return f"{self.title.capitalize()} ({self.positive_probability:.2f}). {self.tally}"

    @property
    def context(self) -> tuple[str, ...]:
        """The sentences to print with every result."""
        standing = self.standing
        caveat = "; optimistic, as it also chose the settings" if standing.optimistic else ""
        accuracy = f"Validation {self.accuracy}{caveat}."
        if not standing.beats_chance:  # its scores mean nothing, low or high
            return accuracy, RESEARCH_ONLY
        return (
            f"Of all validation findings, {standing.base_rate:.0%} {outcome_words(self.classes)}.",
            limits_in_words(standing.bands, standing.threshold),
            accuracy,
            standing.caution or usual_caution(self.classes),
            RESEARCH_ONLY,
        )

    def with_notes(self, notes: Iterable[Doubt]) -> Self:
        return self.model_copy(update={"notes": tuple(dict.fromkeys((*self.notes, *notes)))})

    def completed(self, checks: Checks) -> Self:
        """With what the slower checks found, which can take the verdict away."""
        return self.model_copy(
            update={
                "channels": dict(checks.channels),
                "channel_base": checks.channel_base,
                "click_range": checks.click_range,
                "clicks_tried": checks.clicks_tried,
                "doubts": tuple(dict.fromkeys(self.doubts + checks.doubts)),
            }
        )

    def as_json(self) -> dict[str, object]:
        """The stored fields and what follows from them, as the command line prints it."""
        return {
            "reliable": self.reliable,
            "band": self.band,
            "verdict": self.verdict,
            "headline": self.headline,
            "warnings": self.warnings,
            "warning_codes": [warning.code for warning in self.warnings],
            "context": self.context,
            **self.model_dump(mode="json", exclude={"doubts", "notes", "format_version"}),
        }
