"""Turns a plan's tasks into trained networks, and carries on from where a kill left it."""

import csv
import math
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import torch
from torch import Tensor

from lesionlens.engine.cohorts.patch_set import PatchSet
from lesionlens.engine.errors import InputError, ModelError
from lesionlens.engine.models.runtimes.network import Network
from lesionlens.engine.progress import Cancelled
from lesionlens.engine.training.byol import COLLAPSED_SPREAD, Byol
from lesionlens.engine.training.checkpoints import Checkpoints, Tensors, as_bundled, fingerprint
from lesionlens.engine.training.events import Epoch, Notice, OnEvent, ignore
from lesionlens.engine.training.hardware import all_agree, explaining_memory, from_leader
from lesionlens.engine.training.plan import NetworkTask, total_work
from lesionlens.engine.training.processes import is_leader, process_count, rank
from lesionlens.engine.training.run_folder import LOG_FILE
from lesionlens.engine.training.settings import Settings
from lesionlens.engine.training.starts import architecture_of, find_start
from lesionlens.engine.training.stepper import Objective, Stepper
from lesionlens.engine.training.supervised import Supervised
from lesionlens.engine.writing import replacing

_CHECKPOINT_SECONDS = 10.0
_CHECKPOINT_SHARE = 0.05  # of the time, at most, where saving is slow
_HISTORY, _KEPT = "history", "kept/"


