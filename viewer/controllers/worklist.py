"""Keeps the worklist's statuses, and steps through its cases."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import QObject

from lesionlens.engine.imaging import Role, Scan, Study
from lesionlens.engine.lesions.report import Status
from lesionlens.engine.progress import Progress
from lesionlens.engine.store.status import case_statuses
from lesionlens.viewer import settings
from lesionlens.viewer.actions import Action
from lesionlens.viewer.controllers import gland
from lesionlens.viewer.controllers.preloading import Preloading
from lesionlens.viewer.jobs import Job, Jobs
from lesionlens.viewer.state import State
from lesionlens.viewer.worklist import Case, Row


class Stepping(QObject):
    """It must hear of a study after `Saving` has restored its findings."""

    def __init__(self, state: State, jobs: Jobs, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self._state, self._jobs, self._list = state, jobs, state.worklist
        self._ahead = Preloading(state, jobs)
        self._scan: Scan | None = None
        self._position: int | None = None
        """The row last opened or asked for, so that a step passes a case that cannot open."""
        self._statuses: dict[Case, Status] = {}
        self._sent: set[Case] = set()
        self._is_new = False
        self._is_review = False
        """Whether another dock has asked for the study that is opening, and should stay in view."""
        self._list.cases_changed.connect(self._follow_list)
        self._list.transfers_changed.connect(self._publish)
        self._list.receipts_changed.connect(self._follow_receipts)
        self._list.copies_removed.connect(self._forget_copy)
        self._list.case_requested.connect(self.open_case)
        self._list.step_requested.connect(self.step)
        state.scan_changed.connect(self._follow_scan)
        state.opened.connect(self._follow_study)
        state.open_requested.connect(self._expect_review)
        state.study_changed.connect(self._show_dock)
        state.loaded.connect(self._look_ahead)
        state.findings_changed.connect(self._follow_findings)
        state.hide_identity_changed.connect(self._publish)
        state.handed_over.connect(self.close_list)
        state.blinding_changed.connect(self.close_list)

    def action_table(self) -> list[Action]:
        onward, back = partial(self.step, 1), partial(self.step, -1)
        return [
            Action("File", "Next case", onward, ("Ctrl+PgDown",), starts_group=True),
            Action("File", "Previous case", back, ("Ctrl+PgUp",)),
            Action(
                "File", "Close the worklist", self.close_list, (), lambda: bool(self._list.rows)
            ),
        ]

    def step(self, by: int) -> None:
        self.open_case(0 if self._position is None else self._position + by)

    def open_case(self, row: int) -> None:
        cases, say = self._list.cases, self._state.notice.emit
        if not cases:
            say("There is no worklist. Open a folder of many patients, or an archive.")
        elif not 0 <= row < len(cases):
            say(f"This is the {'first' if row < 0 else 'last'} case of the list.")
        elif row != self._list.open_row:
            self._position = row
            self._ahead.open(cases[row])
        elif self._position != row:  # back to the open case, from one that has not come
            self._position = row
            self._ahead.is_awaited = False
            self._look_ahead()

    def close_list(self) -> None:
        self._list.cases = ()

    def _follow_scan(self) -> None:
        """A folder's list comes and goes with its scan; an archive's stays until it is closed."""
        scan, cases = self._state.session.scan, self._list.cases
        if scan is self._scan:
            return
        self._scan = scan
        studies = [study for study in scan.studies if study.series] if scan else []
        # A stray NIfTI file whose name says nothing is no patient beside a DICOM study.
        studies = [
            s for s in studies if s.series[0].is_dicom or Role.IMAGE not in s.roles
        ] or studies
        patients = {study.patient.digest if study.patient.id else study.uid for study in studies}
        if len(patients) > 1 and not self._state.blinding:
            self._list.cases = tuple(map(Case, studies))
        elif cases and not cases[0].source:
            self.close_list()

    def _follow_list(self) -> None:
        cases = self._list.cases
        self._ahead.drop()
        self._position, self._statuses = None, {}
        self._list.transfers = {}
        self._follow_receipts()
        self._follow_study()
        self._jobs.cancel("statuses")
        if cases:
            work = partial(_statuses, cases)
            self._jobs.submit(Job(channel="statuses", lane="save", work=work, done=self._know))
        self._is_new = bool(cases) and not self._is_review
        if cases and cases[0].source:  # where its first retrieve shows
            self._state.dock_requested.emit("Worklist")

    def _expect_review(self) -> None:
        self._is_review = True

    def _show_dock(self) -> None:
        """Once a new list's first case has brought its workspace."""
        if self._state.study:
            is_due = self._is_new and self._list.open_row is not None
            self._is_new = self._is_review = False
            if is_due:
                self._state.dock_requested.emit("Worklist")

    def _know(self, stored: dict[Case, Status]) -> None:
        self._statuses = stored | self._statuses
        self._publish()

    def _follow_receipts(self) -> None:
        cases = self._list.cases
        receipts = settings.receipts([case.study for case in cases])
        self._sent = {case for case, receipt in zip(cases, receipts, strict=True) if receipt}
        self._publish()

    def _follow_study(self) -> None:
        self._ahead.is_awaited = False
        self._list.open_row = row = self._list.row_of(self._state.session.study)
        self._position = self._position if row is None else row
        self._follow_findings()

    def _follow_findings(self) -> None:
        row, study = self._list.open_row, self._state.session.study
        if row is not None and study:
            case, status = self._list.cases[row], self._state.findings.status
            if self._statuses.get(case) != status:
                self._statuses[case] = status
                self._publish()

    def _look_ahead(self) -> None:
        """Once the open case has all that it needs."""
        row, cases = self._list.open_row, self._list.cases
        is_ready = self._state.session.exam and not self._jobs.is_running(gland.CHANNEL)
        if is_ready and row is not None and row + 1 < len(cases):
            self._ahead.prepare(cases[row + 1])

    def _forget_copy(self) -> None:
        if not self._ahead.is_awaited:
            self._ahead.drop()

    def _publish(self) -> None:
        is_hidden, transfers = self._state.identity_hidden, self._list.transfers
        self._list.rows = tuple(
            Row(
                *((f"Case {number}", "", "", "") if is_hidden else _facts(case.study)),
                self._statuses.get(case, "new"),
                case in self._sent,
                transfers.get(case),
            )
            for number, case in enumerate(self._list.cases, 1)
        )


def _facts(study: Study) -> tuple[str, str, str, str]:
    patient = study.patient
    name = patient.name or patient.id or study.description or "Unnamed patient"
    return name, patient.id * (patient.id != name), study.date, study.description


def _statuses(cases: tuple[Case, ...], progress: Progress) -> dict[Case, Status]:
    """An archive's cases go by UID and id: its character set may have cost a name letters."""
    studies = {
        case: replace(case.study, patient=replace(case.study.patient, name=""))
        if case.source
        else case.study
        for case in cases
    }
    by_key = case_statuses(studies.values())
    return {case: by_key[study.long_key] for case, study in studies.items()}
