"""Each lesion's numbers in the prior and now. Choosing a lesion shows it in both studies."""

from __future__ import annotations

from typing import TYPE_CHECKING

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QHeaderView, QTreeWidgetItem

from lesionlens.engine.lesions.follow_up import Status
from lesionlens.engine.lesions.response import wording
from lesionlens.viewer import theme
from lesionlens.viewer.docks.forms import FlatList
from lesionlens.viewer.docks.look import font
from lesionlens.viewer.state import State

if TYPE_CHECKING:
    from lesionlens.engine.lesions.response.changes import Change
    from lesionlens.engine.lesions.response.comparison import Comparison

_MOST_ROWS_SHOWN = 13
_NUMBERS = (1, 2, 3)
_TO_CHECK = (Status.NEW, Status.UNMARKED, Status.UNMATCHED)


class ChangeTable(FlatList):
    chosen = Signal(object)
    """The `Change` of the chosen lesion, or None."""

    def __init__(self, state: State) -> None:
        super().__init__("", "Prior", "Now", "Change")
        self._state = state
        self._changes: list[Change | None] = []
        """By row."""
        self._shown: object = None
        self._chosen_id: str | None = state.selected_id
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        header = self.header()
        header.setStretchLastSection(False)
        header.setDefaultAlignment(Qt.AlignmentFlag.AlignRight)
        header.setDefaultSectionSize(self.fontMetrics().horizontalAdvance("Change") + 10)
        header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.currentItemChanged.connect(self._go_to)
        self.itemClicked.connect(self._go_to)
        state.selected_id_changed.connect(self._follow_selection)

    @property
    def rows(self) -> list[QTreeWidgetItem]:
        return [item for n in range(self.topLevelItemCount()) if (item := self.topLevelItem(n))]

    def show_comparison(self, comparison: Comparison | None, *, is_pending: bool) -> None:
        if (comparison, is_pending) == self._shown:
            return
        self._shown = comparison, is_pending
        if is_pending:
            for item in self.rows:
                for column in _NUMBERS:
                    item.setText(column, "…")
            self.setVisible(bool(self.rows))
            return
        scrolled = self.verticalScrollBar().value()
        with QSignalBlocker(self):
            self.clear()
            self._changes = []
            if comparison:
                changes = iter(comparison.changes)
                for title, rows in wording.groups(comparison):
                    self._add(title, rows, next(changes, None))
        rows_px = min(len(self._changes), _MOST_ROWS_SHOWN) * self.sizeHintForRow(0)
        self.setFixedHeight(self.header().sizeHint().height() + rows_px + 2 * self.frameWidth())
        self.setVisible(bool(self._changes))
        self.verticalScrollBar().setValue(scrolled)
        self._mark()

    def _add(self, title: str, rows: list[wording.Row], change: Change | None) -> None:
        head = QTreeWidgetItem(self, [title])
        head.setFirstColumnSpanned(True)
        head.setFont(0, font(bold=True))
        if change and change.status in _TO_CHECK:
            head.setForeground(0, QColor(theme.WARNING))
        for row in rows:
            item = QTreeWidgetItem(self, row.cells)
            item.setForeground(0, QColor(theme.MUTED))
            for column in _NUMBERS:
                item.setTextAlignment(
                    column, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
                )
        self._changes += [change] * (1 + len(rows))

    def _go_to(self, item: QTreeWidgetItem | None) -> None:
        state, change = self._state, self._changes[self.indexOfTopLevelItem(item)] if item else None
        if change is None:
            return
        if lesion := state.findings.lesion(change.match.lesion_id):
            state.go_to(lesion)
        else:
            state.selected_id, state.cursor_mm = None, change.match.current_mm or state.cursor_mm
        self._chosen_id = change.match.lesion_id
        self.chosen.emit(change)

    def _follow_selection(self) -> None:
        self._chosen_id = self._state.selected_id
        if not self.hasFocus():
            self._mark()

    def _mark(self) -> None:
        rows = zip(self.rows, self._changes, strict=True)
        own = ((it, each) for it, each in rows if each and each.match.lesion_id == self._chosen_id)
        item, change = next(own, (None, None))
        with QSignalBlocker(self):
            if item:
                self.setCurrentItem(item)
            else:
                self.selectionModel().clear()
        self.chosen.emit(change)
