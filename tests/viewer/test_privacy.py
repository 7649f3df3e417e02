"""What the real window shows of a patient to someone who should not see it."""

import pytest
from PySide6.QtCore import QModelIndex, Qt
from PySide6.QtWidgets import QAbstractItemView, QComboBox, QDialog, QLabel, QWidget

from lesionlens.engine.exports.place import place_of
from lesionlens.engine.lesions.lesion import Lesion
from lesionlens.engine.reader_study import copies, setup
from lesionlens.engine.reader_study.case_table import read_cases
from lesionlens.engine.reader_study.plan import StudyPlan
from lesionlens.engine.reader_study.study import ReaderStudy
from lesionlens.engine.reader_study.study_file import load_copy, save
from lesionlens.viewer.dock_layout import Dock
from lesionlens.viewer.panes import legend
from lesionlens.viewer.panes.lettering import Lettering
from lesionlens.viewer.session import Result
from lesionlens.viewer.state import Blinding
from tests.support import dicom
from tests.support.reader_study import read, write_plain_cases
from tests.support.windows import visible_text
from tests.support.work import give, prediction_at


@pytest.fixture
def organiser(window, settle, tmp_path):
    """The page of a locked study of which Ann has read everything elsewhere."""
    cases = read_cases(write_plain_cases(tmp_path / "cases"))
    draft = setup.with_plan(
        setup.with_cases(ReaderStudy(), cases), StudyPlan(design="unaided"), ["Ann", "Bo"]
    )
    study = setup.lock(draft, None)
    save(study, tmp_path / "s.llstudy")
    window.opening.open(tmp_path / "s.llstudy")
    save(read(copies.copy_for(study, "Ann"), lambda step: []), tmp_path / "sent.llreader")
    page = window.dock("Reader study").page
    page.merge([tmp_path / "sent.llreader"])
    page.show_curves()
    settle()
    return page


def hand_over(page, number):
    page.readers.topLevelItem(number).setSelected(True)
    page.readers.itemDoubleClicked.emit(page.readers.topLevelItem(number), 0)


def test_hand_over_leaves_nothing_of_the_organisers_on_screen(window, settle, organiser):
    curves = window.dock("Curves")
    curves.mistakes.open_case(curves.mistakes.topLevelItem(0))
    settle()
    assert window.state.cursor_mm == (0, 0, 0)
    hand_over(organiser, 1)
    settle()
    assert (window.state.study, window.state.scan, window.state.cursor_mm) == (None, None, None)
    assert (curves.content.source.results, curves.mistakes.topLevelItemCount()) == (None, 0)
    assert "Doe" not in visible_text(window)


def test_hand_over_gives_a_reader_what_they_read_elsewhere(window, organiser, tmp_path):
    hand_over(organiser, 0)
    assert window.dock("Reader study").page.sitting.copy.readings == (
        load_copy(tmp_path / "sent.llreader").readings
    )


def test_the_curves_export_names_no_hidden_patient(window, settle, organiser, tmp_path):
    window.state.hide_identity = True
    window.dock("Curves").export(tmp_path / "ratings")
    settle()
    truth = (tmp_path / "ratings/truth.csv").read_text()
    assert "Doe" not in truth and "Case 4" in truth


def test_a_refusal_names_no_hidden_patients_folder(window, settle, tmp_path):
    window.state.hide_identity = True
    (tmp_path / "Jane Doe").mkdir()
    (tmp_path / "Jane Doe/Doe.txt").write_text("No image")
    for name in ("Jane Doe", "Absent John Doe"):
        window.opening.open(tmp_path / name)
        settle()
        assert "[hidden]" in window.problem.text and "Doe" not in window.problem.text


def test_a_pane_shows_the_image_number_that_the_report_cites(
    window, open_study, tmp_path, monkeypatch
):
    images = dicom.t2(number=4)
    for number, image in zip((14, 13, 12, 11), images, strict=True):
        image.InstanceNumber = number
    dicom.save(tmp_path, images)
    exam = open_study(tmp_path)
    window.state.cursor_mm = (-4, 22, -27)
    written, top = [], legend.Legend.top
    monkeypatch.setattr(legend.Legend, "top", lambda *args: written.extend(args[1]) or top(*args))
    window.grab()
    assert place_of((-4, 22, -27), window.state.study, exam, "t2") == "MR series 4, image 13"
    assert "Series 4, image 13" in written


def everything_written(window, settle, monkeypatch):
    """All text in every dock that there is, and on the panes."""
    written, write = [window.windowTitle()], Lettering.write
    monkeypatch.setattr(Lettering, "write", lambda *a, **k: written.append(a[3]) or write(*a, **k))
    for title, dock in window.docks.items():
        window.dock(title)
        settle()
        window.grab()
        for widget in filter(QWidget.isVisible, dock.findChildren(QWidget)):
            written += [widget.toolTip(), widget.accessibleDescription()]
            for getter in ("text", "toPlainText"):
                if getter in dir(widget) and not isinstance(widget, QDialog):
                    written.append(getattr(widget, getter)())
            if isinstance(widget, QAbstractItemView | QComboBox):
                written += cells(widget.model(), QModelIndex())
    return "\n".join(written)


def cells(model, parent):
    for row in range(model.rowCount(parent)):
        for column in range(model.columnCount(parent)):
            index = model.index(row, column, parent)
            yield from (str(index.data(role)) for role in (Qt.DisplayRole, Qt.ToolTipRole))
        yield from cells(model, model.index(row, 0, parent))


class CarelessDock(QLabel):
    """It shows all that it can read, and knows nothing of blinding or of a hidden identity."""

    def __init__(self, state, jobs):
        super().__init__()
        self._state = state
        for signal in (state.study_changed, state.results_changed):
            signal.connect(self._show)
        self._show()

    def _show(self):
        state = self._state
        said = [result.prediction.model for result in state.results.values() if result.prediction]
        study, exam = state.study, state.exam
        self.setText(f"careless {study.patient} {study.date} {exam.identity.patient} {said}")


def test_no_dock_shows_a_hidden_identity_or_a_blinded_result(
    window, open_study, settle, tmp_path, monkeypatch
):
    folder = tmp_path / "Quillfeather"
    who = {"PatientName": "Quillfeather^Jo", "PatientID": "ZX81427", "StudyDate": "20190704"}
    dicom.save(folder, dicom.t2(**who) + dicom.adc(number=2, **who))
    (folder / "Quillfeather.txt").write_text("No image")
    open_study(folder)
    state = window.state
    state.edit(state.findings.with_lesion(Lesion(point_mm=(-4, 22, -27), id="a")), "mark")
    give(state, "a", "telltale", Result(prediction_at((-4, 22, -27), model="telltale")))
    careless = Dock("Careless", CarelessDock, state, window.jobs)
    window.addDockWidget(Qt.RightDockWidgetArea, careless)
    window.docks["Careless"] = careless
    secrets = ("Quillfeather", "ZX81427", "2019-07-04", "20190704")

    def shown():
        text = everything_written(window, settle, monkeypatch)
        return [each for each in (*secrets, "telltale", "careless") if each in text]

    assert shown() == [*secrets, "telltale", "careless"]
    state.hide_identity = True
    assert shown() == ["telltale", "careless"]
    state.score_first = True
    assert shown() == ["careless"]
    state.hide_identity = state.score_first = False
    state.blinding = Blinding()
    assert shown() == []
