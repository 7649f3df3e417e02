"""The colours, fonts and small parts that the Prediction and Explanation docks share."""

from collections.abc import Callable
from functools import lru_cache

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetrics, QPainter, QStaticText, QTransform
from PySide6.QtWidgets import QApplication, QToolButton

from lesionlens.viewer import theme

LEFT, CENTRE, RIGHT = 0.0, 0.5, 1.0


def font(scale: float = 1.0, *, bold: bool = False, italic: bool = False) -> QFont:
    """The application's font, so many times as large."""
    scaled = QApplication.font()
    scaled.setPointSizeF(scaled.pointSizeF() * scale)
    scaled.setBold(bold)
    scaled.setItalic(italic)
    return scaled


def faded(colour: str, opacity: float) -> QColor:
    result = QColor(colour)
    result.setAlphaF(opacity)
    return result


def figure(value: float, decimals: int = 2) -> str:
    return f"{value:z.{decimals}f}".replace("-", "−")


def write(
    painter: QPainter,
    box: QRectF,
    text: str,
    colour: str = theme.TEXT,
    align: float = LEFT,
) -> None:
    """One line in the painter's font, shortened if the box is too narrow."""
    line = _laid_out(text, QFont(painter.font()), int(box.width()))
    room = box.size() - line.size()
    painter.setPen(QColor(colour))
    painter.drawStaticText(box.topLeft() + QPointF(align * room.width(), room.height() / 2), line)


@lru_cache(maxsize=512)
def _laid_out(text: str, font: QFont, width_px: int) -> QStaticText:
    """Shaping text is most of the time that the hundred labels of the bars take to paint."""
    line = QStaticText(QFontMetrics(font).elidedText(text, Qt.TextElideMode.ElideRight, width_px))
    line.setTextFormat(Qt.TextFormat.PlainText)
    line.prepare(QTransform(), font)
    return line


def link(text: str, pressed: Callable[[], object]) -> QToolButton:
    """A quiet button that leaves the keyboard with the images."""
    button = QToolButton()
    button.setText(text)
    button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    button.setCursor(Qt.CursorShape.PointingHandCursor)
    button.setStyleSheet(
        f"QToolButton:enabled {{ color: {theme.ACCENT}; }} QToolButton {{ padding: 1px 4px; }}"
    )
    button.clicked.connect(lambda: pressed())
    return button
