"""Work off the GUI thread: the newest request of a channel wins, and stale answers are dropped."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import partial
from typing import Generic, TypeVar

from PySide6.QtCore import QObject, Qt, QTimer, Signal

from lesionlens.engine.errors import OUT_OF_MEMORY, LesionLensError
from lesionlens.engine.progress import Cancelled, Progress
from lesionlens.viewer.right_of_way import RightOfWay

_T = TypeVar("_T")


class Priority(Enum):
    """The one rule: a `LATER` job starts when no `CLICK` job runs and the window has no event."""

    CLICK = auto()
    USUAL = auto()
    LATER = auto()


@dataclass(frozen=True, kw_only=True)
class Job(Generic[_T]):
    """A request. Exactly one of `done`, `failed` and `cancelled` is called, on the GUI thread."""

    channel: str
    """A newer job on the same channel cancels this one."""
    work: Callable[[Progress], _T]
    """Runs on a worker thread, so it must touch neither widgets nor the state."""
    done: Callable[[_T], object]
    failed: Callable[[str], object] | None = None
    """Takes a message fit to show. Without it, the message goes to `Jobs.refused`."""
    cancelled: Callable[[], object] | None = None
    lane: str = ""
    """Jobs of one lane run in order on one thread. By default each channel has its own."""
    title: str = ""
    """A job with a title is shown in the status bar, with its progress and a Cancel button."""
    priority: Priority = Priority.USUAL


@dataclass(frozen=True)
class Activity:
    """What the status bar says of a job."""

    channel: str
    text: str
    done: int = 0
    total: int = 0


@dataclass(frozen=True, eq=False)
class _Ticket:
    title: str
    priority: Priority
    cancelled: Callable[[], object] | None
    stop: threading.Event = field(default_factory=threading.Event)
    """Set once it has ended in any way."""


class Jobs(QObject):
    """Runs jobs. With `synchronous`, for tests, a job has ended by the time `submit` returns."""

    activity_changed = Signal()
    refused = Signal(str)
    crashed = Signal(Exception)
    """A job met an error that no input should cause."""
    _arrived = Signal(object)

    def __init__(self, parent: QObject | None = None, *, synchronous: bool = False) -> None:
        super().__init__(parent)
        self._synchronous = synchronous
        self._closed = False
        self._tickets: dict[str, _Ticket] = {}
        self._activities: dict[str, Activity] = {}
        self._lanes: dict[str, ThreadPoolExecutor] = {}
        self._waiting: dict[str, Callable[[], object]] = {}
        self._lull = QTimer(self, singleShot=True, interval=0)
        self._lull.timeout.connect(self._start_waiting)
        kinds = Qt.ConnectionType
        self._arrived.connect(
            self._call, kinds.DirectConnection if synchronous else kinds.QueuedConnection
        )

    @property
    def is_idle(self) -> bool:
        return not self._tickets

    @property
    def activity(self) -> Activity | None:
        """The newest job with a title that has not ended."""
        return next(reversed(self._activities.values()), None)

    def is_running(self, channel: str) -> bool:
        return channel in self._tickets

    def submit(self, job: Job[_T]) -> None:
        self.cancel(job.channel)
        if self._closed:
            if job.cancelled:
                job.cancelled()
            return
        ticket = self._tickets[job.channel] = _Ticket(job.title, job.priority, job.cancelled)
        self._show(ticket, Activity(job.channel, job.title))
        if self._synchronous:
            self._run(job, ticket)
            return
        lane = job.lane or job.channel
        if lane not in self._lanes:
            self._lanes[lane] = ThreadPoolExecutor(1, thread_name_prefix=lane)
        start = partial(self._lanes[lane].submit, self._run, job, ticket)
        if job.priority is Priority.LATER:
            self._waiting[job.channel] = start
        else:
            start()
        self._lull.start()

    def post(self, channel: str, call: Callable[[], object]) -> None:
        """From a job's work: run `call` on the GUI thread, unless the job was cancelled by then."""
        ticket = getattr(_running, "ticket", None)
        self._arrived.emit(lambda: self._tickets.get(channel) is ticket and call())

    def cancel(self, channel: str) -> None:
        ticket = self._tickets.get(channel)
        if ticket is not None:
            self._end(channel, ticket, ticket.cancelled)

    def close(self) -> None:
        """Cancel everything, and wait for the threads to notice."""
        self._closed = True
        for channel in list(self._tickets):
            self.cancel(channel)
        for lane in self._lanes.values():
            lane.shutdown(cancel_futures=True)
        self._lanes.clear()

    def _start_waiting(self) -> None:
        if any(ticket.priority is Priority.CLICK for ticket in self._tickets.values()):
            return
        waiting, self._waiting = self._waiting, {}
        for start in waiting.values():
            start()

    def _run(self, job: Job[_T], ticket: _Ticket) -> None:
        gui = RightOfWay(self._arrived.emit)

        def progress(stage: str, done: int, total: int) -> None:
            gui.give_way()
            if ticket.stop.is_set():
                raise Cancelled
            # A hundred updates a stage are all that a bar can show.
            if job.title and done % max(total // 100, 1) == 0:
                activity = Activity(job.channel, stage, done, total)
                self._arrived.emit(partial(self._show, ticket, activity))

        if ticket.stop.is_set():
            return
        _running.ticket = ticket
        ending: Callable[[], object] | None
        try:
            ending = partial(job.done, job.work(progress))
        except Cancelled:
            ending = job.cancelled
        except (LesionLensError, OSError) as error:
            ending = partial(job.failed or self.refused.emit, str(error))
        except MemoryError:
            ending = partial(job.failed or self.refused.emit, OUT_OF_MEMORY)
        except Exception as error:
            ending = partial(self._crash, job.failed, error)
        _running.ticket = None  # or an idle thread would keep a closed study in memory
        self._arrived.emit(partial(self._end, job.channel, ticket, ending))

    def _call(self, call: Callable[[], object]) -> None:
        call()

    def _crash(self, failed: Callable[[str], object] | None, error: Exception) -> None:
        if failed:
            failed("An unexpected error stopped this.")
        self.crashed.emit(error)

    def _show(self, ticket: _Ticket, activity: Activity) -> None:
        if ticket.title and self._tickets.get(activity.channel) is ticket:
            self._activities[activity.channel] = activity
            self.activity_changed.emit()

    def _end(self, channel: str, ticket: _Ticket, ending: Callable[[], object] | None) -> None:
        if self._tickets.get(channel) is not ticket:
            return
        del self._tickets[channel]
        self._waiting.pop(channel, None)
        ticket.stop.set()
        if self._activities.pop(channel, None):
            self.activity_changed.emit()
        if ending:
            ending()
        self._lull.start()


_running = threading.local()
