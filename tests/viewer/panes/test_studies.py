"""The panes on whole studies: layouts, loading, dragged series and a prior."""

import json
from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import QMimeData, QPoint, QPointF, Qt
from PySide6.QtGui import QDropEvent

from lesionlens.engine.imaging.exam import Alignment
from lesionlens.engine.imaging.loading import load_middle_slice, open_exam
from lesionlens.engine.imaging.study import Scan, Study
from lesionlens.viewer.panes import captions
from lesionlens.viewer.panes.layouts import Layout, layouts_for
from lesionlens.viewer.session import Prior
from lesionlens.viewer.state import SERIES_MIME_TYPE, Tool
from tests.support.panes import (
    CTRL,
    LEFT,
    PLAIN,
    SHIFT,
    SPOT_MM,
    click,
    drag,
    pet_exam,
    pixels,
    prostate_exam,
    run,
    wheel,
)


@pytest.fixture(scope="module")
def prostate(prostate_phantom):
    return open_exam(prostate_phantom.folder)


@pytest.fixture(scope="module")
def lung(lung_phantom):
    return open_exam(lung_phantom.folder)


def show(state, study, exam):
    state.begin(study)
    state.show(exam)


def drop(pane, study, ref):
    data = QMimeData()
    data.setData(SERIES_MIME_TYPE, json.dumps([study.uid, ref.series_uid, ref.number]).encode())
    pane.dropEvent(QDropEvent(QPointF(), Qt.DropAction.CopyAction, data, LEFT, PLAIN))


@pytest.mark.parametrize(
    ("roles", "layout", "count"),
    [
        ("t2 dwi adc t2_sag dce", Layout.WITH_CONTRAST, 4),
        ("t2 dwi adc t2_cor", Layout.WITH_PLANE, 4),
        ("t2 dwi adc", Layout.SEQUENCES, 3),
        ("adc", Layout.SEQUENCES, 1),
        ("ct suv", Layout.PET_CT, 4),
        ("pet", Layout.PET_CT, 2),
        ("ct", Layout.SINGLE, 1),
        ("image", Layout.SINGLE, 1),
    ],
)
def test_each_exam_opens_in_the_layout_that_suits_it(roles, layout, count):
    first, views = next(iter(layouts_for(tuple(roles.split())).items()))
    assert (first, len(views)) == (layout, count)


@pytest.mark.parametrize("kind", ["prostate", "lung"])
def test_every_layout_shows_an_image_in_every_pane_and_fits_a_laptop(area, state, kind, request):
    show(state, *request.getfixturevalue(kind))
    seen = set()
    for _ in area.pane_grid.layouts:
        seen.add(area.pane_grid.shown)
        for pane in area.panes:
            assert len(np.unique(pixels(pane)[80:-80, 80:-80, 2])) > 30
        assert area.toolbar.sizeHint().width() <= 720
        run(area, "Next layout")
    assert len(seen) >= 4


def test_acquired_planes_are_kept_and_linked(area, state, prostate, prostate_phantom):
    show(state, *prostate)
    run(area, Layout.T2_PLANES.value)
    state.cursor_mm = prostate_phantom.lesions[0].centre_mm
    for pane in area.panes:
        plane, grid = pane.scene.viewport.plane, pane.layer.volume.grid
        assert abs(plane.facing.normal @ grid.axes[0]) == pytest.approx(1)
        assert abs(plane.distance_mm(state.cursor_mm)) <= grid.spacing_mm[0] / 2 + 1e-5


def test_previews_are_shown_in_their_places_and_cannot_be_marked(area, state, prostate):
    study, _ = prostate
    state.begin(study)
    state.previews = {"adc": load_middle_slice(study, study.roles["adc"])}
    assert [pane.scene is not None for pane in area.panes] == [False, False, True, False]
    assert pixels(area.panes[2])[100:-100, 100:-100].max() > 100
    click(area.panes[2], area.panes[2].rect().center())
    assert state.cursor_mm is None


def test_window_zoom_and_layout_survive_a_reload_but_not_another_study(area, state):
    def looks():
        pane = area.panes[0]
        return (
            area.pane_grid.shown,
            area.context.windowing(pane.layer),
            pane.scene.viewport.mm_per_px,
        )

    show(state, Study("1"), prostate_exam())
    opening = looks()
    run(area, Layout.SINGLE.value)
    drag(area.panes[0], QPoint(100, 100), QPoint(150, 150))
    wheel(area.panes[0], 2, modifiers=CTRL)
    adjusted = looks()
    show(state, Study("1"), prostate_exam())
    assert looks() == adjusted != opening
    show(state, Study("2"), prostate_exam())
    assert looks() == opening
    state.begin(None)
    assert area.panes == []


