"""What a reader says of an exam as a whole, and their signature under it."""

import uuid
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Literal, TypeAlias

from lesionlens.engine.errors import InputError

Status: TypeAlias = Literal["new", "draft", "final"]
Quality: TypeAlias = Literal["adequate", "limited", "inadequate"]
Spread: TypeAlias = Literal["absent", "equivocal", "present"]

SPREAD_NAMES = {
    "extension": "Extraprostatic extension",
    "seminal_vesicles": "Seminal vesicle invasion",
    "nodes": "Suspicious lymph nodes",
    "bones": "Suspicious bone lesions",
}
"""By the field of `Report`."""


@dataclass(frozen=True, kw_only=True)
class Report:
    """None is what the reader has not stated. It is never reported as normal."""

    indication: str = ""
    quality: Quality | None = None
    technique: str = ""
    """What the headers cannot tell: an artefact, a preparation, a contrast agent."""
    extension: Spread | None = None
    seminal_vesicles: Spread | None = None
    nodes: Spread | None = None
    bones: Spread | None = None
    other: str = ""
    """Further findings, in the reader's words."""
    negative: Literal[1, 2] | None = None
    """The PI-RADS category of a gland in which the reader saw nothing suspicious."""
    with_model: bool = True
    with_rulers: bool = False

    def otherwise_normal(self) -> "Report":
        """With adequate images and no spread, wherever nothing else has been stated."""
        return replace(
            self,
            quality=self.quality or "adequate",
            extension=self.extension or "absent",
            seminal_vesicles=self.seminal_vesicles or "absent",
            nodes=self.nodes or "absent",
            bones=self.bones or "absent",
        )


def _now() -> datetime:
    return datetime.now().astimezone().replace(microsecond=0)


@dataclass(frozen=True, kw_only=True)
class Signed:
    """Who answers for something, and since when."""

    reader: str
    at: datetime = field(default_factory=_now)
    id: str = field(default_factory=lambda: uuid.uuid4().hex)

    def __post_init__(self) -> None:
        if not any(map(str.isalnum, self.reader)):
            raise InputError("A signature needs the reader's name.")


@dataclass(frozen=True, kw_only=True)
class Addendum(Signed):
    text: str


@dataclass(frozen=True, kw_only=True)
class Signature(Signed):
    content: str = field(repr=False)
    """All that was signed, as the JSON of `exports.signing`. Exports are made from this alone."""
    addenda: tuple[Addendum, ...] = ()

    def with_addendum(self, reader: str, text: str) -> "Signature":
        if not text.strip():
            raise InputError("The addendum is empty.")
        addendum = Addendum(reader=reader.strip(), text=text.strip())
        return replace(self, addenda=(*self.addenda, addendum))

    def follows(self, earlier: "Signature") -> bool:
        """Whether it is that signature, with none of its addenda changed or gone."""
        return replace(self, addenda=self.addenda[: len(earlier.addenda)]) == earlier
