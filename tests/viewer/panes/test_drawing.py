from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import QSize
from PySide6.QtGui import QColor

from lesionlens.engine.imaging.exam import Alignment
from lesionlens.engine.imaging.identity import Patient
from lesionlens.engine.imaging.study import Study
from lesionlens.engine.imaging.volume import Volume
from lesionlens.engine.lesions.findings import Findings
from lesionlens.engine.lesions.lesion import Lesion
from lesionlens.engine.lesions.outline_settings import OutlineSettings
from lesionlens.viewer.panes import captions
from lesionlens.viewer.panes.layouts import Layout
from lesionlens.viewer.panes.legend import RAIL_PX
from lesionlens.viewer.panes.tiling import tile
from lesionlens.viewer.state import Blinding
from tests.support.panes import (
    SPOT_MM,
    ball,
    centred,
    colour_at,
    pet_exam,
    pixels,
    prostate_exam,
    run,
    wheel,
)

AWAY_MM = (15.0, -15.0, 3.0)
MAGENTA = "#ff00ff"


@pytest.fixture
def prostate(area, state):
    state.show(prostate_exam())
    state.cursor_mm = SPOT_MM
    return area.panes


def is_grey(colour):
    return np.ptp(colour) == 0


def inked_mm(pane, colour=MAGENTA):
    """(n, 3): the places where a pane shows a colour."""
    close = np.abs(pixels(pane)[:, :-RAIL_PX] - QColor(colour).getRgb()[:3]).max(axis=-1) < 110
    viewport = pane.scene.viewport
    return np.array([viewport.to_patient(x + 0.5, y + 0.5) for y, x in np.argwhere(close)])


def test_the_prostate_opens_on_the_field_of_view_of_t2(prostate):
    assert [pane.layer.volume.label for pane in prostate] == ["T2", "DWI b1400", "ADC"]
    for pane in prostate:
        assert pane.scene.viewport.mm_per_px * min(pane.width(), pane.height()) == pytest.approx(80)


def test_pet_is_inverted_and_fused_in_colour_on_the_third_pane_only(area, state):
    state.show(pet_exam())
    state.cursor_mm = SPOT_MM
    ct, pet, fusion, _ = area.panes
    assert colour_at(pet, SPOT_MM).max() < 10 < 240 < colour_at(pet, AWAY_MM).min()
    assert is_grey(colour_at(ct, SPOT_MM))
    assert not is_grey(colour_at(fusion, SPOT_MM))
    area.toolbar.opacity.setValue(0)
    assert is_grey(colour_at(fusion, SPOT_MM))


def test_the_adc_overlay_tints_restricted_diffusion_but_not_the_background(area, state, prostate):
    run(area, "ADC in colour")
    assert not is_grey(colour_at(prostate[0], SPOT_MM))
    assert is_grey(colour_at(prostate[0], AWAY_MM))
    adc = state.exam.volumes["adc"]
    blank = replace(adc, data=np.zeros_like(adc.data))
    state.show(replace(state.exam, volumes={**state.exam.volumes, "adc": blank}))
    assert is_grey(colour_at(prostate[0], SPOT_MM))


def test_registration_moves_the_image_and_can_be_switched_off(state, prostate):
    rigid = np.eye(4)
    rigid[:2, 3] = np.subtract(AWAY_MM, SPOT_MM)[:2]
    state.show(prostate_exam(alignment=Alignment(("adc", "dwi"), rigid, 35, 0)))
    assert colour_at(prostate[1], AWAY_MM)[0] > 200 > 50 > colour_at(prostate[1], SPOT_MM)[0]
    state.show(replace(state.exam, alignment=None))
    assert colour_at(prostate[1], SPOT_MM)[0] > 200


def test_a_series_that_does_not_reach_the_cursor_shows_no_other_slice(state, prostate):
    state.cursor_mm = (*SPOT_MM[:2], 60.0)
    assert colour_at(prostate[2], AWAY_MM).max() == 0
    wheel(prostate[2], -1)
    assert state.cursor_mm[2] == 12
    assert colour_at(prostate[2], AWAY_MM).min() > 100


def test_a_lesion_is_outlined_or_filled_on_every_series_and_only_on_its_slices(
    area, state, prostate
):
    mask = ball(centred((41, 90, 90), (1.0, 0.5, 0.5))).trimmed()
    state.restore(Findings(lesions=(Lesion(point_mm=SPOT_MM, mask=mask, colour=MAGENTA, name=""),)))
    for pane in prostate:
        assert np.linalg.norm(inked_mm(pane) - SPOT_MM, axis=1) == pytest.approx(6, abs=0.7)
        assert is_grey(colour_at(pane, SPOT_MM))
    run(area, "Fill the lesions")
    assert not any(is_grey(colour_at(pane, SPOT_MM)) for pane in prostate)
    wheel(prostate[0], -3)
    assert not any(len(inked_mm(pane)) for pane in prostate)


