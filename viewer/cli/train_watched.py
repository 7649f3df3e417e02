"""`train` as the window's child process. When the window is gone, the next message ends it."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeAlias

import click

from lesionlens.engine.cohorts.plan import CohortOptions, Prepared
from lesionlens.engine.cohorts.preparing import prepare
from lesionlens.engine.errors import LesionLensError
from lesionlens.engine.training.events import OnEvent
from lesionlens.engine.training.folds import require_trainable
from lesionlens.engine.training.settings import Settings
from lesionlens.viewer.cli import train_messages as messages

if TYPE_CHECKING:
    from lesionlens.engine.training.model_folder import Pretrained, Trained

    _Estimate: TypeAlias = Callable[[Prepared], float]
    _Train: TypeAlias = Callable[[Prepared, OnEvent], Trained | Pretrained | None]

_NICENESS = 10


def run(
    options: CohortOptions, settings: Settings, estimate: _Estimate, train: _Train | None
) -> int:
    """Train, or without `train` check and estimate. Returns the exit status."""
    if sys.platform != "win32":
        os.nice(_NICENESS)  # reading goes on meanwhile
    try:
        _tell(_work(options, settings, estimate, train))
    except (LesionLensError, OSError) as error:
        _tell(messages.Refused(str(error)))
        return 1
    return 0


def _work(
    options: CohortOptions, settings: Settings, estimate: _Estimate, train: _Train | None
) -> messages.Estimated | messages.Finished:
    prepared = prepare(options, lambda *step: _tell(messages.StepMessage(*step)))
    check = prepared.check
    unusable = [[row.place, row.patient, row.reason] for row in check.unusable]
    _tell(messages.Checked(check.summary, list(check.notes), unusable))
    require_trainable(prepared.patch_set, settings)
    _tell(messages.StepMessage("Starting" if train else "Estimating the time", 0, 0))

    from lesionlens.engine.training.model_folder import Trained

    if train is None:
        return messages.Estimated(estimate(prepared))
    outcome = train(prepared, _tell)
    assert outcome is not None
    aucs = []
    if isinstance(outcome, Trained):
        aucs.append(["AUC (95% interval)", str(outcome.figures.auc)])
        aucs += [[f"Baseline: {each.name}", str(each.auc)] for each in outcome.figures.baselines]
    return messages.Finished(outcome.conclusion, aucs)


def _tell(message: messages.Message) -> None:
    click.echo(messages.encode(message))
