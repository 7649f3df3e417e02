"""A draft's form or its text; once signed, the text and a place for an addendum."""

from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QKeyEvent, QShowEvent
from PySide6.QtWidgets import QLineEdit, QPlainTextEdit, QWidget

from lesionlens.engine.errors import LesionLensError
from lesionlens.engine.exports import text
from lesionlens.engine.exports.case import ExportedCase
from lesionlens.engine.lesions.overall import overall_category
from lesionlens.viewer.controllers.gathering import case_of
from lesionlens.viewer.controllers.signing import add_addendum, reader_name, remember_reader
from lesionlens.viewer.docks.forms import STRETCH, button, column, connect_all, row, scrolling
from lesionlens.viewer.docks.report.form import ReportForm, TextBox
from lesionlens.viewer.jobs import Jobs
from lesionlens.viewer.state import State
from lesionlens.viewer.theme import plain_label

_TYPING_KEYS = (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Delete)
_COMMAND = Qt.KeyboardModifier.ControlModifier | Qt.KeyboardModifier.AltModifier


class ReportDock(QWidget):
    def __init__(self, state: State, jobs: Jobs) -> None:
        super().__init__()
        self._state = state
        self.status = plain_label(tone="heading")
        self.form = ReportForm(state)
        self.words = QPlainTextEdit(readOnly=True)
        self.words.setAccessibleName("The report's text")
        self.addendum = TextBox("Addendum: a correction, or what has become known since", 3)
        self.reader = QLineEdit(placeholderText="Your name", maxLength=60)
        self.reader.setToolTip("Who signs. It is remembered.")
        self.preview = button("Preview", "Read the report as it would be signed", self._refresh)
        self.preview.setCheckable(True)
        self.sign = button("Sign", "", self._sign)

        page = QWidget()
        column(page, self.form, STRETCH)
        self._fields, self._body = scrolling(page), QWidget()
        foot = row(self.reader, self.preview, self.sign)
        column(self._body, self._fields, self.words, self.addendum, foot, spacing=4)
        column(self, self.status, self._body, STRETCH, margins=(6, 4, 6, 4), grows=self._body)

        self.reader.textEdited.connect(remember_reader)
        self.reader.returnPressed.connect(self.reader.clearFocus)
        state.opened.connect(self._forget_case)
        state.hide_identity_changed.connect(self._stop_typing)
        connect_all(
            self._refresh,
            state.exam_changed,
            state.choices_changed,
            state.findings_changed,
            state.summary_changed,
            state.results_changed,
        )

    def event(self, event: QEvent) -> bool:
        """Qt leaves the window a field's Enter, and every letter of a text that is read-only."""
        if event.type() == QEvent.Type.ShortcutOverride and isinstance(event, QKeyEvent):
            is_plain = not event.modifiers() & _COMMAND
            is_typing = event.key() in _TYPING_KEYS or event.key() < Qt.Key.Key_Escape
            if (
                is_plain
                and is_typing
                and isinstance(self.focusWidget(), QLineEdit | QPlainTextEdit)
            ):
                event.accept()
                return True
        return super().event(event)

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh()

    def _forget_case(self) -> None:
        """Nothing that was typed for one patient waits for the next."""
        self.addendum.clear()
        self.preview.setChecked(False)

    def _stop_typing(self) -> None:
        """A text is shown whole for as long as it is being typed."""
        if field := self.focusWidget():
            field.clearFocus()
        self._refresh()

    def _sign(self) -> None:
        remember_reader(self.reader.text())  # another window may have changed it
        if not self._state.findings.signature:
            self._state.sign_requested.emit()
        elif add_addendum(self._state, self.addendum.toPlainText()):
            self.addendum.clear()

    def _refresh(self) -> None:
        if not self.isVisible():
            self.words.clear()
            return
        case = case_of(self._state)
        self._body.setVisible(case is not None)
        if case is None:
            self.status.setText("Loading…" if self._state.study else "No study is open.")
            return
        is_signed = case.findings.signature is not None
        shows_text = is_signed or self.preview.isChecked()
        self.status.setText(_status(case))
        self._fields.setVisible(not shows_text)
        self.words.setVisible(shows_text)
        self.addendum.setVisible(is_signed)
        self.preview.setVisible(not is_signed)
        self.sign.setText("Sign addendum" if is_signed else "Sign")
        final = "Make the report final. It then changes only by addendum (Ctrl+Shift+F)."
        self.sign.setToolTip("It cannot be taken back." if is_signed else final)
        if not self.reader.hasFocus():
            self.reader.setText(reader_name())
        if not shows_text:
            self.words.clear()
            self.form.show_case(case)
        elif (said := _text(case)) != self.words.toPlainText():
            self.words.setPlainText(said)


def _status(case: ExportedCase) -> str:
    if case.findings.signature:
        return f"{text.status_of(case).capitalize()}. {text.standing(case)}"
    overall = case.measured and overall_category(case.findings, case.measured.lesions)
    return f"Draft: {overall} overall" if overall and overall.value else "Draft"


def _text(case: ExportedCase) -> str:
    try:
        return text.report_text(case) if case.measured or case.signed else "…"
    except LesionLensError as error:
        return case.censored(str(error))
