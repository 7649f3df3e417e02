"""The probability on its scale, within the bands."""

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from lesionlens.engine.models.classifier.bands import Band
from lesionlens.engine.models.classifier.prediction import Prediction
from lesionlens.engine.models.classifier.wording import AWAY, TOWARD
from lesionlens.viewer import theme
from lesionlens.viewer.docks import look

_MARGIN_PX = 7
_TRACK_PX = 6
_MIDDLE_PX = 8


def band_colour(band: Band | None) -> str:
    return {Band.LOW: AWAY, Band.HIGH: TOWARD, Band.INDETERMINATE: theme.TEXT, None: theme.MUTED}[
        band
    ]


class Gauge(QWidget):
    """A dot for the probability, on a bar as wide as it moves over views and nearby clicks."""

    def __init__(self) -> None:
        super().__init__()
        self._prediction: Prediction | None = None
        self.setFont(look.font(0.85))
        self.setFixedHeight(2 * _MIDDLE_PX + self.fontMetrics().height())
        self.setToolTip(
            "The dot is the calibrated probability. Its bar is how far it moves\n"
            "over the mild views and over clicks 2 mm away."
        )

    def set_prediction(self, prediction: Prediction | None) -> None:
        self._prediction = prediction
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            self._stretch(painter, 0, 1, QColor(theme.BORDER))
            if prediction := self._prediction:
                self._draw_bands(painter, prediction)
                self._draw_probability(painter, prediction)

    def _x(self, probability: float) -> float:
        return _MARGIN_PX + probability * (self.width() - 2 * _MARGIN_PX)

    def _stretch(self, painter: QPainter, low: float, high: float, colour: QColor) -> None:
        left, radius = self._x(low), _TRACK_PX / 2
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(colour)
        band = QRectF(left, _MIDDLE_PX - radius, self._x(high) - left, _TRACK_PX)
        painter.drawRoundedRect(band, radius, radius)

    def _draw_bands(self, painter: QPainter, prediction: Prediction) -> None:
        bands, threshold = prediction.standing.bands, prediction.standing.threshold
        low, high = (bands.low_below, bands.high_above) if bands else (threshold, threshold)
        if prediction.reliable:
            self._stretch(painter, 0, low, look.faded(AWAY, 0.35))
            self._stretch(painter, high, 1, look.faded(TOWARD, 0.35))
        painter.setPen(QPen(QColor(theme.TEXT), 1.2))
        for x in map(self._x, (low, high)):
            painter.drawLine(QPointF(x, 1), QPointF(x, 2 * _MIDDLE_PX - 1))
        line = QRectF(4, 2 * _MIDDLE_PX, self.width() - 8, self.fontMetrics().height())
        look.write(painter, line, f"low: below {low:.2f}", theme.MUTED)
        look.write(painter, line, f"high: above {high:.2f}", theme.MUTED, look.RIGHT)

    def _draw_probability(self, painter: QPainter, prediction: Prediction) -> None:
        colour, probability = band_colour(prediction.band), prediction.positive_probability
        reached = (probability, *prediction.view_range, *(prediction.click_range or ()))
        self._stretch(painter, min(reached), max(reached), look.faded(colour, 0.5))
        painter.setPen(QPen(QColor(theme.SURFACE), 2))
        painter.setBrush(QColor(colour))
        painter.drawEllipse(QPointF(self._x(probability), _MIDDLE_PX), 6.5, 6.5)
