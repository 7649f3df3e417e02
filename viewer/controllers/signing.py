"""Signs the report, and gives the steps that lead up to that their keys."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QInputDialog, QWidget

from lesionlens.engine.errors import InputError
from lesionlens.engine.exports.case import ExportedCase
from lesionlens.engine.exports.signing import sign
from lesionlens.engine.exports.viewing import Viewing
from lesionlens.engine.lesions.findings import Findings
from lesionlens.viewer.actions import Action
from lesionlens.viewer.controllers import scoring
from lesionlens.viewer.controllers.gathering import Gathering, may_report
from lesionlens.viewer.jobs import Jobs
from lesionlens.viewer.settings import open_settings
from lesionlens.viewer.state import State


def reader_name() -> str:
    return str(open_settings().value("reader_name", ""))


def remember_reader(name: str) -> None:
    open_settings().setValue("reader_name", name.strip())


def add_addendum(state: State, text: str) -> bool:
    """It is signed as it is added, so no undo takes it back. False if it was refused."""
    if (signature := state.findings.signature) is None:
        return False
    try:
        longer = signature.with_addendum(reader_name(), text)
    except InputError as error:
        state.problem.emit(str(error))
        return False
    state.amend(partial(replace, signature=longer))
    return True


class Signing(QObject):
    def __init__(
        self, state: State, jobs: Jobs, parent: QWidget, viewing: Callable[[], Viewing] = Viewing
    ) -> None:
        super().__init__(parent)
        self._state, self._window = state, parent
        self._gathering = Gathering(state, jobs, parent, viewing, "signed")
        state.sign_requested.connect(self.sign)

    def action_table(self) -> list[Action]:
        def step(text: str, key: str, run: Callable[[], object]) -> Action:
            return Action("Report", text, run, (key,), may_score, in_sitting=False)

        state = self._state
        may_score, negative = (
            partial(scoring.may_score, state),
            partial(scoring.call_negative, state),
        )
        return [
            step("Accept the suggested location", "Y", partial(scoring.accept_suggestions, state)),
            step("Call the rest normal", "Shift+Y", partial(scoring.call_rest_normal, state)),
            step("Negative exam, PI-RADS 1", "F7", partial(negative, 1)),
            step("Negative exam, PI-RADS 2", "F8", partial(negative, 2)),
            Action(
                "Report",
                "Sign the report",
                self.sign,
                ("Ctrl+Shift+F",),
                self._may_sign,
                starts_group=True,
                in_sitting=False,
            ),
        ]

    def sign(self) -> None:
        state, asked = self._state, self._state.session.study
        if self._may_sign() and self._gathering.settle_provisional() and (reader := self._reader()):
            if state.session.study is asked:  # an archive's study can arrive behind a question
                self._gathering.when_ready(partial(self._sign, reader, state.findings))
            else:
                state.problem.emit(
                    "The last case's report was not signed: the study changed first."
                )

    def _may_sign(self) -> bool:
        return may_report(self._state) and not self._state.findings.signature

    def _reader(self) -> str:
        if not reader_name():
            question = "Your name, as it will stand under your reports:"
            name, is_given = QInputDialog.getText(self._window, "Sign the report", question)
            remember_reader(name if is_given else "")
        return reader_name()

    def _sign(self, reader: str, seen: Findings, case: ExportedCase) -> None:
        """On this thread, in a few hundredths of a second, so that nothing can come between."""
        state, findings = self._state, case.findings
        if not _as_stated(findings).says_as(_as_stated(seen)):
            state.problem.emit("Not signed: the findings changed meanwhile. Check them, and sign.")
            return
        marked = tuple(each for each in findings.lesions if not each.provisional)
        try:
            signed = sign(replace(case, findings=replace(findings, lesions=marked)), reader)
        except InputError as error:
            state.problem.emit(str(error))
            return
        state.restore(signed)
        if state.findings.signature is signed.signature:  # or the store has refused it
            state.notice.emit(f"Signed by {reader}.")


def _as_stated(findings: Findings) -> Findings:
    """Without what the program notes by itself."""
    return replace(findings, lesions=tuple(replace(e, came_first=None) for e in findings.lesions))
