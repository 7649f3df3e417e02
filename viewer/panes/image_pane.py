"""What slice panes and the MIP share: a windowed image, and the drags that frame it."""

import math
from collections.abc import Callable
from functools import partial
from typing import TypeAlias

from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from lesionlens.engine.imaging import Volume
from lesionlens.engine.imaging.windowing import Windowing
from lesionlens.viewer.panes.context import PaneContext
from lesionlens.viewer.panes.layers import Layer
from lesionlens.viewer.panes.layouts import PaneSpec
from lesionlens.viewer.panes.legend import Legend
from lesionlens.viewer.panes.navigation import Viewpoint
from lesionlens.viewer.panes.pane import Drag, Pane, Press
from lesionlens.viewer.panes.picture import Coat, Picture, placement
from lesionlens.viewer.panes.projection import Viewport
from lesionlens.viewer.panes.shading import Palette, shade

_Move: TypeAlias = Callable[[Viewpoint], None]
_ZOOM_DRAG_PX = 200


class ImagePane(Pane):
    def __init__(self, context: PaneContext, view: PaneSpec, parent: QWidget) -> None:
        super().__init__(context, view, parent)
        self._windows_drawn: dict[Layer, Windowing] = {}
        self._last_picture: Picture | None = None
        context.display.windowing_changed.connect(self._follow_windowing)
        context.display.opacity_changed.connect(self._follow_opacity)

    def paintEvent(self, event: QPaintEvent) -> None:
        self._windows_drawn = {}
        super().paintEvent(event)

    def windowing(self, layer: Layer) -> Windowing:
        """The window to draw a layer with. The pane is painted again when it changes."""
        windowing = self._windows_drawn[layer] = self.context.windowing(layer)
        return windowing

    def coat(
        self,
        section: Volume,
        viewport: Viewport,
        windowing: Windowing,
        palette: Palette,
        opacity: float = 1,
    ) -> Coat:
        colouring = (section, windowing, palette)
        image = self.cached(colouring, lambda: shade(section.data[0], windowing, palette))
        return self.cached(
            (colouring, viewport, opacity),
            lambda: Coat(image, placement(section.grid, viewport), opacity),
        )

    def draw_picture(self, painter: QPainter, layer: Layer | None, *coats: Coat | None) -> None:
        """Covers the whole pane."""
        picture = Picture(
            (self.width(), self.height()),
            Qt.GlobalColor.white if layer and layer.is_pet else Qt.GlobalColor.black,
            tuple(filter(None, coats)),
            self.context.display.smooth,
        )
        ratio = self.devicePixelRatioF()
        quick = self.cached((picture, ratio), lambda: picture.flattened(ratio))
        # Most frames of most panes change only the marks. Between whole pixels, a copy would shift.
        if picture == self._last_picture and ratio.is_integer():
            quick = self.cached((quick, "enlarged", ratio), partial(quick.enlarged, int(ratio)))
        self._last_picture = picture
        quick.draw(painter)

    def draw_badge(self, legend: Legend, warnings: list[str], *, row: int) -> None:
        self.tips.append((legend.badge(warnings, row=row), "\n".join(warnings)))

    def window_drag(self, layer: Layer, press: Press) -> Drag:
        context, windowing = self.context, self.context.windowing(layer)

        def drag(position: QPointF) -> None:
            moved = position - press.position
            dragged = windowing.dragged(moved.x(), moved.y(), from_zero=layer.is_pet)
            context.set_windowing(layer, dragged)

        return drag

    def framing(
        self, press: Press, viewport: Viewport, move: _Move, start: Viewpoint
    ) -> Drag | None:
        """The drag that zooms or pans, if the press begins one."""

        def zoom(position: QPointF) -> None:
            factor = math.exp((press.position.y() - position.y()) / _ZOOM_DRAG_PX)
            move(zoomed(start, viewport, factor, press.position))

        def pan(position: QPointF) -> None:
            moved = press.position - position
            axes = viewport.plane.facing.axes
            move(start.panned((moved.x(), moved.y()) @ axes * viewport.mm_per_px))

        if press.button == Qt.MouseButton.RightButton:
            return zoom
        shifted = press.modifiers & Qt.KeyboardModifier.ShiftModifier
        return pan if press.button == Qt.MouseButton.MiddleButton or shifted else None

    def _follow_windowing(self) -> None:
        drawn = self._windows_drawn
        if any(self.context.windowing(layer) != drawn[layer] for layer in drawn):
            self.update()

    def _follow_opacity(self) -> None:
        if self.view.fused:
            self.update()


def zoomed(start: Viewpoint, viewport: Viewport, factor: float, anchor: QPointF) -> Viewpoint:
    """Closer by a factor, with what lies under a pixel staying there."""
    anchor_mm = viewport.to_patient(anchor.x(), anchor.y())
    return start.zoomed(factor, anchor_mm, viewport.plane.facing.normal)
