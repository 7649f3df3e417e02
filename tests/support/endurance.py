"""A restless user: seeded random actions on the real window, most of them in mid-job."""

import gc
import itertools
import random
import threading
import weakref
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from unittest.mock import patch

from PySide6.QtCore import QEvent, QPoint, Qt, QTimer
from PySide6.QtGui import QDesktopServices
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QAbstractSlider,
    QAbstractSpinBox,
    QApplication,
    QComboBox,
    QDialog,
    QLineEdit,
    QPlainTextEdit,
)

from lesionlens.engine.imaging.phantom import write_phantom
from lesionlens.viewer.controllers.signing import remember_reader
from tests.support import errands, panes
from tests.support.memory import resident_mb
from tests.support.visits import write_later
from tests.support.windows import new_window, spin, wait_until, wait_until_settled

_CONTROLS = (
    QAbstractButton, QAbstractItemView, QAbstractSlider, QAbstractSpinBox, QComboBox, QLineEdit,
    QPlainTextEdit,
)  # fmt: skip
_TYPED = ("", "0", "7.5", "-3", "1e99", "nan", "<b>a", "4,2")


@dataclass(frozen=True)
class Visit:
    folder: Path
    """It holds a second patient too, which makes a worklist."""
    prior: Path
    lesion_mm: tuple[float, float, float]


@dataclass
class Leftovers:
    """What a run leaves. An exception in any slot fails the test through pytest-qt."""

    resident_mb: list[float] = field(default_factory=list)
    """After each study was closed."""
    reached: set[str] = field(default_factory=set)
    """Of `errands.SIGNS`, and the workspaces by name."""
    exams: int = 0
    """Still in memory once the last study was closed."""
    widgets: int = 0
    threads: int = 0


def write_visit(folder, kind, *, small):
    prior = write_phantom(kind, folder / "prior", small=small, patient_id=f"A-{kind}")
    write_later([prior.folder], folder / "list" / "a")
    write_phantom(kind, folder / "list" / "b", small=True, seed=1, patient_id=f"B-{kind}")
    return Visit(folder / "list", prior.folder, prior.lesions[0].centre_mm)


