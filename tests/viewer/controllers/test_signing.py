"""The way to a signature: through the real window, and on bare states where two must meet."""

from dataclasses import replace
from types import SimpleNamespace

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QInputDialog, QWidget

from lesionlens import engine
from lesionlens.engine.exports.signed import SignedContent
from lesionlens.engine.imaging.phantom import write_phantom
from lesionlens.engine.imaging.study import Choices
from lesionlens.engine.imaging.windowing import Windowing
from lesionlens.engine.lesions.findings import Findings, Ruler
from lesionlens.engine.lesions.pirads import PiradsScores
from lesionlens.engine.store.status import case_statuses
from lesionlens.viewer.controllers import following
from lesionlens.viewer.controllers.saving import Saving
from lesionlens.viewer.controllers.signing import Signing, add_addendum, remember_reader
from lesionlens.viewer.docks.pirads import PiradsDock
from lesionlens.viewer.docks.report import ReportDock
from lesionlens.viewer.docks.sector_map import SectorMapDock
from lesionlens.viewer.panes.layouts import LayerKey
from lesionlens.viewer.session import Result
from lesionlens.viewer.state import State
from tests.support.outlining import start_flows, type_into
from tests.support.windows import spin
from tests.support.work import give, prediction_at


@pytest.fixture(scope="module")
def phantom(tmp_path_factory):
    return write_phantom(
        "prostate", tmp_path_factory.mktemp("study"), small=True, patient_id="ZX81"
    )


@pytest.fixture(scope="module")
def exam(phantom):
    return engine.open_study(phantom.folder)


@pytest.fixture
def seat(jobs, qtbot, exam):
    """Makes a window's state with the phantom open, and the docks that a report takes."""

    def make():
        state, parent = State(), QWidget()
        docks = [dock(state, jobs) for dock in (PiradsDock, SectorMapDock, ReportDock)]
        for widget in (parent, *docks):
            qtbot.addWidget(widget)
            widget.show()
        problems = start_flows(state, jobs)
        Saving(state, jobs, parent), Signing(state, jobs, parent)
        state.begin(exam.study)
        state.show(exam)
        form, sectors, report = docks
        return SimpleNamespace(
            state=state, parent=parent, problems=problems, form=form, sectors=sectors, report=report
        )

    remember_reader("Ann")
    return make


def score(own, phantom):
    own.state.click_requested.emit(phantom.lesions[0].centre_mm)
    own.form.accept.click()
    own.form.dwi.buttons[4].click()


def click_sector(dock, name, modifier=Qt.KeyboardModifier.NoModifier):
    x, y = dock.regions[name][0].label_at
    QTest.mouseClick(dock, Qt.MouseButton.LeftButton, modifier, QPoint(round(x + 3), round(y + 3)))


def test_keys_sign_a_negative_exam_whose_roles_and_alignment_then_stay(
    window, open_study, settle, phantom, monkeypatch
):
    asked = []
    monkeypatch.setattr(QInputDialog, "getText", lambda *_: asked.append(1) or ("Ann", True))
    open_study(phantom.folder)
    context, state = window.panes.context, window.state
    context.set_windowing(context.layer_cache.layer(LayerKey("adc")), Windowing(400, 1400))
    for _ in range(2):
        window.saving.delete_work()
        QTest.keyClick(window, Qt.Key.Key_F7)
        assert case_statuses([state.study]) != {state.study.long_key: "final"}
        QTest.keySequence(window, "Ctrl+Shift+F")
        assert case_statuses([state.study]) == {state.study.long_key: "final"}
    signed = SignedContent.of(state.findings.signature)
    assert "PI-RADS 1" in signed.document.overall and asked == [1]
    assert signed.viewing.windows == {"adc": Windowing(400, 1400)}
    assert 60 < signed.viewing.width_mm < 120
    for name, value in (("use_alignment", False), ("choices", Choices({"adc": None}))):
        window.problem.dismiss()
        setattr(state, name, value)
        settle()
        assert (state.use_alignment, state.choices) == (True, Choices())
        assert state.exam.alignment and "adc" in state.exam.volumes
        assert "signed" in window.problem.text


