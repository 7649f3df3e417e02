"""A row of buttons for one answer, which a single click gives."""

from collections.abc import Mapping
from typing import Generic, TypeVar

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QSizePolicy, QToolButton, QWidget

from lesionlens.viewer import theme
from lesionlens.viewer.docks.forms import row

_T = TypeVar("_T")

SUGGESTED = f"border: 1px dashed {theme.ACCENT}; color: {theme.ACCENT}; font-style: italic;"
"""The style of what the program suggests, until the reader accepts it."""


class Choice(QWidget, Generic[_T]):
    """One button or none is down. Pressing that one again clears the choice."""

    changed = Signal()

    def __init__(self, texts: Mapping[_T, str], tips: Mapping[_T, str] | None = None) -> None:
        super().__init__()
        self.value: _T | None = None
        self.suggestion: _T | None = None
        self.buttons = {value: QToolButton() for value in texts}
        for value, each in self.buttons.items():
            each.setText(texts[value])
            each.setCheckable(True)
            each.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
            each.setFocusPolicy(Qt.FocusPolicy.TabFocus)
            each.setToolTip((tips or {}).get(value, ""))
            each.clicked.connect(self._pressed)
        self.setStyleSheet(
            f"QToolButton {{ padding: 1px 0; border: 1px solid {theme.BORDER}; }}"
            f"QToolButton:checked:disabled {{ color: {theme.TEXT}; }}"
        )
        self.setLayout(layout := row(*self.buttons.values()))
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(2)

    def show_value(self, shown: _T | None, suggestion: _T | None = None) -> None:
        """A suggestion is marked while there is no value."""
        suggestion = suggestion if shown is None else None
        for value, each in self.buttons.items():
            each.setChecked(value == shown)
            if suggestion != self.suggestion:
                each.setStyleSheet(f"QToolButton {{ {SUGGESTED} }}" if value == suggestion else "")
        self.value, self.suggestion = shown, suggestion

    def _pressed(self) -> None:
        down = (value for value, each in self.buttons.items() if each.isChecked())
        self.show_value(next((value for value in down if value != self.value), None))
        self.changed.emit()
