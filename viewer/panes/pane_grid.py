"""The panes themselves: which layout is up, what each shows, and which is maximised."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from PySide6.QtCore import Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QWidget

from lesionlens.engine.imaging import Floats, Role, VolumeRef
from lesionlens.viewer.panes import mip_pane
from lesionlens.viewer.panes.context import PaneContext
from lesionlens.viewer.panes.curve_pane import CurvePane
from lesionlens.viewer.panes.layers import OPEN_EXAM
from lesionlens.viewer.panes.layouts import (
    CONTRAST,
    LayerKey,
    Layout,
    PaneSpec,
    layouts_for,
    pet_role,
)
from lesionlens.viewer.panes.pane import Pane
from lesionlens.viewer.panes.slice_pane import SlicePane
from lesionlens.viewer.panes.tiling import tile

_KINDS = {"slice": SlicePane, "mip": mip_pane.MipPane, "curve": CurvePane}


class PaneGrid(QWidget):
    changed = Signal()

    def __init__(self, context: PaneContext, parent: QWidget) -> None:
        super().__init__(parent)
        self._context = context
        self._panes: list[Pane] = []
        self._maximised: Pane | None = None
        self._active: Pane | None = None
        self._study_uid: str | None = None
        context.state.scan_changed.connect(self._follow_scan)
        self._chosen: Layout | None = None
        self._swapped: dict[int, PaneSpec] = {}
        """What the user has put in the layout's panes, by their place."""
        self._just_swapped: Pane | None = None
        """A pane whose new series has yet to be brought into view."""
        self._had_prior = False
        self.setMinimumSize(320, 240)
        context.layer_cache.changed.connect(self._refresh)
        context.display.changed.connect(self._preload)
        context.display.changed.connect(self._place)
        context.navigator.cursor_moved.connect(self._reveal_cursor)
        context.state.series_requested.connect(self._show_series)
        self._refresh()

    @property
    def panes(self) -> list[Pane]:
        """Those in view."""
        return [self._maximised] if self._maximised else list(self._panes)

    @property
    def active(self) -> Pane | None:
        """The pane that the pointer was last in."""
        return self._active if self._active in self.panes else next(iter(self.panes), None)

    @property
    def layouts(self) -> Mapping[Layout, tuple[PaneSpec, ...]]:
        prior = self._context.state.prior
        prior_roles = tuple(prior.exam.volumes) if prior else ()
        return layouts_for(tuple(self._context.layer_cache.roles), prior_roles)

    @property
    def shown(self) -> Layout | None:
        layouts = self.layouts
        return self._chosen if self._chosen in layouts else next(iter(layouts), None)

    @property
    def is_maximised(self) -> bool:
        return self._maximised is not None

    def choose(self, layout: Layout | None) -> None:
        """Switch to a layout with its usual series; None is the one that suits the exam best."""
        self._chosen, self._swapped, self._maximised = layout, {}, None
        self._refresh()

    def toggle_maximised(self, pane: Pane | None = None) -> None:
        self._maximised = None if self._maximised else pane or self.active
        self._place()
        self.changed.emit()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._place()

    def _refresh(self) -> None:
        self._follow_study()
        layout, roles = self.shown, self._context.layer_cache.roles
        views = list(self.layouts[layout]) if layout else []
        for place, view in self._swapped.items():
            if place < len(views) and (view.source.ref or view.source.role in roles):
                views[place] = view
        for place, view in enumerate(views):
            if place < len(self._panes) and self._panes[place].view.kind == view.kind:
                self._panes[place].view = view
                self._panes[place].update()
            else:
                self._discard(self._panes[place : place + 1])
                self._panes[place : place + 1] = [self._new_pane(view)]
        self._discard(self._panes[len(views) :])
        del self._panes[len(views) :]
        self._place()
        self._preload()
        self._reveal_new_series()
        self.changed.emit()

    def _follow_scan(self) -> None:
        """Once all is closed, the zoom and place of the last study tell the next reader nothing."""
        if self._context.state.scan is None:
            self._study_uid = None

    def _follow_study(self) -> None:
        """Start afresh for another study. Reloading the same one keeps windows, zoom and layout."""
        context, state = self._context, self._context.state
        if not context.layer_cache.roles:
            return
        uid = state.study.long_key if state.study else self._study_uid or ""
        is_new = uid != self._study_uid
        if is_new or self._had_prior != (state.prior is not None):
            self._study_uid, self._had_prior = uid, state.prior is not None
            self._chosen, self._swapped, self._maximised = None, {}, None
        if is_new:
            context.navigator.forget_study()
            context.display.forget_study(Role.PET if pet_role(context.layer_cache.roles) else None)

    def _new_pane(self, view: PaneSpec) -> Pane:
        pane: Pane = _KINDS[view.kind](self._context, view, self)
        pane.maximise_requested.connect(self.toggle_maximised)
        pane.view_requested.connect(self._swap)
        pane.pointed_at.connect(self._activate)
        return pane

    def _discard(self, panes: list[Pane]) -> None:
        for pane in panes:
            if pane is self._maximised:
                self._maximised = None
            if isinstance(pane, mip_pane.MipPane):
                pane.shut_down()
            pane.hide()
            pane.deleteLater()
        if self._active in panes:
            self._active = None

    def _place(self) -> None:
        shown = self.panes
        if not shown:
            return
        cells = tile(len(shown), self.size(), in_a_row=self._context.display.in_a_row)
        for pane, cell in zip(shown, cells, strict=True):
            pane.setGeometry(cell)
        for pane in self._panes:
            pane.setVisible(pane in shown)

    def _preload(self) -> None:
        overlay = LayerKey(self._context.display.overlay)
        self._context.layer_cache.stock([overlay, *(pane.view.source for pane in self._panes)])

    def _activate(self, pane: Pane) -> None:
        self._active = pane

    def _show_series(self, study_uid: str, ref: VolumeRef) -> None:
        """A b-value or phase goes to its series' pane; anything else to the one last pointed at."""
        context, pane = self._context, self.active
        source = context.source_for(study_uid, ref)
        shown = {each.view.source for each in self.panes if each.view.kind == "slice"}
        if ref in context.b_refs and LayerKey(Role.DWI) in shown:
            context.display.dwi_ref = ref
        elif source == CONTRAST and any(each.is_contrast for each in shown):
            context.contrast.go_to(ref)
        elif source and pane:
            pane = pane if pane.view.kind == "slice" else self.panes[0]
            self._swap(pane, PaneSpec(source, pane.view.plane, pane.view.fused))

    def _swap(self, pane: Pane, view: PaneSpec) -> None:
        place, was_maximised = self._panes.index(pane), pane is self._maximised
        if view.source == LayerKey(Role.DWI) != pane.view.source:
            self._context.display.dwi_ref = None
        self._swapped[place] = view
        self._refresh()
        self._just_swapped = self._panes[place]
        self._maximised = self._just_swapped if was_maximised else None
        self._place()
        self._reveal_new_series()

    def _reveal_new_series(self) -> None:
        """Once a pane's new series has loaded, go to it if it would show nothing."""
        pane = self._just_swapped
        scene = pane.scene if isinstance(pane, SlicePane) and pane in self._panes else None
        if scene is None:
            return
        self._just_swapped, viewpoint = None, scene.viewpoint
        if not 0 <= scene.slices.number_at(viewpoint.cursor_mm) < scene.slices.count:
            there = replace(viewpoint, cursor_mm=scene.layer.volume.grid.centre_mm)
            self._context.navigator.go(scene.layer.space, there)

    def _reveal_cursor(self, normal: Floats | None) -> None:
        """Pan to a cursor that has left a zoomed pane, but never the pane that moved it."""
        navigator = self._context.navigator
        viewpoint = navigator.own
        if viewpoint.zoom <= 1 and normal is not None:
            return
        scenes = (pane.scene for pane in self.panes if isinstance(pane, SlicePane))
        viewports = (scene.viewport for scene in scenes if scene and scene.has_findings)
        if all(viewport.shows(viewpoint.cursor_mm) for viewport in viewports):
            return
        offset_mm = np.subtract(viewpoint.cursor_mm, viewpoint.centre_mm)
        if normal is not None:
            offset_mm = normal * (normal @ offset_mm)
        navigator.go(OPEN_EXAM, viewpoint.panned(offset_mm))
