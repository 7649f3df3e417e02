"""A model's card in plain words, under the result or in a window of its own."""

from html import escape

from PySide6.QtCore import QEvent, Qt
from PySide6.QtWidgets import QDialog, QLabel, QWidget

from lesionlens.engine.models.catalog import Model
from lesionlens.engine.models.classifier.wording import describe_card
from lesionlens.viewer import theme
from lesionlens.viewer.docks.forms import scrolling_column


class CardText(QLabel):
    def __init__(self) -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.RichText)
        self.setWordWrap(True)
        self.setAlignment(Qt.AlignmentFlag.AlignTop)
        self._heights: dict[int, int] = {}

    def heightForWidth(self, width: int) -> int:
        """The layout asks at each new result above it, and Qt would set all the text again."""
        if width not in self._heights:
            self._heights[width] = super().heightForWidth(width)
        return self._heights[width]

    def changeEvent(self, event: QEvent) -> None:
        self._heights = {}
        super().changeEvent(event)

    def set_model(self, model: Model | None) -> None:
        paragraphs = (
            f"<p style='margin: 4px 0'><b>{heading}</b>&nbsp; "
            f"<span style='color: {theme.MUTED}'>{escape(text)}</span></p>"
            for heading, text in (describe_card(model.card) if model else ())
        )
        self._heights = {}
        self.setText("".join(paragraphs))
        self.setVisible(model is not None)


def show_card(model: Model, parent: QWidget) -> None:
    window, text = QDialog(parent), CardText()
    window.setWindowTitle(f"About {model.name}")
    window.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    window.resize(620, 520)
    column = scrolling_column(window)
    column.setContentsMargins(16, 12, 16, 12)
    column.addWidget(text)
    text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    text.set_model(model)
    window.open()
