"""Nested validation: each outer fold is scored by a model that never met its patients.

The network, the view weights, the calibration, the threshold and the choice of what to weight
all come from the other folds alone.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from lesionlens.engine.imaging import Floats
from lesionlens.engine.models.classifier.aggregation import log_odds_of
from lesionlens.engine.models.classifier.card import Reliability
from lesionlens.engine.models.classifier.novelty import Novelty, fit_reliability, past_limits
from lesionlens.engine.training.baselines import (
    baseline_scores,
    classical_heads,
    clinical_models,
    logistic,
    plain_features,
)
from lesionlens.engine.training.comparison import CLASSTTA
from lesionlens.engine.training.fitting import HeldOut, fit_decision
from lesionlens.engine.training.folds import Rows, Split
from lesionlens.engine.training.plan import FoldJobs, TrainingPlan
from lesionlens.engine.training.results import OutOfFold
from lesionlens.engine.training.scoring import features_of, score
from lesionlens.engine.training.trainer import Trainer

_Scalar = TypeVar("_Scalar", bound=np.generic)


@dataclass(frozen=True, eq=False)
class _Tested:
    """One outer fold's share of `OutOfFold`."""

    number: int
    rows: NDArray[np.intp]
    logits: Floats
    distances: Floats
    probability: Floats
    called_positive: NDArray[np.bool_]
    margins: Mapping[str, Floats]
    baselines: Mapping[str, Floats]
    heads: Mapping[str, Floats]
    variants: Mapping[str, Floats]
    by_class: Mapping[str, Floats]
    clinical: Mapping[str, Floats]


def validate(trainer: Trainer, plan: TrainingPlan) -> tuple[OutOfFold, Reliability]:
    """The out-of-fold results of a trained plan, and the limits that they set."""
    patch_set = trainer.patch_set
    repeats = [[_test(trainer, jobs) for jobs in repeat] for repeat in plan.repeats]
    orders = [np.argsort(np.concatenate([fold.rows for fold in folds])) for folds in repeats]

    def gather(part: Callable[[_Tested], NDArray[_Scalar]]) -> NDArray[_Scalar]:
        """(repeats, labelled lesions, ...), in the patch set's order."""
        joined = (np.concatenate([part(fold) for fold in folds]) for folds in repeats)
        return np.stack([values[order] for values, order in zip(joined, orders, strict=True)])

    def gather_named(part: Callable[[_Tested], Mapping[str, Floats]]) -> dict[str, Floats]:
        def one(name: str) -> Floats:
            return gather(lambda fold: part(fold)[name])

        return {name: one(name) for name in part(repeats[0][0])}

    rows = patch_set.labelled
    folds = gather(lambda fold: np.full(len(fold.rows), fold.number, dtype=np.intp))
    logits, distances = gather(lambda fold: fold.logits), gather(lambda fold: fold.distances)
    results = OutOfFold(
        rows=rows,
        patients=patch_set.patient_codes[rows],
        labels=patch_set.positive[rows],
        folds=folds,
        logits=logits,
        distances=distances,
        probability=gather(lambda fold: fold.probability),
        called_positive=gather(lambda fold: fold.called_positive),
        flagged=np.stack(list(map(_flagged, folds, distances, logits))),
        margins=gather_named(lambda fold: fold.margins),
        baselines=gather_named(lambda fold: fold.baselines),
        heads=gather_named(lambda fold: fold.heads),
        variants=gather_named(lambda fold: fold.variants),
        by_class=gather_named(lambda fold: fold.by_class),
        clinical=gather_named(lambda fold: fold.clinical),
    )
    return results, fit_reliability(np.concatenate(distances), np.concatenate(logits))


def _test(trainer: Trainer, jobs: FoldJobs) -> _Tested:
    patch_set = trainer.patch_set
    training, rows = jobs.fold.outer.training, jobs.fold.outer.held_out
    labels, patches = patch_set.positive[training], patch_set.patches[rows]
    inner_rows, inner = _inner_outputs(trainer, jobs)
    decision = fit_decision(inner, trainer.settings.weighting)
    outputs = score(trainer, jobs.outer, patches)
    known = features_of(trainer, jobs.outer, patch_set.patches[training])
    heads = {}
    if trainer.settings.method == "byol":
        heads = {"fully connected": log_odds_of(outputs.logits[:, 0])}
        heads |= classical_heads(known, labels, outputs.features)
    probability = decision.probability(outputs.logits)
    each = decision.aggregations[CLASSTTA].probabilities(outputs.logits).T
    plain = np.column_stack(list(plain_features(patch_set).values()))
    return _Tested(
        number=jobs.fold.number,
        rows=rows,
        logits=outputs.logits,
        distances=Novelty.fit(patch_set.patches[training], known).distances(
            patches, outputs.features
        ),
        probability=probability,
        called_positive=probability >= decision.threshold,
        margins=decision.margins(outputs.logits),
        baselines=dict(baseline_scores(patch_set, jobs.fold.outer)),
        clinical=clinical_models(
            patch_set, Split(inner_rows, rows), decision.probability(inner.logits), probability
        ),
        heads=heads,
        variants={
            name: decision.probability(score(trainer, jobs.outer, variant[rows]).logits)
            for name, variant in patch_set.variants.items()
        },
        by_class={
            name: np.column_stack(
                [each[n], logistic(plain[training], patch_set.labels[training] == n, plain[rows])]
            )
            for n, name in enumerate(patch_set.classes if len(each) > 2 else ())
        },
    )


def _inner_outputs(trainer: Trainer, jobs: FoldJobs) -> tuple[Rows, HeldOut]:
    patch_set, parts = trainer.patch_set, [split.held_out for split in jobs.fold.inner]
    logits = [
        score(trainer, job, patch_set.patches[rows], rough=True).logits
        for job, rows in zip(jobs.inner, parts, strict=True)
    ]
    rows = np.concatenate(parts)
    held_out = HeldOut(
        np.concatenate(logits), patch_set.labels[rows], patch_set.patient_codes[rows]
    )
    return rows, held_out


def _flagged(folds: NDArray[np.intp], distances: Floats, logits: Floats) -> NDArray[np.bool_]:
    """(lesions,): whether each is past the limits that the other folds' lesions set."""
    flagged = np.zeros(len(folds), dtype=bool)
    for fold in np.unique(folds):
        own = folds == fold
        limits = fit_reliability(distances[~own], logits[~own])
        flagged[own] = past_limits(distances[own], logits[own], limits)
    return flagged
