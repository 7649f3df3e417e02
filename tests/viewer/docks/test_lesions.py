import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLineEdit

from lesionlens.engine.imaging.files.formats import write_volume
from lesionlens.viewer.docks.lesions import LesionsDock
from lesionlens.viewer.docks.uptake import Uptake
from lesionlens.viewer.session import Result
from lesionlens.viewer.state import Blinding
from tests.support.mask_files import write_seg
from tests.support.outlining import start_flows, type_into
from tests.support.scenes import HOT_MM, PET_GRID, WARM_MM, pet_exam, prostate_exam
from tests.support.work import give


@pytest.fixture
def dock(state, jobs, qtbot):
    start_flows(state, jobs)
    state.show(pet_exam())
    state.click_requested.emit(HOT_MM)
    dock = LesionsDock(state, jobs)
    qtbot.addWidget(dock)
    dock.resize(290, 380)
    dock.show()
    return dock


@pytest.fixture
def uptake(state, dock, qtbot):
    uptake = Uptake(state, find_liver=list, parent=None)
    qtbot.addWidget(uptake)
    uptake.show()
    return uptake


def cells(dock, row):
    return [dock.table.topLevelItem(row).text(column) for column in range(4)]


def test_rows_show_the_numbers_and_lead_to_their_lesions(state, dock, uptake, qtbot):
    dock.keep.click()
    state.click_requested.emit(WARM_MM)
    assert [cells(dock, row)[::3] for row in (0, 1)] == [
        ["Lesion 1", "10.00"],
        ["Lesion 2", "5.00"],
    ]
    assert dock.table.currentItem() is dock.table.topLevelItem(1)
    first = dock.table.visualItemRect(dock.table.topLevelItem(0)).center()
    qtbot.mouseClick(dock.table.viewport(), Qt.MouseButton.LeftButton, pos=first)
    assert state.cursor_mm == HOT_MM
    assert dict(dock.facts.lines)["SUVbw"].startswith("max 10.00, peak ")
    assert uptake.total.text().startswith(f"Total MTV {cells(dock, 0)[2]} mL")
    dock.delete.click()
    assert dock.table.topLevelItemCount() == 1


def test_a_drag_of_the_slider_is_one_step(state, dock):
    before, slider = cells(dock, 0), dock.controls.slider
    slider.setSliderDown(True)
    for position in (5, 10, 20):
        slider.setValue(position)
    slider.setSliderDown(False)
    assert dict(dock.facts.lines)["Outline"] == "20% of SUVmax"
    assert dock.controls.rule.currentText() == ""
    assert float(cells(dock, 0)[2]) > float(before[2])
    state.undo()
    assert (cells(dock, 0), slider.value()) == (before, 0)


def test_rule_and_box(state, dock, qtbot):
    dock.controls.rule.activated.emit(dock.controls.rule.findText("SUV 2.5"))
    type_into(qtbot, dock.controls.box, "12")
    assert state.selected.rule == "SUVbw ≥ 2.5, within a 12 mm box"
    dock.controls.boxed.click()
    assert (state.selected.rule, dock.controls.box.text()) == ("SUVbw ≥ 2.5", "")
    dock.controls.boxed.click()
    assert state.selected.settings.box_mm == 30


def test_a_rule_that_finds_nothing_leaves_the_outline_and_the_controls(state, dock, qtbot):
    state.show(pet_exam(scale=0.1))
    with qtbot.waitSignal(state.problem):
        dock.controls.rule.activated.emit(dock.controls.rule.findText("SUV 4.0"))
    assert dock.controls.rule.currentText() == state.selected.rule == "41% of SUVmax"


def test_name_colour_and_pathology(state, dock, qtbot):
    dock.table.topLevelItem(0).setText(0, " <b>Hilum</b> ")
    dock.colours.actions()[2].trigger()
    qtbot.keyClicks(dock.pathology, "EGFR mutant")
    lesion = state.selected
    assert (lesion.name, lesion.colour) == ("<b>Hilum</b>", "#009E73")
    assert (lesion.pathology, lesion.provisional) == ("EGFR mutant", False)
    state.undo()
    assert dock.pathology.text() == ""


def test_a_sphere_takes_the_place_of_the_click_that_aimed_it(state, dock, uptake):
    state.cursor_mm = (-50.0, -45.0, 25.0)
    state.click_requested.emit(state.cursor_mm)
    uptake.place_buttons["liver"].click()
    assert uptake.readings["liver"].text().startswith("SUVbw 0.50 ± 0.00")
    assert state.findings.lesions == ()
    uptake.remove_buttons["liver"].click()
    assert state.findings.spheres == ()


def test_organs_from_a_mask_file_are_pointed_out_and_deleted_at_once(state, dock, uptake, tmp_path):
    dock.keep.click()
    body = np.ones(PET_GRID.shape, dtype=bool)
    state.masks_requested.emit(write_seg(tmp_path / "seg.dcm", [body], PET_GRID))
    assert uptake.doubt.isVisible()
    dock.table.delete_imported.trigger()
    assert [lesion.name for lesion in state.findings.lesions] == ["Lesion 1"]
    assert not uptake.doubt.isVisible()


def test_results_are_shown_only_where_they_may_be(state, dock):
    state.begin(None)
    state.show(prostate_exam())
    state.click_requested.emit((0.0, 0.0, 0.0))
    give(state, state.selected_id, "some-model", Result(error="It needs a CT."))
    assert dock.facts.lines[-1] == ("Model", "some-model: It needs a CT.")
    state.score_first = True
    assert "Model" not in dict(dock.facts.lines)
    state.blinding = Blinding()
    assert not dock.pathology.isVisible()


def test_a_provisional_lesion_is_renamed_in_the_real_window(
    window, open_study, settle, qtbot, tmp_path
):
    write_volume(pet_exam().volume("suv"), tmp_path / "suv.nii")
    open_study(tmp_path / "suv.nii")
    window.state.click_requested.emit(HOT_MM)
    table = window.docks["Lesions"].bring_forward().table
    table.rename()
    editor = table.findChild(QLineEdit)
    qtbot.keyClicks(editor, "Hilum")
    settle()
    qtbot.keyClick(editor, Qt.Key.Key_Return)
    settle()
    assert (window.state.selected.name, window.state.selected.provisional) == ("Hilum", False)
