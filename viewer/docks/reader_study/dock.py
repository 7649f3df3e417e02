"""Opens a study or a reader's copy, and shows the page that fits it."""

from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QWidget

from lesionlens.engine.errors import InputError
from lesionlens.engine.reader_study.study import ReaderStudy
from lesionlens.engine.reader_study.study_file import COPY_SUFFIX, SUFFIX, load_study, save
from lesionlens.viewer.controllers.sitting import Sitting
from lesionlens.viewer.docks.forms import STRETCH, button, column, scrolling
from lesionlens.viewer.docks.reader_study.page import Page, side_by_side
from lesionlens.viewer.docks.reader_study.progress_page import ProgressPage
from lesionlens.viewer.docks.reader_study.reader_page import ReaderPage
from lesionlens.viewer.docks.reader_study.setup_page import StudySetupPage
from lesionlens.viewer.jobs import Jobs
from lesionlens.viewer.state import State
from lesionlens.viewer.theme import plain_label

_INTRODUCTION = (
    "A reader study shows whether a model helps readers to find lesions.\n\n"
    "To organise one, choose New study: add cases with their truth, name the readers, and lock "
    "the plan. Each reader then gets a copy that holds no truth.\n\n"
    f"To read, open the copy ({COPY_SUFFIX}) that the organiser gave you."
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
        with self.refusals():
            if self.state.blinding:
                raise InputError("Stop the sitting before you open another file.")
            page = self._page_for(path)
            if isinstance(page, ReaderPage):
                self.state.handed_over.emit()
            if previous := self._scroll.takeWidget():
                previous.deleteLater()  # it may be the one that asked for this
            self.page = page
            self._scroll.setWidget(page)

    def shut_down(self) -> None:
        if isinstance(self.page, ReaderPage):
            self.page.sitting.stop()

    def _page_for(self, path: Path) -> QWidget:
        if path.suffix.lower() == COPY_SUFFIX:
            return ReaderPage(self.state, Sitting(self.state, self._jobs, path))
        study = load_study(path)
        if study.lock:
            return ProgressPage(self.state, self._jobs, study, path)
        return StudySetupPage(self.state, self._jobs, study, path)

    def _follow_blinding(self) -> None:
        self._files.setHidden(self.state.blinding is not None)

    def _choose_new(self) -> None:
        kinds = f"Reader studies (*{SUFFIX})"
        name, _ = QFileDialog.getSaveFileName(self, "New reader study", f"study{SUFFIX}", kinds)
        if name:
            self.create_study(Path(name.removesuffix(SUFFIX) + SUFFIX))

    def _choose_existing(self) -> None:
        kinds = f"Reader studies and readers' copies (*{SUFFIX} *{COPY_SUFFIX})"
        if name := QFileDialog.getOpenFileName(self, "Open a reader study", "", kinds)[0]:
            self.open(Path(name))
