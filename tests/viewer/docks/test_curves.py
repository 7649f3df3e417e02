import numpy as np
import pytest
from PySide6.QtCore import QPointF

from lesionlens.engine.mrmc.formats import read_ratings
from lesionlens.engine.reader_study.study_file import save
from lesionlens.viewer.docks.curves.dock import CurvesDock
from lesionlens.viewer.state import Blinding
from tests.support.mrmc import write_tidy
from tests.support.reader_study import locked, read_by_all
from tests.support.screen import words_in


@pytest.fixture
def dock(qtbot, state, jobs):
    dock = CurvesDock(state, jobs)
    qtbot.addWidget(dock)
    dock.resize(420, 460)
    dock.show()
    return dock


@pytest.fixture
def study_path(tmp_path):
    save(read_by_all(locked(margin=0.05)), tmp_path / "pilot.llstudy")
    return tmp_path / "pilot.llstudy"


def shown(dock):
    return "\n".join(words_in(dock))


def choose(dock, kind):
    dock.kind.setCurrentText(kind)
    dock.kind.activated.emit(dock.kind.currentIndex())


def test_it_begins_with_an_example_that_says_it_is_simulated(dock):
    assert "These ratings are simulated" in shown(dock)
    assert len(dock.curves.curves) == 12
    dock.each_reader.setChecked(False)
    assert [curve.reader for curve in dock.curves.curves] == [None, None]
    assert dock.minimumSizeHint().width() <= 420


@pytest.mark.parametrize(("kind", "fom"), [("AFROC", "AFROC"), ("ROC", "HrAuc")])
def test_the_table_gives_the_areas_of_the_curves_that_are_drawn(dock, tmp_path, kind, fom):
    dock.open(write_tidy(tmp_path))
    choose(dock, kind)
    assert dock.table.headerItem().text(0) == fom
    means = dock.table.topLevelItem(2)
    areas = [f"{np.trapezoid(curve.y, curve.x):.3f}" for curve in dock.curves.curves[-2:]]
    assert [means.text(1), means.text(2)] == areas


def test_the_pointer_reads_an_operating_point(dock, tmp_path):
    dock.open(write_tidy(tmp_path))
    choose(dock, "FROC")
    dock.grab()
    plot = dock.curves.plot
    plot.scene().sigMouseMoved.emit(plot.getViewBox().mapViewToScene(QPointF(0.4, 2 / 3)))
    assert dock.curves.readout.text() == (
        "R2, CT, ratings ≥ 2\nFraction of lesions found: 0.667\nFalse marks per case: 0.400"
    )


def test_a_refused_file_leaves_what_was_shown(dock, state, tmp_path, qtbot):
    before = dock.content
    (tmp_path / "notes.csv").write_text("a,b\n1,2\n")
    with qtbot.waitSignal(state.problem) as said:
        dock.open(tmp_path / "notes.csv")
    assert "none of the known formats" in said.args[0] and dock.content is before


@pytest.mark.parametrize(
    ("name", "start"), [("a.svg", b"<?xml"), ("a.png", b"\x89PNG"), ("a.pdf", b"%PDF")]
)
def test_the_figure_is_exported(dock, tmp_path, name, start):
    dock.export(tmp_path / name)
    assert (tmp_path / name).read_bytes().startswith(start)


def test_a_study_run_here_leaves_as_a_workbook(dock, study_path):
    dock.open(study_path)
    assert "Non-inferiority of aided to unaided" in dock.conclusion.text()
    choose(dock, "AFROC")
    assert "secondary analysis" in dock.conclusion.text()
    dock.export(study_path.with_suffix(".xlsx"))
    assert len(read_ratings(study_path.with_suffix(".xlsx")).false_marks.rating) == 2


def test_a_mistake_opens_its_case_and_hides_its_name_on_request(dock, state, study_path, qtbot):
    dock.open(study_path)
    assert "patient-0\nMissed lesion\nAnn\nunaided" in shown(dock)
    with qtbot.waitSignal(state.open_requested) as asked:
        dock.mistakes.open_case(dock.mistakes.topLevelItem(3))
    assert (asked.args[0].name, asked.args[1]) == ("3", "1.2.3")
    state.hide_identity = True
    assert "patient-" not in shown(dock) and "Case 4\nFalse mark, rated 2" in shown(dock)


def test_a_sitting_hides_the_results_for_good(dock, state, study_path):
    dock.open(study_path)
    state.blinding = Blinding()
    dock.open(study_path)
    dock.export(study_path.with_suffix(".svg"))
    assert "Ann" not in shown(dock) and not study_path.with_suffix(".svg").exists()
    state.blinding = None
    assert "Ann" not in shown(dock) and "Simulated example" in shown(dock)
