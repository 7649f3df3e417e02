"""Gives the open prostate its gland: the reader's own, or else the network's."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import QObject

from lesionlens.engine.doubts import Code, Doubt
from lesionlens.engine.imaging import Exam, Mask, Role
from lesionlens.engine.progress import Progress
from lesionlens.viewer.actions import Action
from lesionlens.viewer.jobs import Job, Jobs, Priority
from lesionlens.viewer.state import State, Tool

CHANNEL = "gland"
"""While this runs, whatever needs the gland waits for the next `State.loaded`."""


class GlandOutlining(QObject):
    """It must hear of an exam before the controllers that wait for it."""

    def __init__(self, state: State, jobs: Jobs, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self._state, self._jobs = state, jobs
        self._found: Exam | None = None
        self._seen: tuple[Exam | None, Mask | None] = None, None
        state.loaded.connect(self._follow)
        state.findings_changed.connect(self._follow)

    def action_table(self) -> list[Action]:
        def is_prostate() -> bool:
            return state.exam is not None and state.exam.kind == "prostate"

        def reset() -> None:
            state.edit(replace(state.findings, gland=None), "reset the gland")

        state = self._state
        edit = Action(
            "Tools",
            "Draw or correct the gland",
            partial(toggle_editing, state),
            ("G",),
            is_prostate,
            lambda: state.edits_gland,
            starts_group=True,
            in_sitting=False,
        )
        return [
            edit,
            Action("Tools", "Reset the gland", reset, (), lambda: bool(state.findings.gland)),
        ]

    def _follow(self) -> None:
        exam, drawn = now = self._state.session.exam, self._state.findings.gland
        if now == self._seen:
            return
        edited, self._seen = exam is self._seen[0], now
        if exam is None or exam.kind != "prostate":
            self._found = None
            self._jobs.cancel(CHANNEL)
        elif drawn is not None:
            from lesionlens.engine.models.segmenter.gland import with_drawn_gland

            self._jobs.cancel(CHANNEL)
            self._show(with_drawn_gland(exam, drawn), edited=edited)
        elif self._found and self._found.reference is exam.reference:
            self._show(_with_gland_of(exam, self._found), edited=edited)
        elif edited or (exam.gland_source is None and Role.T2 in exam.volumes):
            bare = _with_gland_of(exam, Exam({}))
            self._jobs.submit(
                Job(
                    channel=CHANNEL,
                    title="Outlining the gland",
                    work=partial(_outline, bare),
                    done=partial(self._arrived, edited),
                    failed=partial(self._give_up, now),
                    cancelled=partial(self._give_up, now, "Outlining the gland was cancelled."),
                )
            )

    def _arrived(self, edited: bool, exam: Exam) -> None:
        state, self._found = self._state, exam
        if exam.gland and state.cursor_mm == exam.reference.grid.centre_mm:
            state.cursor_mm = exam.gland.grid.centre_mm
        self._show(exam, edited=edited)

    def _give_up(self, asked: tuple[Exam | None, Mask | None], why: str) -> None:
        if asked is self._seen and asked[0]:
            doubts = (Doubt(Code.NO_GLAND, f"{why} Draw it, or open the study again."),)
            exam = replace(asked[0], gland=None, gland_doubts=doubts, gland_source="network")
            self._show(exam, edited=False)

    def _show(self, exam: Exam, *, edited: bool) -> None:
        self._seen = exam, self._state.findings.gland
        self._state.show_gland(exam, edited=edited)
        work = partial(_prepare, exam)
        self._jobs.submit(Job(channel="anatomy", work=work, done=_ignore, priority=Priority.LATER))


def toggle_editing(state: State) -> None:
    state.tool = Tool.PREDICT if state.edits_gland else Tool.BRUSH
    state.edits_gland = state.tool is Tool.BRUSH


def _with_gland_of(exam: Exam, other: Exam) -> Exam:
    names = ("gland", "gland_doubts", "gland_source")
    return replace(exam, **{name: getattr(other, name) for name in names})


def _outline(exam: Exam, progress: Progress) -> Exam:
    from lesionlens.engine.models.segmenter.gland import with_gland

    return _prepare(with_gland(exam, progress), progress)


def _prepare(exam: Exam, progress: Progress) -> Exam:
    from lesionlens.engine.lesions.preparing import prepare

    prepare(exam)
    return exam


def _ignore(_: object) -> None:
    pass
