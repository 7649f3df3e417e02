"""A pane that shows one slice, with its overlay and the findings that lie in it."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import QPoint, QPointF, QRectF, Qt
from PySide6.QtGui import QMouseEvent, QPainter
from PySide6.QtWidgets import QMenu, QWidget

from lesionlens.engine.imaging import Exam, Mask, Point, Role, Volume
from lesionlens.engine.imaging.windowing import Windowing
from lesionlens.viewer import theme
from lesionlens.viewer.panes.context import PaneContext
from lesionlens.viewer.panes.curve_pane import choose_phase, draw_plot
from lesionlens.viewer.panes.curve_plot import CurvePlot
from lesionlens.viewer.panes.image_pane import ImagePane, zoomed
from lesionlens.viewer.panes.layers import PRIOR
from lesionlens.viewer.panes.layouts import CONTRAST, PaneSpec
from lesionlens.viewer.panes.legend import RAIL_PX, Legend, rail_share
from lesionlens.viewer.panes.marks import Marks
from lesionlens.viewer.panes.navigation import Viewpoint
from lesionlens.viewer.panes.outlines import outline_of
from lesionlens.viewer.panes.pane import Drag, Press
from lesionlens.viewer.panes.pane_menu import add_pane_items
from lesionlens.viewer.panes.picture import Coat
from lesionlens.viewer.panes.scene import Scene, resolve
from lesionlens.viewer.panes.sections import cut_volume
from lesionlens.viewer.panes.shading import ATTENTION, Palette
from lesionlens.viewer.panes.slice_legend import draw_legend
from lesionlens.viewer.panes.tools import RulerDrag, Stroke, lesion_at, ruler_at
from lesionlens.viewer.state import Tool

_Modifier = Qt.KeyboardModifier
_LINES = (Tool.RULER, Tool.DIAMETER)
_BRUSHES = (Tool.BRUSH, Tool.ERASER)
_PLOT_SHARE = 0.23
"""Of a pane's height. At the opening zoom, the gland takes at most the middle half."""


