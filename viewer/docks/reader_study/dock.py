"""Opens a study or a reader's copy, and shows the page that fits it."""

from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QWidget

from lesionlens.engine.errors import InputError
from lesionlens.engine.reader_study.file_kinds import COPY_SUFFIX, SUFFIX, is_package
from lesionlens.engine.reader_study.packages import unpack
from lesionlens.engine.reader_study.study import ReaderStudy
from lesionlens.engine.reader_study.study_file import load_copy, load_study, save
from lesionlens.viewer.controllers.sitting import Sitting
from lesionlens.viewer.docks.forms import STRETCH, button, column, scrolling
from lesionlens.viewer.docks.reader_study.page import Page, side_by_side
from lesionlens.viewer.docks.reader_study.progress_page import ProgressPage
from lesionlens.viewer.docks.reader_study.reader_page import ReaderPage
from lesionlens.viewer.docks.reader_study.setup_page import StudySetupPage
from lesionlens.viewer.jobs import Job, Jobs
from lesionlens.viewer.state import State
from lesionlens.viewer.theme import plain_label

_INTRODUCTION = (
    "A reader study shows whether a model helps readers to find lesions.\n\n"
    "To organise one, choose New study: add cases with their truth, name the readers, and lock "
    "the plan. Each reader then reads here, or gets a de-identified package.\n\n"
    "To read, drop the file that the organiser gave you on the window."
)


class ReaderStudyDock(Page):
    def __init__(self, state: State, jobs: Jobs) -> None:
        super().__init__(state)
        self._jobs = jobs
        self._files = side_by_side(
            button("New study…", "", self._choose_new), button("Open…", "", self._choose_existing)
        )
        introduction = Page(state)
        introduction.lay_out(plain_label(_INTRODUCTION, tone="muted"), STRETCH)
        self.page: QWidget = introduction
        self._scroll = scrolling(introduction, sideways=True)
        column(self, self._files, self._scroll, margins=(4, 4, 4, 0), grows=self._scroll)
        state.reader_study_requested.connect(self.open)
        state.blinding_changed.connect(self._follow_blinding)
        self._follow_blinding()

    def create_study(self, path: Path) -> None:
        with self.refusals():
            # The file dialog's "Replace?" is too slight a guard for weeks of reading.
            if path.exists():
                raise InputError(f"{path} exists already. Open it, or choose another name.")
            save(ReaderStudy(images=str(path.parent)), path)
            self.open(path)

    def open(self, path: Path) -> None:
        """A reader's copy or package goes straight to its next case."""
        with self.refusals():
            if self.state.blinding:
                raise InputError("Stop the sitting before you open another file.")
            if is_package(path):
                work, title = partial(unpack, path), "Unpacking the cases"
                self._jobs.submit(Job(channel="unpack", title=title, work=work, done=self.open))
            elif path.suffix.lower() != COPY_SUFFIX:
                self._turn_to(self._organisers_page(path))
            elif not load_copy(path).is_return:
                self._seat_reader(path).start()
            elif isinstance(self.page, ProgressPage):
                self.page.merge([path])
            else:
                raise InputError(
                    f"A reader sent {path.name} back. To merge it, open its study first."
                )

    def shut_down(self) -> None:
        if isinstance(self.page, ReaderPage):
            self.page.sitting.stop()

    def _organisers_page(self, path: Path) -> QWidget:
        study = load_study(path)
        if study.lock is None:
            return StudySetupPage(self.state, self._jobs, study, path)
        page = ProgressPage(self.state, self._jobs, study, path)
        page.handed_over.connect(self._seat_reader)
        return page

    def _seat_reader(self, path: Path) -> ReaderPage:
        page = ReaderPage(self.state, Sitting(self.state, self._jobs, path))
        self.state.handed_over.emit()
        self._turn_to(page)
        return page

    def _turn_to(self, page: QWidget) -> None:
        if previous := self._scroll.takeWidget():
            previous.deleteLater()  # it may be the one that asked for this
        self.page = page
        self._scroll.setWidget(page)

    def _follow_blinding(self) -> None:
        self._files.setHidden(self.state.blinding is not None)

    def _choose_new(self) -> None:
        kinds = f"Reader studies (*{SUFFIX})"
        name, _ = QFileDialog.getSaveFileName(self, "New reader study", f"study{SUFFIX}", kinds)
        if name:
            self.create_study(Path(name.removesuffix(SUFFIX) + SUFFIX))

    def _choose_existing(self) -> None:
        kinds = f"Studies, readers' copies and packages (*{SUFFIX} *{COPY_SUFFIX} *.zip)"
        if name := QFileDialog.getOpenFileName(self, "Open a reader study", "", kinds)[0]:
            self.open(Path(name))
