"""The menu's way to the report: export it, copy its text, and write its impression."""

from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, QStandardPaths, Qt, QUrl
from PySide6.QtGui import QDesktopServices, QGuiApplication
from PySide6.QtWidgets import QFileDialog, QInputDialog, QMessageBox, QPlainTextEdit, QWidget

from lesionlens import engine
from lesionlens.engine.exports import text
from lesionlens.engine.exports.case import Exported, ExportedCase
from lesionlens.engine.exports.viewing import Viewing
from lesionlens.engine.progress import Progress
from lesionlens.viewer.actions import Action
from lesionlens.viewer.controllers.gathering import Gathering, case_of, may_report, report_box
from lesionlens.viewer.jobs import Job, Jobs
from lesionlens.viewer.settings import open_settings
from lesionlens.viewer.state import State

_Button = QMessageBox.StandardButton


class Exporting(QObject):
    def __init__(
        self, state: State, jobs: Jobs, parent: QWidget, viewing: Callable[[], Viewing] = Viewing
    ) -> None:
        super().__init__(parent)
        self._state, self._jobs, self._window = state, jobs, parent
        self._gathering = Gathering(state, jobs, parent, viewing, "exported")

    def action_table(self) -> list[Action]:
        def is_draft() -> bool:
            return ready() and not self._state.findings.signature

        ready = partial(may_report, self._state)
        return [
            Action(
                "File", "Write impression…", self._edit, ("Ctrl+I",), is_draft, starts_group=True
            ),
            Action("File", "Copy report text", self.copy_text, ("Ctrl+Shift+R",), ready),
            Action("File", "Export report and masks…", self._choose_folder, ("Ctrl+E",), ready),
        ]

    def export_to(self, folder: Path) -> None:
        self._gathering.when_ready(partial(self._export, folder))

    def copy_text(self) -> None:
        if self._gathering.settle_provisional() and (case := case_of(self._state)):
            self._jobs.submit(Job(channel="report", work=partial(_text, case), done=self._copy))

    def _export(self, folder: Path, case: ExportedCase) -> None:
        work = partial(export_work, case, folder)
        self._jobs.submit(Job(channel="export", title="Exporting", work=work, done=self._tell))

    def _choose_folder(self) -> None:
        if not self._gathering.settle_provisional():
            return
        settings = open_settings()
        documents = QStandardPaths.writableLocation(
            QStandardPaths.StandardLocation.DocumentsLocation
        )
        start = str(settings.value("export_folder", documents))
        if name := QFileDialog.getExistingDirectory(self._window, "Export into", start):
            settings.setValue("export_folder", name)
            # A folder of its own mixes with no earlier export, and its name tells of no patient.
            self.export_to(Path(name) / f"LesionLens {datetime.now():%Y-%m-%d %H.%M.%S}")

    def _edit(self) -> None:
        state = self._state
        if (case := case_of(state)) is None:
            return
        own, summary = case.findings.impression, text.summary_of(case)
        if case.censored(own, typed=True) != own:
            state.problem.emit("The impression could tell who this is. Show the identity first.")
            return
        dialog = QInputDialog(self._window)
        dialog.setWindowTitle("Impression")
        dialog.setLabelText("The conclusion that leads the report:")
        dialog.setOption(QInputDialog.InputDialogOption.UsePlainTextEditForTextInput)
        # With no lesion, the summary would be untrue as soon as there is one.
        dialog.setTextValue(own or (summary if case.entries else ""))
        if editor := dialog.findChild(QPlainTextEdit):
            editor.setLineWrapMode(QPlainTextEdit.LineWrapMode.WidgetWidth)
            editor.setTabChangesFocus(True)
        dialog.resize(560, 280)
        state.opened.connect(dialog.reject)  # an archive's study can arrive meanwhile
        # A summary that is left as it is goes on following the findings.
        if dialog.exec() and (written := dialog.textValue().strip()) != (own or summary):
            state.edit(replace(state.findings, impression=written), "write impression")
        dialog.deleteLater()

    def _copy(self, report: str) -> None:
        QGuiApplication.clipboard().setText(report)
        self._state.notice.emit("The report’s text was copied.")

    def _tell(self, exported: Exported) -> None:
        report = exported.files[0]
        lines = [f"Exported {len(exported.files)} files to {report.parent}", *exported.notes]
        box = report_box("\n\n".join(lines), self._window)
        for label, path in (("Open the PDF", report), ("Open the folder", report.parent)):
            button = box.addButton(label, QMessageBox.ButtonRole.ActionRole)
            button.clicked.connect(lambda _=False, path=path: _open(path))
        box.setDefaultButton(box.addButton(_Button.Close))
        box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        box.setModal(False)
        box.show()


def _open(path: Path) -> None:
    QDesktopServices.openUrl(QUrl.fromLocalFile(path))


def _text(case: ExportedCase, progress: Progress) -> str:
    return text.report_text(case)


def export_work(case: ExportedCase, folder: Path, progress: Progress) -> Exported:
    from lesionlens.engine.opening import OpenExam

    return engine.export(
        OpenExam.of(case.exam, case.study),
        case.findings,
        folder,
        predictions=case.predictions,
        failures=case.failures,
        models=case.models,
        hide_identity=case.hide_identity,
        viewing=case.viewing,
        progress=progress,
    )
