"""A reader at the real window, whose every key and click is counted."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QMessageBox

from lesionlens.engine.archive.copies import ArchivedStudy
from lesionlens.engine.archive.query import Query
from tests.support.windows import spin, wait_until, wait_until_settled


class Reader:
    """A key with its modifiers is one action, and so is a click. Moving the mouse is none."""

    def __init__(self, window):
        self.window, self.actions = window, 0

    def press(self, keys, *, wait=True):
        front = QApplication.activeModalWidget() or self.window
        front.activateWindow()
        wait_until(front.isActiveWindow, 10)
        QTest.keySequence(front.focusWidget() or front, QKeySequence(keys))
        self._count(wait)

    def click(self, widget, position=None):
        assert widget.isVisible() and widget.isEnabled()
        position = position or widget.rect().center()
        assert widget.visibleRegion().contains(position), "it would have to be scrolled to"
        QTest.mouseClick(widget, Qt.MouseButton.LeftButton, pos=position)
        self._count(True)

    def take_count(self):
        count, self.actions = self.actions, 0
        return count

    def _count(self, wait):
        self.actions += 1
        if wait:
            spin(0)
            wait_until_settled(self.window)


def read_archive(window, node, first=0):
    """Make a worklist of all that an archive has, as its dialog does."""
    from lesionlens.engine.archive.client import find

    studies = [ArchivedStudy(node, each) for each in find(node, Query()).studies]
    window.browsing.read(studies, first)
    wait_until_settled(window)


def listed_rows(window):
    """Each row of the dock as its words."""
    model = window.dock("Worklist").table.model()
    cells = ([model.index(row, n).data() for n in (0, 1)] for row in range(model.rowCount()))
    return [" ".join(" ".join(row).split()) for row in cells]


def open_box(window):
    boxes = [box for box in window.findChildren(QMessageBox) if box.isVisible()]
    return boxes[0] if boxes else None


def answer(window, text):
    next(each for each in open_box(window).buttons() if text in each.text()).click()
    wait_until_settled(window)
