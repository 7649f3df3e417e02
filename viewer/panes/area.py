"""The window's central widget: the toolbar above the panes."""

from PySide6.QtWidgets import QVBoxLayout, QWidget

from lesionlens.viewer.actions import Action
from lesionlens.viewer.jobs import Jobs
from lesionlens.viewer.panes.commands import Commands
from lesionlens.viewer.panes.context import PaneContext
from lesionlens.viewer.panes.pane import Pane
from lesionlens.viewer.panes.pane_grid import PaneGrid
from lesionlens.viewer.panes.toolbar import Toolbar
from lesionlens.viewer.state import State


class PaneArea(QWidget):
    def __init__(self, state: State, jobs: Jobs) -> None:
        super().__init__()
        self.context = PaneContext(state, jobs, self)
        self.pane_grid = PaneGrid(self.context, self)
        self._commands = Commands(self.context, self.pane_grid)
        self.toolbar = Toolbar(self.context, self.pane_grid, self._commands, self)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addWidget(self.toolbar)
        layout.addWidget(self.pane_grid, stretch=1)

    @property
    def panes(self) -> list[Pane]:
        """Those in view, row by row."""
        return self.pane_grid.panes

    def action_table(self) -> list[Action]:
        return self._commands.table()
