from dataclasses import replace

import pytest

from lesionlens.engine.imaging import Role
from lesionlens.engine.lesions.pirads import PiradsScores


@pytest.fixture
def points_mm(open_study, prostate_phantom):
    exam = open_study(prostate_phantom.folder)
    return prostate_phantom.lesions[0].centre_mm, exam.reference.grid.centre_mm


def test_a_newer_click_supersedes_an_older_one(window, settle, points_mm):
    state, answered = window.state, set()
    state.results_changed.connect(
        lambda: answered.update(
            it.prediction.point_mm for it in state.results.values() if it.prediction
        )
    )
    for point_mm in points_mm:
        state.click_requested.emit(point_mm)
    settle()
    assert answered == {points_mm[1]}


def test_the_bars_come_first_and_the_extras_after(window, settle, points_mm):
    state, stages = window.state, []
    state.results_changed.connect(lambda: state.result and stages.append(state.result))
    state.click_requested.emit(points_mm[0])
    settle()
    first = next(result for result in stages if result.prediction)
    assert first.checking
    assert first.extras is None
    assert not state.result.checking
    assert state.result.prediction.channels
    assert state.result.prediction.probability == first.prediction.probability


def test_another_model_gives_its_own_result(window, settle, points_mm):
    state = window.state
    state.click_requested.emit(points_mm[0])
    settle()
    state.models_requested.emit("prostate-aggressiveness")
    settle()
    assert state.result.prediction.model == "prostate-aggressiveness"
    assert len(state.results) == 2


def test_a_missing_sequence_is_named_beside_the_lesion(window, settle, points_mm):
    state = window.state
    state.choices = replace(state.choices, roles={Role.ADC: None})
    settle()
    state.click_requested.emit(points_mm[0])
    settle()
    assert state.result.prediction is None
    assert "no ADC" in state.result.error


def test_nothing_runs_until_the_reader_has_scored(window, settle, points_mm):
    state = window.state
    state.score_first = True
    state.click_requested.emit(points_mm[0])
    settle()
    assert not state.results
    scored = replace(state.selected, pirads=PiradsScores(zone="peripheral", t2=4, dwi=4))
    state.edit(state.findings.with_lesion(scored), "score")
    settle()
    assert state.result.prediction