class SlicePane(ImagePane):
    def __init__(self, context: PaneContext, view: PaneSpec, parent: QWidget) -> None:
        super().__init__(context, view, parent)
        self._colour_bar = QRectF()
        self._drew_line = False
        self.setCursor(Qt.CursorShape.CrossCursor)

    @property
    def scene(self) -> Scene | None:
        return resolve(self.context, self.view, (self.width(), self.height()))

    @property
    def takes_repeated_clicks(self) -> bool:
        return self.context.state.tool in _BRUSHES

    @property
    def plot(self) -> CurvePlot | None:
        """The curves beneath a contrast image. The image stays where its neighbours have theirs."""
        line_px = self.fontMetrics().height()
        height_px = round(min(max(_PLOT_SHARE * self.height(), 4 * line_px), 9 * line_px))
        is_wanted = self.view.source == CONTRAST and self.context.display.curve
        return (
            CurvePlot.of(self, height_px) if is_wanted and 3 * height_px < self.height() else None
        )

    def position_of(self, point_mm: Point) -> QPoint:
        """The pixel at which a point appears, seen straight on."""
        scene = self.scene
        return QPointF(*scene.viewport.to_screen(point_mm)).toPoint() if scene else QPoint()

    def draw(self, painter: QPainter) -> None:
        scene, context = self.scene, self.context
        if scene is None:
            self.draw_picture(painter, None)
            Legend(painter, self.size()).message(context.layer_cache.why_absent(self.view.source))
            return
        layer, overlay = scene.layer, scene.overlay
        base = self._cut(scene, layer.volume, self.windowing(layer), layer.palette)
        tint = heat = None
        if base and overlay:
            windowing, opacity = self.windowing(overlay), context.display.opacity
            tint = self._cut(scene, overlay.volume, windowing, overlay.palette, opacity)
        if base and scene.heat_map:
            heat = self._cut(scene, scene.heat_map, Windowing(0, 1), ATTENTION)
        self.draw_picture(painter, layer, base, tint, heat)
        if base and context.state.exam:
            self._draw_marks(painter, scene)
        if plot := self.plot:
            draw_plot(self, painter, plot)
        floor_px = plot.size_px[1] if plot else 0
        self._colour_bar = draw_legend(
            self, painter, scene, floor_px, has_image=bool(base), has_heat=bool(heat)
        )

    def click(self, press: Press) -> None:
        scene, state = self._ready_scene(), self.context.state
        if scene is None:
            return
        if self._is_on_rail(scene, press.position):
            self._slide(scene, press.position)
            return
        if plot := self._plot_at(press.position):
            choose_phase(self, plot, press.position)
            return
        point_mm = _point_mm(scene, press.position)
        forced = bool(press.modifiers & _Modifier.ControlModifier)
        if scene.has_findings and state.tool in _BRUSHES and not forced:
            if self._shows_image(scene, point_mm):
                Stroke(self.context, scene, point_mm).extend(point_mm)
            return
        self._go(scene, replace(scene.viewpoint, cursor_mm=point_mm))
        # A ruler lies across its lesion, so the Predict tool reaches through it.
        selects = scene.has_findings and state.tool is not Tool.PREDICT and not forced
        ruler = ruler_at(state, scene, point_mm) if selects else None
        state.selected_ruler_id = ruler.id if ruler else None
        if ruler:
            return
        if not scene.has_findings:
            if forced or state.tool is not Tool.CURSOR:
                state.notice.emit("Lesions are marked on the open study's linked series only.")
        elif not (forced or state.tool is Tool.PREDICT):
            if lesion := lesion_at(state, point_mm):
                state.selected_id = lesion.id
        elif self._shows_image(scene, point_mm):
            state.click_requested.emit(point_mm)
        else:
            state.notice.emit("That click was outside the image, so nothing was marked.")

    def begin_drag(self, press: Press) -> Drag | None:
        scene = self._ready_scene()
        if scene is None:
            return None
        if drag := self.framing(press, scene.viewport, partial(self._go, scene), scene.viewpoint):
            return drag
        if self._is_on_rail(scene, press.position):
            return partial(self._slide, scene)
        if plot := self._plot_at(press.position):
            return partial(choose_phase, self, plot)
        on_bar = self._colour_bar.contains(press.position)
        if scene.overlay and (on_bar or press.modifiers & _Modifier.AltModifier):
            return self.window_drag(scene.overlay, press)
        if press.modifiers & _Modifier.ControlModifier:
            return partial(self._carry_cursor, scene)
        return self._tool_drag(scene, press) or self.window_drag(scene.layer, press)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        super().mouseReleaseEvent(event)
        drew_line, self._drew_line = self._drew_line, False
        if drew_line and (ruler := self.context.state.selected_ruler):
            self.context.state.line_requested.emit(ruler)

    def scroll_by(self, steps: int) -> None:
        if self.pointer is not None and self._plot_at(self.pointer):
            self.context.contrast.step(steps)
        elif scene := self._ready_scene():
            cursor_mm = scene.slices.stepped(scene.viewpoint.cursor_mm, steps)
            self._go(scene, replace(scene.viewpoint, cursor_mm=cursor_mm))

    def step_by(self, steps: int) -> None:
        if self.view.source.is_contrast:
            self.context.contrast.step(steps)
        elif self.view.source.role == Role.DWI and not self.view.source.prior:
            self.context.step_b_value(steps)

    def zoom_by(self, factor: float, position: QPointF) -> None:
        if scene := self._ready_scene():
            self._go(scene, zoomed(scene.viewpoint, scene.viewport, factor, position))

    def hover(self) -> None:
        on_rail = self.pointer is not None and self.pointer.x() >= self.width() - RAIL_PX
        self.setCursor(Qt.CursorShape.SizeVerCursor if on_rail else Qt.CursorShape.CrossCursor)
        if self.context.state.tool in _BRUSHES:
            self.update()

    def menu(self, position: QPointF) -> QMenu:
        menu, scene = super().menu(position), self._ready_scene()
        add_pane_items(menu, self, scene, _point_mm(scene, position) if scene else None)
        return menu

    def _ready_scene(self) -> Scene | None:
        """The scene, unless it is only a preview."""
        return self.scene if self.context.state.exam else None

    def _shows_image(self, scene: Scene, point_mm: Point) -> bool:
        return scene.layer.volume.grid.voxel_at(point_mm) is not None

    def _go(self, scene: Scene, viewpoint: Viewpoint) -> None:
        self.context.navigator.go(scene.layer.space, viewpoint, normal=scene.slices.facing.normal)

    def _tool_drag(self, scene: Scene, press: Press) -> Drag | None:
        state, start_mm = self.context.state, _point_mm(scene, press.position)
        if not scene.has_findings or state.tool not in (*_BRUSHES, *_LINES):
            return None
        if state.tool in _LINES:
            state.selected_ruler_id, self._drew_line = None, state.tool is Tool.DIAMETER
            tool: RulerDrag | Stroke = RulerDrag(state, scene, start_mm)
        else:
            tool = Stroke(self.context, scene, start_mm)
        began_inside = self._shows_image(scene, start_mm)

        def drag(position: QPointF) -> None:
            point_mm = _point_mm(scene, position)
            if began_inside and self._shows_image(scene, point_mm):
                tool.extend(point_mm)

        return drag

    def _carry_cursor(self, scene: Scene, position: QPointF) -> None:
        current = self.context.navigator.viewpoint(scene.layer)
        self._go(scene, replace(current, cursor_mm=_point_mm(scene, position)))

    def _plot_at(self, position: QPointF) -> CurvePlot | None:
        plot = self.plot
        return plot if plot and position.y() >= self.height() - plot.size_px[1] else None

    def _is_on_rail(self, scene: Scene, position: QPointF) -> bool:
        return scene.slices.count > 1 and position.x() >= self.width() - RAIL_PX

    def _slide(self, scene: Scene, position: QPointF) -> None:
        slices, cursor_mm = scene.slices, scene.viewpoint.cursor_mm
        number = round(rail_share(position.y(), self.height()) * (slices.count - 1))
        cursor_mm = slices.stepped(cursor_mm, number - slices.number_at(cursor_mm))
        self._go(scene, replace(self.context.navigator.viewpoint(scene.layer), cursor_mm=cursor_mm))

    def _cut(
        self,
        scene: Scene,
        volume: Volume,
        windowing: Windowing,
        palette: Palette,
        opacity: float = 1,
    ) -> Coat | None:
        """None if the plane misses the volume."""
        plane = scene.viewport.plane
        section = self.cached((volume, plane), partial(cut_volume, volume, plane))
        return self.coat(section, scene.viewport, windowing, palette, opacity) if section else None

    def _draw_anatomy(self, marks: Marks, scene: Scene) -> None:
        state, plane, zones = self.context.state, scene.viewport.plane, self.context.display.zones
        if state.exam and state.exam.gland and not state.blinding:
            exam = state.exam
            for mask in self.cached((exam, zones), partial(_regions, exam, zones=zones)):
                if edge := outline_of(mask, plane):
                    marks.gland(edge, strong=state.edits_gland, dotted=mask is not exam.gland)
        for number, candidate in enumerate(state.suggestions or (), 1):
            marks.suggestion(candidate.point_mm, f"S{number}")

    def _draw_marks(self, painter: QPainter, scene: Scene) -> None:
        state, display, plane = self.context.state, self.context.display, scene.viewport.plane
        marks = Marks(painter, scene.viewport, scene.slices.step_mm / 2, light=scene.layer.is_pet)
        if scene.has_findings and display.outlines:
            self._draw_anatomy(marks, scene)
            for lesion in (*state.references, *state.findings.lesions):
                mask, selected = lesion.mask, lesion.id == state.selected_id
                edge = outline_of(mask, plane) if mask else None
                marks.lesion(lesion, edge, selected=selected, filled=display.filled)
                if selected and lesion.settings and lesion.settings.box_mm:
                    marks.bounding_box(lesion.point_mm, lesion.settings.box_mm, lesion.colour)
            marks.names()
            for ruler in state.findings.rulers:
                marks.ruler(ruler, selected=ruler.id == state.selected_ruler_id)
            for sphere in state.findings.spheres:
                marks.sphere(sphere)
        elif scene.layer.space == PRIOR and display.outlines:
            for lesion in state.prior_lesions:
                edge = outline_of(lesion.mask, plane) if lesion.mask else None
                marks.lesion(lesion, edge, selected=lesion.id == state.selected_id)
            marks.names()
        if scene.has_findings and state.tool in _BRUSHES and self.pointer:
            marks.circle(self.pointer, display.brush_mm / 2, theme.ACCENT)
        if display.outlines:
            is_prior = scene.layer.space == PRIOR
            marks.cursor(
                scene.viewpoint.cursor_mm, long=bool(self.view.plane), approximate=is_prior
            )


def _regions(exam: Exam, *, zones: bool) -> list[Mask]:
    from lesionlens.engine.anatomy.zones import zone_masks

    return [each for each in (exam.gland, *(zone_masks(exam).values() if zones else ())) if each]


def _point_mm(scene: Scene, position: QPointF) -> Point:
    return scene.viewport.to_patient(position.x(), position.y())