def test_suggestions_are_marked_until_one_click_accepts_them_and_the_map_corrects(seat, phantom):
    own = seat()
    state, form = own.state, own.form
    state.click_requested.emit(phantom.lesions[0].centre_mm)
    assert (form.side.suggestion, form.zone.suggestion) == ("right", "peripheral")
    assert (form.side.value, state.selected.pirads) == (None, None)
    assert float(form.size_mm.placeholderText()) > 5
    suggested = own.sectors.sectors_of(state.selected)
    form.accept.click()
    assert (form.side.value, form.side.suggestion, form.accept.isEnabled()) == (
        "right",
        None,
        False,
    )
    assert state.selected.is_kept and state.selected.pirads.sectors == suggested
    click_sector(own.sectors, "right seminal vesicle")
    assert state.selected.pirads.sectors == (*suggested, "right seminal vesicle")
    click_sector(own.sectors, "right seminal vesicle")
    assert state.selected.pirads.sectors == suggested
    click_sector(own.sectors, "left apex TZa", Qt.KeyboardModifier.ShiftModifier)
    assert "patient's right" in own.problems.pop()
    click_sector(own.sectors, "right apex TZa", Qt.KeyboardModifier.ShiftModifier)
    assert (form.level.value, form.zone.value) == ("apex", "transition")
    form.level.buttons["base"].click()
    assert state.selected.pirads.sectors == () and form.accept.isEnabled()
    assert (
        form.minimumSizeHint().width() <= 310 and own.report.form.minimumSizeHint().width() <= 290
    )


def test_the_reports_fields_and_rulers_for_the_gland(seat, qtbot):
    own = seat()
    state, form = own.state, own.report.form
    for end_mm in ((50, 0.1, 0), (3, 39.9, 0), (0, 0, 45)):
        state.edit(state.findings.with_ruler(Ruler((0, 0, 0), end_mm)), "ruler")
        form.ruler.click()
    type_into(qtbot, form.psa, "7,02")
    assert form.gland.text() == "46.8 mL\nPSA density 0.150 ng/mL²"
    type_into(qtbot, form.diameters[0], "5")
    assert "millimetres" in form.gland.text()
    form.spread["bones"].buttons["present"].click()
    form.rest_normal.click()
    qtbot.keyClicks(form.texts["indication"], "<b>ZX81</b> again")
    own.report.preview.click()
    for words in ("<b>ZX81</b> again", "bone lesions: present.", "No extraprostatic"):
        assert words in own.report.words.toPlainText()
    own.report.preview.click()
    own.report.activateWindow()
    form.texts["indication"].setFocus()
    qtbot.waitUntil(form.texts["indication"].hasFocus)
    state.hide_identity = True
    assert form.texts["indication"].toPlainText() == "<b>[hidden]</b> again"
    state.hide_identity = False
    state.undo()
    assert form.texts["indication"].toPlainText() == ""


def test_once_signed_only_an_addendum_changes_it_and_it_is_back_on_reopening(seat, phantom, exam):
    own = seat()
    state, report = own.state, own.report
    score(own, phantom)
    report.sign.click()
    said, signed = report.words.toPlainText(), state.findings
    assert "Signed by Ann" in said and not own.form.dwi.isEnabled()
    assert (own.problems, state.history.to_undo) == ([], None)

    state.delete_lesion()
    state.edit(replace(signed, signature=None), "unsign")
    state.amend(lambda findings: replace(findings, psa_ng_ml=4))
    assert state.findings is signed
    assert len(own.problems) == 2 and all("signed" in each for each in own.problems)
    state.click_requested.emit((15, 10, 0))
    state.keep_selected()
    assert [each.provisional for each in state.findings.lesions] == [False, True]
    assert report.words.toPlainText() == said

    report.addendum.setPlainText("Biopsy is booked.")
    report.sign.click()
    state.undo()
    report.addendum.setPlainText("Half a sentence")
    state.begin(None)
    state.begin(exam.study)
    state.show(exam)
    assert "ADDENDUM 1\nBiopsy is booked.\nSigned by Ann" in report.words.toPlainText()
    assert report.addendum.toPlainText() == "" and not add_addendum(state, " ")


