"""Saves every change at once, off the GUI thread, and brings it back when the study reopens."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QObject, Qt, QTimer
from PySide6.QtWidgets import QMessageBox, QWidget

from lesionlens.engine.errors import SaveError
from lesionlens.engine.imaging import Study
from lesionlens.engine.lesions.findings import LOCKED
from lesionlens.engine.lesions.report import Signature
from lesionlens.engine.store.study_store import StudyStore
from lesionlens.engine.store.work import Work
from lesionlens.viewer.actions import Action
from lesionlens.viewer.jobs import Job, Jobs
from lesionlens.viewer.session import Result
from lesionlens.viewer.state import State

_RETRY_MS = 3000


def _key(study: Study) -> str:
    return f"{study.long_key} {hash(study.identity.image_uids)}"


def _why_not_kept(own: Signature | None, stored: Signature | None) -> str:
    if stored and (own is None or own.id != stored.id):
        return (
            "This report was signed in another window, so what you changed here since is not in "
            "it. Write that as an addendum."
        )
    if own and not stored:
        return "Not signed: another window has changed this case. Check it, and sign again."
    return ""


class _Outbox:
    """A study's newest work on its way to the disk. It outlives the study's time on screen."""

    def __init__(self, study: Study) -> None:
        self.key = _key(study)
        self.newest = Work()
        self.error = ""
        self._store = StudyStore(study)
        self._lock = threading.Lock()

    def load(self) -> Work:
        with self._lock:
            self.newest = self._store.load()
            return self.newest

    def send(self) -> bool:
        # It reads `newest` under the lock, so no older work can land after a newer one.
        with self._lock:
            return self._store.save(self.newest)

    def delete(self) -> None:
        with self._lock:
            self._store.delete()
            self.newest = Work()


class Saving(QObject):
    def __init__(self, state: State, jobs: Jobs, parent: QWidget) -> None:
        super().__init__(parent)
        self._state, self._jobs, self._window = state, jobs, parent
        self._open: _Outbox | None = None
        self._unsaved: dict[str, _Outbox] = {}
        self._restoring = False
        self._retry = QTimer(self, interval=_RETRY_MS, singleShot=True)
        self._retry.timeout.connect(self._send_all)
        self._taking_back = QTimer(self, interval=0, singleShot=True)
        self._taking_back.timeout.connect(self._take_back_choices)
        state.opened.connect(self._follow_study)
        state.blinding_changed.connect(self._follow_blinding)
        for changed in (
            state.findings_changed,
            state.choices_changed,
            state.use_alignment_changed,
            state.results_changed,
        ):
            changed.connect(self._follow_work)

    def action_table(self) -> list[Action]:
        return [
            Action(
                "File",
                "Delete this study’s saved work…",
                self._ask_to_delete,
                enabled=self._may_delete,
                starts_group=True,
            )
        ]

    def confirm_closing(self) -> bool:
        """Save what is waiting. If that fails, ask whether to close all the same."""
        self.shut_down()
        return not self._unsaved or self._ask(
            "Close and lose the latest changes?", self._state.save_error, "Close without saving"
        )

    def shut_down(self) -> None:
        for outbox in list(self._unsaved.values()):
            self._send_now(outbox)

    def delete_work(self) -> None:
        """Remove the open study's work from the disk and from the window."""
        if outbox := self._open:
            try:
                outbox.delete()
            except SaveError as error:
                self._state.problem.emit(str(error))
                return
            self._jobs.cancel(f"save {outbox.key}")
            self._saved(outbox, False)
            self._show(Work())
            self._state.notice.emit("This study’s saved work was deleted.")

    def _may_delete(self) -> bool:
        study, is_signed = self._state.session.study, self._state.findings.signature is not None
        return bool(self._open and study and (study.phantom or not is_signed))

    def _follow_study(self) -> None:
        study = self._state.session.study
        if study is None or self._state.blinding:
            self._open = None
        elif self._open is None or self._open.key != _key(study):
            # Reading takes milliseconds, and the images wait for the roles that it restores.
            self._open = self._unsaved.get(_key(study)) or _Outbox(study)
            if self._open.key not in self._unsaved:
                try:
                    self._open.load()
                except SaveError as error:
                    self._state.problem.emit(str(error))
            self._show(self._open.newest)
            if self._open.newest != Work():
                self._send(self._open)  # notes where the study lies now

    def _follow_blinding(self) -> None:
        # What is on screen when a sitting ends was made blind, so saving resumes at the next study.
        if self._state.blinding:
            self._open = None

    def _follow_work(self) -> None:
        outbox = self._open
        if outbox is None or self._restoring or (work := self._work()) == outbox.newest:
            return
        before = outbox.newest
        if before.findings.signature and not work.has_images_of(before):
            self._taking_back.start()  # once all have heard of it, or one might hear it last
            return
        outbox.newest = work
        # The store may refuse a signature, and nothing may be exported under it before that.
        is_signing = work.findings.signature != before.findings.signature
        (self._send_now if is_signing else self._send)(outbox)

    def _take_back_choices(self) -> None:
        state, signed = self._state, self._open.newest if self._open else Work()
        if signed.findings.signature:
            with self._unheard():
                state.choices, state.use_alignment = signed.choices, signed.use_alignment
            self._follow_work()
            state.problem.emit(f"{LOCKED} Its roles, SUV and alignment stay as they were.")

    def _work(self) -> Work:
        state = self._state
        outlined = tuple(lesion for lesion in state.findings.lesions if lesion.mask)
        ids = {lesion.id for lesion in outlined if state.choices == state.session.revision_choices}
        return Work(
            findings=replace(state.findings, lesions=outlined),
            choices=state.choices,
            use_alignment=state.use_alignment,
            predictions={
                key: result.prediction
                for key, result in state.session.results.items()
                if result.prediction and key[0] in ids
            },
        )

    @contextmanager
    def _unheard(self) -> Iterator[None]:
        """For changes of the state that are not the user's."""
        self._restoring = True
        try:
            yield
        finally:
            self._restoring = False

    def _show(self, work: Work) -> None:
        with self._unheard():
            state, session = self._state, self._state.session
            if session.revision_choices != work.choices:
                session.revise(work.choices)
            state.choices, state.use_alignment = work.choices, work.use_alignment
            state.restore(work.findings)
            stored = {
                session.basis(lesion, each.model): Result(each, checking=each.click_range is None)
                for lesion in work.findings.lesions
                for each in work.predictions_for(lesion.id)
            }
            state.keep_results(stored)

    def _send_all(self) -> None:
        for outbox in list(self._unsaved.values()):
            self._send(outbox)

    def _send(self, outbox: _Outbox) -> None:
        self._unsaved[outbox.key] = outbox
        self._jobs.submit(
            Job(
                channel=f"save {outbox.key}",
                lane="save",
                work=lambda _: outbox.send(),
                done=partial(self._saved, outbox),
                failed=partial(self._failed, outbox),
            )
        )

    def _send_now(self, outbox: _Outbox) -> None:
        self._unsaved[outbox.key] = outbox
        self._jobs.cancel(f"save {outbox.key}")
        try:
            differs = outbox.send()
        except SaveError as error:
            self._failed(outbox, str(error))
        else:
            self._saved(outbox, differs)

    def _saved(self, outbox: _Outbox, others_saved_more: bool) -> None:
        outbox.error = ""
        self._unsaved.pop(outbox.key, None)
        self._show_errors()
        is_settled = self._state.findings == outbox.newest.findings
        if others_saved_more and outbox is self._open and is_settled:
            with suppress(SaveError):  # the next save tells again that there is more
                own, stored = outbox.newest, outbox.load()
                self._show(stored)
                if why := _why_not_kept(own.findings.signature, stored.findings.signature):
                    self._state.problem.emit(why)
                else:
                    self._state.notice.emit("Changes from another window were added.")

    def _failed(self, outbox: _Outbox, message: str) -> None:
        outbox.error = message
        self._show_errors()
        self._retry.start()

    def _show_errors(self) -> None:
        errors = (outbox.error for outbox in self._unsaved.values() if outbox.error)
        self._state.save_error = next(errors, "")

    def _ask_to_delete(self) -> None:
        if self._ask(
            "Delete this study’s saved work?",
            "Its lesions, scores, predictions, corrections and impression are removed for good. "
            "Images and exported files stay.",
            "Delete",
        ):
            self.delete_work()

    def _ask(self, question: str, detail: str, action: str) -> bool:
        box = QMessageBox(QMessageBox.Icon.Warning, "LesionLens", question, parent=self._window)
        box.setTextFormat(Qt.TextFormat.PlainText)
        box.setInformativeText(detail)
        go_on = box.addButton(action, QMessageBox.ButtonRole.DestructiveRole)
        box.setDefaultButton(box.addButton(QMessageBox.StandardButton.Cancel))
        box.exec()
        box.deleteLater()
        return box.clickedButton() is go_on
