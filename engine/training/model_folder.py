"""From a prepared cohort to a model folder with its report."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from itertools import starmap
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from lesionlens.engine.cohorts.patch_set import PatchSet
from lesionlens.engine.cohorts.plan import CohortOptions, Prepared
from lesionlens.engine.cohorts.preparing import prepare
from lesionlens.engine.cohorts.presets import CUSTOM, PRESETS
from lesionlens.engine.cohorts.source import CohortSource
from lesionlens.engine.errors import InputError
from lesionlens.engine.imaging import Floats
from lesionlens.engine.models.catalog import write_card
from lesionlens.engine.models.classifier.card import ClassifierCard
from lesionlens.engine.models.runtimes.devices import passed_over
from lesionlens.engine.tables import find_header
from lesionlens.engine.training import run
from lesionlens.engine.training.card_making import named_estimate
from lesionlens.engine.training.estimate import estimate_seconds
from lesionlens.engine.training.events import Notice, OnEvent, ignore
from lesionlens.engine.training.folds import require_trainable
from lesionlens.engine.training.other_run import probabilities_of
from lesionlens.engine.training.pretraining import pretrain
from lesionlens.engine.training.processes import is_leader
from lesionlens.engine.training.report import methods, supplement
from lesionlens.engine.training.report.contents import Report
from lesionlens.engine.training.report.figures import Figures, Scored
from lesionlens.engine.training.report.page import write_report
from lesionlens.engine.training.results import OutOfFold
from lesionlens.engine.training.run_folder import reserved, set_aside
from lesionlens.engine.training.schedules import scheduled
from lesionlens.engine.training.settings import Settings
from lesionlens.engine.training.sharing import REPORT_FILE

_FEATURES_SECONDS = 0.7  # of one lesion on one image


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


def estimate(prepared: Prepared, settings: Settings, *, radiomics: bool = False) -> float:
    """How many seconds `train` would take here, to within a factor of about two.

    With `radiomics`, the features are yet to be computed.
    """
    patch_set = prepared.patch_set
    _, channels, rows, columns = patch_set.patches.shape
    labelled = len(patch_set.labelled)
    features = radiomics * labelled * len(patch_set.recipe.roles) * _FEATURES_SECONDS
    return features + estimate_seconds(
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
    versus: Sequence[Path] = (),
    paper: Path | None = None,
    checkpoints: Path | None = None,
) -> Trained | Pretrained | None:
    """Cross-validate, and write a model with its report. Without labels, BYOL pretrains an encoder.

    `versus` are earlier runs on the same folds, to compare with. `paper` is a folder for the plots
    and for each lesion's result with its patient's id.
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
    rivals = {
        f"of the run “{other.resolve().name}”": probabilities_of(other, patch_set, settings)
        for other in (map(Path, versus) if is_leader() else ())
    }
    if paper:
        supplement.check_paper_folder(paper, folder)
    with reserved(folder) if is_leader() else nullcontext():
        if is_leader() and (earlier := set_aside(folder)):
            on_event(Notice(f"The folder holds a model already. A copy of it is in {earlier}."))
        if why := passed_over(settings.device):
            on_event(Notice(f"{why} Training runs without it."))
        if not len(patch_set.labelled):
            spread = pretrain(patch_set, settings, folder, on_event)
            return None if spread is None else Pretrained(spread, folder)
        card = run.train(patch_set, settings, folder, on_event, checkpoints=checkpoints)
        if card is None:
            return None
        on_event(Notice("Writing the report."))
        report = _reported(card, prepared, settings, folder, columns, rivals)
        card = _with_comparisons(card, report.figures, rivals, splits=bool(split_by))
        write_card(folder, card)
        write_report(report, folder / REPORT_FILE)
        supplement.write_beside_model(report, folder)
    if paper:
        supplement.write_paper(report, paper)
    return Trained(card, report.figures)


def _reported(
    card: ClassifierCard,
    prepared: Prepared,
    settings: Settings,
    folder: Path,
    columns: Mapping[str, Sequence[str]],
    rivals: Mapping[str, Floats],
) -> Report:
    patch_set, results = prepared.patch_set, OutOfFold.read(folder)
    heads = {f"of the {name} head, single view": its for name, its in results.heads.items()}
    scored = Scored(
        labels=results.labels,
        patients=results.patients,
        probability=results.probability,
        called_positive=results.called_positive,
        flagged=results.flagged,
        baselines=results.baselines,
        clinical=results.clinical,
        others={**rivals, **results.variants, **heads},
        columns=columns,
        subgroups={name: own[results.rows] for name, own in patch_set.subgroups.items()},
    )
    return Report(
        card=card,
        prepared=prepared,
        method=card.validation.method,
        methods=methods.of_training(card, patch_set, settings),
        scored=scored,
        logits=card.background.logits,
        results=results,
    )


def _with_comparisons(
    card: ClassifierCard, figures: Figures, rivals: Iterable[str], *, splits: bool
) -> ClassifierCard:
    """The card with the figures that the user asked for by name."""
    aucs = {f"AUC {name}": figures.others[name] for name in rivals}
    for column, groups in figures.splits.items() if splits else ():
        aucs |= {f"AUC where {column} is {g.name}": g.auc for g in groups if g.auc}
    others = (*card.validation.others, *starmap(named_estimate, aucs.items()))
    validation = card.validation.model_copy(update={"others": others})
    return card.model_copy(update={"validation": validation})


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
