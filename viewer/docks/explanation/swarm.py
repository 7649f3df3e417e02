"""The training cohort's SHAP values as a beeswarm, with this lesion's place in it."""

import numpy as np
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QColor, QPainter, QPen, QPixmap

from lesionlens.engine.imaging import Floats
from lesionlens.engine.models.classifier.card import ClassifierCard
from lesionlens.engine.models.classifier.shapley import view_shapley
from lesionlens.engine.models.classifier.wording import colour_of
from lesionlens.viewer import theme
from lesionlens.viewer.docks import look
from lesionlens.viewer.docks.answer import Answer
from lesionlens.viewer.docks.explanation.bars import shap_values
from lesionlens.viewer.docks.explanation.rows import ClassColumn, ViewRows

_BIN_PX = 3


class Swarm(ViewRows):
    def __init__(self) -> None:
        super().__init__()
        self._card: ClassifierCard | None = None
        self._values: Floats = np.empty(0)
        self._dots: dict[int, tuple[object, QPixmap]] = {}

    def plotted(self, answer: Answer) -> Floats:
        return np.concatenate([self._cohort(answer.card), shap_values(answer)[None]])

    def subtitle(self, answer: Answer, side: int) -> str:
        cohort = self._cohort(answer.card)[..., side].sum(axis=1)
        if not answer.shows_numbers:
            return f"{len(cohort)} held-out lesions"
        share = np.mean(cohort < shap_values(answer)[:, side].sum())
        return f"scores above {share:.0%} of {len(cohort)} lesions"

    def draw(self, painter: QPainter, answer: Answer, column: ClassColumn) -> None:
        painter.drawPixmap(0, 0, self._cohort_dots(answer.card, column))
        own = shap_values(answer)[:, column.side]
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QPen(QColor(theme.BACKGROUND), 1.2))
        painter.setBrush(QColor("white"))
        for place, index in enumerate(column.order.tolist()):
            centre = QPointF(column.x(own[index]), column.row(place).center().y())
            painter.drawEllipse(centre, 3.4, 3.4)

    def _cohort(self, card: ClassifierCard) -> Floats:
        """(lesions, views, 2)."""
        if card is not self._card:
            self._card, self._values = card, view_shapley(card, card.background.logits)[1]
            self._dots = {}
        return self._values

    def _cohort_dots(self, card: ClassifierCard, column: ClassColumn) -> QPixmap:
        """Thousands of dots, which are drawn again only when the layout changes."""
        ratio = self.devicePixelRatioF()
        layout = (column.box, column.zero_px, column.px_per_unit, column.order.tolist(), ratio)
        known = self._dots.get(column.side)
        if known and known[0] == layout:
            return known[1]
        pixmap = QPixmap(self.size() * ratio)
        pixmap.setDevicePixelRatio(ratio)
        pixmap.fill(Qt.GlobalColor.transparent)
        values = self._cohort(card)[:, column.order, column.side]
        x = column.zero_px + values * column.px_per_unit
        places = np.arange(x.shape[1]) + 0.5 + 0.42 * _scatter(x)
        y = column.box.top() + places * column.row(0).height()
        with QPainter(pixmap) as painter:
            for sign, own in ((1, values >= 0), (-1, values < 0)):
                colour = colour_of(sign, card.classes, card.classes[column.side])
                painter.setPen(QPen(look.faded(colour, 0.55), 1.6))
                painter.drawPointsNp(x[own], y[own])  # type: ignore[arg-type]
        self._dots[column.side] = layout, pixmap
        return pixmap


def _scatter(x_px: Floats) -> Floats:
    """(lesions, rows) offsets from −1 to 1, which reach furthest where a row's dots crowd."""
    offsets = np.random.default_rng(0).uniform(-1, 1, x_px.shape)
    for row, offset in zip(x_px.T, offsets.T, strict=True):
        _, own_bin, counts = np.unique(row // _BIN_PX, return_inverse=True, return_counts=True)
        offset *= np.sqrt(counts[own_bin] / counts.max())
    return offsets
