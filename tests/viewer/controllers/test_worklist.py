"""The worklist of a folder, in the real window."""

import gc
import weakref
from dataclasses import replace

import pytest

from lesionlens.engine.imaging import Role
from lesionlens.engine.imaging.phantom import write_phantom
from lesionlens.viewer.state import Blinding
from tests.support import dicom
from tests.support.windows import new_window, open_in
from tests.support.worklist import Reader, listed_rows


@pytest.fixture
def patients(tmp_path):
    """Five CT studies, which need no gland."""
    for number in range(1, 6):
        who = {"PatientID": f"ZX{number}", "PatientName": f"Quill{number}^Jo"}
        images = dicom.series(modality="CT", StudyInstanceUID=f"1.2.{number}", **who)
        dicom.save(tmp_path / "all" / str(number), images)
    return tmp_path / "all"


def write_impression(window):
    window.state.edit(replace(window.state.findings, impression="Clear."), "write")


def test_the_keys_and_a_click_go_through_a_folder(window, open_study, patients):
    open_study(patients)
    reader, state, dock = Reader(window), window.state, window.docks["Worklist"].built
    assert dock.isVisible() and dock.summary.text() == "1 of 5 · 0 final"
    reader.press("Ctrl+PgUp")
    assert state.study.patient.id == "ZX1" and "first case" in window.status.notice.text()
    reader.press("Ctrl+PgDown")
    assert state.exam.identity.patient.id == "ZX2"
    reader.click(
        dock.table.viewport(), dock.table.visualRect(dock.table.model().index(3, 0)).center()
    )
    assert state.exam.identity.patient.id == "ZX4"
    reader.press("Ctrl+PgUp")
    assert state.exam.identity.patient.id == "ZX3" and dock.summary.text().startswith("3 of 5")
    reader.press("Ctrl+W")
    assert listed_rows(window) == []


def test_one_patient_is_no_worklist(window, open_study, patients):
    open_study(patients)
    open_study(patients / "1")
    assert listed_rows(window) == []


def test_statuses_follow_the_reading_and_outlast_the_window(qtbot, patients):
    from lesionlens.viewer.controllers.signing import remember_reader

    remember_reader("Dr Reader")
    expected = ["draft", "final", "new", "new", "new"]
    with new_window() as window:
        open_in(window, patients)
        reader = Reader(window)
        write_impression(window)
        reader.press("Ctrl+PgDown")
        write_impression(window)
        reader.press("Ctrl+Shift+F")
        reader.press("Ctrl+PgDown")
        assert [row.status for row in window.state.worklist.rows] == expected
    with new_window() as window:
        open_in(window, patients)
        assert [row.status for row in window.state.worklist.rows] == expected
        assert listed_rows(window)[1] == "Quill2, Jo ZX2 final 2025-01-01"


def test_the_next_case_is_there_at_once_with_its_gland_and_saved_roles(
    window, open_study, settle, tmp_path
):
    for seed in (1, 2):
        write_phantom("prostate", tmp_path / str(seed), seed=seed, small=True)
    open_study(tmp_path)
    state, step = window.state, window.state.worklist.step_requested.emit
    step(1)
    assert state.exam.identity.patient.id == "PHANTOM-PROSTATE-2" and state.exam.gland
    assert state.exam.gland.grid.voxel_at(state.cursor_mm) is not None
    state.choices = state.choices.with_role(Role.DWI, None)
    settle()
    step(-1)
    settle()
    step(1)
    settle()
    assert state.exam.identity.patient.id == "PHANTOM-PROSTATE-2"
    assert Role.DWI not in state.exam.volumes and state.exam.gland


def test_cases_that_were_read_leave_memory(window, open_study, settle, patients):
    exams = [weakref.ref(open_study(patients).reference)]
    for _ in range(4):
        window.state.worklist.step_requested.emit(1)
        settle()
        exams.append(weakref.ref(window.state.exam.reference))
    gc.collect()
    assert [each() is not None for each in exams] == [False] * 4 + [True]


def test_a_hidden_identity_and_a_sitting_hide_the_list(window, open_study, patients):
    open_study(patients)
    window.state.hide_identity = True
    assert listed_rows(window) == [f"Case {number} new" for number in range(1, 6)]
    assert "Quill" not in repr(window.state.worklist.rows)
    window.state.worklist.step_requested.emit(1)
    assert window.state.session.study.patient.id == "ZX2"
    window.state.blinding = Blinding()
    open_study(patients)
    assert not window.state.worklist.cases and not window.state.worklist.rows
