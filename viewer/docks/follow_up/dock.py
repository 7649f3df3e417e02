"""The categories, the table and the plot, and what the reader says of the whole study."""

from dataclasses import replace
from functools import partial
from typing import Any

from PySide6.QtWidgets import QWidget

from lesionlens.engine.lesions.follow_up import PRECISE
from lesionlens.engine.lesions.response import wording
from lesionlens.viewer.controllers import following
from lesionlens.viewer.docks.follow_up.match_form import MatchForm
from lesionlens.viewer.docks.follow_up.plot import ChangePlot
from lesionlens.viewer.docks.follow_up.table import ChangeTable
from lesionlens.viewer.docks.forms import (
    STRETCH,
    NumberBox,
    Remark,
    button,
    choice_box,
    connect_all,
    row,
    scrolling_column,
    tight_form,
)
from lesionlens.viewer.jobs import Jobs
from lesionlens.viewer.state import State

_NO_PRIOR = (
    "To compare, choose File ▸ Open prior study, or right-click a study in the Studies list."
)
_CLOSED = "Open that prior again to match further lesions."
_ANOTHER = "The open prior is another study. Comparing with it replaces this follow-up."


class FollowUpDock(QWidget):
    def __init__(self, state: State, jobs: Jobs) -> None:
        super().__init__()
        self._state, self._jobs = state, jobs
        self.about, self.objection = Remark("muted"), Remark("warning")
        self.begin = button("", "Register it, and match the lesions of both", self._begin)
        self.verdicts = [(Remark("heading"), Remark("muted")) for _ in range(2)]
        self.table, self.plot = ChangeTable(state), ChangePlot()
        self.match = MatchForm(state)
        self.warnings = Remark("warning")
        self.unmarked = button("Go to the new uptake", "Each press shows the next", self._visit)
        self.add = button(
            "Add from the prior",
            "For a lesion that may have gone: click it in the prior’s pane first",
            self._add,
        )
        self.remove = button("Remove follow-up", "Take it out of the report", self._remove)
        scores = {score: f"{score}: {meaning}" for score, meaning in PRECISE.items()}
        self.precise = choice_box({None: "Not scored", **scores})
        self.sums = {
            "baseline_sum_mm": NumberBox("baseline, mm"),
            "smallest_sum_mm": NumberBox("smallest, mm"),
        }
        self._scored, self._summed = QWidget(), QWidget()
        tight_form(self._scored).addRow("PRECISE", self.precise)
        tight_form(self._summed).addRow("Earlier sums", row(*self.sums.values()))
        self._summed.setToolTip(
            "RECIST’s sums of the same targets, if the prior is not the baseline"
        )
        scrolling_column(
            self,
            self.about,
            self.objection,
            self.begin,
            *(label for pair in self.verdicts for label in pair),
            self._scored,
            self.table,
            self.match,
            self.plot,
            self.warnings,
            self.unmarked,
            self._summed,
            row(self.add, self.remove),
            STRETCH,
        )
        self.table.chosen.connect(self.match.show_change)
        self.precise.activated.connect(self._score)
        for name, box in self.sums.items():
            box.entered.connect(partial(self._enter_sum, name))
        connect_all(
            self._refresh,
            state.exam_changed,
            state.prior_changed,
            state.findings_changed,
            state.comparison_changed,
            jobs.activity_changed,
        )
        self._refresh()

    def _begin(self) -> None:
        following.begin(self._state, as_given=self.objection.isVisibleTo(self))

    def _add(self) -> None:
        follow_up, point_mm = self._state.findings.follow_up, self._state.prior_cursor_mm
        if follow_up and point_mm:
            self._change("add the prior’s lesion", added_mm=(*follow_up.added_mm, point_mm))

    def _visit(self) -> None:
        state = self._state
        if spots := state.comparison and state.comparison.unmarked_mm:
            place = spots.index(state.cursor_mm) + 1 if state.cursor_mm in spots else 0
            state.selected_id, state.cursor_mm = None, spots[place % len(spots)]

    def _remove(self) -> None:
        self._state.edit(replace(self._state.findings, follow_up=None), "remove the follow-up")

    def _score(self) -> None:
        self._change("score PRECISE", precise=self.precise.currentData())

    def _enter_sum(self, name: str) -> None:
        self._change("enter an earlier sum", name, **{name: self.sums[name].value})

    def _change(self, what: str, gesture: object = None, **fields: Any) -> None:
        findings = self._state.findings
        if findings.follow_up:
            changed = replace(findings, follow_up=replace(findings.follow_up, **fields))
            self._state.edit(changed, what, gesture=gesture)

    def _refresh(self) -> None:
        state, follow_up = self._state, self._state.findings.follow_up
        kind, is_open = state.exam and state.exam.kind, following.is_following_prior(state)
        has_stopped = bool(
            follow_up and not (follow_up.prior or self._jobs.is_running(following.CHANNEL))
        )
        is_offered = state.prior is not None and (has_stopped or not is_open)
        against = following.objections_to_prior(state) if is_offered else []
        self.objection.say(*against)
        self.begin.setText("Compare all the same" if against else "Compare with the prior")
        self.begin.setVisible(is_offered)
        self.add.setVisible(is_open)
        self.remove.setVisible(follow_up is not None)
        self._scored.setVisible(follow_up is not None and kind == "prostate")
        self._summed.setVisible(follow_up is not None and kind in ("ct", "petct"))
        if follow_up is None:
            self.about.say("No study is open." if kind is None else _NO_PRIOR * (not is_offered))
        else:
            self.precise.setCurrentIndex([None, *PRECISE].index(follow_up.precise))
            for name, box in self.sums.items():
                box.show_value(getattr(follow_up, name))
        self._show_comparison("" if is_open else _ANOTHER if is_offered else _CLOSED)

    def _show_comparison(self, remark: str) -> None:
        """While it is made anew, its numbers go but their room stays."""
        state, comparison = self._state, self._state.comparison
        is_pending = comparison is None and state.findings.follow_up is not None
        self.table.show_comparison(comparison, is_pending=is_pending)
        self.plot.show_comparison(comparison, is_pending=is_pending)
        warnings = comparison.warnings if comparison else ()
        self.warnings.say(*(f"• {state.discreet(each)}" for each in warnings))
        self.unmarked.setVisible(bool(comparison and comparison.unmarked_mm))
        if comparison:
            line = wording.interval_line(comparison, with_date=not state.identity_hidden)
            self.about.say(line, remark)
        elif is_pending and self.table.isHidden():
            self.about.say(remark or "Not compared yet.")
        verdicts = (
            wording.verdicts(comparison)
            if comparison and not self._scored.isVisibleTo(self)
            else iter(())
        )
        for labels in self.verdicts:
            for label, text in zip(labels, next(verdicts, ("", "")), strict=True):
                label.setMinimumHeight(label.height() if is_pending else 0)
                label.say("…" if is_pending and label.text() else text)
