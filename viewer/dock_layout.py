"""Which docks there are and where they start. Each is built when it is first shown."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDockWidget, QMainWindow, QStackedWidget, QTabWidget, QWidget

from lesionlens.viewer.jobs import Jobs
from lesionlens.viewer.state import State
from lesionlens.viewer.theme import plain_label

_LEFT, _RIGHT = Qt.DockWidgetArea.LeftDockWidgetArea, Qt.DockWidgetArea.RightDockWidgetArea


@dataclass(frozen=True)
class _Group:
    """Docks that start as tabs of one another, the first in front."""

    area: Qt.DockWidgetArea
    height_share: float
    widgets: dict[str, str]
    """By title: the module in `viewer.docks` and its class, which takes (state, jobs)."""


_GROUPS = (
    _Group(_LEFT, 0.42, {"Studies": "studies.StudiesDock", "Tags": "tags.TagsDock"}),
    _Group(
        _LEFT,
        0.58,
        {"Lesions": "lesions.LesionsDock", "PI-RADS": "pirads.PiradsDock", "PET": "pet.PetDock"},
    ),
    _Group(_RIGHT, 0.33, {"Prediction": "prediction.PredictionDock"}),
    _Group(
        _RIGHT,
        0.67,
        {
            "Explanation": "explanation.ExplanationDock",
            "Descriptors": "descriptors.DescriptorsDock",
            "Train": "train.TrainDock",
            "Curves": "curves.dock.CurvesDock",
            "Reader study": "reader_study.dock.ReaderStudyDock",
        },
    ),
)


_IN_SITTINGS = ("Studies", "Lesions", "PET", "Prediction", "Explanation", "Reader study")
"""Every other dock is covered while a blinded reader sits."""


class Dock(QDockWidget):
    def __init__(
        self, title: str, make: Callable[[State, Jobs], QWidget], state: State, jobs: Jobs
    ) -> None:
        super().__init__(title)
        self.setObjectName(title)
        self._make, self._state, self._jobs = make, state, jobs
        self.built: QWidget | None = None
        self._pages = QStackedWidget()
        self._cover = plain_label("Hidden in a reader study.", tone="muted")
        self._cover.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._pages.addWidget(QWidget())
        self._pages.addWidget(self._cover)
        self.setWidget(self._pages)
        state.blinding_changed.connect(self._show_page)
        self.visibilityChanged.connect(self._build_if, Qt.ConnectionType.QueuedConnection)

    @property
    def content(self) -> QWidget:
        if self.built is None:
            self.built = self._make(self._state, self._jobs)
            self._pages.addWidget(self.built)
            self._show_page()
        return self.built

    def bring_forward(self) -> QWidget:
        self.show()
        self.raise_()
        return self.content

    def _show_page(self) -> None:
        if self._state.blinding and self.objectName() not in _IN_SITTINGS:
            self._pages.setCurrentWidget(self._cover)
        else:
            self._pages.setCurrentIndex(2 if self.built else 0)

    def _build_if(self, visible: bool) -> None:
        if visible and not self.visibleRegion().isEmpty():
            _ = self.content


def _imported(path: str, state: State, jobs: Jobs) -> QWidget:
    module, _, name = f"lesionlens.viewer.docks.{path}".rpartition(".")
    widget: QWidget = getattr(importlib.import_module(module), name)(state, jobs)
    return widget


def make_docks(window: QMainWindow, state: State, jobs: Jobs) -> dict[str, Dock]:
    window.setDockNestingEnabled(True)
    window.setTabPosition(Qt.DockWidgetArea.AllDockWidgetAreas, QTabWidget.TabPosition.South)
    docks = {
        title: Dock(title, partial(_imported, path), state, jobs)
        for group in _GROUPS
        for title, path in group.widgets.items()
    }
    arrange_docks(window, docks)
    return docks


def arrange_docks(window: QMainWindow, docks: dict[str, Dock]) -> None:
    """Put every dock where it starts, at a size that suits the window's."""
    fronts = []
    for group in _GROUPS:
        front, *behind = (docks[title] for title in group.widgets)
        fronts.append(front)
        for dock in (front, *behind):
            # A floating dock can only come down where it has a place.
            window.addDockWidget(group.area, dock)
            dock.setFloating(False)
            window.removeDockWidget(dock)
        window.addDockWidget(group.area, front)
        front.show()
        for dock in behind:
            window.tabifyDockWidget(front, dock)
            dock.show()
        front.raise_()
    width_px = {_LEFT: 290, _RIGHT: min(max(round(0.29 * window.width()), 420), 520)}
    window.resizeDocks(fronts, [width_px[g.area] for g in _GROUPS], Qt.Orientation.Horizontal)
    heights = [round(group.height_share * window.height()) for group in _GROUPS]
    window.resizeDocks(fronts, heights, Qt.Orientation.Vertical)
