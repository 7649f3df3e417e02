"""Keeps a follow-up's matches in step with the lesions, and its comparison with everything."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from PySide6.QtCore import QObject, QTimer

from lesionlens import engine
from lesionlens.engine.errors import InputError
from lesionlens.engine.imaging import Exam, Study
from lesionlens.engine.imaging.pet.header import SuvKind
from lesionlens.engine.imaging.roles.assignment import choose
from lesionlens.engine.lesions.findings import Findings
from lesionlens.engine.lesions.follow_up import FollowUp
from lesionlens.engine.lesions.response.guards import begin_follow_up, key_of, objections
from lesionlens.engine.progress import Progress
from lesionlens.engine.store.study_store import StudyStore
from lesionlens.viewer.actions import Action
from lesionlens.viewer.controllers import gland
from lesionlens.viewer.jobs import Job, Jobs, Priority
from lesionlens.viewer.session import Prior
from lesionlens.viewer.state import State

if TYPE_CHECKING:
    from lesionlens.engine.lesions.measurements import Measurements
    from lesionlens.engine.lesions.response.comparison import Comparison
    from lesionlens.engine.lesions.response.pairing import Followed, Pairing

_T = TypeVar("_T")
CHANNEL = "follow"
"""While this runs, the follow-up lags behind the lesions."""
_COMPARING = "compare"


def objections_to_prior(state: State) -> list[str]:
    study, prior = state.session.study, state.session.prior
    return objections(study, prior.study) if study and prior else []


def is_following_prior(state: State) -> bool:
    """Whether the open prior is the one that the follow-up is with."""
    follow_up, prior = state.findings.follow_up, state.session.prior
    return bool(follow_up and prior and follow_up.prior_key == key_of(prior.study))


def begin(state: State, *, as_given: bool = False) -> None:
    study, prior = state.session.study, state.session.prior
    if study and prior:
        try:
            follow_up = begin_follow_up(study, prior.study, as_given=as_given)
        except InputError as error:
            state.problem.emit(str(error))
        else:
            state.edit(replace(state.findings, follow_up=follow_up), "compare with the prior")


@dataclass(eq=False)
class _Recalled:
    """The prior as its reader left it: with their corrections, gland and lesions."""

    prior: Prior
    marked: Findings
    _pairing: tuple[Exam, Pairing] | None = None

    def pairing(self, exam: Exam, progress: Progress) -> Pairing:
        from lesionlens.engine.lesions.response.pairing import Pairing
        from lesionlens.engine.models.segmenter.gland import with_drawn_gland, with_gland

        if self._pairing is None or self._pairing[0] is not exam:
            before, drawn = self.prior.exam, self.marked.gland
            before = with_drawn_gland(before, drawn) if drawn else with_gland(before, progress)
            self._pairing = exam, Pairing(exam, self.prior.study, before, self.marked)
        return self._pairing[1]


class Following(QObject):
    def __init__(self, state: State, jobs: Jobs, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self._state, self._jobs = state, jobs
        self._recalled: _Recalled | None = None
        self._recalled_for: object = None
        self._followed_for: object = None
        self._compared_for: object = None
        for signal in (
            state.loaded,
            state.prior_changed,
            state.choices_changed,
            state.findings_changed,
            state.summary_changed,
        ):
            signal.connect(self._update)

    def action_table(self) -> list[Action]:
        def run() -> None:
            state.dock_requested.emit("Follow-up")
            if not (objections_to_prior(state) or state.findings.follow_up):
                begin(state)

        state = self._state
        return [
            Action(
                "Tools",
                "Compare with the prior",
                run,
                enabled=lambda: state.prior is not None,
                starts_group=True,
                in_sitting=False,
            )
        ]

    def _update(self) -> None:
        self._recall()
        self._follow()
        self._compare()

    def _recall(self) -> None:
        state = self._state
        prior, kind = None if state.blinding else state.session.prior, state.choices.suv.kind
        if (prior, kind) == self._recalled_for:
            return
        self._recalled_for, self._recalled, self._followed_for = (prior, kind), None, None
        state.prior_lesions = ()
        self._jobs.cancel(CHANNEL)
        if prior:
            self._submit("Loading the prior’s findings", partial(_recall, prior, kind), self._show)

    def _show(self, recalled: _Recalled) -> None:
        self._recalled = recalled
        self._recalled_for = recalled.prior, self._state.choices.suv.kind
        self._state.prior = recalled.prior
        self._update()

    def _follow(self) -> None:
        state, recalled = self._state, self._recalled
        exam, findings = state.session.exam, state.findings
        if recalled is None or exam is None or self._jobs.is_running(gland.CHANNEL):
            return
        if (asked := (exam, _matched_on(findings))) == self._followed_for:
            return
        self._followed_for, follow_up = asked, findings.follow_up
        if follow_up and is_following_prior(state) and not findings.signature:
            work = partial(_follow, recalled, exam, findings, follow_up)
            self._submit("Comparing with the prior", work, partial(self._keep, exam, asked[1]))
        else:
            self._jobs.cancel(CHANNEL)
            state.prior_lesions = recalled.marked.kept

    def _keep(self, exam: Exam, asked: object, followed: Followed) -> None:
        """It is no step of the reader's. Where undo leads to other lesions, it is made again."""

        def filled(findings: Findings) -> Findings:
            return followed.applied_to(findings) if _matched_on(findings) == asked else findings

        state = self._state
        after = filled(state.findings)
        if (old := state.findings.follow_up) and old.added_mm != followed.follow_up.added_mm:
            state.problem.emit("No further lesion stands out at the prior’s cursor.")
        if not followed.carried:
            self._followed_for = exam, _matched_on(after)
        state.prior_lesions = tuple(
            replace(there, id=id_, name=(own or there).name, colour=(own or there).colour)
            for id_, there in followed.in_prior.items()
            for own in [after.lesion(id_)]
        )
        state.amend(filled)

    def _submit(
        self, title: str, work: Callable[[Progress], _T], done: Callable[[_T], None]
    ) -> None:
        self._jobs.submit(
            Job(
                channel=CHANNEL,
                title=title,
                work=work,
                done=done,
                failed=self._failed,
                cancelled=partial(QTimer.singleShot, 0, self, self._stopped),
                priority=Priority.LATER,
            )
        )

    def _failed(self, why: str) -> None:
        self._state.problem.emit(f"The prior could not be compared. {why}")
        self._stopped()

    def _stopped(self) -> None:
        """Unless newer work took its place, the next change tries again."""
        if not self._jobs.is_running(CHANNEL):
            self._followed_for = None
            if self._recalled is None:
                self._recalled_for = None
            self._compare()

    def _compare(self) -> None:
        state, session = self._state, self._state.session
        study, exam, findings = session.study, session.exam, state.findings
        is_settled = state.choices == session.revision_choices and not self._jobs.is_running(
            CHANNEL
        )
        basis = (
            exam,
            is_settled,
            replace(findings, lesions=findings.kept, impression="", rulers=()),
        )
        if basis == self._compared_for:
            return
        self._compared_for, state.comparison = None, None
        self._jobs.cancel(_COMPARING)
        if study and exam and findings.follow_up and is_settled and session.summary:
            self._compared_for = basis
            work = partial(_compare, study, exam, findings, session.measurements)
            done = partial(setattr, state, "comparison")
            self._jobs.submit(
                Job(channel=_COMPARING, work=work, done=done, priority=Priority.LATER)
            )


