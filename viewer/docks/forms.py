"""The small parts that the docks are laid out with."""

from collections.abc import Callable, Mapping
from typing import Any, Literal

from PySide6.QtCore import QEvent, QObject, Qt, Signal, SignalInstance
from PySide6.QtGui import QRegularExpressionValidator
from PySide6.QtWidgets import (
    QComboBox,
    QFormLayout,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QLineEdit,
    QPushButton,
    QScrollArea,
    QSpinBox,
    QTreeWidget,
    QVBoxLayout,
    QWidget,
)

TABLE_PATTERNS = "*.csv *.tsv *.txt *.xlsx"
STRETCH = None
"""Among a column's parts: the room that is left over."""


def scrolling(content: QWidget, *, sideways: bool = False) -> QScrollArea:
    area = QScrollArea(widgetResizable=True)
    area.setFrameShape(QFrame.Shape.NoFrame)
    if not sideways:
        area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    area.setWidget(content)
    return area


def column(
    parent: QWidget,
    *parts: QWidget | QLayout | None,
    margins: tuple[int, int, int, int] = (0, 0, 0, 0),
    spacing: int = -1,
    grows: QWidget | None = None,
) -> QVBoxLayout:
    """Fill `parent` with the parts, from the top down. `grows` is the one that takes spare room."""
    layout = QVBoxLayout(parent)
    layout.setContentsMargins(*margins)
    layout.setSpacing(spacing)
    for part in parts:
        if part is STRETCH:
            layout.addStretch()
        elif isinstance(part, QLayout):
            layout.addLayout(part)
        else:
            layout.addWidget(part, int(part is grows))
    return layout


def scrolling_column(dock: QWidget, *parts: QWidget | QLayout | None) -> QVBoxLayout:
    """Fill the dock with a column that scrolls up and down."""
    content = QWidget()
    layout = column(content, *parts, margins=(6, 4, 6, 4), spacing=5)
    column(dock, scrolling(content))
    return layout


def tight_form(parent: QWidget) -> QFormLayout:
    form = QFormLayout(parent)
    form.setContentsMargins(0, 0, 0, 0)
    form.setVerticalSpacing(3)
    return form


def row(*widgets: QWidget) -> QHBoxLayout:
    layout = QHBoxLayout()
    layout.setSpacing(4)
    for widget in widgets:
        layout.addWidget(widget)
    return layout


def connect_all(slot: Callable[[], object] | SignalInstance, *signals: SignalInstance) -> None:
    for signal in signals:
        signal.connect(slot)


def button(text: str, tip: str, pressed: Callable[[], object]) -> QPushButton:
    """A button that leaves the keyboard with the images."""
    made = QPushButton(text)
    made.setToolTip(tip)
    made.setMinimumWidth(40)
    made.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    made.clicked.connect(pressed)
    return made


def choice_box(titles: Mapping[Any, str], chosen: object = None) -> QComboBox:
    """A title for each value, which is the item's data. A long one does not widen the dock."""
    box = QComboBox(minimumContentsLength=8)
    box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    for value, title in titles.items():
        box.addItem(title, value)
    if chosen is not None:
        box.setCurrentIndex(box.findData(chosen))
    ignore_wheel(box)
    return box


def count_box(value: int, least: int, most: int, tip: str = "") -> QSpinBox:
    box = QSpinBox(minimum=least, maximum=most, value=value)
    box.setToolTip(tip)
    ignore_wheel(box)
    return box


class Remark(QLabel):
    """Plain text that takes room only while it has something to say."""

    def __init__(self, tone: Literal["", "muted", "warning", "heading"] = "") -> None:
        super().__init__(wordWrap=True, textFormat=Qt.TextFormat.PlainText)
        self.setMinimumWidth(100)  # a path has no place to wrap at, and must not widen the dock
        self.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.setProperty("tone", tone)
        self.hide()

    def say(self, *lines: str) -> None:
        self.setText("\n".join(filter(None, lines)))
        self.setVisible(any(lines))


class FlatList(QTreeWidget):
    """Rows under a header, without a tree's branches."""

    def __init__(self, *headers: str) -> None:
        super().__init__()
        self.setHeaderLabels(headers)
        self.setRootIsDecorated(False)
        self.setUniformRowHeights(True)


class NumberBox(QLineEdit):
    """A number above 0, with a point or a comma, or nothing. It counts as it is typed."""

    entered = Signal()

    def __init__(self, hint: str = "", *, digits: int = 3) -> None:
        super().__init__(placeholderText=hint)
        self.setMinimumWidth(40)
        pattern = rf"[0-9]{{0,{digits}}}([.,][0-9]{{0,3}})?"
        self.setValidator(QRegularExpressionValidator(pattern, self))
        self.textEdited.connect(self.entered)
        self.returnPressed.connect(self.clearFocus)

    @property
    def value(self) -> float | None:
        return float("0" + self.text().replace(",", ".")) or None

    def show_value(self, value: float | None) -> None:
        # Setting even the same value would wipe a half-typed "12.".
        if (value or None) != self.value:
            self.setText(f"{value:.10g}" if value else "")


def ignore_wheel(control: QWidget) -> None:
    """Let the wheel scroll the dock, and not change a value that it passes over."""
    control.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
    control.installEventFilter(_WheelGuard(control))


class _WheelGuard(QObject):
    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Wheel:
            event.ignore()
            return True
        return False
