"""Validates a finished model on another cohort."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from lesionlens.engine.cohorts.labels import task_of
from lesionlens.engine.cohorts.patch_set import PatchSet
from lesionlens.engine.cohorts.plan import CohortOptions, Prepared
from lesionlens.engine.cohorts.preparing import prepare
from lesionlens.engine.cohorts.presets import PRESETS, Preset
from lesionlens.engine.errors import InputError, ModelError
from lesionlens.engine.imaging import Floats
from lesionlens.engine.models.catalog import Model
from lesionlens.engine.models.classifier.novelty import past_limits
from lesionlens.engine.models.predictor import Predictor
from lesionlens.engine.progress import Progress, silent
from lesionlens.engine.training.baselines import baseline_scores, clinical_models
from lesionlens.engine.training.folds import Split, make_folds
from lesionlens.engine.training.model_folder import split_columns
from lesionlens.engine.training.report import methods
from lesionlens.engine.training.report.contents import Report
from lesionlens.engine.training.report.figures import Scored
from lesionlens.engine.training.settings import Settings

_BASELINE_FOLDS = 5
_BY_IMAGES = (
    "The model was trained on another computer, so its patients were looked for by their images "
    "alone. Another exam of one of them would not be recognised."
)


def evaluate(
    model: Model,
    plan: CohortOptions,
    progress: Progress = silent,
    *,
    device: str = "auto",
    split_by: Sequence[str] = (),
) -> Report:
    """Score the labelled lesions. Nothing of the model is fitted again; the baselines are."""
    card, task = model.card, task_of(model.card.classes)
    bare = Preset(name=model.name, title=model.name, task=task)
    preset = next((preset for preset in PRESETS.values() if preset.task == task), bare)
    plan = replace(plan, preset=preset, recipe=card.recipe, seen=card.training.patients)
    prepared = prepare(plan, progress)
    if not card.training.patients.knows_ids:
        prepared = replace(
            prepared, check=replace(prepared.check, notes=(*prepared.check.notes, _BY_IMAGES))
        )
    patch_set = prepared.patch_set
    _check(model, prepared)
    rows = patch_set.labelled
    columns = split_columns(patch_set, rows, split_by)
    predictor = Predictor(model, device)
    outputs = []
    for done, patch in enumerate(patch_set.patches[rows]):
        progress("Predicting", done, len(rows))
        outputs.append(predictor.run(patch))
    logits = np.array([output.logits for output in outputs])
    features = np.array([output.features for output in outputs])
    distances = predictor.novelty.distances(patch_set.patches[rows], features)
    doubted = past_limits(distances, logits, card.reliability, card.views) | prepared.doubted[rows]
    probability = card.aggregation.probability(logits)[None]
    folds = min(_BASELINE_FOLDS, *(each.patients for each in prepared.check.classes))
    by_row = np.zeros(len(patch_set))
    by_row[rows] = probability[0]

    def clinical(split: Split) -> Mapping[str, Floats]:
        return clinical_models(patch_set, split, by_row[split.training], by_row[split.held_out])

    scored = Scored(
        labels=patch_set.positive[rows],
        patients=patch_set.patient_codes[rows],
        probability=probability,
        called_positive=probability >= card.threshold,
        flagged=doubted[None],
        baselines=_cross_validated(patch_set, folds, lambda s: dict(baseline_scores(patch_set, s))),
        clinical=_cross_validated(patch_set, folds, clinical),
        columns=columns,
        subgroups={name: own[rows] for name, own in patch_set.subgroups.items()},
    )
    return Report(
        card=card,
        prepared=prepared,
        method="the finished model on patients that it never saw",
        methods=methods.of_evaluation(card, patch_set, folds),
        scored=scored,
        logits=logits,
    )


def _check(model: Model, prepared: Prepared) -> None:
    if model.card.training.origin != "patients" and prepared.has_patients:
        raise ModelError(
            f"The model {model.name} never saw a patient, so it runs on phantoms only."
        )
    check = prepared.check
    for count in check.classes:
        if count.patients < 2:
            raise InputError(
                "\n".join([
                    "A validation needs at least two patients in each class, and "
                    f"“{count.name}” has {count.patients}.",
                    *map(str, check.unusable[:10]),
                ])
            )  # fmt: skip


def _cross_validated(
    patch_set: PatchSet, folds: int, fit: Callable[[Split], Mapping[str, Floats]]
) -> dict[str, Floats]:
    """(1, labelled) scores by name, each from a fit on other patients."""
    scores: dict[str, Floats] = defaultdict(lambda: np.empty(len(patch_set)))
    for fold in make_folds(patch_set.labels, patch_set.patient_codes, Settings(folds=folds), 0):
        for name, own in fit(fold.outer).items():
            scores[name][fold.outer.held_out] = own
    return {name: own[None, patch_set.labelled] for name, own in scores.items()}
