"""What is written around the edges of a slice."""

from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter

from lesionlens.engine.imaging import Point
from lesionlens.engine.imaging.windowing import format_value
from lesionlens.viewer.panes import captions
from lesionlens.viewer.panes.image_pane import ImagePane
from lesionlens.viewer.panes.layers import PRIOR, Layer
from lesionlens.viewer.panes.legend import Legend
from lesionlens.viewer.panes.scene import Scene
from lesionlens.viewer.panes.shading import ATTENTION


def draw_legend(
    pane: ImagePane,
    painter: QPainter,
    scene: Scene,
    floor_px: int,
    *,
    has_image: bool,
    has_heat: bool,
) -> QRectF:
    """Above `floor_px` at the bottom. Returns where the overlay's colour bar lies, if shown."""
    context, layer, overlay = pane.context, scene.layer, scene.overlay
    legend = Legend(painter, pane.size(), light=layer.is_pet, floor_px=floor_px)
    shown = [each for each in (layer, overlay) if each]
    title = captions.title(layer) + (f" + {overlay.volume.label}" if overlay else "")
    if remarks := captions.remarks(layer):
        title += " (i)"
        pane.tips.append((QRectF(0, 0, pane.width() / 3, 24), "\n".join(remarks)))
    match = context.navigator.prior_match if layer.space == PRIOR else ""
    place = _place(pane, scene) if has_image else []
    identity = captions.identity(context, layer)
    aligned, window = captions.alignment(context, layer), captions.window(context, layer)
    if floor_px and aligned:  # down there, it would lie on the gland
        identity, aligned = [*identity, aligned], ""
    legend.top([title, *place], identity)
    warnings = captions.warnings(context, layer, overlay)
    pane.draw_badge(legend, warnings, row=max(len(identity), 1 + len(place), 2))
    cursor_mm = scene.viewpoint.cursor_mm
    values = (captions.value(each, each.volume.value_at(cursor_mm)) for each in shown)
    readout = " · ".join(filter(None, values)) if context.state.exam else ""
    aside = "" if has_heat else _where_heat_is(scene)
    legend.bottom_left([aside, match, aligned, readout, window])
    legend.letters(scene.viewport.plane.facing)
    legend.scale_bar(scene.viewport.mm_per_px)
    _draw_rail(pane, legend, scene)
    if not has_image:
        legend.message("This series does not reach the cursor. Scroll here to return to it.")
    elif has_heat:
        legend.colour_bar(ATTENTION, "Where the model looked", "least", "most")
    elif overlay:
        windowing, name = context.windowing(overlay), overlay.volume.unit or overlay.volume.label
        ends = format_value(windowing.low), format_value(windowing.high)
        return legend.colour_bar(overlay.palette, name, *ends)
    return QRectF()


def _draw_rail(pane: ImagePane, legend: Legend, scene: Scene) -> None:
    def share(point_mm: Point) -> float:
        return min(max(slices.number_at(point_mm) / (slices.count - 1), 0), 1)

    slices, state = scene.slices, pane.context.state
    if slices.count > 1 and state.exam:
        is_marked = scene.has_findings and pane.context.display.outlines
        lesions = state.findings.lesions if is_marked else ()
        ticks = [(share(each.point_mm), each.colour) for each in lesions if not each.overlay]
        legend.rail(share(scene.viewpoint.cursor_mm), ticks)


def _where_heat_is(scene: Scene) -> str:
    """A model that cuts its patch before registration can see a neighbouring slice."""
    if scene.heat_map is None or not scene.slices.acquired:
        return ""
    return f"Heat map on slice {scene.slices.number_at(scene.heat_map.grid.centre_mm) + 1}"


def _place(pane: ImagePane, scene: Scene) -> list[str]:
    if pane.context.state.exam is None:
        return ["Loading…"]
    slices = scene.slices
    if not slices.acquired:
        return [f"{pane.view.plane.capitalize()} reformat"]
    point_mm = scene.viewport.plane.nearest_mm(scene.viewpoint.cursor_mm)
    place = f"{pane.view.plane.capitalize() or 'Slice'} {slices.number_at(point_mm) + 1}"
    return [f"{place} of {slices.count}", *filter(None, [_image(scene.layer, point_mm)])]


def _image(layer: Layer, point_mm: Point) -> str:
    """The series and image number, as the report cites them."""
    stack, grid = layer.stack, layer.volume.grid
    if not (stack and layer.study and stack.grid.shape == grid.shape):
        return ""
    image = stack.image_at(stack.grid.to_patient(grid.to_index(point_mm)))
    number = layer.study.series_of(stack.ref).number
    return f"Series {number}, {image}" if image and number is not None else ""
