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
from tests.support import dicom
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
    dock.resize(320, 600)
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
        return dock.page

    return sit_down


def clear_all(page):
    while page.sitting.step:
        page.controls.clear_button.click()


def test_a_copy_opens_its_case_while_a_draft_is_being_set_up(cli, window, settle, tmp_path):
    table = write_plain_cases(tmp_path / "cases")
    cli("study", "new", table, "--readers", "Ann", "-o", tmp_path / "s.llstudy")
    dock = window.dock("Reader study")
    dock.create_study(tmp_path / "next.llstudy")
    dock.open(tmp_path / "s readers" / "1-Ann.llreader")
    settle()
    assert dock.page.sitting.is_shown


def test_a_draft_is_saved_as_it_is_typed(dock, tmp_path):
    dock.page.form.task.setText("Mark cancers")
    dock.page.cases.topLevelItem(3).setCheckState(3, Qt.CheckState.Checked)
    dock.page.cases.topLevelItem(0).setSelected(True)
    dock.page.remove_button.click()
    dock.open(tmp_path / "s.llstudy")
    assert dock.page.form.plan.task == "Mark cancers" and dock.page.form.washout.value() == 28
    assert "1 diseased, 1 without disease, and 1 for practice." in words_in(dock)
    assert dock.page.minimumSizeHint().width() <= 300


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
    page.controls.ratings.chosen.emit(4)
    assert stored() == [(HIT, 4)]
    state.delete_selected()
    assert stored() == []
    state.undo()
    page.controls.stop_button.click()
    assert stored() == [(HIT, 4)] and state.blinding is None and state.study is None
    assert not load_copy(copy_path).readings[0].finished


def test_a_case_ends_only_with_rated_marks_or_declared_clear(sit_down, state, copy_path):
    page = sit_down()
    page.controls.next_button.click()
    assert "no marks" in page.controls.refusal.text()
    state.click_requested.emit(HIT)
    page.controls.next_button.click()
    assert page.controls.refusal.text() == "Rate Mark 1, or delete it."
    page.controls.ratings.chosen.emit(2)
    assert page.controls.refusal.isHidden()
    page.controls.clear_button.click()
    assert "has marks" in page.controls.refusal.text() and page.sitting.step.number == 1
    page.controls.next_button.click()
    state.click_requested.emit(ASTRAY)  # only to look
    page.controls.clear_button.click()
    first, second, _ = load_copy(copy_path).readings
    assert (len(first.marks), second.marks, second.is_read) == (1, (), True)


def test_a_mark_is_a_bare_point_and_a_click_beside_it_selects_it(sit_down, state):
    page = sit_down()
    for point_mm in (HIT, (7.0, 0.0, 0.0)):
        state.click_requested.emit(point_mm)
        page.controls.ratings.chosen.emit(3)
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
    double_click(page.controls.clear_button, page.controls.clear_button.rect().center())
    assert page.sitting.step.number == 2


def test_a_long_scale_is_typed(dock, sit_down, state):
    dock.page.form.highest.setValue(100)
    page = sit_down()
    state.click_requested.emit(HIT)
    box = page.controls.ratings.findChild(QLineEdit)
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
        (7, page.controls.stop_button),
        (900, page.start_button),
        (5, page.controls.clear_button),
    ):
        clock[0] += seconds
        button.click()
    assert load_copy(copy_path).readings[0].seconds == 12


def test_marks_that_cannot_be_saved_do_not_lock(sit_down, monkeypatch, problems):
    def full(*_):
        raise SaveError("The disk is full.")

    page = sit_down()
    monkeypatch.setattr(sitting_module, "save", full)
    page.controls.clear_button.click()
    assert problems == ["The disk is full."] and page.sitting.step.number == 1


def test_a_copy_is_read_in_one_window_at_a_time(sit_down, state, jobs, copy_path):
    sit_down()
    with pytest.raises(InputError, match="another window"):
        sitting_module.Sitting(state, jobs, copy_path).start()


def test_a_copy_is_read_elsewhere_and_merged_back(dock, tmp_path, copy_path, jobs, qtbot):
    dock.page.lock()
    (tmp_path / "far" / "away").mkdir(parents=True)
    taken = shutil.copy(copy_path, tmp_path / "far" / "away" / "Ann.llreader")
    with qtbot.waitSignal(jobs.refused) as said:
        dock.open(taken)
    assert "Locate the images" in said.args[0] and not dock.page.controls.clear_button.isEnabled()
    dock.page.controls.stop_button.click()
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


def test_a_reader_sees_the_chosen_columns_and_scores_the_case(dock, sit_down, state, tmp_path):
    rows = (tmp_path / "cases" / "cases.csv").read_text().splitlines()
    lines = [
        f"{rows[0]},Clinical,Gleason",
        *(f"{row}{',' * (5 - row.count(','))},<b>PSA 9,4+5" for row in rows[1:]),
    ]
    (tmp_path / "cases" / "more.csv").write_text("\n".join(lines))
    dock.page.cases.selectAll()
    dock.page.remove_button.click()
    dock.page.add_table(tmp_path / "cases" / "more.csv")
    dock.page.form.pirads.setChecked(True)
    dock.page.form.case_score.setCurrentText("As for marks")
    page = sit_down()
    shown = "\n".join(words_in(page))
    assert "Clinical: <b>PSA 9" in shown and "4+5" not in shown and "PI-RADS of the mark" in shown
    page.controls.clear_button.click()
    assert page.controls.refusal.text() == "Score the case as a whole: PI-RADS 1 to 5."
    page.controls.case_score.chosen.emit(2)
    page.controls.clear_button.click()
    assert [each.case_score for each in page.sitting.copy.readings] == [2, None]
    assert dock.minimumSizeHint().width() <= 320 and page.minimumSizeHint().width() <= 300


def test_a_package_is_read_and_its_return_dropped_on_the_study(dock, tmp_path, problems, home):
    dock.page.lock()
    dock.page.packager.write("Ann", tmp_path / "a.zip")
    assert "for Ann is written, with 4 cases" in dock.page.packager.remarks.toPlainText()
    assert dock.page.minimumSizeHint().width() <= 300
    dock.state.open_requested.emit(tmp_path / "a.zip", "")
    assert dock.page.sitting.is_shown
    clear_all(dock.page)
    dock.page.save_return(tmp_path / "back.llreader")
    assert list(home.rglob("*.nii")) and dock.page.remove_button.isVisibleTo(dock.page)
    dock.page.remove_button.click()
    assert not list(home.rglob("*.nii"))
    dock.open(tmp_path / "back.llreader")
    assert "open its study first" in problems.pop()
    dock.open(tmp_path / "s.llstudy")
    dock.open(tmp_path / "back.llreader")
    assert "Ann\n4 of 4" in "\n".join(words_in(dock)) and not problems


def test_burnt_in_text_is_put_to_the_organiser(dock, state, tmp_path):
    dicom.save(tmp_path / "burnt", dicom.t2(BurnedInAnnotation="YES", SeriesDescription="Roe"))
    (tmp_path / "more.csv").write_text("patient,study,mask\nP1,burnt,\n")
    dock.page.add_table(tmp_path / "more.csv")
    dock.page.lock()
    packager = dock.page.packager
    packager.write("Ann", tmp_path / "a.zip")
    assert "Case 5 cannot be packaged. Series 1 Roe" in packager.remarks.toPlainText()
    assert not (tmp_path / "a.zip").exists()
    state.hide_identity = True
    packager.insist.click()
    assert (tmp_path / "a.zip").exists() and "Roe" not in packager.remarks.toPlainText()
