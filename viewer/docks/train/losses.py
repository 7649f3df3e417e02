"""The loss of every network so far, by epoch: the newest bright, the earlier ones faint."""

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QHBoxLayout, QWidget

from lesionlens.engine.training.events import Epoch, Phase
from lesionlens.viewer import theme

_TITLES: dict[Phase, str] = {"pretraining": "BYOL loss", "training": "Training loss"}
_REDRAW_MS = 200  # a resumed run reports thousands of epochs at once
_FAINT = "#59616d"


class Losses(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._plots = {phase: _LossPlot(title) for phase, title in _TITLES.items()}
        self._redraw = QTimer(self, singleShot=True, interval=_REDRAW_MS)
        self._redraw.timeout.connect(self._draw)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        for plot in self._plots.values():
            layout.addWidget(plot)
        self.clear()

    def of(self, phase: Phase) -> dict[str, list[float]]:
        """By network."""
        return self._plots[phase].losses

    def add(self, epoch: Epoch) -> None:
        plot = self._plots[epoch.phase]
        plot.losses.setdefault(epoch.network, []).append(epoch.loss)
        plot.epochs = epoch.epochs
        if not self._redraw.isActive():
            self._redraw.start()

    def clear(self) -> None:
        for plot in self._plots.values():
            plot.losses.clear()
        self._draw()

    def _draw(self) -> None:
        for plot in self._plots.values():
            plot.draw()


class _LossPlot(pg.PlotWidget):  # type: ignore[misc]
    def __init__(self, title: str) -> None:
        super().__init__(background=theme.BACKGROUND, enableMenu=False)
        self.plotItem.ctrlMenu.setParent(self, Qt.WindowType.Popup)  # or it outlives the plot
        self.losses: dict[str, list[float]] = {}
        self.epochs = 1
        self.setFixedHeight(160)
        self.setInteractive(False)
        self.hideButtons()
        self.setTitle(f"{title} by epoch", color=theme.MUTED, size="9pt")
        for side in ("left", "bottom"):
            self.getAxis(side).setTextPen(theme.MUTED)
        self._earlier = self.plot(pen=_FAINT, connect="finite")
        self._newest = self.plot(pen=theme.ACCENT, antialias=True)

    def draw(self) -> None:
        self.setVisible(bool(self.losses))
        *earlier, newest = self.losses.values() or [[]]
        self._newest.setData(np.arange(len(newest)) + 1, newest)
        # One item for them all, parted by NaN, costs far less to paint than one each.
        self._earlier.setData(
            [epoch for losses in earlier for epoch in range(1, len(losses) + 2)],
            [loss for losses in earlier for loss in (*losses, np.nan)],
        )
        self.setXRange(1, max(self.epochs, 2))
