"""The menu's way to a table of radiomic features: of this study's lesions, or of a cohort's."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QFileDialog, QWidget

from lesionlens.engine.imaging import Exam
from lesionlens.engine.lesions.lesion import Lesion
from lesionlens.engine.outputs import Output, check_output
from lesionlens.engine.progress import Progress
from lesionlens.engine.words import counted
from lesionlens.viewer.actions import Action
from lesionlens.viewer.jobs import Job, Jobs
from lesionlens.viewer.state import State

_MENU = "File/Radiomic features"


class FeatureTables(QObject):
    def __init__(self, state: State, jobs: Jobs, parent: QWidget) -> None:
        super().__init__(parent)
        self._state, self._jobs, self._window = state, jobs, parent

    def action_table(self) -> list[Action]:
        return [
            Action(_MENU, "Of the kept lesions…", self._ask_study, (), lambda: bool(self._lesions)),
            Action(_MENU, "Of a cohort table…", self._ask_cohort),
        ]

    def of_study(self, output: Path) -> None:
        state = self._state
        if exam := state.session.exam:
            patient = "" if state.identity_hidden else exam.identity.patient.id
            self._submit("features", partial(_of_study, exam, self._lesions, patient, output))

    def of_cohort(self, table: Path, output: Path) -> None:
        """It goes on while other studies are read. Asked again after a cancel, it resumes."""
        self._submit("cohort features", partial(_of_cohort, table, output))

    @property
    def _lesions(self) -> list[Lesion]:
        return [lesion for lesion in self._state.findings.kept if lesion.mask is not None]

    def _submit(self, channel: str, work: Callable[[Progress], str]) -> None:
        job = Job(channel=channel, title="Radiomics", work=work, done=self._state.notice.emit)
        self._jobs.submit(job)

    def _ask_study(self) -> None:
        if output := self._ask_output():
            self.of_study(output)

    def _ask_cohort(self) -> None:
        tables = "Cohort tables (*.csv *.tsv *.txt *.xlsx)"
        name = QFileDialog.getOpenFileName(self._window, "Choose the cohort table", "", tables)[0]
        if name and (output := self._ask_output()):
            self.of_cohort(Path(name), output)

    def _ask_output(self) -> Path | None:
        title, kinds = "Save the features as", "Tables (*.csv *.xlsx)"
        name = QFileDialog.getSaveFileName(self._window, title, "features.csv", kinds)[0]
        return Path(name) if name else None


def _of_study(
    exam: Exam, lesions: Sequence[Lesion], patient: str, output: Path, progress: Progress
) -> str:
    from lesionlens.engine.radiomics.rows import Radiomics, measured_row, study_row, write_rows

    rows = []
    for done, lesion in enumerate(lesions):
        progress("Computing radiomic features", done, len(lesions))
        rows.append(study_row(patient, lesion, measured_row(exam, lesion, Radiomics())))
    write_rows(_table_path(output), rows)
    return f"The features of {counted(len(rows), 'lesion')} were saved."


def _of_cohort(table: Path, output: Path, progress: Progress) -> str:
    from lesionlens.engine.cohorts.measuring import measure_cohort
    from lesionlens.engine.radiomics.rows import Radiomics, write_rows

    output = _table_path(output, table)
    cohort = measure_cohort(table, Radiomics(), progress)
    write_rows(output, cohort.rows)
    return cohort.summary


def _table_path(chosen: Path, *inputs: Path) -> Path:
    """The dialog has asked before replacing the name as typed, but not with .csv added."""
    is_table = chosen.suffix.lower() in (".csv", ".xlsx")
    path = chosen if is_table else chosen.with_name(f"{chosen.name}.csv")
    check_output(path, Output.MEASUREMENTS, inputs, overwrite=is_table)
    return path
