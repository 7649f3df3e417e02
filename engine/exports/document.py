"""A report's words. Every format prints these, and a signature keeps them."""

from dataclasses import dataclass
from typing import Self, TypeAlias

from lesionlens.engine.exports.section import Section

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

    @classmethod
    def of(cls, section: Section) -> Self:
        return cls(section.title, tuple(section.lines), tuple(map(tuple, section.table)))

    @property
    def as_lines(self) -> Lines:
        """For a format without tables: each cell stands beside its column's name."""
        lines, subject = list(self.lines), ""
        for first, *cells in self.table[1:]:
            subject = first or subject  # a blank continues the row above
            named = zip(self.table[0][1:], cells, strict=True)
            told = "; ".join(f"{name}: {cell}" for name, cell in named if cell)
            lines.append(" · ".join(filter(None, (subject, told))))
        return tuple(lines)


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
