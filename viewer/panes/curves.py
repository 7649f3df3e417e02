"""Which enhancement curves the panes plot: the selected lesion's, the gland's and the cursor's."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import partial

from lesionlens.engine.imaging import Mask, Point
from lesionlens.engine.imaging.contrast.enhancement import Curve, Region, curve_of
from lesionlens.viewer import theme
from lesionlens.viewer.panes.contrast import Reading
from lesionlens.viewer.panes.marks import GLAND_COLOUR
from lesionlens.viewer.panes.pane import Pane

_CURSOR_MM = 5
"""The width of the ball around the cursor. One voxel's curve is mostly noise."""


@dataclass(frozen=True)
class Trace:
    name: str
    colour: str
    curve: Curve
    dashed: bool = False


def traces(pane: Pane, reading: Reading, *, with_cursor: bool) -> tuple[Trace, ...]:
    """The cursor's is there in any case while no outline is selected. A sitting has no other."""

    def add(
        name: str, colour: str, key: Hashable, region: Callable[[], Region], *, dashed: bool = False
    ) -> None:
        def curve() -> Curve | None:
            return curve_of(reading.phases, region(), reading.timing)

        if made := pane.cached((reading, "curve", key), curve):
            found.append(Trace(name, colour, made, dashed))

    state, found = pane.context.state, list[Trace]()
    lesion, grid = None if state.blinding else state.selected, reading.phases.grid
    if lesion and lesion.mask:
        add(lesion.name, lesion.colour, lesion.mask, partial(Region.of, lesion.mask, grid))
    if state.cursor_mm and (with_cursor or not (lesion and lesion.mask)):
        ball = partial(_ball, reading, state.cursor_mm)
        add("At cursor", theme.TEXT, grid.voxel_at(state.cursor_mm), ball)
    if (gland := reading.gland_region) and not state.blinding:
        lesions = (each for each in state.findings.lesions if each is lesion or not each.overlay)
        masks = tuple(each.mask for each in lesions if each.mask)
        name = "Rest of gland" if masks else "Gland"
        add(name, GLAND_COLOUR, masks, partial(_rest, reading, gland, masks), dashed=True)
    return tuple(found)


def _ball(reading: Reading, point_mm: Point) -> Region:
    return Region.around(point_mm, _CURSOR_MM / 2, reading.phases.grid)


def _rest(reading: Reading, gland: Region, lesions: tuple[Mask, ...]) -> Region:
    return gland.without(Region.of(mask, reading.phases.grid) for mask in lesions)
