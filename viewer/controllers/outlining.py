"""A click becomes a provisional lesion at once, and gets its outline off the GUI thread."""

import importlib
import math
import sys
from dataclasses import replace
from functools import partial

import numpy as np
from PySide6.QtCore import QObject
from PySide6.QtWidgets import QWidget

from lesionlens import engine
from lesionlens.engine.doubts import Code, Doubt
from lesionlens.engine.errors import InputError
from lesionlens.engine.imaging import Exam, Mask, Point, Role, Volume, as_point
from lesionlens.engine.imaging.pet.header import SuvKind
from lesionlens.engine.lesions.findings import Findings, Ruler
from lesionlens.engine.lesions.lesion import Lesion
from lesionlens.engine.lesions.outline_settings import DEFAULT_SETTINGS, OutlineSettings
from lesionlens.engine.lesions.pirads import PiradsScores
from lesionlens.engine.progress import Progress
from lesionlens.viewer.actions import Action
from lesionlens.viewer.controllers import gland
from lesionlens.viewer.jobs import Job, Jobs, Priority
from lesionlens.viewer.state import State

LANE = "outline"
_OUTLINER = "lesionlens.engine.lesions.outline"


def outline_work(
    exam: Exam, lesion: Lesion, settings: OutlineSettings, findings: Findings, progress: Progress
) -> Lesion:
    """It gives way to the kept lesions, but for one within which it was clicked on purpose."""
    others = (each for each in findings.kept if each.id != lesion.id)
    settled = [each for each in others if each.mask and not each.mask.contains(lesion.point_mm)]
    return engine.outline(exam, lesion.point_mm, settings, settled=settled)


def _kept_at(lesion: Lesion, findings: Findings) -> Lesion | None:
    """The reader's lesion that has the very same voxels."""
    own = lesion.mask and lesion.mask.content
    return next((each for each in findings.kept if (each.mask and each.mask.content) == own), None)


def _import(progress: Progress) -> None:
    importlib.import_module(_OUTLINER)


