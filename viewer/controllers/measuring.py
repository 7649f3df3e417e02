"""Keeps every lesion's measurements, the reference spheres and the totals up to date."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QWidget

from lesionlens.engine.imaging.exam import Exam
from lesionlens.engine.lesions.findings import Findings
from lesionlens.engine.lesions.lesion import Lesion
from lesionlens.engine.lesions.measurements import Summary, measure, measure_burden
from lesionlens.engine.progress import Progress
from lesionlens.viewer.jobs import Job, Jobs
from lesionlens.viewer.state import State

_CHANNEL = "measure"


class Measuring(QObject):
    def __init__(self, state: State, jobs: Jobs, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self._state, self._jobs = state, jobs
        self._basis: object = None
        state.findings_changed.connect(self._update)
        state.exam_changed.connect(self._update)

    def _update(self) -> None:
        state = self._state
        exam, findings = state.exam, state.findings
        if exam is None:
            self._basis = state.summary = None
            self._jobs.cancel(_CHANNEL)
            return
        # The state itself drops the measurements of a lesion whose mask has changed.
        missing = [
            lesion
            for lesion in findings.lesions
            if lesion.mask and lesion.id not in state.measurements
        ]
        outlines = [(each.id, each.mask, each.is_kept) for each in findings.lesions]
        basis = (exam, outlines, findings.spheres)
        if basis == self._basis and state.summary is not None and not missing:
            return
        self._basis, state.summary = basis, None
        work = partial(_measure, exam, findings, missing)
        self._jobs.submit(Job(channel=_CHANNEL, work=work, done=self._measured, can_wait=True))

    def _measured(self, summary: Summary) -> None:
        self._state.measurements = {**self._state.measurements, **summary.lesions}
        self._state.summary = replace(summary, lesions=self._state.measurements)


def _measure(exam: Exam, findings: Findings, lesions: list[Lesion], progress: Progress) -> Summary:
    measured = {}
    for done, lesion in enumerate(lesions):
        progress("Measuring", done, len(lesions))
        measured[lesion.id] = measure(exam, lesion)
    return replace(measure_burden(exam, findings), lesions=measured)
