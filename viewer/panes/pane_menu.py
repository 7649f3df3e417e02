"""The items of a slice pane's context menu: what it shows, and what lies under the pointer."""

from dataclasses import replace
from functools import partial

from PySide6.QtWidgets import QMenu

from lesionlens.engine.imaging import ROLE_NAMES, Point
from lesionlens.viewer.panes.layouts import LayerKey, PaneSpec
from lesionlens.viewer.panes.pane import Pane
from lesionlens.viewer.panes.projection import FACINGS
from lesionlens.viewer.panes.scene import Scene
from lesionlens.viewer.panes.tools import lesion_at, ruler_at
from lesionlens.viewer.state import State


def add_pane_items(menu: QMenu, pane: Pane, scene: Scene | None, point_mm: Point | None) -> None:
    def offer(within: QMenu, text: str, view: PaneSpec, *, checked: bool) -> None:
        item = within.addAction(text, partial(pane.view_requested.emit, pane, view))
        item.setCheckable(True)
        item.setChecked(checked)

    shown = pane.view
    menu.addSeparator()
    series = menu.addMenu("Series")
    for role in pane.context.layer_cache.roles:
        name, view = ROLE_NAMES[role], replace(shown, source=LayerKey(role))
        offer(series, name[0].upper() + name[1:], view, checked=view == shown)
    planes = menu.addMenu("Plane")
    for plane in ("", *FACINGS):
        view = replace(shown, plane=plane)
        offer(planes, plane.capitalize() or "As acquired", view, checked=view == shown)
    if pane.context.display.overlay:
        offer(menu, "Overlay here", replace(shown, fused=not shown.fused), checked=shown.fused)
    if scene and point_mm and scene.has_findings and pane.context.display.outlines:
        menu.addSeparator()
        _add_deletions(menu, pane.context.state, scene, point_mm)


def _add_deletions(menu: QMenu, state: State, scene: Scene, point_mm: Point) -> None:
    def delete(item_id: str, what: str) -> None:
        state.edit(state.findings.without(item_id), f"delete {what}")

    for item, what in (
        (lesion_at(state, point_mm), "lesion"),
        (ruler_at(state, scene, point_mm), "ruler"),
    ):
        if item:
            menu.addAction(f"Delete this {what}", partial(delete, item.id, what))
    if (ruler := ruler_at(state, scene, point_mm)) and not state.blinding:
        menu.addAction("Turn this ruler into a lesion", partial(state.line_requested.emit, ruler))
