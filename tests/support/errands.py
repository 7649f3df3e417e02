"""Steps of a reading that chance would seldom take. Each may come at any moment."""

from dataclasses import replace

import numpy as np

from lesionlens.engine.lesions.burden.reviewing import proposals
from lesionlens.engine.lesions.pirads import PiradsScores
from lesionlens.viewer.controllers import scoring
from lesionlens.viewer.workspaces import JOBS
from tests.support import panes


def _menu(window, text):
    window.menus.refresh()
    window.menus.item(text).trigger()


def _suggest(window, visit, rng):
    _menu(window, "Suggest lesions")


def _mark(window, visit, rng):
    window.state.click_requested.emit(visit.lesion_mm)


def _keep(window, visit, rng):
    window.dock("Lesion").keep.click()


def _choose_a_sector(window, visit, rng):
    sectors = window.dock("Sector map")
    if own := [polygon for name, (_, polygon) in sectors.regions.items() if "right" in name]:
        panes.click(sectors, rng.choice(own).boundingRect().center())


def _correct_the_gland(window, visit, rng):
    state = window.state
    if state.exam and state.exam.gland:
        state.cursor_mm = centre_mm = state.exam.gland.grid.centre_mm
        _menu(window, "Draw or correct the gland")
        pane, stroke_mm = window.panes.panes[0], np.linspace(0, (0, -30, 0), 3)
        if pane.isVisible() and pane.scene:
            panes.drag(pane, *(pane.position_of(tuple(centre_mm + each)) for each in stroke_mm))
        _menu(window, "Draw or correct the gland")


def _open_the_prior(window, visit, rng):
    window.opening.open_prior(visit.prior)


def _compare(window, visit, rng):
    _menu(window, "Compare with the prior")


def _propose_regions(window, visit, rng):
    window.dock("PET").regions.propose.click()


def _review_regions(window, visit, rng):
    regions = window.dock("PET").regions
    rng.choice([regions.keep_rest, regions.dismiss_rest]).click()


def _sign(window, visit, rng):
    state = window.state
    state.keep_selected()
    for lesion in state.findings.kept if scoring.may_score(state) else ():
        scored = replace(lesion, pirads=PiradsScores(zone="peripheral", dwi=4))
        state.edit(state.findings.with_lesion(scored), "score")
    _menu(window, "Sign the report")


def _go_round_the_workspaces(window, visit, rng):
    for job in rng.sample(list(JOBS), len(JOBS)):
        _menu(window, f"{job} workspace")
    _menu(window, "Read workspace")


def _step_through_the_list(window, visit, rng):
    _menu(window, "Previous case" if window.state.worklist.open_row else "Next case")


IN_ORDER = (
    _propose_regions, _suggest, _mark, _keep, _choose_a_sector, _correct_the_gland,
    _review_regions, _open_the_prior, _compare, _sign, _go_round_the_workspaces,
    _step_through_the_list,
)  # fmt: skip

SIGNS = {
    "suggestions": lambda state: state.suggestions,
    "prediction": lambda state: state.result and state.result.prediction,
    "sectors": lambda state: any(e.pirads and e.pirads.sectors for e in state.findings.lesions),
    "drawn gland": lambda state: state.findings.gland,
    "proposed regions": lambda state: proposals(state.findings),
    "comparison": lambda state: state.comparison,
    "signature": lambda state: state.findings.signature,
    "next case": lambda state: state.worklist.open_row,
}
"""By which to tell that an errand was done."""