def test_a_provisional_lesion_is_dashed_and_one_without_a_mask_is_a_ring(state, prostate):
    lesion = Lesion(point_mm=SPOT_MM, colour=MAGENTA, name="")
    state.restore(Findings(lesions=(lesion,)))
    solid = inked_mm(prostate[0])
    assert solid.mean(axis=0) == pytest.approx(SPOT_MM, abs=0.3)
    state.restore(Findings(lesions=(replace(lesion, provisional=True),)))
    assert 0.4 < len(inked_mm(prostate[0])) / len(solid) < 0.95


def test_the_cursor_keeps_off_a_large_lesion(area, state, prostate):
    t2 = prostate[0]
    area.context.display.outlines = False
    bare = pixels(t2)
    area.context.display.outlines = True
    mask = ball(t2.layer.volume.grid, radius_mm=20)
    state.restore(Findings(lesions=(Lesion(point_mm=SPOT_MM, mask=mask),)))
    changed = np.argwhere((pixels(t2) != bare).any(axis=-1))
    drawn_mm = np.array([t2.scene.viewport.to_patient(x, y) for y, x in changed[::5]])
    assert np.linalg.norm(drawn_mm - SPOT_MM, axis=1).min() > 18


def test_the_box_of_a_leak_and_a_reference_sphere_have_their_true_size(area, state):
    state.show(pet_exam())
    area.pane_grid.choose(Layout.SINGLE)
    state.cursor_mm = (-40.0, -40.0, 9.0)
    lesion = Lesion(point_mm=(0, 0, 0), colour=MAGENTA, settings=OutlineSettings(box_mm=40))
    state.restore(Findings(lesions=(lesion,)).with_sphere("liver", (0.0, 35.0, 0.0)))
    (pane,) = area.panes
    assert np.abs(inked_mm(pane)[:, :2]).max(axis=1) == pytest.approx(20, abs=0.4)
    area.context.display.overlay = None
    green = pixels(pane)
    rows = np.flatnonzero((green[..., 1] - green[..., 0] > 80)[:, pane.width() // 2])
    assert np.ptp(rows) * pane.scene.viewport.mm_per_px == pytest.approx(24, abs=0.6)


def test_a_heat_map_lies_on_the_pane_of_its_role_only(state, prostate):
    grid = centred((1, 16, 16), (3.0, 0.5, 0.5))
    grid = replace(grid, origin_mm=tuple(np.add(grid.origin_mm, AWAY_MM)))
    state.heat_maps = {"adc": Volume(np.ones(grid.shape, dtype=np.float32), grid)}
    assert [is_grey(colour_at(pane, AWAY_MM)) for pane in prostate] == [True, True, False]
    assert is_grey(colour_at(prostate[2], SPOT_MM))
    wheel(prostate[2], 1)
    assert is_grey(colour_at(prostate[2], AWAY_MM))


def test_identity_is_shown_unless_hidden_and_a_phantom_says_so(area, state):
    def corner(study):
        state.begin(study)
        state.show(prostate_exam())
        return captions.identity(area.context, area.panes[0].layer)

    study = Study("1.2", Patient("007", "Doe, Jane"), "2020-01-31")
    assert corner(study) == ["Doe, Jane", "007", "2020-01-31"]
    named = pixels(area.panes[0])
    state.hide_identity = True
    assert corner(study) == ["Patient 1"]
    assert (pixels(area.panes[0]) != named).any()
    state.hide_identity, state.blinding = False, Blinding()
    assert corner(study) == ["This case"]
    assert corner(replace(study, phantom=True)) == ["PHANTOM"]


@pytest.mark.parametrize("count", [1, 2, 3, 4])
@pytest.mark.parametrize("size", [QSize(640, 570), QSize(1900, 700), QSize(500, 1000)])
def test_panes_fill_the_area_without_overlap_and_stay_large(count, size):
    cells = tile(count, size)
    assert not any(a.intersects(b) for i, a in enumerate(cells) for b in cells[:i])
    assert sum(c.width() * c.height() for c in cells) > 0.98 * size.width() * size.height()
    assert min(min(c.width(), c.height()) for c in cells) >= 249


def test_three_panes_form_a_row_where_there_is_room_or_on_request():
    assert {cell.top() for cell in tile(3, QSize(1900, 900))} == {0}
    assert {cell.top() for cell in tile(3, QSize(640, 570))} != {0}
    assert {cell.top() for cell in tile(3, QSize(640, 570), in_a_row=True)} == {0}
