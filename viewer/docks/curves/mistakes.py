"""The missed lesions and false marks of a study run here. Choosing one opens its case there."""

import itertools
from collections.abc import Iterator
from pathlib import Path

from PySide6.QtWidgets import QListWidget, QTreeWidgetItem, QWidget

from lesionlens.engine.imaging import Point, Study
from lesionlens.engine.lesions.lesion import LESION_COLOURS, Lesion
from lesionlens.engine.reader_study.results import Mistake, Results
from lesionlens.engine.reader_study.study import Case
from lesionlens.viewer.docks.forms import FlatList, column
from lesionlens.viewer.state import State

_TRUTH_COLOUR = "#FFFFFF"


class MistakeList(FlatList):
    def __init__(self, state: State) -> None:
        super().__init__("Case", "Mistake", "Reader", "Arm")
        self._state = state
        self._results: Results | None = None
        self._awaited: Mistake | None = None
        self.is_beside_images = False
        """Otherwise even the open case is asked for, which brings its images into view."""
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
        if self.is_beside_images and study and self._shows(study, case):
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
        for place in range(self.columnCount()):
            self.resizeColumnToContents(place)

    def _arrive(self) -> None:
        state, mistake, results = self._state, self._awaited, self._results
        if not (results and mistake and state.exam and state.study):
            return
        if self._shows(state.study, mistake.case):
            self._awaited = None
            state.cursor_mm = mistake.point_mm
            state.references = tuple(_truth_and_marks(results, mistake.case))
            state.notice.emit(f"At the cursor: {_kind(mistake)} ({mistake.reader}, {mistake.arm}).")


class Review(QWidget):
    """The mistakes, above all that is drawn on the open case. Choosing one of those goes to it."""

    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        self.mistakes, self.drawn = MistakeList(state), QListWidget()
        self.drawn.setFixedHeight(5 * self.fontMetrics().lineSpacing() + 14)
        self.drawn.clicked.connect(self._go_to)
        column(self, self.mistakes, self.drawn, grows=self.mistakes)
        state.references_changed.connect(self._list)
        self._list()

    def _list(self) -> None:
        self.drawn.clear()
        self.drawn.addItems([each.name for each in self._state.references])
        self.drawn.setVisible(bool(self._state.references))

    def _go_to(self) -> None:
        self._state.cursor_mm = self._state.references[self.drawn.currentRow()].point_mm


def _truth_and_marks(results: Results, case: Case) -> Iterator[Lesion]:
    """A mark that a reader kept from one arm to the next is drawn once, with both ratings."""
    for number, each in enumerate(case.lesions, 1):
        name = f"Truth {number}" if len(case.lesions) > 1 else "Truth"
        yield Lesion(point_mm=each.centre_mm, mask=each.region(), name=name, colour=_TRUTH_COLOUR)
    for reader, colour in zip(results.ratings.readers, itertools.cycle(LESION_COLOURS)):
        ratings: dict[Point, list[str]] = {}
        for who, where, reading in results.readings:
            for mark in reading.marks if who == reader and where is case else ():
                ratings.setdefault(mark.point_mm, []).append(f"{reading.arm} {mark.rating}")
        for point_mm, said in ratings.items():
            yield Lesion(point_mm=point_mm, name=f"{reader}: {', '.join(said)}", colour=colour)


def _kind(mistake: Mistake) -> str:
    return "Missed lesion" if mistake.rating is None else f"False mark, rated {mistake.rating}"
