from dataclasses import replace

import numpy as np
import pytest

from lesionlens.engine.imaging.pet.header import SuvSettings
from lesionlens.engine.imaging.study import Choices, MaskFile, Study
from lesionlens.engine.lesions.editing import paint
from lesionlens.engine.lesions.outline import outline
from lesionlens.engine.lesions.outline_settings import OutlineSettings, Threshold
from lesionlens.engine.lesions.shapes import distances_mm
from lesionlens.viewer.jobs import Jobs
from lesionlens.viewer.state import Blinding
from tests.support.mask_files import write_seg
from tests.support.outlining import start_flows
from tests.support.scenes import HOT_MM, PET_GRID, WARM_MM, pet_exam


@pytest.fixture
def problems(state, jobs):
    return start_flows(state, jobs)


@pytest.fixture
def seg(tmp_path):
    segments = [distances_mm(PET_GRID, centre) < 12 for centre in (HOT_MM, WARM_MM)]
    return write_seg(tmp_path / "seg.dcm", segments, PET_GRID)


def maxima(state):
    measured = (state.measurements[lesion.id] for lesion in state.findings.lesions)
    return [round(each.values["suv"].max, 2) for each in measured]


def test_a_click_is_one_step_and_replaces_the_last_unless_that_was_kept(state, problems):
    state.show(pet_exam())
    state.click_requested.emit(HOT_MM)
    state.click_requested.emit(WARM_MM)
    assert (maxima(state), state.selected.name) == ([5], "Lesion 1")
    state.undo()
    assert maxima(state) == [10]
    assert state.summary.total_mtv_ml is None
    state.keep_selected()
    assert state.summary.total_mtv_ml == state.selected.mask.volume_ml
    state.click_requested.emit(WARM_MM)
    assert (maxima(state), state.selected.name) == ([10, 5], "Lesion 2")
    state.click_requested.emit(HOT_MM)
    assert (maxima(state), state.selected.name) == ([10, 5], "Lesion 1")


def test_answers_that_arrive_late_go_to_their_own_lesions(state, qtbot):
    jobs = Jobs()
    start_flows(state, jobs)
    state.show(pet_exam())
    state.click_requested.emit(HOT_MM)
    state.click_requested.emit(WARM_MM)
    assert state.selected.mask is None
    state.keep_selected()
    qtbot.waitUntil(lambda: jobs.is_idle)
    assert (maxima(state), state.history.to_undo) == ([5], "keep lesion")
    state.undo()
    state.undo()
    qtbot.waitUntil(lambda: jobs.is_idle)
    assert maxima(state) == [10]
    state.click_requested.emit(WARM_MM)
    state.begin(None)
    qtbot.waitUntil(lambda: jobs.is_idle)
    assert (state.findings.lesions, state.measurements) == ((), {})
    jobs.close()


def test_a_mask_enlarged_and_undone_gives_every_statistic_back(state, problems):
    state.show(pet_exam())
    state.click_requested.emit(HOT_MM)
    before = state.measurements
    state.edit(state.findings.with_lesion(paint(state.selected, PET_GRID, [HOT_MM], 20)), "paint")
    assert state.measurements[state.selected_id].tlg > before[state.selected_id].tlg
    state.undo()
    assert state.measurements == before


def test_numbers_and_fixed_suv_outlines_follow_an_edited_dose(state, problems):
    state.show(pet_exam())
    fixed = outline(state.exam, WARM_MM, OutlineSettings(threshold=Threshold(2.5, "suv")))
    findings = state.findings.with_lesion(outline(state.exam, HOT_MM)).with_lesion(fixed)
    state.edit(findings.with_sphere("liver", (-50, -45, 25)), "mark")
    state.show(pet_exam(scale=2))
    assert maxima(state) == [20, 10]
    assert 2.5 <= state.measurements[fixed.id].values["suv"].min < 2.8
    assert [each.mean for each in state.summary.spheres.values()] == pytest.approx([1], abs=0.01)
    state.show(pet_exam(scale=0.1))
    assert "no longer follows its rule" in state.measurements[fixed.id].warnings[0]


