"""The enhancement curves in a pane of their own."""

from functools import partial

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QPainter

from lesionlens.viewer.panes.curve_plot import CurvePlot
from lesionlens.viewer.panes.legend import Legend
from lesionlens.viewer.panes.pane import Drag, Pane, Press


class CurvePane(Pane):
    """A click, a drag or the wheel chooses the phase that the other panes show."""

    @property
    def plot(self) -> CurvePlot | None:
        return CurvePlot.of(self, self.height())

    def draw(self, painter: QPainter) -> None:
        if plot := self.plot:
            draw_plot(self, painter, plot)
            return
        painter.fillRect(self.rect(), Qt.GlobalColor.black)
        why = self.context.layer_cache.why_absent(self.view.source)
        Legend(painter, self.size()).message(why or "One contrast phase makes no curve.")

    def click(self, press: Press) -> None:
        if plot := self.plot:
            choose_phase(self, plot, press.position)

    def begin_drag(self, press: Press) -> Drag | None:
        return partial(choose_phase, self, plot) if (plot := self.plot) else None

    def scroll_by(self, steps: int) -> None:
        self.context.contrast.step(steps)


def draw_plot(pane: Pane, painter: QPainter, plot: CurvePlot) -> None:
    """Along the bottom of the pane."""
    ratio, top = pane.devicePixelRatioF(), pane.height() - plot.size_px[1]
    painter.drawImage(0, top, pane.cached((plot, ratio), partial(plot.picture, pane.font(), ratio)))
    pane.tips.append((QRectF(0, top, *plot.size_px), plot.tip))


def choose_phase(pane: Pane, plot: CurvePlot, position: QPointF) -> None:
    pane.context.display.phase = plot.phase_at(position.x())
