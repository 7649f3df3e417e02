"""Gets one case of the worklist ready: its files, then its images, then its gland."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from lesionlens import engine
from lesionlens.engine.errors import InputError
from lesionlens.engine.imaging import Scan, Study
from lesionlens.engine.progress import Progress
from lesionlens.viewer.controllers import gland
from lesionlens.viewer.jobs import Job, Jobs, Priority
from lesionlens.viewer.state import State
from lesionlens.viewer.worklist import Case, Transfer

if TYPE_CHECKING:
    from lesionlens.engine.archive.copies import ArchivedStudy
    from lesionlens.engine.opening import OpenExam

RETRIEVE = "retrieve"
_PRELOAD = "preload"


class Preloading:
    """It holds one case at most, so a long list takes no more memory than a short one."""

    def __init__(self, state: State, jobs: Jobs) -> None:
        self._state, self._jobs = state, jobs
        self._case: Case | None = None
        self._found: tuple[Scan, Study] | None = None
        self._exam: OpenExam | None = None
        self.is_awaited = False
        """Whether the case opens as soon as its files are here."""

    def prepare(self, case: Case) -> None:
        """A case that has failed is not tried again until the user asks for it."""
        if case is not self._case and not self.is_awaited:
            self.drop()
            self._begin(case)

    def open(self, case: Case) -> None:
        """With as much as is ready. A retrieve that is under way goes on."""
        if case is not self._case or not (self._found or self._jobs.is_running(RETRIEVE)):
            self.drop()
        self.is_awaited = True
        if self._case is None:
            self._begin(case)
        elif self._found:
            self._arrived(*self._found)

    def drop(self) -> None:
        self.is_awaited = False
        self._jobs.cancel(RETRIEVE)
        self._jobs.cancel(_PRELOAD)
        self._case = self._found = self._exam = None

    def _begin(self, case: Case) -> None:
        self._case, worklist = case, self._state.worklist
        if case.source is None:
            self._arrived(self._state.session.scan or Scan((case.study,)), case.study)
            return

        def retrieved(found: tuple[Scan, Study]) -> None:
            worklist.note(case, None)
            self._arrived(*found)

        worklist.note(case, Transfer.RETRIEVING)
        self._jobs.submit(
            Job(
                channel=RETRIEVE,
                title="Retrieving the study",
                work=partial(retrieve, case.source),
                done=retrieved,
                failed=partial(self._not_retrieved, case),
                cancelled=partial(self._not_retrieved, case, ""),
            )
        )

    def _not_retrieved(self, case: Case, why: str) -> None:
        state, was_awaited, self.is_awaited = self._state, self.is_awaited, False
        state.worklist.note(case, Transfer.NOT_RETRIEVED if why else None)
        if why and was_awaited:
            # Below its first line, a refusal lists files or patients.
            why = why.partition("\n")[0] if state.identity_hidden else why
            stays = " The earlier case is still on screen." * (state.study is not None)
            state.problem.emit(
                f"That case was not opened.{stays} {state.discreet(why, case.study)}"
            )

    def _arrived(self, scan: Scan, study: Study) -> None:
        if self.is_awaited:
            exam = self._exam
            self.drop()
            self._state.worklist.case_ready.emit(scan, study, exam)
        else:
            self._found = scan, study
            self._submit(partial(_load, study), self._loaded)

    def _loaded(self, exam: OpenExam) -> None:
        self._exam = exam
        # If the case opens meanwhile, its own job queues behind this and finds the gland cached.
        self._submit(partial(_with_gland, exam), partial(setattr, self, "_exam"), gland.CHANNEL)

    def _submit(
        self, work: Callable[[Progress], OpenExam], done: Callable[[Any], object], lane: str = ""
    ) -> None:
        """A refusal is left unsaid: it comes again when the case is opened."""
        self._jobs.submit(
            Job(
                channel=_PRELOAD,
                lane=lane,
                work=work,
                done=done,
                failed=lambda _: None,
                priority=Priority.LATER,
            )
        )


def retrieve(source: ArchivedStudy, progress: Progress) -> tuple[Scan, Study]:
    from lesionlens.engine.imaging.scanning import scan
    from lesionlens.engine.imaging.selection import no_images, pick_study

    found = scan(source, progress)
    study = pick_study(found)
    if not study.series:
        raise InputError(no_images(study))
    return found, study


def _load(study: Study, progress: Progress) -> OpenExam:
    return engine.open_study(study, gland=False, progress=progress)


def _with_gland(exam: OpenExam, progress: Progress) -> OpenExam:
    from lesionlens.engine.lesions.preparing import prepare
    from lesionlens.engine.models.segmenter.gland import with_gland
    from lesionlens.engine.opening import OpenExam

    ready = OpenExam.of(with_gland(exam, progress), exam.study)
    prepare(ready)
    return ready