def test_a_click_that_gives_no_lesion_says_why(state, problems):
    state.show(pet_exam(np.zeros(PET_GRID.shape)))
    state.click_requested.emit(HOT_MM)
    state.click_requested.emit((0.0, 0.0, 900.0))
    assert state.findings.lesions == ()
    assert [problem.split()[0] for problem in problems] == ["Nothing", "The"]


def test_a_studys_own_masks_are_overlays_until_one_is_kept(state, problems, seg):
    state.begin(Study("1", masks=(MaskFile(seg, "SEG"),)))
    state.show(pet_exam())
    hot, _ = state.findings.lesions
    assert (state.findings.kept, state.summary.total_mtv_ml, state.selected) == ((), None, None)
    assert not state.model_visible(hot)
    state.go_to(hot)
    state.keep_selected()
    assert state.summary.total_mtv_ml == pytest.approx(hot.mask.volume_ml)
    state.masks_requested.emit(seg)
    assert len(state.findings.kept) == len(state.findings.lesions) == 2


def test_another_kind_of_suv_leaves_a_kept_outline_alone(state, problems):
    state.show(pet_exam())
    fixed = outline(state.exam, WARM_MM, OutlineSettings(threshold=Threshold(2.5, "suv")))
    state.edit(state.findings.with_lesion(fixed), "mark")
    state.choices = Choices(suv=SuvSettings("lbm"))
    state.show(pet_exam(scale=0.75))
    assert state.findings.lesions == (fixed,)
    assert maxima(state) == [3.75]


def test_a_click_beside_a_kept_pet_lesion_takes_none_of_its_voxels(state, problems):
    peaks = (((-10, 0, 0), 10), ((12, 0, 0), 4.5))
    blobs = (top * np.exp(-(distances_mm(PET_GRID, at) ** 2) / 98) for at, top in peaks)
    state.show(pet_exam(sum(blobs)))
    for at, _ in peaks:
        state.click_requested.emit(at)
        state.keep_selected()
    hot, cool = (state.measurements[lesion.id] for lesion in state.findings.kept)
    assert hot.mtv_ml + cool.mtv_ml == pytest.approx(state.summary.total_mtv_ml)
    assert cool.values["suv"].max < 5


def test_a_studys_own_masks_are_read_once(state, problems, seg):
    study = Study("1", masks=(MaskFile(seg, "SEG"),))
    state.begin(study)
    state.show(pet_exam())
    assert (maxima(state), state.history.to_undo) == ([10, 5], None)
    state.go_to(state.findings.lesions[0])
    state.delete_selected()
    saved = state.findings
    state.begin(study)
    state.restore(saved)
    state.show(pet_exam())
    assert maxima(state) == [5]
    state.masks_requested.emit(seg)
    state.masks_requested.emit(seg)
    assert maxima(state) == [5, 10]


def test_a_mask_opened_before_its_images_waits_for_them(state, problems, seg):
    state.masks_requested.emit(seg)
    assert "Open its images" in problems[0]
    state.begin(Study("1", masks=(MaskFile(seg, "SEG"),)))
    state.show(pet_exam())
    assert maxima(state) == [10, 5]


def test_a_second_click_in_a_files_region_outlines_inside_it(state, problems, seg):
    state.show(pet_exam())
    state.masks_requested.emit(seg)
    state.click_requested.emit(WARM_MM)
    assert state.selected.name == "part 2"
    state.click_requested.emit(WARM_MM)
    assert state.selected.rule == "41% of SUVmax"


def test_a_blinded_reader_sees_no_mask_and_gets_no_outline(state, problems, seg):
    state.blinding = Blinding()
    state.begin(Study("1", masks=(MaskFile(seg, "SEG"),)))
    state.show(pet_exam())
    state.masks_requested.emit(seg)
    state.click_requested.emit(HOT_MM)
    assert state.findings.lesions == ()


def test_the_rule_carries_over_to_the_next_click(state, problems):
    state.show(pet_exam())
    first = outline(state.exam, HOT_MM, OutlineSettings(threshold=Threshold(50), grow=0.5))
    state.edit(replace(state.findings, lesions=(first,)), "mark")
    state.click_requested.emit(WARM_MM)
    assert state.selected.rule == "50% of SUVmax"
