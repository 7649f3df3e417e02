"""The Worklist dock: each case with its status. A click opens it."""

from functools import partial
from typing import TypeAlias

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtGui import QColor, QGuiApplication
from PySide6.QtWidgets import QHeaderView, QTreeView, QWidget

from lesionlens.viewer import theme
from lesionlens.viewer.docks.forms import Remark, button, column, connect_all, row
from lesionlens.viewer.docks.look import font, link
from lesionlens.viewer.jobs import Jobs
from lesionlens.viewer.state import State
from lesionlens.viewer.worklist import Row, Transfer

_Index: TypeAlias = QModelIndex | QPersistentModelIndex
_Role = Qt.ItemDataRole
_TOP = QModelIndex()
_COLOURS = {"new": theme.TEXT, "draft": theme.ACCENT, "final": theme.MUTED}
_FAILURES = (Transfer.NOT_RETRIEVED, Transfer.NOT_SENT)


class _Cases(QAbstractTableModel):
    """Two lines a case: who it is on the left, and how far it has come on the right."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self._rows: tuple[Row, ...] = ()
        self._open: int | None = None

    def show(self, rows: tuple[Row, ...], open_row: int | None) -> None:
        if len(rows) == len(self._rows):  # the list stays where it was scrolled to
            self._rows, self._open = rows, open_row
            self.dataChanged.emit(self.index(0, 0), self.index(len(rows) - 1, 1))
        else:
            self.beginResetModel()
            self._rows, self._open = rows, open_row
            self.endResetModel()

    def rowCount(self, parent: _Index = _TOP) -> int:
        return 0 if parent.isValid() else len(self._rows)

    def columnCount(self, parent: _Index = _TOP) -> int:
        return 2

    def data(self, index: _Index, role: int = _Role.DisplayRole) -> object:
        case, is_status, is_open = (
            self._rows[index.row()],
            index.column(),
            index.row() == self._open,
        )
        status = f"{case.status}, sent" if case.is_sent and case.status == "final" else case.status
        if role == _Role.DisplayRole:
            lines = (status, case.transfer or case.date) if is_status else case[:2]
            return "\n".join(" ".join(line.split()) or " " for line in lines)
        if role == _Role.ToolTipRole:
            return theme.plain_tip("\n".join(filter(None, (*case[:4], status, case.transfer))))
        if role == _Role.ForegroundRole and is_status:
            return QColor(theme.WARNING if case.transfer in _FAILURES else _COLOURS[case.status])
        if role == _Role.BackgroundRole and is_open:
            return QGuiApplication.palette().highlight()
        if role == _Role.FontRole and is_status:
            return font(0.9)
        if role == _Role.TextAlignmentRole and is_status:
            return Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
        return None


class WorklistDock(QWidget):
    def __init__(self, state: State, jobs: Jobs) -> None:
        super().__init__()
        self._list = worklist = state.worklist
        self._cases = _Cases(self)
        self.table = self._make_table()
        self.summary = Remark("muted")
        self.summary.setMargin(4)
        step = worklist.step_requested.emit
        self.previous = button("Previous", "Ctrl+PgUp", partial(step, -1))
        self.next = button("Next", "Ctrl+PgDown", partial(step, 1))
        self.archive = link("Open from an archive…", worklist.archive_requested.emit)
        steps = row(self.previous, self.next)
        parts = (self.summary, self.table, steps, self.archive)
        column(self, *parts, margins=(2, 0, 2, 2), spacing=2, grows=self.table)
        self.table.clicked.connect(self._open)
        self.table.activated.connect(self._open)
        connect_all(self._draw, worklist.rows_changed, worklist.open_row_changed)
        worklist.open_row_changed.connect(self._scroll)
        self._draw()
        self._scroll()

    def _make_table(self) -> QTreeView:
        table = QTreeView(rootIsDecorated=False, uniformRowHeights=True, headerHidden=True)
        table.setModel(self._cases)
        table.setAccessibleName("Worklist")
        table.setTextElideMode(Qt.TextElideMode.ElideMiddle)  # ids differ in their ends
        table.setAlternatingRowColors(True)
        table.setSelectionMode(QTreeView.SelectionMode.NoSelection)
        table.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        table.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        header = table.header()
        header.setStretchLastSection(False)
        header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        header.resizeSection(1, self.fontMetrics().horizontalAdvance(Transfer.NOT_RETRIEVED) + 2)
        return table

    def _open(self, index: QModelIndex) -> None:
        self._list.case_requested.emit(index.row())

    def _draw(self) -> None:
        rows, open_row = self._list.rows, self._list.open_row
        self._cases.show(rows, open_row)
        place = f"{len(rows):,} listed" if open_row is None else f"{open_row + 1} of {len(rows):,}"
        final = sum(each.status == "final" for each in rows)
        hint = "A folder of many patients, or a search of an archive, is listed here."
        self.summary.say(f"{place} · {final:,} final" if rows else hint)
        for each in (self.previous, self.next):
            each.setVisible(bool(rows))

    def _scroll(self) -> None:
        if (open_row := self._list.open_row) is not None:
            self.table.scrollTo(self._cases.index(open_row, 0))