def endure(visits, *, openings, actions, seed=0):
    widgets, threads = _widgets(), set(threading.enumerate())
    remember_reader("A Reader")
    with patch.object(QDesktopServices, "openUrl"):
        left = _read(visits, openings, actions // openings, random.Random(seed))
    left.widgets = _widgets() - widgets
    left.threads = len(set(threading.enumerate()) - threads)
    return left


def _read(visits, openings, actions_each, rng):
    left, exams = Leftovers(), weakref.WeakSet()
    with new_window() as window, _dialogs_dismissed():
        state = window.state
        state.exam_changed.connect(lambda: state.exam and exams.add(state.exam))
        state.prior_changed.connect(lambda: state.prior and exams.add(state.prior.exam))
        for opening, visit in zip(range(openings), itertools.cycle(visits)):
            _open(window, visit.folder, rng)
            window.saving.delete_work()  # or a signature would refuse every later edit
            state.score_first = False
            if opening < len(visits):
                _run_each_model(window, visit)
                _calmly(window, visit, rng, left.reached)
            state.click_requested.emit(visit.lesion_mm)
            for _ in range(actions_each):
                _act(window, visit, rng)
                spin(rng.choice([1, 1, 5, 40]))
            window.opening.close_study()
            wait_until_settled(window)
            gc.collect()
            left.resident_mb.append(resident_mb())
        left.exams = len(exams)
        window.opening.open(visit.folder)  # the window closes in mid-job too
        spin(rng.randrange(150))
    return left


def _run_each_model(window, visit):
    """A model stays loaded, so one that chance first chose late would look like a leak."""
    state = window.state
    wait_until_settled(window)
    state.click_requested.emit(visit.lesion_mm)
    for model in (*state.models, state.model):
        state.model = model
        wait_until_settled(window)


def _calmly(window, visit, rng, reached):
    """Each errand in its turn, which shows that they still lead where they should."""
    for errand in errands.IN_ORDER:
        wait_until_settled(window)
        errand(window, visit, rng)
        wait_until_settled(window)
        reached.update(name for name, shows in errands.SIGNS.items() if shows(window.state))
        reached.add(window.workspaces.current.name)


def _open(window, folder, rng):
    window.opening.open(folder)
    if rng.random() < 0.3:  # give it up while it loads, and begin again
        spin(rng.randrange(150))
        rng.choice([window.status.cancel.click, window.opening.close_study])()
        window.opening.open(folder)
    wait_until(lambda: not any(map(window.jobs.is_running, ("scan", "load"))))


def _act(window, visit, rng):
    def run_an_errand(window, rng):
        rng.choice(errands.IN_ORDER)(window, visit, rng)

    acts = [_use_a_pane, _use_a_menu, _use_a_dock, run_an_errand, _cancel]
    rng.choices(acts, [7, 5, 8, 5, 1])[0](window, rng)


def _use_a_pane(window, rng):
    if not (shown := [pane for pane in window.panes.panes if pane.isVisible()]):
        return
    pane = rng.choice(shown)
    start, end = (
        QPoint(
            round(rng.gauss(0.5, 0.2) * pane.width()), round(rng.gauss(0.5, 0.1) * pane.height())
        )
        for _ in range(2)
    )
    keys = rng.choice([panes.PLAIN, panes.PLAIN, panes.CTRL, panes.SHIFT, panes.ALT])
    button = rng.choice([panes.LEFT, panes.LEFT, panes.MIDDLE, panes.RIGHT])
    gestures = [
        lambda: panes.click(pane, start, modifiers=keys),
        lambda: panes.drag(pane, start, end, button=button, modifiers=keys),
        lambda: panes.wheel(pane, rng.randint(-4, 4), modifiers=keys),
        lambda: panes.double_click(pane, start),
    ]
    rng.choices(gestures, [5, 3, 3, 1])[0]()


def _use_a_menu(window, rng):
    window.menus.refresh()
    items = [
        item
        for action, item in window.menus.items
        if item.isEnabled() and action.text not in ("Quit", "Close study")
        if action.menu != "File/Open phantom"
    ]
    rng.choice(items).trigger()


def _use_a_dock(window, rng):
    """Mostly one of the workspace's own, as it stands."""
    shown = [title for title, dock in window.docks.items() if dock.isVisible()]
    dock = window.dock(rng.choice(shown if shown and rng.random() < 0.6 else list(window.docks)))
    controls = [each for kind in _CONTROLS for each in dock.findChildren(kind)]
    if not (usable := [each for each in controls if each.isVisible() and each.isEnabled()]):
        return
    match control := rng.choice(usable):
        case QAbstractButton():
            control.click()
        case QComboBox() if control.count():
            control.setCurrentIndex(rng.randrange(control.count()))
            control.activated.emit(control.currentIndex())
        case QAbstractSlider():
            control.setValue(rng.randint(control.minimum(), control.maximum()))
        case QAbstractSpinBox():
            control.stepBy(rng.randint(-3, 3))
            control.editingFinished.emit()
        case QAbstractItemView() if control.model():
            place = QPoint(rng.randrange(max(control.width(), 1)), rng.randrange(80))
            panes.click(control.viewport(), place)
        case QLineEdit() | QPlainTextEdit():
            control.selectAll()
            QTest.keyClick(control, Qt.Key.Key_Backspace)
            QTest.keyClicks(control, rng.choice(_TYPED))
            QTest.keyClick(control, Qt.Key.Key_Return)


def _cancel(window, rng):
    window.status.cancel.click()


@contextmanager
def _dialogs_dismissed():
    def dismiss():
        if popup := QApplication.activePopupWidget():
            popup.close()
        for widget in QApplication.topLevelWidgets():
            if isinstance(widget, QDialog) and widget.isVisible():
                widget.reject()

    timer = QTimer(interval=20)
    timer.timeout.connect(dismiss)
    timer.start()
    try:
        yield
    finally:
        timer.stop()


def _widgets():
    gc.collect()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    return len(QApplication.allWidgets())
