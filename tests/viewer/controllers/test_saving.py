import sqlite3
import threading
from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtWidgets import QWidget

from lesionlens.engine.errors import SaveError
from lesionlens.engine.imaging import Role
from lesionlens.engine.imaging.exam import Exam
from lesionlens.engine.imaging.geometry import Grid
from lesionlens.engine.imaging.study import Study, VolumeRef
from lesionlens.engine.imaging.volume import Volume
from lesionlens.engine.lesions.findings import Findings
from lesionlens.engine.lesions.lesion import Lesion
from lesionlens.engine.store.database import database_path
from lesionlens.engine.store.study_store import StudyStore
from lesionlens.engine.store.work import Work
from lesionlens.viewer.controllers import saving
from lesionlens.viewer.controllers.saving import Saving
from lesionlens.viewer.jobs import Jobs
from lesionlens.viewer.session import Result
from lesionlens.viewer.state import Blinding, State
from tests.support.windows import wait_until
from tests.support.work import full_work, give, plain, prediction_at, speckled_lesion

STUDY = Study("1.2.3.4")
EXAM = Exam({"t2": Volume(np.zeros((1, 1, 1), np.float32), Grid((1, 1, 1)))})


@pytest.fixture
def parent(qtbot):
    widget = QWidget()
    qtbot.addWidget(widget)
    return widget


@pytest.fixture
def flow(state, jobs, parent, monkeypatch):
    monkeypatch.setattr(saving, "_RETRY_MS", 10)
    return Saving(state, jobs, parent)


@pytest.fixture
def disk(monkeypatch):
    """Clear `has_room`, and saving fails."""
    has_room, save = threading.Event(), StudyStore.save
    has_room.set()

    def save_if_there_is_room(store, work):
        if not has_room.is_set():
            raise SaveError("The disk is full.")
        return save(store, work)

    monkeypatch.setattr(StudyStore, "save", save_if_there_is_room)
    return has_room


def stored_ids(study=STUDY):
    return [lesion.id for lesion in StudyStore(study).load().findings.lesions]


def add(state, number):
    state.edit(state.findings.with_lesion(speckled_lesion(number)), "add lesion")


def test_every_change_is_saved_and_is_back_when_the_study_reopens(flow, state):
    work = full_work()
    state.begin(STUDY)
    state.edit(work.findings, "read")
    state.choices, state.use_alignment = work.choices, work.use_alignment
    state.show(EXAM)
    for key, each in work.predictions.items():
        give(state, *key, Result(each))
    assert plain(StudyStore(STUDY).load()) == plain(work)
    state.begin(Study("5.6"))
    assert state.findings == Findings()
    state.begin(STUDY)
    assert plain(replace(work, findings=state.findings, choices=state.choices)) == plain(work)
    assert not state.use_alignment
    assert state.results["id1", "example"].prediction == work.predictions["id1", "example"]
    assert plain(StudyStore(STUDY).load()) == plain(work)


def test_a_prediction_is_never_kept_with_roles_that_it_was_not_made_from(flow, state):
    StudyStore(STUDY).save(full_work())
    state.begin(STUDY)
    earlier, later = state.choices, state.choices.with_role(Role.ADC, VolumeRef("7"))
    state.choices = later
    assert not StudyStore(STUDY).load().predictions
    state.choices = earlier  # the load was cancelled
    assert StudyStore(STUDY).load().predictions
    state.choices = later
    state.show(EXAM)
    assert not state.results


def test_undo_is_saved_and_a_click_without_its_outline_is_not(flow, state):
    state.begin(STUDY)
    add(state, 1)
    add(state, 2)
    state.undo()
    state.edit(state.findings.with_lesion(Lesion(point_mm=(0, 0, 0), id="new")), "click")
    give(state, "new", "example", Result(prediction_at((0, 0, 0))))
    assert stored_ids() == ["id1"]


def test_a_reader_study_neither_shows_nor_changes_saved_work(flow, state):
    StudyStore(STUDY).save(full_work())
    before = database_path().read_bytes()
    state.blinding = Blinding()
    state.begin(STUDY)
    assert state.findings == Findings()
    add(state, 7)
    state.blinding = None
    add(state, 8)
    assert database_path().read_bytes() == before


def test_a_failed_save_is_shown_and_retried_even_after_the_study_is_closed(flow, state, disk):
    state.begin(STUDY)
    disk.clear()
    add(state, 1)
    assert state.save_error == "The disk is full."
    state.begin(STUDY)
    assert state.findings.lesion("id1")
    state.begin(None)
    disk.set()
    wait_until(lambda: not state.save_error)
    assert stored_ids() == ["id1"]


def test_closing_asks_only_if_work_would_be_lost(flow, state, disk, monkeypatch):
    asked = []
    monkeypatch.setattr(flow, "_ask", lambda *words: asked.append(words))
    state.begin(STUDY)
    disk.clear()
    add(state, 1)
    assert not flow.confirm_closing()
    disk.set()
    assert flow.confirm_closing()
    assert (len(asked), stored_ids()) == (1, ["id1"])


def test_a_second_window_takes_up_what_the_first_saved(flow, state, jobs, parent):
    other = State()
    Saving(other, jobs, parent)
    state.begin(STUDY)
    other.begin(STUDY)
    add(state, 1)
    add(other, 2)
    assert {lesion.id for lesion in other.findings.lesions} == {"id1", "id2"}
    add(state, 3)
    assert sorted(stored_ids()) == ["id1", "id2", "id3"]


def test_deleting_clears_the_disk_and_the_window(flow, state):
    StudyStore(STUDY).save(full_work())
    state.begin(STUDY)
    flow.delete_work()
    assert (state.findings, state.results, state.history.to_undo) == (Findings(), {}, None)
    assert StudyStore(STUDY).load() == Work()


def test_a_slow_disk_holds_up_no_edit_and_closing_saves_the_last(state, parent):
    jobs = Jobs()
    flow = Saving(state, jobs, parent)
    StudyStore(Study("5.6")).save(full_work())
    state.begin(STUDY)
    other_program = sqlite3.connect(database_path(), isolation_level=None)
    other_program.execute("BEGIN IMMEDIATE")
    for number in range(5):
        add(state, number)
    assert (stored_ids(), state.save_error) == ([], "")
    other_program.close()
    jobs.close()
    flow.shut_down()
    assert len(stored_ids()) == 5
