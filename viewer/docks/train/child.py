"""`lesionlens train` in a process of its own, so that reading goes on whatever it does."""

import os
import sys
from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import QObject, QProcess, QProcessEnvironment, Signal
from PySide6.QtWidgets import QProgressBar, QWidget

from lesionlens.engine.scratch import sweep
from lesionlens.viewer.cli.train_messages import Estimated, Finished, Refused, decode
from lesionlens.viewer.docks.forms import Remark, column

HIDDEN = "The reasons are hidden with the patients' identity, since they may name a patient."
_SHUT_DOWN_MS = 5000


def own_command() -> list[str]:
    """What starts `lesionlens`. In a desktop bundle, the executable is that command."""
    if getattr(sys, "frozen", False):
        return [sys.executable]
    return [sys.executable, "-P", "-m", "lesionlens.viewer.cli.main"]


class Child(QObject):
    """Runs one command at a time. Unless stopped, its last message is a result or a refusal."""

    told = Signal(object)
    """A `train_messages.Message`."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._process: QProcess | None = None

    @property
    def is_running(self) -> bool:
        return self._process is not None

    def start(self, arguments: Sequence[str]) -> None:
        self.stop()
        process = self._process = QProcess(self)
        process.setProcessEnvironment(_environment())
        process.readyReadStandardOutput.connect(partial(self._read, process))
        process.finished.connect(lambda: self._end(process))
        never_ran = QProcess.ProcessError.FailedToStart
        process.errorOccurred.connect(
            lambda error: self._end(process) if error == never_ran else None
        )
        program, *rest = own_command()
        process.start(program, [*rest, "train", "--watched", *arguments])

    def stop(self) -> None:
        """Every file is written whole or not at all, so a kill loses only the last few epochs."""
        process, self._process = self._process, None
        if process:
            process.kill()

    def shut_down(self) -> None:
        self.stop()
        for process in self.findChildren(QProcess):
            process.kill()
            process.waitForFinished(_SHUT_DOWN_MS)

    def _read(self, process: QProcess) -> None:
        while process is self._process and process.canReadLine():
            message = decode(bytes(process.readLine().data()).decode(errors="replace"))
            if isinstance(message, Estimated | Finished | Refused):
                self._process = None
            if message:
                self.told.emit(message)

    def _end(self, process: QProcess) -> None:
        self._read(process)
        sweep()  # the zips and drafts of a process that was killed
        process.deleteLater()
        if process is self._process:
            self._process = None
            self.told.emit(Refused(_why_ended(process)))


class ChildProgress(QWidget):
    """What the child is doing, above a thin bar."""

    def __init__(self) -> None:
        super().__init__()
        self.label = Remark()
        self.bar = QProgressBar(textVisible=False)
        self.bar.setMaximumHeight(8)
        column(self, self.label, self.bar, spacing=3)

    def say(self, text: str, done: int = 0, total: int = 0) -> None:
        """Without a total, the bar shows only that work goes on."""
        self.label.say(text)
        self.bar.setMaximum(1000 if total else 0)
        self.bar.setValue(1000 * done // max(total, 1))


def _environment() -> QProcessEnvironment:
    environment = QProcessEnvironment.systemEnvironment()
    if not environment.contains("OMP_NUM_THREADS"):  # one core stays with the window
        environment.insert("OMP_NUM_THREADS", str(max((os.cpu_count() or 1) - 1, 1)))
    return environment


def _why_ended(process: QProcess) -> str:
    if process.error() == QProcess.ProcessError.FailedToStart:
        return f"The training process could not be started: {process.errorString()}"
    lines = bytes(process.readAllStandardError().data()).decode(errors="replace").strip()
    if process.exitStatus() == QProcess.ExitStatus.CrashExit or not lines:
        return (
            "The training process was ended from outside, perhaps for lack of memory. A smaller "
            "backbone or --batch-size needs less."
        )
    return lines.splitlines()[-1].removeprefix("Error: ")
