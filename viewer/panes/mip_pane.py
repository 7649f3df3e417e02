"""The rotating MIP of a PET. A click jumps to the hottest voxel behind it."""

import math
from dataclasses import replace
from functools import partial

import numpy as np
from PySide6.QtCore import QPointF, Qt, QTimer
from PySide6.QtGui import QHideEvent, QPainter, QShowEvent
from PySide6.QtWidgets import QWidget

from lesionlens.engine.imaging import Mask, Volume
from lesionlens.engine.lesions.burden.reviewing import proposals
from lesionlens.engine.lesions.burden.twins import twin_id
from lesionlens.viewer.jobs import Job
from lesionlens.viewer.panes import captions
from lesionlens.viewer.panes.context import PaneContext
from lesionlens.viewer.panes.image_pane import ImagePane, zoomed
from lesionlens.viewer.panes.layouts import PaneSpec
from lesionlens.viewer.panes.legend import Legend
from lesionlens.viewer.panes.marks import Marks
from lesionlens.viewer.panes.mip import (
    ANGLES,
    Projection,
    hottest_behind,
    shadow,
    turning_projections,
)
from lesionlens.viewer.panes.navigation import MIP, Viewpoint
from lesionlens.viewer.panes.outlines import Outline, outline_of
from lesionlens.viewer.panes.pane import Drag, Press
from lesionlens.viewer.panes.projection import Plane, Viewport
from lesionlens.viewer.panes.tools import lesion_at

_SPIN_MS = 110
_TURN_DRAG_PX = 12
_BODY_MM = 520
"""A body with its arms down is no wider, though a PET's field of view may be."""


