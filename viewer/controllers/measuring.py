"""Keeps every lesion's measurements, the reference spheres and the totals up to date."""

from functools import partial

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QWidget

from lesionlens import engine
from lesionlens.engine.imaging import Exam
from lesionlens.engine.lesions.findings import Findings
from lesionlens.engine.lesions.lesion import Lesion
from lesionlens.engine.lesions.measurements import Measurements, Summary, measure_burden
from lesionlens.engine.progress import Progress
from lesionlens.viewer.jobs import Job, Jobs, Priority
from lesionlens.viewer.session import Basis
from lesionlens.viewer.state import State

_CHANNEL = "measure"


class Measuring(QObject):
    def __init__(self, state: State, jobs: Jobs, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self._state, self._jobs = state, jobs
        self._asked: object = None
        state.findings_changed.connect(self._update)
        state.loaded.connect(self._update)

    def _update(self) -> None:
        session = self._state.session
        exam, findings, basis = session.exam, session.findings, session.summary_basis
        if exam is None or session.summary:
            self._asked = None
            self._jobs.cancel(_CHANNEL)
        elif basis != self._asked:
            self._asked, known = basis, session.measurements
            missing = {
                session.basis(each): each
                for each in findings.lesions
                if each.mask and each.id not in known
            }
            work = partial(_measure, exam, findings, missing)
            done = partial(self._measured, basis)
            self._jobs.submit(Job(channel=_CHANNEL, work=work, done=done, priority=Priority.LATER))

    def _measured(self, basis: object, found: tuple[dict[Basis, Measurements], Summary]) -> None:
        self._asked = None
        self._state.keep_measurements(found[0], basis, found[1])


def _measure(
    exam: Exam, findings: Findings, lesions: dict[Basis, Lesion], progress: Progress
) -> tuple[dict[Basis, Measurements], Summary]:
    measured = {}
    for done, (basis, lesion) in enumerate(lesions.items()):
        progress("Measuring", done, len(lesions))
        measured[basis] = engine.measure(exam, lesion)
    return measured, measure_burden(exam, findings)
