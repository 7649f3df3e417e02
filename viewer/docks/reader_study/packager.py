"""Writes a reader's package, and tells the organiser what was left out or should be looked at."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QFileDialog, QPlainTextEdit

from lesionlens.engine.errors import InputError
from lesionlens.engine.progress import Progress
from lesionlens.engine.reader_study.copies import file_stem
from lesionlens.engine.words import counted
from lesionlens.viewer.docks.forms import button
from lesionlens.viewer.docks.reader_study.page import Page
from lesionlens.viewer.jobs import Job, Jobs
from lesionlens.viewer.state import State

if TYPE_CHECKING:
    from lesionlens.engine.reader_study.packing import Packed

_CHANNEL = "study package"


class Packager(Page):
    def __init__(self, state: State, jobs: Jobs, study_path: Path) -> None:
        super().__init__(state)
        self._jobs, self._study_path = jobs, study_path
        self._asked: tuple[str, Path, bool] | None = None
        self._lines: list[str] = []
        self.remarks = QPlainTextEdit(readOnly=True)
        self.remarks.setFixedHeight(5 * self.fontMetrics().lineSpacing() + 10)
        tip = "Needed series with burnt-in text then go in as they are, in every case"
        self.insist = button("The text names nobody: package it", tip, self._insist)
        self.lay_out(self.remarks, self.insist)
        state.hide_identity_changed.connect(self._draw)
        self.destroyed.connect(partial(jobs.cancel, _CHANNEL))
        self.hide()

    def ask_where(self, reader: str) -> None:
        suggested = self._study_path.with_name(f"{self._study_path.stem} {file_stem(reader)}.zip")
        if name := QFileDialog.getSaveFileName(self, "Make a package", str(suggested), "*.zip")[0]:
            target = Path(name.removesuffix(".zip") + ".zip")
            # The dialog has asked about replacing the name as it was typed, and no other.
            self.write(reader, target, overwrite=target == Path(name))

    def write(
        self, reader: str, target: Path, *, overwrite: bool = False, keep_burnt_in: bool = False
    ) -> None:
        self._asked = reader, target, overwrite
        self.hide()
        work = partial(_write, self._study_path, reader, target, overwrite, keep_burnt_in)
        self._jobs.submit(
            Job(
                channel=_CHANNEL,
                title="Packaging the cases",
                work=work,
                done=self._show,
                failed=lambda why: self._say("No package was written.", why),
                cancelled=partial(self.state.notice.emit, "No package was written."),
            )
        )

    def _insist(self) -> None:
        if self._asked:
            reader, target, overwrite = self._asked
            self.write(reader, target, overwrite=overwrite, keep_burnt_in=True)

    def _show(self, outcome: Packed | InputError) -> None:
        if isinstance(outcome, InputError):
            self._say("No package was written.", str(outcome))
            self.insist.show()
        else:
            cases = counted(outcome.cases, "case")
            self._say(
                f"The package for {outcome.reader} is written, with {cases}.", *outcome.remarks
            )

    def _say(self, *lines: str) -> None:
        self._lines = list(lines)
        self._draw()
        self.insist.hide()
        self.show()

    def _draw(self) -> None:
        """A remark names a series or a file, which may be named after the patient."""
        lines = self._lines
        if self.state.identity_hidden and lines[1:]:
            lines = [lines[0], "The details are hidden with the patient's identity."]
        self.remarks.setPlainText("\n".join(lines))


def _write(
    study_path: Path,
    reader: str,
    target: Path,
    overwrite: bool,
    keep_burnt_in: bool,
    progress: Progress,
) -> Packed | InputError:
    """Burnt-in text is the one refusal that the organiser can overrule, so it is an outcome."""
    from lesionlens.engine.deidentification.copying import BurntInTextError
    from lesionlens.engine.reader_study.packing import write_package

    try:
        return write_package(
            study_path, reader, target, progress, keep_burnt_in=keep_burnt_in, overwrite=overwrite
        )
    except BurntInTextError as error:
        return error
