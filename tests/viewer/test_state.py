from dataclasses import replace

from hypothesis import given
from hypothesis import strategies as st

from lesionlens.engine.lesions.findings import Findings
from lesionlens.engine.lesions.lesion import Lesion
from lesionlens.viewer.history import History
from lesionlens.viewer.session import Result
from lesionlens.viewer.state import Blinding
from tests.support.panes import SPOT_MM, ball, prostate_exam
from tests.support.work import give


def with_lesion(state):
    state.show(prostate_exam())
    lesion = Lesion(point_mm=SPOT_MM, mask=ball(state.exam.reference.grid))
    state.edit(Findings(lesions=(lesion,)), "mark lesion")
    return lesion


@given(st.lists(st.sampled_from(["push", "undo", "redo"]), max_size=60))
def test_history_walks_like_a_list_with_a_place_in_it(moves):
    history, values, place = History(-1), [-1], 0
    for number, move in enumerate(moves):
        if move == "push":
            history.push(number, "step")
            values, place = [*values[: place + 1], number], place + 1
        else:
            getattr(history, move)()
            place = max(place - 1, 0) if move == "undo" else min(place + 1, len(values) - 1)
        assert history.current == values[place]
        assert bool(history.to_undo) == (place > 0)
        assert bool(history.to_redo) == (place < len(values) - 1)


def test_one_gesture_is_one_step():
    history = History(0)
    for value, gesture in ((1, "first stroke"), (2, "first stroke"), (3, "second stroke")):
        history.push(value, "paint", gesture=gesture)
    history.undo()
    assert history.current == 2
    history.undo()
    assert history.current == 0


def test_an_attribute_announces_only_a_change(state):
    heard = []
    state.cursor_mm_changed.connect(lambda: heard.append(state.cursor_mm))
    state.cursor_mm = (1.0, 2.0, 3.0)
    state.cursor_mm = (1.0, 2.0, 3.0)
    assert heard == [(1.0, 2.0, 3.0)]


def test_no_listener_sees_a_new_lesion_unselected_or_with_anothers_result(state):
    first, seen = with_lesion(state), []
    give(state, first.id, "model", Result())
    for signal in (state.results_changed, state.selected_id_changed, state.findings_changed):
        signal.connect(lambda: seen.append((state.selected, state.results)))
    second = Lesion(point_mm=(1.0, 2.0, 3.0))
    state.edit(Findings(lesions=(second,)), "mark lesion")
    assert seen == [(second, {})] * 3


def test_a_new_outline_voids_only_the_numbers_that_rest_on_it(state):
    lesion = with_lesion(state)
    state.keep_measurements({state.session.basis(lesion): object()}, None, None)
    give(state, lesion.id, "masked", Result())
    give(state, lesion.id, "centred", Result(), with_mask=False)
    state.edit(state.findings.with_lesion(replace(lesion, name="Index")), "rename")
    assert len(state.results) == 2
    assert state.measurements

    smaller = replace(lesion, mask=ball(lesion.mask.grid, radius_mm=3))
    state.edit(state.findings.with_lesion(smaller), "erase")
    assert list(state.results) == [(lesion.id, "centred")]
    assert not state.measurements

    state.edit(state.findings.with_lesion(replace(smaller, point_mm=(0, 0, 0))), "move")
    assert not state.results


def test_other_images_void_every_number(state):
    lesion = with_lesion(state)
    state.keep_measurements({state.session.basis(lesion): object()}, None, None)
    give(state, lesion.id, "centred", Result(), with_mask=False)
    state.show(prostate_exam())
    assert not state.results
    assert not state.measurements


def test_undo_brings_back_a_deleted_lesion_and_selects_it(state):
    lesion = with_lesion(state)
    state.delete_selected()
    assert state.selected is None
    state.undo()
    assert state.selected is lesion


def test_no_undo_changes_what_came_first(state):
    lesion = with_lesion(state)
    state.edit(state.findings.with_lesion(replace(lesion, name="Index")), "rename")
    state.note_first(lesion.id, "model")
    state.note_first(lesion.id, "score")
    state.undo()
    assert (state.selected.name, state.selected.came_first) == (lesion.name, "model")


def test_the_model_waits_for_a_score_or_an_aided_arm(state):
    lesion = with_lesion(state)
    assert state.model_visible(lesion)
    state.score_first = True
    assert not state.model_visible(lesion)
    state.blinding = Blinding(model="prostate-significance")
    assert state.model_visible(lesion)
    state.score_first, state.blinding = False, Blinding()
    assert not state.model_visible(lesion)


def test_a_result_that_arrives_for_an_earlier_outline_is_not_kept(state):
    lesion = with_lesion(state)
    asked = state.session.basis(lesion, "model")
    smaller = replace(lesion, mask=ball(lesion.mask.grid, radius_mm=3))
    state.edit(state.findings.with_lesion(smaller), "erase")
    state.keep_results({asked: Result()})
    assert not state.results
