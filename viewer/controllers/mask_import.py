"""A study's own mask files become overlays, once; those that the user opens become lesions."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QWidget

from lesionlens.engine.imaging import Exam, Study
from lesionlens.engine.lesions.findings import Findings
from lesionlens.engine.lesions.lesion import Lesion
from lesionlens.engine.progress import Progress
from lesionlens.engine.redaction import without_paths
from lesionlens.viewer.jobs import Job, Jobs
from lesionlens.viewer.state import State


class MaskImport(QObject):
    def __init__(self, state: State, jobs: Jobs, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self._state, self._jobs = state, jobs
        self._waiting: list[Path] = []
        self._channels: set[str] = set()
        self._has_read_own = False
        state.masks_requested.connect(self._request)
        state.opened.connect(self._forget_study)
        state.blinding_changed.connect(self._cancel)
        state.loaded.connect(self._follow_exam)

    def _request(self, path: Path) -> None:
        if self._state.blinding:
            return
        if self._state.session.exam is None:
            self._waiting.append(path)
            if self._state.session.study is None:
                self._state.problem.emit(
                    "That file holds outlines and no images. Open its images, and they will appear."
                )
        else:
            self._read(path, is_own=False)

    def _forget_study(self) -> None:
        self._has_read_own = False
        self._cancel()

    def _cancel(self) -> None:
        while self._channels:
            self._jobs.cancel(self._channels.pop())

    def _follow_exam(self) -> None:
        state = self._state
        if state.session.exam is None or state.blinding:
            return
        if state.session.study and not self._has_read_own:
            self._has_read_own = True
            for file in state.session.study.masks:
                self._read(file.path, is_own=True)
        while self._waiting:
            self._read(self._waiting.pop(0), is_own=False)

    def _read(self, path: Path, *, is_own: bool) -> None:
        state = self._state
        if state.session.exam is not None:
            self._channels.add(channel := f"masks {path}")
            self._jobs.submit(
                Job(
                    channel=channel,
                    lane="masks",
                    title="Reading outlines",
                    work=partial(_read, state.session.exam, state.session.study, path),
                    done=self._add_own if is_own else self._add_opened,
                    failed=partial(self._refused, path),
                )
            )

    def _refused(self, path: Path, message: str) -> None:
        state = self._state
        state.problem.emit(without_paths(message, [path]) if state.veil else message)

    def _add_own(self, lesions: tuple[Lesion, ...]) -> None:
        """They come with the images, so adding them is no step to undo."""
        state = self._state
        known = set(state.findings.imported)
        new = [each for each in lesions if known.isdisjoint((each.id, each.region_id))]
        if overlays := [replace(lesion, overlay=True) for lesion in new]:
            state.amend(partial(Findings.with_imported, lesions=overlays))
            state.notice.emit("This study’s outlines are overlays. Enter makes one a lesion.")

    def _add_opened(self, lesions: tuple[Lesion, ...]) -> None:
        state = self._state
        findings = state.findings.with_imported(lesions)
        for lesion in lesions:
            if lesion.is_kept and (shown := findings.lesion(lesion.id)) and shown.overlay:
                findings = findings.with_lesion(shown.kept())
        if findings.lesions != state.findings.lesions:
            state.edit(findings, "add outlines")
        else:
            state.notice.emit("That file’s outlines are among the lesions already.")
        state.go_to(next(lesion for lesion in lesions if lesion.is_kept))


def _read(exam: Exam, study: Study | None, path: Path, progress: Progress) -> tuple[Lesion, ...]:
    from lesionlens.engine.lesions.from_masks import read_lesions

    return read_lesions(exam, path, study=study, progress=progress)
