"""The organiser's page for a locked study: how far the readers are, and the results."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QFormLayout, QInputDialog, QTreeWidgetItem

from lesionlens.engine.errors import InputError
from lesionlens.engine.outputs import Output, check_output
from lesionlens.engine.progress import Progress
from lesionlens.engine.reader_study import copies
from lesionlens.engine.reader_study.accounting import account
from lesionlens.engine.reader_study.results import read_results
from lesionlens.engine.reader_study.setup import with_deviation
from lesionlens.engine.reader_study.study import ReaderStudy
from lesionlens.engine.reader_study.study_file import COPY_SUFFIX, load_copy, load_study, save
from lesionlens.engine.reader_study.summary import plan_rows
from lesionlens.viewer.docks.forms import FlatList, button
from lesionlens.viewer.docks.reader_study.case_list import CaseList
from lesionlens.viewer.docks.reader_study.page import Page, side_by_side
from lesionlens.viewer.jobs import Job, Jobs
from lesionlens.viewer.state import State
from lesionlens.viewer.theme import plain_label


class ProgressPage(Page):
    def __init__(self, state: State, jobs: Jobs, study: ReaderStudy, path: Path) -> None:
        super().__init__(state)
        self._jobs, self._path, self.study = jobs, path, study
        self.readers = FlatList("Reader", "Readings finished")
        self.readers.setColumnWidth(0, 180)
        self.readers.itemDoubleClicked.connect(self._hand_over)
        self.readers.setFixedHeight(min(34 + 20 * len(study.readers), 180))
        folder = copies.copy_path(study, path, study.readers[0]).parent
        where = plain_label(
            f"Give each reader their copy from the folder “{folder.name}”, beside this study. "
            f"Keep {path.name} from them: it holds the truth.",
            tone="muted",
        )
        plan = QFormLayout(labelAlignment=Qt.AlignmentFlag.AlignTop)
        for name, text in plan_rows(study):
            plan.addRow(plain_label(name, tone="muted", wrap=False), plain_label(text))
        for_copies = side_by_side(
            button("Hand over", "Let the selected reader read here", self._hand_over),
            button("Merge copies…", "For copies that were read elsewhere", self._choose_copies),
        )
        for_results = side_by_side(
            button("Show curves", "", self.show_curves),
            button("Write report…", "", self._choose_report),
            button("Note a deviation…", "", self._ask_deviation),
        )
        title = plain_label(study.plan.title or path.name, tone="heading")
        cases = CaseList(state, study)
        self.lay_out(title, self.readers, where, for_copies, for_results, plan, cases, grows=cases)
        self.merge([])

    def merge(self, paths: Iterable[Path]) -> None:
        """Merge these copies and those beside the study, and write any copy that is missing."""
        with self.refusals():
            held = load_study(self._path)
            study, refused = copies.gather(held, self._path)
            problems = list(refused)
            for path in paths:
                try:
                    study = copies.merge(study, load_copy(path))
                except InputError as error:
                    problems.append(str(error))
            if study != held:
                save(study, self._path)
            self.study = study
            copies.hand_out(study, self._path)
            self.readers.clear()
            for at in account(study).standings:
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

    def _hand_over(self) -> None:
        with self.refusals():
            if not (chosen := self.readers.selectedItems()):
                raise InputError("Select a reader in the list first.")
            path = copies.bring_up_to_date(load_study(self._path), self._path, chosen[0].text(0))
            self.state.reader_study_requested.emit(path)

    def _choose_copies(self) -> None:
        kinds = f"Readers' copies (*{COPY_SUFFIX})"
        names = QFileDialog.getOpenFileNames(self, "Merge readers' copies", "", kinds)[0]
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


def _write_report(study_path: Path, target: Path, progress: Progress) -> str:
    from lesionlens.engine.reader_study.report import write_report

    write_report(read_results(study_path), target)
    return f"Wrote {target}."
