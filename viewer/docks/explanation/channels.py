"""Each image's patch, its Shapley value and its measured value, side by side."""

from collections.abc import Mapping

from PySide6.QtCore import QRectF
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from lesionlens.engine.imaging import Role
from lesionlens.engine.lesions.measurements import Statistics
from lesionlens.engine.lesions.wording import format_value
from lesionlens.engine.models.classifier.wording import AWAY, TOWARD, format_signed
from lesionlens.viewer import theme
from lesionlens.viewer.docks import look
from lesionlens.viewer.docks.answer import Answer
from lesionlens.viewer.docks.explanation.thumbnails import draw_thumbnail, thumbnail

_GAP_PX = 5
_LINES = 4


class Channels(QWidget):
    """While a view is pointed at, the pictures show the patch as that view sees it."""

    def __init__(self) -> None:
        super().__init__()
        self._answer: Answer | None = None
        self._measured: Mapping[Role, Statistics] = {}
        self._view: int | None = None
        self._with_heat = False
        self.setFont(look.font(0.85))
        self.setFixedHeight(_LINES * self.fontMetrics().height() + 6)

    def set_answer(
        self, answer: Answer | None, measured: Mapping[Role, Statistics], *, with_heat: bool
    ) -> None:
        self._answer, self._measured, self._with_heat = answer, measured, with_heat
        roles = answer.card.recipe.roles if answer else ()
        self.setAccessibleDescription("; ".join(" ".join(self._texts(role)) for role in roles))
        self.update()

    def set_view(self, view: int | None) -> None:
        self._view = view
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if (answer := self._answer) is None:
            return
        recipe, side = answer.card.recipe, self.height()
        width = self.width() / len(recipe.roles)
        with_heat = self._with_heat and self._view is None
        with QPainter(self) as painter:
            for place, role in enumerate(recipe.roles):
                image = None
                if answer.extras:
                    view = self._view or 0
                    image = thumbnail(answer.extras, recipe, role, view, with_heat=with_heat)
                draw_thumbnail(painter, QRectF(place * width, 0, side, side), image)
                left, room = place * width + side + _GAP_PX, width - side - 2 * _GAP_PX
                line = QRectF(left, 0, min(room, 2 * side), side / _LINES)
                self._draw_figures(painter, answer, role, line)

    def _texts(self, role: Role) -> tuple[str, str, str, str]:
        """The name, the Shapley value, the measured value and its unit."""
        answer, measured = self._answer, self._measured.get(role)
        value = answer.prediction.channels.get(role) if answer and answer.shows_numbers else None
        share = "" if value is None else format_signed(value, 2)
        if measured is None:
            return role.upper(), share, "", ""
        name, level = ("mean", measured.mean) if measured.peak is None else ("max", measured.max)
        return role.upper(), share, f"{name} {format_value(level, measured)}", measured.unit

    def _draw_figures(self, painter: QPainter, answer: Answer, role: Role, line: QRectF) -> None:
        name, share, level, unit = self._texts(role)
        lines = [line.translated(0, number * line.height()) for number in range(_LINES)]
        painter.setFont(look.font(0.85, bold=True))
        look.write(painter, lines[0], name)
        painter.setFont(self.font())
        look.write(painter, lines[0], share, theme.TEXT, look.RIGHT)
        # A number that is cut short would read as another.
        is_tight = max(map(self.fontMetrics().horizontalAdvance, (level, unit))) >= line.width()
        for place, text in enumerate(level.split() if is_tight else (level, unit), 2):
            look.write(painter, lines[place], text, theme.MUTED)
        values = answer.prediction.channels
        if role not in values:
            look.write(painter, lines[1], "checking…" if answer.checking else "", theme.MUTED)
            return
        track, value = lines[1].adjusted(0, 4, 0, -4), values[role]
        reach = track.width() / 2 * value / max(1e-9, *map(abs, values.values()))
        colour = (TOWARD if value >= 0 else AWAY) if answer.prediction.reliable else theme.MUTED
        bar = QRectF(track.center().x(), track.top(), reach, track.height()).normalized()
        painter.fillRect(track, QColor(theme.RAISED))
        painter.fillRect(bar, QColor(colour))
        axis = QRectF(track.center().x(), track.top() - 2, 1, track.height() + 4)
        painter.fillRect(axis, QColor(theme.MUTED))
