"""The final model's card, from the out-of-fold results."""

from collections.abc import Iterator

import numpy as np

from lesionlens.engine.cohorts.patch_set import PatchSet
from lesionlens.engine.models.classifier.bands import Outcomes
from lesionlens.engine.models.classifier.card import (
    Background,
    ClassifierCard,
    NamedEstimate,
    Reliability,
    TrainingData,
    Validation,
)
from lesionlens.engine.statistics import metrics
from lesionlens.engine.statistics.metrics import strongest_first
from lesionlens.engine.training.comparison import CLASSTTA, Contender
from lesionlens.engine.training.fitting import HeldOut, fit_decision
from lesionlens.engine.training.plan import NetworkTask
from lesionlens.engine.training.results import OutOfFold
from lesionlens.engine.training.schedules import schedule_in_words
from lesionlens.engine.training.settings import Settings
from lesionlens.engine.training.trainer import Trainer


def make_card(
    trainer: Trainer, final: NetworkTask, results: OutOfFold, reliability: Reliability, name: str
) -> ClassifierCard:
    patch_set, settings, about = trainer.patch_set, trainer.settings, trainer.patch_set.about
    repeats = len(results.logits)
    held_out = HeldOut(
        np.concatenate(results.logits),
        np.tile(patch_set.labels[results.rows], repeats),
        np.tile(results.patients, repeats),
    )
    decision = fit_decision(held_out, settings.weighting, repeats=repeats)
    schedule = schedule_in_words(settings, trainer.architecture, final)
    *others, positive = patch_set.classes
    card = ClassifierCard(
        name=about.name or name,
        predicts=about.predicts or f"“{positive}” as against “{'” and “'.join(others)}”",
        applies_to=about.applies_to,
        limits=about.limits,
        classes=patch_set.classes,
        preferred=about.preferred,
        **about.model_dump(include={"on_request", "caution"}),
        threshold=decision.threshold,
        validation=_validation(patch_set, settings, results),
        training=TrainingData(
            description=f"{about.data.rstrip('. ')}. {schedule}",
            credit=about.credit,
            method=settings.method,
            start="byol" if settings.method == "byol" else trainer.start.name,
            lesions=len(results.labels),
            positives=int(results.labels.sum()),
            patients=patch_set.trained_on(),
            origin=about.origin,
        ),
        architecture=trainer.architecture,
        recipe=patch_set.recipe,
        aggregation=decision.aggregations[CLASSTTA],
        comparisons=tuple(decision.aggregations[Contender(m)] for m in ("single", "mean")),
        reliability=reliability,
        background=Background.of(results.logits[0]),
    )
    return card.with_outcomes(Outcomes.of(results.probability[0], results.labels))


def _validation(patch_set: PatchSet, settings: Settings, results: OutOfFold) -> Validation:
    labels, patients, probability = results.labels, results.patients, results.probability
    auc = metrics.auc_interval(labels, probability, patients)
    plain_name, plain = next(iter(strongest_first(labels, results.baselines).items()))
    gain = metrics.auc_difference(labels, probability, plain, patients)
    method = f"nested {settings.folds}-fold cross-validation by patient"
    if settings.repeats > 1:
        method += f", mean of {settings.repeats} repeats"
    if settings.label_fraction < 1:
        method += f", training on {settings.label_fraction:.0%} of the labels"
    return Validation(
        method=method,
        auc=auc.value,
        ci=(auc.low, auc.high),
        sensitivity=metrics.sensitivity(labels, results.called_positive),
        specificity=metrics.specificity(labels, results.called_positive),
        repeat_aucs=tuple(metrics.auc(labels, repeat) for repeat in probability),
        brier=metrics.brier(labels, probability),
        calibration_slope=metrics.calibration_slope(labels, probability),
        withheld=float(results.flagged.mean()),
        baseline=named_estimate(plain_name, metrics.auc_interval(labels, plain, patients)),
        gain=named_estimate(f"gain over {plain_name}", gain),
        others=tuple(_other_aucs(patch_set, results)),
        candidates=patch_set.about.candidates,
    )


def _other_aucs(patch_set: PatchSet, results: OutOfFold) -> Iterator[NamedEstimate]:
    labels, patients = results.labels, results.patients
    for name, members in patch_set.subgroups.items():
        own = members[results.rows]
        if len(np.unique(labels[own])) == 2:
            auc = metrics.auc_interval(labels[own], results.probability[:, own], patients[own])
            yield named_estimate(f"AUC {name}", auc)
    for label, (name, scores) in enumerate(results.by_class.items()):
        own = patch_set.labels[results.rows] == label
        for whose, column in (("AUC", 0), ("A plain baseline's AUC", 1)):
            auc = metrics.auc_interval(own, scores[..., column], patients)
            yield named_estimate(f"{whose} for “{name}” against the rest", auc)
    for name, probability in results.variants.items():
        yield named_estimate(f"AUC {name}", metrics.auc_interval(labels, probability, patients))


def named_estimate(name: str, interval: metrics.Interval) -> NamedEstimate:
    return NamedEstimate(name=name, value=interval.value, ci=(interval.low, interval.high))
