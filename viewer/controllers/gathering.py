"""Gathers what a report is made of, for whoever exports, signs or sends it."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QObject, Qt, QTimer
from PySide6.QtWidgets import QMessageBox, QWidget

from lesionlens.engine.exports.case import ExportedCase
from lesionlens.engine.exports.viewing import Viewing
from lesionlens.viewer.controllers import following, gland
from lesionlens.viewer.jobs import Jobs
from lesionlens.viewer.state import State


def case_of(state: State) -> ExportedCase | None:
    """None in a sitting, and until the images are those of the latest choices."""
    session, results = state.session, state.results
    study, exam = session.study, session.exam
    if study is None or exam is None or state.blinding:
        return None
    if state.choices != session.revision_choices or exam.volumes.keys() - study.roles.keys():
        return None
    summary, known = state.summary, state.measurements
    kept = {each.id: known[each.id] for each in state.findings.kept if each.id in known}
    return ExportedCase(
        study=study,
        exam=exam,
        findings=state.findings,
        predictions={key: each.prediction for key, each in results.items() if each.prediction},
        failures={key: each.error for key, each in results.items() if each.error},
        models=state.models,
        hide_identity=state.identity_hidden,
        measured=summary and replace(summary, lesions=kept),
    )


def may_report(state: State) -> bool:
    return state.session.exam is not None and not state.blinding


def report_box(message: str, parent: QWidget) -> QMessageBox:
    box = QMessageBox(QMessageBox.Icon.NoIcon, "Report", message, parent=parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    return box


class Gathering(QObject):
    """Hands the case over once its gland, outlines, follow-up and results are in."""

    def __init__(
        self, state: State, jobs: Jobs, parent: QWidget, viewing: Callable[[], Viewing], verb: str
    ) -> None:
        """`verb` is what is done with the case: "signed"."""
        super().__init__(parent)
        self._state, self._jobs, self._window = state, jobs, parent
        self._viewing, self._verb = viewing, verb
        self._waiting: Callable[[ExportedCase], object] | None = None
        state.opened.connect(self._give_up)
        # Queued, since a job announces its end before its result is in.
        jobs.activity_changed.connect(self._hand_over, Qt.ConnectionType.QueuedConnection)
        for changed in (
            state.loaded,
            state.findings_changed,
            state.results_changed,
            state.model_changed,
        ):
            changed.connect(self._hand_over)

    def when_ready(self, take: Callable[[ExportedCase], object]) -> None:
        """It replaces a request that is still waiting."""
        self._waiting = take
        self._hand_over()
        if self._waiting is take:
            self._state.notice.emit(f"The report will be {self._verb} once every result is in.")

    def settle_provisional(self) -> bool:
        """Ask about a lesion that is on screen but not kept. False if the user cancels."""
        state = self._state
        unkept = [each for each in state.findings.lesions if each.provisional]
        for lesion in () if state.findings.signature else unkept:
            question = f"{lesion.name} was clicked, but not kept. Is it a finding?"
            box = report_box(question, self._window)
            keep = box.addButton("Keep and report it", QMessageBox.ButtonRole.YesRole)
            leave = box.addButton("Leave it out", QMessageBox.ButtonRole.NoRole)
            box.addButton(QMessageBox.StandardButton.Cancel)
            box.setDefaultButton(keep)
            box.exec()
            box.deleteLater()
            if box.clickedButton() is keep:
                state.selected_id = lesion.id
                state.keep_selected()
            elif box.clickedButton() is not leave:
                return False
        return True

    def _is_computing(self) -> bool:
        """A check that is still running can yet take a verdict away."""
        state, findings = self._state, self._state.findings
        if findings.signature:
            return False
        if self._jobs.is_running(gland.CHANNEL) or self._jobs.is_running(following.CHANNEL):
            return True
        for lesion in findings.kept:
            if lesion.mask is None:
                return True
            if state.model and findings.report.with_model and state.model_visible(lesion):
                result = state.results.get((lesion.id, state.model.name))
                if result is None or result.checking or not (result.prediction or result.error):
                    return True
        return False

    def _hand_over(self) -> None:
        if self._waiting and not self._is_computing() and (case := case_of(self._state)):
            take, self._waiting = self._waiting, None
            take(replace(case, viewing=self._viewing()))

    def _give_up(self) -> None:
        if self._waiting:
            self._waiting = None
            why = f"The last case's report was not {self._verb}: the study changed first."
            # Later, since opening a study dismisses what was said before.
            QTimer.singleShot(0, self, partial(self._state.problem.emit, why))
