"""Patients, their studies and those studies' series, as a tree whose series can be dragged."""

import json
from collections.abc import Iterable, Sequence

from PySide6.QtCore import QMimeData, Qt
from PySide6.QtWidgets import QFrame, QTreeWidget, QTreeWidgetItem

from lesionlens.engine.imaging import Study
from lesionlens.viewer.docks.forms import connect_all
from lesionlens.viewer.docks.studies import rows
from lesionlens.viewer.docks.studies.painting import ROW, RowPainter
from lesionlens.viewer.docks.studies.rows import TreeRow
from lesionlens.viewer.docks.studies.thumbnails import Thumbnails
from lesionlens.viewer.jobs import Jobs
from lesionlens.viewer.state import SERIES_MIME_TYPE, State
from lesionlens.viewer.theme import plain_tip

_FOLDS = QTreeWidgetItem.ChildIndicatorPolicy.ShowIndicator
_MOST_UNFOLDED = 8
"""With more patients than this, only the open study's is unfolded."""


def row_of(item: QTreeWidgetItem) -> TreeRow:
    row: TreeRow = item.data(0, ROW)
    return row


class StudyTree(QTreeWidget):
    """What lies under a row is listed only once it is unfolded, so a large archive costs little."""

    def __init__(self, state: State, jobs: Jobs) -> None:
        super().__init__()
        self._state = state
        self._patients: dict[tuple[str, str], tuple[QTreeWidgetItem, list[Study]]] = {}
        self._studies: list[tuple[QTreeWidgetItem, Study]] = []
        self.thumbnails = Thumbnails(state, jobs, self)
        self.setItemDelegate(RowPainter(self.thumbnails, self))
        self.setHeaderHidden(True)
        self.setIndentation(11)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setDragDropMode(QTreeWidget.DragDropMode.DragOnly)
        self.setExpandsOnDoubleClick(False)
        self.setVerticalScrollMode(QTreeWidget.ScrollMode.ScrollPerPixel)
        self.setAccessibleName("Patients, studies and series")
        self.thumbnails.changed.connect(self.viewport().update)
        self.itemExpanded.connect(self._fill)
        state.scan_changed.connect(self._list_patients)
        connect_all(self._follow_study, state.study_changed, state.prior_changed)
        connect_all(self._reword, state.choices_changed, state.exam_changed)
        self._list_patients()

    def mimeTypes(self) -> list[str]:
        return [SERIES_MIME_TYPE]

    def mimeData(self, items: Sequence[QTreeWidgetItem]) -> QMimeData:
        data, row = QMimeData(), row_of(items[0])
        if row.study and row.ref:
            names = [row.study.key, row.ref.series_uid, row.ref.number]
            data.setData(SERIES_MIME_TYPE, json.dumps(names).encode())
        return data

    def _known_studies(self) -> list[Study]:
        state = self._state
        found = list(state.scan.studies) if state.scan else []
        for study in (state.study, state.prior.study if state.prior else None):
            if study and not any(rows.is_same(study, each) for each in found):
                found.append(study)
        return found

    def _list_patients(self) -> None:
        state = self._state
        self._patients, self._studies = {}, []
        self.clear()
        for study in self._known_studies():
            if (key := _patient_key(study)) not in self._patients:
                self._patients[key] = _new_item(rows.patient_row(study), folds=True), []
            self._patients[key][1].append(study)
        self.addTopLevelItems([item for item, _ in self._patients.values()])
        if state.scan and state.scan.skipped:
            self.addTopLevelItem(_new_item(rows.skipped_row(state.scan.skipped)))
        if len(self._patients) <= _MOST_UNFOLDED:
            for item, _ in self._patients.values():
                item.setExpanded(True)
        self._unfold_open_study()

    def _follow_study(self) -> None:
        listed = {(s.uid, s.patient) for _, studies in self._patients.values() for s in studies}
        if listed != {(s.uid, s.patient) for s in self._known_studies()}:
            self._list_patients()
        else:
            self._reword()
            self._unfold_open_study()

    def _unfold_open_study(self) -> None:
        study = self._state.study
        if study is None or _patient_key(study) not in self._patients:
            return
        patient, _ = self._patients[_patient_key(study)]
        patient.setExpanded(True)
        for item, listed in self._studies:
            item.setExpanded(rows.is_same(listed, study))
        self.scrollToItem(patient, QTreeWidget.ScrollHint.PositionAtTop)

    def _current(self, study: Study) -> Study:
        """The open study carries the user's choices; the scan's copy of it does not."""
        opened = self._state.study
        return opened if opened and rows.is_same(study, opened) else study

    def _fill(self, item: QTreeWidgetItem) -> None:
        row = row_of(item)
        # Qt also "unfolds" a row with nothing under it, as for the * key.
        if item.childCount() or item.childIndicatorPolicy() != _FOLDS:
            return
        if row.children:
            item.addChildren([_new_item(child) for child in row.children])
        elif row.study:
            item.addChildren([_new_item(r) for r in rows.content_rows(row.study, self._state)])
        else:
            for study in next(studies for each, studies in self._patients.values() if each is item):
                child = _new_item(rows.study_row(self._current(study), self._state), folds=True)
                self._studies.append((child, study))
                item.addChild(child)

    def _reword(self) -> None:
        """Roles and warnings have changed, and the rows themselves have not."""
        for item, listed in self._studies:
            study = self._current(listed)
            _set_row(item, rows.study_row(study, self._state))
            _set_children(item, rows.content_rows(study, self._state))
        self.scheduleDelayedItemsLayout()


def _patient_key(study: Study) -> tuple[str, str]:
    return study.patient.id, study.patient.name


def _new_item(row: TreeRow, *, folds: bool = False) -> QTreeWidgetItem:
    item = QTreeWidgetItem()
    _set_row(item, row)
    if not row.ref:
        item.setFlags(item.flags() & ~Qt.ItemFlag.ItemIsDragEnabled)
    if folds or row.children:
        item.setChildIndicatorPolicy(_FOLDS)
    return item


def _set_row(item: QTreeWidgetItem, row: TreeRow) -> None:
    item.setData(0, ROW, row)
    item.setText(0, row.title)
    item.setToolTip(0, plain_tip(row.tip))


def _set_children(item: QTreeWidgetItem, new: Iterable[TreeRow]) -> None:
    for number, row in zip(range(item.childCount()), new, strict=False):
        if child := item.child(number):
            _set_row(child, row)
            _set_children(child, row.children)
