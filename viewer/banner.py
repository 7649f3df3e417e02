"""A bar above the images for a message that must not be missed."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QHBoxLayout, QToolButton

from lesionlens.viewer.theme import plain_label


class Banner(QFrame):
    def __init__(self, *, dismissible: bool) -> None:
        super().__init__()
        self.setStyleSheet("Banner { background: #5a3d00; } QLabel { color: white; }")
        self._label = plain_label()
        self._label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        row = QHBoxLayout(self)
        row.setContentsMargins(10, 4, 4, 4)
        row.addWidget(self._label, 1)
        if dismissible:
            button = QToolButton()
            button.setText("Dismiss")
            button.clicked.connect(self.dismiss)
            row.addWidget(button)
        self.hide()

    @property
    def text(self) -> str:
        return self._label.text()

    def say(self, text: str) -> None:
        self._label.setText(text)
        self.setVisible(bool(text))

    def dismiss(self) -> None:
        self.say("")
