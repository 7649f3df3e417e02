"""One row for each lesion: its colour, name, size and leading value."""

from dataclasses import replace
from functools import reduce

from PySide6.QtCore import QEvent, QModelIndex, QObject, QPersistentModelIndex, QSignalBlocker, Qt
from PySide6.QtGui import QAction, QColor, QIcon, QPixmap
from PySide6.QtWidgets import (
    QHeaderView,
    QLineEdit,
    QStyledItemDelegate,
    QTreeWidget,
    QTreeWidgetItem,
    QWidget,
)

from lesionlens.engine.imaging import Role
from lesionlens.engine.lesions.findings import Findings
from lesionlens.engine.lesions.lesion import Lesion
from lesionlens.engine.lesions.measurements import Measurements
from lesionlens.engine.lesions.wording import format_value, format_volume
from lesionlens.viewer import theme
from lesionlens.viewer.state import State

_LEADING = {
    Role.SUV: ("SUVmax", "The highest SUV"),
    Role.ADC: ("ADC", "The mean ADC, in 10⁻⁶ mm²/s"),
    Role.CT: ("HU", "The mean density"),
}
_MOST_ROWS_SHOWN = 6


class LesionTable(QTreeWidget):
    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        self._ids: list[str] = []
        self._shown: object = None
        self.setColumnCount(4)
        self.setItemDelegate(_NameEditing(self))
        self.setRootIsDecorated(False)
        self.setUniformRowHeights(True)
        self.setEditTriggers(self.EditTrigger.NoEditTriggers)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        # So that typing a digit still picks a window preset, and does not search the names.
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        header = self.header()
        header.setStretchLastSection(False)
        header.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)

        self.delete_imported = QAction("Delete all that came from mask files", self)
        self.delete_imported.triggered.connect(self._delete_imported)
        self.addAction(self.delete_imported)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)

        self.itemClicked.connect(self._go_to)
        self.currentItemChanged.connect(self._go_to)
        self.itemDoubleClicked.connect(self.rename)
        self.itemChanged.connect(self._renamed)
        for signal in (
            state.exam_changed,
            state.findings_changed,
            state.measurements_changed,
            state.selected_id_changed,
        ):
            signal.connect(self._refresh)
        self._refresh()

    def rename(self) -> None:
        if item := self.currentItem():
            self.editItem(item, 0)

    def _delete_imported(self) -> None:
        findings = self._state.findings
        left = reduce(Findings.without, findings.imported, findings)
        self._state.edit(left, "delete imported lesions")

    def _lesion(self, item: QTreeWidgetItem | None) -> Lesion | None:
        if item is None:
            return None
        return self._state.findings.lesion(self._ids[self.indexOfTopLevelItem(item)])

    def _go_to(self, item: QTreeWidgetItem | None) -> None:
        if lesion := self._lesion(item):
            self._state.go_to(lesion)

    def _renamed(self, item: QTreeWidgetItem) -> None:
        lesion, name = self._lesion(item), item.text(0).strip()
        if lesion and name and name != lesion.name:
            renamed = replace(lesion, name=name, provisional=False)
            self._state.edit(self._state.findings.with_lesion(renamed), "rename lesion")
        self._shown = None  # what was typed may have been refused
        self._refresh()

    def _refresh(self) -> None:
        state, lesions = self._state, self._state.findings.lesions
        role = next((role for role in _LEADING if state.exam and role in state.exam.volumes), None)
        shown = (role, state.findings, state.measurements, state.selected_id)
        if shown == self._shown:
            return
        self._shown = shown
        title, tip = _LEADING[role] if role else ("", "")
        with QSignalBlocker(self):
            self.setHeaderLabels(["Lesion", "mm", "mL", title])
            for column, text in enumerate(("", "The largest axial diameter", "The volume", tip)):
                self.headerItem().setToolTip(column, text)
            # Rows are kept where they can be, so that a name being typed is not thrown away.
            if self._ids != (ids := [lesion.id for lesion in lesions]):
                self._ids = ids
                self.clear()
                self.addTopLevelItems([QTreeWidgetItem() for _ in ids])
            for number, lesion in enumerate(lesions):
                if item := self.topLevelItem(number):
                    _fill(item, lesion, state.measurements.get(lesion.id), role)
                    if lesion.id == state.selected_id and item is not self.currentItem():
                        self.setCurrentItem(item)
            if state.selected is None:
                self.selectionModel().clear()
        self.delete_imported.setEnabled(not set(self._ids).isdisjoint(state.findings.imported))
        rows_px = min(len(lesions), _MOST_ROWS_SHOWN) * max(self.sizeHintForRow(0), 0)
        self.setFixedHeight(self.header().sizeHint().height() + rows_px + 2 * self.frameWidth())


class _NameEditing(QStyledItemDelegate):
    """Guards a name that is being typed against the window's keys and against fresh numbers."""

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ShortcutOverride:
            event.accept()
            return True
        return super().eventFilter(watched, event)

    def setEditorData(self, editor: QWidget, index: QModelIndex | QPersistentModelIndex) -> None:
        if not (isinstance(editor, QLineEdit) and editor.isModified()):
            super().setEditorData(editor, index)


def swatch(colour: str) -> QIcon:
    square = QPixmap(12, 12)
    square.fill(QColor(colour))
    icon = QIcon(square)
    icon.addPixmap(square, QIcon.Mode.Selected)
    return icon


def _fill(
    item: QTreeWidgetItem, lesion: Lesion, measured: Measurements | None, role: Role | None
) -> None:
    cells = ["…", "…", "…" if role else ""]
    if lesion.mask is None and lesion.settings is None:  # a reader's mark, which gets no outline
        cells = ["–", "–", ""]
    if measured:
        cells = [f"{measured.diameter_mm:.1f}", format_volume(measured.volume_ml), ""]
        cells = ["–", "–", ""] if measured.is_marker else cells
        if role and (each := measured.values.get(role)):
            cells[2] = format_value(each.max if role == Role.SUV else each.mean, each)
    if lesion.overlay:
        cells[0], cells[2] = "", "overlay"
    warnings = measured.warnings if measured else lesion.warnings
    font = item.font(0)
    font.setItalic(not lesion.is_kept)
    item.setFlags(item.flags() | Qt.ItemFlag.ItemIsEditable)
    item.setFont(0, font)
    item.setText(0, lesion.name)
    plain = theme.MUTED if lesion.overlay else theme.TEXT
    item.setForeground(0, QColor(plain))
    if item.data(0, Qt.ItemDataRole.UserRole) != lesion.colour:
        item.setData(0, Qt.ItemDataRole.UserRole, lesion.colour)
        item.setIcon(0, swatch(lesion.colour))
    item.setToolTip(0, theme.plain_tip(f"{lesion.name}\nDouble-click to rename."))
    for column, text in enumerate(cells, 1):
        item.setText(column, text)
        item.setTextAlignment(column, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        item.setForeground(column, QColor(theme.WARNING if warnings else plain))
        item.setToolTip(column, theme.plain_tip("\n".join(warnings)))
