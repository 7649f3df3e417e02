from dataclasses import replace
from types import SimpleNamespace

import pytest
from PySide6.QtCore import QTimer
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QApplication, QFileDialog, QMessageBox, QWidget

from lesionlens.engine.imaging.loading import open_exam
from lesionlens.engine.imaging.phantom import write_phantom
from lesionlens.engine.lesions.findings import Findings
from lesionlens.engine.lesions.outline import outline
from lesionlens.viewer.controllers.exporting import Exporting
from lesionlens.viewer.session import Result
from lesionlens.viewer.state import Blinding
from tests.support.work import give, prediction_at


@pytest.fixture(scope="module")
def opened(tmp_path_factory):
    phantom = write_phantom("prostate", tmp_path_factory.mktemp("study"), small=True)
    study, exam = open_exam(phantom.folder)
    return study, exam, replace(outline(exam, phantom.lesions[0].centre_mm), id="a", name="Mine")


@pytest.fixture
def parent(qtbot):
    widget = QWidget()
    qtbot.addWidget(widget)
    return widget


@pytest.fixture
def actions(state, jobs, parent, opened):
    study, exam, lesion = opened
    table = Exporting(state, jobs, parent).action_table()
    state.begin(study)
    state.show(exam)
    state.restore(Findings(lesions=(lesion,)))
    give(state, "a", "example", Result(prediction_at(lesion.point_mm)))
    return {action.text.split()[0]: action for action in table}


def copied(actions):
    QGuiApplication.clipboard().clear()
    actions["Copy"].run()
    return QGuiApplication.clipboard().text()


def answer(reply):
    QTimer.singleShot(0, lambda: reply(QApplication.activeModalWidget()))


def press(text):
    answer(lambda box: next(each for each in box.buttons() if text in each.text()).click())


def test_the_copied_text_shows_only_what_the_window_may(actions, state):
    assert "PHANTOM-PROSTATE" in copied(actions)
    assert "0.81" in copied(actions)
    state.hide_identity = state.score_first = True
    assert "Mine" in copied(actions)
    assert "PHANTOM-PROSTATE" not in copied(actions)
    assert "example" not in copied(actions)
    state.blinding = Blinding()
    assert not any(action.enabled() for action in actions.values())


def test_a_provisional_lesion_is_reported_only_if_the_reader_keeps_it(actions, state):
    state.restore(Findings(lesions=(replace(state.findings.lesions[0], provisional=True),)))
    press("Cancel")
    assert copied(actions) == ""
    press("Leave")
    assert "No lesion was marked" in copied(actions)
    press("Keep")
    assert "Mine" in copied(actions)
    assert state.findings.kept


def test_the_impression_starts_from_the_findings_and_can_be_undone(actions, state):
    def write(dialog):
        dialog.setTextValue(dialog.textValue() + " Biopsy advised.")
        dialog.accept()

    answer(write)
    actions["Write"].run()
    assert state.findings.impression.startswith("Mine: ")
    assert "Biopsy advised.\n" in copied(actions)
    state.undo()
    assert state.findings.impression == ""


def test_an_export_waits_for_a_check_that_can_take_the_verdict_away(
    actions, state, parent, tmp_path, monkeypatch
):
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(tmp_path))
    state.model = SimpleNamespace(name="example")
    prediction = state.results["a", "example"].prediction
    give(state, "a", "example", Result(prediction, checking=True))
    actions["Export"].run()
    assert not list(tmp_path.iterdir())
    doubted = prediction.model_copy(update={"doubts": ("It is unstable.",)})
    give(state, "a", "example", Result(doubted))
    (report,) = tmp_path.glob("*/report.txt")
    assert "No verdict. It is unstable." in report.read_text("utf-8")
    assert str(report.parent) in parent.findChild(QMessageBox).text()


def test_a_summary_that_was_only_looked_at_goes_on_following_the_findings(actions, state):
    answer(lambda dialog: dialog.accept())
    actions["Write"].run()
    assert state.findings.impression == ""


def test_an_impression_goes_to_no_other_patient_and_shows_no_hidden_name(actions, state, opened):
    def write_while_a_study_arrives(dialog):
        dialog.setTextValue("Cancer.")
        state.begin(replace(opened[0], uid="1.2.3"))
        if dialog.isVisible():
            dialog.accept()

    state.restore(Findings(impression="PHANTOM-PROSTATE has cancer."))
    state.hide_identity, problems = True, []
    state.problem.connect(problems.append)
    actions["Write"].run()
    assert "Show the identity" in problems.pop()
    state.hide_identity = False
    answer(write_while_a_study_arrives)
    actions["Write"].run()
    assert state.findings.impression == ""
