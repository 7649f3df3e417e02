"""Values, outlines and clicks are where they belong, however the voxels lie in the patient."""

import itertools
import uuid

import numpy as np
import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from PySide6.QtCore import QPoint, QPointF

from lesionlens.engine.imaging.exam import Exam
from lesionlens.engine.imaging.geometry import Grid, as_point
from lesionlens.engine.imaging.study import Study
from lesionlens.engine.imaging.volume import Mask, Volume
from lesionlens.engine.imaging.windowing import Windowing
from lesionlens.viewer.panes.layouts import LayerKey, PaneSpec
from lesionlens.viewer.panes.mip import ANGLES, hottest_behind, turning_projections
from lesionlens.viewer.panes.outlines import outline_of
from lesionlens.viewer.panes.picture import placement
from lesionlens.viewer.panes.projection import FACINGS, Facing, Plane, Viewport
from lesionlens.viewer.panes.sections import Slices, cut_volume, plane_at
from tests.support.panes import ball, centred, click, grids, pixels, positions_mm

planes = st.sampled_from(["", *FACINGS])
nearby_mm = st.tuples(*[st.floats(-4, 4)] * 3)
seeds = st.integers(0, 99)


def facing_for(grid, plane):
    return FACINGS[plane] if plane else Facing.of(grid)


@given(grids())
def test_no_series_is_mirrored_or_upside_down(grid):
    facing = Facing.of(grid)
    usual = max(FACINGS.values(), key=lambda each: each.normal @ facing.normal)
    assert abs(facing.normal @ grid.axes[0]) == pytest.approx(1)
    assert np.dot(facing.right, usual.right) > 0.5
    assert np.dot(facing.down, usual.down) > 0.5


def test_the_letters_name_the_sides_of_the_patient():
    assert FACINGS["axial"].letters == ("R", "A", "L", "P")
    assert FACINGS["coronal"].letters == ("R", "H", "L", "F")
    assert FACINGS["sagittal"].letters == ("A", "H", "P", "F")
    assert Facing((1.0, 0.0, 0.0), (0.0, 0.8, -0.6)).letters == ("R", "AH", "L", "PF")


def test_the_patients_right_and_front_are_at_the_top_left():
    viewport = Viewport(Plane(FACINGS["axial"], 7.0), (0.0, 0.0, 0.0), 0.5, (200, 100))
    assert viewport.to_patient(0, 0) == (-50, -25, 7)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(grid=grids(), plane=planes, offset_mm=nearby_mm, seed=seeds)
def test_each_pixel_shows_the_place_that_a_click_on_it_names(
    area, state, grid, plane, offset_mm, seed
):
    # The value is a ramp through the patient, which interpolation keeps exactly.
    random = np.random.default_rng(seed)
    slope = random.normal(size=3)
    slope /= np.linalg.norm(slope)
    ramp = ((positions_mm(grid) - grid.centre_mm) @ slope).astype(np.float32)
    windowing, pictures = Windowing.around(np.dot(offset_mm, slope), 28), []
    # Qt's interpolation darkens by a few grey levels, which the ramp's mirror image cancels.
    for values in (2 * windowing.level - ramp, ramp):
        state.begin(Study(str(uuid.uuid4())))
        state.show(Exam({"image": Volume(values.astype(np.float32), grid)}))
        state.cursor_mm = as_point(np.add(grid.centre_mm, offset_mm))
        (pane,) = area.panes
        pane.view_requested.emit(pane, PaneSpec(LayerKey("image"), plane))
        area.context.display.outlines = False
        area.context.set_windowing(pane.layer, windowing)
        pictures.append(pixels(pane)[..., 0])

    for x, y in pane.rect().center().toTuple() + random.integers(-45, 45, (3, 2)):
        click(pane, QPointF(x + 0.5, y + 0.5))
        shown_mm = windowing.level + (pictures[1][y, x] - pictures[0][y, x]) / 510 * windowing.width
        assert shown_mm == pytest.approx(
            np.subtract(state.cursor_mm, grid.centre_mm) @ slope, abs=0.25
        )
        assert (pane.position_of(state.cursor_mm) - QPoint(x, y)).manhattanLength() <= 2


@given(grids(), nearby_mm, seeds)
def test_the_slice_shown_holds_the_voxel_that_is_read_out(grid, offset_mm, seed):
    volume = Volume(np.random.default_rng(seed).random(grid.shape, dtype=np.float32), grid)
    cursor_mm = as_point(np.add(grid.centre_mm, offset_mm) + 1e-3)
    plane = plane_at(grid, Facing.of(grid), cursor_mm)
    section = cut_volume(volume, plane)
    assert np.shares_memory(section.data, volume.data)
    assert section.value_at(plane.nearest_mm(cursor_mm)) == volume.value_at(cursor_mm)


