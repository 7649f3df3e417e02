"""The time from a turn of the wheel, or a move of the mouse, to all linked panes repainted."""

import time

import numpy as np
import pytest
from PySide6.QtCore import QEvent, QPoint
from PySide6.QtWidgets import QApplication

from lesionlens.engine.imaging.loading import open_exam
from lesionlens.engine.imaging.registration import align
from lesionlens.engine.lesions.findings import Findings
from lesionlens.engine.lesions.outline import outline
from lesionlens.viewer.jobs import Jobs
from lesionlens.viewer.panes.area import PaneArea
from lesionlens.viewer.panes.layouts import Layout
from lesionlens.viewer.state import State
from tests.support.panes import mouse, wheel

_FRAMES = 120


def _frames_ms(area, act):
    times_ms = []
    for number in range(_FRAMES):
        start = time.perf_counter()
        # Back and forth through the lesion, so that every frame is new and many have an outline.
        act(abs(number % 16 - 8) - 4, 1 if number % 16 >= 8 else -1)
        QApplication.processEvents()
        times_ms.append(1000 * (time.perf_counter() - start))
    return times_ms


@pytest.mark.parametrize("kind", ["prostate", "lung"])
def test_frames(qtbot, figure, example, kind):
    folder, lesion_mm = example(kind)
    study, exam = open_exam(folder)
    state = State()
    area = PaneArea(state, Jobs(synchronous=True))
    qtbot.addWidget(area)
    area.resize(1920, 1080)
    area.show()
    qtbot.waitExposed(area)
    state.begin(study)
    state.show(align(exam))
    state.restore(Findings(lesions=(outline(state.exam, lesion_mm),)))
    area.context.display.overlay = "adc" if kind == "prostate" else "pet"

    for layout in (area.pane_grid.shown, Layout.REFORMATS):
        area.pane_grid.choose(layout)
        pane, middle = area.panes[0], area.panes[0].rect().center()
        state.cursor_mm = lesion_mm
        wheel(pane, 4)
        area.grab()
        scroll = _frames_ms(area, lambda _, step, pane=pane: wheel(pane, step))
        mouse(pane, QEvent.Type.MouseButtonPress, middle)
        window = _frames_ms(
            area,
            lambda at, _, p=pane, m=middle: mouse(p, QEvent.Type.MouseMove, m + QPoint(9 * at, 9)),
        )
        mouse(pane, QEvent.Type.MouseButtonRelease, middle)
        fuse = _frames_ms(area, lambda at, _: area.toolbar.opacity.setValue(50 + 5 * at))
        slow = {"scroll": scroll, "window": window, "fuse": fuse}
        slow = {name: np.percentile(times_ms, 95) for name, times_ms in slow.items()}
        figure(
            f"Frame at 1920×1080, 95th percentile: {folder.name}, {layout.value}",
            max(slow.values()),
            "ms",
            at_most=16,
            beside=", ".join(f"{name} {ms:.1f} ms" for name, ms in slow.items()),
        )
