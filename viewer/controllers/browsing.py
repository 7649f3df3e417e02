"""From the archive dialog to a worklist or a prior; and clears away the copies that they leave."""

from __future__ import annotations

from functools import cached_property, partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QWidget

from lesionlens.engine.archive.copies import ArchivedStudy, copies_folder, remove_copies
from lesionlens.engine.imaging import Scan, Study
from lesionlens.viewer.actions import Action
from lesionlens.viewer.controllers.preloading import RETRIEVE, retrieve
from lesionlens.viewer.jobs import Job, Jobs, Priority
from lesionlens.viewer.state import State
from lesionlens.viewer.worklist import Case

if TYPE_CHECKING:
    from lesionlens.viewer.archive.search_dialog import SearchDialog

_PRIOR = "retrieve prior"


class Browsing(QObject):
    def __init__(self, state: State, jobs: Jobs, parent: QWidget) -> None:
        super().__init__(parent)
        self._state, self._jobs, self._window = state, jobs, parent
        state.worklist.archive_requested.connect(self.show_dialog)
        state.opened.connect(partial(jobs.cancel, _PRIOR))
        state.worklist.case_ready.connect(self._remove_old_copies)
        self._remove_old_copies()

    def action_table(self) -> list[Action]:
        return [
            Action(
                "File",
                "Open from an archive…",
                self.show_dialog,
                ("Ctrl+Shift+A",),
                starts_group=True,
            ),
            Action("File", "Remove the retrieved studies", self.remove_copies),
        ]

    @cached_property
    def dialog(self) -> SearchDialog:
        from lesionlens.viewer.archive.search_dialog import SearchDialog

        dialog = SearchDialog(self._state, self._jobs, self._window)
        dialog.list_chosen.connect(self.read)
        dialog.prior_chosen.connect(self._retrieve_prior)
        return dialog

    def show_dialog(self) -> None:
        if not self._state.blinding:
            self.dialog.open()

    def read(self, studies: list[ArchivedStudy], first: int = 0) -> None:
        worklist = self._state.worklist
        worklist.cases = tuple(map(Case.listed, studies))
        worklist.case_requested.emit(first)

    def remove_copies(self) -> None:
        """But for those on screen, or on their way back to an archive."""
        state = self._state
        prior = state.session.prior and state.session.prior.study
        in_use = (state.session.study, prior, *(case.study for case in state.worklist.transfers))
        keep = [study.path for study in in_use if study]

        def removed(count: int) -> None:
            state.worklist.copies_removed.emit()
            state.notice.emit(f"Removed from this computer: {count}. What is in use stays.")

        self._jobs.submit(
            Job(
                channel="remove copies",
                lane=RETRIEVE,
                title="Removing the retrieved studies",
                work=lambda _: remove_copies(keep=keep),
                done=removed,
            )
        )

    def _remove_old_copies(self) -> None:
        if copies_folder().exists():
            self._jobs.submit(
                Job(
                    channel="old copies",
                    lane=RETRIEVE,
                    work=lambda _: remove_copies(only_old=True),
                    done=lambda _: None,
                    priority=Priority.LATER,
                )
            )

    def _retrieve_prior(self, source: ArchivedStudy) -> None:
        def retrieved(found: tuple[Scan, Study]) -> None:
            self._state.prior_requested.emit(found[1])

        study = self._state.session.study
        if study and study.uid == source.listed.uid:
            self._state.problem.emit("That is the open study. Choose an earlier one as its prior.")
            return
        work = partial(retrieve, source)
        self._jobs.submit(Job(channel=_PRIOR, title="Retrieving", work=work, done=retrieved))
