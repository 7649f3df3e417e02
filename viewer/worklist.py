"""The cases to be read in turn. It is the part of the state that outlasts an open study."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from PySide6.QtCore import QObject, Signal

from lesionlens.engine.imaging import Scan, Study
from lesionlens.engine.lesions.report import Status
from lesionlens.viewer.observed import Observed

if TYPE_CHECKING:
    from lesionlens.engine.archive.copies import ArchivedStudy


@dataclass(frozen=True, eq=False)
class Case:
    study: Study
    """An archive's has only what was listed, and the path that its copy will have."""
    source: ArchivedStudy | None = None

    @classmethod
    def listed(cls, source: ArchivedStudy) -> Case:
        each = source.listed
        return cls(
            Study(each.uid, each.patient, each.date, each.description, path=source.path), source
        )

    @property
    def key(self) -> str | Path:
        """An archive may spell a name otherwise than its files, so a copy is known by its place."""
        return self.study.path if self.source else self.study.long_key


class Transfer(StrEnum):
    RETRIEVING = "retrieving"
    NOT_RETRIEVED = "not retrieved"
    SENDING = "sending"
    NOT_SENT = "not sent"


class Row(NamedTuple):
    """A case as it may be shown."""

    name: str
    patient_id: str
    date: str
    description: str
    status: Status
    is_sent: bool
    """Whether the archive has its signed report as it now stands."""
    transfer: Transfer | None


class Worklist(QObject):
    cases = Observed[tuple[Case, ...]](())
    """Only controllers read these, since they name their patients."""
    cases_changed = Signal()
    transfers = Observed[Mapping[Case, Transfer]]({})
    transfers_changed = Signal()
    rows = Observed[tuple[Row, ...]](())
    rows_changed = Signal()
    open_row = Observed[int | None](None)
    open_row_changed = Signal()

    archive_requested = Signal()
    case_requested = Signal(int)
    step_requested = Signal(int)
    """1 for the next case, and -1 for the previous."""
    case_ready = Signal(Scan, Study, object)
    """To be opened; with its `OpenExam`, if that was loaded ahead."""
    receipts_changed = Signal()
    copies_removed = Signal()

    def row_of(self, study: Study | None) -> int | None:
        keys = (study.long_key, study.path) if study else ()
        return next((row for row, case in enumerate(self.cases) if keys and case.key in keys), None)

    def note(self, case: Case | None, transfer: Transfer | None) -> None:
        others = {each: value for each, value in self.transfers.items() if each is not case}
        self.transfers = {**others, case: transfer} if case and transfer else others
