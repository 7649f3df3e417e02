import shutil

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QLineEdit

from lesionlens.engine.errors import InputError, SaveError
from lesionlens.engine.models.classifier.recipe import PROSTATEX
from lesionlens.engine.reader_study.study_file import load_copy, load_study
from lesionlens.viewer.controllers import sitting as sitting_module
from lesionlens.viewer.controllers.opening import Opening
from lesionlens.viewer.controllers.outlining import Outlining
from lesionlens.viewer.docks.reader_study.dock import ReaderStudyDock
from tests.support.models import write_model
from tests.support.panes import double_click
from tests.support.reader_study import ASTRAY, HIT, write_plain_cases
from tests.support.screen import words_in


@pytest.fixture
def problems(state):
    said = []
    state.problem.connect(said.append)
    return said


@pytest.fixture
def dock(qtbot, state, jobs, tmp_path, problems):
    """With a draft of four cases and two readers, unaided only."""
    dock = ReaderStudyDock(state, jobs)
    qtbot.addWidget(dock, before_close_func=ReaderStudyDock.shut_down)
    Opening(state, jobs, dock)
    Outlining(state, jobs, dock)
    dock.resize(420, 460)
    dock.show()
    dock.create_study(tmp_path / "s.llstudy")
    dock.page.add_table(write_plain_cases(tmp_path / "cases"))
    dock.page.form.readers.setPlainText("Ann\n<i>Bo")
    dock.page.form.design.setCurrentText("Unaided only")
    return dock


@pytest.fixture
def copy_path(tmp_path):
    return tmp_path / "s readers" / "1-Ann.llreader"


@pytest.fixture
def sit_down(dock, copy_path):
    def sit_down():
        dock.page.lock()
        dock.open(copy_path)
        dock.page.start_button.click()
        return dock.page

    return sit_down


def clear_all(page):
    while page.sitting.step:
        page.clear_button.click()


def test_a_draft_is_saved_as_it_is_typed(dock, tmp_path):
    dock.page.form.task.setText("Mark cancers")
    dock.page.cases.topLevelItem(3).setCheckState(3, Qt.CheckState.Checked)
    dock.page.cases.topLevelItem(0).setSelected(True)
    dock.page.remove_button.click()
    dock.open(tmp_path / "s.llstudy")
    assert dock.page.form.plan.task == "Mark cancers" and dock.page.form.washout.value() == 28
    assert "1 diseased, 1 without disease, and 1 for practice." in words_in(dock)
    assert dock.page.minimumSizeHint().width() <= 380


def test_a_new_study_never_replaces_an_old_one(dock, tmp_path, problems):
    dock.create_study(tmp_path / "s.llstudy")
    assert "exists already" in problems[0] and len(load_study(tmp_path / "s.llstudy").cases) == 4


def test_the_open_study_becomes_a_case_with_its_outlines(dock, state, tmp_path, problems):
    dock.page.cases.topLevelItem(3).setSelected(True)
    dock.page.remove_button.click()
    state.open_requested.emit(tmp_path / "cases" / "Doe-3", "")
    state.click_requested.emit(HIT)
    dock.page.add_open_study()
    assert "provisional" in problems.pop()
    state.keep_selected()
    dock.page.add_open_study()
    (lesion,) = load_study(tmp_path / "s.llstudy").cases[3].lesions
    assert lesion.mask.unpacked().volume_ml == pytest.approx(state.selected.mask.volume_ml)


def test_a_case_that_the_model_trained_on_stops_the_lock(dock, tmp_path, problems):
    (tmp_path / "more.csv").write_text("patient,study,mask\nP1,cases/Doe-3,\n")
    dock.page.cases.topLevelItem(3).setSelected(True)
    dock.page.remove_button.click()
    dock.page.add_table(tmp_path / "more.csv")
    dock.page.form.design.setCurrentIndex(0)
    dock.page.form.use_model(write_model(tmp_path / "spots", origin="patients").folder)
    dock.page.lock()
    assert "trained on these cases" in problems[0] and "P1" in problems[0]
    assert load_study(tmp_path / "s.llstudy").lock is None


def test_each_step_is_on_the_disk_at_once(sit_down, state, copy_path):
    page = sit_down()
    assert state.blinding and "Doe" not in "".join(words_in(page))

    def stored():
        return [(mark.point_mm, mark.rating) for mark in load_copy(copy_path).readings[0].marks]

    state.click_requested.emit(HIT)
    assert stored() == [(HIT, None)]
    page.ratings.chosen.emit(4)
    assert stored() == [(HIT, 4)]
    state.delete_selected()
    assert stored() == []
    state.undo()
    page.stop_button.click()
    assert stored() == [(HIT, 4)] and state.blinding is None and state.study is None
    assert not load_copy(copy_path).readings[0].finished


