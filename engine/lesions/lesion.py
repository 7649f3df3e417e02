"""A finding, kept in patient space."""

import re
import uuid
from dataclasses import dataclass, field, replace
from typing import Literal

from lesionlens.engine.doubts import Code, Doubt
from lesionlens.engine.imaging.geometry import Point
from lesionlens.engine.imaging.volume import Mask
from lesionlens.engine.lesions.outline_settings import OutlineSettings
from lesionlens.engine.lesions.pirads import PiradsScores, category

LESION_COLOURS = ("#E69F00", "#56B4E9", "#009E73", "#F0E442", "#CC79A7", "#D55E00", "#0072B2")
"""Okabe and Ito's palette, which colour-blind readers can tell apart."""
ORGAN_ML = 500.0
_MARKER_CODES = (Code.NOTHING_STANDS_OUT, Code.OUTSIDE_GLAND)


@dataclass(frozen=True, eq=False, kw_only=True)
class Lesion:
    """An edit is a new value with the same `id`, made with `dataclasses.replace`."""

    point_mm: Point
    """Where it was clicked, or a point inside the mask that it was read from."""
    mask: Mask | None = None
    name: str = "Lesion"
    colour: str = LESION_COLOURS[0]
    rule: str = ""
    """How the outline came to be, to print beside its numbers: "41% of SUVmax"."""
    settings: OutlineSettings | None = None
    """What the one-click outline is made with; None once it is edited, or if read from a file."""
    warnings: tuple[Doubt, ...] = ()
    pirads: PiradsScores | None = None
    site: Literal["primary", "node", "metastasis"] | None = None
    """What the reader takes it for, in staging."""
    came_first: Literal["score", "model"] | None = None
    """Whether the reader gave a PI-RADS category or saw a model's result first; set once."""
    pathology: str = ""
    """The user's label for training, as typed."""
    rating: int | None = None
    """A reader's confidence in a reader study; set only during a sitting."""
    provisional: bool = False
    """A provisional lesion is replaced by the next click unless the user keeps it."""
    overlay: bool = False
    """An outline from a file that is only shown: it is no finding until the user makes it one."""
    id: str = field(default_factory=lambda: uuid.uuid4().hex)

    @property
    def is_kept(self) -> bool:
        return not (self.provisional or self.overlay)

    @property
    def is_marker(self) -> bool:
        """Whether its mask only marks a click that found nothing, until the reader shapes it."""
        return self.settings is not None and any(w.code in _MARKER_CODES for w in self.warnings)

    @property
    def region_id(self) -> str:
        """For one part of a mask file's region, the id that the whole region would have."""
        return self.id.partition(".")[0]

    @property
    def tag(self) -> str:
        """What stands for it on a map: the number that its name ends with, or else its initial."""
        return re.findall(r"\d{1,2}$|$", self.name)[0] or self.name[:1].upper()

    def kept(self) -> "Lesion":
        return replace(self, provisional=False, overlay=False)

    @property
    def is_organ_sized(self) -> bool:
        """Whether it is more likely an organ or the body, as mask files often hold."""
        return self.mask is not None and self.mask.volume_ml >= ORGAN_ML

    @property
    def is_scored(self) -> bool:
        """Whether the reader has scored all that a PI-RADS category needs, or all that can be."""
        scores = self.pirads
        if scores is None:
            return False
        complete = None not in (scores.zone, scores.t2, scores.dwi, scores.dce)
        return complete or category(scores).value is not None

    def with_outline_of(self, other: "Lesion") -> "Lesion":
        """This lesion with another's mask and all that describes the mask."""
        return replace(
            self, mask=other.mask, rule=other.rule, settings=other.settings, warnings=other.warnings
        )