class MipPane(ImagePane):
    def __init__(self, context: PaneContext, view: PaneSpec, parent: QWidget) -> None:
        super().__init__(context, view, parent)
        self.angle = 0
        """In steps of a full turn over `ANGLES`, from the front."""
        self._channel = f"mip {id(self)}"
        self._volume: Volume | None = None
        self._projections: list[Projection] = []
        self._spinner = QTimer(self, interval=_SPIN_MS)
        self._spinner.timeout.connect(self._spin)
        context.layer_cache.changed.connect(self._project)
        context.display.changed.connect(self._follow_spinning)
        self._project()

    @property
    def viewport(self) -> Viewport | None:
        if not (self._volume and self._projections):
            return None
        grid, size_px = self._volume.grid, (self.width(), self.height())
        viewpoint = self.context.navigator.mip_viewpoint(grid)
        plane = Plane.through(grid.centre_mm, self._projections[self.angle].facing)
        # One scale for all angles, or the patient would pulse while turning.
        front = self._projections[0].image.grid
        _, height_mm, width_mm = np.multiply(front.shape, front.spacing_mm).tolist()
        mm_per_px = max(height_mm / size_px[1], min(width_mm, _BODY_MM) / size_px[0])
        return Viewport(plane, viewpoint.centre_mm, mm_per_px / viewpoint.zoom, size_px)

    def draw(self, painter: QPainter) -> None:
        context = self.context
        layer, viewport = self.layer, self.viewport
        if layer is None or viewport is None:
            self.draw_picture(painter, layer)
            why = "Loading…" if layer else context.layer_cache.why_absent(self.view.source)
            Legend(painter, self.size()).message(why)
            return
        image = self._projections[self.angle].image
        coat = self.coat(image, viewport, self.windowing(layer), layer.palette)
        self.draw_picture(painter, layer, coat)
        if context.display.outlines:
            marks = Marks(painter, viewport, math.inf, light=True)
            self._draw_lesions(marks, viewport.plane)
            # Names lie on white, but outlines on dark uptake, where they need their full colours.
            self._draw_lesions(Marks(painter, viewport, math.inf, light=False), viewport.plane)
            marks.names()
            marks.cursor(context.navigator.own.cursor_mm)
        legend = Legend(painter, self.size(), light=True)
        legend.top(["MIP", f"{self.angle * 360 // ANGLES}°"], captions.identity(context, layer))
        self.draw_badge(legend, captions.warnings(context, layer), row=3)
        legend.bottom_left([captions.window(context, layer)])
        legend.letters(viewport.plane.facing)
        legend.scale_bar(viewport.mm_per_px)

    def click(self, press: Press) -> None:
        state, viewport = self.context.state, self.viewport
        if not (self._volume and viewport):
            return
        aim_mm = viewport.to_patient(press.position.x(), press.position.y())
        point_mm = hottest_behind(self._volume, viewport.plane.facing, aim_mm)
        if point_mm is None:
            return
        state.cursor_mm = point_mm
        if press.modifiers & Qt.KeyboardModifier.ControlModifier:
            state.click_requested.emit(point_mm)
        elif lesion := lesion_at(state, point_mm):
            state.selected_id = lesion.id

    def begin_drag(self, press: Press) -> Drag | None:
        if not (self._volume and (viewport := self.viewport)):
            return None
        start = self.context.navigator.mip_viewpoint(self._volume.grid)
        if drag := self.framing(press, viewport, self._go, start):
            return drag
        if press.modifiers:
            return partial(self._turn, self.angle, press.position)
        return self.window_drag(self.layer, press) if self.layer else None

    def scroll_by(self, steps: int) -> None:
        self.angle = (self.angle + steps) % ANGLES
        self.update()

    def zoom_by(self, factor: float, position: QPointF) -> None:
        if self._volume and (viewport := self.viewport):
            start = self.context.navigator.mip_viewpoint(self._volume.grid)
            self._go(zoomed(start, viewport, factor, position))

    def shut_down(self) -> None:
        """A discarded pane lives until the next turn of the event loop, and must start nothing."""
        self.context.layer_cache.changed.disconnect(self._project)
        self.context.jobs.cancel(self._channel)

    def showEvent(self, event: QShowEvent) -> None:
        self._follow_spinning()

    def hideEvent(self, event: QHideEvent) -> None:
        self._spinner.stop()

    def _draw_lesions(self, marks: Marks, plane: Plane) -> None:
        """A region that waits for review is named only while it is selected."""
        state, projection = self.context.state, self._projections[self.angle]
        findings = state.findings
        twins = {twin_id(each) for each in findings.kept}
        own = [each for each in findings.lesions if not (each.overlay or each.id in twins)]
        for lesion in (*proposals(findings), *own):
            mask, is_selected = lesion.mask, state.selected_id in (lesion.id, twin_id(lesion))
            edge = self.cached((mask, projection), partial(_edge, mask, projection, plane))
            named = replace(lesion, name="") if lesion.overlay and not is_selected else lesion
            marks.lesion(named, edge, selected=is_selected)

    def _go(self, viewpoint: Viewpoint) -> None:
        self.context.navigator.go(MIP, viewpoint)

    def _turn(self, angle: int, start: QPointF, position: QPointF) -> None:
        self.scroll_by(angle + round((position.x() - start.x()) / _TURN_DRAG_PX) - self.angle)

    def _spin(self) -> None:
        self.scroll_by(1)

    def _follow_spinning(self) -> None:
        if not (self.context.display.spinning and self.isVisible()):
            self._spinner.stop()
        elif not self._spinner.isActive():
            self._spinner.start()

    def _project(self) -> None:
        layer, old = self.layer if self.context.state.exam else None, self._volume
        volume = layer.volume if layer else None
        if volume and old and volume.data is old.data and volume.grid == old.grid:
            return
        self._volume, self._projections = volume, []
        self.context.jobs.cancel(self._channel)
        if volume:
            work = partial(turning_projections, volume)
            job = Job(channel=self._channel, lane="panes", work=work, done=self._show)
            self.context.jobs.submit(job)

    def _show(self, projections: list[Projection]) -> None:
        self._projections = projections
        self.update()


def _edge(mask: Mask | None, projection: Projection, plane: Plane) -> Outline | None:
    return outline_of(shadow(mask, projection), plane) if mask else None
