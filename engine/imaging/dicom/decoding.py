"""Decoding many frames, on several cores where that pays.

Threads share uncompressed and JPEG-LS frames. The other decoders hold Python's lock, so their
helpers are processes. They are plain subprocesses, because `multiprocessing` would run a user's
unguarded script again in each. The calling thread then decodes too: it never waits for a helper to
start, and needs none to succeed.
"""

from __future__ import annotations

import os
import pickle
import subprocess
import sys
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, suppress
from io import BufferedReader
from typing import Any, TypeAlias, cast

from numpy.typing import NDArray

from lesionlens.engine.imaging.dicom import HELPER_FLAG
from lesionlens.engine.imaging.dicom.codestreams import frees_the_lock
from lesionlens.engine.imaging.dicom.pixels import UndecodableError, decode
from lesionlens.engine.imaging.study import Encoding, Frame

Decoded: TypeAlias = tuple[int, NDArray[Any] | UndecodableError]
"""A frame's place in the list that was given, and its stored values."""

_START_UP_S = 0.5
"""A helper is started for each such stretch of work that lies ahead, as far as there are cores."""
_BATCH_S = 0.04
_LARGEST_BATCH = 32
_MOST_HELPERS = 7
_FEWEST_SHARED_PIXELS = 256**2
"""A smaller frame's time goes to Python itself, which threads would only contend for."""


def decode_each(frames: Sequence[Frame], use: Callable[[Decoded], None]) -> Generator[None]:
    """Give every frame to `use`, in no fixed order and on any thread, and yield after each."""
    if not all(frame.encoding and _suits_threads(frame.encoding) for frame in frames):
        with closing(decoded(frames)) as results:
            yield from map(use, results)
        return
    threads = min(_cores(), _MOST_HELPERS + 1)
    with ThreadPoolExecutor(threads, thread_name_prefix="decoding") as pool:
        # Only a few are under way, so the threads rest whenever the caller does, or has stopped.
        ahead: deque[Future[None]] = deque()
        for place in range(len(frames)):
            ahead.append(pool.submit(lambda n: use((n, _attempt(frames[n]))), place))
            if len(ahead) > 2 * threads:
                yield ahead.popleft().result()
        yield from (each.result() for each in ahead)


def decoded(frames: Sequence[Frame]) -> Generator[Decoded]:
    """Every frame once, in no fixed order. Closing the generator ends the helpers."""
    waiting = deque(range(len(frames)))
    helpers: list[_Helper] = []
    costs_s: list[float] = []
    try:
        while waiting:
            n, started_s = waiting.popleft(), time.thread_time()
            result = n, _attempt(frames[n])
            costs_s.append(time.thread_time() - started_s)
            yield result
            # The first frame also pays for loading its decoder.
            each_s = sum(costs_s[1:9]) / max(len(costs_s[1:9]), 1)
            if len(costs_s) == 4:
                helpers = _started(each_s * len(waiting))
            for helper in helpers:
                if helper.has_answered:
                    yield from helper.collect(frames)
                    size = min(int(_BATCH_S / max(each_s, 1e-6)) + 1, _LARGEST_BATCH)
                    helper.give(frames, waiting, min(size, len(waiting) // (len(helpers) + 1)))
        for helper in helpers:
            yield from helper.collect(frames) if helper.batch else ()
    finally:
        for helper in helpers:
            helper.end()


def serve() -> None:
    """Be a helper: answer each list of frames on standard input with a list of their values."""
    with os.fdopen(os.dup(1), "wb") as answers, suppress(EOFError, OSError):
        os.dup2(2, 1)  # what a decoder prints must not get among the answers
        frames: list[Frame] = []
        while True:
            pickle.dump([_attempt(frame) for frame in frames], answers, pickle.HIGHEST_PROTOCOL)
            answers.flush()
            frames = pickle.load(sys.stdin.buffer)


def _attempt(frame: Frame) -> NDArray[Any] | UndecodableError:
    try:
        return decode(frame)
    except UndecodableError as error:
        return error


def _suits_threads(encoding: Encoding) -> bool:
    return encoding.rows * encoding.columns >= _FEWEST_SHARED_PIXELS and frees_the_lock(encoding)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def _started(work_s: float) -> list[_Helper]:
    helpers = []
    with suppress(OSError):
        for _ in range(min(int(work_s / _START_UP_S), _cores() - 1, _MOST_HELPERS)):
            helpers.append(_Helper())
    return helpers


def _command() -> list[str]:
    if getattr(sys, "frozen", False):
        return [sys.executable, HELPER_FLAG]
    return [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"]


class _Helper:
    """A process that has at most one batch at a time. Its first, empty answer says it is ready."""

    def __init__(self) -> None:
        self._process = subprocess.Popen(
            _command(),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={**os.environ, "OPENBLAS_NUM_THREADS": "1"},
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        self._answers = cast(BufferedReader, self._process.stdout)
        # A thread only waits for the first byte. To read on, it would have to win Python's lock
        # from the decoding thread for each few kilobytes.
        self._watcher = ThreadPoolExecutor(1, thread_name_prefix="decoding")
        self._answer: Future[bytes] | None = self._watcher.submit(self._answers.peek, 1)
        self._is_alive = True
        self.batch: list[int] = []

    @property
    def has_answered(self) -> bool:
        return self._answer is not None and self._answer.done()

    def give(self, frames: Sequence[Frame], waiting: deque[int], count: int) -> None:
        assert self._process.stdin
        if count and self._is_alive:
            self.batch = [waiting.popleft() for _ in range(count)]
            with suppress(OSError):  # `collect` finds that it has died
                pickle.dump([frames[n] for n in self.batch], self._process.stdin)
                self._process.stdin.flush()
            self._answer = self._watcher.submit(self._answers.peek, 1)

    def collect(self, frames: Sequence[Frame]) -> Iterator[Decoded]:
        """Waits for its batch. That of a helper that has died is decoded here."""
        assert self._answer
        self._answer.result()
        batch, self.batch, self._answer = self.batch, [], None
        try:
            values = pickle.load(self._answers)
        except (EOFError, OSError, pickle.UnpicklingError):
            self._is_alive = False
            values = (_attempt(frames[n]) for n in batch)
        return zip(batch, values, strict=True)

    def end(self) -> None:
        self._process.kill()
        self._watcher.shutdown()
        with suppress(OSError), self._process:
            pass  # leaving it closes the pipes, and waits
