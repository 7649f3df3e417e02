"""Shows the workspace of the job at hand, as the user last left it."""

from functools import partial

from PySide6.QtCore import QByteArray, QObject, QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QMainWindow, QTabBar, QWidget

from lesionlens.engine.imaging.roles import MRI_ROLES
from lesionlens.viewer import settings, workspaces
from lesionlens.viewer.actions import Action
from lesionlens.viewer.dock_layout import Dock
from lesionlens.viewer.state import State
from lesionlens.viewer.workspaces import JOBS, Workspace, arranging

_LAYOUT_VERSION = 2


class Switching(QObject):
    changed = Signal()

    def __init__(self, window: QMainWindow, state: State, docks: dict[str, Dock]) -> None:
        super().__init__(window)
        self._window, self._state, self._docks = window, state, docks
        self.current = self._reading = workspaces.PROSTATE
        self._reviews = False
        self._left: dict[str, QByteArray] = {}
        self.tabs = QTabBar(drawBase=False, expanding=False)
        self.tabs.setAccessibleName("Workspace")
        self.tabs.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        for job in JOBS:
            self.tabs.addTab(job)
        window.menuBar().setCornerWidget(self.tabs)
        arranging.prepare(window)

        for signal in (self.tabs.currentChanged, self.tabs.tabBarClicked):
            signal.connect(self._choose)
        state.open_requested.connect(self._expect_review)
        state.opened.connect(self._follow_study)
        state.blinding_changed.connect(self._follow_sitting)

    def begin(self, *, remembered: bool) -> None:
        """Once the window has its size."""
        stored = settings.open_settings()
        stored.beginGroup("workspaces")
        values = {name: stored.value(name) for name in stored.childKeys() if remembered}
        self._left = {name: each for name, each in values.items() if isinstance(each, QByteArray)}
        self._enter(self.current)

    def shut_down(self) -> None:
        self._leave()
        stored = settings.open_settings()
        for name, layout in self._left.items():
            stored.setValue(f"workspaces/{name}", layout)

    def action_table(self) -> list[Action]:
        def is_current(job: str) -> bool:
            return self.current.job == job

        return [
            *(
                Action(
                    "Window",
                    f"{job} workspace",
                    partial(self.show_job, job),
                    (f"Ctrl+{number}",),
                    checked=partial(is_current, job),
                    in_sitting=False,
                )
                for number, job in enumerate(JOBS, 1)
            ),
            Action("Window", "Reset the docks", self._reset),
            *(
                Action("Window", title, partial(self.dock, title), starts_group=not number)
                for number, title in enumerate(self._docks)
                if title not in JOBS
            ),
        ]

    def show_job(self, job: str) -> None:
        if not self._state.blinding:
            self._switch(self._reading if job == self._reading.job else JOBS[job])

    def dock(self, title: str) -> QWidget:
        """Bring a dock to the front, with its workspace, and return what it holds."""
        if title in JOBS and self._is_away(title):
            self.show_job(title)
        elif self.current.centre and self._is_away(title):
            self.show_job(self._reading.job)
        if self._is_away(title):
            arranging.add_guest(self._window, self._docks, self._docks[title])
        return self._docks[title].bring_forward()

    def _choose(self, index: int) -> None:
        if index >= 0:
            self.show_job(self.tabs.tabText(index))

    def _is_away(self, title: str) -> bool:
        return title not in self.current.titles and self._docks[title].isHidden()

    def _expect_review(self) -> None:
        """A case that the curves ask for belongs to their job."""
        self._reviews = self.current.job == workspaces.CURVES.job

    def _follow_study(self) -> None:
        if (study := self._state.session.study) is None:
            return
        is_prostate = bool(study.roles.keys() & MRI_ROLES)
        self._reading = workspaces.PROSTATE if is_prostate else workspaces.LUNG
        reviews, self._reviews = self._reviews, False
        if not self._state.blinding:
            self._switch(workspaces.REVIEW if reviews else self._reading)

    def _follow_sitting(self) -> None:
        blinding = self._state.blinding
        self.tabs.setVisible(blinding is None)
        if blinding:
            self._switch(workspaces.AIDED if blinding.model else workspaces.UNAIDED)
        elif self.current in (workspaces.AIDED, workspaces.UNAIDED):
            self._switch(workspaces.READER_STUDY)

    def _switch(self, workspace: Workspace) -> None:
        if workspace is not self.current:
            self._leave()
            self._enter(workspace)

    def _reset(self) -> None:
        self._left.pop(self.current.name, None)
        self._enter(self.current)

    def _leave(self) -> None:
        if self._window.isVisible():  # before that, no dock has its size
            self._left[self.current.name] = self._window.saveState(_LAYOUT_VERSION)

    def _enter(self, workspace: Workspace) -> None:
        window, layout, self.current = self._window, self._left.get(workspace.name), workspace
        with QSignalBlocker(self.tabs):
            self.tabs.setCurrentIndex(list(JOBS).index(workspace.job))
        arranging.clear(window, self._docks)
        self.changed.emit()
        if layout is None or not window.restoreState(layout, _LAYOUT_VERSION):
            arranging.arrange(window, self._docks, workspace)
        if workspace.centre:
            self._docks[workspace.centre].show()
