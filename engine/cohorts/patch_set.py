"""A cohort as the training loops see it: arrays, and who and what each patch is."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from lesionlens.engine.cohorts.about import About
from lesionlens.engine.errors import InputError
from lesionlens.engine.imaging import Floats
from lesionlens.engine.models.classifier.recipe import PatchRecipe
from lesionlens.engine.models.classifier.trained_on import TrainedOn

UNLABELLED = -1
INTENSITIES = "mean intensities"
_CENTRE_SHARES = (1 / 16, 1 / 4, 1 / 2)


def centre_intensities(patches: NDArray[np.float32]) -> Floats:
    """(n, 3 × channels): each channel's mean over three central squares."""
    size = patches.shape[-1]
    margins = [min(round(size * (1 - share) / 2), (size - 1) // 2) for share in _CENTRE_SHARES]
    means = [patches[..., m : size - m, m : size - m].mean(axis=(2, 3)) for m in margins]
    return np.concatenate(means, axis=1, dtype=np.float64)


@dataclass(frozen=True, eq=False, kw_only=True)
class PatchSet:
    """The n lesions of a cohort. Every array and column has one entry for each."""

    patches: NDArray[np.float32]
    """(n, channels, rows, columns), from 0 to 1, as `recipe` cuts them."""
    patients: tuple[str, ...]
    labels: NDArray[np.int64]
    """(n,) index into `classes`, or `UNLABELLED`."""
    classes: tuple[str, ...]
    """The positive class is the last."""
    recipe: PatchRecipe
    borrowed: int = 0
    """How many of the last lesions come from other cohorts, for pretraining alone."""
    fingerprints: tuple[str, ...] = ()
    """Of each lesion's images, or empty."""
    other_ids: tuple[str, ...] = ()
    """What else the patients are called, in the table or in their own images."""
    about: About = field(default_factory=About)
    baselines: Mapping[str, NDArray[np.float64]] = field(default_factory=dict)
    """Plain features, (n, f) and NaN where missing, by name ("size alone"). Each set gets a
    logistic regression on the network's folds; the card names the strongest."""
    clinical: Mapping[str, Floats] = field(default_factory=dict)
    """Likewise, for each of the table's columns that is a baseline."""
    radiomics: Floats | None = None
    """(n, f), and NaN where missing."""
    measures: Mapping[str, Floats] = field(default_factory=dict)
    """(n,) by name, for the table of characteristics."""
    columns: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """The cohort table's other columns."""
    subgroups: Mapping[str, NDArray[np.bool_]] = field(default_factory=dict)
    """(n,) members, by name ("among graded cancers"). The card gives the AUC within each."""
    variants: Mapping[str, NDArray[np.float32]] = field(default_factory=dict)
    """The same lesions cut otherwise ("with one-click outlines"), shaped like `patches`. They are
    scored out of fold and never trained on."""

    def __post_init__(self) -> None:
        count = len(self.patches)
        extras = (self.baselines, self.clinical, self.columns, self.subgroups, self.variants)
        lengths = {len(self.patients), len(self.labels)}
        lengths.update(len(values) for named in extras for values in named.values())
        if self.patches.ndim != 4 or lengths != {count}:
            raise ValueError("Every part of a patch set needs one entry for each patch.")
        if not np.isin(self.labels, (UNLABELLED, *range(len(self.classes)))).all():
            raise ValueError("Labels must be a class's index, or UNLABELLED.")
        broken = np.flatnonzero(~np.isfinite(self.patches).all(axis=(1, 2, 3)))
        if broken.size:
            raise InputError(
                f"A patch of patient {self.patients[broken[0]]} holds values that are not numbers."
                " Check that patient's images, or leave the row out."
            )

    def trained_on(self) -> TrainedOn:
        """For a network that has seen them all. It keeps their ids in the data folder."""
        return TrainedOn.of((*self.patients, *self.other_ids), self.fingerprints)

    def __len__(self) -> int:
        return len(self.patches)

    @cached_property
    def labelled(self) -> NDArray[np.intp]:
        """The indices of the lesions that have a label."""
        return np.flatnonzero(self.labels != UNLABELLED)

    @cached_property
    def positive(self) -> NDArray[np.int64]:
        """(n,) 1 for the positive class, and 0 for all else."""
        return np.array(self.labels == len(self.classes) - 1, np.int64)

    @cached_property
    def patient_codes(self) -> NDArray[np.intp]:
        """(n,) a number from 0 for each patient. Borrowed ones come last, and so move no fold."""
        own = set(self.patients[: len(self) - self.borrowed])
        ordered = [*sorted(own), *sorted(set(self.patients) - own)]
        codes = {patient: code for code, patient in enumerate(ordered)}
        return np.array([codes[patient] for patient in self.patients], dtype=np.intp)
