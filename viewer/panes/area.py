"""The window's central widget: the tool strip above the panes."""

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
        self.stage = PaneContext(state, jobs, self)
        self.board = PaneGrid(self.stage, self)
        self._commands = Commands(self.stage, self.board)
        self.strip = Toolbar(self.stage, self.board, self._commands, self)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addWidget(self.strip)
        layout.addWidget(self.board, stretch=1)

    @property
    def panes(self) -> list[Pane]:
        """Those in view, row by row."""
        return self.board.panes

    def action_table(self) -> list[Action]:
        return self._commands.table()
