"""Where the panes look: one cursor, centre and zoom for all that share a patient space."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike
from PySide6.QtCore import QObject, Signal

from lesionlens.engine.imaging import Floats, Grid, Point, Role, as_point
from lesionlens.viewer.panes.layers import OPEN_EXAM, PRIOR, Layer
from lesionlens.viewer.panes.projection import Facing
from lesionlens.viewer.state import State

MIP = "MIP"
"""Used like a space."""

_ZOOMS = (0.25, 40.0)
_GLAND_FIELD_MM = 120
"""PI-RADS' smallest field of view: the gland with the seminal vesicles and some of the pelvis."""
_GLAND_MARGIN_MM = 20
_LEAST_SHARE = 0.55
"""Of a wide field of view at least this much is shown, since the gland may be off its middle."""


@dataclass(frozen=True)
class Viewpoint:
    cursor_mm: Point
    centre_mm: Point
    """What lies in the middle of every pane."""
    zoom: float = 1.0
    """At 1, the field of view of the exam's reference just fits a pane."""

    def shifted(self, offset_mm: Floats) -> "Viewpoint":
        cursor_mm, centre_mm = np.add((self.cursor_mm, self.centre_mm), offset_mm)
        return Viewpoint(as_point(cursor_mm), as_point(centre_mm), self.zoom)

    def panned(self, offset_mm: ArrayLike) -> "Viewpoint":
        return replace(self, centre_mm=as_point(np.add(self.centre_mm, offset_mm)))

    def zoomed(self, factor: float, anchor_mm: Point, normal: Floats) -> "Viewpoint":
        """Closer by a factor, with the anchor where it was on a screen that has this normal."""
        zoom = float(np.clip(self.zoom * factor, *_ZOOMS))
        towards = np.subtract(anchor_mm, self.centre_mm)
        towards -= normal * (normal @ towards)
        return replace(self.panned(towards * (1 - self.zoom / zoom)), zoom=zoom)


