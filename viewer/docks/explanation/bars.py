"""Each class's signed SHAP bars, the largest first. Severe views are hollow."""

import numpy as np
from PySide6.QtCore import QRectF
from PySide6.QtGui import QColor, QFontMetrics, QPainter

from lesionlens.engine.imaging import Floats
from lesionlens.engine.models.classifier.wording import colour_of, format_signed
from lesionlens.viewer import theme
from lesionlens.viewer.docks import look
from lesionlens.viewer.docks.answer import Answer
from lesionlens.viewer.docks.explanation.rows import ClassColumn, ViewRows


def shap_values(answer: Answer) -> Floats:
    """(views, 2)."""
    prediction = answer.prediction
    return np.array([prediction.shap[name] for name in prediction.classes]).T


class Bars(ViewRows):
    def plotted(self, answer: Answer) -> Floats:
        return shap_values(answer)[None]

    def subtitle(self, answer: Answer, side: int) -> str:
        prediction, name = answer.prediction, answer.card.classes[side]
        score = look.figure(prediction.scores[name], 3) if answer.shows_numbers else "withheld"
        return f"base {look.figure(prediction.base[name], 3)} → score {score}"

    def trailing_px(self) -> float:
        return QFontMetrics(self._small).horizontalAdvance("+0.000") + 5

    def draw(self, painter: QPainter, answer: Answer, column: ClassColumn) -> None:
        values, classes = shap_values(answer)[:, column.side], answer.card.classes
        for place, index in enumerate(column.order.tolist()):
            row, value = column.row(place), float(values[index])
            colour = (
                colour_of(value, classes, classes[column.side])
                if answer.prediction.reliable
                else theme.MUTED
            )
            left, right = sorted((round(column.zero_px) + (value >= 0), round(column.x(value))))
            height = round(0.68 * row.height())
            bar = QRectF(left, round(row.center().y() - height / 2), max(right - left, 1), height)
            if answer.card.views[index].severe and bar.width() > 2:
                painter.setPen(QColor(colour))
                painter.setBrush(look.faded(colour, 0.15))
                painter.drawRect(bar.adjusted(0, 0, -1, -1))
            else:
                painter.fillRect(bar, QColor(colour))
            if answer.shows_numbers:
                look.write(painter, row, format_signed(value, 3), theme.MUTED, look.RIGHT)
