"""Sends the open case's DICOM objects to an archive, while the reader goes on to the next."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Qt, QTimer
from PySide6.QtWidgets import QMessageBox, QWidget

from lesionlens.engine.archive.node import Node
from lesionlens.engine.exports.case import ExportedCase
from lesionlens.engine.exports.viewing import Viewing
from lesionlens.engine.lesions.findings import Findings
from lesionlens.engine.words import counted
from lesionlens.viewer import settings
from lesionlens.viewer.actions import Action
from lesionlens.viewer.controllers.gathering import Gathering, may_report, report_box
from lesionlens.viewer.controllers.parcel import Parcel
from lesionlens.viewer.jobs import Job, Jobs
from lesionlens.viewer.state import State
from lesionlens.viewer.worklist import Case, Transfer

if TYPE_CHECKING:
    from lesionlens.viewer.archive.send_dialog import SendDialog

_Role = QMessageBox.ButtonRole


class Sending(QObject):
    """It must hear of a change after `Signing`, so that a waiting signature comes first."""

    def __init__(
        self, state: State, jobs: Jobs, parent: QWidget, viewing: Callable[[], Viewing] = Viewing
    ) -> None:
        super().__init__(parent)
        self._state, self._jobs, self._window = state, jobs, parent
        self._gathering = Gathering(state, jobs, parent, viewing, "sent")
        self._under_way: list[Parcel] = []
        self._goes_on = False
        state.findings_changed.connect(self._check_receipt)

    def action_table(self) -> list[Action]:
        def action(text: str, run: Callable[[], object], *keys: str) -> Action:
            return Action("Report", text, run, keys, may_send, in_sitting=False)

        may_send, and_on = partial(may_report, self._state), partial(self.send, go_on=True)
        return [
            action("Send to the archive", self.send, "Ctrl+Shift+S"),
            action("Send, and open the next case", and_on, "Ctrl+Return", "Ctrl+Enter"),
            action("Send to another archive…", partial(self.send, ask_where=True)),
        ]

    @cached_property
    def dialog(self) -> SendDialog:
        from lesionlens.viewer.archive.send_dialog import SendDialog

        dialog = SendDialog(self._window)
        dialog.chosen.connect(partial(self._gather, was_asked=True))
        self._state.opened.connect(dialog.reject)  # or it would send another patient's report
        return dialog

    def send(self, *, go_on: bool = False, ask_where: bool = False) -> None:
        """To the archive that the study came from. Any other has to be chosen each time."""
        state, case, self._goes_on = self._state, self._open_case(), go_on
        study = state.session.study
        if study is None or not any(series.is_dicom for series in study.series):
            state.problem.emit("Not sent: an archive files results under DICOM images alone.")
        elif case and case.source and not ask_where:
            self._gather(case.source.node, was_asked=False)
        elif state.identity_hidden:
            state.problem.emit(
                "Not sent: DICOM objects name the patient. While the identity is hidden, they go "
                "only to the archive that the study came from."
            )
        else:
            self.dialog.open()

    def confirm_closing(self) -> bool:
        if not self._under_way:
            return True
        box = report_box("A report is still being sent. Close all the same?", self._window)
        close = box.addButton("Close without sending it", _Role.DestructiveRole)
        box.setDefaultButton(box.addButton(QMessageBox.StandardButton.Cancel))
        box.exec()
        box.deleteLater()
        return box.clickedButton() is close

    def _open_case(self) -> Case | None:
        worklist = self._state.worklist
        return None if worklist.open_row is None else worklist.cases[worklist.open_row]

    def _gather(self, node: Node, *, was_asked: bool) -> None:
        if self._gathering.settle_provisional():
            self._gathering.when_ready(partial(self._pack, node, was_asked))

    def _pack(self, node: Node, was_asked: bool, report: ExportedCase) -> None:
        """An archive gives nothing back, so a draft and a repeat are sent only on a second word."""
        case, receipt = self._open_case(), _receipt(report.findings)
        is_home = not case or not case.source or case.source.node.address == node.address
        named = replace(report, hide_identity=False)
        parcel = Parcel(named, node, case, receipt) if is_home else Parcel(named, node, None, "")
        start = partial(self._start, parcel, self._goes_on)
        if any(each.repeats(parcel) for each in self._under_way):
            self._state.notice.emit("This report is already on its way.")
            self._go_on(self._goes_on)
        elif not receipt:
            question = "This report is a draft. Once sent, it cannot be taken out of the archive."
            self._offer(question, "Send the draft", start, ends_with_study=True)
        elif was_asked or settings.receipts([report.study]) != [receipt]:
            start()
        elif self._goes_on:
            self._go_on(True)
        else:
            question = "This report has been sent already."
            self._offer(question, "Send it again", start, ends_with_study=True)

    def _start(self, parcel: Parcel, go_on: bool = False) -> None:
        self._under_way.append(parcel)
        self._state.worklist.note(parcel.case, Transfer.SENDING)
        self._jobs.submit(
            Job(
                channel=f"send {id(parcel)}",
                lane="send",
                title="Sending to the archive",
                work=parcel.send,
                done=partial(self._sent, parcel),
                failed=partial(self._failed, parcel),
                cancelled=partial(self._cancelled, parcel),
            )
        )
        self._go_on(go_on)

    def _go_on(self, is_wanted: bool) -> None:
        """To the case after this one, however often it is asked for while that is on its way."""
        worklist = self._state.worklist
        if is_wanted and worklist.open_row is not None:
            # Later, since this may be one of several answers to a change of the open case.
            QTimer.singleShot(0, self, partial(worklist.case_requested.emit, worklist.open_row + 1))

    def _end(self, parcel: Parcel, transfer: Transfer | None) -> None:
        self._under_way.remove(parcel)
        self._state.worklist.note(parcel.case, transfer)

    def _sent(self, parcel: Parcel, count: int) -> None:
        self._end(parcel, None)
        if parcel.receipt:
            settings.keep_receipt(parcel.study, parcel.receipt)
            self._state.worklist.receipts_changed.emit()
            self._check_receipt()
        what = f"{self._whose(parcel)} was sent to {parcel.node.title}"
        self._state.notice.emit(f"{what}: {counted(count, 'object')}.")

    def _cancelled(self, parcel: Parcel) -> None:
        self._end(parcel, Transfer.NOT_SENT)
        self._state.notice.emit("Sending was cancelled. The archive may hold a part of the report.")

    def _failed(self, parcel: Parcel, why: str) -> None:
        """In a box, since a banner would go with the next case."""
        self._end(parcel, Transfer.NOT_SENT)
        state = self._state
        if not state.blinding:
            said = (
                f"{self._whose(parcel)} was not sent whole.\n\n{state.discreet(why, parcel.study)}"
            )
            self._offer(said, "Send the rest", partial(self._start, parcel), ends_with_study=False)

    def _whose(self, parcel: Parcel) -> str:
        patient, row = parcel.study.patient, self._state.worklist.row_of(parcel.study)
        if not self._state.identity_hidden and (who := patient.name or patient.id):
            return f"The report on {who}"
        return "The report" if row is None else f"The report on case {row + 1}"

    def _offer(
        self, text: str, answer: str, run: Callable[[], object], *, ends_with_study: bool
    ) -> None:
        state, box = self._state, report_box(text, self._window)
        box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        box.addButton(answer, _Role.AcceptRole).clicked.connect(lambda: run())
        box.setDefaultButton(box.addButton(QMessageBox.StandardButton.Cancel))
        ends = (state.hide_identity_changed, state.handed_over, state.blinding_changed)
        for signal in (*ends, state.opened) if ends_with_study else ends:
            signal.connect(box.reject)
        box.setModal(ends_with_study)
        box.show()

    def _check_receipt(self) -> None:
        """After an addendum, the archive no longer has the report as it stands."""
        study, receipt = self._state.session.study, _receipt(self._state.findings)
        if study and receipt and settings.receipts([study])[0] not in ("", receipt):
            settings.keep_receipt(study, "")
            self._state.worklist.receipts_changed.emit()


def _receipt(findings: Findings) -> str:
    """Names a signed report as it stands; empty for a draft."""
    signature = findings.signature
    return f"{signature.id}-{len(signature.addenda)}" if signature else ""
