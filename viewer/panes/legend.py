"""What is drawn at a pane's edges: corner text, orientation letters, scale bar and colour bar."""

import math
from collections.abc import Iterable, Sequence

from PySide6.QtCore import QLineF, QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QLinearGradient, QPainter, QPen

from lesionlens.viewer import theme
from lesionlens.viewer.panes.lettering import Lettering
from lesionlens.viewer.panes.projection import Facing
from lesionlens.viewer.panes.shading import Palette

RAIL_PX = 10
"""How near the right edge a press takes hold of the scroll rail."""

_MARGIN = 7
_BAR_WIDTH = 9
_THUMB_PX = 24


class Legend:
    """Draws on one pane: dark on a `light` one, such as PET in inverted grey, else light."""

    def __init__(
        self, painter: QPainter, size: QSize, *, light: bool = False, floor_px: int = 0
    ) -> None:
        """All but the rail keeps clear of `floor_px` at the bottom."""
        self._painter, self._full_height = painter, size.height()
        self._width, self._height = size.width(), size.height() - floor_px
        self._lettering = Lettering(painter, light=light)
        self._ink = theme.BACKGROUND if light else theme.TEXT
        self._halo = QColor(255, 255, 255, 200) if light else QColor(0, 0, 0, 220)
        self._metrics = self._lettering.metrics
        self._line, self._ascent = self._metrics.height(), self._metrics.ascent()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)

    def top(self, left: Iterable[str], right: Iterable[str]) -> None:
        """Both top corners. Each keeps to its half, clear of the letter between them."""
        room = self._width // 2 - _MARGIN - self._line
        for number, text in enumerate(filter(None, left)):
            self._text(_MARGIN, self._row(number), text, room)
        for number, text in enumerate(right):
            self._text(self._width - _MARGIN, self._row(number), text, room, align=1)

    def bottom_left(self, lines: Sequence[str]) -> None:
        for number, text in enumerate(filter(None, reversed(lines))):
            # Only the last line has the letter and the scale bar beside it.
            room = self._width - 2 * _MARGIN if number else self._width // 2 - _MARGIN - 6
            self._text(_MARGIN, self._row(-1 - number), text, room)

    def message(self, text: str) -> None:
        self._painter.setPen(QColor(theme.MUTED))
        box = QRectF(0, 0, self._width, self._height).adjusted(30, 30, -30, -30)
        self._painter.drawText(box, Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap, text)

    def badge(self, warnings: Sequence[str], *, row: int) -> QRectF:
        """The first warning, and how many more there are. Returns where it is, for a tooltip."""
        if not warnings:
            return QRectF()
        more = f" (+{len(warnings) - 1})" if len(warnings) > 1 else ""
        room = self._width - 4 * _MARGIN - self._metrics.horizontalAdvance(more)
        text = self._metrics.elidedText(f"⚠ {warnings[0]}", Qt.TextElideMode.ElideRight, room)
        top = self._row(row) - self._metrics.ascent()
        box = QRectF(_MARGIN - 2, top, self._metrics.horizontalAdvance(text + more) + 8, self._line)
        self._painter.fillRect(box, QColor(30, 22, 0, 215))
        self._painter.setPen(QColor(theme.WARNING))
        self._painter.drawText(QPointF(_MARGIN + 2, self._row(row)), text + more)
        return box

    def rail(self, share: float, lesions: Iterable[tuple[float, str]]) -> None:
        """How far up the stack the slice is, from 0 to 1, and likewise each lesion, by colour."""
        left, length = self._width - 3, self._full_height - _THUMB_PX
        self._painter.fillRect(QRectF(left, 0, 3, self._full_height), QColor(128, 128, 128, 50))
        thumb = QRectF(left, (1 - share) * length, 3, _THUMB_PX)
        self._painter.fillRect(thumb, QColor(theme.MUTED))
        for at, colour in lesions:
            tick = QRectF(left - 2, (1 - at) * length + _THUMB_PX / 2 - 1, 5, 3)
            self._painter.fillRect(tick, QColor(colour))

    def letters(self, facing: Facing) -> None:
        left, top, right, bottom = facing.letters
        middle = self._full_height / 2 + self._metrics.capHeight() / 2
        self._text(_MARGIN, middle, left)
        self._text(self._width - _MARGIN, middle, right, align=1)
        self._text(self._width / 2, self._row(0), top, align=0.5)
        if self._height == self._full_height:  # any higher, it would lie on what is looked at
            self._text(self._width / 2, self._row(-1), bottom, align=0.5)

    def scale_bar(self, mm_per_px: float) -> None:
        length_mm = round_length(self._width / 4 * mm_per_px)
        right, y = self._width - _MARGIN, self._height - _MARGIN
        left = right - length_mm / mm_per_px
        lines = [QLineF(left, y, right, y), *(QLineF(x, y, x, y - 4) for x in (left, right))]
        for pen in (QPen(self._halo, 3), QPen(QColor(self._ink), 1)):
            self._painter.setPen(pen)
            self._painter.drawLines(lines)
        self._text((left + right) / 2, y - 5, f"{length_mm:g} mm", align=0.5)

    def colour_bar(self, palette: Palette, name: str, low: str, high: str) -> QRectF:
        """In the lower right, between the letter and the scale bar. Returns where it is."""
        top = self._height / 2 + 2.2 * self._line
        height = min(self._height - 2.4 * self._line - top, 160)
        bar = QRectF(self._width - _MARGIN - _BAR_WIDTH, top, _BAR_WIDTH, height)
        gradient = QLinearGradient(bar.bottomLeft(), bar.topLeft())
        for number, stop in enumerate(palette.stops):
            gradient.setColorAt(number / (len(palette.stops) - 1), QColor(stop))
        self._painter.fillRect(bar.adjusted(-1, -1, 1, 1), QColor(theme.BORDER))
        self._painter.fillRect(bar, Qt.GlobalColor.black)
        self._painter.fillRect(bar, gradient)
        self._text(bar.right(), bar.top() - 5, name, align=1)
        self._text(bar.left() - 4, bar.top() + self._metrics.capHeight(), high, align=1)
        self._text(bar.left() - 4, bar.bottom(), low, align=1)
        return bar.adjusted(-12, 0, _MARGIN, 0)

    def _row(self, number: int) -> float:
        """The baseline of a line of text, counted from the top, or from −1 at the bottom."""
        if number < 0:
            return self._height - _MARGIN + (number + 1) * self._line
        return _MARGIN // 2 + self._ascent + number * self._line

    def _text(self, x: float, y: float, text: str, room: int = 0, *, align: float = 0) -> None:
        self._lettering.write(x, y, text, self._ink, room=room, align=align)


def rail_share(y_px: float, height_px: int) -> float:
    """The share of the stack that a height on the rail stands for."""
    return 1 - (y_px - _THUMB_PX / 2) / (height_px - _THUMB_PX)


def round_length(most: float) -> float:
    """The largest of 1, 2 or 5 times a power of ten that is no more than `most`."""
    decade = 10.0 ** math.floor(math.log10(most))
    return next((step * decade for step in (5, 2) if step * decade <= most), decade)
