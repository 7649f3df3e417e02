"""The missed lesions and false marks of a study run here. Choosing one opens its case there."""

from pathlib import Path

from PySide6.QtWidgets import QTreeWidgetItem

from lesionlens.engine.imaging import Study
from lesionlens.engine.reader_study.results import Mistake, Results
from lesionlens.engine.reader_study.study import Case
from lesionlens.viewer.docks.forms import FlatList
from lesionlens.viewer.state import State


class MistakeList(FlatList):
    def __init__(self, state: State) -> None:
        super().__init__()
        self.setMinimumHeight(200)
        self._state = state
        self._results: Results | None = None
        self._awaited: Mistake | None = None
        self.setHeaderLabels(["Case", "Mistake", "Reader", "Arm"])
        self.itemClicked.connect(self.open_case)
        self.itemActivated.connect(self.open_case)
        state.exam_changed.connect(self._arrive)
        state.hide_identity_changed.connect(self._draw)

    def show_results(self, results: Results | None) -> None:
        if results is not self._results:
            self._results, self._awaited = results, None
            self._draw()

    def open_case(self, item: QTreeWidgetItem) -> None:
        if self._results is None:
            return
        self._awaited = mistake = self._mistakes()[self.indexOfTopLevelItem(item)]
        study, case = self._state.study, mistake.case
        if study and self._shows(study, case):
            self._arrive()
        else:
            self._state.open_requested.emit(
                Path(self._results.study.images, case.path), case.study_uid
            )

    def _shows(self, study: Study, case: Case) -> bool:
        images = Path(self._results.study.images if self._results else "", case.path)
        return study.answers_to(case.study_uid) and study.path.resolve() == images.resolve()

    def _mistakes(self) -> list[Mistake]:
        found = self._results.mistakes if self._results else ()
        return sorted(found, key=lambda mistake: mistake.case.name)

    def _draw(self) -> None:
        self.clear()
        hidden = self._results.study.case_labels() if self._results else {}
        for each in self._mistakes():
            name = hidden[each.case.key] if self._state.identity_hidden else each.case.name
            self.addTopLevelItem(QTreeWidgetItem([name, _kind(each), each.reader, each.arm]))
        for column in range(self.columnCount()):
            self.resizeColumnToContents(column)

    def _arrive(self) -> None:
        state, mistake = self._state, self._awaited
        if mistake and state.exam and state.study and self._shows(state.study, mistake.case):
            self._awaited = None
            state.cursor_mm = mistake.point_mm
            state.notice.emit(f"At the cursor: {_kind(mistake)} ({mistake.reader}, {mistake.arm}).")


def _kind(mistake: Mistake) -> str:
    return "Missed lesion" if mistake.rating is None else f"False mark, rated {mistake.rating}"
