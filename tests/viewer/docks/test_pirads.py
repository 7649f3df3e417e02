import pytest

from lesionlens.engine.lesions.findings import Ruler
from lesionlens.viewer.docks.pirads import PiradsDock
from lesionlens.viewer.state import Blinding
from tests.support.outlining import start_flows, type_into
from tests.support.scenes import prostate_exam


@pytest.fixture
def dock(state, jobs, qtbot):
    start_flows(state, jobs)
    dock = PiradsDock(state, jobs)
    qtbot.addWidget(dock)
    state.show(prostate_exam())
    state.click_requested.emit((0.0, 0.0, 0.0))
    return dock


def test_the_category_follows_the_scores(state, dock):
    dock.zone.buttons["peripheral"].click()
    dock.dwi.buttons[3].click()
    assert dock.heading.text() == "No PI-RADS category"
    assert "Score contrast" in dock.reason.text()
    dock.dce.buttons["positive"].click()
    assert dock.heading.text() == "PI-RADS 4 (high)"
    assert not state.selected.provisional
    dock.dwi.buttons[3].click()
    assert state.selected.pirads.dwi is None
    state.undo()
    assert dock.dwi.buttons[3].isChecked()


def test_size_turns_a_4_into_a_5_and_the_readers_own_counts_first(state, dock, qtbot):
    state.begin(None)
    state.show(prostate_exam(radius_mm=9))
    state.click_requested.emit((0.0, 0.0, 0.0))
    dock.zone.buttons["transition"].click()
    dock.t2.buttons[4].click()
    assert "PI-RADS 5" in dock.heading.text()
    assert "its outline measures" in dock.reason.text()
    type_into(qtbot, dock.size_mm, "14")
    assert "PI-RADS 4" in dock.heading.text()
    type_into(qtbot, dock.size_mm, "")
    assert "PI-RADS 5" in dock.heading.text()


@pytest.mark.parametrize(
    ("text", "value"), [("12.5", 12.5), ("12,5", 12.5), (",5", 0.5), ("0", None), ("1x2", 12)]
)
def test_numbers_as_users_type_them(state, dock, qtbot, text, value):
    type_into(qtbot, dock.size_mm, "7")
    type_into(qtbot, dock.size_mm, text)
    assert state.selected.pirads.diameter_mm == value
    state.undo()
    assert dock.size_mm.value is None


@pytest.mark.parametrize("first", ["score", "model"])
def test_the_record_of_what_came_first_survives_undo(state, dock, first):
    dock.zone.buttons["peripheral"].click()
    if first == "model":
        state.note_first(state.selected_id, "model")
    dock.dwi.buttons[4].click()
    state.undo()
    assert state.selected.came_first == first


def test_the_index_lesion_follows_the_scores_until_the_reader_chooses(state, dock):
    assert not dock.index.isChecked()
    dock.zone.buttons["peripheral"].click()
    dock.dwi.buttons[4].click()
    assert (dock.index.isChecked(), state.findings.index_lesion_id) == (True, None)
    dock.dwi.buttons[2].click()
    dock.index.click()
    assert state.findings.index_lesion_id == state.selected_id
    state.delete_selected()
    assert state.findings.index_lesion_id is None


def test_a_ruler_across_the_lesion_gives_its_size_and_one_elsewhere_does_not(state, dock):
    elsewhere, across = Ruler((-20, 20, 0), (20, 20, 0)), Ruler((-8, 0, 0), (8.04, 0, 0))
    state.edit(state.findings.with_ruler(elsewhere), "ruler")
    dock.ruler.click()
    assert (state.selected.pirads, "No ruler" in dock.reason.text()) == (None, True)
    state.edit(state.findings.with_ruler(across).with_ruler(elsewhere), "rulers")
    dock.ruler.click()
    assert state.selected.pirads.diameter_mm == 16


def test_a_side_that_the_lesion_is_not_on_is_not_taken(state, dock):
    state.click_requested.emit((-16.0, 0.0, 0.0))
    for side in ("left", "midline"):
        dock.side.buttons[side].click()
        assert (dock.side.value, state.selected.pirads) == (None, None)
        assert "patient's right" in dock.reason.text()
    dock.side.buttons["right"].click()
    assert state.selected.pirads.side == "right"


def test_a_sitting_takes_no_scores_since_it_keeps_none(state, dock):
    state.blinding = Blinding()
    dock.zone.buttons["peripheral"].click()
    assert state.selected.pirads is None