def test_a_case_ends_only_with_rated_marks_or_declared_clear(sit_down, state, copy_path):
    page = sit_down()
    page.next_button.click()
    assert "no marks" in page.refusal.text()
    state.click_requested.emit(HIT)
    page.next_button.click()
    assert page.refusal.text() == "Rate Mark 1, or delete it."
    page.ratings.chosen.emit(2)
    assert page.refusal.isHidden()
    page.clear_button.click()
    assert "has marks" in page.refusal.text() and page.sitting.step.number == 1
    page.next_button.click()
    state.click_requested.emit(ASTRAY)  # only to look
    page.clear_button.click()
    first, second, _ = load_copy(copy_path).readings
    assert (len(first.marks), second.marks, second.is_read) == (1, (), True)


def test_a_mark_is_a_bare_point_and_a_click_beside_it_selects_it(sit_down, state):
    page = sit_down()
    for point_mm in (HIT, (7.0, 0.0, 0.0)):
        state.click_requested.emit(point_mm)
        page.ratings.chosen.emit(3)
    state.click_requested.emit((2.0, 1.0, 0.0))
    assert state.selected.point_mm == HIT
    assert [lesion.mask for lesion in state.findings.lesions] == [None, None]


def test_marks_get_outlines_for_a_model_that_needs_them(sit_down, state, tmp_path):
    sit_down()
    state.click_requested.emit(HIT)
    state.model = write_model(tmp_path / "m", PROSTATEX.model_copy(update={"centre": "outline"}))
    assert state.selected.mask.contains(HIT)


def test_a_double_click_finishes_one_case_only(sit_down):
    page = sit_down()
    double_click(page.clear_button, page.clear_button.rect().center())
    assert page.sitting.step.number == 2


def test_a_long_scale_is_typed(dock, sit_down, state):
    dock.page.form.highest.setValue(100)
    page = sit_down()
    state.click_requested.emit(HIT)
    box = page.ratings.findChild(QLineEdit)
    for typed, rating in (("101\r", None), ("85\r", 85)):
        box.clear()
        for key in typed:
            QTest.keyClick(box, key if key.isdigit() else Qt.Key.Key_Return)
        assert state.selected.rating == rating


def test_time_counts_only_while_the_case_is_shown(sit_down, copy_path, monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(sitting_module, "monotonic", lambda: clock[0])
    page = sit_down()
    for seconds, button in (
        (7, page.stop_button),
        (900, page.start_button),
        (5, page.clear_button),
    ):
        clock[0] += seconds
        button.click()
    assert load_copy(copy_path).readings[0].seconds == 12


def test_marks_that_cannot_be_saved_do_not_lock(sit_down, monkeypatch, problems):
    def full(*_):
        raise SaveError("The disk is full.")

    page = sit_down()
    monkeypatch.setattr(sitting_module, "save", full)
    page.clear_button.click()
    assert problems == ["The disk is full."] and page.sitting.step.number == 1


def test_a_copy_is_read_in_one_window_at_a_time(sit_down, state, jobs, copy_path):
    sit_down()
    with pytest.raises(InputError, match="another window"):
        sitting_module.Sitting(state, jobs, copy_path).start()


def test_a_copy_is_read_elsewhere_and_merged_back(dock, tmp_path, copy_path, jobs, qtbot):
    dock.page.lock()
    (tmp_path / "far" / "away").mkdir(parents=True)
    taken = shutil.copy(copy_path, tmp_path / "far" / "away" / "Ann.llreader")
    dock.open(taken)
    with qtbot.waitSignal(jobs.refused) as said:
        dock.page.start_button.click()
    assert "Locate the images" in said.args[0] and not dock.page.clear_button.isEnabled()
    dock.page.stop_button.click()
    dock.page.sitting.use_images_in(tmp_path / "cases")
    dock.page.start_button.click()
    dock.page.sitting.skip("Too noisy")
    clear_all(dock.page)
    assert "Thank you" in dock.page.status.text()

    dock.open(tmp_path / "s.llstudy")
    dock.page.merge([taken])
    assert "Ann\n4 of 4\n<i>Bo\n0 of 4" in "\n".join(words_in(dock))
    dock.page.note_deviation("A new screen")
    dock.page.write_report(tmp_path / "report.html")
    report = (tmp_path / "report.html").read_text()
    assert "Too noisy" in report and "A new screen" in report and "Doe" not in report
