"""What can be done with a finished model: use it, read its report, copy it, or install one."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QFileDialog, QTextBrowser, QWidget

from lesionlens.engine.models.catalog import Model, installed_models, models_for, read_model
from lesionlens.engine.progress import Progress
from lesionlens.engine.training.sharing import REPORT_FILE, copy_model, install_model, read_report
from lesionlens.viewer.docks.forms import STRETCH, Remark, button, choice_box, column, row
from lesionlens.viewer.jobs import Job, Jobs
from lesionlens.viewer.state import State
from lesionlens.viewer.theme import plain_label


class ReportPage(QWidget):
    """A model's report in the window, since a reading room may have no browser."""

    def __init__(self) -> None:
        super().__init__()
        self._folder = Path()
        self.page = QTextBrowser(openLinks=False)
        self.page.setStyleSheet("QTextBrowser { background: white; color: #111; }")
        self.page.document().setDocumentMargin(14)
        self._title = plain_label("A model's report appears here.", tone="heading")
        self._outside = button("Open in a browser", "", self._open_outside)
        top = row(self._title, self._outside)
        top.setStretch(0, 1)
        column(self, top, self.page, STRETCH, margins=(4, 4, 4, 4), grows=self.page)
        self.page.hide()
        self._outside.hide()

    def show_page(self, folder: Path, html: str) -> None:
        self._folder = folder
        self._title.setText(f"Report on {folder.name}")
        self.page.setHtml(html)
        self.page.show()
        self._outside.show()

    def _open_outside(self) -> None:
        QDesktopServices.openUrl(QUrl.fromLocalFile(self._folder / REPORT_FILE))


class ModelActions(QWidget):
    """Its own buttons act on the installed models."""

    def __init__(self, state: State, jobs: Jobs) -> None:
        super().__init__()
        self._state, self._jobs = state, jobs
        self.report = ReportPage()
        self.outcome = Remark()
        self.models = choice_box({})
        self._for_chosen = (
            button("Report", "", lambda: self.show_report(self._chosen)),
            button("Copy…", "As a folder, for a colleague", lambda: self.choose_copy(self._chosen)),
        )
        install = button("Install…", "A model folder from a colleague", self._choose_install)
        heading = plain_label("Installed models", tone="heading")
        column(self, self.outcome, heading, self.models, row(*self._for_chosen, install))
        self._show_models("", [])
        self._list()

    def use(self, folder: Path, installed: Callable[[], object] | None = None) -> None:
        """Install the model, and switch to it if it suits the open study."""
        exam = self._state.exam

        def work(progress: Progress) -> tuple[Model, bool]:
            model = install_model(folder)
            suitable = models_for(exam) if exam else []
            has_roles = exam is not None and exam.volumes.keys() >= set(model.card.recipe.roles)
            return model, has_roles and any(each.name == model.name for each in suitable)

        def done(found: tuple[Model, bool]) -> None:
            model, suits = found[0], found[1] and exam is self._state.exam
            self._state.models_requested.emit(model.name if suits else "")
            self.outcome.say(f"{model.name} is installed, and {_where_used(model, suits=suits)}.")
            self._list(model.name)
            if installed:
                installed()

        self._jobs.submit(Job(channel="install", title="Installing", work=work, done=done))

    def copy(self, folder: Path, parent: Path) -> None:
        job = Job(
            channel="copy model",
            title="Copying the model",
            work=lambda _: copy_model(read_model(folder), parent),
            done=lambda made: self.outcome.say(f"Copied to {made}"),
        )
        self._jobs.submit(job)

    def choose_copy(self, folder: Path) -> None:
        if name := QFileDialog.getExistingDirectory(self, "Copy the model's folder into"):
            self.copy(folder, Path(name))

    def show_report(self, folder: Path) -> None:
        show = partial(self.report.show_page, folder)
        self._jobs.submit(Job(channel="report", work=lambda _: read_report(folder), done=show))

    @property
    def _chosen(self) -> Path:
        return Path(self.models.currentData())

    def _choose_install(self) -> None:
        if name := QFileDialog.getExistingDirectory(self, "Choose a model's folder"):
            self.use(Path(name))

    def _list(self, chosen: str = "") -> None:
        show = partial(self._show_models, chosen)
        self._jobs.submit(Job(channel="installed", work=lambda _: installed_models(), done=show))

    def _show_models(self, chosen: str, models: Sequence[Model]) -> None:
        self.models.clear()
        for model in models:
            self.models.addItem(model.name, str(model.folder))
        self.models.setCurrentText(chosen)
        for each in (self.models, *self._for_chosen):
            each.setEnabled(bool(models))


def _where_used(model: Model, *, suits: bool) -> str:
    if suits:
        return "a click on a lesion now runs it"
    roles = " + ".join(model.card.recipe.roles).upper()
    kind = "studies" if model.card.training.origin == "patients" else "phantoms"
    return f"the lesion's card will offer it for {kind} with {roles}"
