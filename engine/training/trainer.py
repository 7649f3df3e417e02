"""Turns a plan's jobs into trained networks, and keeps the log of their epochs."""

import csv
import math
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import torch

from lesionlens.engine.cohorts.patch_set import PatchSet
from lesionlens.engine.errors import InputError
from lesionlens.engine.models.runtimes.network import Network
from lesionlens.engine.training.byol import COLLAPSED_SPREAD, Byol
from lesionlens.engine.training.checkpoints import Checkpoints, fingerprint
from lesionlens.engine.training.events import Epoch, Notice, OnEvent, ignore
from lesionlens.engine.training.hardware import all_agree, explaining_memory, from_leader
from lesionlens.engine.training.loop import Course, EpochMeans, finished_weights, follow
from lesionlens.engine.training.plan import NetworkTask, total_work
from lesionlens.engine.training.processes import is_leader, process_count
from lesionlens.engine.training.run_folder import LOG_FILE
from lesionlens.engine.training.settings import Settings
from lesionlens.engine.training.starts import architecture_of, find_start
from lesionlens.engine.training.stepper import Objective
from lesionlens.engine.training.supervised import Supervised
from lesionlens.engine.writing import replacing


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
        self._done = 0
        self._common = fingerprint(
            self.architecture.model_dump(exclude_defaults=True),
            self.start.backbone,
            *patch_set.classes[2:],
        )
        self._keys: dict[NetworkTask, str] = {}

    def train(self, jobs: Sequence[NetworkTask]) -> None:
        if not all_agree(fingerprint(*map(self.key, jobs))):
            raise InputError("torchrun's processes were given different cohorts or settings.")
        total = total_work(jobs, self.settings)
        on_gpu = [self.device] if self.device.type == "cuda" else []
        for job in jobs:
            with torch.random.fork_rng(on_gpu), explaining_memory():
                follow(self._course(job), self.checkpoints, partial(self._report, job, total))
        if process_count() > 1:
            self._on_event(Notice(f"All {process_count()} processes ended with identical weights."))

    def network(self, job: NetworkTask) -> Network:
        """A finished job's, in evaluation mode on the CPU."""
        network = self._new_network()
        network.load_state_dict(finished_weights(self.key(job), self.checkpoints))
        return network.eval().requires_grad_(False)

    def key(self, job: NetworkTask) -> str:
        """A fingerprint of all that decides the job's weights, and of nothing else.

        Runs that differ in their share of labels, say, can then share their pretraining.
        """
        if job not in self._keys:
            s, rows = self.settings, list(job.rows)
            own: tuple[object, ...]
            if job.phase == "pretraining":
                own = (
                    s.pretrain_learning_rate,
                    s.smallest_crop,
                    s.projector_layers,
                    s.projector_width,
                )
            else:
                own = (
                    s.learning_rate,
                    self.patch_set.labels[rows],
                    job.start and self.key(job.start),
                )
            shared = (self._common, s.seed, s.batch_size, s.any_orientation, job.epochs(s))
            self._keys[job] = fingerprint(*shared, self.patch_set.patches[rows], *own)
        return self._keys[job]

    def write_log(self, folder: Path) -> None:
        with replacing(folder / LOG_FILE) as draft, draft.open("w", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(("network", "phase", "epoch", "loss", "spread"))
            writer.writerows((e.network, e.phase, e.epoch, e.loss, e.spread) for e in self.log)

    def _course(self, job: NetworkTask) -> Course:
        settings, rows = self.settings, list(job.rows)
        patches = torch.as_tensor(self.patch_set.patches[rows], dtype=torch.float32)
        labels = torch.as_tensor(self.patch_set.labels[rows], dtype=torch.int64)
        pretrains = job.phase == "pretraining"

        def make_objective() -> Objective:
            network = self._first_network(job, patches)
            if pretrains:
                return Byol(network, settings)
            return Supervised(network, labels, any_orientation=settings.any_orientation)

        return Course(
            key=self.key(job),
            make_objective=make_objective,
            patches=patches.to(self.device),
            labels=labels.to(self.device),
            epochs=job.epochs(settings),
            steps_per_epoch=job.steps_per_epoch(settings, process_count()),
            batch_size=job.batch_size(settings),
            learning_rate=settings.pretrain_learning_rate if pretrains else settings.learning_rate,
        )

    def _new_network(self) -> Network:
        patch_set = self.patch_set
        return Network(self.architecture, patch_set.patches.shape[1], len(patch_set.classes))

    def _first_network(self, job: NetworkTask, patches: torch.Tensor) -> Network:
        network = self._new_network()
        if job.start:
            key = self.key(job.start)
            network.load_state_dict(from_leader(lambda: finished_weights(key, self.checkpoints)))
        else:
            network.standardise_by(patches)
            if self.start.backbone:
                network.backbone.load_state_dict(self.start.backbone)
        return network

    def _report(self, job: NetworkTask, total: int, figures: EpochMeans) -> None:
        self._done += job.work_per_epoch(self.settings)
        epoch = Epoch(
            network=job.name,
            phase=job.phase,
            epoch=figures.epoch,
            epochs=job.epochs(self.settings),
            loss=round(figures.loss, 4),
            spread=None if math.isnan(figures.spread) else round(figures.spread, 4),
            done=self._done,
            total=total,
            resumed=figures.resumed,
        )
        self.log.append(epoch)
        self._on_event(epoch)
        if epoch.epoch == epoch.epochs and figures.spread < COLLAPSED_SPREAD:
            self._on_event(
                Notice(
                    f"{job.name}: pretraining collapsed (spread {figures.spread:.2f}), so it gives "
                    "all lesions nearly the same features. Check that the patches differ, or "
                    "lower the pretraining learning rate."
                )
            )
