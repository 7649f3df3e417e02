"""Actions as values, so that one table feeds the menus, the keys and the sheet of shortcuts."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from PySide6.QtCore import SignalInstance
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMainWindow, QMenu

from lesionlens.viewer.state import State


@dataclass(frozen=True)
class Action:
    menu: str
    """Where it is listed: "View", or "View/Layout" for a submenu."""
    text: str
    run: Callable[[], object]
    keys: tuple[str, ...] = ()
    enabled: Callable[[], bool] = lambda: True
    checked: Callable[[], bool] | None = None
    """Makes it a switch, and says whether it is on. `run` must then change that."""
    starts_group: bool = False
    in_sitting: bool | None = None
    """Whether a blinded reader may use it. By default they may, outside the File menu."""


class Menus:
    """The menu bar. Its items ask their actions again whenever a `watched` signal fires."""

    def __init__(
        self,
        window: QMainWindow,
        titles: Iterable[str],
        watched: Iterable[SignalInstance],
        state: State,
    ) -> None:
        self._window, self._state = window, state
        self._menus = {title: window.menuBar().addMenu(f"&{title}") for title in titles}
        self.items: list[tuple[Action, QAction]] = []
        for menu in self._menus.values():
            menu.aboutToShow.connect(self.refresh)
        for signal in watched:
            signal.connect(self.refresh)

    def menu(self, path: str) -> QMenu:
        if path not in self._menus:
            parent, _, title = path.rpartition("/")
            self._menus[path] = self.menu(parent).addMenu(title)
        return self._menus[path]

    def add(self, actions: Iterable[Action]) -> None:
        for action in actions:
            item = QAction(action.text, self._window)
            item.setShortcuts([QKeySequence(key) for key in action.keys])
            item.setCheckable(action.checked is not None)
            item.triggered.connect(lambda _=False, action=action: self._run(action))
            if action.starts_group:
                self.menu(action.menu).addSeparator()
            self.menu(action.menu).addAction(item)
            self.items.append((action, item))
        self.refresh()

    def item(self, text: str) -> QAction:
        return next(item for action, item in self.items if action.text == text)

    def refresh(self) -> None:
        for action, item in self.items:
            item.setEnabled(self._allows(action))
            if action.checked:
                item.setChecked(action.checked())

    def _run(self, action: Action) -> None:
        if self._allows(action):
            action.run()
        self.refresh()

    def _allows(self, action: Action) -> bool:
        usual = not action.menu.startswith("File")
        in_sitting = usual if action.in_sitting is None else action.in_sitting
        return (in_sitting or not self._state.blinding) and action.enabled()
