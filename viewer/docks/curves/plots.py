"""The plot of curves, with the operating point under the pointer, and the forest plot."""

from html import escape

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QColor, QPen, QWheelEvent
from PySide6.QtWidgets import QVBoxLayout, QWidget

from lesionlens.engine.mrmc import wording
from lesionlens.engine.mrmc.analysis import Analysis
from lesionlens.engine.mrmc.curves import AXIS_NAMES, Curve
from lesionlens.engine.mrmc.figure import MACHINE_COLOURS, modality_colours
from lesionlens.engine.mrmc.forest import Forest
from lesionlens.engine.mrmc.labels import AS_NAMED
from lesionlens.viewer import theme
from lesionlens.viewer.docks.curves.content import Content

_HINT = "Point at a curve to read its operating point."
_REACH_PX = 30


class _StillPlot(pg.PlotWidget):  # type: ignore[misc]
    """A plot that neither pans nor zooms, and leaves the wheel to the dock."""

    def __init__(self) -> None:
        super().__init__(background=theme.BACKGROUND, enableMenu=False)
        self.plotItem.ctrlMenu.setParent(self, Qt.WindowType.Popup)  # or it outlives the plot
        self.setMouseEnabled(False, False)
        self.hideButtons()
        self.plotItem.layout.setContentsMargins(2, 8, 12, 2)
        for side in ("left", "bottom"):
            self.getAxis(side).enableAutoSIPrefix(False)
            self.getAxis(side).setTextPen(theme.MUTED)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()


class CurvePlot(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.plot = _StillPlot()
        self.plot.showGrid(True, True, 0.15)
        self.plot.addLegend(offset=(-8, -8), labelTextColor=theme.TEXT)
        self.plot.scene().sigMouseMoved.connect(self._follow_pointer)
        self.readout = theme.plain_label(_HINT, tone="muted")
        self.readout.setFixedHeight(3 * self.fontMetrics().lineSpacing() + 2)
        self.readout.setAlignment(Qt.AlignmentFlag.AlignTop)
        self._dot = pg.ScatterPlotItem(size=9, brush=theme.TEXT, pen=None)
        self.curves: list[Curve] = []
        self._axis_names, self._labels = ("", ""), AS_NAMED
        self._readers: tuple[str, ...] = ()
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.addWidget(self.plot, 1)
        column.addWidget(self.readout)

    def draw(self, content: Content, *, readers: bool) -> None:
        colours, chart = modality_colours(content.source.ratings), content.chart
        self.curves = [*(content.readers if readers else ()), *content.averages]
        self._axis_names = AXIS_NAMES[chart.kind]
        self._labels, self._readers = content.view.labels, content.source.ratings.readers
        self.plot.clear()
        for curve in self.curves:
            colour, is_mean = QColor(colours[curve.modality]), curve.reader is None
            colour.setAlpha(255 if is_mean else 100)
            pen = pg.mkPen(colour, width=2.5 if is_mean else 1)
            self._add(curve, pen, chart.analysis if is_mean else None)
        for curve, ink in zip(content.machine, MACHINE_COLOURS, strict=False):
            self._add(curve, pg.mkPen(ink, width=1.8, style=Qt.PenStyle.DashLine), chart.machine)
        self.curves += content.machine
        self._dot.setData([], [])
        self.plot.addItem(self._dot)
        for side, name in zip(("bottom", "left"), self._axis_names, strict=True):
            self.plot.setLabel(side, name)
        widest = max(curve.x[-1] for curve in self.curves) or 1
        self.plot.setRange(xRange=(0, widest), yRange=(0, 1), padding=0.04)
        self.readout.setText(_HINT)

    def _add(self, curve: Curve, pen: QPen, in_legend: Analysis | None) -> None:
        name = in_legend and escape(wording.legend_entry(in_legend, curve.modality, self._labels))
        self.plot.addItem(pg.PlotCurveItem(curve.x, curve.y, pen=pen, name=name, antialias=True))

    def _who(self, curve: Curve) -> str:
        arm = self._labels.arm(curve.modality)
        if curve.reader in self._readers:
            return f"{self._labels.reader(curve.reader, self._readers)}, {arm}"
        return arm if curve.reader else f"Mean, {arm}"

    def _follow_pointer(self, position: QPointF) -> None:
        view = self.plot.getViewBox()
        pointer, (across, up) = view.mapSceneToView(position), view.viewPixelSize()
        reach, nearest = float(_REACH_PX), None
        for curve in self.curves:
            away = np.hypot((curve.x - pointer.x()) / across, (curve.y - pointer.y()) / up)
            if away.min() < reach:
                reach, nearest = away.min(), (curve, int(away.argmin()))
        if nearest is None:
            self._dot.setData([], [])
            self.readout.setText(_HINT)
            return
        curve, at = nearest
        self._dot.setData([curve.x[at]], [curve.y[at]])
        x_name, y_name = self._axis_names
        self.readout.setText(
            f"{self._who(curve)}{_threshold(curve, at)}\n"
            f"{y_name}: {curve.y[at]:.3f}\n{x_name}: {curve.x[at]:.3f}"
        )


def _threshold(curve: Curve, at: int) -> str:
    if curve.thresholds is None or curve.thresholds[at] == np.inf:
        return ""
    if curve.thresholds[at] == -np.inf:
        return ", extended to the corner"
    return f", ratings ≥ {curve.thresholds[at]:g}"


class ForestPlot(_StillPlot):
    def draw(self, forest: Forest) -> None:
        self.clear()
        self.setHidden(not forest.rows)
        if not forest.rows:
            return
        ends = [0.0] if forest.is_differences else []
        if forest.is_differences:
            self.addLine(x=0, pen=pg.mkPen(theme.MUTED, style=Qt.PenStyle.DashLine))
        for place, row in enumerate(forest.rows):
            colour, estimate = theme.TEXT if row.is_mean else theme.MUTED, row.estimate
            interval = [end for end in forest.interval_of(row) if np.isfinite(end)]
            ends += [estimate.value, *interval]
            self.addItem(pg.PlotCurveItem(interval, [-place] * len(interval), pen=colour))
            symbol, size = ("d", 13) if row.is_mean else ("o", 7)
            self.addItem(
                pg.ScatterPlotItem(
                    [estimate.value], [-place], symbol=symbol, size=size, brush=colour, pen=None
                )
            )
        self.getAxis("left").setTicks([[(-at, row.label) for at, row in enumerate(forest.rows)]])
        self.setLabel("bottom", escape(forest.axis_name))
        reach = 0.08 * (max(ends) - min(ends)) or 0.05
        x_range, y_range = (min(ends) - reach, max(ends) + reach), (0.4 - len(forest.rows), 0.6)
        self.setRange(xRange=x_range, yRange=y_range, padding=0)
        self.setFixedHeight(60 + 20 * len(forest.rows))
