"""The organiser's page for a study that is not yet locked. Every change is saved at once."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QMessageBox

from lesionlens.engine.errors import InputError
from lesionlens.engine.imaging import Choices
from lesionlens.engine.models.catalog import find_model
from lesionlens.engine.progress import Progress
from lesionlens.engine.reader_study import setup
from lesionlens.engine.reader_study.study import Case, ReaderStudy
from lesionlens.engine.reader_study.study_file import save
from lesionlens.engine.reader_study.truth import TrueLesion
from lesionlens.viewer.docks.forms import TABLE_PATTERNS, button
from lesionlens.viewer.docks.reader_study.case_list import CaseList
from lesionlens.viewer.docks.reader_study.page import Page, side_by_side
from lesionlens.viewer.docks.reader_study.plan_form import PlanForm
from lesionlens.viewer.jobs import Job, Jobs
from lesionlens.viewer.state import State
from lesionlens.viewer.theme import plain_label, plain_tip

_CHANNEL = "study cases"
_OPEN_STUDY_TIP = "Its lesions, as outlined now, are its truth"
_TABLE_TIP = (
    "A table (CSV or xlsx) has a row for each lesion: patient, study, and either mask or x, y, z "
    "and radius. A row with neither is a case without disease. A column “practice” is optional, "
    "and any others can be shown to readers or split the results."
)


class StudySetupPage(Page):
    def __init__(self, state: State, jobs: Jobs, study: ReaderStudy, path: Path) -> None:
        super().__init__(state)
        self._jobs, self._path, self.study = jobs, path, study
        self.cases = CaseList(state, study)
        self.cases.practice_changed.connect(self._follow_practice)
        self._counts = plain_label(tone="muted")
        self.form = PlanForm(state, study)
        self.form.edited.connect(self._follow_form)
        from_table = button("Add a table…", plain_tip(_TABLE_TIP), self._choose_table)
        from_window = button("Add open study", _OPEN_STUDY_TIP, self.add_open_study)
        self.remove_button = button("Remove", "Remove the selected cases", self._remove_selected)
        title = plain_label(f"Setting up {path.name}", tone="heading")
        for_cases = side_by_side(from_table, from_window, self.remove_button)
        lock = button("Lock the plan…", "And make the readers' copies", self._confirm_lock)
        self.lay_out(side_by_side(title, lock), self.cases, for_cases, self._counts, self.form)
        self.destroyed.connect(partial(jobs.cancel, _CHANNEL))
        self._count_cases()

    def add_table(self, path: Path) -> None:
        work = partial(_read_cases, path)
        self._jobs.submit(Job(channel=_CHANNEL, title="Checking cases", work=work, done=self._add))

    def add_open_study(self) -> None:
        with self.refusals():
            images, exam, findings = self.state.study, self.state.exam, self.state.findings
            lesions = [lesion for lesion in findings.lesions if not lesion.overlay]
            if images is None or exam is None:
                raise InputError("Open a study and outline its true lesions, if it has any.")
            if self.state.choices != Choices():
                raise InputError("Readers see a case's series as recognised: undo your changes.")
            if any(lesion.provisional or lesion.mask is None for lesion in lesions):
                raise InputError("Keep or delete the provisional lesion first.")
            if findings.lesions and not lesions:
                raise InputError(
                    "This study has only overlays. Keep the true lesions among them, or delete "
                    "them all for a case without disease."
                )
            truth = [TrueLesion.outlined(lesion.mask) for lesion in lesions if lesion.mask]
            self._add([setup.new_case(images, exam, truth)])

    def lock(self) -> None:
        with self.refusals():
            draft = setup.with_plan(self.study, self.form.plan, self.form.reader_names)
            chosen = draft.plan.model if "aided" in draft.plan.arms else None
            self._store(setup.lock(draft, find_model(Path(chosen.folder)) if chosen else None))
            self.state.reader_study_requested.emit(self._path)

    def _store(self, study: ReaderStudy) -> None:
        save(study, self._path)
        self.study = study

    def _add(self, cases: Sequence[Case]) -> None:
        self._use_cases([*self.study.cases, *cases])

    def _remove_selected(self) -> None:
        gone = self.cases.selected_rows
        self._use_cases([case for row, case in enumerate(self.study.cases) if row not in gone])

    def _use_cases(self, cases: Sequence[Case]) -> None:
        with self.refusals():
            self._store(setup.with_cases(self.study, cases))
        self.cases.show_cases(self.study)
        self.form.offer_columns(self.study)
        self._count_cases()

    def _follow_practice(self, row: int, practice: bool) -> None:
        cases = list(self.study.cases)
        cases[row] = cases[row].model_copy(update={"practice": practice})
        self._use_cases(cases)

    def _follow_form(self) -> None:
        with self.refusals():
            self._store(setup.with_plan(self.study, self.form.plan, self.form.reader_names))

    def _count_cases(self) -> None:
        if not self.study.cases:
            self._counts.setText(_TABLE_TIP)
            return
        scored = self.study.scored_cases
        diseased = sum(bool(case.lesions) for case in scored)
        self._counts.setText(
            f"{diseased} diseased, {len(scored) - diseased} without disease, and "
            f"{len(self.study.cases) - len(scored)} for practice."
        )

    def _choose_table(self) -> None:
        kinds = f"Tables ({TABLE_PATTERNS})"
        if name := QFileDialog.getOpenFileName(self, "Add a table of cases", "", kinds)[0]:
            self.add_table(Path(name))

    def _confirm_lock(self) -> None:
        question = "The plan, cases, truth, readers and model cannot change afterwards. Lock them?"
        if QMessageBox.question(self, "Lock the plan", question) == QMessageBox.StandardButton.Yes:
            self.lock()


def _read_cases(path: Path, progress: Progress) -> tuple[Case, ...]:
    from lesionlens.engine.reader_study.case_table import read_cases

    return read_cases(path, progress)
