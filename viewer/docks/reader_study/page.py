"""What the dock's pages share: a column of widgets, and refusals that go to the banner."""

from collections.abc import Iterator
from contextlib import contextmanager

from PySide6.QtWidgets import QLayout, QWidget

from lesionlens.engine.errors import LesionLensError
from lesionlens.viewer.docks.forms import column, row
from lesionlens.viewer.state import State


class Page(QWidget):
    def __init__(self, state: State) -> None:
        super().__init__()
        self.state = state

    def lay_out(self, *parts: QWidget | QLayout | None, grows: QWidget | None = None) -> None:
        column(self, *parts, margins=(2, 2, 4, 2), grows=grows)

    @contextmanager
    def refusals(self) -> Iterator[None]:
        try:
            yield
        except LesionLensError as error:
            self.state.problem.emit(str(error))


def side_by_side(*widgets: QWidget) -> QWidget:
    """As one widget, which can be hidden."""
    holder = QWidget()
    layout = row(*widgets)
    layout.setContentsMargins(0, 0, 0, 0)
    holder.setLayout(layout)
    return holder
