"""A reader study as the organiser holds it, and the part of it that a reader gets."""

import hashlib
import json
from datetime import UTC, datetime
from typing import Annotated, Literal

from pydantic import AwareDatetime, Field

from lesionlens.engine.imaging import Point, Role
from lesionlens.engine.models.classifier.bands import Band
from lesionlens.engine.models.record import Record
from lesionlens.engine.reader_study.plan import Arm, StudyPlan
from lesionlens.engine.reader_study.truth import TrueLesion

FORMAT_VERSION = 2


class CaseImages(Record):
    key: str
    """Random, so that neither it nor the order of keys says anything of the truth."""
    path: str
    """Relative to the study's `images` folder, with forward slashes."""
    study_uid: str
    """`Study.key`, which is longer where patients share a UID."""
    practice: bool = False


class ReadersCase(CaseImages):
    """All that a reader's copy knows of a case."""

    clinical: dict[str, str] = Field(default_factory=dict)
    """Those of its `columns` that the plan shows."""


class Case(CaseImages):
    name: str
    """The organiser's name for it, which is its id in the ratings."""
    patient_ids: tuple[str, ...] = ()
    """From the table and the images, to check against those that a model trained on."""
    fingerprint: str = ""
    """Of its images, for the same check. Version 1 has none."""
    roles: tuple[Role, ...] = ()
    phantom: bool = False
    lesions: tuple[TrueLesion, ...] = ()
    columns: dict[str, str] = Field(default_factory=dict)
    """Its filled cells in the table's other columns, by their headers."""


class Mark(Record):
    point_mm: Point
    rating: int | None = None
    """None only while the reading is unfinished."""


class Candidate(Record):
    """A place at which the model answered in the aided arm, whether or not a mark stayed there."""

    point_mm: Point
    probability: Annotated[float, Field(ge=0, le=1)] | None
    """None if the verdict was withheld."""
    band: Band | None = None
    """As the reader saw it."""


class Suggestion(Record):
    point_mm: Point
    score: float
    """As `find` ranks it."""
    probability: Annotated[float, Field(ge=0, le=1)] | None = None
    """The model's, where it was asked and gave one."""


class Reading(Record):
    """One reader's work on one case in one arm. It is clear only if finished without marks."""

    case: str
    arm: Arm
    started: AwareDatetime
    finished: AwareDatetime | None = None
    seconds: float = Field(default=0.0, ge=0)
    """For how long the case was on the screen."""
    marks: tuple[Mark, ...] = ()
    candidates: tuple[Candidate, ...] = ()
    skipped: str = ""
    """Why the reader could not read it. Such a case is finished, but not read."""
    case_score: int | None = None
    suggestions: tuple[Suggestion, ...] = ()
    """Those that the reader was shown."""

    @property
    def is_read(self) -> bool:
        return self.finished is not None and not self.skipped


class Lock(Record):
    at: AwareDatetime
    fingerprint: str


class Deviation(Record):
    at: AwareDatetime
    text: str


class Standalone(Record):
    """What the machine makes of one case with no reader."""

    suggestions: tuple[Suggestion, ...] = ()
    problem: str = ""
    """Why it has none. It then counts as having found nothing."""


class Package(Record):
    token: str = Field(pattern="^[0-9a-f]{16}$")
    """Tells one package from the next that is made for the same reader."""
    order: tuple[tuple[str, ...], tuple[str, ...]]
    """The cases' keys in each sitting. The order is drawn from UIDs, which a package lacks."""


class ReaderStudy(Record):
    """The organiser's file. Once it is locked, only results and deviations are added."""

    format: Literal["lesionlens reader study"] = "lesionlens reader study"
    format_version: int = FORMAT_VERSION
    images: str = "."
    """The folder that holds every case: absolute in memory, relative to the file on disk."""
    plan: StudyPlan = StudyPlan()
    cases: tuple[Case, ...] = ()
    readers: tuple[str, ...] = ()
    experience: dict[str, str] = Field(default_factory=dict)
    """By reader: a number of years, or a word such as "resident"."""
    lock: Lock | None = None
    readings: dict[str, tuple[Reading, ...]] = Field(default_factory=dict)
    """By reader."""
    deviations: tuple[Deviation, ...] = ()
    standalone: dict[str, Standalone] = Field(default_factory=dict)
    """By case key."""

    @property
    def scored_cases(self) -> tuple[Case, ...]:
        return tuple(case for case in self.cases if not case.practice)

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for case in self.cases for name in case.columns))

    def case_labels(self) -> dict[str, str]:
        """By key: "Case 7", for wherever a case's name, often a patient's id, must not appear."""
        return {case.key: f"Case {number}" for number, case in enumerate(self.cases, 1)}

    def fingerprint(self) -> str:
        """Of the plan, cases, truth and readers.

        Defaults are left out, so that a field added later leaves old locks intact. The default of
        an existing field must therefore never change.
        """
        parts = {"plan", "cases", "readers", "experience"}
        locked = self.model_dump(mode="json", include=parts, exclude_defaults=True)
        return hashlib.sha256(json.dumps(locked, sort_keys=True).encode()).hexdigest()[:16]


class ReaderCopy(Record):
    """One reader's file: no truth, no patient id and nobody else's marks."""

    format: Literal["lesionlens reader copy"] = "lesionlens reader copy"
    format_version: int = FORMAT_VERSION
    images: str
    plan: StudyPlan
    lock: Lock
    reader: str
    aided_first: bool
    """Which arm this reader's first sitting is, in the counterbalanced design."""
    cases: tuple[ReadersCase, ...]
    readings: tuple[Reading, ...] = ()
    package: Package | None = None
    """Set where its cases are de-identified copies."""
    is_return: bool = False
    """Whether it was saved to be sent back, and is not for reading."""


def now() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)
