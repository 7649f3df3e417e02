"""Low, indeterminate and high scores, and what became of the validation lesions that had them."""

import math
from enum import StrEnum, auto
from typing import Annotated, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, NonNegativeInt, model_validator

from lesionlens.engine.models.record import Record

LEAST_SENSITIVITY, LEAST_SPECIFICITY = 0.9, 0.8
_NEAREST = 20

Share = Annotated[float, Field(ge=0, le=1)]


class Band(StrEnum):
    LOW = auto()
    INDETERMINATE = auto()
    HIGH = auto()


class Tally(Record):
    positives: NonNegativeInt
    lesions: NonNegativeInt

    def __str__(self) -> str:
        return f"{self.positives} of {self.lesions}"


class Outcomes(Record):
    """The held-out probabilities of the validation lesions, rising, so that they name nobody."""

    positives: tuple[Share, ...] = Field(min_length=1)
    others: tuple[Share, ...] = Field(min_length=1)

    @classmethod
    def of(cls, probability: ArrayLike, labels: ArrayLike) -> Self:
        scores, positive = np.round(np.asarray(probability, float), 4), np.asarray(labels) == 1
        positives, others = (np.sort(scores[own]).tolist() for own in (positive, ~positive))
        return cls(positives=positives, others=others)

    def nearest(self, probability: float) -> Tally:
        """The twenty that scored most alike, or a quarter of a small cohort; and all that tie."""
        away = np.abs(np.array(self.positives + self.others) - probability)
        near = away <= np.sort(away)[min(_NEAREST, math.ceil(len(away) / 4)) - 1]
        return Tally(positives=near[: len(self.positives)].sum(), lesions=near.sum())


class Bands(Record):
    low_below: Share
    high_above: Share
    """The same where there is no middle band."""
    tallies: dict[Band, Tally]

    @classmethod
    def of(cls, outcomes: Outcomes) -> Self:
        positives, others = sorted(outcomes.positives), sorted(outcomes.others)
        low = positives[len(positives) - math.ceil(round(LEAST_SENSITIVITY * len(positives), 6))]
        high = others[math.ceil(round(LEAST_SPECIFICITY * len(others), 6)) - 1]
        if low > high:
            low = high = (low + high) / 2
        limits = cls.model_construct(low_below=low, high_above=high)
        hits, misses = ([*map(limits.band, scores)] for scores in (positives, others))
        tallies = {
            band: Tally(positives=hits.count(band), lesions=(hits + misses).count(band))
            for band in Band
        }
        return cls(low_below=low, high_above=high, tallies=tallies)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.low_below > self.high_above or len(self.tallies) < len(Band):
            raise ValueError("the bands must rise, and each needs its tally")
        return self

    def band(self, probability: float) -> Band:
        if probability < self.low_below:
            return Band.LOW
        return Band.HIGH if probability > self.high_above else Band.INDETERMINATE
