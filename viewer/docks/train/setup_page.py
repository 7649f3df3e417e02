"""The form, and what a check of its cohort finds. Any change checks again."""

from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QPlainTextEdit, QWidget

from lesionlens.engine.errors import InputError
from lesionlens.viewer.cli import train_messages as messages
from lesionlens.viewer.docks.forms import Remark, button, column, connect_all, row
from lesionlens.viewer.docks.train.child import HIDDEN, Child, ChildProgress
from lesionlens.viewer.docks.train.form import Form
from lesionlens.viewer.docks.train.request import TrainRequest
from lesionlens.viewer.jobs import Jobs
from lesionlens.viewer.state import State

_PAUSE_MS = 700  # of typing, before a check starts
_MOST_ROWS_LISTED = 1000
_BEGINNING = "Choose a cohort. It is checked, and the time estimated, before you start."
_NO_COLUMNS = "Choose the sheet's columns of patient ids and of labels."


class TrainSetupPage(QWidget):
    start_requested = Signal(TrainRequest)

    def __init__(self, state: State, jobs: Jobs) -> None:
        super().__init__()
        self._state = state
        self._checked: messages.Checked | None = None
        self._refusal = ""
        self._seconds: float | None = None
        self.child = Child(self)
        self.form = Form(jobs)
        self.progress = ChildProgress()
        self.counts, self.notes = Remark(), Remark("muted")
        self.refusal, self.time = Remark("warning"), Remark("heading")
        self.unusable = QPlainTextEdit(readOnly=True)
        self.unusable.setMaximumHeight(110)
        self.check_button = button("Check again", "After changing the cohort's files", self.check)
        self.start_button = button("Start training", "", self._start)
        self._pause = QTimer(self, singleShot=True, interval=_PAUSE_MS)
        findings = (self.progress, self.counts, self.refusal, self.time)
        buttons = row(self.check_button, self.start_button)
        column(self, self.form, *findings, buttons, self.unusable, self.notes)
        self._pause.timeout.connect(self.check)
        self.form.edited.connect(self._check_soon)
        self.form.refused.connect(self._refuse)
        self.child.told.connect(self._hear)
        connect_all(self._show, state.hide_identity_changed, state.blinding_changed)
        self._show()

    def check(self) -> None:
        self._forget()
        if request := self.form.request:
            try:
                self.child.start([*request.arguments, "--check"])
            except InputError as error:
                self._refusal = str(error)
            self.progress.say("Reading the cohort")
        self._show()

    def stop(self) -> None:
        self._pause.stop()
        self.child.stop()
        self._show()

    def _check_soon(self) -> None:
        self._forget()
        self._pause.start()

    def _forget(self) -> None:
        self._checked, self._refusal, self._seconds = None, "", None
        self.stop()

    def _start(self) -> None:
        if request := self.form.request:
            try:
                _ = request.folder
            except InputError as error:
                self._state.problem.emit(str(error))
                return
            self.stop()
            self.start_requested.emit(request)

    def _refuse(self, reason: str) -> None:
        self._pause.stop()
        self._refusal = reason
        self._show()

    def _hear(self, message: messages.Message) -> None:
        match message:
            case messages.StepMessage(text, done, total):
                self.progress.say(text, done, total)
                return
            case messages.Checked():
                self._checked = message
            case messages.Estimated(seconds):
                self._seconds = seconds
            case messages.Refused(reason):
                self._refusal = reason
        self._show()

    def _show(self) -> None:
        checked, hidden = self._checked, self._state.identity_hidden
        self.form.hide_identity(hidden)
        self.progress.setVisible(self.child.is_running)
        self.counts.say(*checked.summary if checked else ())
        self.notes.say(*checked.notes if checked else self._guidance())
        self.refusal.say(HIDDEN if hidden and self._refusal else self._refusal)
        took = messages.duration_in_words(self._seconds) if self._seconds else ""
        self.time.say(took and f"Training should take {took} on this computer.")
        rows = checked.unusable if checked else []
        self.unusable.setVisible(bool(rows))
        self.unusable.setPlainText(HIDDEN if hidden else _listed(rows))
        self.check_button.setEnabled(self.form.request is not None and not self.child.is_running)
        self.start_button.setEnabled(checked is not None and not self._refusal)

    def _guidance(self) -> list[str]:
        form = self.form
        if not form.has_cohort:
            return [form.chosen_preset.needs, _BEGINNING]
        return [] if form.request or self._refusal else [_NO_COLUMNS]


def _listed(rows: list[list[str]]) -> str:
    """Each reason once, with its rows; the rarest first, since those are the ones to mend."""
    by_reason: dict[str, list[str]] = {}
    for place, patient, reason in rows[:_MOST_ROWS_LISTED]:
        by_reason.setdefault(reason, []).append(f"{place} ({patient})" if patient else place)
    ordered = sorted(by_reason.items(), key=lambda item: len(item[1]))
    lines = [f"{reason}\n    {', '.join(places)}" for reason, places in ordered]
    if len(rows) > _MOST_ROWS_LISTED:
        lines.append(f"lesionlens train --check lists {len(rows) - _MOST_ROWS_LISTED} more.")
    return "\n".join(lines)
