"""Who trains, who fits the view weights and who tests: splits that never part a patient."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lesionlens.engine.cohorts.patch_set import UNLABELLED, PatchSet
from lesionlens.engine.errors import InputError
from lesionlens.engine.training.settings import Settings

Rows: TypeAlias = NDArray[np.intp]
"""Ascending indices into a patch set."""

# Of two folds, an inner split would leave nothing to train on, so each is dealt as two halves.
_HALF_FOLDS = 4


@dataclass(frozen=True, eq=False)
class Split:
    """Labelled lesions of different patients."""

    training: Rows
    held_out: Rows


@dataclass(frozen=True, eq=False)
class Fold:
    number: int
    """From 0."""
    outer: Split
    inner: tuple[Split, ...]
    """Splits of `outer.training`."""
    pretraining: Rows
    """Every lesion, with or without a label, of all but the test patients."""


def check_cohort(
    labels: ArrayLike, patients: ArrayLike, classes: Sequence[str], folds: int
) -> None:
    """Refuse a cohort in which some fold would lack a class."""
    for label, name in enumerate(classes):
        count = len(np.unique(np.asarray(patients)[np.asarray(labels) == label]))
        if count < folds:
            advice = f", or use {count} folds" if count >= 2 else ""
            raise InputError(
                f"{folds} folds need at least {folds} patients in each class, and “{name}” has "
                f"{count}. Label more patients{advice}."
            )
    if len(np.unique(np.asarray(patients)[np.asarray(labels) != UNLABELLED])) < _HALF_FOLDS:
        raise InputError(f"Validation needs at least {_HALF_FOLDS} patients with a label.")


def make_folds(
    labels: NDArray[np.int64], patients: NDArray[np.intp], settings: Settings, repeat: int
) -> tuple[Fold, ...]:
    """One repeat's folds, from (n,) labels and patient numbers.

    An inner split holds out another outer fold. So two outer folds ask for the same inner
    network, the one that saw neither, and it is trained once.
    """
    groups = _HALF_FOLDS if settings.folds == 2 else settings.folds
    random = np.random.default_rng([settings.seed, repeat])
    group_of, is_used = _deal(labels, patients, groups, settings.label_fraction, random)
    labelled = labels != UNLABELLED
    group, used = group_of[patients], is_used[patients] & labelled
    folds = []
    for number in range(settings.folds):
        tested = (group >= 0) & (group % settings.folds == number)
        training = used & ~tested
        others = _inner_groups(number, settings)
        inner = tuple(_split(training & (group != g), training & (group == g)) for g in others)
        outer = _split(training, tested & labelled)
        folds.append(Fold(number, outer, inner, np.flatnonzero(~tested)))
    return tuple(folds)


def _split(training: NDArray[np.bool_], held_out: NDArray[np.bool_]) -> Split:
    return Split(np.flatnonzero(training), np.flatnonzero(held_out))


def _inner_groups(fold: int, settings: Settings) -> list[int]:
    if settings.folds == 2:
        return [1 - fold, 3 - fold]
    # Neighbours on both sides come first, so that a few inner folds still share their networks.
    steps = sorted(range(1, settings.folds), key=lambda step: min(step, settings.folds - step))
    return [(fold + step) % settings.folds for step in steps[: settings.inner_folds]]


def _deal(
    labels: NDArray[np.int64],
    patients: NDArray[np.intp],
    groups: int,
    label_fraction: float,
    random: np.random.Generator,
) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
    """Each patient's group (-1 without any label), and whether training may use their labels.

    Patients are dealt like cards, in the order of their share of positive lesions. Unlike
    scikit-learn's StratifiedGroupKFold, that is sure to give every group both classes.
    """
    lesions = np.bincount(patients, labels != UNLABELLED)
    share = np.bincount(patients, labels == 1) / np.maximum(lesions, 1)
    kind = (share > 0).astype(int) + (share == 1)
    if labels.max() > 1:  # then a patient counts for their rarest class
        for label in np.argsort(-np.bincount(labels[labels != UNLABELLED]), kind="stable"):
            kind[patients[labels == label]] = label
        share = kind.astype(float)
    order = np.lexsort((random.random(len(share)), lesions, share))
    order = order[lesions[order] > 0]
    group_of = np.full(len(share), -1, dtype=np.intp)
    group_of[order] = np.arange(len(order)) % groups

    is_used = np.zeros(len(share), dtype=bool)
    for group in range(groups):
        for each in range(kind.max() + 1):
            members = random.permutation(np.flatnonzero((kind == each) & (group_of == group)))
            is_used[members[: max(1, round(label_fraction * len(members)))]] = True
    return group_of, is_used


def require_trainable(patch_set: PatchSet, settings: Settings) -> None:
    """Refuse, without waiting for torch, what these settings cannot be run on."""
    if len(patch_set.labelled):
        check_cohort(patch_set.labels, patch_set.patients, patch_set.classes, settings.folds)
    elif settings.method != "byol":
        raise InputError("No lesion has a label. Only --method byol learns without labels.")
