"""What to make of a cohort, and what came of it."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from lesionlens.engine.cohorts.about import About
from lesionlens.engine.cohorts.cohort import Row, Unusable
from lesionlens.engine.cohorts.patch_set import UNLABELLED, PatchSet
from lesionlens.engine.cohorts.presets import CUSTOM, Preset
from lesionlens.engine.cohorts.source import CohortSource
from lesionlens.engine.models.classifier.recipe import PatchRecipe
from lesionlens.engine.models.classifier.trained_on import TrainedOn
from lesionlens.engine.words import counted


@dataclass(frozen=True)
class CohortOptions:
    source: CohortSource
    preset: Preset = CUSTOM
    recipe: PatchRecipe | None = None
    """In place of the preset's."""
    channels: tuple[str, ...] = ()
    """The recipe's roles to keep, for an ablation. Empty: all."""
    positive: tuple[str, ...] = ()
    """The labels of the positive class, where they do not speak for themselves."""
    classes: tuple[str, ...] = ()
    """The labels to tell apart, where they are more than two; the positive one last."""
    baseline_columns: tuple[str, ...] = ()
    """Carried columns that make the plain baseline."""
    radiomics: bool = True
    """Whether to compute the labelled lesions' radiomic features, for a baseline."""
    one_click: bool = False
    """Whether to score the lesions with one-click outlines too."""
    pretrain_on: tuple[Path, ...] = ()
    """Other cohorts, whose lesions join this one without their labels."""
    about: About = field(default_factory=About)
    """Its fields that were set replace the preset's words."""
    seen: TrainedOn | None = None
    """Whom a model under test trained on. A cohort with any of them is refused."""
    skip_seen: bool = False
    """Leave those patients out instead."""


@dataclass(frozen=True)
class Count:
    name: str
    lesions: int
    patients: int

    def __str__(self) -> str:
        return f"{counted(self.lesions, 'lesion')} of {counted(self.patients, 'patient')}"


@dataclass(frozen=True)
class Check:
    """What a user should see before training."""

    classes: tuple[Count, ...]
    """The positive one last."""
    unlabelled: Count
    """Of the cohort itself."""
    borrowed: Count
    recipe: PatchRecipe
    unusable: tuple[Unusable, ...]
    notes: tuple[str, ...]
    """What was decided for the user, and what is odd. They name no patient and no file."""

    @classmethod
    def of(
        cls, patch_set: PatchSet, unusable: tuple[Unusable, ...], notes: tuple[str, ...]
    ) -> Check:
        def count(name: str, members: NDArray[np.bool_]) -> Count:
            patients = patch_set.patient_codes[members]
            return Count(name, len(patients), len(np.unique(patients)))

        labels, own = (
            patch_set.labels,
            np.arange(len(patch_set)) < len(patch_set) - patch_set.borrowed,
        )
        return cls(
            classes=tuple(count(name, labels == n) for n, name in enumerate(patch_set.classes)),
            unlabelled=count("no label", own & (labels == UNLABELLED)),
            borrowed=count("from other cohorts, for pretraining", ~own),
            recipe=patch_set.recipe,
            unusable=unusable,
            notes=notes,
        )

    @property
    def summary(self) -> list[str]:
        """The counts in words."""
        *others, positive = self.classes
        counts = [*others, replace(positive, name=f"{positive.name} (the positive class)")]
        counts = counts if any(each.lesions for each in counts) else []
        counts += [each for each in (self.unlabelled, self.borrowed) if each.lesions]
        return [
            *(f"{count.name}: {count}" for count in counts),
            f"Patches: {self.recipe.name}, from {' + '.join(self.recipe.roles).upper()}",
            *([f"Unusable rows: {len(self.unusable)}"] if self.unusable else []),
        ]


@dataclass(frozen=True, eq=False)
class Prepared:
    patch_set: PatchSet
    check: Check
    rows: tuple[Row, ...]
    """Where each of the patch set's lesions came from."""
    doubted: NDArray[np.bool_]
    """(n,) whether a lesion breaks an assumption of the recipe."""
    has_patients: bool
    """Whether any lesion is a real one. A single phantom marks a new model as the phantoms'."""
