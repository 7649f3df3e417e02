"""Bringing a prior study into step with the open one, and saying where they cannot be compared."""

from functools import partial

import numpy as np
from PySide6.QtCore import QObject

from lesionlens.engine.imaging import Exam, Role, Study
from lesionlens.engine.imaging.exam import Alignment
from lesionlens.engine.progress import Progress
from lesionlens.viewer.jobs import Job, Jobs
from lesionlens.viewer.panes.navigation import Navigator
from lesionlens.viewer.session import Prior
from lesionlens.viewer.state import State

_CHANNEL = "match prior"
_ROUGHLY = "Matched by the middles of the scans only"


class PriorMatch(QObject):
    """Links a new prior at once by the middles of the two scans, then by registration."""

    def __init__(self, state: State, jobs: Jobs, navigator: Navigator, parent: QObject) -> None:
        super().__init__(parent)
        self._state, self._jobs, self._navigator = state, jobs, navigator
        self.warnings: tuple[str, ...] = ()
        state.prior_changed.connect(self._match)
        state.exam_changed.connect(self._compare)
        self._match()

    def _compare(self) -> None:
        study, exam, prior = self._state.study, self._state.exam, self._state.prior
        self.warnings = _differences(study, exam, prior) if study and exam and prior else ()

    def _match(self) -> None:
        self._compare()
        self._jobs.cancel(_CHANNEL)
        exam, prior = self._state.exam, self._state.prior
        if exam is None or prior is None:
            return
        middles_mm = prior.exam.reference.grid.centre_mm, exam.reference.grid.centre_mm
        self._navigator.match_prior(np.subtract(*middles_mm), _ROUGHLY)
        work = partial(_register, exam, prior.exam)
        self._jobs.submit(Job(channel=_CHANNEL, lane="panes", work=work, done=self._refine))

    def _refine(self, alignment: Alignment) -> None:
        if alignment.accepted and self._navigator.prior_match == _ROUGHLY:
            cursor_mm = self._navigator.own.cursor_mm
            there_mm = np.linalg.solve(alignment.rigid, (*cursor_mm, 1))[:3]
            self._navigator.match_prior(there_mm - cursor_mm, "Matched by a rigid shift")


def _register(exam: Exam, before: Exam, _: Progress) -> Alignment:
    from lesionlens.engine.imaging.registration import register

    return register(exam.reference, before.reference, (), far=True)


def _differences(study: Study, exam: Exam, prior: Prior) -> tuple[str, ...]:
    from lesionlens.engine.imaging.pet.suv import differences

    warnings = list(differences(study, prior.study))
    if study.patient.differs_from(prior.study.patient):
        warnings.insert(0, "The prior study has another patient ID or name.")
    units = [each.volumes[Role.SUV].unit for each in (exam, prior.exam) if Role.SUV in each.volumes]
    if exam.kind == prior.exam.kind == "petct" and (len(units) < 2 or units[0] != units[1]):
        warnings.append("The two PETs are not in the same SUV, so their scales are separate.")
    return tuple(warnings)
