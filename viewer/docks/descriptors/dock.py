"""Follows the selected lesion while it is in view, and gets the weights if the user agrees."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QFileSystemWatcher, Qt, QUrl
from PySide6.QtGui import QDesktopServices, QShowEvent
from PySide6.QtWidgets import QMessageBox, QWidget

from lesionlens.engine.descriptors import weights
from lesionlens.engine.descriptors.description import EXPLORATORY
from lesionlens.engine.descriptors.pictures import pool_for
from lesionlens.engine.descriptors.pool import BUNDLED_POOLS, editable_file
from lesionlens.engine.edition import why_absent
from lesionlens.engine.errors import LesionLensError
from lesionlens.viewer.docks.descriptors.controls import Controls
from lesionlens.viewer.docks.descriptors.describing import Described, Describer, DescribeRequest
from lesionlens.viewer.docks.descriptors.sheet import DescriptionView
from lesionlens.viewer.docks.forms import STRETCH, Remark, button, connect_all, scrolling_column
from lesionlens.viewer.jobs import Job, Jobs
from lesionlens.viewer.pictures import offer_pictures
from lesionlens.viewer.state import State
from lesionlens.viewer.theme import plain_label

_CHANNEL, _DOWNLOAD = "descriptors", "download weights"
_NO_WEIGHTS = (
    "This encoder’s weights are not on this computer. Download them once from the Hugging Face "
    "hub, or choose a folder that holds an open_clip model. No image leaves this computer."
)


class DescriptorsDock(QWidget):
    def __init__(self, state: State, jobs: Jobs) -> None:
        super().__init__()
        self._state, self._jobs = state, jobs
        self._describer = Describer()
        self._request: DescribeRequest | None = None
        self._edited = QFileSystemWatcher(self)
        self.controls, self.sheet, self.message = Controls(), DescriptionView(), Remark()
        self.download = button("Download…", "Shows the size first, and asks", self._offer_download)
        caution = plain_label(EXPLORATORY, tone="warning")
        parts = (caution, self.controls, self.message, self.download, self.sheet, STRETCH)
        scrolling_column(self, *parts).setAlignment(self.download, Qt.AlignmentFlag.AlignLeft)
        offer_pictures(self.sheet, state, "descriptors", caption=lambda: EXPLORATORY)
        self.controls.edit_requested.connect(self._edit_pool)
        self._edited.fileChanged.connect(self._follow_file)
        lesion_changes = (state.exam_changed, state.findings_changed, state.selected_id_changed)
        blinding_changes = (state.score_first_changed, state.blinding_changed)
        connect_all(self._update, *lesion_changes, *blinding_changes, self.controls.changed)
        self._update()

    def showEvent(self, event: QShowEvent) -> None:
        self._update()

    def _update(self, *, again: bool = False) -> None:
        state = self._state
        exam, lesion = state.exam, state.selected
        if why := why_absent("Describing"):
            return self._drop(why)
        if state.blinding:
            return self._drop("Descriptors are not shown in a reader study.")
        if exam is None or lesion is None:
            return self._drop("Click a lesion to see what it looks most like.")
        if not state.model_visible(lesion):
            return self._drop("Hidden until you have scored this lesion.")
        request, last = DescribeRequest(exam, lesion.point_mm, self.controls.options), self._request
        if request == last and not again:
            return None
        if not self.isVisible():
            return self._drop("")
        if last is None or (last.exam, last.point_mm) != (exam, lesion.point_mm):
            self._say("Describing…")
        self._request = request
        job = Job(
            channel=_CHANNEL,
            title="Describing",
            work=partial(self._describer.answer, request),
            done=partial(self._show, lesion.id),
            failed=self._say,
            cancelled=partial(self._cancelled, request),
        )
        return self._jobs.submit(job)

    def _drop(self, why: str) -> None:
        self._request = None
        self._jobs.cancel(_CHANNEL)
        self._say(why)

    def _cancelled(self, request: DescribeRequest) -> None:
        if request is self._request:
            self._request = None
            self._say("Cancelled. Click a lesion to try again.")

    def _say(self, text: str) -> None:
        self.message.say(text)
        self.download.setVisible(text == _NO_WEIGHTS)
        self.sheet.hide()

    def _show(self, lesion_id: str, answer: Described) -> None:
        self._say("" if answer.candidates else _NO_WEIGHTS)
        self.sheet.show_answer(answer)
        if answer.candidates:
            self._state.note_first(lesion_id, "model")

    def _edit_pool(self) -> None:
        exam = self._state.exam
        try:
            name = self.controls.options.pool or (pool_for(exam) if exam else BUNDLED_POOLS[0])
            path = editable_file(name)
        except LesionLensError as error:
            self._state.problem.emit(str(error))
            return
        self._edited.addPath(str(path))
        self._state.notice.emit(f"Edit {path}; the result follows when you save.")
        QDesktopServices.openUrl(QUrl.fromLocalFile(path))

    def _follow_file(self, path: str) -> None:
        self._edited.addPath(path)  # an editor that saves by renaming ends the watch
        self._update(again=True)

    def _offer_download(self) -> None:
        if not self._jobs.is_running(_DOWNLOAD):
            question = "Connect to the Hugging Face hub? You see the size before any download."
            self._ask(question, "Connect", self._plan_download)

    def _plan_download(self) -> None:
        name = self.controls.options.clip
        job = Job(
            channel=_DOWNLOAD,
            title="Asking for the size",
            work=lambda _: weights.plan_download(name),
            done=lambda plan: self._ask(plan.question, "Download", lambda: self._fetch(plan)),
        )
        self._jobs.submit(job)

    def _ask(self, question: str, action: str, agreed: Callable[[], None]) -> None:
        box = QMessageBox(QMessageBox.Icon.Question, "Encoder’s weights", question, parent=self)
        box.setTextFormat(Qt.TextFormat.PlainText)
        box.addButton(action, QMessageBox.ButtonRole.AcceptRole)
        box.addButton(QMessageBox.StandardButton.Cancel)
        box.accepted.connect(agreed)
        box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        box.open()

    def _fetch(self, plan: weights.Download) -> None:
        work, done = partial(weights.download, plan), lambda _: self._update(again=True)
        self._jobs.submit(Job(channel=_DOWNLOAD, title="Downloading", work=work, done=done))
