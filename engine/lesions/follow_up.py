"""What a comparison with a prior study found, kept with the current study's findings.

It holds the prior's numbers and the reader's decisions. The current study's numbers are never
kept here, so an edited outline or a corrected weight cannot leave one behind.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Literal, TypeAlias

from lesionlens.engine.imaging.geometry import Point
from lesionlens.engine.imaging.pet.header import SuvInputs
from lesionlens.engine.lesions.outline_settings import OutlineSettings

Precise: TypeAlias = Literal[1, 2, 3, 4, 5]

PRECISE: dict[Precise, str] = {
    1: "resolved",
    2: "smaller or fainter",
    3: "stable",
    4: "larger, more conspicuous or new",
    5: "a higher stage",
}
NODES = "lymph nodes"
"""RECIST counts all nodes as one organ."""


class Status(StrEnum):
    FOLLOWED = "followed"
    NEW = "new"
    RESOLVED = "resolved"
    LEFT_OUT = "left out"
    ABSENT = "on neither scan"
    UNMARKED = "not outlined now"
    """A lesion of the prior that is still there, or may be."""
    UNMATCHED = "not compared"
    """Its place in the other study is not known, or was not scanned."""


@dataclass(frozen=True, kw_only=True)
class Reading:
    """One lesion on one scan. SUVs are by body weight, whatever kind is shown."""

    centroid_mm: Point
    diameter_mm: float
    volume_ml: float
    settings: OutlineSettings | None = None
    """How it was outlined; None if by hand."""
    is_on_ct: bool = False
    """Whether this outline itself is on CT, and not of uptake."""
    adc: float | None = None
    category: int | None = None
    suv_peak: float | None = None
    long_axis_mm: float | None = None
    short_axis_mm: float | None = None
    """These two are of an outline on CT, and never of uptake."""
    warnings: tuple[str, ...] = ()

    @property
    def is_clicked(self) -> bool:
        return self.settings is not None and self.settings.line_mm is None


@dataclass(frozen=True, kw_only=True)
class PetConditions:
    """What decides whether the uptake of two scans can be compared."""

    body: SuvInputs
    """The weight, height and sex."""
    tracer: str = ""
    uptake_min: float | None = None
    scanner: str = ""
    reconstruction: str = ""
    voxel_mm: Point = (0.0, 0.0, 0.0)


@dataclass(frozen=True, kw_only=True)
class Visit:
    """What is known of one study as a whole."""

    pet: PetConditions | None = None
    """None without an SUV."""
    liver_suv: tuple[float, float] | None = None
    """The mean and standard deviation in its sphere, by body weight."""
    gland_ml: float | None = None
    psa_ng_ml: float | None = None
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Decisions:
    """What the reader said of one lesion, in place of what was found."""

    prior_mm: Point | None = None
    """Where it lies in the prior."""
    prior_line_mm: tuple[Point, Point] | None = None
    """Or the ends of its long diameter there."""
    status: Status | None = None
    organ: str = ""
    prior_diameter_mm: float | None = None
    """Its RECIST diameter in the prior."""
    prior_category: int | None = None


@dataclass(frozen=True, kw_only=True)
class Match:
    lesion_id: str
    """A lesion that was marked in the prior alone has the id that it would have now."""
    decisions: Decisions = Decisions()
    prior_mm: Point | None = None
    """Where it was looked for in the prior; None if that place is unknown or was not scanned."""
    prior: Reading | None = None
    """None if nothing stands out there."""
    prior_on_ct: Reading | None = None
    """Where there was no uptake: the nodule or mass that the prior's CT showed all the same."""
    prior_name: str = ""
    """Only of a lesion that the reader marked in the prior."""
    was_node: bool = False
    current_mm: Point | None = None
    """For such a lesion: its place now, if that is known and was scanned."""
    is_gone: bool = False
    """Whether nothing stands out at that place."""


@dataclass(frozen=True, kw_only=True)
class FollowUp:
    prior_key: str = ""
    """Tells the prior from any other study, and names no patient."""
    prior_date: str = ""
    cautions: tuple[str, ...] = ()
    """About the two studies' patient and dates, as they stood when it was begun."""
    prior: Visit | None = None
    """None until the two studies have been registered."""
    matches: tuple[Match, ...] = ()
    added_mm: tuple[Point, ...] = ()
    """Where the reader pointed at further lesions in the prior."""
    new_uptake_mm: tuple[Point, ...] = ()
    """The current PET's hot spots that the prior lacks, the hottest first."""
    warnings: tuple[str, ...] = ()
    """Of the registration and the matching."""
    precise: Precise | None = None
    baseline_sum_mm: float | None = None
    smallest_sum_mm: float | None = None
    """RECIST's sums of earlier scans, where the prior is not the baseline."""

    def match(self, lesion_id: str) -> Match:
        known = (each for each in self.matches if each.lesion_id == lesion_id)
        return next(known, Match(lesion_id=lesion_id))

    def with_match(self, match: Match) -> FollowUp:
        """Add a match, or replace the one of its lesion."""
        by_id = {each.lesion_id: each for each in (*self.matches, match)}
        return replace(self, matches=tuple(by_id.values()))
