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


@dataclass(frozen=True)
class NetworkTask:
    """One network to train. Jobs that differ only in name are the same network."""

    name: str = field(compare=False)
    phase: Phase
    rows: tuple[int, ...]
    start: "NetworkTask | None" = None
    """The pretraining that gives its first weights."""

    def epochs(self, settings: Settings) -> int:
        return settings.pretrain_epochs if self.phase == "pretraining" else settings.epochs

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
        jobs = tuple(
            tuple(_fold_jobs(name.format(r, f), fold, settings) for f, fold in enumerate(folds, 1))
            for r, folds in enumerate(repeats, 1)
        )
        start = _pretraining("Final model", np.arange(len(labels)), settings)
        rows = np.unique(np.concatenate([fold.outer.training for fold in repeats[0]]))
        return cls(jobs, NetworkTask("Final model", "training", tuple(rows.tolist()), start))

    @property
    def jobs(self) -> tuple[NetworkTask, ...]:
        """Each network once, and after the one that it starts from."""
        folds = (each for repeat in self.repeats for each in repeat)
        trained = [*(job for each in folds for job in (each.outer, *each.inner)), self.final]
        return tuple(dict.fromkeys(job for last in trained for job in (last.start, last) if job))


def total_work(jobs: Iterable[NetworkTask], settings: Settings) -> int:
    return sum(job.epochs(settings) * job.work_per_epoch(settings) for job in jobs)


def _fold_jobs(name: str, fold: Fold, settings: Settings) -> FoldJobs:
    start = _pretraining(name, fold.pretraining, settings)
    inner = tuple(
        NetworkTask(f"{name}, inner {number}", "training", tuple(split.training.tolist()), start)
        for number, split in enumerate(fold.inner, 1)
    )
    return FoldJobs(
        fold, NetworkTask(name, "training", tuple(fold.outer.training.tolist()), start), inner
    )


def _pretraining(name: str, rows: Rows, settings: Settings) -> NetworkTask | None:
    return (
        NetworkTask(name, "pretraining", tuple(rows.tolist()))
        if settings.method == "byol"
        else None
    )
