"""A whole study in the real window: two readers, two arms, and a restart in the middle."""

from contextlib import contextmanager
from dataclasses import replace

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from lesionlens.engine.imaging.files.formats import write_array
from lesionlens.engine.imaging.loading import open_exam
from lesionlens.engine.models.classifier.recipe import PROSTATE_CENTRED
from lesionlens.engine.reader_study.study_file import load_copy
from lesionlens.viewer.panes.slice_pane import SlicePane
from tests.support.models import write_model
from tests.support.panes import ALT, CTRL, SHIFT, ball, click
from tests.support.reader_study import write_patients
from tests.support.screen import all_words
from tests.support.windows import new_window, open_in, wait_until, wait_until_settled

IDENTITY = ["Surname", "ILL-7", "WELL-7", "TRIAL-7", "1947", "2019", "ACC-5519", "Known cancer"]
EARLIER_WORK = ["Saved tumour", "Gleason 9", "Earlier outline", "Label 1"]
MODEL_OUTPUT = ["spot-finder", "a bright spot", "probability"]
# Unaided, Ann misses one lesion; Bo finds both, but rates a false mark as high as one of them.
UNAIDED = {
    "Ann": {"ILL-71": 4},
    "Bo": {"ILL-71": 5, "ILL-72": 3, "WELL-73": 3, "TRIAL-75": 1},
}


def found_in(words, secrets):
    return [secret for secret in secrets if secret.casefold() in words.casefold()]


class User:
    """Works one window by mouse and keys."""

    def __init__(self, window, phantoms):
        self.window, self.state, self.phantoms = window, window.state, phantoms

    @property
    def page(self):
        return self.window.dock("Reader study").page

    @property
    def phantom(self):
        return self.phantoms[self.state.study.uid]

    def settle(self):
        wait_until_settled(self.window)
        assert not self.window.problem.text

    def words(self):
        return all_words(self.window, self.settle)

    def press(self, key, modifiers):
        QTest.keyClick(self.window, key, modifiers)
        self.settle()

    def mark(self, point_mm):
        self.state.cursor_mm = point_mm  # as scrolling to its slice would
        pane = next(each for each in self.window.panes.panes if isinstance(each, SlicePane))
        self.window.grab()
        click(pane, pane.position_of(point_mm))
        self.settle()

    def mark_and_rate(self, rating):
        lesions = self.phantom.lesions
        self.mark(lesions[0].centre_mm if lesions else self.state.exam.reference.grid.centre_mm)
        self.press(Qt.Key(Qt.Key.Key_0 + rating), ALT)

    def finish(self):
        self.press(Qt.Key.Key_4 if self.state.findings.lesions else Qt.Key.Key_1, CTRL)
        self.press(Qt.Key.Key_Return, CTRL if self.state.findings.lesions else CTRL | SHIFT)

    def sit_down(self, path):
        self.window.opening.open(path)
        self.settle()

    def read_unaided(self, reader):
        state = self.state
        assert self.page.sitting.step.arm == "unaided"
        assert not state.findings.lesions
        if rating := UNAIDED[reader].get(self.phantom.patient_id):
            self.mark_and_rate(rating)
        assert not (state.model or state.models or state.results or state.heat_maps)

    def read_aided(self):
        """With the model, both readers get everything right."""
        state, is_ill = self.state, bool(self.phantom.lesions)
        assert self.page.sitting.step.arm == "aided"
        if is_ill and not state.findings.lesions:
            self.mark_and_rate(4)
        assert not state.findings.lesions or state.result.prediction
        if not is_ill:
            self.press(Qt.Key.Key_Delete, Qt.KeyboardModifier.NoModifier)


@contextmanager
def launched(phantoms):
    with new_window() as window:
        wait_until(window.isActiveWindow)
        yield User(window, phantoms)


def work_on_a_case_as_usual(user, phantom, model):
    """Leave a saved lesion and a prediction behind, and show that the search finds such things."""
    state = user.state
    open_in(user.window, phantom.folder)
    state.models_requested.emit(str(model.folder))
    user.mark(tuple(mm + 14 for mm in phantom.lesions[0].centre_mm[:2]) + state.cursor_mm[2:])
    saved = replace(state.selected, name="Saved tumour", pathology="Gleason 9", provisional=False)
    state.edit(state.findings.with_lesion(saved), "label")
    secrets = [*EARLIER_WORK, *MODEL_OUTPUT, *set(IDENTITY) - {"WELL-7", "TRIAL-7"}]
    assert found_in(user.words(), secrets) == secrets


