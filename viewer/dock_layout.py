"""Which docks there are. Each is built when it is first shown."""

import importlib
from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDockWidget, QMainWindow, QStackedWidget, QWidget

from lesionlens.viewer.jobs import Jobs
from lesionlens.viewer.state import State
from lesionlens.viewer.theme import plain_label

_WIDGETS = {
    "Worklist": "worklist.WorklistDock",
    "Studies": "studies.StudiesDock",
    "Tags": "tags.TagsDock",
    "Lesion": "card.LesionCard",
    "Lesions": "lesions.LesionsDock",
    "PI-RADS": "pirads.PiradsDock",
    "Sector map": "sector_map.SectorMapDock",
    "Report": "report.ReportDock",
    "Follow-up": "follow_up.FollowUpDock",
    "PET": "pet.PetDock",
    "Prediction": "prediction.PredictionDock",
    "Explanation": "explanation.ExplanationDock",
    "Descriptors": "descriptors.DescriptorsDock",
    "Train": "train.TrainDock",
    "Curves": "curves.dock.CurvesDock",
    "Reader study": "reader_study.dock.ReaderStudyDock",
}
"""By title: the module in `viewer.docks` and its class, which takes (state, jobs)."""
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
    """Hidden, until a workspace places them."""
    docks = {
        title: Dock(title, partial(_imported, path), state, jobs)
        for title, path in _WIDGETS.items()
    }
    for dock in docks.values():
        dock.setParent(window)
        dock.hide()
    return docks
