"""Trains one network through its epochs, and carries on from where a kill left it."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from lesionlens.engine.errors import ModelError
from lesionlens.engine.progress import Cancelled
from lesionlens.engine.training.checkpoints import Checkpoints, Tensors, as_bundled, fingerprint
from lesionlens.engine.training.hardware import all_agree, from_leader
from lesionlens.engine.training.processes import is_leader, process_count, rank
from lesionlens.engine.training.stepper import Objective, Stepper

_CHECKPOINT_SECONDS = 10.0
_CHECKPOINT_SHARE = 0.05  # of the time, at most, where saving is slow
_HISTORY, _KEPT = "history", "kept/"


@dataclass(frozen=True, eq=False, kw_only=True)
class Course:
    """What one network trains on, and for how long."""

    key: str
    """A fingerprint of all that decides the result. It names the checkpoint and seeds the run."""
    make_objective: Callable[[], Objective]
    patches: Tensor
    labels: Tensor
    """Both on the device that trains."""
    epochs: int
    steps_per_epoch: int
    batch_size: int
    """For each process."""
    learning_rate: float


@dataclass(frozen=True)
class EpochMeans:
    epoch: int
    loss: float
    spread: float
    resumed: bool


def follow(course: Course, checkpoints: Checkpoints, report: Callable[[EpochMeans], None]) -> None:
    """Train until the checkpoint holds the finished network. `report` may raise `Cancelled`."""
    saved = from_leader(lambda: checkpoints.read(course.key)) or {}
    history: list[list[float]] = saved[_HISTORY].tolist() if saved else []
    for epoch, (loss, spread) in enumerate(history, 1):
        report(EpochMeans(epoch, loss, spread, resumed=True))
    if _kept(saved):
        return

    _seed(course.key)
    objective = course.make_objective()
    stepper = Stepper(objective, course.patches.device)
    if saved:
        stepper.restore(saved)

    def save(tensors: Tensors) -> float:
        """Returns when the next checkpoint is due."""
        began = time.monotonic()
        if is_leader():
            checkpoints.write(course.key, {**tensors, _HISTORY: torch.tensor(history)})
        now = time.monotonic()
        return now + max(_CHECKPOINT_SECONDS, (now - began) / _CHECKPOINT_SHARE)

    due = time.monotonic() + _CHECKPOINT_SECONDS
    for epoch in range(len(history), course.epochs):
        loss, spread = _epoch(course, objective, stepper, epoch)
        history.append([loss, spread])
        try:
            report(EpochMeans(epoch + 1, loss, spread, resumed=False))
        except Cancelled:
            save(stepper.state())
            raise
        if time.monotonic() > due:
            due = save(stepper.state())

    _seed(course.key, "finish")
    kept = objective.finish(course.patches, course.batch_size)
    if process_count() > 1 and not all_agree(fingerprint(dict(kept.named_parameters()))):
        raise ModelError("The processes ended with different weights. Give all the same cohort.")
    save({_KEPT + name: part for name, part in as_bundled(kept.state_dict()).items()})


def finished_weights(key: str, checkpoints: Checkpoints) -> Tensors:
    weights = _kept(checkpoints.read(key) or {})
    if not weights:
        raise ModelError(
            f"A checkpoint in {checkpoints.folder} went missing during training. Start the same "
            "training again, and it will redo only what is lost."
        )
    return weights


def _kept(saved: Tensors) -> Tensors:
    return {name.removeprefix(_KEPT): saved[name] for name in saved if name.startswith(_KEPT)}


def _epoch(course: Course, objective: Objective, stepper: Stepper, epoch: int) -> list[float]:
    """The mean loss and spread. Seeding each epoch makes a resumed run equal an unbroken one."""
    _seed(course.key, epoch)
    shape = (course.steps_per_epoch, process_count(), course.batch_size)
    # The last batch is filled from the first, since a graph replays one shape.
    order = torch.randperm(len(course.patches))[
        torch.arange(math.prod(shape)) % len(course.patches)
    ]
    batches = order.view(shape)[:, rank()].to(course.patches.device)
    _seed(course.key, epoch, rank())
    figures = []
    for step, rows in enumerate(batches):
        progress = (epoch + (step + 0.5) / len(batches)) / course.epochs
        rate = course.learning_rate * objective.rate_factor(progress)
        figures.append(stepper.step(course.patches[rows], course.labels[rows], rate))
    means: list[float] = torch.stack(figures).mean(dim=0).tolist()
    if not math.isfinite(means[0]):
        raise ModelError("Training diverged: the loss is not a number. Lower the learning rate.")
    return means


def _seed(*parts: object) -> None:
    torch.manual_seed(int(fingerprint(*parts)[:15], 16))
