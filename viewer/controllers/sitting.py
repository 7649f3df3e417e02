"""One reader's sitting: which case is shown, what may be seen, and saving every step.

The marks are the lesions in the state, so selecting, deleting and undo work as they always do.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING

from PySide6.QtCore import QLockFile, QObject, QTimer, Signal

from lesionlens.engine.errors import InputError, LesionLensError, SaveError
from lesionlens.engine.imaging import Exam, Point, Scan, Series, Study
from lesionlens.engine.lesions.findings import Findings
from lesionlens.engine.progress import Progress
from lesionlens.engine.reader_study import schedule
from lesionlens.engine.reader_study.schedule import Step
from lesionlens.engine.reader_study.sitting import blinded_study, model_for, require_washed_out
from lesionlens.engine.reader_study.study import Candidate, ReaderCopy, Reading, Suggestion, now
from lesionlens.engine.reader_study.study_file import load_copy, save
from lesionlens.viewer.controllers import gland
from lesionlens.viewer.controllers.marking import Marking, marks_of, with_marks
from lesionlens.viewer.jobs import Job, Jobs
from lesionlens.viewer.state import Blinding, State, Tool

if TYPE_CHECKING:
    from lesionlens.engine.lesions import finding

DOCK_TITLE = "Reader study"
_CHANNEL, _FINDING = "reader study", "sitting suggestions"
_CLOCK_SAVE_MS = 10_000


class Sitting(QObject):
    """`start`, `rate`, `score_case`, `finish` and `skip` refuse with a `LesionLensError`."""

    changed = Signal()

    def __init__(self, state: State, jobs: Jobs, path: Path, parent: QObject | None = None) -> None:
        self.copy: ReaderCopy = load_copy(path)
        super().__init__(parent)
        self._state, self._jobs, self.path = state, jobs, path
        self.step: Step | None = None
        """None while nobody is reading."""
        self._reading: Reading | None = None  # None until the step's images are on the screen
        self._series: tuple[Series, ...] = ()  # by which the step's study is known
        self._since = 0.0
        self._model_folder: str | None = None
        self._file_lock = QLockFile(f"{path}.lock")
        self._file_lock.setStaleLockTime(0)  # sittings are long: only a dead process's is stale
        self._clock = QTimer(self, interval=_CLOCK_SAVE_MS)
        self._clock.timeout.connect(self._save_progress)
        self._marking = Marking(state, jobs, self)
        state.click_requested.connect(self._click)
        state.opened.connect(self._put_down)
        state.loaded.connect(self._take_up)
        state.loaded.connect(self._suggest)
        state.findings_changed.connect(self._follow_marks)
        state.results_changed.connect(self._follow_results)

    @property
    def is_shown(self) -> bool:
        return self._reading is not None

    @property
    def case_score(self) -> int | None:
        return self._reading.case_score if self._reading else None

    @property
    def clinical(self) -> Mapping[str, str]:
        """What the plan lets the reader know of the case on the screen."""
        step = self.step if self.is_shown else None
        return step.case.clinical if step and self.copy.plan.shows_clinical(step.arm) else {}

    def start(self) -> None:
        """Begin, or go on from, the first case that is not finished."""
        if self.step:
            return
        if not self._file_lock.tryLock(0):
            raise InputError(f"{self.path} is in use in another window, or cannot be written.")
        try:
            self.copy = load_copy(self.path)
            left = schedule.steps_left(self.copy)
            if not left:
                raise InputError("You have read every case.")
            require_washed_out(self.copy, left[0])
            aided = any(step.arm == "aided" for step in left if step.sitting == left[0].sitting)
            self._model_folder = str(model_for(self.copy.plan, self.path).folder) if aided else None
        except LesionLensError:
            self._file_lock.unlock()
            raise
        self._state.tool = Tool.PREDICT
        self._open(left[0])

    def stop(self) -> None:
        """Leave the present case unfinished, with its marks and time kept."""
        if self.step is None:
            return
        self._save_progress()
        self.step = None
        self._close_case()
        self._state.blinding = None
        self._file_lock.unlock()
        self.changed.emit()

    def use_images_in(self, folder: Path) -> None:
        """For a computer that has the cases somewhere else than the organiser had."""
        if not any((folder / case.path).exists() for case in self.copy.cases):
            raise InputError("That folder holds none of the study's cases.")
        self._store(load_copy(self.path).model_copy(update={"images": str(folder)}))

    def rate(self, rating: int) -> None:
        """Rate the selected mark, which keeps it."""
        lesion = self._state.selected
        if lesion is None or not self.is_shown:
            raise InputError("Click a lesion first, and then rate it.")
        if rating not in self.copy.plan.scale.ratings:
            raise InputError(f"{rating} is not on this study's scale.")
        rated = replace(lesion, rating=rating, provisional=False)
        self._state.edit(self._state.findings.with_lesion(rated), "rate mark")

    def score_case(self, score: int) -> None:
        scale = self.copy.plan.case_scale
        if self._reading is None or scale is None or score not in scale.ratings:
            raise InputError(f"{score} is not on this study's scale for a case.")
        self._note(case_score=score)
        self.changed.emit()

    def finish(self, *, clear: bool) -> None:
        """Lock this case's marks and go on. Having none must be declared with `clear`."""
        findings = self._state.findings
        if clear and not findings.kept:
            self._state.restore(replace(findings, lesions=()))  # a click to look is no mark
        reading = self._timed()
        if reading is None:
            raise InputError("A case can be finished only once it is on the screen.")
        if clear and reading.marks:
            raise InputError("This case has marks. Delete them before you declare it clear.")
        if not clear and not reading.marks:
            raise InputError("This case has no marks. Mark a lesion, or declare the case clear.")
        if unrated := [lesion for lesion in self._state.findings.lesions if lesion.rating is None]:
            self._state.go_to(unrated[0])
            raise InputError(f"Rate {unrated[0].name}, or delete it.")
        answered = {candidate.point_mm for candidate in reading.candidates}
        awaited = any(mark.point_mm not in answered for mark in reading.marks)
        if reading.arm == "aided" and awaited and not self._jobs.is_idle:
            raise InputError("Wait until the model has answered for every mark.")
        if self._wants_suggestions and any(map(self._jobs.is_running, (gland.CHANNEL, _FINDING))):
            raise InputError("Wait until the suggestions are shown.")
        self._conclude(reading.model_copy(update={"finished": now()}))

    def skip(self, reason: str) -> None:
        """Give the case up. It then counts as unread, never as clear."""
        if not reason.strip():
            raise InputError("Say why this case cannot be read.")
        if step := self.step:
            reading = self._timed() or Reading(case=step.case.key, arm=step.arm, started=now())
            self._conclude(reading.model_copy(update={"finished": now(), "skipped": reason}))

    def _conclude(self, reading: Reading) -> None:
        # Unless this reaches the disk it raises, so no prediction comes before the marks lock.
        self._store(schedule.with_reading(self.copy, reading))
        self._reading = None
        done, left = self.step, schedule.steps_left(self.copy)
        if done is None or not left or left[0].sitting != done.sitting:
            self.stop()
        elif left[0].case == done.case:
            self.step = left[0]
            self._state.restore(self._state.findings)
            self._begin_reading(left[0])
            self._state.blinding = Blinding(self._model_folder)
            self._suggest()
        else:
            self._open(left[0])

    def _open(self, step: Step) -> None:
        self._close_case()
        self.step = step
        self._state.blinding = Blinding(self._model_folder if step.arm == "aided" else None)
        self.changed.emit()
        self._state.dock_requested.emit(DOCK_TITLE)
        self._jobs.submit(
            Job(
                channel=_CHANNEL,
                title="Opening the case",
                work=partial(blinded_study, self.copy, step.case),
                done=self._show,
            )
        )

    def _show(self, study: Study) -> None:
        self._series = study.series
        self._state.scan = Scan((study,))
        self._state.study_requested.emit(study)

    def _close_case(self) -> None:
        self._jobs.cancel(_CHANNEL)
        self._jobs.cancel(_FINDING)
        self._jobs.cancel("scan")  # or a study that was on its way would appear in the sitting
        self._reading, self._series = None, ()
        self._clock.stop()
        self._state.begin(None)
        self._state.scan = None

    def _put_down(self) -> None:
        """The case has left the screen, so the clearing that follows is not the reader's doing."""
        self._save_progress()
        self._reading = None
        self.changed.emit()

    def _take_up(self) -> None:
        state, step = self._state, self.step
        exam, study = state.session.exam, state.session.study
        if self.is_shown or not (step and exam and study and study.series is self._series):
            return
        before = schedule.starting_point(self.copy, step)
        state.restore(with_marks(Findings(), before.marks if before else ()))
        self._begin_reading(step)

    def _begin_reading(self, step: Step) -> None:
        before = schedule.starting_point(self.copy, step)
        fresh = Reading(
            case=step.case.key,
            arm=step.arm,
            started=now(),
            marks=marks_of(self._state.findings),
            case_score=before.case_score if before else None,
        )
        self._reading = schedule.reading_of(self.copy, step.case.key, step.arm) or fresh
        self._since = monotonic()
        self._clock.start()
        self._save_progress()
        self.changed.emit()

    def _click(self, point_mm: Point) -> None:
        if self.is_shown:
            self._marking.click(point_mm)

    def _follow_marks(self) -> None:
        self._note(marks=marks_of(self._state.findings))

    def _note(self, **fields: object) -> None:
        if self._reading and self._reading != (changed := self._reading.model_copy(update=fields)):
            self._reading = changed
            self._save_progress()

    @property
    def _wants_suggestions(self) -> bool:
        return bool(self._reading and self._reading.arm == "aided" and self.copy.plan.suggestions)

    def _suggest(self) -> None:
        """By the default rule, so that every reader gets the same."""
        exam = self._state.session.exam
        if self._wants_suggestions and exam and not self._jobs.is_running(gland.CHANNEL):
            work, failed = partial(_find, exam), self._state.notice.emit
            self._jobs.submit(Job(channel=_FINDING, work=work, done=self._offer, failed=failed))

    def _offer(self, found: tuple[finding.Candidate, ...]) -> None:
        if self._wants_suggestions:
            self._state.suggestions = found
            self._note(
                suggestions=tuple(Suggestion(point_mm=at.point_mm, score=at.score) for at in found)
            )

    def _follow_results(self) -> None:
        reading, locked = self._reading, self.copy.plan.model
        if reading is None or reading.arm != "aided" or locked is None:
            return
        candidates = {each.point_mm: each for each in reading.candidates}
        for result in self._state.results.values():
            if (said := result.prediction) is None:
                continue
            if said.model_hash != locked.content_hash:
                QTimer.singleShot(0, self, self._stop_for_changed_model)
                return
            probability = said.positive_probability if said.reliable else None
            candidates[said.point_mm] = Candidate(
                point_mm=said.point_mm, probability=probability, band=said.band
            )
        self._note(candidates=tuple(candidates.values()))

    def _stop_for_changed_model(self) -> None:
        self.stop()
        self._state.problem.emit("The model has changed since the study was locked.")

    def _timed(self) -> Reading | None:
        """The present reading, with its time brought up to now."""
        if self._reading:
            since, self._since = self._since, monotonic()
            # The clock ticks all along, so a longer gap means that the computer slept.
            elapsed = min(self._since - since, 3 * _CLOCK_SAVE_MS / 1000)
            seconds = round(self._reading.seconds + elapsed, 3)
            self._reading = self._reading.model_copy(update={"seconds": seconds})
        return self._reading

    def _save_progress(self) -> None:
        if reading := self._timed():
            try:
                self._store(schedule.with_reading(self.copy, reading))
            except SaveError as error:
                self._state.problem.emit(f"Your latest marks are not saved. {error}")

    def _store(self, copy: ReaderCopy) -> None:
        save(copy, self.path)
        self.copy = copy


def _find(exam: Exam, progress: Progress) -> tuple[finding.Candidate, ...]:
    from lesionlens.engine.lesions.finding import find

    return find(exam)
