"""A pair of bars for each lesion: its leading quantity in the prior, and now."""

from __future__ import annotations

from typing import TYPE_CHECKING

from PySide6.QtCore import QRectF
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from lesionlens.engine.lesions.response import wording
from lesionlens.viewer import theme
from lesionlens.viewer.docks.look import RIGHT, font, write

if TYPE_CHECKING:
    from lesionlens.engine.lesions.response.comparison import Comparison

_BAR_PX, _GAP_PX, _HEAD_PX = 11, 5, 18
_NAME_PX, _VALUE_PX = 84, 44
_COLOURS = {"prior": theme.MUTED, "now": theme.ACCENT}


class ChangePlot(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.quantity, self.bars = "", list[tuple[str, wording.Row]]()
        self.hide()

    def show_comparison(self, comparison: Comparison | None, *, is_pending: bool) -> None:
        self.quantity, plotted = wording.plotted(comparison) if comparison else ("", [])
        self.bars = [(change.name, row) for change, row in plotted]
        if not is_pending:
            self.setFixedHeight(_HEAD_PX + len(self.bars) * (2 * _BAR_PX + _GAP_PX))
            self.setVisible(bool(self.bars))
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if not self.bars:
            return
        most = max(value or 0 for _, row in self.bars for value in (row.prior, row.current)) or 1
        px_per_unit = (self.width() - _NAME_PX - _VALUE_PX) / most
        with QPainter(self) as painter:
            painter.setFont(font(0.85))
            write(painter, QRectF(0, 0, self.width() / 2, _HEAD_PX), self.quantity)
            for place, (name, colour) in enumerate(reversed(_COLOURS.items())):
                box = QRectF(0, 0, self.width() - place * _VALUE_PX, _HEAD_PX)
                write(painter, box, f"■ {name}", colour, RIGHT)
            for number, (name, row) in enumerate(self.bars):
                top = _HEAD_PX + number * (2 * _BAR_PX + _GAP_PX)
                write(painter, QRectF(0, top, _NAME_PX - 4, 2 * _BAR_PX), name)
                pairs = zip(
                    (row.prior, row.current), row.cells[1:], _COLOURS.values(), strict=False
                )
                for place, (value, text, colour) in enumerate(pairs):
                    bar = QRectF(
                        _NAME_PX, top + place * _BAR_PX, (value or 0) * px_per_unit, _BAR_PX
                    )
                    painter.fillRect(bar.adjusted(0, 1, 0, -1), QColor(colour))
                    write(
                        painter,
                        QRectF(bar.right() + 3, bar.top(), _VALUE_PX, _BAR_PX),
                        text,
                        colour,
                    )
