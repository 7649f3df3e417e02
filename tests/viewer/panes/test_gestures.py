from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QMenu

from lesionlens.engine.lesions.findings import Findings
from lesionlens.engine.lesions.lesion import Lesion
from lesionlens.viewer.state import Tool
from tests.support.panes import (
    ALT,
    CTRL,
    MIDDLE,
    RIGHT,
    SHIFT,
    SPOT_MM,
    ball,
    click,
    double_click,
    drag,
    pet_exam,
    prostate_exam,
    run,
    wheel,
)


@pytest.fixture
def t2(area, state):
    state.show(prostate_exam())
    state.cursor_mm = (0.0, 0.0, SPOT_MM[2])
    return area.panes[0]


@pytest.fixture
def clicks(state):
    points = []
    state.click_requested.connect(points.append)
    return points


def choose(pane, text):
    """Pick an item of the context menu that is open."""
    menu = next(each for each in pane.findChildren(QMenu) if each.isVisible())
    items = [item for each in (menu, *menu.findChildren(QMenu)) for item in each.actions()]
    next(item for item in items if item.text() == text).trigger()
    menu.close()


def test_a_click_in_any_pane_names_the_same_place(area, state, t2, clicks):
    for pane in area.panes:
        click(pane, pane.position_of(SPOT_MM))
        assert clicks[-1] == state.cursor_mm == pytest.approx(SPOT_MM, abs=0.2)
    assert len(clicks) == 3


def test_other_tools_predict_only_with_ctrl(state, t2, clicks):
    state.tool = Tool.CURSOR
    click(t2, t2.position_of(SPOT_MM))
    assert state.cursor_mm == pytest.approx(SPOT_MM, abs=0.2)
    assert not clicks
    state.tool = Tool.BRUSH
    click(t2, t2.position_of(SPOT_MM), modifiers=CTRL)
    assert len(clicks) == 1
    assert not state.findings.lesions


