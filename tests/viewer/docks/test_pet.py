from dataclasses import replace
from datetime import timedelta

import pytest

from lesionlens.engine.imaging.pet.header import SUV_KINDS, SuvInputs
from lesionlens.engine.imaging.pet.suv import suv_of_study
from lesionlens.engine.imaging.roles.assignment import choose
from lesionlens.engine.imaging.scanning import scan
from lesionlens.engine.imaging.study import Choices
from lesionlens.viewer.docks.pet import PetDock
from lesionlens.viewer.state import Blinding
from tests.support.outlining import type_into
from tests.support.windows import visible_text


@pytest.fixture(scope="module")
def lung(lung_phantom):
    return scan(lung_phantom.folder).studies[0]


@pytest.fixture
def dock(qtbot, state, jobs, lung):
    dock = PetDock(state, jobs)
    qtbot.addWidget(dock)
    dock.show()
    state.begin(lung)
    return dock


def test_tracer_uptake_time_and_reconstruction_are_shown(dock, state, lung):
    header, suv = lung.series_of(lung.pet_ref).pet, suv_of_study(lung)
    for fact in (header.tracer, header.reconstruction, f"{suv.uptake_min:.0f} min"):
        assert fact
        assert fact in dock.about.text()
    state.begin(None)
    assert visible_text(dock) == "No PET is open."


@pytest.mark.parametrize("text", ["82.5", "82,5", " 82.5 KG"])
def test_a_weight_is_read_as_people_type_it(dock, state, qtbot, text):
    type_into(qtbot, dock.fields["weight_kg"], text)
    assert state.choices.suv.edits == SuvInputs(weight_kg=82.5)
    assert "Edited: weight" in dock.notes.text()
    type_into(qtbot, dock.fields["weight_kg"], "")
    assert state.choices == Choices()


@pytest.mark.parametrize(
    ("key", "text"),
    [
        ("weight_kg", "heavy"),
        ("weight_kg", "nan"),
        ("height_cm", "1.80"),
        ("dose_mbq", "370000000"),
        ("dose_mbq", "1,100"),
        ("injected", "25:00"),
        ("injected", "10"),
        ("injected", "05/06/2024 10:00"),
    ],
)
def test_a_doubtful_value_is_refused_with_the_reason(dock, state, qtbot, key, text):
    before = dock.fields[key].text()
    type_into(qtbot, dock.fields[key], text)
    assert (state.choices, dock.fields[key].text()) == (Choices(), before)
    assert dock.problem.text().startswith("Not changed.")


def test_leaving_a_field_is_no_correction(dock, state):
    for field in dock.fields.values():
        field.editingFinished.emit()
    assert state.choices == Choices()


def test_a_bare_time_is_taken_near_the_scan_even_across_midnight(dock, state, qtbot):
    type_into(qtbot, dock.fields["scan_start"], "2024-06-01 00:20")
    type_into(qtbot, dock.fields["injected"], "23:30")
    edits = state.choices.suv.edits
    assert edits.scan_start - edits.injected == timedelta(minutes=50)
    assert "50 min" in dock.about.text()
    state.hide_identity = True
    assert dock.fields["injected"].text() == "23:30:00"
    dock.revert.click()
    assert state.choices == Choices()


def test_a_missing_weight_can_be_typed_to_get_an_suv(dock, state, qtbot, lung):
    series = [replace(s, pet=s.pet and replace(s.pet, weight_kg=None)) for s in lung.series]
    state.begin(choose(replace(lung, series=tuple(series)), Choices()))
    assert "weight is missing" in dock.problem.text()
    type_into(qtbot, dock.fields["weight_kg"], "70")
    assert "suv" in state.study.roles
    assert not dock.problem.isVisible()


def test_a_sitting_shows_nothing_of_the_patient_and_allows_no_change(dock, state):
    state.blinding = Blinding()
    assert not any(each.isVisible() for each in (dock.kind, dock.sex, *dock.fields.values()))


def test_every_suv_in_the_window_follows_a_correction(
    window, open_study, settle, qtbot, lung_phantom
):
    point_mm = lung_phantom.lesions[0].centre_mm
    before = open_study(lung_phantom.folder).volumes["suv"].value_at(point_mm)
    dock, pane = window.dock("PET"), window.panes.panes[1]
    type_into(
        qtbot, dock.fields["dose_mbq"], str(2 * suv_of_study(window.state.study).inputs.dose_mbq)
    )
    settle()
    assert pane.layer.volume.value_at(point_mm) == pytest.approx(before / 2)
    assert "edited" in pane.layer.volume.label
    dock.kind.activated.emit(list(SUV_KINDS).index("lbm"))
    settle()
    assert pane.layer.volume.unit == "SUVlbm"
    assert pane.layer.volume.value_at(point_mm) < before / 2
