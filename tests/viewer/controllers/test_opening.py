from dataclasses import replace

import numpy as np

from lesionlens.engine.imaging import Role
from lesionlens.viewer.settings import recent_paths


def test_images_appear_before_the_exam_is_whole(window, open_study, lung_phantom):
    depths = []
    state = window.state
    state.previews_changed.connect(
        lambda: depths.extend(each.grid.shape[0] for each in state.previews.values())
    )
    open_study(lung_phantom.folder)
    assert depths[0] == 1
    assert not state.previews
    assert recent_paths() == [lung_phantom.folder.resolve()]


def test_a_folder_without_images_leaves_the_open_study(
    window, open_study, settle, prostate_phantom, tmp_path
):
    exam = open_study(prostate_phantom.folder)
    window.opening.open(tmp_path)
    settle()
    assert str(tmp_path) in window.problem.text
    assert window.state.exam is exam
    assert tmp_path not in recent_paths()


def test_the_last_of_two_quick_openings_wins(window, settle, prostate_phantom, lung_phantom):
    window.opening.open(lung_phantom.folder)
    window.opening.open(prostate_phantom.folder)
    settle()
    assert window.state.exam.kind == "prostate"


def test_a_cancelled_scan_opens_nothing(window, settle, prostate_phantom):
    window.opening.open(prostate_phantom.folder)
    assert window.status.cancel.isVisible()
    window.status.cancel.click()
    settle()
    assert window.state.study is None
    assert not window.status.cancel.isVisible()


def test_the_alignment_can_be_switched_off(window, open_study, prostate_phantom):
    exam = open_study(prostate_phantom.folder)
    by_headers = exam.volumes["adc"].grid.origin_mm
    assert not np.allclose(exam.aligned("adc").grid.origin_mm, by_headers)
    window.state.use_alignment = False
    assert window.state.exam.aligned("adc").grid.origin_mm == by_headers
    assert window.state.alignment is exam.alignment


def test_a_new_role_loads_only_what_changed(window, open_study, settle, prostate_phantom):
    before, state = open_study(prostate_phantom.folder), window.state
    state.choices = replace(state.choices, roles={Role.DWI: state.study.roles["adc"]})
    settle()
    assert state.exam.volumes["t2"] is before.volumes["t2"]
    assert np.array_equal(state.exam.volumes["dwi"].data, before.volumes["adc"].data)


def test_a_cancelled_choice_is_taken_back(window, open_study, settle, prostate_phantom):
    before, state = open_study(prostate_phantom.folder), window.state
    roles = state.study.roles
    state.choices = replace(state.choices, roles={Role.DWI: roles["adc"]})
    window.status.cancel.click()
    settle()
    assert state.exam is before
    assert state.study.roles == roles


def test_another_patient_as_the_prior_is_pointed_out(
    window, open_study, settle, prostate_phantom, lung_phantom
):
    open_study(prostate_phantom.folder)
    window.opening.open_prior(prostate_phantom.folder)
    settle()
    assert "no other study" in window.problem.text
    window.opening.open_prior(lung_phantom.folder)
    settle()
    assert window.state.prior.exam.kind == "petct"
    assert "another patient" in window.problem.text
