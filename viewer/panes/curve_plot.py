"""Enhancement against time: a whole pane of it, or a strip under the contrast image."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetrics, QImage, QPainter, QPen

from lesionlens.engine.imaging import Floats
from lesionlens.viewer import theme
from lesionlens.viewer.panes.contrast import Reading
from lesionlens.viewer.panes.curves import Trace, traces
from lesionlens.viewer.panes.legend import RAIL_PX, round_length
from lesionlens.viewer.panes.marks import polygon
from lesionlens.viewer.panes.pane import Pane

_Align = Qt.AlignmentFlag
_MARGIN = 7
_KEY_LINES = 11.5
"""The width of the key beside a strip, in heights of a line."""
_LEAST_TOP = 0.5
"""Noise must not fill the plot, and look like enhancement."""
_WHOLE = 0.98


@dataclass(frozen=True)
class CurvePlot:
    reading: Reading
    traces: tuple[Trace, ...]
    phase: int
    size_px: tuple[int, int]
    line_px: int
    """The height of a line of text."""
    is_strip: bool

    @classmethod
    def of(cls, pane: Pane, height_px: int) -> "CurvePlot | None":
        """For the bottom of a pane, or all of it. None without phases to plot."""
        contrast, is_strip = pane.context.contrast, height_px < pane.height()
        if contrast.reading is None or len(contrast.reading.phases) < 2:
            return None
        plotted = traces(pane, contrast.reading, with_cursor=not is_strip)
        size_px, line_px = (pane.width(), height_px), pane.fontMetrics().height()
        return cls(contrast.reading, plotted, contrast.number, size_px, line_px, is_strip)

    @property
    def tip(self) -> str:
        count = self.reading.timing.baseline
        before = f"the mean of phases 1 to {count}" if count > 1 else "phase 1"
        partial = (
            f"The phases show only {trace.curve.covered:.0%} of “{trace.name}”."
            for trace in self.traces
            if trace.curve.covered < _WHOLE
        )
        return "\n".join((f"Enhancement over {before}. Click to choose a phase.", *partial))

    def phase_at(self, x_px: float) -> int:
        return int(np.argmin(np.abs(self._to_x(self._times) - x_px)))

    def picture(self, font: QFont, pixel_ratio: float) -> QImage:
        width, height = (round(px * pixel_ratio) for px in self.size_px)
        picture = QImage(width, height, QImage.Format.Format_RGB32)
        picture.setDevicePixelRatio(pixel_ratio)
        picture.fill(QColor(theme.BACKGROUND if self.is_strip else Qt.GlobalColor.black))
        with QPainter(picture) as painter:
            painter.setFont(font)
            self._draw_axes(painter)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for trace in reversed(self.traces):
                self._draw_trace(painter, trace)
            self._draw_key(painter, QFontMetrics(font))
        return picture

    @cached_property
    def _times(self) -> Floats:
        """Each phase's place on the axis. Without true times, its number."""
        phases = self.reading.phases
        return np.array(phases.times_s or range(1, len(phases) + 1), dtype=np.float64)

    @cached_property
    def _percents(self) -> tuple[float, float]:
        values = np.concatenate([(0, _LEAST_TOP), *(t.curve.enhancement for t in self.traces)])
        return 100 * float(values.min()), 106 * float(values.max())

    @cached_property
    def _key_px(self) -> float:
        width = self.size_px[0]
        return min(_KEY_LINES * self.line_px, 0.45 * width) if self.is_strip else width - _MARGIN

    @cached_property
    def _plot(self) -> QRectF:
        box, line = QRectF(0, 0, *self.size_px), self.line_px
        if self.is_strip:
            return box.adjusted(self._key_px + 2.9 * line, 0.5 * line, -RAIL_PX - 4, -line - 2)
        return box.adjusted(3.4 * line, (len(self.traces) + 2) * line, -1.5 * line, -2.6 * line)

    def _to_x(self, times: Floats) -> Floats:
        return np.interp(times, self._times[[0, -1]], (self._plot.left(), self._plot.right()))

    def _to_y(self, percents: Floats) -> Floats:
        return np.interp(percents, self._percents, (self._plot.bottom(), self._plot.top()))

    def _draw_axes(self, painter: QPainter) -> None:
        plot, line, xs = self._plot, self.line_px, self._to_x(self._times)
        before = QRectF(
            plot.topLeft(), QPointF(xs[self.reading.timing.baseline - 1], plot.bottom())
        )
        painter.fillRect(before, QColor(theme.SURFACE))
        ticks = _ticks(*self._percents, most=plot.height() / (1.2 if self.is_strip else 2) / line)
        for tick, y in zip(ticks, self._to_y(ticks), strict=True):
            painter.setPen(QColor(theme.BORDER))
            painter.drawLine(QLineF(plot.left(), y, plot.right(), y))
            text = f"{tick:g}%".replace("-", "−")
            _write(painter, QRectF(0, y - line, plot.left() - 4, 2 * line), text, _Align.AlignRight)
        is_timed = self.reading.phases.times_s is not None
        ticks = _ticks(self._times[0], self._times[-1], most=plot.width() / (2.5 * line))
        for tick, x in zip(ticks, self._to_x(ticks), strict=True):
            text = f"{tick:g}" + " s" * (is_timed and self.is_strip)
            _write(painter, QRectF(x - 40, plot.bottom() + 1, 80, line), text)
        if not self.is_strip:
            name = "Seconds from the first phase" if is_timed else "Phase"
            _write(painter, QRectF(plot.left(), plot.bottom() + 3 + line, plot.width(), line), name)
        painter.setPen(QColor(theme.MUTED))
        painter.drawLine(QLineF(xs[self.phase], plot.top(), xs[self.phase], plot.bottom()))

    def _draw_trace(self, painter: QPainter, trace: Trace) -> None:
        points = np.column_stack(
            (self._to_x(self._times), self._to_y(100 * trace.curve.enhancement))
        )
        painter.setPen(_pen(trace))
        painter.drawPolyline(polygon(points))
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(trace.colour))
        painter.drawEllipse(QPointF(*points[self.phase]), 3, 3)

    def _draw_key(self, painter: QPainter, metrics: QFontMetrics) -> None:
        line, phases = self.line_px, self.reading.phases
        width = min(self._key_px, 1.5 * _KEY_LINES * line) - _MARGIN
        row = QRectF(_MARGIN, _MARGIN // 2, width, line)
        when = (
            f"{phases.times_s[self.phase]:.0f} s" if phases.times_s else f"Phase {self.phase + 1}"
        )
        timing = self.reading.timing
        is_early = self.phase == timing.early and timing.peak > 0 and not timing.doubts
        _write(painter, row, when + ", early phase" * is_early, _Align.AlignLeft)
        for trace in self.traces:
            row.translate(0, line)
            painter.setPen(_pen(trace))
            painter.drawLine(
                QLineF(row.left(), row.center().y(), row.left() + 11, row.center().y())
            )
            rise = f"{round(100 * trace.curve.enhancement[self.phase]):+}%".replace("-", "−")
            rise = "⚠" * (trace.curve.covered < _WHOLE) + rise
            room = int(width) - 19 - metrics.horizontalAdvance(rise)
            name = metrics.elidedText(trace.name, Qt.TextElideMode.ElideRight, room)
            _write(painter, row.adjusted(15, 0, 0, 0), name, _Align.AlignLeft, theme.TEXT)
            _write(painter, row, rise, _Align.AlignRight, theme.TEXT)


def _pen(trace: Trace) -> QPen:
    """Qt draws a line of one pixel ten times as fast as any other, and scrolling redraws these."""
    style = Qt.PenStyle.DashLine if trace.dashed else Qt.PenStyle.SolidLine
    return QPen(QColor(trace.colour), 1, style)


def _ticks(low: float, high: float, *, most: float) -> Floats:
    """Round, whole numbers."""
    step = max(round_length(2.5 * (high - low) / max(most, 2.5)), 1)
    return np.arange(np.ceil(low / step), np.floor(high / step) + 1) * step + 0.0


def _write(
    painter: QPainter,
    box: QRectF,
    text: str,
    align: _Align = _Align.AlignHCenter,
    colour: str = theme.MUTED,
) -> None:
    painter.setPen(QColor(colour))
    painter.drawText(box, align | _Align.AlignVCenter, text)
