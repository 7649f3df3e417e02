"""Every process-wide setting that the window needs, made once at start-up."""

import builtins
import ctypes
import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from PySide6.QtCore import QTimer

_TURN_S = 0.001
"""A thread may wait this long for the interpreter after each call into Qt or numpy. At Python's
own 5 ms, the hundreds of such calls in a frame or a prediction add up to a stall."""
_INTERVAL_MS = 250
_TICKS_BETWEEN_FULL_PASSES = 40
_M_ARENA_MAX = -8


@contextmanager
def configured() -> Iterator[None]:
    """Enter it once the application exists, and before the window is imported."""
    # For `from __feature__ import`, PySide reads and keeps the source of every module imported.
    builtins.__import__ = getattr(builtins, "__orig_import__", builtins.__import__)
    sys.setswitchinterval(_TURN_S)
    # By default torch's idle threads spin, on the cores that the window needs.
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")
    # glibc gives back what large temporary arrays took only when asked, and only from the heap of
    # the first thread. So all threads share that.
    _glibc("mallopt", _M_ARENA_MAX, 1)
    collector = _Collector()
    gc.disable()
    try:
        yield
    finally:
        collector.stop()
        gc.unfreeze()
        gc.enable()


class _Collector(QTimer):
    """Collects on the GUI thread: on a worker it would destroy widgets, which Qt cannot bear."""

    def __init__(self) -> None:
        super().__init__(interval=_INTERVAL_MS)
        self._ticks = self._modules = 0
        self.timeout.connect(self._collect)
        self.start()

    def _collect(self) -> None:
        self._ticks += 1
        if self._ticks % _TICKS_BETWEEN_FULL_PASSES:
            gc.collect(1)
        else:
            gc.collect()
            _glibc("malloc_trim", 0)
        # A library such as torch brings half a million objects that never die. Walking them would
        # stall every full pass, so they are set aside as they arrive.
        if len(sys.modules) > self._modules + 50:
            self._modules = len(sys.modules)
            gc.freeze()


def _glibc(name: str, *arguments: int) -> None:
    """Call one of its functions, on a system that has it."""
    if sys.platform == "linux" and (function := getattr(ctypes.CDLL(None), name, None)):
        function(*arguments)
