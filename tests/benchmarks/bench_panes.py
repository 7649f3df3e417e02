"""The time from a turn of the wheel, or a move of the mouse, to all linked panes repainted."""

import time

import numpy as np
import pytest
from PySide6.QtCore import QEvent, QPoint
from PySide6.QtWidgets import QApplication

from lesionlens import engine
from lesionlens.engine.lesions.findings import Findings
from lesionlens.viewer.jobs import Jobs
from lesionlens.viewer.panes.area import PaneArea
from lesionlens.viewer.panes.layouts import Layout
from lesionlens.viewer.state import State
from tests.support.contrast import real_study
from tests.support.panes import mouse, wheel

_FRAMES = 120


def _slow_frame_ms(act):
    """The 95th percentile, by the clock and in CPU time."""
    times_s = []
    for number in range(_FRAMES):
        start = np.array((time.perf_counter(), time.process_time()))
        # Back and forth through the lesion, so that every frame is new and many have an outline.
        act(abs(number % 16 - 8) - 4, 1 if number % 16 >= 8 else -1)
        QApplication.processEvents()
        times_s.append((time.perf_counter(), time.process_time()) - start)
    return 1000 * np.percentile(times_s, 95, axis=0)


@pytest.fixture
def panes_on(qtbot):
    def show(folder, lesion_mm):
        exam, state = engine.open_study(folder), State()
        area = PaneArea(state, Jobs(synchronous=True))
        qtbot.addWidget(area)
        area.resize(1920, 1080)
        area.show()
        qtbot.waitExposed(area)
        state.begin(exam.study)
        state.show(exam)
        state.edit(Findings(lesions=(engine.outline(exam, lesion_mm),)), "mark")
        return area

    return show


def _scrolling_ms(area, lesion_mm):
    area.context.state.cursor_mm = lesion_mm
    wheel(area.panes[0], 4)
    area.grab()
    return _slow_frame_ms(lambda _, step: wheel(area.panes[0], step))


def test_scrolling_with_contrast(figure, shared, example, panes_on, tmp_path):
    _, lesion_mm = example("prostate")
    area = panes_on(real_study(shared, tmp_path), lesion_mm)
    assert area.panes[3].plot
    for width, height in ((830, 660), (1920, 1080)):
        area.resize(width, height)
        slow_ms, cpu_ms = _scrolling_ms(area, lesion_mm)
        phase_ms, _ = _slow_frame_ms(lambda _, step: area.context.contrast.step(step))
        work = f"Scrolling T2, DWI, ADC and contrast at {width}×{height}, 95th percentile"
        beside = f"CPU {cpu_ms:.1f} ms; to the next phase {phase_ms:.1f} ms"
        figure(work, slow_ms, "ms", at_most=12, beside=beside)


@pytest.mark.parametrize("kind", ["prostate", "lung"])
def test_frames(figure, example, panes_on, kind):
    folder, lesion_mm = example(kind)
    area = panes_on(folder, lesion_mm)
    area.context.display.overlay = "adc" if kind == "prostate" else "pet"

    for layout in (area.pane_grid.shown, Layout.REFORMATS):
        area.pane_grid.choose(layout)
        pane, middle = area.panes[0], area.panes[0].rect().center()
        scroll = _scrolling_ms(area, lesion_mm)
        mouse(pane, QEvent.Type.MouseButtonPress, middle)
        window = _slow_frame_ms(
            lambda at, _, p=pane, m=middle: mouse(p, QEvent.Type.MouseMove, m + QPoint(9 * at, 9))
        )
        mouse(pane, QEvent.Type.MouseButtonRelease, middle)
        fuse = _slow_frame_ms(lambda at, _: area.toolbar.opacity.setValue(50 + 5 * at))
        slow = {"scroll": scroll[0], "window": window[0], "fuse": fuse[0]}
        figure(
            f"Frame at 1920×1080, 95th percentile: {folder.name}, {layout.value}",
            max(slow.values()),
            "ms",
            at_most=16,
            beside=", ".join(f"{name} {ms:.1f} ms" for name, ms in slow.items()),
        )
