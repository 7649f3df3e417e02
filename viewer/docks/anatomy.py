"""Above the lesions: the gland, and the suggestions of where to look."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QWidget

from lesionlens.viewer.controllers.gland import toggle_editing
from lesionlens.viewer.docks.forms import Remark, button, column, row
from lesionlens.viewer.state import State

_MOST_ROWS = 5


class AnatomyPanel(QWidget):
    def __init__(self, state: State, parent: QWidget) -> None:
        super().__init__(parent)  # or showing itself would open a window
        self._state = state
        self.gland, self.doubts, self.caution = Remark(), Remark("warning"), Remark("muted")
        self.edit = button(
            "Edit gland", "With the brush and eraser (G)", lambda: toggle_editing(state)
        )
        self.suggest = button(
            "Suggest lesions", "List places to look (S)", state.suggestions_requested.emit
        )
        self.candidates = QListWidget()
        self.candidates.setAccessibleName("Suggestions")
        self.candidates.setFocusPolicy(Qt.FocusPolicy.NoFocus)

        buttons = row(self.edit, self.suggest)
        column(self, self.gland, self.doubts, buttons, self.candidates, self.caution, spacing=3)

        self.candidates.itemClicked.connect(self._go_to)
        for signal in (state.exam_changed, state.findings_changed, state.edits_gland_changed):
            signal.connect(self._show_gland)
        state.suggestions_changed.connect(self._list)
        state.cursor_mm_changed.connect(self._follow_cursor)
        self._show_gland()
        self._list()

    def _show_gland(self) -> None:
        state, exam = self._state, self._state.exam
        kind = exam.kind if exam and not state.blinding else ""
        self.setVisible(kind in ("prostate", "petct"))
        self.edit.setVisible(kind == "prostate")
        self.edit.setText(
            "Done" if state.edits_gland else "Edit gland" if exam and exam.gland else "Draw gland"
        )
        self.doubts.say(*exam.gland_doubts if exam else ())
        self.gland.say("")
        if exam and exam.gland:
            from lesionlens.engine.lesions.gland_volume import gland_volume

            self.gland.say(str(gland_volume(exam, state.findings) or ""))

    def _list(self) -> None:
        exam, candidates = self._state.exam, self._state.suggestions
        self.candidates.clear()
        self.candidates.setVisible(bool(candidates))
        self.suggest.setText("Suggest lesions" if candidates is None else "Hide suggestions")
        self.caution.say("")
        if exam and candidates is not None:
            from lesionlens.engine.lesions.suggestions import CAUTION, caption

            self.candidates.addItems(
                [f"S{n}  {caption(exam, each)}" for n, each in enumerate(candidates, 1)]
            )
            rows = min(len(candidates), _MOST_ROWS)
            self.candidates.setFixedHeight(rows * max(self.candidates.sizeHintForRow(0), 0) + 6)
            keys = " The . key steps through them, and Enter keeps one." * bool(candidates)
            self.caution.say(CAUTION[bool(candidates)] + keys)

    def _follow_cursor(self) -> None:
        points = [each.point_mm for each in self._state.suggestions or ()]
        if (cursor_mm := self._state.cursor_mm) and cursor_mm in points:
            self.candidates.setCurrentRow(points.index(cursor_mm))

    def _go_to(self, item: QListWidgetItem) -> None:
        if candidates := self._state.suggestions:
            self._state.cursor_mm = candidates[self.candidates.row(item)].point_mm
            self._state.click_requested.emit(self._state.cursor_mm)