class Outlining(QObject):
    def __init__(self, state: State, jobs: Jobs, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self._state, self._jobs = state, jobs
        self._picked_id: str | None = None
        self._suv: Volume | None = None
        self._kind: SuvKind = "bw"
        state.click_requested.connect(self._click)
        state.line_requested.connect(self._line)
        state.loaded.connect(self._follow_exam)
        state.loaded.connect(self._follow_gland)
        state.loaded.connect(self._warm_up)

    def _click(self, point_mm: Point) -> None:
        state = self._state
        # In a reader study a mark is a bare point, since an outline would be an aid.
        if state.session.exam is None or state.blinding:
            return
        try:
            state.session.exam.require_inside(point_mm)
        except InputError as error:
            state.problem.emit(str(error))
            return
        if self._pick(point_mm):
            return
        self._mark(state.session.exam, state.findings, point_mm)

    def action_table(self) -> list[Action]:
        def run() -> None:
            state.line_requested.emit(state.selected_ruler)

        state, text = self._state, "Turn the ruler into a lesion"
        return [
            Action(
                "Edit",
                text,
                run,
                ("Shift+D",),
                lambda: bool(state.selected_ruler),
                in_sitting=False,
            )
        ]

    def _line(self, ruler: Ruler) -> None:
        state, line_mm = self._state, (ruler.start_mm, ruler.end_mm)
        if state.session.exam is None or state.blinding:
            return
        try:
            OutlineSettings(line_mm=line_mm)
        except InputError as error:
            state.problem.emit(str(error))
            return
        state.cursor_mm = middle_mm = as_point(np.mean(line_mm, axis=0))
        self._mark(state.session.exam, state.findings.without(ruler.id), middle_mm, line_mm)

    def _mark(
        self,
        exam: Exam,
        findings: Findings,
        point_mm: Point,
        line_mm: tuple[Point, Point] | None = None,
    ) -> None:
        state, settings = self._state, DEFAULT_SETTINGS
        # A study's lesions are measured by one rule, so the last one's carries over.
        for earlier in findings.lesions:
            if earlier.settings and not earlier.settings.line_mm:
                settings = replace(earlier.settings, grow=0.0, box_mm=None)
            if earlier.provisional:
                findings = findings.without(earlier.id)
        settings = replace(settings, line_mm=line_mm)
        lesion = replace(findings.new_lesion(point_mm), settings=settings, provisional=True)
        if line_mm and exam.kind == "prostate":  # or the outline's could turn a 4 into a 5
            lesion = replace(lesion, pirads=PiradsScores(diameter_mm=round(math.dist(*line_mm), 1)))
        state.edit(findings.with_lesion(lesion), "mark lesion")
        state.selected_id = lesion.id
        if not self._jobs.is_running(gland.CHANNEL):
            self._outline(exam, lesion)

    def _pick(self, point_mm: Point) -> bool:
        """Select the smallest kept lesion at the point, if the click is meant for one."""
        state = self._state
        hits = {
            lesion.id: lesion.mask.volume_ml
            for lesion in state.findings.kept
            if lesion.mask and lesion.mask.contains(point_mm) and not lesion.is_organ_sized
        }
        last, self._picked_id = self._picked_id, min(hits, key=hits.__getitem__, default=None)
        if self._picked_id is None:
            return False
        # A file's region may be a whole gland, in which the lesion has yet to be found.
        if self._picked_id in state.findings.imported:
            if last == self._picked_id == state.selected_id:
                return False
            state.notice.emit("Selected. Click again to outline a new lesion inside it.")
        state.selected_id = self._picked_id
        return True

    def _warm_up(self) -> None:
        """Import scipy while the reader looks at the images, and not on their first click."""
        if self._state.session.exam is not None and _OUTLINER not in sys.modules:
            self._jobs.submit(
                Job(
                    channel="import",
                    lane=LANE,
                    work=_import,
                    done=lambda _: None,
                    priority=Priority.LATER,
                )
            )

    def _follow_gland(self) -> None:
        """Outline the clicks that waited for it, and those that found nothing in an earlier one.

        A marker that was scored stays one, since a size could change its category unseen.
        """
        exam = self._state.session.exam
        if exam and exam.gland_source and not self._state.blinding:
            for lesion in self._state.findings.lesions:
                again = lesion.is_marker and not lesion.pirads and exam.gland_source == "reader"
                if lesion.settings and (lesion.mask is None or again):
                    self._outline(exam, lesion)

    def _follow_exam(self) -> None:
        """Redo the outlines that end at a fixed SUV, if the SUVs are no longer the same.

        Another kind of SUV only restates the same uptake, and so leaves the kept lesions alone.
        """
        exam, kind = self._state.session.exam, self._state.choices.suv.kind
        before, self._suv = self._suv, exam.volumes.get(Role.SUV) if exam else None
        is_corrected, self._kind = kind == self._kind, kind
        if exam and before is not None and before is not self._suv:
            for lesion in self._state.findings.lesions:
                settings = lesion.settings
                is_fixed = settings and settings.threshold.kind == "suv" and not settings.on_ct
                if is_fixed and (is_corrected or lesion.provisional):
                    self._outline(exam, lesion)

    def _outline(self, exam: Exam, lesion: Lesion) -> None:
        self._jobs.submit(
            Job(
                channel=f"outline {lesion.id}",
                lane=LANE,
                work=partial(
                    outline_work,
                    exam,
                    lesion,
                    lesion.settings or DEFAULT_SETTINGS,
                    self._state.findings,
                ),
                done=partial(self._outlined, lesion),
                failed=partial(self._failed, lesion),
                priority=Priority.CLICK,
            )
        )

    def _outlined(self, asked: Lesion, outlined: Lesion) -> None:
        """A click beside a kept lesion can find that one again, and then only selects it."""
        state = self._state
        now = state.findings.lesion(asked.id)
        is_click = now and now.provisional and asked.settings and not asked.settings.line_mm
        same = _kept_at(outlined, state.findings) if is_click and asked.mask is None else None
        was_selected = state.selected_id == asked.id
        self._fill_in(asked, None if same else outlined)
        if same and was_selected:
            state.selected_id = same.id

    def _fill_in(self, asked: Lesion, outlined: Lesion | None) -> None:
        """Put the outline wherever undo may lead; None takes the lesion away."""

        def filled(findings: Findings) -> Findings:
            lesion = findings.lesion(asked.id)
            if lesion is None or lesion.mask is not asked.mask:
                return findings
            if outlined is None:
                return findings.without(lesion.id)
            return findings.with_lesion(lesion.with_outline_of(outlined))

        self._state.amend(filled)

    def _failed(self, asked: Lesion, message: str) -> None:
        if asked.mask is None:
            self._fill_in(asked, None)
            self._state.problem.emit(message)
            return
        outdated = replace(
            asked,
            # A new mask is what makes the state measure it again.
            mask=Mask(asked.mask.data, asked.mask.grid),
            warnings=(
                Doubt(
                    Code.OUTLINE,
                    f"The SUVs changed, and the outline no longer follows its rule. {message}",
                ),
            ),
        )
        self._fill_in(asked, outdated)
