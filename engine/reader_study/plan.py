"""What is decided before anyone reads."""

from typing import Literal, Self, TypeAlias

from pydantic import Field, model_validator

from lesionlens.engine.models.record import Record
from lesionlens.engine.mrmc.figures_of_merit import Fom

Arm: TypeAlias = Literal["unaided", "aided"]
Design: TypeAlias = Literal["sequential", "counterbalanced", "unaided"]
DESIGN_NAMES: dict[Design, str] = {
    "sequential": "Each case unaided, then aided",
    "counterbalanced": "Two counterbalanced sittings",
    "unaided": "Unaided only",
}


class Scale(Record):
    """Whole ratings; a higher one means more confidence that the mark is on a lesion."""

    lowest: int = Field(default=1, ge=0)
    highest: int = Field(default=5, le=100)
    pirads: bool = False
    """Whether the ratings are PI-RADS categories."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.lowest >= self.highest:
            raise ValueError("the scale's highest rating must be above its lowest")
        if self.pirads and (self.lowest, self.highest) != (1, 5):
            raise ValueError("PI-RADS runs from 1 to 5")
        return self

    @property
    def ratings(self) -> range:
        return range(self.lowest, self.highest + 1)

    def __str__(self) -> str:
        return f"{'PI-RADS ' * self.pirads}{self.lowest} to {self.highest}"


class HitRule(Record):
    within_mm: float = Field(default=5.0, ge=0, le=100)
    of: Literal["edge", "centre"] = "edge"

    def __str__(self) -> str:
        where = f"within {self.within_mm:g} mm of its centre"
        if self.of == "edge":
            where = "inside it" + f" or within {self.within_mm:g} mm of it" * (self.within_mm > 0)
        return (
            f"A mark finds a lesion if it is {where}, in three dimensions. A mark that could find "
            "several finds the nearest. Of several marks on one lesion, the highest rating counts "
            "and the others are ignored. Every other mark is false."
        )


class LockedModel(Record):
    name: str
    folder: str
    """Where the organiser had it. A reader's computer may have it installed by name instead."""
    content_hash: str
    threshold: float


class StudyPlan(Record):
    title: str = ""
    task: str = ""
    """What readers are asked to mark. They see it with every case."""
    design: Design = "sequential"
    washout_days: int = Field(default=28, ge=0, le=3650)
    """From a reader's last case of the first sitting to the start of the second."""
    fom: Fom = "wAFROC"
    margin: float | None = Field(default=None, gt=0, lt=1)
    """For the non-inferiority of aided to unaided reading; None tests only for a difference."""
    scale: Scale = Scale()
    positive_from: int = 3
    """The rating from which a case counts as called, for sensitivity and specificity."""
    hit_rule: HitRule = HitRule()
    model: LockedModel | None = None
    seed: int = 0
    case_scale: Scale | None = None
    """With one, a reader also scores each case as a whole."""
    clinical: tuple[str, ...] = ()
    """The columns of the case table that readers see."""
    clinical_arms: Literal["all", "aided"] = "all"
    suggestions: bool = False
    """Whether the aided arm shows the suggestions of `find`."""
    subgroups: tuple[str, ...] = ()
    """The columns of the case table by which the report splits the cases."""

    @property
    def arms(self) -> tuple[Arm, ...]:
        return ("unaided",) if self.design == "unaided" else ("unaided", "aided")

    def shows_clinical(self, arm: Arm) -> bool:
        return self.clinical_arms in ("all", arm)
