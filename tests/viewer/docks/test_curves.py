import numpy as np
import pytest
from PySide6.QtCore import QPointF
from PySide6.QtTest import QTest

from lesionlens.engine.mrmc import simulate, write_ratings
from lesionlens.engine.mrmc.formats import read_ratings
from lesionlens.engine.mrmc.power import PlannedStudy, power
from lesionlens.engine.reader_study.study import Standalone, Suggestion
from lesionlens.engine.reader_study.study_file import load_study, save
from lesionlens.viewer.docks.curves.dock import CurvesDock
from lesionlens.viewer.state import Blinding
from tests.support.mrmc import write_tidy
from tests.support.reader_study import HIT, locked, read_by_all, write_hot_spots
from tests.support.screen import words_in


@pytest.fixture
def dock(qtbot, state, jobs):
    dock = CurvesDock(state, jobs)
    qtbot.addWidget(dock)
    dock.resize(1000, 650)
    dock.show()
    return dock


@pytest.fixture
def study_path(tmp_path):
    save(read_by_all(locked(margin=0.05)), tmp_path / "pilot.llstudy")
    return tmp_path / "pilot.llstudy"


def shown(dock):
    return "\n".join(words_in(dock))


def show_tab(dock, title):
    dock.tabs.setCurrentIndex([dock.tabs.tabText(n) for n in range(dock.tabs.count())].index(title))


def choose(dock, kind):
    dock.kind.setCurrentText(kind)
    dock.kind.activated.emit(dock.kind.currentIndex())


def test_it_begins_with_an_example_that_says_it_is_simulated(dock):
    assert "These ratings are simulated" in shown(dock)
    assert len(dock.curves.curves) == 12
    dock.each_reader.setChecked(False)
    assert [curve.reader for curve in dock.curves.curves] == [None, None]
    dock.resize(330, 650)
    assert dock.tabs.width() <= dock.width() == 330 and not dock.curves.isVisible()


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
    show_tab(dock, "Mistakes")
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


def legend(dock):
    return [label.text for _, label in dock.curves.plot.plotItem.legend.items]


def test_new_names_reach_the_plots_and_the_exported_figure(dock, study_path):
    dock.open(study_path)
    QTest.keyClicks(dock.figure.arm_names["aided"], "<AI>")
    dock.figure.anonymous.setChecked(True)
    assert legend(dock)[1] == "&lt;AI&gt;: wAFROC 1.00" and "Ann" not in shown(dock)
    assert dock.content.forest.axis_name.startswith("wAFROC, <AI> − unaided")
    dock.export(study_path.with_suffix(".svg"))
    figure = study_path.with_suffix(".svg").read_text()
    assert "&lt;AI&gt;: wAFROC" in figure and "Reader 2" in figure and "<!-- Bo" not in figure


def test_the_analyses_follow_the_threshold(dock, study_path):
    dock.open(study_path)
    assert "Accuracy from a rating of 3" in dock.analyses.text.toPlainText()
    dock.analyses.threshold.setValue(2)
    assert "False marks per case\n0.17" in dock.analyses.text.toPlainText()


def test_the_machines_curve_lies_beside_the_readers(dock, study_path):
    study = load_study(study_path)
    found = Standalone(suggestions=[Suggestion(point_mm=HIT, score=1)])
    standalone = {case.key: found if case.key < "k2" else Standalone() for case in study.cases}
    save(study.model_copy(update={"standalone": standalone}), study_path)
    dock.open(study_path)
    assert legend(dock)[2].startswith("suggestions alone: wAFROC 0.83")
    curve = dock.curves.curves[-1]
    assert np.trapezoid(curve.y, curve.x) == pytest.approx(5 / 6)


def test_power_comes_from_assumptions_until_there_is_a_pilot(dock, tmp_path):
    show_tab(dock, "Power")
    assumed = dock.power.answer.text()
    assert assumed.startswith("8 readers and 150 cases have") and not dock.power.basis.isEnabled()
    dock.power.assumed["r1"].setValue(0.95)
    assert not dock.power.answer.text() and "less than 1" in shown(dock)
    write_ratings(simulate({"a": 1.2, "b": 1.6}), tmp_path / "pilot")
    dock.open(tmp_path / "pilot")
    plan = PlannedStudy(readers=8, cases=150, effect_size=0.05)
    expected = power(dock.content.analysis.jackknife, plan)
    assert f"{expected.power:.1%} power" in dock.power.answer.text()
    assert dock.power.needs.topLevelItem(2).text(1) == str(expected.cases_for_target)


def test_suggestions_on_a_cohort_are_drawn_as_an_froc(dock, state, tmp_path):
    dock.score_suggestions(write_hot_spots(tmp_path))
    assert dock.kind.currentText() == "FROC" and dock.curves.curves[0].y[-1] == 1
    assert str(tmp_path) in shown(dock)
    state.hide_identity = True
    assert str(tmp_path) not in shown(dock) and "Left out" in shown(dock)