def test_a_click_beside_the_image_marks_nothing(t2, clicks):
    click(t2, QPoint(t2.width() // 2, 5))
    assert not clicks


def test_a_drag_windows_and_never_marks_even_if_it_comes_back(area, state, t2, clicks):
    before, cursor_mm, start = area.context.windowing(t2.layer), state.cursor_mm, t2.rect().center()
    drag(t2, start, start + QPoint(50, 0), start)
    drag(t2, start, start + QPoint(60, 30))
    after = area.context.windowing(t2.layer)
    assert after.width > before.width
    assert after.level > before.level
    assert (clicks, state.cursor_mm) == ([], cursor_mm)


def test_a_double_click_maximises_and_leaves_the_findings_as_they_were(area, state, t2):
    def mark(point_mm):
        state.edit(Findings(lesions=(Lesion(point_mm=point_mm, provisional=True),)), "click")

    state.click_requested.connect(mark)
    click(t2, t2.position_of(SPOT_MM))
    before, selected_id = state.findings, state.selected_id
    double_click(t2, t2.rect().center())
    assert area.panes == [t2]
    assert t2.size() == area.pane_grid.size()
    assert (state.findings, state.selected_id) == (before, selected_id)
    double_click(t2, t2.rect().center())
    assert len(area.panes) == 3
    assert state.findings is before


def test_the_wheel_scrolls_all_panes_and_a_touchpad_adds_up(area, state, t2, qtbot):
    wheel(t2, 2)
    assert [pane.scene.viewport.plane.depth_mm for pane in area.panes] == [9, 9, 9]
    for _ in range(4):
        wheel(t2, -0.25)
    assert state.cursor_mm[2] == 6
    qtbot.keyClick(t2, Qt.Key.Key_PageUp)
    assert state.cursor_mm[2] == 12


@pytest.mark.parametrize("how", [{"button": MIDDLE}, {"modifiers": SHIFT}])
def test_panning_carries_the_image_in_all_panes(area, t2, how):
    start = t2.position_of(SPOT_MM)
    drag(t2, start, start + QPoint(20, 0), start + QPoint(30, -40), **how)
    assert t2.position_of(SPOT_MM) == start + QPoint(30, -40)
    assert len({pane.scene.viewport.centre_mm for pane in area.panes}) == 1


def test_zoom_holds_the_point_under_the_pointer_and_space_resets(area, t2):
    spot, scales = t2.position_of(SPOT_MM), [p.scene.viewport.mm_per_px for p in area.panes]
    under_mm = t2.scene.viewport.to_patient(spot.x(), spot.y())
    wheel(t2, 3, at=spot, modifiers=CTRL)
    drag(t2, spot, spot - QPoint(0, 80), button=RIGHT)
    assert t2.position_of(under_mm) == spot
    assert not t2.findChildren(QMenu)
    closer = np.divide(scales, [pane.scene.viewport.mm_per_px for pane in area.panes])
    assert closer == pytest.approx([1.2**3 * np.exp(0.4)] * 3)
    run(area, "Reset zoom and windows")
    assert [pane.scene.viewport.mm_per_px for pane in area.panes] == scales


def test_going_to_a_lesion_out_of_view_brings_it_into_view(area, state, t2):
    wheel(t2, 10, at=t2.position_of((20, 20, 0)), modifiers=CTRL)
    centre_mm = t2.scene.viewport.centre_mm
    wheel(t2, 1)
    assert t2.scene.viewport.centre_mm[:2] == centre_mm[:2]
    state.go_to(Lesion(point_mm=SPOT_MM))
    assert all(pane.scene.viewport.shows(SPOT_MM) for pane in area.panes)


def test_a_stroke_paints_where_it_went_and_is_one_step(state, t2):
    state.tool = Tool.BRUSH
    drag(t2, *(t2.position_of((x, 7, 3)) for x in (-20, -10, 0, 10)))
    (lesion,) = state.findings.lesions
    low, high = lesion.mask.positions_mm.min(axis=0), lesion.mask.positions_mm.max(axis=0)
    assert [*low, *high] == pytest.approx([-23, 4, 3, 13, 10, 3], abs=0.6)

    state.tool = Tool.ERASER
    click(t2, t2.position_of((-10, 7, 3)))
    assert not state.selected.mask.contains((-10, 7, 3))
    state.undo()
    assert state.selected is lesion
    state.undo()
    assert not state.findings.lesions


def test_the_brush_adds_to_the_selected_lesion_unless_a_new_one_is_begun(area, state, t2):
    state.restore(Findings(lesions=(Lesion(point_mm=SPOT_MM, mask=ball(t2.layer.volume.grid)),)))
    state.tool = Tool.BRUSH
    click(t2, t2.position_of((-5, 7, 3)))
    assert [lesion.mask.contains((-4, 7, 3)) for lesion in state.findings.lesions] == [True]
    run(area, "Paint a new lesion")
    click(t2, t2.position_of((20, 20, 3)))
    assert len(state.findings.lesions) == 2


def test_a_ruler_is_drawn_adjusted_and_deleted(state, t2):
    state.tool = Tool.RULER
    start, end, further = (t2.position_of(p) for p in ((0, 0, 3), (18, 24, 3), (0, 35, 3)))
    drag(t2, start, end)
    assert state.findings.rulers[0].length_mm == pytest.approx(30, abs=0.3)
    drag(t2, end, further)
    assert [ruler.length_mm for ruler in state.findings.rulers] == pytest.approx([35], abs=0.3)
    click(t2, t2.position_of((0, 20, 3)), button=RIGHT)
    choose(t2, "Delete this ruler")
    assert not state.findings.rulers


def test_the_context_menu_changes_a_panes_series_and_plane(t2):
    for text in ("ADC", "Coronal"):
        click(t2, t2.rect().center(), button=RIGHT)
        choose(t2, text)
    assert t2.layer.volume.label == "ADC"
    assert t2.scene.viewport.plane.facing.letters == ("R", "H", "L", "F")


def test_fusion_pet_and_mip_share_one_scale_that_starts_at_zero(area, state):
    state.show(pet_exam())
    ct, pet, fusion, mip = area.panes
    before, start = area.context.windowing(ct.layer), fusion.rect().center()
    drag(fusion, start, start + QPoint(90, 20), modifiers=ALT)
    windowing = area.context.windowing(fusion.scene.overlay)
    assert windowing.low == 0
    assert windowing.high > 5
    assert area.context.windowing(pet.layer) == area.context.windowing(mip.layer) == windowing
    assert area.context.windowing(ct.layer) == before


def test_a_discarded_mip_starts_no_job_that_would_outlive_it(area, state):
    state.show(pet_exam())
    discarded = area.panes[-1]
    state.show(prostate_exam())
    before = discarded._volume
    state.show(pet_exam(at_mm=(0, 0, 0)))
    assert discarded._volume is before and area.panes[-1].viewport


def test_a_click_on_the_turned_mip_jumps_to_the_lesion(area, state, clicks):
    state.show(pet_exam())
    lesion = Lesion(point_mm=SPOT_MM, mask=ball(state.exam.volumes["suv"].grid))
    state.restore(Findings(lesions=(replace(lesion, id="other", mask=None), lesion)))
    mip = area.panes[-1]
    wheel(mip, 5)
    assert mip.angle == 5
    click(mip, QPoint(*mip.viewport.to_screen(SPOT_MM).round().astype(int)))
    assert state.exam.volumes["suv"].value_at(state.cursor_mm) == 9
    assert (state.selected_id, clicks) == (lesion.id, [])


def test_digits_are_the_presets_of_the_pane_last_pointed_at(area, state):
    state.show(pet_exam())
    ct, pet = area.panes[:2]
    run(area, "Window preset 2")
    pet.pointed_at.emit(pet)
    run(area, "Window preset 4")
    windowing = area.context.windowing(ct.layer)
    assert (windowing.level, windowing.width, area.context.windowing(pet.layer).high) == (
        -600,
        1500,
        10,
    )


def test_del_takes_the_selected_ruler_and_leaves_the_lesion(state, t2):
    lesion = state.findings.new_lesion((0, 0, 3))
    state.edit(state.findings.with_lesion(lesion), "mark")
    state.tool = Tool.RULER
    drag(t2, t2.position_of((0, 0, 3)), t2.position_of((18, 24, 3)))
    state.delete_selected()
    assert (state.findings.rulers, state.findings.lesions) == ((), (lesion,))
    state.undo()
    state.go_to(lesion)
    assert state.selected_ruler is None
    click(t2, t2.position_of((9, 12, 3)))
    state.delete_selected()
    assert (state.findings.rulers, state.findings.lesions) == ((), (lesion,))
