"""A button whose menu ticks some of the case table's columns."""

from collections.abc import Collection, Sequence

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QMenu, QPushButton


class ColumnChoice(QPushButton):
    edited = Signal()

    def __init__(self, tip: str) -> None:
        super().__init__()
        self.setToolTip(tip)
        self.setMinimumWidth(60)
        self.items = QMenu(self)
        self.setMenu(self.items)
        self.items.triggered.connect(self._show_chosen)
        self.items.triggered.connect(self.edited)

    @property
    def offered(self) -> tuple[str, ...]:
        return tuple(item.data() for item in self.items.actions())

    @property
    def chosen(self) -> tuple[str, ...]:
        return tuple(item.data() for item in self.items.actions() if item.isChecked())

    def offer(self, columns: Sequence[str], chosen: Collection[str]) -> None:
        self.items.clear()
        for name in columns:
            item = self.items.addAction(name.replace("&", "&&"))
            item.setData(name)
            item.setCheckable(True)
            item.setChecked(name in chosen)
        self.setEnabled(bool(columns))
        self._show_chosen()

    def _show_chosen(self) -> None:
        self.setText(", ".join(self.chosen).replace("&", "&&") or "None")
