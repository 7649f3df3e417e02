"""The reader's corrections to one lesion's match."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from PySide6.QtWidgets import QWidget

from lesionlens.engine.imaging import Role
from lesionlens.engine.lesions.follow_up import NODES, Decisions, Match, Status
from lesionlens.viewer.controllers.following import is_following_prior
from lesionlens.viewer.docks.forms import NumberBox, button, choice_box, row, tight_form
from lesionlens.viewer.state import State

if TYPE_CHECKING:
    from lesionlens.engine.lesions.response.changes import Change

_STATUSES = {
    None: "As found",
    Status.FOLLOWED: "On both scans",
    Status.NEW: "New",
    Status.RESOLVED: "Gone",
    Status.LEFT_OUT: "Left out",
}
_ORGANS = ("", "lung", NODES, "liver", "adrenal", "kidney", "bone", "soft tissue", "other")
_CATEGORIES = (None, 1, 2, 3, 4, 5)


class MatchForm(QWidget):
    def __init__(self, state: State) -> None:
        super().__init__()
        self._state, self._lesion_id = state, ""
        self.status = choice_box(dict(enumerate(_STATUSES.values())))
        self.point = button(
            "Match at cursor", "Click this lesion in the prior’s pane first", self._point
        )
        self.reset = button("Reset", "Forget these corrections", self._reset)
        self.organ = choice_box({each: each.capitalize() or "Not named" for each in _ORGANS})
        self.organ.setToolTip("RECIST takes two targets an organ, and a node’s short axis")
        self.diameter = NumberBox("prior mm")
        self.diameter.setToolTip("Its RECIST diameter in the prior, in place of an outline’s")
        self.category = choice_box({each: str(each or "As saved") for each in _CATEGORIES})
        self._form, self._recist = tight_form(self), row(self.organ, self.diameter)
        self._form.addRow(row(self.status, self.point, self.reset))
        self._form.addRow("RECIST", self._recist)
        self._form.addRow("Prior PI-RADS", self.category)
        self.status.activated.connect(self._say_status)
        self.organ.activated.connect(self._name_organ)
        self.category.activated.connect(self._give_category)
        self.diameter.entered.connect(self._enter_diameter)
        self.hide()

    def show_change(self, change: Change | None) -> None:
        state, exam = self._state, self._state.exam
        self.setVisible(change is not None)
        if change is None or exam is None:
            return
        self._lesion_id, decisions = change.match.lesion_id, change.match.decisions
        is_marked = state.findings.lesion(self._lesion_id) is not None
        self.point.setEnabled(is_marked and is_following_prior(state))
        self.reset.setEnabled(decisions != Decisions())
        self.status.setCurrentIndex(list(_STATUSES).index(decisions.status))
        self.organ.setCurrentIndex(self.organ.findData(change.organ))
        self.category.setCurrentIndex(_CATEGORIES.index(decisions.prior_category))
        self.diameter.show_value(decisions.prior_diameter_mm)
        self._form.setRowVisible(self._recist, Role.CT in exam.volumes)
        self._form.setRowVisible(self.category, exam.kind == "prostate")

    def _point(self) -> None:
        self._decide("correct the match", prior_mm=self._state.prior_cursor_mm, status=None)
        if lesion := self._state.findings.lesion(self._lesion_id):
            self._state.go_to(lesion)

    def _reset(self) -> None:
        self._decide("reset the match", **vars(Decisions()))

    def _say_status(self, place: int) -> None:
        self._decide("correct the match", status=list(_STATUSES)[place])

    def _name_organ(self, place: int) -> None:
        self._decide("name the organ", organ=_ORGANS[place])

    def _give_category(self, place: int) -> None:
        self._decide("enter the prior’s category", prior_category=_CATEGORIES[place])

    def _enter_diameter(self) -> None:
        gesture = "prior diameter", self._lesion_id
        self._decide("enter the prior’s diameter", gesture, prior_diameter_mm=self.diameter.value)

    def _decide(self, what: str, gesture: object = None, **fields: Any) -> None:
        findings = self._state.findings
        if follow_up := findings.follow_up:
            old = follow_up.match(self._lesion_id)
            match = replace(old, decisions=replace(old.decisions, **fields))
            # What was measured at another place must not outlast it, even if the prior is closed.
            was_new = (
                old.decisions.status is Status.NEW and match.decisions.status is not Status.NEW
            )
            if match.decisions.prior_mm != old.decisions.prior_mm or was_new:
                match = Match(lesion_id=old.lesion_id, decisions=match.decisions)
            changed = replace(findings, follow_up=follow_up.with_match(match))
            self._state.edit(changed, what, gesture=gesture)
