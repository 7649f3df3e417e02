"""The probability on its scale, beside the threshold."""

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from lesionlens.engine.models.classifier.prediction import Prediction
from lesionlens.viewer import theme
from lesionlens.viewer.docks import look

_MARGIN_PX = 7
_TRACK_PX = 6
_MIDDLE_PX = 8


def verdict_colour(prediction: Prediction) -> str:
    if not prediction.reliable:
        return theme.MUTED
    return look.RAISES if prediction.verdict == prediction.classes[-1] else look.LOWERS


class Gauge(QWidget):
    """A dot for the probability, on a band as wide as it moves over views and nearby clicks."""

    def __init__(self) -> None:
        super().__init__()
        self._prediction: Prediction | None = None
        self.setFont(look.font(0.85))
        self.setFixedHeight(2 * _MIDDLE_PX + self.fontMetrics().height())
        self.setToolTip(
            "The dot is the calibrated probability. The band is how far it moves\n"
            "over the mild views and over clicks 2 mm away."
        )

    def set_prediction(self, prediction: Prediction | None) -> None:
        self._prediction = prediction
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            self._band(painter, 0, 1, QColor(theme.BORDER))
            if prediction := self._prediction:
                self._draw_threshold(painter, prediction)
                self._draw_probability(painter, prediction)

    def _x(self, probability: float) -> float:
        return _MARGIN_PX + probability * (self.width() - 2 * _MARGIN_PX)

    def _band(self, painter: QPainter, low: float, high: float, colour: QColor) -> None:
        left, radius = self._x(low), _TRACK_PX / 2
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(colour)
        band = QRectF(left, _MIDDLE_PX - radius, self._x(high) - left, _TRACK_PX)
        painter.drawRoundedRect(band, radius, radius)

    def _draw_threshold(self, painter: QPainter, prediction: Prediction) -> None:
        threshold, metrics = prediction.standing.threshold, self.fontMetrics()
        x, text = self._x(threshold), f"threshold {threshold:.2f}"
        painter.setPen(QPen(QColor(theme.TEXT), 1.2))
        painter.drawLine(QPointF(x, 1), QPointF(x, 2 * _MIDDLE_PX - 1))
        line = QRectF(0, 2 * _MIDDLE_PX, self.width(), metrics.height())
        width, digit = metrics.horizontalAdvance(text) + 2, metrics.horizontalAdvance("000")
        left = min(max(x - width / 2, digit), self.width() - width - digit)
        look.write(painter, QRectF(left, line.top(), width, line.height()), text, theme.MUTED)
        for end, align in (("0", look.LEFT), ("1", look.RIGHT)):
            look.write(painter, line.adjusted(4, 0, -4, 0), end, theme.MUTED, align)

    def _draw_probability(self, painter: QPainter, prediction: Prediction) -> None:
        colour, probability = verdict_colour(prediction), prediction.positive_probability
        reached = (probability, *prediction.view_range, *(prediction.click_range or ()))
        self._band(painter, min(reached), max(reached), look.faded(colour, 0.5))
        painter.setPen(QPen(QColor(theme.SURFACE), 2))
        painter.setBrush(QColor(colour))
        painter.drawEllipse(QPointF(self._x(probability), _MIDDLE_PX), 6.5, 6.5)
