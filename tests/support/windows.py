"""The real window, with its real threads, for tests and benchmarks."""

import time
from contextlib import contextmanager

from PySide6.QtCore import QEvent, QEventLoop, QSize, Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QApplication, QLabel

from lesionlens.viewer import runtime


@contextmanager
def new_window(width=1366, height=768):
    """A shown window, which is closed and destroyed afterwards."""
    with runtime.configured():
        yield from _shown_window(width, height)


def _shown_window(width, height):
    from lesionlens.viewer.theme import apply_theme
    from lesionlens.viewer.window import Window

    if not QApplication.instance().styleSheet():
        apply_theme(QApplication.instance())
    window = Window(QSize(width, height) if width else None)
    window.show()
    window.activateWindow()
    QTest.qWaitForWindowExposed(window)
    try:
        yield window
    finally:
        if window.isVisible():
            window.close()
        window.deleteLater()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)


def spin(milliseconds):
    """Handle events for a while. Unlike QTest.qWait, this lets the workers have the interpreter."""
    loop = QEventLoop()
    timer = QTimer(timerType=Qt.TimerType.PreciseTimer)
    timer.timeout.connect(loop.quit)
    timer.start(milliseconds)
    loop.exec()


def wait_until(condition, seconds=180, *, progress=lambda: None):
    """The time limit begins anew whenever `progress` gives another value."""
    deadline, reached = time.monotonic() + seconds, progress()
    while not condition():
        if time.monotonic() > deadline:
            assert reached != (reached := progress()), "the window never got there"
            deadline = time.monotonic() + seconds
        spin(5)


def wait_until_settled(window):
    quiet = 0

    def settled():
        nonlocal quiet
        quiet = quiet + 1 if window.jobs.is_idle else 0
        return quiet > 8

    wait_until(settled)


def open_in(window, path):
    window.opening.open(path)
    wait_until_settled(window)
    assert window.state.exam is not None, window.problem.text
    return window.state.exam


def visible_text(widget):
    """All that the labels and buttons in a widget say."""
    parts = [*widget.findChildren(QLabel), *widget.findChildren(QAbstractButton)]
    return "\n".join(part.text() for part in parts if part.isVisible())
