"""The main window. It makes the state and everything that hangs on it, and decides nothing."""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QByteArray, QObject, QSize, Qt
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QMainWindow, QSizePolicy, QStackedWidget, QVBoxLayout, QWidget

from lesionlens.engine.exports.viewing import Viewing
from lesionlens.viewer import settings
from lesionlens.viewer.actions import Menus
from lesionlens.viewer.banner import Banner
from lesionlens.viewer.controllers.browsing import Browsing
from lesionlens.viewer.controllers.exporting import Exporting
from lesionlens.viewer.controllers.following import Following
from lesionlens.viewer.controllers.gland import GlandOutlining
from lesionlens.viewer.controllers.mask_import import MaskImport
from lesionlens.viewer.controllers.measuring import Measuring
from lesionlens.viewer.controllers.opening import Opening
from lesionlens.viewer.controllers.outlining import Outlining
from lesionlens.viewer.controllers.predicting import Predicting
from lesionlens.viewer.controllers.radiomics import FeatureTables
from lesionlens.viewer.controllers.saving import Saving
from lesionlens.viewer.controllers.sending import Sending
from lesionlens.viewer.controllers.signing import Signing
from lesionlens.viewer.controllers.suggesting import Suggesting
from lesionlens.viewer.controllers.worklist import Stepping
from lesionlens.viewer.dock_layout import make_docks
from lesionlens.viewer.file_menu import FileMenu
from lesionlens.viewer.jobs import Jobs
from lesionlens.viewer.panes.area import PaneArea
from lesionlens.viewer.panes.viewing import viewing_of
from lesionlens.viewer.state import State
from lesionlens.viewer.status_bar import StatusBar
from lesionlens.viewer.welcome import Welcome
from lesionlens.viewer.window_actions import general_actions
from lesionlens.viewer.workspaces.switching import Switching

_SIZE = QSize(1680, 960)
_SWITCHES = ("hide_identity", "score_first")