class Navigator(QObject):
    """Holds a viewpoint for each space. The open exam's cursor is the state's.

    The prior, while it is linked, has no viewpoint of its own: it follows at a fixed offset.
    """

    changed = Signal()
    cursor_moved = Signal(object)
    """With the normal of the pane that moved the open exam's cursor; None if no pane did."""

    def __init__(self, state: State, parent: QObject) -> None:
        super().__init__(parent)
        self._state = state
        self._viewpoints: dict[Hashable, Viewpoint] = {}
        self._moving_along: Floats | None = None
        self._prior_offset_mm = np.zeros(3)
        self.prior_match = ""
        """How the prior's position was matched to the open exam's, to tell the reader."""
        state.cursor_mm_changed.connect(self._announce_cursor)
        state.edits_gland_changed.connect(self._hold_still)
        self.changed.connect(self._publish_prior_cursor)

    @property
    def prior_is_linked(self) -> bool:
        return PRIOR not in self._viewpoints

    def field(self, layer: Layer) -> Grid:
        """The grid whose field of view fills the layer's pane at a zoom of 1."""
        state = self._state
        if layer.space not in (OPEN_EXAM, PRIOR):
            return layer.volume.grid
        if state.exam:
            return state.exam.reference.grid
        return (state.previews.get(Role.T2) or state.previews.get(Role.CT) or layer.volume).grid

    def viewpoint(self, layer: Layer) -> Viewpoint:
        if self._state.exam is None:
            # A preview is one slice, which must be shown wherever the cursor was.
            kept = self._viewpoints.get(OPEN_EXAM) or self._opening(self.field(layer))
            return replace(kept, cursor_mm=layer.volume.grid.centre_mm)
        if layer.space == OPEN_EXAM:
            return self.own
        if layer.space == PRIOR and self.prior_is_linked:
            return self.own.shifted(self._prior_offset_mm)
        return self._viewpoints.get(layer.space) or _whole(layer.volume.grid)

    @property
    def own(self) -> Viewpoint:
        """The open exam's viewpoint."""
        exam = self._state.exam
        field = exam.reference.grid if exam else Grid((1, 1, 1))
        kept = self._viewpoints.get(OPEN_EXAM) or self._opening(field)
        return Viewpoint(self._state.cursor_mm or field.centre_mm, kept.centre_mm, kept.zoom)

    def go(self, space: Hashable, viewpoint: Viewpoint, *, normal: Floats | None = None) -> None:
        """Look elsewhere. `normal` is that of the pane in which the user did so."""
        if space == PRIOR and self.prior_is_linked:
            unmoved = viewpoint.cursor_mm == self.own.shifted(self._prior_offset_mm).cursor_mm
            space, viewpoint = OPEN_EXAM, viewpoint.shifted(-self._prior_offset_mm)
            if unmoved:
                viewpoint = replace(viewpoint, cursor_mm=self.own.cursor_mm)
        self._viewpoints[space] = viewpoint
        if space == OPEN_EXAM:
            self._moving_along = normal
            self._state.cursor_mm = viewpoint.cursor_mm
            self._moving_along = None
        self.changed.emit()

    def match_prior(self, offset_mm: ArrayLike, how: str) -> None:
        """Link the prior: its positions are the open exam's plus an offset."""
        self._viewpoints.pop(PRIOR, None)
        self._prior_offset_mm, self.prior_match = np.asarray(offset_mm, dtype=np.float64), how
        self.changed.emit()

    def toggle_prior_link(self) -> None:
        """Unlinked, the reader brings both to the same anatomy; linked again, they stay so."""
        if self.prior_is_linked:
            self.prior_match = "Unlinked"
            self._viewpoints[PRIOR] = self.own.shifted(self._prior_offset_mm)
            self.changed.emit()
        else:
            offset_mm = np.subtract(self._viewpoints[PRIOR].cursor_mm, self.own.cursor_mm)
            self.match_prior(offset_mm, "Matched by hand")

    def reset(self) -> None:
        """Back to the opening zoom and pan. The cursors stay."""
        self._viewpoints.pop(OPEN_EXAM, None)
        for space, old in self._viewpoints.items():
            home = self.own.shifted(np.subtract(old.cursor_mm, self.own.cursor_mm))
            self._viewpoints[space] = (
                home if space == PRIOR else Viewpoint(old.cursor_mm, old.cursor_mm)
            )
        self._viewpoints.pop(MIP, None)
        self.changed.emit()

    def show_whole(self) -> None:
        """Frame all of the reference's field of view."""
        if exam := self._state.exam:
            self.go(OPEN_EXAM, replace(_whole(exam.reference.grid), cursor_mm=self.own.cursor_mm))

    def mip_viewpoint(self, grid: Grid) -> Viewpoint:
        """The MIP is for an overview, so it keeps its own zoom."""
        return self._viewpoints.get(MIP) or _whole(grid)

    def forget_study(self) -> None:
        self._viewpoints.clear()

    def _opening(self, field: Grid) -> Viewpoint:
        state = self._state
        if state.exam and state.exam.gland:
            return _around(state.exam.gland.grid, field)
        roles = state.exam.volumes if state.exam else state.study.roles if state.study else {}
        is_prostate = Role.T2 in roles and (Role.ADC in roles or Role.DWI in roles)
        return _on_the_gland(field) if is_prostate else _whole(field)

    def _hold_still(self) -> None:
        """Or the view would follow the gland, and move under the brush."""
        if self._state.edits_gland:
            self._viewpoints[OPEN_EXAM] = self.own

    def _publish_prior_cursor(self) -> None:
        if self._state.prior:
            linked = self.own.shifted(self._prior_offset_mm)
            self._state.prior_cursor_mm = self._viewpoints.get(PRIOR, linked).cursor_mm

    def _announce_cursor(self) -> None:
        self.cursor_moved.emit(self._moving_along)
        self.changed.emit()


def _whole(field: Grid) -> Viewpoint:
    return Viewpoint(field.centre_mm, field.centre_mm)


@lru_cache(maxsize=4)
def _around(gland: Grid, field: Grid) -> Viewpoint:
    side_mm = min(field.shape[axis] * field.spacing_mm[axis] for axis in (1, 2))
    width_mm, depth_mm = np.ptp(gland.corners_mm @ Facing.of(field).axes.T, axis=0)
    shown_mm = max(width_mm + 2 * _GLAND_MARGIN_MM, 2 * depth_mm, 80)
    return Viewpoint(gland.centre_mm, gland.centre_mm, max(float(side_mm / shown_mm), 1))


@lru_cache(maxsize=4)
def _on_the_gland(field: Grid) -> Viewpoint:
    """Until it is outlined."""
    side_mm = min(field.shape[axis] * field.spacing_mm[axis] for axis in (1, 2))
    return replace(_whole(field), zoom=min(max(side_mm / _GLAND_FIELD_MM, 1), 1 / _LEAST_SHARE))
