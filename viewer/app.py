"""Runs the window: for a user, or until it has settled, for a screenshot."""

from __future__ import annotations

import os
import signal
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QEventLoop, QSize, QTimer
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QApplication

from lesionlens import resources
from lesionlens.engine.errors import InputError, LesionLensError, SaveError
from lesionlens.engine.outputs import Output, check_output
from lesionlens.engine.writing import replacing
from lesionlens.viewer import runtime
from lesionlens.viewer.crashes import CrashReporter
from lesionlens.viewer.theme import apply_theme

if TYPE_CHECKING:
    from lesionlens.viewer.window import Window

_SCREENSHOT_SIZE = QSize(1680, 960)
_QUIET_TICKS = 12
_TICK_MS = 30


def run_window(
    begin: Callable[[Window], object], screenshot: Path | None = None, *, overwrite: bool = False
) -> None:
    """Show a window and call `begin` with it. With `screenshot`, a refusal is raised as well."""
    if screenshot:
        check_output(screenshot, Output.SCREENSHOT, overwrite=overwrite)
    if _has_no_display():
        if screenshot is None:
            raise InputError(
                "There is no display to open a window on. "
                "`lesionlens --help` lists the commands that need none."
            )
        os.environ["QT_QPA_PLATFORM"] = "offscreen"
    app = QApplication.instance() or QApplication(["lesionlens"])
    assert isinstance(app, QApplication)
    app.setApplicationName("LesionLens")
    app.setDesktopFileName("lesionlens")
    app.setWindowIcon(QIcon(str(Path(resources.__file__).parent / "icons" / "lesionlens.png")))
    apply_theme(app)
    with runtime.configured():
        _run(app, begin, screenshot)


def _run(app: QApplication, begin: Callable[[Window], object], screenshot: Path | None) -> None:
    from lesionlens.viewer.window import Window

    window = Window(_SCREENSHOT_SIZE if screenshot else None)
    crashes = CrashReporter(window)
    old_hook, sys.excepthook = sys.excepthook, crashes.hook
    old_handler = signal.signal(signal.SIGINT, lambda *_: window.close())
    try:
        begin(window)
        window.show()
        if screenshot is None:
            app.exec()
            return
        settle(window)
        _save_picture(window, screenshot)
        if refusal := window.problem.text or crashes.last:
            raise LesionLensError(refusal)
    finally:
        if window.isVisible():
            window.close()
        window.deleteLater()
        sys.excepthook = old_hook
        signal.signal(signal.SIGINT, old_handler)


def settle(window: Window, quiet_ticks: int = _QUIET_TICKS) -> None:
    """Handle events until no job has run for a moment."""
    loop, timer, quiet = QEventLoop(), QTimer(interval=_TICK_MS), 0

    def tick() -> None:
        nonlocal quiet
        quiet = quiet + 1 if window.jobs.is_idle else 0
        if quiet >= quiet_ticks:
            loop.quit()

    timer.timeout.connect(tick)
    timer.start()
    loop.exec()
    timer.stop()


def _has_no_display() -> bool:
    variables = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    return sys.platform == "linux" and not any(map(os.environ.get, variables))


def _save_picture(window: Window, path: Path) -> None:
    picture = window.grab().toImage()
    picture.setText("Software", Output.SCREENSHOT.signature)
    with replacing(path) as draft:
        if not picture.save(str(draft)):
            raise SaveError(f"Cannot write {path}. Name a .png file in a writable folder.")
