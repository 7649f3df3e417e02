"""The steps to a PET's total burden. Each is one step to undo."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial, reduce
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject

from lesionlens.engine.errors import InputError
from lesionlens.engine.imaging import Exam, Point, Role
from lesionlens.engine.lesions.burden import reviewing
from lesionlens.engine.lesions.burden.liver import liver_centre_mm, suggest_liver
from lesionlens.engine.lesions.burden.totals import Site
from lesionlens.engine.lesions.burden.twins import twin_id
from lesionlens.engine.lesions.findings import Findings
from lesionlens.engine.lesions.lesion import Lesion
from lesionlens.engine.lesions.outline_settings import Threshold
from lesionlens.engine.progress import Progress
from lesionlens.engine.words import counted
from lesionlens.viewer.jobs import Job, Jobs
from lesionlens.viewer.state import State

if TYPE_CHECKING:
    from lesionlens.engine.lesions.burden.proposing import Proposal

_PROPOSING, _LIVER, _CARRYING = _CHANNELS = "propose regions", "find the liver", "carry to CT"
_CHECK_LIVER = "The liver’s sphere is a suggestion: check its place."


class Staging(QObject):
    def __init__(self, state: State, jobs: Jobs, parent: QObject) -> None:
        super().__init__(parent)
        self._state, self._jobs = state, jobs
        state.loaded.connect(self._cancel)

    def propose(self, threshold: Threshold) -> None:
        if exam := self._state.session.exam:
            work, title = (
                partial(_propose, exam, self._state.findings, threshold),
                "Proposing regions",
            )
            self._jobs.submit(Job(channel=_PROPOSING, title=title, work=work, done=self._proposed))

    def find_liver(self) -> None:
        if exam := self._state.session.exam:
            self._jobs.submit(
                Job(channel=_LIVER, work=lambda _: suggest_liver(exam), done=self._place_liver)
            )

    def keep(self, lesions: Sequence[Lesion], site: Site | None = None) -> None:
        """Naming a region's site keeps it."""
        findings = self._state.findings
        both = (findings.lesion(id_) for each in lesions for id_ in (each.id, twin_id(each)))
        kept = (replace(each.kept(), site=site or each.site) for each in both if each)
        what = "name the site" if site else "keep regions"
        self._state.edit(reduce(Findings.with_lesion, kept, findings), what)

    def dismiss(self, lesions: Sequence[Lesion]) -> None:
        """And go on to the next region that waits."""
        state, before = self._state, self._state.findings.lesions
        state.edit(reviewing.dismissed(state.findings, lesions), "dismiss regions")
        waiting = reviewing.proposals(state.findings)
        later = [
            each for each in waiting if lesions and before.index(each) > before.index(lesions[0])
        ]
        if waiting:
            state.go_to((later or waiting)[0])

    def merge(self, lesions: Sequence[Lesion]) -> None:
        self._reshape(partial(reviewing.merged, lesions=lesions), "merge regions")

    def split(self, lesion: Lesion) -> None:
        self._reshape(partial(reviewing.split, lesion=lesion), "split region")

    def carry(self, lesion: Lesion) -> None:
        if exam := self._state.session.exam:
            work, done = partial(_carry, exam, lesion), partial(self._carried, lesion)
            self._jobs.submit(Job(channel=_CARRYING, title="Outlining on CT", work=work, done=done))

    def accept(self, twin: Lesion) -> None:
        from lesionlens.engine.lesions.burden.carrying import accepted

        self._state.edit(self._state.findings.with_lesion(accepted(twin)), "accept the CT outline")

    def _cancel(self) -> None:
        for channel in _CHANNELS:
            self._jobs.cancel(channel)

    def _reshape(self, change: Callable[..., Findings], what: str) -> None:
        state = self._state
        if exam := state.session.exam:
            try:
                state.edit(change(state.findings, exam.aligned(Role.SUV)), what)
            except InputError as error:
                state.problem.emit(str(error))

    def _proposed(self, found: tuple[Proposal, Point | None]) -> None:
        from lesionlens.engine.lesions.burden.proposing import MOST_REGIONS

        (proposal, liver_mm), state = found, self._state
        findings = state.findings.with_sphere("liver", liver_mm) if liver_mm else state.findings
        state.edit(reviewing.with_proposals(findings, proposal.regions), "propose regions")
        if waiting := reviewing.proposals(state.findings):
            state.go_to(waiting[0])
        regions = counted(len(proposal.regions), "region")
        state.notice.emit(
            f"{regions} from SUV {proposal.level:.1f}. {_CHECK_LIVER * bool(liver_mm)}"
        )
        if not proposal.is_complete:
            state.problem.emit(
                f"Only the {MOST_REGIONS} hottest regions are listed. Keep the lesions among them "
                "and propose again, or choose a higher threshold."
            )

    def _place_liver(self, centre_mm: Point | None) -> None:
        state = self._state
        if centre_mm is None:
            state.problem.emit("No place like the liver was found. Place its sphere at the cursor.")
            return
        state.edit(state.findings.with_sphere("liver", centre_mm), "place liver sphere")
        state.cursor_mm = centre_mm
        state.notice.emit(_CHECK_LIVER)

    def _carried(self, asked: Lesion, twin: Lesion) -> None:
        state = self._state
        if (lesion := state.findings.lesion(asked.id)) and lesion.mask is asked.mask:
            state.edit(state.findings.with_lesion(lesion.kept()).with_lesion(twin), "carry to CT")
            state.go_to(twin)


def _propose(
    exam: Exam, findings: Findings, threshold: Threshold, progress: Progress
) -> tuple[Proposal, Point | None]:
    """With the liver's sphere if one had to be suggested, since the regions' level rests on it."""
    from lesionlens.engine.lesions.burden.proposing import propose

    liver_mm = None if liver_centre_mm(findings) else suggest_liver(exam)
    findings = findings.with_sphere("liver", liver_mm) if liver_mm else findings
    return propose(exam, findings, threshold, progress), liver_mm


def _carry(exam: Exam, lesion: Lesion, progress: Progress) -> Lesion:
    from lesionlens.engine.lesions.burden.carrying import carried_to_ct

    return carried_to_ct(exam, lesion)
