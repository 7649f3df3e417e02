"""The tools that change the findings: brush, eraser and ruler. All work in patient space."""

from dataclasses import replace

import numpy as np

from lesionlens.engine.imaging import Grid, Mask, Point, as_point
from lesionlens.engine.lesions.findings import Ruler
from lesionlens.engine.lesions.lesion import Lesion
from lesionlens.viewer.panes.context import PaneContext
from lesionlens.viewer.panes.scene import Scene
from lesionlens.viewer.state import State, Tool

_GRIP_PX = 8


def lesion_at(state: State, point_mm: Point) -> Lesion | None:
    """The lesion that holds a point: the selected one, if several do."""
    lesions = filter(None, (state.selected, *state.findings.lesions))
    return next((each for each in lesions if each.mask and each.mask.contains(point_mm)), None)


def ruler_at(state: State, scene: Scene, point_mm: Point) -> Ruler | None:
    """The ruler, of those that the pane shows, that passes within a few pixels of a point."""
    for ruler in reversed(state.findings.rulers):
        ends_mm = np.array((ruler.start_mm, ruler.end_mm))
        if np.abs(scene.viewport.plane.distance_mm(ends_mm)).max() > scene.slices.step_mm / 2:
            continue
        start, end = scene.viewport.to_screen(ends_mm)
        along, offset = end - start, scene.viewport.to_screen(point_mm) - start
        nearest = along * np.clip(offset @ along / max(along @ along, 1e-9), 0, 1)
        if np.linalg.norm(offset - nearest) <= _GRIP_PX:
            return ruler
    return None


class Stroke:
    """One stroke of the brush or the eraser, which is one step to undo.

    It changes the selected lesion. With none selected, the brush begins a new one and the eraser
    takes the first that it meets.
    """

    def __init__(self, context: PaneContext, scene: Scene, start_mm: Point) -> None:
        self._state, self._grid = context.state, scene.layer.volume.grid
        self._erases = context.state.tool is Tool.ERASER
        self._radius_mm = context.display.brush_mm / 2
        flat = not context.display.ball_brush
        self._normal = as_point(scene.viewport.plane.facing.normal) if flat else None
        self._last_mm = start_mm
        self._lesion_id = context.state.selected_id
        context.state.selected_ruler_id = None
        self._gesture = object()

    def extend(self, point_mm: Point) -> None:
        from lesionlens.engine.lesions.editing import erase, paint

        state, findings = self._state, self._state.findings
        if state.edits_gland and state.exam:
            gland = state.exam.gland
            lesion: Lesion | None = Lesion(point_mm=point_mm, mask=gland)
            self._grid = state.exam.reference.grid
        elif self._lesion_id:
            lesion = findings.lesion(self._lesion_id)
        else:
            lesion = lesion_at(state, point_mm) if self._erases else findings.new_lesion(point_mm)
        path_mm, self._last_mm = (self._last_mm, point_mm), point_mm
        if lesion is None:
            return
        self._lesion_id = None if state.edits_gland else lesion.id
        change = erase if self._erases else paint
        changed = change(lesion, self._grid, path_mm, self._radius_mm, normal=self._normal)
        if changed is not lesion and state.edits_gland:
            nothing = Mask(np.zeros((1, 1, 1), bool), Grid((1, 1, 1)))
            after = replace(findings, gland=changed.mask if changed else nothing)
            state.edit(after, "edit the gland", gesture=self._gesture)
        elif changed is not lesion:
            after = findings.with_lesion(changed) if changed else findings.without(lesion.id)
            state.edit(after, "eraser" if self._erases else "brush", gesture=self._gesture)


class RulerDrag:
    """Draws a new ruler, or moves the end of one that the drag began on."""

    def __init__(self, state: State, scene: Scene, start_mm: Point) -> None:
        self._state = state
        self._gesture = object()
        self._ruler = Ruler(start_mm, start_mm)
        if old := ruler_at(state, scene, start_mm):
            for fixed_mm, held_mm in ((old.start_mm, old.end_mm), (old.end_mm, old.start_mm)):
                held, pointer = scene.viewport.to_screen((held_mm, start_mm))
                if np.linalg.norm(held - pointer) <= _GRIP_PX:
                    # Both ends go into this plane, so that the length is the one on the screen.
                    self._ruler = replace(old, start_mm=scene.viewport.plane.nearest_mm(fixed_mm))

    def extend(self, point_mm: Point) -> None:
        findings = self._state.findings.with_ruler(replace(self._ruler, end_mm=point_mm))
        self._state.edit(findings, "ruler", gesture=self._gesture)
        self._state.selected_ruler_id = self._ruler.id
