"""Bringing a prior study into step with the open one, and saying where they cannot be compared."""

from functools import partial

import numpy as np
from PySide6.QtCore import QObject

from lesionlens.engine.imaging import Exam, Floats, Role, Study
from lesionlens.engine.imaging.exam import Alignment
from lesionlens.engine.lesions.response.guards import key_of
from lesionlens.engine.progress import Progress
from lesionlens.viewer.jobs import Job, Jobs
from lesionlens.viewer.panes.navigation import Navigator
from lesionlens.viewer.session import Prior
from lesionlens.viewer.state import State

_CHANNEL = "match prior"
_ROUGHLY = "Matched by the middles of the scans only"
_RIGIDLY = "Matched by a rigid shift"
_AT_LESION = "Matched at the selected lesion"


class PriorMatch(QObject):
    """Links a new prior at once by the middles of the two scans, then by registration."""

    def __init__(self, state: State, jobs: Jobs, navigator: Navigator, parent: QObject) -> None:
        super().__init__(parent)
        self._state, self._jobs, self._navigator = state, jobs, navigator
        self.warnings: tuple[str, ...] = ()
        self._images: object = None
        self._linked_at: object = None
        self._rigid: Floats | None = None
        state.selected_id_changed.connect(self._link)
        state.findings_changed.connect(self._link)
        state.prior_changed.connect(self._match)
        state.exam_changed.connect(self._compare)
        self._match()

    def _compare(self) -> None:
        study, exam, prior = self._state.study, self._state.exam, self._state.prior
        self.warnings = _differences(study, exam, prior) if study and exam and prior else ()

    def _match(self) -> None:
        self._compare()
        exam, prior = self._state.exam, self._state.prior
        images = (
            exam and prior and (exam.reference.grid, prior.exam.reference.grid, prior.study.uid)
        )
        if images == self._images:
            return  # it is only shown another way
        self._images, self._rigid = images, None
        self._jobs.cancel(_CHANNEL)
        if exam is None or prior is None:
            return
        middles_mm = prior.exam.reference.grid.centre_mm, exam.reference.grid.centre_mm
        self._navigator.match_prior(np.subtract(*middles_mm), _ROUGHLY)
        work = partial(_register, exam, prior.exam)
        self._jobs.submit(Job(channel=_CHANNEL, lane="panes", work=work, done=self._refine))

    def _refine(self, alignment: Alignment) -> None:
        self._rigid = alignment.rigid if alignment.accepted else None
        self._linked_at = None
        self._link()

    def _link(self) -> None:
        """At the selected lesion if it has a match, and else at the cursor; never over a hand's."""
        navigator, lesion, prior = self._navigator, self._state.selected, self._state.prior
        if prior is None or navigator.prior_match not in (_ROUGHLY, _RIGIDLY, _AT_LESION):
            return
        follow_up, there = self._state.findings.follow_up, None
        if lesion and follow_up and follow_up.prior_key == key_of(prior.study):
            there = follow_up.match(lesion.id).prior
        if (at := (lesion and lesion.id, there and there.centroid_mm)) == self._linked_at:
            return
        self._linked_at = at
        if lesion and lesion.mask and there:
            # An outline that is in doubt may reach far from its lesion.
            here_mm = lesion.point_mm if lesion.warnings else lesion.mask.centroid_mm
            navigator.match_prior(np.subtract(there.centroid_mm, here_mm), _AT_LESION)
        elif self._rigid is not None:
            here_mm = lesion.point_mm if lesion else navigator.own.cursor_mm
            there_mm = np.linalg.solve(self._rigid, (*here_mm, 1))[:3]
            navigator.match_prior(there_mm - here_mm, _RIGIDLY)


def _register(exam: Exam, before: Exam, _: Progress) -> Alignment:
    from lesionlens.engine.lesions.response.motion import Motion

    return Motion(exam, before).whole


def _differences(study: Study, exam: Exam, prior: Prior) -> tuple[str, ...]:
    from lesionlens.engine.imaging.pet.suv import differences

    warnings = list(differences(study, prior.study))
    if study.patient.differs_from(prior.study.patient):
        warnings.insert(0, "The prior study has another patient ID or name.")
    units = [each.volumes[Role.SUV].unit for each in (exam, prior.exam) if Role.SUV in each.volumes]
    if exam.kind == prior.exam.kind == "petct" and (len(units) < 2 or units[0] != units[1]):
        warnings.append("The two PETs are not in the same SUV, so their scales are separate.")
    return tuple(warnings)
