"""An attribute that announces its changes through a Qt signal."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Generic, TypeVar

from PySide6.QtCore import QObject

_T = TypeVar("_T")
_HELD = "_held_signals"


class Observed(Generic[_T]):
    """Assigning a different value to `name` emits its owner's `name_changed`.

    Values are replaced, never changed in place, so a job can hold one while the user goes on.
    """

    def __init__(self, initial: _T) -> None:
        self._initial = initial

    def __set_name__(self, owner: type[QObject], name: str) -> None:
        self._slot = f"_{name}"
        self._signal = f"{name}_changed"

    def __get__(self, instance: QObject, owner: object = None) -> _T:
        value: _T = vars(instance).get(self._slot, self._initial)
        return value

    def __set__(self, instance: QObject, value: _T) -> None:
        old = self.__get__(instance)
        if value is old or value == old:
            return
        setattr(instance, self._slot, value)
        if _HELD in vars(instance):
            vars(instance)[_HELD].append(self._signal)
        else:
            getattr(instance, self._signal).emit()


@contextmanager
def together(owner: QObject) -> Iterator[None]:
    """Announce the changes made within only at its end, so that no one sees half of them."""
    vars(owner)[_HELD] = []
    try:
        yield
    finally:
        for signal in vars(owner).pop(_HELD):
            getattr(owner, signal).emit()
