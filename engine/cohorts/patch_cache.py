"""Cuts a cohort's patches, and keeps them for the next run."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from lesionlens.engine.cohorts.cohort import Row
from lesionlens.engine.cohorts.row_cache import RowWork, each_row
from lesionlens.engine.imaging import Exam, Role
from lesionlens.engine.lesions.lesion import Lesion
from lesionlens.engine.lesions.measurements import measure
from lesionlens.engine.lesions.outline import outline
from lesionlens.engine.models.classifier.patches import cut_patch
from lesionlens.engine.models.classifier.recipe import PatchRecipe
from lesionlens.engine.progress import Progress, silent


@dataclass(frozen=True, eq=False)
class Cut:
    patch: NDArray[np.float32]
    """(channels, rows, columns)"""
    volume_ml: float
    doubts: tuple[str, ...]
    """The recipe's assumptions that the lesion breaks."""
    phantom: bool
    fingerprint: str
    """Of its images."""
    header_id: str = ""
    """The patient's id in them."""
    outline_warning: str = ""
    """Why the outline that shaped the patch may be wrong."""
    suv_max: float = math.nan
    """By body weight, whether or not the patch shows the PET."""


def cut_rows(
    rows: Sequence[Row], recipe: PatchRecipe, progress: Progress = silent, *, clicked: bool = False
) -> list[Cut | str]:
    """Each row's patch, or the reason why it has none.

    With `clicked`, a lesion is outlined by one click at its deepest point, whatever its mask.
    """
    work = RowWork(
        stage="Cutting patches with one-click outlines" if clicked else "Cutting patches",
        place="patches/{}.npz",
        settings=f"{recipe.model_dump_json()} {clicked}",
        compute=partial(_cut, recipe=recipe, clicked=clicked),
        read=_read,
        write=lambda path, cut: np.savez(path, **vars(cut)),
    )
    return each_row(rows, work, progress)


def _cut(exam: Exam, lesion: Lesion, *, recipe: PatchRecipe, clicked: bool) -> Cut:
    if clicked:
        lesion = outline(exam, lesion.point_mm)
    patch = cut_patch(exam, lesion, recipe)
    return Cut(
        patch=patch.data,
        volume_ml=lesion.mask.volume_ml if lesion.mask else math.nan,
        doubts=patch.doubts,
        phantom=exam.phantom,
        fingerprint=exam.reference.fingerprint,
        header_id=exam.identity.patient.id,
        outline_warning=" ".join(lesion.warnings) if recipe.needs_outline else "",
        suv_max=_suv_max(exam, lesion),
    )


def _suv_max(exam: Exam, lesion: Lesion) -> float:
    if Role.SUV not in exam.volumes or lesion.mask is None or lesion.mask.is_empty:
        return math.nan
    uptake = measure(exam, lesion).values.get(Role.SUV)
    return uptake.max / exam.suv_per_bw if uptake else math.nan


def _read(path: Path) -> Cut:
    with path.open("rb") as stream, np.load(stream) as file:
        return Cut(
            patch=file["patch"],
            volume_ml=float(file["volume_ml"]),
            doubts=tuple(file["doubts"].tolist()),
            phantom=bool(file["phantom"]),
            fingerprint=str(file["fingerprint"]),
            header_id=str(file["header_id"]),
            outline_warning=str(file["outline_warning"]),
            suv_max=float(file["suv_max"]),
        )
