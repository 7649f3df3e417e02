"""From a prepared cohort to a model folder with its report."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from lesionlens.engine.cohorts.patch_set import PatchSet
from lesionlens.engine.cohorts.plan import CohortOptions, Prepared
from lesionlens.engine.cohorts.preparing import prepare
from lesionlens.engine.cohorts.presets import CUSTOM, PRESETS
from lesionlens.engine.cohorts.source import CohortSource
from lesionlens.engine.errors import InputError
from lesionlens.engine.models.classifier.card import ClassifierCard
from lesionlens.engine.models.runtimes.devices import passed_over
from lesionlens.engine.tables import find_header
from lesionlens.engine.training import run
from lesionlens.engine.training.estimate import estimate_seconds
from lesionlens.engine.training.events import Notice, OnEvent, ignore
from lesionlens.engine.training.folds import require_trainable
from lesionlens.engine.training.pretraining import pretrain
from lesionlens.engine.training.processes import is_leader
from lesionlens.engine.training.report.figures import Figures, Scored, figures_of
from lesionlens.engine.training.report.page import Report, write_report
from lesionlens.engine.training.results import OutOfFold
from lesionlens.engine.training.run_folder import reserved, set_aside
from lesionlens.engine.training.schedules import scheduled
from lesionlens.engine.training.settings import Settings
from lesionlens.engine.training.sharing import REPORT_FILE


@dataclass(frozen=True)
class Trained:
    card: ClassifierCard
    figures: Figures

    @property
    def conclusion(self) -> str:
        return self.figures.conclusion


@dataclass(frozen=True)
class Pretrained:
    spread: float
    """Of the embeddings: 1 at most, 0 when they have collapsed."""
    folder: Path

    @property
    def conclusion(self) -> str:
        return (
            f"Pretrained without labels; the embeddings' spread is {self.spread:.2f} (0 is a "
            f"collapse). Start a model from it with --encoder {self.folder}"
        )


def estimate(prepared: Prepared, settings: Settings) -> float:
    """How many seconds `train` would take here, to within a factor of about two."""
    patch_set = prepared.patch_set
    _, channels, rows, columns = patch_set.patches.shape
    labelled = len(patch_set.labelled)
    return estimate_seconds(
        settings, (channels, rows, columns), labelled=labelled, unlabelled=len(patch_set) - labelled
    )


def train(
    cohort: Path | str | Prepared,
    folder: Path | str,
    settings: Settings | None = None,
    on_event: OnEvent = ignore,
    *,
    preset: str = CUSTOM.name,
    split_by: Sequence[str] = (),
    checkpoints: Path | None = None,
) -> Trained | Pretrained | None:
    """Cross-validate, and write a model with its report. Without labels, BYOL pretrains an encoder.

    The same call resumes a stopped run. Under torchrun, all but the leader get None.
    """
    if preset not in PRESETS:
        raise InputError(f"There is no preset {preset!r}. Choose from: {', '.join(PRESETS)}.")
    prepared, folder = cohort, Path(folder)
    if not isinstance(prepared, Prepared):
        prepared = prepare(CohortOptions(CohortSource(Path(prepared)), PRESETS[preset]))
    settings = settings or scheduled({"method": PRESETS[preset].method})
    patch_set = prepared.patch_set
    require_trainable(prepared.patch_set, settings)
    columns = split_columns(patch_set, patch_set.labelled, split_by)
    with reserved(folder) if is_leader() else nullcontext():
        if is_leader() and (earlier := set_aside(folder)):
            on_event(Notice(f"The folder holds a model already. A copy of it is in {earlier}."))
        if why := passed_over(settings.device):
            on_event(Notice(f"{why} Training runs without it."))
        if len(patch_set.labelled):
            return _trained(prepared, settings, folder, on_event, columns, checkpoints)
        spread = pretrain(patch_set, settings, folder, on_event)
        return None if spread is None else Pretrained(spread, folder)


def _trained(
    prepared: Prepared,
    settings: Settings,
    folder: Path,
    on_event: OnEvent,
    columns: Mapping[str, Sequence[str]],
    checkpoints: Path | None,
) -> Trained | None:
    patch_set = prepared.patch_set
    card = run.train(patch_set, settings, folder, on_event, checkpoints=checkpoints)
    if card is None:
        return None
    on_event(Notice("Writing the report."))
    results = OutOfFold.read(folder)
    heads = {f"of the {name} head, single view": its for name, its in results.heads.items()}
    scored = Scored(
        labels=results.labels,
        patients=results.patients,
        probability=results.probability,
        called_positive=results.called_positive,
        flagged=results.flagged,
        baselines=results.baselines,
        others={**results.variants, **heads},
        columns=columns,
        subgroups={name: own[results.rows] for name, own in patch_set.subgroups.items()},
    )
    report = Report(
        card=card,
        method=card.validation.method,
        scored=scored,
        figures=figures_of(scored),
        logits=card.background.logits,
        cohort=[*prepared.check.summary, *prepared.check.notes, _settings_in_words(settings)],
        results=results,
    )
    write_report(report, folder / REPORT_FILE)
    return Trained(card, report.figures)


def split_columns(
    patch_set: PatchSet, rows: NDArray[np.intp], names: Sequence[str]
) -> Mapping[str, Sequence[str]]:
    """These rows of the named columns, or of all."""
    columns = patch_set.columns
    for name in names:
        if not find_header(columns, [name]):
            known = ", ".join(columns) or "none"
            raise InputError(f"There is no column “{name}” to split by. The cohort has: {known}.")
    return {
        name: [texts[row] for row in rows]
        for name, texts in columns.items()
        if not names or find_header(names, [name])
    }


def _settings_in_words(settings: Settings) -> str:
    changed = [
        f"{field.name.replace('_', ' ')} {value.name if isinstance(value, Path) else value}"
        for field in fields(settings)
        if (value := getattr(settings, field.name)) != field.default
        and field.name not in ("method", "backbone")
    ]
    return f"Settings: {', '.join([settings.method, settings.backbone_name, *changed])}."
