"""A follow-up in the real window, on phantoms whose lesion changes."""

from dataclasses import replace

import numpy as np
import pytest

from lesionlens.engine.exports.text import report_text
from lesionlens.engine.imaging.phantom import write_phantom
from lesionlens.engine.lesions.follow_up import Status
from lesionlens.engine.lesions.pirads import PiradsScores
from lesionlens.viewer.controllers.gathering import case_of
from lesionlens.viewer.controllers.signing import remember_reader
from tests.support.outlining import type_into
from tests.support.visits import write_later
from tests.support.windows import visible_text

SHIFT_MM = (8, -5, 30)


def visits(folder, kind, before, after, **tags):
    """The two folders, and where the lesion lies in the first."""
    prior, later = (
        write_phantom(kind, folder / str(n), small=True, **each)
        for n, each in enumerate((before, after))
    )
    shift_mm = SHIFT_MM if kind == "lung" else (0, 0, 0)  # a phantom's gland has one place
    now = write_later([later.folder], folder / "later", shift_mm=shift_mm, **tags)
    return prior.folder, now, prior.lesions[0].centre_mm


@pytest.fixture
def mark(window, settle):
    def click_and_keep(point_mm):
        window.state.click_requested.emit(tuple(point_mm))
        settle()
        window.state.keep_selected()
        settle()
        return window.state.selected

    return click_and_keep


@pytest.fixture
def beside(window, settle):
    def open_prior(path):
        window.opening.open_prior(path)
        settle()
        return window.dock("Follow-up")

    return open_prior


def cells(dock):
    return {item.text(0): (item.text(1), item.text(2)) for item in dock.table.rows}


def pick(box, text):
    box.setCurrentIndex(next(n for n in range(box.count()) if box.itemText(n).startswith(text)))
    box.activated.emit(box.currentIndex())


def test_a_prostate_lesion_is_carried_tabled_scored_and_saved(
    window, open_study, settle, mark, beside, tmp_path
):
    prior, now, point_mm = visits(
        tmp_path, "prostate", {"lesion_diameter_mm": 10}, {"lesion_diameter_mm": 18}
    )
    state, scores = window.state, PiradsScores(zone="peripheral", dwi=4)
    open_study(prior)
    lesion = replace(mark(point_mm), pirads=scores)
    state.edit(state.findings.with_lesion(lesion), "score")
    settle()
    open_study(now)
    dock = beside(prior)
    assert state.findings.follow_up is None and len(state.prior_lesions) == 1
    dock.begin.click()
    settle()
    (lesion,) = state.findings.kept
    assert lesion.mask.contains(point_mm)
    state.edit(state.findings.with_lesion(replace(lesion, pirads=scores)), "score")
    assert cells(dock)["Volume, mL"] == ("…", "…")
    pick(dock.precise, "4")
    settle()
    table = cells(dock)
    assert table["PI-RADS"] == ("4", "5") and {"Mean ADC", "Diameter, mm"} < {*table}
    assert float(table["Volume, mL"][1]) > 2 * float(table["Volume, mL"][0])
    assert dock.minimumSizeHint().width() <= 320 and dock.match.minimumSizeHint().width() <= 290

    window.opening.close_study()
    open_study(now)
    dock = window.dock("Follow-up")
    assert (state.prior, cells(dock), state.findings.follow_up.precise) == (None, table, 4)
    assert "2024-01-01" in visible_text(dock)
    state.hide_identity = True
    assert "2024" not in visible_text(dock)


def test_the_reader_corrects_a_match_and_a_dose(
    window, open_study, settle, mark, beside, tmp_path, qtbot
):
    prior, now, point_mm = visits(tmp_path, "lung", {"lesion_suv": 12}, {"lesion_suv": 6})
    state = window.state
    open_study(now)
    mark(np.add(point_mm, SHIFT_MM))
    dock = beside(prior)
    dock.begin.click()
    settle()
    assert "PMR" in visible_text(dock) and state.prior_lesions[0].mask.contains(point_mm)
    found = cells(dock)["SULpeak"]

    state.cursor_mm = tuple(np.add(state.cursor_mm, (0, -45, 0)))
    dock.match.point.click()
    settle()
    assert float(cells(dock)["SULpeak"][0]) < 2 and "PMD" in visible_text(dock)
    state.undo()
    settle()
    assert cells(dock)["SULpeak"] == found
    pick(dock.match.status, "New")
    settle()
    assert "There is a new lesion" in visible_text(dock)
    dock.match.reset.click()
    settle()

    type_into(qtbot, window.dock("PET").fields["dose_mbq"], "150")
    assert state.comparison is None
    settle()
    assert state.comparison.percist.category == "SMD"

    remember_reader("A. Reader")
    window.menus.item("Sign the report").trigger()
    settle()
    signed, said = state.findings, report_text(case_of(state))
    assert signed.signature and "PERCIST 1.0: SMD" in said.partition("IMPRESSION")[2]
    pick(dock.match.status, "New")
    dock.remove.click()
    beside(prior)
    assert state.findings is signed and state.comparison.percist.category == "SMD"
    assert dock.match.status.currentText() == "As found"
    window.opening.close_study()
    open_study(now)
    assert report_text(case_of(state)) == said and "SMD" in visible_text(dock)


def test_a_vanished_lesion_is_added_from_a_prior_that_the_reader_vouches_for(
    window, open_study, settle, beside, tmp_path
):
    prior, now, point_mm = visits(tmp_path, "lung", {}, {"with_lesion": False}, PatientID="renamed")
    state = window.state
    open_study(now)
    dock = beside(prior)
    window.menus.item("Compare with the prior").trigger()
    assert state.findings.follow_up is None and "another patient" in dock.objection.text()
    dock.begin.click()
    settle()
    state.cursor_mm = tuple(np.add(point_mm, SHIFT_MM))
    dock.add.click()
    settle()
    assert [each.status for each in state.comparison.changes] == [Status.RESOLVED]
    assert "CMR" in visible_text(dock) and "another patient" in dock.warnings.text()
    dock.remove.click()
    settle()
    assert state.comparison is None and "CMR" not in visible_text(dock)