class Trainer:
    """Under torchrun, every process makes one and calls `train`; the rest is the leader's."""

    def __init__(
        self,
        patch_set: PatchSet,
        settings: Settings,
        checkpoints: Checkpoints,
        device: torch.device,
        on_event: OnEvent,
    ) -> None:
        self.patch_set, self.settings = patch_set, settings
        self.checkpoints, self.device = checkpoints, device
        self._on_event = on_event if is_leader() else ignore
        self.architecture = architecture_of(settings, patch_set.patches.shape[-1])
        self.start = from_leader(
            lambda: find_start(patch_set, settings, self.architecture, on_event)
        )
        self.log: list[Epoch] = []
        self._done = self._total = 0
        self._common = fingerprint(
            self.architecture.model_dump(exclude_defaults=True),
            self.start.backbone,
            *patch_set.classes[2:],
        )
        self._keys: dict[NetworkTask, str] = {}

    def train(self, tasks: Sequence[NetworkTask]) -> None:
        if not all_agree(fingerprint(*map(self.key, tasks))):
            raise InputError("torchrun's processes were given different cohorts or settings.")
        self._total = total_work(tasks, self.settings)
        on_gpu = [self.device] if self.device.type == "cuda" else []
        for task in tasks:
            with torch.random.fork_rng(on_gpu), explaining_memory():
                self._train(task)
        if process_count() > 1:
            self._on_event(Notice(f"All {process_count()} processes ended with identical weights."))

    def network(self, task: NetworkTask) -> Network:
        """A finished task's, in evaluation mode on the CPU."""
        network = self._new_network()
        network.load_state_dict(self._finished_weights(task))
        return network.eval().requires_grad_(False)

    def key(self, task: NetworkTask) -> str:
        """A fingerprint of all that decides the task's weights, and of nothing else.

        Runs that differ in their share of labels, say, can then share their pretraining. It
        names the task's checkpoint, and seeds its training.
        """
        if task not in self._keys:
            s, rows = self.settings, list(task.rows)
            own: tuple[object, ...]
            if task.phase == "pretraining":
                projector = s.projector_layers, s.projector_width
                own = s.pretrain_learning_rate, s.smallest_crop, *projector
            else:
                start = task.start and self.key(task.start)
                own = s.learning_rate, self.patch_set.labels[rows], start
            shared = (self._common, s.seed, s.batch_size, s.any_orientation, task.epochs(s))
            self._keys[task] = fingerprint(*shared, self.patch_set.patches[rows], *own)
        return self._keys[task]

    def write_log(self, folder: Path) -> None:
        with replacing(folder / LOG_FILE) as draft, draft.open("w", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(("network", "phase", "epoch", "loss", "spread"))
            writer.writerows((e.network, e.phase, e.epoch, e.loss, e.spread) for e in self.log)

    def _train(self, task: NetworkTask) -> None:
        """Until the checkpoint holds the finished network."""
        key, rows = self.key(task), list(task.rows)
        saved = from_leader(lambda: self.checkpoints.read(key)) or {}
        history: list[list[float]] = saved[_HISTORY].tolist() if saved else []
        for epoch, (loss, spread) in enumerate(history, 1):
            self._report(task, epoch, loss, spread, resumed=True)
        if _kept(saved):
            return

        patches = torch.as_tensor(self.patch_set.patches[rows], dtype=torch.float32)
        labels = torch.as_tensor(self.patch_set.labels[rows], dtype=torch.int64)
        _seed(key)
        objective = self._objective(task, patches, labels)
        stepper = Stepper(objective, self.device)
        if saved:
            stepper.restore(saved)
        patches, labels = patches.to(self.device), labels.to(self.device)

        def save(tensors: Tensors) -> float:
            """Returns when the next checkpoint is due."""
            began = time.monotonic()
            if is_leader():
                self.checkpoints.write(key, {**tensors, _HISTORY: torch.tensor(history)})
            now = time.monotonic()
            return now + max(_CHECKPOINT_SECONDS, (now - began) / _CHECKPOINT_SHARE)

        due = time.monotonic() + _CHECKPOINT_SECONDS
        for epoch in range(len(history), task.epochs(self.settings)):
            loss, spread = self._epoch(task, epoch, stepper, patches, labels)
            history.append([loss, spread])
            try:
                self._report(task, epoch + 1, loss, spread, resumed=False)
            except Cancelled:
                save(stepper.state())
                raise
            if time.monotonic() > due:
                due = save(stepper.state())

        _seed(key, "finish")
        kept = objective.finish(patches, task.batch_size(self.settings))
        if process_count() > 1 and not all_agree(fingerprint(dict(kept.named_parameters()))):
            raise ModelError(
                "The processes ended with different weights. Give all the same cohort."
            )
        save({_KEPT + name: part for name, part in as_bundled(kept.state_dict()).items()})

    def _epoch(
        self, task: NetworkTask, epoch: int, stepper: Stepper, patches: Tensor, labels: Tensor
    ) -> list[float]:
        """The mean loss and spread. With its own seed, a resumed run equals an unbroken one."""
        s, key, processes = self.settings, self.key(task), process_count()
        _seed(key, epoch)
        shape = (task.steps_per_epoch(s, processes), processes, task.batch_size(s))
        # The last batch is filled from the first, since a graph replays one shape.
        order = torch.randperm(len(patches))[torch.arange(math.prod(shape)) % len(patches)]
        batches = order.view(shape)[:, rank()].to(self.device)
        _seed(key, epoch, rank())
        full_rate = s.pretrain_learning_rate if task.phase == "pretraining" else s.learning_rate
        figures = []
        for step, rows in enumerate(batches):
            progress = (epoch + (step + 0.5) / len(batches)) / task.epochs(s)
            rate = full_rate * stepper.objective.rate_factor(progress)
            figures.append(stepper.step(patches[rows], labels[rows], rate))
        means: list[float] = torch.stack(figures).mean(dim=0).tolist()
        if not math.isfinite(means[0]):
            raise ModelError(
                "Training diverged: the loss is not a number. Lower the learning rate."
            )
        return means

    def _finished_weights(self, task: NetworkTask) -> Tensors:
        if weights := _kept(self.checkpoints.read(self.key(task)) or {}):
            return weights
        raise ModelError(
            f"A checkpoint in {self.checkpoints.folder} went missing during training. Start the "
            "same training again, and it will redo only what is lost."
        )

    def _new_network(self) -> Network:
        patch_set = self.patch_set
        return Network(self.architecture, patch_set.patches.shape[1], len(patch_set.classes))

    def _objective(self, task: NetworkTask, patches: Tensor, labels: Tensor) -> Objective:
        network = self._new_network()
        if task.start:
            network.load_state_dict(from_leader(partial(self._finished_weights, task.start)))
        else:
            network.standardise_by(patches)
            if self.start.backbone:
                network.backbone.load_state_dict(self.start.backbone)
        if task.phase == "pretraining":
            return Byol(network, self.settings)
        return Supervised(network, labels, any_orientation=self.settings.any_orientation)

    def _report(
        self, task: NetworkTask, number: int, loss: float, spread: float, *, resumed: bool
    ) -> None:
        self._done += task.work_per_epoch(self.settings)
        epoch = Epoch(
            network=task.name,
            phase=task.phase,
            epoch=number,
            epochs=task.epochs(self.settings),
            loss=round(loss, 4),
            spread=None if math.isnan(spread) else round(spread, 4),
            done=self._done,
            total=self._total,
            resumed=resumed,
        )
        self.log.append(epoch)
        self._on_event(epoch)
        if epoch.epoch == epoch.epochs and spread < COLLAPSED_SPREAD:
            text = (
                f"{task.name}: pretraining collapsed (spread {spread:.2f}), so it gives all "
                "lesions nearly the same features. Check that the patches differ, or lower the "
                "pretraining learning rate."
            )
            self._on_event(Notice(text))


def _kept(saved: Tensors) -> Tensors:
    return {name.removeprefix(_KEPT): saved[name] for name in saved if name.startswith(_KEPT)}


def _seed(*parts: object) -> None:
    torch.manual_seed(int(fingerprint(*parts)[:15], 16))
