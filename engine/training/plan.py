"""Every network that a run needs, known before the first is trained."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.typing import NDArray

from lesionlens.engine.training.events import Phase
from lesionlens.engine.training.folds import Fold, Rows, make_folds
from lesionlens.engine.training.settings import Settings

_LEAST_EPOCHS = 10


@dataclass(frozen=True)
class NetworkTask:
    """One network to train. Tasks that differ only in name are the same network."""

    name: str = field(compare=False)
    phase: Phase
    rows: tuple[int, ...]
    start: "NetworkTask | None" = None
    """The pretraining that gives its first weights."""

    def epochs(self, settings: Settings) -> int:
        epochs, steps = settings.epochs, settings.steps
        if self.phase == "pretraining":
            epochs, steps = settings.pretrain_epochs, settings.pretrain_steps
        if steps is None:
            return epochs
        return min(epochs, max(math.ceil(steps / self.steps_per_epoch(settings)), _LEAST_EPOCHS))

    def batch_size(self, settings: Settings) -> int:
        return max(2, min(settings.batch_size, len(self.rows)))  # batch norm needs two

    def steps_per_epoch(self, settings: Settings, processes: int = 1) -> int:
        return math.ceil(len(self.rows) / (self.batch_size(settings) * processes))

    def work_per_epoch(self, settings: Settings) -> int:
        """In patches passed through a network; BYOL's two views and its target count as three."""
        passes = 3 if self.phase == "pretraining" else 1
        return passes * self.steps_per_epoch(settings) * self.batch_size(settings)


@dataclass(frozen=True, eq=False)
class FoldJobs:
    fold: Fold
    outer: NetworkTask
    inner: tuple[NetworkTask, ...]
    """One for each of `fold.inner`."""


@dataclass(frozen=True, eq=False)
class TrainingPlan:
    repeats: tuple[tuple[FoldJobs, ...], ...]
    final: NetworkTask

    @classmethod
    def of(cls, labels: NDArray[np.int64], patients: NDArray[np.intp], settings: Settings) -> Self:
        repeats = [make_folds(labels, patients, settings, n) for n in range(settings.repeats)]
        name = "Repeat {}, fold {}" if settings.repeats > 1 else "Fold {1}"
        tasks = tuple(
            tuple(_fold_tasks(name.format(r, f), fold, settings) for f, fold in enumerate(folds, 1))
            for r, folds in enumerate(repeats, 1)
        )
        start = _pretraining("Final model", np.arange(len(labels)), settings)
        rows = np.unique(np.concatenate([fold.outer.training for fold in repeats[0]]))
        return cls(tasks, NetworkTask("Final model", "training", tuple(rows.tolist()), start))

    @property
    def jobs(self) -> tuple[NetworkTask, ...]:
        """Each network once, and after the one that it starts from."""
        folds = (each for repeat in self.repeats for each in repeat)
        last = [*(task for each in folds for task in (each.outer, *each.inner)), self.final]
        return tuple(dict.fromkeys(task for each in last for task in (each.start, each) if task))


def total_work(tasks: Iterable[NetworkTask], settings: Settings) -> int:
    return sum(task.epochs(settings) * task.work_per_epoch(settings) for task in tasks)


def _fold_tasks(name: str, fold: Fold, settings: Settings) -> FoldJobs:
    start = _pretraining(name, fold.pretraining, settings)

    def task(name: str, rows: Rows) -> NetworkTask:
        return NetworkTask(name, "training", tuple(rows.tolist()), start)

    inner = (task(f"{name}, inner {n}", split.training) for n, split in enumerate(fold.inner, 1))
    return FoldJobs(fold, task(name, fold.outer.training), tuple(inner))


def _pretraining(name: str, rows: Rows, settings: Settings) -> NetworkTask | None:
    task = NetworkTask(name, "pretraining", tuple(rows.tolist()))
    return task if settings.method == "byol" else None
