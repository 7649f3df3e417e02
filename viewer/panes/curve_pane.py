"""The contrast curve: the signal at the cursor, phase by phase."""

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen

from lesionlens.engine.imaging import Floats
from lesionlens.engine.imaging.windowing import format_value
from lesionlens.viewer import theme
from lesionlens.viewer.panes.legend import Legend, round_length
from lesionlens.viewer.panes.marks import polygon
from lesionlens.viewer.panes.pane import Drag, Pane, Press

_Align = Qt.AlignmentFlag


class CurvePane(Pane):
    """A click, a drag or the wheel chooses the phase that the other panes show."""

    @property
    def signal(self) -> Floats | None:
        """(phases,): the value of the voxel at the cursor; None if a phase does not hold it."""
        phases, cursor_mm = self.context.layer_cache.phases, self.context.state.cursor_mm
        if phases is None or cursor_mm is None:
            return None
        values = [volume.value_at(cursor_mm) for volume in phases.volumes]
        return None if None in values else np.array(values, dtype=np.float64)

    def draw(self, painter: QPainter) -> None:
        painter.fillRect(self.rect(), Qt.GlobalColor.black)
        legend, signal = Legend(painter, self.size()), self.signal
        if signal is None:
            cache = self.context.layer_cache
            outside = "The contrast series does not reach the cursor."
            legend.message(outside if cache.phases else cache.why_absent(self.view.source))
            return
        phase = min(self.context.display.phase or 0, len(signal) - 1)
        rise = f"{signal[phase] / signal[0] - 1:+.0%} on phase 1" if signal[0] > 0 else ""
        legend.top(["Voxel at the cursor"], [format_value(signal[phase]), rise.replace("-", "−")])

        (times, name), plot = self._times(), self._plot()
        low, high = min(signal.min(), 0), max(signal.max() * 1.05, 1e-9)
        xs = self._to_x(times)
        ys = np.interp(signal, (low, high), (plot.bottom(), plot.top()))
        for tick in _ticks(low, high):
            y = float(np.interp(tick, (low, high), (plot.bottom(), plot.top())))
            painter.setPen(QColor(theme.RAISED))
            painter.drawLine(QLineF(plot.left(), y, plot.right(), y))
            _label(painter, QRectF(0, y - 10, plot.left() - 5, 20), f"{tick:g}", _Align.AlignRight)
        line = self.fontMetrics().height()
        ticks = _ticks(times[0], times[-1])
        for tick, x in zip(ticks, self._to_x(ticks), strict=True):
            _label(painter, QRectF(x - 30, plot.bottom() + 3, 60, line), f"{tick:g}")
        _label(painter, QRectF(plot.left(), plot.bottom() + 3 + line, plot.width(), line), name)

        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QPen(QColor(theme.MUTED), 1, Qt.PenStyle.DotLine))
        painter.drawLine(QLineF(xs[phase], plot.top(), xs[phase], plot.bottom()))
        painter.setPen(QPen(QColor(theme.ACCENT), 1.6))
        painter.drawPolyline(polygon(np.column_stack((xs, ys))))
        painter.setBrush(QColor(theme.ACCENT))
        for number, (x, y) in enumerate(zip(xs, ys, strict=True)):
            radius = 4 if number == phase else 1.5
            painter.drawEllipse(QPointF(x, y), radius, radius)

    def click(self, press: Press) -> None:
        self._choose(press.position)

    def begin_drag(self, press: Press) -> Drag:
        return self._choose

    def scroll_by(self, steps: int) -> None:
        self.context.step_phase(steps)

    def _choose(self, position: QPointF) -> None:
        if self.context.layer_cache.phases:
            distances = np.abs(self._to_x(self._times()[0]) - position.x())
            self.context.display.phase = int(np.argmin(distances))

    def _plot(self) -> QRectF:
        line = self.fontMetrics().height()
        return QRectF(self.rect()).adjusted(3.2 * line, 2.8 * line, -line, -2.6 * line)

    def _times(self) -> tuple[Floats, str]:
        """Each phase's place on the axis, and the axis' name. Without true times, its number."""
        phases = self.context.layer_cache.phases
        assert phases
        times_s = np.array(phases.times_s or (), dtype=np.float64)
        if len(times_s) == len(phases.volumes) and np.all(np.diff(times_s) > 0):
            return times_s - times_s[0], "Seconds from the first phase"
        return np.arange(1.0, len(phases.volumes) + 1), "Phase"

    def _to_x(self, times: Floats) -> Floats:
        span, plot = self._times()[0][[0, -1]], self._plot()
        return np.interp(times, span, (plot.left(), plot.right()))


def _ticks(low: float, high: float) -> Floats:
    step = round_length((high - low) / 2.5 or 1)
    return np.arange(np.ceil(low / step), np.floor(high / step) + 1) * step + 0.0


def _label(painter: QPainter, box: QRectF, text: str, align: _Align = _Align.AlignHCenter) -> None:
    painter.setPen(QColor(theme.MUTED))
    painter.drawText(box, align | _Align.AlignVCenter, text)
