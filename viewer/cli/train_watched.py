"""`train` as the window's child process. When the window is gone, the next message ends it."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

import click

from lesionlens import engine
from lesionlens.engine.cohorts.plan import CohortOptions
from lesionlens.engine.cohorts.preparing import prepare
from lesionlens.engine.errors import LesionLensError
from lesionlens.engine.training.folds import require_trainable
from lesionlens.engine.training.settings import Settings
from lesionlens.viewer.cli import train_messages as messages

_NICENESS = 10


def run(
    options: CohortOptions, settings: Settings, folder: Path | None, split_by: Sequence[str]
) -> int:
    """Train into `folder`, or without one check and estimate. Returns the exit status."""
    if sys.platform != "win32":
        os.nice(_NICENESS)  # reading goes on meanwhile
    try:
        _tell(_work(options, settings, folder, split_by))
    except (LesionLensError, OSError) as error:
        _tell(messages.Refused(str(error)))
        return 1
    return 0


def _work(
    options: CohortOptions, settings: Settings, folder: Path | None, split_by: Sequence[str]
) -> messages.Estimated | messages.Finished:
    prepared = prepare(options, lambda *step: _tell(messages.StepMessage(*step)))
    check = prepared.check
    unusable = [[row.place, row.patient, row.reason] for row in check.unusable]
    _tell(messages.Checked(check.summary, list(check.notes), unusable))
    require_trainable(prepared.patch_set, settings)
    _tell(messages.StepMessage("Starting" if folder else "Estimating the time", 0, 0))

    from lesionlens.engine.training.model_folder import Trained, estimate

    if folder is None:
        return messages.Estimated(estimate(prepared, settings))
    outcome = engine.train(prepared, folder, settings, _tell, split_by=split_by)
    assert outcome is not None
    aucs = []
    if isinstance(outcome, Trained):
        aucs.append(["AUC (95% interval)", str(outcome.figures.auc)])
        aucs += [[f"Baseline: {each.name}", str(each.auc)] for each in outcome.figures.baselines]
    return messages.Finished(outcome.conclusion, aucs)


def _tell(message: messages.Message) -> None:
    click.echo(messages.encode(message))
