"""All views with their scores. Switching some off shows what the result would then be."""

import math

import numpy as np
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen, QResizeEvent
from PySide6.QtWidgets import QComboBox, QHBoxLayout, QVBoxLayout, QWidget

from lesionlens.engine.models.classifier.aggregation import log_odds_of, sigmoid
from lesionlens.viewer import theme
from lesionlens.viewer.docks import look
from lesionlens.viewer.docks.answer import Answer
from lesionlens.viewer.docks.explanation.thumbnails import draw_thumbnail, thumbnail
from lesionlens.viewer.docks.forms import ignore_wheel
from lesionlens.viewer.theme import plain_label

_GAP_PX = 3
_LEAST_TILE_PX = 56


class Gallery(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.tiles = Tiles()
        self._outcome = plain_label()
        self._role = QComboBox()
        self._role.setAccessibleName("Image")
        self._role.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        ignore_wheel(self._role)
        top = QHBoxLayout()
        top.setSpacing(2)
        top.addWidget(self._outcome, 1)
        top.addWidget(look.link("All", lambda: self.tiles.switch_off(frozenset())))
        top.addWidget(look.link("Mild", self._keep_mild))
        top.addWidget(self._role)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(3)
        column.addLayout(top)
        column.addWidget(self.tiles, 1)
        self._role.currentTextChanged.connect(self.tiles.set_role)
        self.tiles.switched.connect(self._show_outcome)

    def set_answer(self, answer: Answer | None) -> None:
        listed = [self._role.itemText(number) for number in range(self._role.count())]
        self.tiles.set_answer(answer)
        if answer and listed != (roles := [role.upper() for role in answer.card.recipe.roles]):
            self._role.clear()
            self._role.addItems(roles)
        self._show_outcome()

    def _keep_mild(self) -> None:
        views = self.tiles.answer.card.views if self.tiles.answer else ()
        self.tiles.switch_off(frozenset(n for n, view in enumerate(views) if view.severe))

    def _show_outcome(self) -> None:
        answer = self.tiles.answer
        self._outcome.setText(_outcome(answer, self.tiles.off) if answer else "")


def _outcome(answer: Answer, off: frozenset[int]) -> str:
    if not off:
        return "Click a view to switch it off."
    aggregation, prediction = answer.card.aggregation, answer.prediction
    kept = np.array([number not in off for number in range(len(prediction.views))])
    counted = f"{kept.sum()} of {len(kept)} views"
    if not np.array(aggregation.weights)[kept].sum(axis=0).all():
        return f"{counted}: no weight is left."
    if not answer.shows_numbers:
        return f"{counted}: withheld."
    probability = aggregation.over(kept).probability(prediction.view_logits)
    return f"{counted}: {probability:.2f} (all: {prediction.positive_probability:.2f})"


class Tiles(QWidget):
    pointed = Signal(object)
    """The (view, class) indices under the mouse, or None."""
    switched = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.answer: Answer | None = None
        self.off: frozenset[int] = frozenset()
        self._role_name = ""
        self._pointed: int | None = None
        self.setFont(look.font(0.75))
        self.setMouseTracking(True)
        self.setCursor(Qt.CursorShape.PointingHandCursor)

    def set_answer(self, answer: Answer | None) -> None:
        before, self.answer = self.answer, answer
        if not (before and answer and before.prediction.scores == answer.prediction.scores):
            self.off = frozenset()
            self._point_at(None)
        self._fit()
        self.update()

    def set_role(self, name: str) -> None:
        self._role_name = name
        self.update()

    def switch_off(self, views: frozenset[int]) -> None:
        self.off = views
        self.switched.emit()
        self.update()

    def tile(self, view: int) -> QRectF:
        across = max(self.width() // _LEAST_TILE_PX, 1)
        width = (self.width() + _GAP_PX) / across
        height = width + self.fontMetrics().height()
        row, place = divmod(view, across)
        return QRectF(place * width, row * height, width - _GAP_PX, height - _GAP_PX)

    def paintEvent(self, event: QPaintEvent) -> None:
        if answer := self.answer:
            with QPainter(self) as painter:
                for view in range(len(answer.card.views)):
                    painter.setOpacity(0.25 if view in self.off else 1)
                    self._draw_tile(painter, answer, view)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._point_at(self._view_at(event.position()))

    def leaveEvent(self, event: QEvent) -> None:
        self._point_at(None)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        view = self._view_at(event.position())
        if view is not None and event.button() == Qt.MouseButton.LeftButton:
            self.switch_off(self.off ^ {view})

    def _fit(self) -> None:
        if self.answer:
            self.setMinimumHeight(math.ceil(self.tile(len(self.answer.card.views) - 1).bottom()))

    def _view_at(self, position: QPointF) -> int | None:
        views = range(len(self.answer.card.views) if self.answer else 0)
        return next((view for view in views if self.tile(view).contains(position)), None)

    def _point_at(self, view: int | None) -> None:
        if view != self._pointed:
            self._pointed = view
            self.pointed.emit(None if view is None else (view, -1))
            self.update()

    def _draw_tile(self, painter: QPainter, answer: Answer, index: int) -> None:
        tile, view, recipe = self.tile(index), answer.card.views[index], answer.card.recipe
        role = next((r for r in recipe.roles if r.upper() == self._role_name), recipe.roles[0])
        picture = QRectF(tile.left(), tile.top(), tile.width(), tile.width())
        image = thumbnail(answer.extras, recipe, role, index) if answer.extras else None
        draw_thumbnail(painter, picture, image)
        painter.setFont(look.font(0.75, italic=view.severe))
        colour = theme.MUTED if view.severe else theme.TEXT
        look.write(painter, tile.adjusted(-1, tile.width(), 1, 0), view.name, colour, look.CENTRE)
        if answer.shows_numbers:
            painter.setFont(self.font())
            text = f"{sigmoid(log_odds_of(answer.prediction.view_logits[index])):.2f}"
            badge = QRectF(self.fontMetrics().boundingRect(text)).adjusted(0, 0, 6, 0)
            badge.moveBottomRight(picture.bottomRight())
            painter.fillRect(badge, look.faded(theme.BACKGROUND, 0.8))
            look.write(painter, badge, text, theme.TEXT, look.CENTRE)
        if index == self._pointed:
            painter.setPen(QPen(QColor(theme.ACCENT), 2))
            painter.drawRect(picture.adjusted(1, 1, -1, -1))
