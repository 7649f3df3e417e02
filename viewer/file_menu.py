"""The File menu's ways to open something."""

from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QMenu, QWidget

from lesionlens.viewer import settings
from lesionlens.viewer.actions import Action, Menus
from lesionlens.viewer.controllers.opening import Opening
from lesionlens.viewer.state import State


class FileMenu:
    def __init__(self, state: State, opening: Opening, window: QWidget) -> None:
        self._state, self._opening, self._window = state, opening, window

    def add_to(self, menus: Menus) -> None:
        def is_open() -> bool:
            return self._state.study is not None

        demo, recent = self._opening.open_demo, "File/Open recent"
        menus.add(
            [
                Action("File", "Open folder…", self.choose_folder, ("Ctrl+O",)),
                Action("File", "Open file or zip…", self._choose_file, ("Ctrl+Shift+O",)),
            ]
        )
        menus.menu(recent).aboutToShow.connect(lambda: self._list_recent(menus.menu(recent)))
        menus.add(
            [
                Action("File/Open phantom", "Prostate MRI", partial(demo, "prostate")),
                Action("File/Open phantom", "Lung PET/CT", partial(demo, "lung")),
                Action("File", "Open prior study…", self._choose_prior, (), is_open),
                Action("File", "Add lesions from a mask file…", self._choose_masks),
                Action("File", "Close study", self._opening.close_study, ("Ctrl+W",), is_open),
            ]
        )

    def choose_folder(self) -> None:
        if name := QFileDialog.getExistingDirectory(
            self._window, "Open a folder", self._last_folder()
        ):
            self._opening.open(Path(name))

    def _choose_file(self) -> None:
        if name := QFileDialog.getOpenFileName(self._window, "Open a file", self._last_folder())[0]:
            self._opening.open(Path(name))

    def _choose_prior(self) -> None:
        if name := QFileDialog.getExistingDirectory(
            self._window, "Open a prior", self._last_folder()
        ):
            self._opening.open_prior(Path(name))

    def _choose_masks(self) -> None:
        title = "Open a SEG, RTSTRUCT, NIfTI or NRRD mask"
        if name := QFileDialog.getOpenFileName(self._window, title, self._last_folder())[0]:
            self._state.masks_requested.emit(Path(name))

    def _list_recent(self, menu: QMenu) -> None:
        menu.clear()
        # A folder is often named after its patient.
        if self._state.identity_hidden:
            menu.addAction("Hidden with the patient's identity").setEnabled(False)
            return
        for path in settings.recent_paths():
            menu.addAction(str(path).replace("&", "&&"), partial(self._opening.open, path))
        menu.addSeparator()
        menu.addAction("Clear this list", settings.forget_paths)

    def _last_folder(self) -> str:
        return next((str(path.parent) for path in settings.recent_paths()), "")
