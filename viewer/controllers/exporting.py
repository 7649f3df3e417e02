"""The menu's way to the report: export it, copy its text, and write its impression."""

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
from lesionlens.engine.progress import Progress
from lesionlens.viewer.actions import Action
from lesionlens.viewer.controllers import gland
from lesionlens.viewer.jobs import Job, Jobs
from lesionlens.viewer.settings import open_settings
from lesionlens.viewer.state import State

_Button = QMessageBox.StandardButton


class Exporting(QObject):
    def __init__(self, state: State, jobs: Jobs, parent: QWidget) -> None:
        super().__init__(parent)
        self._state, self._jobs, self._window = state, jobs, parent
        self._waiting: Path | None = None
        """Where to export to, once the lesions' outlines and results are in."""
        self._shown = state.session.study
        """The study with the choices that the images have; newer ones may still be loading."""
        state.loaded.connect(self._follow_exam)
        state.opened.connect(self._give_up)
        for changed in (
            state.loaded,
            state.findings_changed,
            state.results_changed,
            state.model_changed,
        ):
            changed.connect(self._export_if_ready)

    def action_table(self) -> list[Action]:
        ready = self._may_report
        return [
            Action("File", "Write impression…", self._edit, ("Ctrl+I",), ready, starts_group=True),
            Action("File", "Copy report text", self.copy_text, ("Ctrl+Shift+R",), ready),
            Action("File", "Export report and masks…", self._choose_folder, ("Ctrl+E",), ready),
        ]

    def export_to(self, folder: Path) -> None:
        self._waiting = folder
        self._export_if_ready()
        if self._waiting:
            self._state.notice.emit("The export starts once every result is in.")

    def copy_text(self) -> None:
        if self._settle_provisional() and (case := self._case()):
            self._jobs.submit(Job(channel="report", work=partial(_text, case), done=self._copy))

    def _follow_exam(self) -> None:
        self._shown = self._state.session.study

    def _may_report(self) -> bool:
        return self._state.session.exam is not None and not self._state.blinding

    def _case(self) -> ExportedCase | None:
        state = self._state
        if self._shown is None or state.session.exam is None or state.blinding:
            return None
        results = state.results
        return ExportedCase(
            study=self._shown,
            exam=state.session.exam,
            findings=state.findings,
            predictions={key: each.prediction for key, each in results.items() if each.prediction},
            failures={key: each.error for key, each in results.items() if each.error},
            models=state.models,
            hide_identity=state.identity_hidden,
        )

    def _is_computing(self) -> bool:
        """A check that is still running can yet take a verdict away."""
        state = self._state
        if self._jobs.is_running(gland.CHANNEL):
            return True
        for lesion in state.findings.kept:
            if lesion.mask is None:
                return True
            if state.model and state.model_visible(lesion):
                result = state.results.get((lesion.id, state.model.name))
                if result is None or result.checking or not (result.prediction or result.error):
                    return True
        return False

    def _export_if_ready(self) -> None:
        if self._waiting and not self._is_computing() and (case := self._case()):
            folder, self._waiting = self._waiting, None
            work = partial(_export, case, folder)
            self._jobs.submit(Job(channel="export", title="Exporting", work=work, done=self._tell))

    def _give_up(self) -> None:
        if self._waiting:
            self._waiting = None
            self._state.notice.emit("Nothing was exported: the study changed first.")

    def _choose_folder(self) -> None:
        if not self._settle_provisional():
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

    def _settle_provisional(self) -> bool:
        """Ask about a lesion that is on screen but not kept. False if the user cancels."""
        state = self._state
        for lesion in (each for each in state.findings.lesions if each.provisional):
            box = self._box(f"{lesion.name} was clicked, but not kept. Is it a finding?")
            keep = box.addButton("Keep and report it", QMessageBox.ButtonRole.YesRole)
            leave = box.addButton("Leave it out", QMessageBox.ButtonRole.NoRole)
            box.addButton(_Button.Cancel)
            box.setDefaultButton(keep)
            box.exec()
            box.deleteLater()
            if box.clickedButton() is keep:
                state.selected_id = lesion.id
                state.keep_selected()
            elif box.clickedButton() is not leave:
                return False
        return True

    def _edit(self) -> None:
        if case := self._case():
            dialog = QInputDialog(self._window)
            dialog.setWindowTitle("Impression")
            dialog.setLabelText("The conclusion that leads the report:")
            dialog.setOption(QInputDialog.InputDialogOption.UsePlainTextEditForTextInput)
            dialog.setTextValue(case.findings.impression or text.summary_of(case))
            if editor := dialog.findChild(QPlainTextEdit):
                editor.setLineWrapMode(QPlainTextEdit.LineWrapMode.WidgetWidth)
                editor.setTabChangesFocus(True)
            dialog.resize(560, 280)
            if dialog.exec():
                written = replace(self._state.findings, impression=dialog.textValue().strip())
                self._state.edit(written, "write impression")
            dialog.deleteLater()

    def _copy(self, report: str) -> None:
        QGuiApplication.clipboard().setText(report)
        self._state.notice.emit("The report’s text was copied.")

    def _tell(self, exported: Exported) -> None:
        report = exported.files[0]
        lines = [f"Exported {len(exported.files)} files to {report.parent}", *exported.notes]
        box = self._box("\n\n".join(lines))
        for label, path in (("Open the PDF", report), ("Open the folder", report.parent)):
            button = box.addButton(label, QMessageBox.ButtonRole.ActionRole)
            button.clicked.connect(lambda _=False, path=path: _open(path))
        box.setDefaultButton(box.addButton(_Button.Close))
        box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        box.setModal(False)
        box.show()

    def _box(self, message: str) -> QMessageBox:
        box = QMessageBox(QMessageBox.Icon.NoIcon, "Report", message, parent=self._window)
        box.setTextFormat(Qt.TextFormat.PlainText)
        return box


def _open(path: Path) -> None:
    QDesktopServices.openUrl(QUrl.fromLocalFile(path))


def _text(case: ExportedCase, progress: Progress) -> str:
    return text.report_text(case)


def _export(case: ExportedCase, folder: Path, progress: Progress) -> Exported:
    from lesionlens.engine.opening import OpenExam

    return engine.export(
        OpenExam.of(case.exam, case.study),
        case.findings,
        folder,
        predictions=case.predictions,
        failures=case.failures,
        models=case.models,
        hide_identity=case.hide_identity,
        progress=progress,
    )
