"""Who was studied: the flow from the table to the analysis, and what the lesions were like."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lesionlens.engine.cohorts.cohort import Cause
from lesionlens.engine.cohorts.patch_set import PatchSet
from lesionlens.engine.cohorts.plan import Prepared
from lesionlens.engine.imaging import Floats
from lesionlens.engine.training.report.groups import (
    LEAST_PATIENTS,
    REST,
    as_measurement,
    groups_of,
    rounded_quantiles,
)
from lesionlens.engine.words import counted

_CAUSES: dict[Cause, str] = {
    "trained on": "The model had trained on the patient",
    "label": "The label fits no class",
    "images": "The images or the outline could not be used",
}


@dataclass(frozen=True)
class Stage:
    text: str
    aside: tuple[str, ...] = ()
    """Who leaves before the next stage, or who else is there after the last."""


def flow(prepared: Prepared, *, pretrained: bool) -> list[Stage]:
    check, patch_set = prepared.check, prepared.patch_set
    left_out = [row.cause for row in check.unusable if not row.borrowed]
    usable = len(patch_set) - patch_set.borrowed
    fate = "used in pretraining only" if pretrained else "not used"
    unlabelled = [f"No label, {fate}: {check.unlabelled}"] if check.unlabelled.lesions else []
    if check.borrowed.lesions:
        unlabelled.append(f"Joined by other cohorts' {check.borrowed}")

    def lesions(rows: NDArray[np.intp]) -> str:
        patients = len(np.unique(patch_set.patient_codes[rows]))
        return f"{counted(len(rows), 'lesion')} of {counted(patients, 'patient')}"

    return [
        Stage(
            f"Listed: {counted(usable + len(left_out), 'lesion')}",
            tuple(f"{why}: {left_out.count(c)}" for c, why in _CAUSES.items() if c in left_out),
        ),
        Stage(f"Usable: {lesions(np.arange(usable))}", tuple(unlabelled)),
        Stage(
            f"Analysed: {lesions(patch_set.labelled)}",
            tuple(f"“{count.name[:30]}”: {count}" for count in check.classes),
        ),
    ]


def characteristics(patch_set: PatchSet) -> list[list[str]]:
    """A table of the labelled lesions by class, with its header first."""
    rows = patch_set.labelled
    labels = patch_set.labels[rows]
    sides = [np.ones(len(rows), bool), *(labels == n for n in range(len(patch_set.classes)))]
    header = [
        f"{name} (n = {side.sum()})"
        for name, side in zip(("All", *patch_set.classes), sides, strict=True)
    ]
    table = [["Characteristic", *header]]
    for name, numbers in patch_set.measures.items():
        table += _spread(name, numbers[rows], sides)
    for name, column in patch_set.columns.items():
        texts = [column[row] for row in rows]
        if (measurement := as_measurement(texts)) is not None:
            table += _spread(name, measurement, sides)
        elif list(groups := groups_of(texts, patch_set.patient_codes[rows])) != [REST]:
            for group, own in groups.items():
                shares = (f"{own[side].sum()} ({own[side].mean():.0%})" for side in sides)
                table.append([f"{name}: {group}", *shares])
    return table


def _spread(name: str, numbers: Floats, sides: list[NDArray[np.bool_]]) -> Iterator[list[str]]:
    def quartiles(own: Floats) -> str:
        if np.isfinite(own).sum() < LEAST_PATIENTS:
            return "too few"
        return "{:g} ({:g} to {:g})".format(*rounded_quantiles(own, (0.5, 0.25, 0.75)))

    missing = np.isnan(numbers)
    if not missing.all():
        yield [name, *(quartiles(numbers[side]) for side in sides)]
        if missing.any():
            yield [f"{name}: missing", *(str(missing[side].sum()) for side in sides)]