def set_up(user, path, table, model):
    user.window.dock("Reader study").create_study(path)
    page = user.page
    page.add_table(table)
    user.settle()
    page.form.readers.setPlainText("Ann\nBo")
    page.form.margin.setValue(0.1)
    page.form.case_score.setCurrentText("As for marks")
    page.form.use_model(model.folder)
    page.lock()
    user.settle()
    return sorted(path.with_name("pilot readers").iterdir())


def assert_nothing_leaks(user, other_reader, tmp_path):
    window = user.window
    secrets = [*IDENTITY, *EARLIER_WORK, *MODEL_OUTPUT, f"\n{other_reader}\n", str(tmp_path)]
    assert found_in(user.words(), secrets) == []
    files = [item for action, item in window.menus.items if action.menu.startswith("File")]
    assert [item.text() for item in files if item.isEnabled()] == ["Quit"]
    pictures = [item for _, item in window.menus.items if "picture" in item.text()]
    assert not any(item.isEnabled() for item in pictures)


def test_a_study_from_set_up_to_its_p_value(qtbot, tmp_path, cli):
    table, phantoms = write_patients(tmp_path / "cases")
    worked_on = next(iter(phantoms.values()))
    grid = open_exam(worked_on.folder)[1].reference.grid
    truth = ball(grid, worked_on.lesions[0].centre_mm).data.astype("uint8")
    write_array(truth, grid, worked_on.folder / "Earlier outline mask.nii")
    model = write_model(tmp_path / "spot-finder", PROSTATE_CENTRED, origin="patients")
    path = tmp_path / "pilot.llstudy"

    with launched(phantoms) as user:
        work_on_a_case_as_usual(user, worked_on, model)
        anns, bos = set_up(user, path, table, model)
        user.sit_down(anns)
        while user.page.sitting.step:
            user.read_unaided("Ann")
            if user.phantom is worked_on:
                assert_nothing_leaks(user, "Bo", tmp_path)
            user.finish()
            assert load_copy(anns).readings[-2].finished  # locked before the model answered
            user.read_aided()
            user.finish()
        user.window.opening.open(path)
        user.page.show_curves()  # Ann's results, which Bo must not see
        user.settle()

        user.sit_down(bos)
        user.read_unaided("Bo")
        assert_nothing_leaks(user, "Ann", tmp_path)
        before = user.page.sitting.step, user.state.selected.point_mm

    with launched(phantoms) as user:
        user.sit_down(bos)
        (mark,) = user.state.findings.lesions
        assert (user.page.sitting.step, mark.point_mm, mark.rating) == (*before, 1)
        while user.page.sitting.step:
            user.finish()
            user.read_aided()
            user.finish()
            if user.page.sitting.step:
                user.read_unaided("Bo")

        user.window.opening.open(path)
        user.page.show_curves()
        user.settle()
        curves = user.window.dock("Curves")
        assert curves.content.analysis.values.tolist() == [[0.75, 0.875], [1, 1]]
        assert len(curves.curves.curves) == 6
        said = curves.conclusion.text()
        assert "0.188" in said and "p = " in said and "Non-inferiority of aided" in said

        missed = curves.mistakes.findItems("Missed lesion", Qt.MatchFlag.MatchExactly, 1)
        curves.mistakes.itemClicked.emit(*missed, 0)
        user.settle()
        assert user.state.study.patient.id == "ILL-72"
        assert user.state.cursor_mm == pytest.approx(user.phantom.lesions[0].centre_mm)
        truth, *marks = user.state.references
        assert truth.mask.contains(user.state.cursor_mm)
        assert [each.name for each in marks] == ["Ann: aided 4", "Bo: unaided 3, aided 3"]
        drawn, user.state.references = user.window.panes.grab().toImage(), ()
        assert user.window.panes.grab().toImage() != drawn
        user.state.references = (truth,)
        open_in(user.window, worked_on.folder)
        assert not user.state.references
        names = {lesion.name for lesion in user.state.findings.lesions}
        assert names == {"Saved tumour", "Label 1"}  # no mark joined the saved work

    found = cli("mrmc", path, "--json", "--report", tmp_path / "report.html").json
    assert found["conclusion"] == said and found["warnings"] == []
    report = (tmp_path / "report.html").read_text()
    assert "a score at 4 places on lesions and 0 elsewhere, and withheld 1" in report
    assert all(reading.seconds > 0 for reading in load_copy(bos).readings)
