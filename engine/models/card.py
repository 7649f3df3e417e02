"""The head that every model's card has. The rest depends on the model's kind."""

from typing import Literal

from pydantic import Field

from lesionlens.engine.models.record import Record

FORMAT_VERSION = 2
RESEARCH_ONLY = "For research use only. Not a medical device."


class Card(Record):
    format_version: int = FORMAT_VERSION
    kind: Literal["classifier", "segmenter"]
    name: str = Field(min_length=1)
    applies_to: str
    """Whom and what it is for, in plain words."""
    limits: tuple[str, ...] = ()