class Window(QMainWindow):
    def __init__(self, size: QSize | None = None) -> None:
        """Without a `size`, it has the one that the user left it at."""
        super().__init__()
        self.state = state = State(self)
        self.jobs = jobs = Jobs(self)
        self.problem = Banner(dismissible=True)
        # Before any controller hears the click, or the click's own refusal would be dismissed.
        state.click_requested.connect(self.problem.dismiss)
        gland = GlandOutlining(state, jobs, self)
        self.opening = Opening(state, jobs, self)
        self._file_menu = FileMenu(state, self.opening, self)
        self.saving = Saving(state, jobs, self)
        self.exporting = Exporting(state, jobs, self, self.viewing)
        signing = Signing(state, jobs, self, self.viewing)
        self.sending = Sending(state, jobs, self, self.viewing)
        self.browsing = Browsing(state, jobs, self)
        state.worklist.case_ready.connect(self.opening.open_case)
        self._controllers: list[QObject] = [
            self.opening,
            self.browsing,
            Stepping(state, jobs, self),
            self.exporting,
            FeatureTables(state, jobs, self),
            self.saving,
            signing,
            self.sending,
            MaskImport(state, jobs, self),
            Outlining(state, jobs, self),
            gland,
            Suggesting(state, jobs, self),
            Measuring(state, jobs, self),
            Predicting(state, jobs, self),
            Following(state, jobs, self),
        ]
        self.panes = PaneArea(state, jobs)
        self.save_error = Banner(dismissible=False)
        self.status = StatusBar(state, jobs)
        self._pages = QStackedWidget()
        self.resize(size or _SIZE.boundedTo(self.screen().availableSize()))
        if self.size() != (size or _SIZE):  # with its frame it would overhang this screen
            self.setWindowState(Qt.WindowState.WindowMaximized)
        self._lay_out()
        self.docks = make_docks(self, state, jobs)
        self.workspaces = Switching(self, state, self.docks)
        self.menus = self._make_menus()
        self._recall(with_geometry=size is None)

        state.problem.connect(self._say)
        jobs.refused.connect(state.problem)
        jobs.crashed.connect(_raise_in_gui)
        state.opened.connect(self.problem.dismiss)
        state.handed_over.connect(self.problem.dismiss)
        state.hide_identity_changed.connect(self._say_again)
        state.save_error_changed.connect(self._show_save_error)
        state.dock_requested.connect(self.dock)
        state.study_changed.connect(self._show_study)
        self.workspaces.changed.connect(self._show_study)
        self._show_study()

    def dock(self, title: str) -> QWidget:
        return self.workspaces.dock(title)

    def viewing(self) -> Viewing:
        return viewing_of(self.panes.context)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        urls = event.mimeData().urls()
        event.setAccepted(not self.state.blinding and any(url.isLocalFile() for url in urls))

    def dropEvent(self, event: QDropEvent) -> None:
        urls = event.mimeData().urls()
        self.opening.open_dropped([Path(url.toLocalFile()) for url in urls if url.isLocalFile()])

    def closeEvent(self, event: QCloseEvent) -> None:
        if not (self.sending.confirm_closing() and self.saving.confirm_closing()):
            event.ignore()
            return
        stored = settings.open_settings()
        stored.setValue("geometry", self.saveGeometry())
        self.workspaces.shut_down()
        for name in _SWITCHES:
            stored.setValue(name, getattr(self.state, name))
        self.hide()
        self.jobs.close()
        for part in (*(dock.built for dock in self.docks.values()), *self._controllers):
            if shut_down := getattr(part, "shut_down", None):
                shut_down()
        super().closeEvent(event)

    def _lay_out(self) -> None:
        buttons: dict[str, Callable[[], object]] = {
            "Open a folder…": self._file_menu.choose_folder,
            "Open from an archive…": self.browsing.show_dialog,
            "Try the prostate MRI phantom": partial(self.opening.open_demo, "prostate"),
            "Try the lung PET/CT phantom": partial(self.opening.open_demo, "lung"),
        }
        self._welcome = Welcome(buttons)
        self._pages.addWidget(self._welcome)
        self._pages.addWidget(self.panes)
        self._centre = QWidget()
        column = QVBoxLayout(self._centre)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        column.addWidget(self.save_error)
        column.addWidget(self.problem)
        column.addWidget(self._pages, 1)
        self.setCentralWidget(self._centre)
        self.setStatusBar(self.status)
        self.setAcceptDrops(True)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.NoContextMenu)

    def _make_menus(self) -> Menus:
        state = self.state
        watched = (
            state.study_changed,
            state.exam_changed,
            state.prior_changed,
            state.findings_changed,
            state.selected_id_changed,
            state.selected_ruler_id_changed,
            state.tool_changed,
            state.edits_gland_changed,
            state.suggestions_changed,
        )
        menus = Menus(
            self, ("File", "Edit", "View", "Tools", "Report", "Window", "Help"), watched, state
        )
        self._file_menu.add_to(menus)
        for part in (self.panes, self.workspaces, *self._controllers):
            menus.add(getattr(part, "action_table", list)())
        menus.add(general_actions(self, state, menus))
        return menus

    def _recall(self, *, with_geometry: bool) -> None:
        stored = settings.open_settings()
        if with_geometry and isinstance(geometry := stored.value("geometry"), QByteArray):
            self.restoreGeometry(geometry)
        self.workspaces.begin(remembered=with_geometry)
        for name in _SWITCHES:
            setattr(self.state, name, stored.value(name, False, type=bool))

    def _show_study(self) -> None:
        study, policy = self.state.study, QSizePolicy.Policy
        has_images = not self.workspaces.current.centre
        self._pages.setVisible(has_images)
        for title in ("Edit", "Tools", "Report"):  # or their keys would change a case unseen
            self.menus.menu(title).menuAction().setEnabled(has_images)
        # Without them, the banners leave all the height to the dock in the centre.
        self._centre.setSizePolicy(
            policy.Preferred, policy.Preferred if has_images else policy.Maximum
        )
        self._pages.setCurrentWidget(self.panes if study else self._welcome)
        self._welcome.setVisible(study is None and self.state.blinding is None)
        who = [study.patient.name or study.patient.id, study.date] if study else []
        self.setWindowTitle(" · ".join(filter(None, [*who, "LesionLens"])))

    def _say(self, text: str) -> None:
        self.problem.say(self.state.discreet(text))

    def _say_again(self) -> None:
        self._say(self.problem.text)

    def _show_save_error(self) -> None:
        self.save_error.say(self.state.save_error)


def _raise_in_gui(error: Exception) -> None:
    sys.excepthook(type(error), error, error.__traceback__)
