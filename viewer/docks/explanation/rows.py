"""The frame that the bars and the beeswarm share: a column for each class, a row for each view."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QEvent, QPointF, QRectF, Signal
from PySide6.QtGui import QColor, QFontMetrics, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from lesionlens.engine.imaging import Floats
from lesionlens.viewer import theme
from lesionlens.viewer.docks import look
from lesionlens.viewer.docks.answer import Answer

_GAP_PX = 10
_TALLEST_ROW_PX = 22
_NARROWEST_PX = 130
_SMALL = 0.85


@dataclass(frozen=True, eq=False)
class ClassColumn:
    """One class's rows, as they are laid out."""

    side: int
    """The index of the class."""
    box: QRectF
    """Around all rows, with their names."""
    plot: QRectF
    order: NDArray[np.intp]
    """The views from top to bottom."""
    zero_px: float
    px_per_unit: float

    def row(self, place: int) -> QRectF:
        height = self.box.height() / len(self.order)
        return QRectF(self.box.left(), self.box.top() + place * height, self.box.width(), height)

    def x(self, value: float) -> float:
        return self.zero_px + value * self.px_per_unit


class ViewRows(QWidget):
    """A subclass says what is plotted and how it is drawn; all classes share one scale."""

    pointed = Signal(object)
    """The (view, class) indices under the mouse, or None."""

    def __init__(self, least_rows: int | None = None) -> None:
        """With `least_rows`, it leaves out the weakest views that it has no room for."""
        super().__init__()
        self._least_rows = least_rows
        self.answer: Answer | None = None
        self._pointed: tuple[int, int] | None = None
        self._title, self._small = look.font(bold=True), look.font(_SMALL)
        self._italic = look.font(_SMALL, italic=True)
        self._line_px = QFontMetrics(self._small).height()
        self._head_px = QFontMetrics(self._title).height() + self._line_px + 3
        self.setMouseTracking(True)

    def set_answer(self, answer: Answer | None) -> None:
        if not (answer and self.answer and answer.card is self.answer.card):
            self._point_at(None)
        self.answer = answer
        if answer:
            least_row_px = self._line_px - 2
            self.setMinimumHeight(
                self._head_px + len(answer.card.views[: self._least_rows]) * least_row_px
            )
            self.setMinimumWidth(len(answer.card.classes) * _NARROWEST_PX)
        self.update()

    def plotted(self, answer: Answer) -> Floats:
        """(n, views, classes): all values that must fit. Their mean size sorts the rows."""
        raise NotImplementedError

    def subtitle(self, answer: Answer, side: int) -> str:
        raise NotImplementedError

    def draw(self, painter: QPainter, answer: Answer, column: ClassColumn) -> None:
        raise NotImplementedError

    def trailing_px(self) -> float:
        """The room to leave to the right of the plot."""
        return 4

    def columns(self, answer: Answer) -> list[ClassColumn]:
        values, names = self.plotted(answer), answer.card.view_names
        width = (self.width() + _GAP_PX) / len(answer.card.classes) - _GAP_PX
        height = min(self.height() - self._head_px, len(names) * _TALLEST_ROW_PX)
        rows = self._least_rows and max(self._least_rows, height // (self._line_px + 2))
        widest = max(map(QFontMetrics(self._italic).horizontalAdvance, names))
        name_px = min(widest + 8, 0.45 * width)
        lows, highs = values.min(axis=(0, 1)).clip(max=0), values.max(axis=(0, 1)).clip(min=0)
        span = max(float((highs - lows).max()), 1e-9)
        columns = []
        for side in range(len(answer.card.classes)):
            box = QRectF(side * (width + _GAP_PX), self._head_px, width, height)
            plot = box.adjusted(name_px, 0, -self.trailing_px(), 0)
            px_per_unit = plot.width() / span
            zero_px = plot.center().x() - (lows[side] + highs[side]) / 2 * px_per_unit
            order = np.argsort(-np.abs(values[..., side]).mean(axis=0), kind="stable")
            columns.append(ClassColumn(side, box, plot, order[:rows], zero_px, px_per_unit))
        return columns

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.answer is None:
            return
        with QPainter(self) as painter:
            for column in self.columns(self.answer):
                self._draw_frame(painter, self.answer, column)
                painter.setFont(self._small)
                self.draw(painter, self.answer, column)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._point_at(self._row_at(event.position()))

    def leaveEvent(self, event: QEvent) -> None:
        self._point_at(None)

    def _row_at(self, position: QPointF) -> tuple[int, int] | None:
        for column in self.columns(self.answer) if self.answer else ():
            for place, view in enumerate(column.order.tolist()):
                if column.row(place).contains(position):
                    return view, column.side
        return None

    def _point_at(self, pointed: tuple[int, int] | None) -> None:
        if pointed != self._pointed:
            self._pointed = pointed
            self.pointed.emit(pointed)
            self.update()

    def _draw_frame(self, painter: QPainter, answer: Answer, column: ClassColumn) -> None:
        box, title_px = column.box, self._head_px - self._line_px - 3
        painter.setFont(self._title)
        title = QRectF(box.left(), 0, box.width(), title_px)
        look.write(painter, title, answer.card.classes[column.side])
        painter.setFont(self._small)
        subtitle = QRectF(box.left(), title_px, box.width(), self._line_px)
        look.write(painter, subtitle, self.subtitle(answer, column.side), theme.MUTED)
        for place, index in enumerate(column.order.tolist()):
            row, view = column.row(place), answer.card.views[index]
            if self._pointed and self._pointed[0] == index:
                painter.fillRect(row, QColor(theme.BORDER))
            row.setRight(column.plot.left() - 5)
            painter.setFont(self._italic if view.severe else self._small)
            colour = theme.MUTED if view.severe else theme.TEXT
            look.write(painter, row, view.name, colour, look.RIGHT)
        axis = QRectF(round(column.zero_px), box.top(), 1, box.height())
        painter.fillRect(axis, look.faded(theme.MUTED, 0.6))
