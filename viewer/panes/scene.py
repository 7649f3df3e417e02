"""What a slice pane shows at one moment, resolved from what was asked for and what is loaded."""

from dataclasses import dataclass

from lesionlens.engine.imaging import Volume
from lesionlens.viewer.panes.context import PaneContext
from lesionlens.viewer.panes.layers import OPEN_EXAM, PRIOR, Layer
from lesionlens.viewer.panes.layouts import PaneSpec
from lesionlens.viewer.panes.navigation import Viewpoint
from lesionlens.viewer.panes.projection import FACINGS, Facing, Viewport, fitting_mm_per_px
from lesionlens.viewer.panes.sections import Slices, plane_at


@dataclass(frozen=True, eq=False)
class Scene:
    layer: Layer
    overlay: Layer | None
    heat_map: Volume | None
    viewpoint: Viewpoint
    viewport: Viewport
    slices: Slices
    has_findings: bool
    """Whether the image lies in the space of the findings, so that they can be drawn and made."""


def resolve(context: PaneContext, view: PaneSpec, size_px: tuple[int, int]) -> Scene | None:
    """None while the view's volume is not there."""
    layer = context.layer_cache.layer(view.source)
    if layer is None:
        return None
    state, grid = context.state, layer.volume.grid
    field, viewpoint = context.navigator.field(layer), context.navigator.viewpoint(layer)
    facing = FACINGS[view.plane] if view.plane else Facing.of(grid, like=Facing.of(field))
    plane = plane_at(grid, facing, viewpoint.cursor_mm)
    # Seen from the side, an axial slab is no measure of a series acquired in that plane.
    framed = field if view.plane or facing.is_nearly(Facing.of(field)) else grid
    mm_per_px = fitting_mm_per_px(framed, facing, size_px) / viewpoint.zoom

    overlay = None
    if view.fused and layer.space in (OPEN_EXAM, PRIOR) and state.exam:
        overlay = context.layer_cache.overlay(prior=layer.space == PRIOR)
    if overlay and (overlay.volume.data is layer.volume.data or overlay.space != layer.space):
        overlay = None
    has_findings = layer.space == OPEN_EXAM and state.exam is not None
    return Scene(
        layer=layer,
        overlay=overlay,
        heat_map=_heat_map(context, view, layer) if has_findings else None,
        viewpoint=viewpoint,
        viewport=Viewport(plane, viewpoint.centre_mm, mm_per_px, size_px),
        slices=Slices.of(grid, facing),
        has_findings=has_findings,
    )


def _heat_map(context: PaneContext, view: PaneSpec, layer: Layer) -> Volume | None:
    """A role's heat map goes only on the very volume that the network saw."""
    role, exam = view.source.role, context.state.exam
    seen = exam.volumes.get(role) if exam and role else None
    is_seen = seen is not None and seen.data is layer.volume.data
    return context.state.heat_maps.get(role) if role and is_seen else None
