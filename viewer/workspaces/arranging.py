"""Puts a workspace's docks into the window."""

from collections.abc import Mapping

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDockWidget, QMainWindow, QTabWidget

from lesionlens.viewer.workspaces import Tabs, Workspace

_Area = Qt.DockWidgetArea
LEFT, RIGHT, TOP = _Area.LeftDockWidgetArea, _Area.RightDockWidgetArea, _Area.TopDockWidgetArea
_WIDTHS = {LEFT: (0.135, 260), RIGHT: (0.257, 480), TOP: (1.0, 10_000)}
"""A share of the window, and the most pixels. The images keep 60% of the width."""


def prepare(window: QMainWindow) -> None:
    window.setDockNestingEnabled(True)
    window.setTabPosition(_Area.AllDockWidgetAreas, QTabWidget.TabPosition.North)
    window.setCorner(Qt.Corner.TopLeftCorner, LEFT)
    window.setCorner(Qt.Corner.TopRightCorner, RIGHT)


def clear(window: QMainWindow, docks: Mapping[str, QDockWidget]) -> None:
    for dock in docks.values():
        if dock.isFloating():  # it can only come down where it has a place
            window.addDockWidget(RIGHT, dock)
            dock.setFloating(False)
        dock.hide()  # Qt keeps a removed dock's place, and whether it was shown
        window.removeDockWidget(dock)


def arrange(window: QMainWindow, docks: Mapping[str, QDockWidget], workspace: Workspace) -> None:
    """Each where it starts, at a size that suits the window's."""
    centre = (Tabs((workspace.centre,)),) if workspace.centre else ()
    fronts, widths, heights = [], [], []
    for area, groups in ((LEFT, workspace.left), (RIGHT, workspace.right), (TOP, centre)):
        for group in groups:
            front, *behind = (docks[title] for title in group.titles)
            window.addDockWidget(area, front)
            front.show()
            for dock in behind:
                window.tabifyDockWidget(front, dock)
                dock.show()
            front.raise_()
            share, most_px = _WIDTHS[area]
            fronts.append(front)
            widths.append(min(round(share * window.width()), most_px))
            heights.append(round(group.height_share * window.height()))
    window.resizeDocks(fronts, widths, Qt.Orientation.Horizontal)
    window.resizeDocks(fronts, heights, Qt.Orientation.Vertical)


def add_guest(window: QMainWindow, docks: Mapping[str, QDockWidget], guest: QDockWidget) -> None:
    """A dock that is not the workspace's own becomes a tab on the right."""
    hosts = [
        dock
        for dock in docks.values()
        if window.dockWidgetArea(dock) == RIGHT and not (dock.isHidden() or dock.isFloating())
    ]
    window.addDockWidget(RIGHT, guest)
    if hosts:
        window.tabifyDockWidget(hosts[-1], guest)