def test_two_windows_cannot_sign_past_each_other(seat, phantom):
    first = seat()
    score(first, phantom)
    second = seat()
    second.state.edit(replace(second.state.findings, psa_ng_ml=30.0), "PSA")
    first.report.sign.click()
    assert "Not signed: another window" in first.problems.pop()
    first.report.sign.click()
    assert "PSA 30" in first.report.words.toPlainText()
    second.state.edit(replace(second.state.findings, psa_ng_ml=3.0), "PSA")
    assert "signed in another window" in second.problems.pop()
    assert second.report.words.toPlainText() == first.report.words.toPlainText()


def test_signing_waits_while_the_follow_up_lags_behind(seat, phantom, jobs, monkeypatch):
    own, running = seat(), {following.CHANNEL}
    score(own, phantom)
    monkeypatch.setattr(jobs, "is_running", running.__contains__)
    own.report.sign.click()
    assert own.state.findings.signature is None
    running.clear()
    jobs.activity_changed.emit()
    spin(1)
    assert own.state.findings.signature


@pytest.mark.parametrize("meanwhile", ["nothing", "an edit", "the next case"])
def test_signing_waits_for_the_model_and_only_for_what_the_reader_saw(
    seat, phantom, exam, meanwhile
):
    own = seat()
    state = own.state
    lesion = engine.outline(exam, phantom.lesions[0].centre_mm)
    scores = PiradsScores(zone="peripheral", dwi=4)
    state.edit(Findings(lesions=(replace(lesion, pirads=scores),)), "mark")
    state.model = SimpleNamespace(name="example")
    own.report.sign.click()
    assert state.findings.signature is None
    if meanwhile == "the next case":
        state.begin(None)
        spin(1)
        assert "was not signed" in own.problems.pop()
        return
    if meanwhile == "an edit":
        own.form.dwi.buttons[2].click()
    state.note_first(lesion.id, "model")
    give(state, lesion.id, "example", Result(prediction_at(lesion.point_mm)))
    assert ("0.81" in own.report.words.toPlainText()) == (meanwhile == "nothing")
    assert any("changed meanwhile" in each for each in own.problems) == (meanwhile == "an edit")


def test_a_study_that_arrives_behind_the_question_is_not_signed(seat, exam, monkeypatch):
    def answer_late(*_):
        own.state.begin(replace(exam.study, uid="1.2.3"))
        own.state.show(exam)
        own.state.edit(Findings(impression="Another patient's draft."), "write")
        return "Ann", True

    own = seat()
    remember_reader("")
    monkeypatch.setattr(QInputDialog, "getText", answer_late)
    own.state.sign_requested.emit()
    assert own.state.findings.signature is None and "not signed" in own.problems.pop()


def test_typing_in_the_report_neither_keeps_nor_deletes_a_lesion(
    window, open_study, settle, phantom
):
    open_study(phantom.folder)
    state, report = window.state, window.dock("Report")
    state.click_requested.emit(phantom.lesions[0].centre_mm)
    settle()
    report.form.psa.setFocus()
    QTest.keyClick(report.form.psa, Qt.Key.Key_Return)
    report.preview.click()
    report.words.setFocus()
    for key in (Qt.Key.Key_Y, Qt.Key.Key_Delete):
        QTest.keyClick(report.words, key)
    assert [each.provisional for each in state.findings.lesions] == [True]


def test_the_readers_line_is_the_size_that_counts_for_pirads(seat, phantom):
    own = seat()
    x, y, z = phantom.lesions[0].centre_mm
    for middle_x, length_mm, value in ((x, 14.9, 4), (-x, 15.0, 5)):
        ends_mm = ((middle_x + sign * length_mm / 2, y, z) for sign in (-1, 1))
        own.state.line_requested.emit(Ruler(*ends_mm))
        own.form.accept.click()
        own.form.dwi.buttons[4].click()
        assert own.form.size_mm.value == length_mm
        assert own.form.heading.text().startswith(f"PI-RADS {value}")


def test_a_click_beside_a_kept_lesion_selects_it_and_makes_no_twin(seat, phantom):
    own = seat()
    score(own, phantom)
    state, kept = own.state, own.state.selected
    x, y, z = min(kept.mask.positions_mm.tolist())
    state.selected_id = None
    state.click_requested.emit((x - 1.5, y, z))
    assert not kept.mask.contains((x - 1.5, y, z))
    assert state.findings.lesions == (kept,) and state.selected is kept
