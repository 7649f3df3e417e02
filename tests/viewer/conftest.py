import gc

import pytest
from PySide6.QtCore import QEvent

from lesionlens.viewer.jobs import Jobs
from lesionlens.viewer.state import State
from tests.support.windows import new_window, open_in, wait_until_settled


@pytest.fixture
def state(qapp):
    return State()


@pytest.fixture
def jobs(qapp):
    return Jobs(synchronous=True)


@pytest.fixture
def window(qtbot):
    with new_window() as window:
        yield window


@pytest.fixture
def settle(window):
    """Wait until the window's jobs have ended."""
    return lambda: wait_until_settled(window)


@pytest.fixture
def open_study(window):
    return lambda path: open_in(window, path)


@pytest.fixture(autouse=True)
def _no_leaked_widget(qapp):
    before = set(qapp.topLevelWidgets())
    yield
    qapp.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    if set(qapp.topLevelWidgets()) - before:
        gc.collect()
    left = [each for each in qapp.topLevelWidgets() if each not in before and not each.parent()]
    assert not left, f"widgets were left behind: {left}"
