"""In a sitting, a click is a mark: a bare point, which is what the hit rule scores.

An automatic outline would be an aid of its own, so there is one only where the model needs it.
"""

import itertools
import math
from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QObject

from lesionlens.engine.imaging import Point
from lesionlens.engine.lesions.findings import Findings
from lesionlens.engine.lesions.lesion import Lesion
from lesionlens.engine.lesions.outline_settings import DEFAULT_SETTINGS
from lesionlens.engine.reader_study.study import Mark
from lesionlens.viewer.controllers import gland
from lesionlens.viewer.controllers.outlining import LANE, outline_work
from lesionlens.viewer.jobs import Job, Jobs
from lesionlens.viewer.state import State

_SAME_MARK_MM = 4.0


def marks_of(findings: Findings) -> tuple[Mark, ...]:
    return tuple(Mark(point_mm=each.point_mm, rating=each.rating) for each in findings.lesions)


def with_marks(findings: Findings, marks: Iterable[Mark]) -> Findings:
    """A mark is provisional until it is rated."""
    for mark in marks:
        taken = {lesion.name for lesion in findings.lesions}
        name = next(name for n in itertools.count(1) if (name := f"Mark {n}") not in taken)
        lesion = findings.new_lesion(mark.point_mm)
        lesion = replace(lesion, name=name, rating=mark.rating, provisional=mark.rating is None)
        findings = findings.with_lesion(lesion)
    return findings


class Marking(QObject):
    def __init__(self, state: State, jobs: Jobs, parent: QObject) -> None:
        super().__init__(parent)
        self._state, self._jobs = state, jobs
        self._outlined_ids: set[str] = set()
        state.findings_changed.connect(self._outline_for_model)
        state.model_changed.connect(self._outline_for_model)
        state.loaded.connect(self._outline_for_model)

    def click(self, point_mm: Point) -> None:
        """Select the mark that is there, or else put the provisional mark there."""
        state, kept = self._state, self._state.findings.kept
        nearest = min(kept, key=lambda each: math.dist(each.point_mm, point_mm), default=None)
        if nearest and math.dist(nearest.point_mm, point_mm) <= _SAME_MARK_MM:
            state.selected_id = nearest.id
            return
        findings = with_marks(replace(state.findings, lesions=kept), [Mark(point_mm=point_mm)])
        state.edit(findings, "mark")
        state.selected_id = findings.lesions[-1].id

    def _outline_for_model(self) -> None:
        state = self._state
        exam, model = state.session.exam, state.model
        if not (state.blinding and exam and model and model.card.reads_outline):
            return
        if self._jobs.is_running(gland.CHANNEL):
            return
        for lesion in state.findings.lesions:
            if lesion.mask is None and lesion.id not in self._outlined_ids:
                self._outlined_ids.add(lesion.id)
                self._jobs.submit(
                    Job(
                        channel=f"outline {lesion.id}",
                        lane=LANE,
                        work=partial(outline_work, exam, lesion, DEFAULT_SETTINGS, Findings()),
                        done=partial(self._fill_in, lesion.id),
                        failed=state.notice.emit,  # the mark holds without the model's answer
                    )
                )

    def _fill_in(self, lesion_id: str, outlined: Lesion) -> None:
        def filled(findings: Findings) -> Findings:
            lesion = findings.lesion(lesion_id)
            return findings.with_lesion(lesion.with_outline_of(outlined)) if lesion else findings

        self._state.amend(filled)
