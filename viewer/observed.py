"""An attribute that announces its changes through a Qt signal."""

from typing import Generic, TypeVar

from PySide6.QtCore import QObject

_T = TypeVar("_T")


class Observed(Generic[_T]):
    """Assigning a different value to `name` emits its owner's `name_changed`.

    Values are replaced, never changed in place, so a job can hold one while the user goes on.
    """

    def __init__(self, initial: _T) -> None:
        self._initial = initial

    def __set_name__(self, owner: type[QObject], name: str) -> None:
        self.name, self._signal = name, f"{name}_changed"

    def __get__(self, instance: QObject, owner: object = None) -> _T:
        return self.stored(instance)

    def __set__(self, instance: QObject, value: _T) -> None:
        old = self.stored(instance)
        if not (value is old or value == old):
            self.store(instance, value)
            getattr(instance, self._signal).emit()

    def stored(self, instance: QObject) -> _T:
        value: _T = vars(instance).get(self.name, self._initial)
        return value

    def store(self, instance: QObject, value: _T) -> None:
        vars(instance)[self.name] = value
