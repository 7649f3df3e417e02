"""The out-of-fold results that a training run leaves in the model's folder."""

import zipfile
from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from lesionlens.engine.errors import ModelError
from lesionlens.engine.imaging import Floats
from lesionlens.engine.models.catalog import RESULTS_FILE
from lesionlens.engine.writing import replacing

__all__ = ["RESULTS_FILE", "OutOfFold"]

_VERSION = 1
_NAMED = ("margins", "baselines", "heads", "variants", "by_class", "clinical")


@dataclass(frozen=True, eq=False, kw_only=True)
class OutOfFold:
    """For the m labelled lesions. Nothing behind an entry was fitted on that lesion's patient.

    It holds no patient id, since the folder may be passed on.
    """

    rows: NDArray[np.intp]
    """(m,) each lesion's index in the patch set."""
    patients: NDArray[np.intp]
    """(m,) a number for each patient."""
    labels: NDArray[np.int64]
    """(m,) 1 for the positive class, and 0 for any other."""
    folds: NDArray[np.intp]
    """(repeats, m): the outer fold, from 0, that tested the lesion."""
    logits: Floats
    """(repeats, m, views, classes)."""
    distances: Floats
    """(repeats, m, 2): from the fold's training patches, in features and in intensities."""
    probability: Floats
    """(repeats, m): ClassTTA's calibrated probability of the positive class."""
    called_positive: NDArray[np.bool_]
    """(repeats, m): whether that reached its fold's threshold."""
    flagged: NDArray[np.bool_]
    """(repeats, m): whether it was past the reliability limits that the other folds set."""
    margins: Mapping[str, Floats]
    """(repeats, m) uncalibrated score differences, by `comparison.Contender.key`."""
    baselines: Mapping[str, Floats]
    """(repeats, m) scores of the plain baselines, by name."""
    heads: Mapping[str, Floats]
    """(repeats, m) scores of BYOL's three heads on the untouched view, by name."""
    variants: Mapping[str, Floats]
    """(repeats, m): `probability` on each of the patch set's variants."""
    by_class: Mapping[str, Floats]
    """(repeats, m, 2) for each of more than two classes: its probability, and its baseline's."""

    clinical: Mapping[str, Floats]
    """(repeats, m) probabilities, as `baselines.clinical_models` names them."""

    def write(self, folder: Path) -> None:
        arrays = {"version": np.array(_VERSION)}
        for field in fields(self):
            value = getattr(self, field.name)
            if field.name in _NAMED:
                arrays[f"{field.name}_names"] = np.array(list(value), dtype=str)
                value = np.array(list(value.values()))
            arrays[field.name] = value
        with replacing(folder / RESULTS_FILE) as draft:
            np.savez_compressed(draft, allow_pickle=False, **arrays)

    @classmethod
    def read(cls, folder: Path) -> Self:
        path = folder / RESULTS_FILE
        try:
            with np.load(path) as stored:
                # Earlier files lack the later of the named parts.
                lacking = (name + end for name in _NAMED for end in ("", "_names"))
                file: dict[str, Any] = {**dict.fromkeys(lacking, np.empty(0)), **stored}
                if file["version"] > _VERSION:
                    raise ModelError(f"{path} was written by a newer LesionLens. Update this one.")
                parts = {field.name: file[field.name] for field in fields(cls)}
                for name in _NAMED:
                    parts[name] = dict(zip(file[f"{name}_names"].tolist(), file[name], strict=True))
        except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
            raise ModelError(f"Cannot read the validation results in {path}: {error}") from error
        return cls(**parts)
