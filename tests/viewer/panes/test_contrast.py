"""The contrast pane: its phase, its subtraction and its curves."""

from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import QEvent, QPoint

from lesionlens import engine
from lesionlens.engine.imaging import Choices
from lesionlens.engine.lesions.findings import Findings
from lesionlens.viewer.jobs import Jobs
from lesionlens.viewer.panes import captions
from lesionlens.viewer.panes.area import PaneArea
from lesionlens.viewer.panes.layouts import Layout
from lesionlens.viewer.state import Blinding
from tests.support.panes import PLAIN, SHIFT, click, mouse, pixels, run, wheel
from tests.support.windows import wait_until


@pytest.fixture(scope="module")
def exam(prostate_phantom):
    return engine.open_study(prostate_phantom.folder)


@pytest.fixture
def lesion(exam, prostate_phantom):
    return engine.outline(exam, prostate_phantom.lesions[0].centre_mm)


@pytest.fixture
def pane(area, state, exam):
    area.resize(830, 660)
    state.begin(exam.study)
    state.show(exam)
    return area.panes[3]


def rises(pane):
    return {t.name: t.curve.enhancement[pane.plot.phase] for t in pane.plot.traces}


def test_it_opens_in_two_by_two_on_the_early_phase_with_the_gland_clear_of_the_curves(area, pane):
    labels = [each.layer.volume.label.split()[0] for each in area.panes]
    assert labels == ["T2", "DWI", "ADC", "Contrast"]
    assert [len({p.x() for p in area.panes}), len({p.y() for p in area.panes})] == [2, 2]
    assert pane.layer.volume.label == "Contrast 4 of 6"
    assert captions.alignment(area.context, pane.layer).startswith("Aligned: 0.")
    gland_px = pane.scene.viewport.to_screen(area.context.state.exam.gland.positions_mm)
    assert gland_px[:, 1].max() < pane.height() - pane.plot.size_px[1]
    assert np.ptp(gland_px[:, 0]) > pane.height() / 2


def test_the_exam_is_shown_and_marked_before_any_phase(qtbot, state, exam):
    jobs = Jobs()
    area = PaneArea(state, jobs)
    qtbot.addWidget(area)
    state.begin(exam.study)
    state.show(exam)
    assert [bool(p.scene and p.scene.has_findings) for p in area.panes] == [True] * 3 + [False]
    jobs.cancel("contrast")
    assert "cancelled" in area.context.layer_cache.why_absent(area.panes[3].view.source)
    area.pane_grid.choose(Layout.SEQUENCES)
    area.pane_grid.choose(None)
    wait_until(lambda: area.panes[3].scene)
    jobs.close()


def test_the_curve_is_the_lesions_against_the_rest_of_the_gland(pane, state, lesion):
    assert list(rises(pane)) == ["At cursor", "Gland"]
    whole = rises(pane)["Gland"]
    state.edit(Findings(lesions=(lesion,)), "mark")
    assert list(rises(pane)) == [lesion.name, "Rest of gland"]
    own, rest = rises(pane).values()
    assert own > 1.5 * whole > 1.5 * rest > 0

    phases = pane.context.contrast.reading.phases
    inside = lesion.mask.resampled(phases.grid).data
    assert own == pytest.approx(
        phases.data[3][inside].mean() / phases.data[0][inside].mean() - 1, 0.1
    )
    assert state.selected.pirads is None
    strip = pixels(pane)[-pane.plot.size_px[1] :]
    assert ((strip[..., 0] > 150) & (strip[..., 2] < 60)).sum() > 50  # the lesion's orange

    state.blinding = Blinding()
    assert list(rises(pane)) == ["At cursor"]


def test_phases_share_one_window_and_subtraction_takes_the_baseline_away(area, pane, state, lesion):
    def each_phase():
        area.toolbar.phase.setValue(0)
        for _ in range(6):
            yield pane.layer.volume.value_at(lesion.point_mm), area.context.windowing(pane.layer)
            wheel(pane, 1, modifiers=SHIFT)

    plain, windows = zip(*each_phase(), strict=True)
    area.toolbar.subtracted.trigger()
    subtracted, other_windows = zip(*each_phase(), strict=True)
    assert subtracted == pytest.approx(np.subtract(plain, plain[0]))
    assert subtracted[3] > plain[0]
    assert len({*windows}) == len({*other_windows}) == 1
    run(area, "Early arterial phase")
    assert pane.layer.volume.label == "Subtraction 4 of 6"


def test_the_curves_choose_the_phase_and_mark_nothing(area, pane, state):
    state.click_requested.connect(pytest.fail)
    cursor_mm, end = state.cursor_mm, QPoint(pane.width() - 16, pane.height() - 30)
    click(pane, end)
    mouse(pane, QEvent.Type.MouseMove, end, modifiers=PLAIN)
    wheel(pane, -1)
    assert (area.toolbar.phase.value(), state.cursor_mm) == (4, cursor_mm)

    run(area, Layout.CONTRAST.value)
    _, plain, subtraction, curves = area.panes
    click(curves, QPoint(0, 100))
    assert (plain.layer.volume.label, plain.plot) == ("Contrast 1 of 6", None)
    assert subtraction.layer.volume.label == "Subtraction 1 of 6"
    state.series_requested.emit(state.study.key, state.study.runs[0][2])
    assert curves.plot.phase == 2


def test_alignment_can_be_switched_off(area, pane, state):
    as_acquired = state.study.stack(state.study.roles["dce"]).grid
    assert pane.layer.volume.grid != as_acquired
    run(area, "Align the other series to T2")
    assert pane.layer.volume.grid == as_acquired


def test_one_image_in_the_role_has_no_curve(area, state, exam):
    state.begin(exam.study)
    state.choices = Choices({"dce": exam.study.roles["t2_cor"]})
    state.show(replace(exam, gland=None))
    area.context.display.subtracted = True
    assert (area.panes[3].layer.volume.label, area.panes[3].plot) == ("Contrast 1 of 1", None)
    run(area, Layout.CONTRAST.value)
    assert all(pixels(each).any() for each in area.panes)
