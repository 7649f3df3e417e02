"""What steers an outline. A lesion keeps these, so that the outline can be redone."""

import math
import re
from dataclasses import dataclass
from typing import Literal

from lesionlens.engine.errors import InputError
from lesionlens.engine.imaging.geometry import Point

SHORTEST_LINE_MM, LONGEST_LINE_MM = 3.0, 300.0
_SPELLING = re.compile(r"(suv)?\s*(\d+(?:[.,]\d+)?)\s*(%|suv)?", re.IGNORECASE)


@dataclass(frozen=True)
class Threshold:
    """Where a PET outline ends: at a percentage of the lesion's maximum, or at a fixed SUV."""

    value: float = 41.0
    kind: Literal["percent", "suv"] = "percent"

    def __post_init__(self) -> None:
        if not self.value > 0 or (self.kind == "percent" and self.value > 100):
            raise InputError(f"A threshold is above 0, and at most 100%: got {self.value:g}.")

    @classmethod
    def parse(cls, text: str) -> "Threshold":
        """Read "41%", "2.5" or "SUV 2.5". A bare number that could be either is refused."""
        match = _SPELLING.fullmatch(text.strip())
        if not match or (match[1] and match[3]):
            raise InputError(f"{text!r} is not a threshold. Write it like 41% or SUV2.5.")
        value = float(match[2].replace(",", "."))
        if match[3] == "%":
            return cls(value, "percent")
        if not (match[1] or match[3] or 1 <= value < 20):
            percent = value * 100 if value < 1 else value
            raise InputError(f"The threshold {text} is unclear: write {percent:g}% or SUV{text}.")
        return cls(value, "suv")

    def __str__(self) -> str:
        if self.kind == "percent":
            return f"{self.value:g}% of SUVmax"
        return f"SUV {round(self.value, 2)}"


STANDARD_THRESHOLDS = (
    Threshold(40.0),
    Threshold(41.0),
    Threshold(50.0),
    Threshold(2.5, "suv"),
    Threshold(4.0, "suv"),
)


@dataclass(frozen=True, kw_only=True)
class OutlineSettings:
    threshold: Threshold = Threshold()
    """Used on PET only."""
    grow: float = 0.0
    """From −1 (tightest) through 0 (the rule as it stands) to 1 (widest)."""
    box_mm: float | None = None
    """The side of a cube around the click that the outline may not leave."""
    on_ct: bool = False
    """In a PET/CT, outline on the CT and not on the PET."""
    line_mm: tuple[Point, Point] | None = None
    """The ends of the lesion's long diameter, which then takes the place of the click."""

    def __post_init__(self) -> None:
        if not -1 <= self.grow <= 1:
            raise InputError(f"An outline's growth is from −1 to 1: got {self.grow:g}.")
        if self.box_mm is not None and not 0 < self.box_mm < math.inf:
            raise InputError(f"A bounding box is larger than 0 mm: got {self.box_mm:g}.")
        if self.line_mm is not None:
            length_mm = math.dist(*self.line_mm)
            if not SHORTEST_LINE_MM <= round(length_mm, 1) <= LONGEST_LINE_MM:
                raise InputError(
                    f"The line is {length_mm:.1f} mm long. Draw it across the lesion's longest "
                    f"diameter, from {SHORTEST_LINE_MM:g} to {LONGEST_LINE_MM:g} mm."
                )


DEFAULT_SETTINGS = OutlineSettings()
