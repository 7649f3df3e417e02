"""The gland, suggestions and the diameter tool, in the real window."""

import math
import threading
from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from lesionlens.engine.lesions.gland_volume import gland_volume
from lesionlens.engine.models.segmenter import gland
from lesionlens.viewer.state import Blinding
from tests.support.panes import drag
from tests.support.windows import new_window, open_in, spin, visible_text, wait_until


@pytest.fixture
def lesion_mm(open_study, prostate_phantom):
    open_study(prostate_phantom.folder)
    return prostate_phantom.lesions[0].centre_mm


def drag_between(window, start_mm, end_mm):
    window.state.cursor_mm, pane = start_mm, window.panes.panes[0]
    drag(pane, *(pane.position_of(tuple(each)) for each in np.linspace(start_mm, end_mm, 3)))


def test_a_click_before_the_gland_waits_for_it(window, settle, prostate_phantom, monkeypatch):
    state, found, real = window.state, threading.Event(), gland.with_gland
    monkeypatch.setattr(gland, "with_gland", lambda *given: found.wait(60) and real(*given))
    window.opening.open(prostate_phantom.folder)
    wait_until(lambda: window.jobs.is_running("gland"))
    state.click_requested.emit(prostate_phantom.lesions[0].centre_mm)
    spin(50)
    assert (state.selected.mask, state.result) == (None, None)
    found.set()
    settle()
    assert state.measurements[state.selected_id].location.zone == "PZ"
    assert state.result.prediction.reliable


def test_a_corrected_gland_is_used_undone_and_saved(window, settle, lesion_mm, prostate_phantom):
    state = window.state
    found_ml, centre_mm = state.exam.gland.volume_ml, state.exam.gland.grid.centre_mm
    state.edit(replace(state.findings, psa_ng_ml=6.0), "PSA")
    QTest.keyClick(window, Qt.Key.Key_G)
    viewing = window.viewing()
    drag_between(window, centre_mm, tuple(np.add(centre_mm, (0, -30, 0))))
    settle()
    drawn = gland_volume(state.exam, state.findings)
    assert drawn.volume_ml > found_ml and window.viewing() == viewing
    assert (drawn.psa_density, drawn.how) == (6 / drawn.volume_ml, "outlined by the reader")
    assert state.findings.lesions == ()
    state.undo()
    settle()
    assert state.exam.gland.volume_ml == found_ml
    state.redo()
    settle()
    window.close()
    with new_window() as later:
        assert open_in(later, prostate_phantom.folder).gland.volume_ml == drawn.volume_ml


def test_suggestions_wait_to_be_asked_for_and_enter_keeps_one(window, settle, lesion_mm):
    state = window.state
    assert state.suggestions is None
    for key in (Qt.Key.Key_S, Qt.Key.Key_Period, Qt.Key.Key_Return):
        QTest.keyClick(window, key)
        settle()
    [kept] = state.findings.kept
    assert kept.mask.contains(lesion_mm)
    assert "places to look, not findings" in visible_text(window)
    state.blinding = Blinding()
    state.suggestions_requested.emit()
    settle()
    assert state.suggestions is None


def test_a_drawn_diameter_becomes_a_lesion_and_a_later_click_forgets_it(window, settle, lesion_mm):
    state = window.state
    QTest.keyClick(window, Qt.Key.Key_D)
    drag_between(window, *(tuple(np.add(lesion_mm, (x, 0, 0))) for x in (-6.5, 6.5)))
    settle()
    assert state.findings.rulers == ()
    assert math.dist(*state.selected.settings.line_mm) == pytest.approx(13, abs=1)
    assert state.measurements[state.selected_id].diameter_mm == pytest.approx(13, abs=2.5)
    state.click_requested.emit(tuple(np.multiply(lesion_mm, (-1, 1, 1))))
    settle()
    assert state.selected.is_marker
    assert state.measurements[state.selected_id].size_mm is None
    assert "marker" in visible_text(window)
