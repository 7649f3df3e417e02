"""The reader's windows and zoom, for the report's key images."""

from lesionlens.engine.exports.viewing import Viewing
from lesionlens.engine.imaging import Role
from lesionlens.viewer.panes.context import PaneContext
from lesionlens.viewer.panes.layouts import LayerKey

_ZOOMED = 1.05


def viewing_of(context: PaneContext) -> Viewing:
    """Only what the reader set or zoomed to: a whole body in soft tissue would hide a nodule."""
    exam, display, viewpoint = context.state.exam, context.display, context.navigator.own
    if exam is None:
        return Viewing()
    shown = exam.volumes.keys() - {Role.DCE}
    layers = {role: context.layer_cache.layer(LayerKey(role)) for role in shown}
    windows = {
        role: display.windowing[layer.scale]
        for role, layer in layers.items()
        # A DWI pane may show another b-value than the report does.
        if layer
        and layer.scale in display.windowing
        and layer.volume.data is exam.volumes[role].data
    }
    if viewpoint.zoom < _ZOOMED:
        return Viewing(windows=windows)
    grid = exam.reference.grid
    side_mm = min(grid.shape[axis] * grid.spacing_mm[axis] for axis in (1, 2))
    return Viewing(
        windows=windows, centre_mm=viewpoint.centre_mm, width_mm=side_mm / viewpoint.zoom
    )
