"""The reader's steps through a prostate report, which the docks' buttons and the keys share."""

from dataclasses import replace
from typing import Literal

from lesionlens.engine.anatomy.location import Location
from lesionlens.engine.errors import InputError
from lesionlens.engine.lesions.overall import as_negative
from lesionlens.engine.lesions.pirads import PiradsScores
from lesionlens.engine.lesions.sectors import with_suggestions
from lesionlens.engine.lesions.side import why_not_on
from lesionlens.viewer.state import State


def is_prostate(state: State) -> bool:
    return state.exam is not None and state.exam.kind == "prostate" and not state.blinding


def may_score(state: State) -> bool:
    return is_prostate(state) and not state.findings.signature


def suggested_location(state: State, lesion_id: str | None) -> Location | None:
    measured = state.measurements.get(lesion_id or "")
    return measured.location if measured else None


def score(state: State, scores: PiradsScores, what: str, *, gesture: object = None) -> str:
    """Give the selected lesion these, and so keep it. Returns why they were not taken, if so."""
    lesion = state.selected
    if lesion is None or state.exam is None or not may_score(state):
        return ""
    is_new = scores.side != (lesion.pirads and lesion.pirads.side)
    if is_new and (why := why_not_on(scores.side, lesion, state.exam)):
        return why
    # Before the edit, which may bring a hidden model's result into view.
    if replace(lesion, pirads=scores).is_scored:
        state.note_first(lesion.id, "score")
    scored = replace((state.selected or lesion).kept(), pirads=scores)
    state.edit(state.findings.with_lesion(scored), what, gesture=gesture)
    return ""


def pending_suggestions(state: State) -> PiradsScores | None:
    """The selected lesion's scores as accepting would leave them; None if it would add nothing."""
    if (lesion := state.selected) is None or not may_score(state):
        return None
    own = lesion.pirads or PiradsScores()
    filled = with_suggestions(own, suggested_location(state, lesion.id))
    return None if filled == own else filled


def accept_suggestions(state: State) -> None:
    if (filled := pending_suggestions(state)) and (why := score(state, filled, "accept location")):
        state.problem.emit(why)


def call_negative(state: State, category: Literal[1, 2]) -> None:
    try:
        negative = as_negative(state.findings, category, state.measurements)
    except InputError as error:
        state.problem.emit(str(error))
        return
    state.edit(negative, "call the exam negative")
    state.notice.emit(f"Negative: PI-RADS {category}. It is a draft until you sign it.")


def call_rest_normal(state: State) -> None:
    normal = state.findings.report.otherwise_normal()
    state.edit(replace(state.findings, report=normal), "call the rest normal")
    state.notice.emit("Wherever nothing else was stated: adequate images, and no spread.")
