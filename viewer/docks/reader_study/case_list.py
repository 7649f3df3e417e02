"""The organiser's list of cases, with their truth."""

from PySide6.QtCore import QSignalBlocker, QSize, Qt, Signal
from PySide6.QtWidgets import QHeaderView, QTreeWidget, QTreeWidgetItem

from lesionlens.engine.reader_study.study import Case, ReaderStudy
from lesionlens.engine.words import counted
from lesionlens.viewer.docks.forms import FlatList
from lesionlens.viewer.state import State

_NAME, _TRUTH, _PRACTICE = 1, 2, 3
_HEIGHT_PX = 130


class CaseList(FlatList):
    """Until the study is locked, a tick sets a case aside for practice."""

    practice_changed = Signal(int, bool)

    def __init__(self, state: State, study: ReaderStudy) -> None:
        super().__init__("Case", "Name", "Truth", "Practice")
        self.setMinimumHeight(_HEIGHT_PX)
        self._state = state
        self.setSelectionMode(QTreeWidget.SelectionMode.ExtendedSelection)
        self.header().setStretchLastSection(False)
        self.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.header().setSectionResizeMode(_NAME, QHeaderView.ResizeMode.Stretch)
        self.itemChanged.connect(self._follow_tick)
        state.hide_identity_changed.connect(self._draw)
        self.show_cases(study)

    @property
    def selected_rows(self) -> set[int]:
        return {self.indexOfTopLevelItem(item) for item in self.selectedItems()}

    def show_cases(self, study: ReaderStudy) -> None:
        self._study = study
        self._draw()

    def sizeHint(self) -> QSize:
        return QSize(0, _HEIGHT_PX)

    def _follow_tick(self, item: QTreeWidgetItem) -> None:
        ticked = item.checkState(_PRACTICE) == Qt.CheckState.Checked
        self.practice_changed.emit(self.indexOfTopLevelItem(item), ticked)

    def _draw(self) -> None:
        cases = self._study.cases
        if self.topLevelItemCount() != len(cases):  # otherwise the list keeps its place
            self.clear()
            self.addTopLevelItems([QTreeWidgetItem([str(row + 1)]) for row in range(len(cases))])
        with QSignalBlocker(self):
            for row, case in enumerate(cases):
                if item := self.topLevelItem(row):
                    self._fill(item, case)

    def _fill(self, item: QTreeWidgetItem, case: Case) -> None:
        item.setText(_NAME, "Hidden" if self._state.identity_hidden else case.name)
        item.setText(_TRUTH, counted(len(case.lesions), "lesion") if case.lesions else "No disease")
        if self._study.lock:
            item.setText(_PRACTICE, "Yes" * case.practice)
        else:
            ticked = Qt.CheckState.Checked if case.practice else Qt.CheckState.Unchecked
            item.setCheckState(_PRACTICE, ticked)
