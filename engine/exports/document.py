"""A report's words. Every format prints these, and a signature keeps them."""

from dataclasses import dataclass
from typing import TypeAlias

Lines: TypeAlias = tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class LesionWords:
    id: str
    title: str
    lines: Lines
    model_lines: Lines


@dataclass(frozen=True)
class Passage:
    """A `Section` without its figure."""

    title: str
    lines: Lines
    table: tuple[Lines, ...]

    @property
    def as_lines(self) -> Lines:
        """For a format without tables: each cell stands beside its column's name."""
        (_, *names), *rows = self.table or (("",),)
        cells = (zip(names, row[1:], strict=True) for row in rows)
        told = ("; ".join(f"{n} {c}".strip() for n, c in each if c) for each in cells)
        return *self.lines, *(f"{row[0]}: {text}" for row, text in zip(rows, told, strict=True))


@dataclass(frozen=True, kw_only=True)
class Document:
    title: str
    identity: tuple[tuple[str, str], ...]
    """(name, value) for what is known of the patient and the study."""
    indication: str
    technique: Lines
    study_lines: Lines
    """The findings that come before the lesions."""
    lesions: tuple[LesionWords, ...]
    """The weightiest first."""
    closing_lines: Lines
    """The findings that come after them."""
    follow_up: tuple[Passage, ...]
    overall: str
    impression: str
    is_summary: bool
    """Whether the impression was put together from the findings, since the reader wrote none."""
    model_context: Lines

    @property
    def conclusion(self) -> str:
        return f"{self.overall}\n{self.impression}".strip()