def test_another_b_value_is_loaded_and_follows_the_registration(area, state, prostate):
    study, exam = prostate
    rigid = np.eye(4)
    rigid[0, 3] = 5
    show(state, study, replace(exam, alignment=Alignment(("adc", "dwi"), rigid, 5, 0)))
    dwi = area.panes[1]
    area.toolbar.b_value.activated.emit(0)
    assert "b50" in dwi.layer.volume.label
    assert dwi.layer.volume.grid.centre_mm == pytest.approx(
        state.exam.aligned("dwi").grid.centre_mm
    )
    wheel(dwi, 1, modifiers=SHIFT)
    assert "b400" in dwi.layer.volume.label
    assert "b400" in area.toolbar.b_value.currentText()


def test_a_dragged_series_is_linked_only_if_it_is_of_the_same_place(area, state, prostate, lung):
    show(state, *prostate)
    state.scan = Scan((prostate[0], lung[0]))
    first, second, *_ = area.panes
    drop(first, prostate[0], area.context.b_refs[0])
    drop(second, lung[0], lung[0].roles["ct"])
    assert "b50" in first.layer.volume.label
    assert (first.scene.has_findings, second.scene.has_findings) == (True, False)
    assert captions.warnings(area.context, second.layer)[0] == "Not linked: another study."

    cursor_mm, depth_mm = state.cursor_mm, second.scene.viewport.plane.depth_mm
    state.tool = Tool.BRUSH
    wheel(second, 1)
    click(second, second.rect().center())
    assert second.scene.viewport.plane.depth_mm != depth_mm
    assert (state.cursor_mm, state.findings.lesions) == (cursor_mm, ())


def test_a_series_that_cannot_be_read_says_why_in_its_pane(area, state, prostate, tmp_path):
    study, exam = prostate
    ref = next(stack.ref for stack in study.stacks if stack.b_value == 50)
    series, stack = study.series_of(ref), study.stack(ref)
    lost = replace(stack, frames=tuple(f._replace(path=tmp_path / "gone") for f in stack.frames))
    broken = replace(series, stacks=tuple(lost if s is stack else s for s in series.stacks))
    study = replace(study, series=tuple(broken if s is series else s for s in study.series))
    show(state, study, exam)
    drop(area.panes[0], study, ref)
    assert area.panes[0].scene is None
    assert "gone" in area.context.layer_cache.why_absent(area.panes[0].view.source)


def test_a_prior_scrolls_along_on_one_scale_and_can_be_matched_by_hand(area, state):
    def depths():
        return np.array([pane.scene.viewpoint.cursor_mm[2] for pane in (now, before)])

    show(state, Study("now"), pet_exam())
    state.prior = Prior(Study("before"), pet_exam())
    now, before, pet, prior_pet = area.panes
    assert before.scene.overlay.volume.data is state.prior.exam.volumes["suv"].data
    drag(prior_pet, QPoint(100, 100), QPoint(150, 100))
    assert area.context.windowing(pet.layer) == area.context.windowing(prior_pet.layer)

    start = depths()
    wheel(now, 2)
    assert depths() - start == pytest.approx([6, 6])
    run(area, "Link the prior's scrolling")
    wheel(before, 3)
    run(area, "Link the prior's scrolling")
    matched = depths()
    assert matched[0] == 6 < 12 < matched[1]
    wheel(before, -1)
    assert depths() - matched == pytest.approx([-3, -3])

    state.click_requested.connect(pytest.fail)
    click(before, before.position_of(SPOT_MM))
    run(area, "Close the prior study")
    assert area.pane_grid.shown is Layout.PET_CT


def test_a_prior_elsewhere_on_the_table_is_matched_and_another_tracer_warned_of(area, state, lung):
    study, exam = lung
    rigid = np.eye(4)
    rigid[:3, 3] = (10, -20, 300)
    moved = {role: replace(v, grid=v.grid.moved(rigid)) for role, v in exam.volumes.items()}
    series = [replace(s, pet=s.pet and replace(s.pet, tracer="PSMA-11")) for s in study.series]
    show(state, study, exam)
    state.prior = Prior(replace(study, uid="2", series=tuple(series)), replace(exam, volumes=moved))
    before = area.panes[1]
    offset_mm = np.subtract(before.scene.viewpoint.cursor_mm, state.cursor_mm)
    assert offset_mm == pytest.approx(rigid[:3, 3], abs=2)
    assert "PSMA-11" in captions.warnings(area.context, before.layer)[0]
