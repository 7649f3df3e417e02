"""From a path to an aligned exam on the screen."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QWidget

from lesionlens import engine
from lesionlens.engine.imaging import Exam, Point, Role, Scan, Study, Volume
from lesionlens.engine.imaging.selection import named_studies, pick_study
from lesionlens.engine.lesions.response.guards import likeliest_prior
from lesionlens.engine.progress import Progress
from lesionlens.engine.reader_study.file_kinds import is_reader_study_file
from lesionlens.engine.redaction import without_paths
from lesionlens.engine.scratch import ScratchFolder
from lesionlens.viewer.jobs import Job, Jobs
from lesionlens.viewer.session import Prior
from lesionlens.viewer.settings import remember_path
from lesionlens.viewer.state import State

if TYPE_CHECKING:
    from lesionlens.engine.opening import OpenExam

_LANE = "load"


class Opening(QObject):
    def __init__(self, state: State, jobs: Jobs, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self._state, self._jobs = state, jobs
        self._loaded: OpenExam | None = None
        self._click_mm: Point | None = None
        self._demo_folder: ScratchFolder | None = None
        state.open_requested.connect(self.open)
        state.study_requested.connect(self.open_study)
        state.prior_requested.connect(self._load_prior)
        state.choices_changed.connect(self._load)
        state.use_alignment_changed.connect(self._show)
        state.opened.connect(self._drop_study)
        state.handed_over.connect(self.close_study)

    def open(self, path: Path, study_uid: str = "", *, click_mm: Point | None = None) -> None:
        """Scan a path and show one of its studies. If that fails, what is open stays open."""
        if is_reader_study_file(path):
            self._state.dock_requested.emit("Reader study")
            self._state.reader_study_requested.emit(path)
            return

        def scanned(found: Scan) -> None:
            if self._take(found, study_uid, click_mm) and not self._state.blinding:
                remember_path(path)

        self._scan(partial(_scan, path, study_uid), scanned, path)

    def open_demo(self, kind: Literal["prostate", "lung"]) -> None:
        """Write a phantom study, open it like any other, and click its lesion."""
        self._demo_folder = self._demo_folder or ScratchFolder()
        folder = self._demo_folder.path / kind
        clicks: list[Point] = []

        def work(progress: Progress) -> Scan:
            from lesionlens.engine.imaging.phantom import write_phantom

            progress("Generating the phantom", 0, 0)
            clicks.append(write_phantom(kind, folder).lesions[0].centre_mm)
            return _scan(folder, "", progress)

        self._scan(work, lambda found: self._take(found, "", clicks[0]), folder)

    def open_dropped(self, paths: list[Path]) -> None:
        """Open what was dropped. Files that are named as masks join the open study."""
        from lesionlens.engine.imaging.files.names import is_mask

        if self._state.session.study and all(is_mask(path) for path in paths):
            for path in paths:
                self._state.masks_requested.emit(path)
        elif len({path.parent for path in paths}) == 1:
            self.open(paths[0] if len(paths) == 1 else paths[0].parent)
        else:
            self._state.problem.emit("Drop one folder, or several items from the same folder.")

    def open_study(self, study: Study, click_mm: Point | None = None) -> None:
        self._state.begin(self._state.unveiled(study))
        self._click_mm = click_mm
        self._load()

    def open_case(self, scan: Scan, study: Study, exam: OpenExam | None) -> None:
        """Show a case of the worklist: at once, if its `exam` was loaded ahead."""
        state = self._state
        self._jobs.cancel("scan")
        state.scan = scan
        state.begin(study)
        self._click_mm = None
        if exam and exam.study.choices == state.choices:
            state.cursor_mm = (exam.gland or exam.reference).grid.centre_mm
            self._arrived(exam)
        self._load(exam)

    def open_prior(self, path: Path) -> None:
        """Show the likeliest prior under a path beside the open study."""
        current = self._state.session.study

        def scanned(found: Scan) -> None:
            still_open = self._state.session.study
            if not (current and still_open and still_open.long_key == current.long_key):
                return
            others = [s for s in found.studies if s.series and s.long_key != current.long_key]
            own = [each for each in others if not each.patient.differs_from(current.patient)]
            if own or len({each.patient.id for each in others}) == 1:
                self._load_prior(likeliest_prior(current, own or others))
            elif others:
                self._state.problem.emit("That folder holds only other patients' studies.")
            else:
                self._state.problem.emit("That folder holds no other study to compare with.")

        self._scan(partial(_scan, path, ""), scanned, path)

    def close_study(self) -> None:
        self._jobs.cancel("scan")
        self._state.begin(None)
        self._state.scan = None

    def shut_down(self) -> None:
        if self._demo_folder:
            self._demo_folder.remove()

    def _scan(
        self, work: Callable[[Progress], Scan], done: Callable[[Scan], object], path: Path
    ) -> None:
        def failed(refusal: str) -> None:
            # Below its first line, a refusal lists files or patients.
            discreet = without_paths(refusal.partition("\n")[0], [path.absolute()])
            self._say(discreet if self._state.identity_hidden else refusal)

        title = "Looking for images"
        self._jobs.submit(Job(channel="scan", work=work, done=done, failed=failed, title=title))

    def _say(self, refusal: str) -> None:
        # The reason names a path, and a path often names the patient.
        blind = self._state.blinding is not None
        self._state.problem.emit("This case could not be opened." if blind else refusal)

    def _take(self, found: Scan, study_uid: str, click_mm: Point | None) -> bool:
        """Show a scan's likeliest study; false if it holds only outlines."""
        named = named_studies(found, study_uid) if study_uid else found.studies
        studies = [each for each in named if each.series]
        if not studies:
            for mask in (mask for study in found.studies for mask in study.masks):
                self._state.masks_requested.emit(mask.path)
            return False
        self._state.scan = found
        self.open_study(min(studies, key=lambda study: set(study.roles) <= {Role.IMAGE}), click_mm)
        return True

    def _drop_study(self) -> None:
        self._loaded = None
        self._jobs.cancel("load")
        self._jobs.cancel("prior")

    def _load(self, ahead: OpenExam | None = None) -> None:
        study = self._state.session.study
        if study is None:
            return
        if self._loaded and self._loaded.study.choices == study.choices:
            self._jobs.cancel("load")
            return

        def preview(role: Role, volume: Volume) -> None:
            self._jobs.post("load", partial(self._preview, role, volume))

        self._jobs.submit(
            Job(
                channel="load",
                lane=_LANE,
                title="Loading images",
                work=partial(_load, study, self._loaded or ahead, preview),
                done=self._arrived,
                failed=self._failed,
                cancelled=partial(self._give_up, study),
            )
        )

    def _preview(self, role: Role, volume: Volume) -> None:
        if self._state.session.exam is None:
            self._state.previews = {**self._state.session.previews, role: volume}

    def _arrived(self, exam: OpenExam) -> None:
        self._loaded = exam
        self._state.alignment = exam.alignment
        self._show()
        click_mm, self._click_mm = self._click_mm, None
        if click_mm:
            self._state.cursor_mm = click_mm
            self._state.click_requested.emit(click_mm)

    def _failed(self, message: str) -> None:
        self._say(message)
        self._give_up(self._state.session.study)

    def _give_up(self, study: Study | None) -> None:
        """Take back a choice that did not reach the images, lest it seem to explain them."""
        if study is self._state.session.study:
            self._state.previews = {}
            if self._loaded:
                self._state.choices = self._loaded.study.choices

    def _show(self) -> None:
        if exam := self._loaded:
            self._state.show(exam if self._state.use_alignment else replace(exam, alignment=None))

    def _load_prior(self, study: Study) -> None:
        current, study = self._state.session.study, self._state.unveiled(study) or study

        def loaded(exam: Exam) -> None:
            self._state.prior = Prior(study, exam)
            if current and current.patient.differs_from(study.patient):
                self._state.problem.emit("The prior study has another patient ID or name.")

        work = partial(_load, study, None, None)
        self._jobs.submit(
            Job(channel="prior", lane=_LANE, title="Loading the prior", work=work, done=loaded)
        )


def _scan(path: Path, study_uid: str, progress: Progress) -> Scan:
    from lesionlens.engine.imaging.scanning import scan

    found = scan(path, progress)
    if study_uid:
        pick_study(found, study_uid)  # refuses a UID that is not there
    return found


def _load(
    study: Study,
    previous: OpenExam | None,
    on_preview: Callable[[Role, Volume], None] | None,
    progress: Progress,
) -> OpenExam:
    return engine.open_study(
        study, gland=False, progress=progress, on_preview=on_preview, previous=previous
    )
