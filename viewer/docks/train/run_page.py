"""A run while it goes on, after it was stopped, and when it has ended."""

import time
from functools import partial
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QMessageBox, QWidget

from lesionlens.engine.progress import Progress
from lesionlens.engine.training.events import Epoch, Notice
from lesionlens.viewer.cli import train_messages as messages
from lesionlens.viewer.docks.forms import Remark, button, column, connect_all, row, tight_form
from lesionlens.viewer.docks.train.child import HIDDEN, Child, ChildProgress
from lesionlens.viewer.docks.train.losses import Losses
from lesionlens.viewer.docks.train.model_actions import ModelActions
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
        self.progress, self.losses = ChildProgress(), Losses()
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
        above = (self.title, self.status, self.refusal, self.figures, self.progress)
        buttons = row(self.cancel_button, *self._when_stopped, *self._with_model, self.new_button)
        column(self, *above, buttons, self.losses, self.notes)
        self.child.told.connect(self._hear)
        connect_all(self._show, state.hide_identity_changed, state.blinding_changed)

    def start(self, request: TrainRequest) -> None:
        """The same request resumes a run that was stopped."""
        self._refusal, self._notices, self._began = "", [], None
        self.losses.clear()
        self.progress.say("Reading the cohort")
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
            case messages.StepMessage(text, done, total):
                self.progress.say(text, done, total)
            case Epoch():
                self.losses.add(message)
                self.progress.say(self._in_words(message), message.done, message.total)
            case Notice(text) if self.progress.bar.value() == self.progress.bar.maximum() > 0:
                self.progress.label.say(text)  # after the last epoch, notices name the steps
            case Notice(text):
                self._notices.append(text)
                self._show()
            case messages.Refused(reason):
                self._refusal = reason
                self._state.notice.emit("Training has stopped. The Train workspace says why.")
                self._show()
            case messages.Finished():
                self.show_run(LastRun(request=self.run.request, outcome=message))
                remember(self.run)
                self.report_button.click()
                self._state.notice.emit("Training has finished. See the Train workspace.")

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
            ((self.progress, self.cancel_button), running),
            (self._when_stopped, not running and not outcome),
            ((self.figures, *self._with_model), bool(figures)),
        ):
            for widget in widgets:
                widget.setVisible(visible)
        self.new_button.setVisible(bool(outcome))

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
