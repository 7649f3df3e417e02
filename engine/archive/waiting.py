"""Waiting for the network without going deaf to a cancel."""

import math
import threading
import time
from collections.abc import Callable
from concurrent import futures
from typing import TypeVar

from lesionlens.engine.progress import Progress

_T = TypeVar("_T")
_POLL_S = 0.02
THREAD_NAME = "archive"


class Waiting:
    """Makes blocking calls on another thread, and reports `done` of `total` meanwhile."""

    def __init__(self, progress: Progress, stage: str, total: int = 0) -> None:
        self.done, self.total = 0, total
        self._progress, self._stage = progress, stage
        self._heard_at = time.monotonic()
        self._reporting = threading.Lock()

    def call(self, work: Callable[[], _T], silence_s: float = math.inf) -> _T:
        """After a cancel or a `TimeoutError`, `work` goes on until the caller cuts its socket."""
        future: futures.Future[_T] = futures.Future()

        def run() -> None:
            try:
                future.set_result(work())
            except BaseException as error:
                future.set_exception(error)

        self._report()
        self.heard()
        threading.Thread(target=run, name=THREAD_NAME, daemon=True).start()
        while not futures.wait([future], _POLL_S).done:
            if time.monotonic() - self._heard_at > silence_s:
                raise TimeoutError
            self._report()
        return future.result()

    def heard(self) -> None:
        """From any thread: data has moved. It pauses while the caller gives way to a window."""
        with self._reporting:
            self._heard_at = time.monotonic()

    def _report(self) -> None:
        with self._reporting:
            self._progress(self._stage, min(self.done, self.total or self.done), self.total)
