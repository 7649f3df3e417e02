"""A button for each rating of a short scale, or a box to type in for a long one."""

from collections.abc import Callable

from PySide6.QtCore import QEvent, QObject, Qt, Signal
from PySide6.QtGui import QKeyEvent, QKeySequence, QRegularExpressionValidator, QShortcut
from PySide6.QtWidgets import QButtonGroup, QHBoxLayout, QLineEdit, QPushButton, QWidget

from lesionlens.engine.reader_study.plan import Scale
from lesionlens.viewer.theme import ACCENT, BACKGROUND

_MOST_BUTTONS = 10
_CHOSEN = f"QPushButton:checked {{ background: {ACCENT}; color: {BACKGROUND}; border: none; }}"


class RatingBar(QWidget):
    """Its digits take a `modifier`, since bare ones choose window presets."""

    chosen = Signal(int)

    def __init__(self, scale: Scale, modifier: str, typing_key: str) -> None:
        super().__init__()
        self.setStyleSheet(_CHOSEN)
        row = QHBoxLayout(self)
        row.setContentsMargins(0, 0, 0, 0)
        row.setSpacing(2)
        self._buttons = QButtonGroup(self, exclusive=False)
        self._buttons.idClicked.connect(self.chosen)
        self._typed = QLineEdit(placeholderText=f"{scale.lowest} to {scale.highest}, then Enter")
        self._typed.setValidator(QRegularExpressionValidator("[0-9]{1,3}", self))
        self._typed.returnPressed.connect(self._enter)
        self._typed.installEventFilter(self)
        row.addWidget(self._typed)
        if len(scale.ratings) > _MOST_BUTTONS:
            self.keys = typing_key
            anywhere(typing_key, self._typed, self._begin_typing)
            return
        self._typed.hide()
        self.keys = f"{modifier}+{scale.lowest % 10} to {scale.highest % 10}"
        for rating in scale.ratings:
            choice = QPushButton(str(rating))
            choice.setCheckable(True)
            choice.setMinimumSize(24, 30)
            self._buttons.addButton(choice, rating)
            row.addWidget(choice)
            anywhere(f"{modifier}+{rating % 10}", choice, choice.click)

    def show_rating(self, rating: int | None) -> None:
        for choice in self._buttons.buttons():
            choice.setChecked(self._buttons.id(choice) == rating)
        if not self._typed.hasFocus():
            self._typed.setText("" if rating is None else str(rating))

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """Keep Enter for the box, where the window would take it to keep the lesion unrated."""
        if event.type() == QEvent.Type.ShortcutOverride and isinstance(event, QKeyEvent):
            is_enter = event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter)
            if is_enter and not event.modifiers() & Qt.KeyboardModifier.ControlModifier:
                event.accept()
                return True
        return False

    def _begin_typing(self) -> None:
        self._typed.setFocus()
        self._typed.selectAll()

    def _enter(self) -> None:
        rating = int(self._typed.text())
        self._typed.clearFocus()
        self.chosen.emit(rating)


def anywhere(key: str, owner: QWidget, run: Callable[[], object]) -> None:
    """A key that works with the focus on the images, for as long as its owner can be used."""
    shortcut = QShortcut(QKeySequence(key), owner)
    shortcut.setContext(Qt.ShortcutContext.ApplicationShortcut)
    shortcut.setAutoRepeat(False)  # a held key would run through cases
    shortcut.activated.connect(run)
