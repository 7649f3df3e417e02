"""A run while it goes on, after it was stopped, and when it has ended."""

import time
from functools import partial
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QMessageBox, QVBoxLayout, QWidget

from lesionlens.engine.progress import Progress
from lesionlens.engine.training.events import Epoch, Notice
from lesionlens.viewer.cli import train_messages as messages
from lesionlens.viewer.docks.forms import (
    Remark,
    button,
    row,
    tight_form,
)
from lesionlens.viewer.docks.train.child import Child
from lesionlens.viewer.docks.train.losses import Losses
from lesionlens.viewer.docks.train.model_actions import ModelActions
from lesionlens.viewer.docks.train.remarks import HIDDEN, StageBar
from lesionlens.viewer.docks.train.request import LastRun, TrainRequest, remember
from lesionlens.viewer.jobs import Job, Jobs
from lesionlens.viewer.state import State
from lesionlens.viewer.theme import plain_label

_LEAST_TIMED_SECONDS = 5.0
_RUNNING = "You can go on reading. If the window is closed, this run can be resumed later."
_STOPPED = "Stopped. The work so far is kept, and Resume goes on from there."


class RunPage(QWidget):
    left = Signal()

    def __init__(self, state: State, jobs: Jobs, actions: ModelActions) -> None:
        super().__init__()
        self._state, self._jobs, self._actions = state, jobs, actions
        self.run = LastRun(request=TrainRequest(name="model", options={}))
        self._refusal = ""
        self._notices: list[str] = []
        self._began: tuple[float, int] | None = None
        """When the first new epoch ended, and how much was done by then."""
        self.child = Child(self)
        self.title, self.status = Remark("heading"), Remark()
        self.refusal, self.notes = Remark("warning"), Remark("muted")
        self.figures = QWidget()
        self._figure_rows = tight_form(self.figures)
        self.stage, self.losses = StageBar(), Losses()
        self.cancel_button = button("Cancel", "Stop now; it can be resumed", self.cancel)
        self.resume_button = button("Resume", "", lambda: self.start(self.run.request))
        self.change_button = button("Change settings", "", lambda: self.left.emit())
        self.discard_button = button("Discard…", "Delete the work so far", self._confirm_discard)
        self.use_button = button("Use this model", "Install it and switch to it", self._use)
        self.report_button = button("Report", "", lambda: actions.show_report(self._folder))
        self.copy_button = button("Copy…", "As a folder", lambda: actions.choose_copy(self._folder))
        self.new_button = button("New run", "", self._begin_anew)
        self._when_stopped = (self.resume_button, self.change_button, self.discard_button)
        self._with_model = (self.use_button, self.report_button, self.copy_button)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        for widget in (self.title, self.status, self.refusal, self.figures, self.stage):
            column.addWidget(widget)
        column.addLayout(
            row(self.cancel_button, *self._when_stopped, *self._with_model, self.new_button)
        )
        column.addWidget(self.losses)
        column.addWidget(self.notes)
        self.child.told.connect(self._hear)
        state.hide_identity_changed.connect(self._show)
        state.blinding_changed.connect(self._show)

    def start(self, request: TrainRequest) -> None:
        """The same request resumes a run that was stopped."""
        self._refusal, self._notices, self._began = "", [], None
        self.losses.clear()
        self.stage.say("Reading the cohort")
        self.show_run(LastRun(request=request))
        remember(self.run)
        self.child.start([*request.arguments, f"--output={request.folder}"])
        self._show()

    def show_run(self, run: LastRun) -> None:
        self.run = run
        self._show()

    def cancel(self) -> None:
        self.child.stop()
        self._show()

    def discard(self) -> None:
        """Only the checkpoints go: the folder may hold an earlier run's model."""
        work = partial(_discard, self._folder)
        self._jobs.submit(Job(channel="discard run", work=work, done=lambda _: None))
        self._begin_anew()

    @property
    def _folder(self) -> Path:
        return self.run.request.folder

    def _hear(self, message: messages.Message) -> None:
        match message:
            case messages.StepMessage(stage, done, total):
                self.stage.say(stage, done, total)
            case Epoch():
                self.losses.add(message)
                self.stage.say(self._in_words(message), message.done, message.total)
            case Notice(text) if self.stage.bar.value() == self.stage.bar.maximum() > 0:
                self.stage.label.say(text)  # after the last epoch, notices name the stages
            case Notice(text):
                self._notices.append(text)
                self._show()
            case messages.Refused(reason):
                self._refusal = reason
                self._state.notice.emit("Training has stopped. The Train dock says why.")
                self._show()
            case messages.Finished():
                self.show_run(LastRun(request=self.run.request, outcome=message))
                remember(self.run)
                self._state.notice.emit("Training has finished. See the Train dock.")

    def _in_words(self, epoch: Epoch) -> str:
        now, left = time.monotonic(), ""
        if not epoch.resumed and self._began is None:
            self._began = now, epoch.done
        elif self._began and now - self._began[0] > _LEAST_TIMED_SECONDS:
            rate = (epoch.done - self._began[1]) / (now - self._began[0])
            left = f", {messages.duration_in_words((epoch.total - epoch.done) / rate)} left"
        spread = "" if epoch.spread is None else f", spread {epoch.spread:.2f}"
        return (
            f"{epoch.done / epoch.total:.0%} done{left}\n{epoch.network}: {epoch.phase}\n"
            f"Epoch {epoch.epoch} of {epoch.epochs}, loss {epoch.loss:.3f}{spread}"
        )

    def _show(self) -> None:
        running, outcome = self.child.is_running, self.run.outcome
        hidden = self._state.identity_hidden
        self.title.say(self.run.request.name)
        self.status.say(outcome.conclusion if outcome else "" if running else _STOPPED)
        self.refusal.say(HIDDEN if hidden and self._refusal else self._refusal)
        figures = outcome.figures if outcome else []
        while self._figure_rows.rowCount():
            self._figure_rows.removeRow(0)
        for name, value in figures:
            self._figure_rows.addRow(plain_label(name[:40], wrap=False), plain_label(value))
        self.notes.say(*self._notices, _RUNNING * running)
        for widgets, visible in (
            ((self.stage, self.cancel_button), running),
            (self._when_stopped, not running and not outcome),
            ((self.figures, *self._with_model), bool(figures)),
            ((self.new_button,), bool(outcome)),
        ):
            for widget in widgets:
                widget.setVisible(visible)

    def _use(self) -> None:
        self._actions.use(self._folder, installed=partial(remember, None))

    def _begin_anew(self) -> None:
        remember(None)
        self.left.emit()

    def _confirm_discard(self) -> None:
        answer = QMessageBox.question(self, "Discard the run", "Delete the work done so far?")
        if answer == QMessageBox.StandardButton.Yes:
            self.discard()


def _discard(folder: Path, progress: Progress) -> None:
    from lesionlens.engine.training.run_folder import discard_checkpoints

    discard_checkpoints(folder)
