"""What the window shows while no study is open: how to begin."""

from collections.abc import Callable, Mapping

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QPushButton, QVBoxLayout, QWidget

from lesionlens.viewer.theme import plain_label


class Welcome(QWidget):
    def __init__(self, buttons: Mapping[str, Callable[[], object]]) -> None:
        super().__init__()
        title = plain_label("LesionLens", tone="heading")
        title.setStyleSheet("font-size: 26pt")
        steps = plain_label(
            "Drop a folder, zip or image file here.\n"
            "Then click a lesion to outline it and see a prediction with its reasons."
        )
        purpose = plain_label(
            "Nothing leaves this computer unless you send it.\n"
            "For research only: not a medical device.",
            tone="muted",
        )
        column = QVBoxLayout(self)
        column.setSpacing(10)
        column.addStretch(2)
        column.addWidget(title)
        column.addWidget(steps)
        column.addSpacing(12)
        for text, run in buttons.items():
            button = QPushButton(text)
            button.setMinimumSize(240, 32)
            button.clicked.connect(run)
            column.addWidget(button, alignment=Qt.AlignmentFlag.AlignHCenter)
        column.addSpacing(12)
        column.addWidget(purpose)
        column.addStretch(3)
        for label in (title, steps, purpose):
            label.setAlignment(Qt.AlignmentFlag.AlignHCenter)
