"""The organiser's page for a locked study: how far the readers are, and the results."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import (
    QFileDialog,
    QInputDialog,
    QSizePolicy,
    QTabWidget,
    QTreeWidgetItem,
    QWidget,
)

from lesionlens.engine.errors import InputError
from lesionlens.engine.outputs import Output, check_output
from lesionlens.engine.progress import Progress
from lesionlens.engine.reader_study import copies
from lesionlens.engine.reader_study.accounting import account
from lesionlens.engine.reader_study.file_kinds import COPY_SUFFIX
from lesionlens.engine.reader_study.results import read_results
from lesionlens.engine.reader_study.setup import with_deviation
from lesionlens.engine.reader_study.study import ReaderStudy, Standalone
from lesionlens.engine.reader_study.study_file import load_study, save
from lesionlens.engine.reader_study.summary import plan_rows
from lesionlens.viewer.docks.forms import STRETCH, FlatList, button, column, scrolling
from lesionlens.viewer.docks.reader_study.case_list import CaseList
from lesionlens.viewer.docks.reader_study.packager import Packager
from lesionlens.viewer.docks.reader_study.page import Page, side_by_side
from lesionlens.viewer.jobs import Job, Jobs
from lesionlens.viewer.state import State
from lesionlens.viewer.theme import plain_label

_STANDALONE = "study standalone"


class ProgressPage(Page):
    handed_over = Signal(Path)
    """With the copy of the reader who takes the seat."""

    def __init__(self, state: State, jobs: Jobs, study: ReaderStudy, path: Path) -> None:
        super().__init__(state)
        self._jobs, self._path, self.study = jobs, path, study
        self.readers = FlatList("Reader", "Readings finished")
        self.readers.setColumnWidth(0, 150)
        self.readers.itemDoubleClicked.connect(self._hand_over)
        self.readers.setFixedHeight(min(34 + 16 * len(study.readers), 130))
        self.packager = Packager(state, jobs, path)
        tabs = QTabWidget()
        tabs.setMinimumHeight(200)
        tabs.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        tabs.addTab(scrolling(_plan_sheet(study)), "Plan")
        tabs.addTab(CaseList(state, study), "Cases")
        self.lay_out(
            plain_label(study.plan.title or path.name, tone="heading"),
            plain_label(f"Keep {path.name} from the readers: it holds the truth.", tone="muted"),
            self.readers,
            side_by_side(
                button("Hand over", "Let the selected reader read here", self._hand_over),
                button("Make a package…", "For the selected reader, elsewhere", self._package),
            ),
            self.packager,
            side_by_side(
                button("Merge returns…", "The files that readers sent back", self._choose_copies),
                button("Note a deviation…", "", self._ask_deviation),
            ),
            side_by_side(
                button("Show curves", "", self.show_curves),
                button("Write report…", "", self._choose_report),
            ),
            button("Run the model alone", "For its own curve on these cases", self.run_standalone),
            tabs,
            grows=tabs,
        )
        self.destroyed.connect(partial(jobs.cancel, _STANDALONE))
        self.merge([])

    def merge(self, paths: Iterable[Path]) -> None:
        """Merge these copies and those beside the study, and write any copy that is missing."""
        with self.refusals():
            self.study, problems = copies.collect(self._path, paths)
            self.readers.clear()
            for at in account(self.study).standings:
                QTreeWidgetItem(self.readers, [at.reader, f"{at.done} of {at.total}"])
            if problems:
                raise InputError("\n".join(problems))

    def note_deviation(self, text: str) -> None:
        with self.refusals():
            save(with_deviation(load_study(self._path), text), self._path)
            self.state.notice.emit("The deviation is noted, and will be in the report.")

    def show_curves(self) -> None:
        self.merge([])
        self.state.dock_requested.emit("Curves")
        self.state.ratings_requested.emit(self._path)

    def write_report(self, target: Path) -> None:
        self.merge([])
        work = partial(_write_report, self._path, target)
        done = self.state.notice.emit
        self._jobs.submit(Job(channel="study report", title="Writing", work=work, done=done))

    def run_standalone(self) -> None:
        work, title = partial(_run_standalone, self._path), "Running the model alone"
        self._jobs.submit(Job(channel=_STANDALONE, title=title, work=work, done=self._keep))

    def _keep(self, found: dict[str, Standalone]) -> None:
        from lesionlens.engine.reader_study.standalone import keep_standalone

        with self.refusals():
            keep_standalone(self._path, found)
            self.state.notice.emit("The model's own curve now joins the readers' and the report.")

    def _selected_reader(self) -> str:
        if not (chosen := self.readers.selectedItems()):
            raise InputError("Select a reader in the list first.")
        return chosen[0].text(0)

    def _hand_over(self) -> None:
        with self.refusals():
            study, reader = load_study(self._path), self._selected_reader()
            self.handed_over.emit(copies.bring_up_to_date(study, self._path, reader))

    def _package(self) -> None:
        with self.refusals():
            self.packager.ask_where(self._selected_reader())

    def _choose_copies(self) -> None:
        kinds = f"Readers' files (*{COPY_SUFFIX})"
        names = QFileDialog.getOpenFileNames(self, "Merge what readers sent back", "", kinds)[0]
        self.merge(map(Path, names))

    def _choose_report(self) -> None:
        suggested = str(self._path.with_suffix(".html"))
        if name := QFileDialog.getSaveFileName(self, "Write the report", suggested, "*.html")[0]:
            target = Path(name).with_suffix(".html")
            with self.refusals():
                # The dialog has asked about replacing the name as it was typed, and no other.
                check_output(target, Output.STUDY_REPORT, overwrite=target == Path(name))
                self.write_report(target)

    def _ask_deviation(self) -> None:
        text, accepted = QInputDialog.getText(self, "Note a deviation", "What was not as planned?")
        if accepted and text.strip():
            self.note_deviation(text.strip())


def _plan_sheet(study: ReaderStudy) -> QWidget:
    sheet, rows = QWidget(), plan_rows(study)
    pairs = ((plain_label(name, tone="muted"), plain_label(text)) for name, text in rows)
    column(
        sheet, *(label for pair in pairs for label in pair), STRETCH, margins=(4,) * 4, spacing=1
    )
    return sheet


def _write_report(study_path: Path, target: Path, progress: Progress) -> str:
    from lesionlens.engine.reader_study.report import write_report

    write_report(read_results(study_path), target)
    return f"Wrote {target}."


def _run_standalone(study_path: Path, progress: Progress) -> dict[str, Standalone]:
    from lesionlens.engine.reader_study.standalone import run_standalone

    return run_standalone(study_path, progress)