@given(grids(), planes)
def test_scrolling_visits_every_slice_once_and_stops_at_the_last(grid, plane):
    slices = Slices.of(grid, facing_for(grid, plane))
    cursor_mm, numbers = slices.stepped(grid.centre_mm, -999), []
    for _ in range(slices.count + 1):
        numbers.append(slices.number_at(cursor_mm))
        cursor_mm = slices.stepped(cursor_mm, 1)
    assert numbers == [*range(slices.count), slices.count - 1]
    assert plane or slices.count == grid.shape[0]


@settings(max_examples=25, phases=[Phase.generate])
@given(grids(), grids(), planes, nearby_mm)
def test_an_outline_encloses_its_mask_on_any_other_grid(grid, shown, plane, offset_mm):
    centre_mm = as_point(np.add(grid.centre_mm, offset_mm))
    shell = Mask(ball(grid, centre_mm, 13).data & ~ball(grid, centre_mm, 5).data, grid).trimmed()
    viewport = Viewport(
        Plane.through(centre_mm, facing_for(shown, plane)), centre_mm, 0.1, (300, 300)
    )
    outline = outline_of(shell, viewport.plane)
    path = placement(outline.grid, viewport).map(outline.path)
    # Within a quarter of a voxel of the edge, either answer is right.
    jitter_mm = list(itertools.product((-0.25, 0.25), repeat=3)) @ grid.steps_mm
    for x, y in np.random.default_rng(0).uniform(0, 300, (40, 2)):
        answers = {shell.contains(point_mm) for point_mm in jitter_mm + viewport.to_patient(x, y)}
        assert path.contains(QPointF(x, y)) in answers


def test_an_outline_runs_along_the_faces_of_its_voxels():
    mask = Mask(np.ones((1, 2, 3), dtype=bool), Grid((1, 2, 3), (3.0, 2.0, 1.0)))
    viewport = Viewport(Plane(FACINGS["axial"], 0), (0.0, 0.0, 0.0), 1, (0, 0))
    outline = outline_of(mask, viewport.plane)
    box = placement(outline.grid, viewport).map(outline.path).boundingRect()
    assert box.getCoords() == pytest.approx((-0.5, -1, 2.5, 3))
    assert outline_of(mask, Plane(FACINGS["axial"], 1.6)) is None


@given(seeds, st.floats(0.2, 0.8))
def test_an_outline_holds_just_the_voxels_of_a_speckled_mask(seed, share):
    data = np.random.default_rng(seed).random((1, 9, 12)) < share
    data[0, 0, 0] = True
    path = outline_of(Mask(data, Grid(data.shape)), Plane(FACINGS["axial"], 0)).path
    held = [[path.contains(QPointF(column, row)) for column in range(12)] for row in range(9)]
    assert held == data[0].tolist()


def test_an_oblique_cut_invents_nothing_beyond_the_volume():
    tilted = ((0.0, -0.6, 0.8), (0.0, 0.8, 0.6), (1.0, 0.0, 0.0))
    grid = Grid((4, 40, 40), (3.0, 1.0, 1.0), axes=tilted)
    volume = Volume(np.ones(grid.shape, dtype=np.float32), grid)
    section = cut_volume(volume, Plane.through(grid.centre_mm, FACINGS["axial"]))
    assert section.value_at(grid.centre_mm) == 1
    assert section.value_at(np.add(grid.centre_mm, (0, 9, 0))) == 1
    assert section.value_at(np.add(grid.centre_mm, (0, 11, 0))) != 1
    assert cut_volume(volume, Plane(FACINGS["axial"], 80)) is None


@settings(max_examples=12)
@given(grids(), nearby_mm, st.integers(0, ANGLES - 1))
def test_the_mip_shows_a_hot_voxel_where_it_is_and_a_click_finds_it(grid, offset_mm, angle):
    data = np.zeros(grid.shape, dtype=np.float32)
    voxel = grid.voxel_at(grid.centre_mm + 4 * np.array(offset_mm) / 1.5)
    data[voxel] = 9
    volume, hot_mm = Volume(data, grid), grid.to_patient(voxel)
    projection = turning_projections(volume)[angle]
    image, facing = projection.image, projection.facing
    seen_mm = image.grid.to_patient(np.argwhere(image.data == 9)[0])
    assert np.abs(facing.axes @ (seen_mm - hot_mm)).max() <= max(grid.spacing_mm) / 2 + 1e-6
    assert hottest_behind(volume, facing, as_point(seen_mm)) == pytest.approx(hot_mm)


def test_the_mip_begins_at_the_front_and_turns_all_the_way_round():
    grid = centred((4, 6, 8), (4.0, 4.0, 4.0))
    projections = turning_projections(Volume(np.ones(grid.shape, dtype=np.float32), grid))
    lefts = [each.facing.letters[0] for each in projections[:: ANGLES // 4]]
    assert lefts in (list("RALP"), list("RPLA"))
    assert {each.facing.letters[1] for each in projections} == {"H"}
