"""A cohort before any image is read: where each lesion is, and what it is labelled."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, TypeAlias

from lesionlens.engine.imaging import Choices, Mask, Point, Role
from lesionlens.engine.lesions.lesion import Lesion

Cause: TypeAlias = Literal["images", "label", "trained on"]
"""Why a row is left out, in terms that name no patient and no file."""


@dataclass(frozen=True)
class Images:
    """Where a lesion's images are. The lesions of one study have equal values."""

    study: Path | None = None
    """A folder, DICOMDIR, zip or file."""
    study_uid: str = ""
    files: Mapping[Role, Path] = field(default_factory=dict)
    """By role, in place of `study`."""
    choices: Choices = field(default_factory=Choices)
    """What the user decided about the study in the viewer."""
    aligned: bool = True
    whole_patient: bool = False
    """`study` holds all studies of a patient, and the outline is to be found among them."""
    patient_id: str = ""
    """Decides among studies that fit equally."""
    must_match: bool = False
    """Whether the images must carry that id, as they did when the lesion was saved."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Row:
    """One lesion."""

    place: str
    """Where the user finds it: "row 7"."""
    number: int | None = None
    """Of its row in the table, or its patch in the file."""
    patient: str
    images: Images = field(default_factory=Images)
    point_mm: Point | None = None
    mask: Path | None = None
    segment: str = ""
    """The name or number of the outline, where the mask file holds several."""
    lesion: Lesion | None = None
    """As it was saved in the viewer, in place of a point or a mask file."""
    gland: Mask | None = None
    """The prostate as the reader drew it, in place of the network's."""
    label: str = ""
    columns: Mapping[str, str] = field(default_factory=dict)
    """The table's other columns."""
    borrowed: bool = False
    """Whether it comes from another cohort, for pretraining alone."""
    problem: str = ""
    """Why the row cannot be used, as far as can be told without its images."""


@dataclass(frozen=True)
class Unusable:
    place: str
    patient: str
    reason: str
    cause: Cause = "images"
    borrowed: bool = False

    def __str__(self) -> str:
        return f"{self.place}{f' ({self.patient})' if self.patient else ''}: {self.reason}"