def _matched_on(findings: Findings) -> object:
    return findings.kept, findings.spheres, findings.follow_up


def _recall(prior: Prior, kind: SuvKind, progress: Progress) -> _Recalled:
    """In the current study's kind of SUV, so that the panes of both share one scale."""
    from lesionlens.engine.opening import OpenExam

    work = StudyStore(prior.study).load()
    choices = replace(work.choices, suv=replace(work.choices.suv, kind=kind))
    if choices != prior.study.choices:
        study, previous = choose(prior.study, choices), OpenExam.of(prior.exam, prior.study)
        prior = Prior(
            study, engine.open_study(study, gland=False, progress=progress, previous=previous)
        )
    if prior.exam.alignment and not work.use_alignment:
        prior = Prior(prior.study, replace(prior.exam, alignment=None))
    return _Recalled(prior, work.findings)


def _follow(
    recalled: _Recalled, exam: Exam, findings: Findings, follow_up: FollowUp, progress: Progress
) -> Followed:
    return recalled.pairing(exam, progress).follow(findings, follow_up, progress)


def _compare(
    study: Study, exam: Exam, findings: Findings, known: dict[str, Measurements], _: Progress
) -> Comparison | None:
    from lesionlens.engine.lesions.response.comparison import compare

    return compare(study, exam, findings, known)
