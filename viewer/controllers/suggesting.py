"""Suggests where to look, once that is asked for. Stepping to a suggestion is a click on it."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject

from lesionlens.engine.imaging import Exam
from lesionlens.engine.lesions.outline_settings import Threshold
from lesionlens.engine.progress import Progress
from lesionlens.viewer.actions import Action
from lesionlens.viewer.controllers import gland
from lesionlens.viewer.jobs import Job, Jobs
from lesionlens.viewer.state import State

if TYPE_CHECKING:
    from lesionlens.engine.lesions.finding import Candidate

_CHANNEL = "suggest"


class Suggesting(QObject):
    def __init__(self, state: State, jobs: Jobs, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self._state, self._jobs = state, jobs
        self._wanted, self._place = False, -1
        state.suggestions_requested.connect(self._toggle)
        state.click_requested.connect(self._follow_click)
        state.loaded.connect(self._update)
        for signal in (state.opened, state.blinding_changed):
            signal.connect(self._stop)

    def action_table(self) -> list[Action]:
        def can_suggest() -> bool:
            return state.exam is not None and state.exam.kind in ("prostate", "petct")

        def step(text: str, by: int, key: str) -> Action:
            return Action(
                "Tools", text, partial(self._step, by), (key,), lambda: bool(state.suggestions)
            )

        state = self._state
        return [
            Action(
                "Tools",
                "Suggest lesions",
                self._toggle,
                ("S",),
                can_suggest,
                lambda: self._wanted,
                starts_group=True,
                in_sitting=False,
            ),
            step("Next suggestion", 1, "."),
            step("Previous suggestion", -1, ","),
        ]

    def _toggle(self) -> None:
        self._wanted = not (self._wanted or self._state.blinding)
        self._update()

    def _stop(self) -> None:
        self._wanted = False
        self._update()

    def _update(self) -> None:
        state, exam = self._state, self._state.session.exam
        state.suggestions, self._place = None, -1
        self._jobs.cancel(_CHANNEL)
        if self._wanted and exam and not self._jobs.is_running(gland.CHANNEL):
            rules = [each.settings.threshold for each in state.findings.lesions if each.settings]
            work = partial(_find, exam, rules[-1] if rules else Threshold())
            self._jobs.submit(
                Job(
                    channel=_CHANNEL,
                    title="Suggesting lesions",
                    work=work,
                    done=self._show,
                    failed=self._refuse,
                )
            )

    def _show(self, candidates: tuple[Candidate, ...]) -> None:
        self._state.suggestions = candidates
        self._state.dock_requested.emit("Lesion")

    def _refuse(self, why: str) -> None:
        self._wanted = False
        self._state.problem.emit(why)

    def _step(self, by: int) -> None:
        if candidates := self._state.suggestions:
            place = self._place + by if self._place >= 0 else min(by, 0)
            self._state.cursor_mm = candidates[place % len(candidates)].point_mm
            self._state.click_requested.emit(self._state.cursor_mm)

    def _follow_click(self, point_mm: object) -> None:
        points = [each.point_mm for each in self._state.suggestions or ()]
        self._place = next((n for n, each in enumerate(points) if each == point_mm), self._place)


def _find(exam: Exam, threshold: Threshold, progress: Progress) -> tuple[Candidate, ...]:
    from lesionlens.engine.lesions.finding import find

    return find(exam, threshold)
