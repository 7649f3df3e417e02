"""Cuts a cohort's patches, several studies at a time, and keeps them for the next run."""

import functools
import hashlib
import os
import zipfile
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from lesionlens.engine.cohorts.cohort import Images, Row
from lesionlens.engine.cohorts.opening import RowOpener
from lesionlens.engine.errors import LesionLensError, SaveError
from lesionlens.engine.folders import cache_folder
from lesionlens.engine.imaging.scanning import files_behind
from lesionlens.engine.lesions.outline import outline
from lesionlens.engine.models.classifier.patches import cut_patch
from lesionlens.engine.models.classifier.recipe import PatchRecipe
from lesionlens.engine.progress import Progress, silent
from lesionlens.engine.writing import replacing

_MOST_WORKERS = 4  # each holds a whole study in memory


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


def cut_rows(
    rows: Sequence[Row], recipe: PatchRecipe, progress: Progress = silent, *, clicked: bool = False
) -> list[Cut | str]:
    """Each row's patch, or the reason why it has none.

    With `clicked`, a lesion is outlined by one click at its deepest point, whatever its mask.
    """
    by_study = defaultdict(list)
    for index, row in enumerate(rows):
        by_study[repr(row.images)].append(index)
    how = f"{version('lesionlens')} {recipe.model_dump_json()} {clicked}"

    stamp_of = functools.cache(_stamp)  # many studies may share one folder

    def cut_study(indices: Sequence[int]) -> dict[int, Cut | str]:
        opener, stamp = RowOpener(), _images_stamp(rows[indices[0]].images, stamp_of)
        return {
            index: _cached_cut(rows[index], opener, recipe, f"{how} {stamp}", clicked=clicked)
            for index in indices
        }

    cuts: dict[int, Cut | str] = {}
    stage = "Cutting patches with one-click outlines" if clicked else "Cutting patches"
    progress(stage, 0, len(rows))
    pool = ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_WORKERS))
    try:
        for done in as_completed([pool.submit(cut_study, each) for each in by_study.values()]):
            cuts.update(done.result())
            progress(stage, len(cuts), len(rows))
    finally:
        pool.shutdown(cancel_futures=True)
    return [cuts[index] for index in range(len(rows))]


def _cached_cut(
    row: Row, opener: RowOpener, recipe: PatchRecipe, stamp: str, *, clicked: bool
) -> Cut | str:
    if row.problem:
        return row.problem
    path = cache_folder() / "patches" / f"{_key(row, stamp)}.npz"
    with (
        suppress(OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile),
        np.load(path) as file,
    ):
        return Cut(
            file["patch"],
            float(file["volume_ml"]),
            tuple(file["doubts"].tolist()),
            bool(file["phantom"]),
            str(file["fingerprint"]),
            str(file["header_id"]),
            str(file["outline_warning"]),
        )
    try:
        exam, lesion = opener.open(row)
        if clicked:
            lesion = outline(exam, lesion.point_mm)
        patch = cut_patch(exam, lesion, recipe)
    except (LesionLensError, OSError) as error:
        return str(error)
    volume_ml = lesion.mask.volume_ml if lesion.mask else np.nan
    warning = " ".join(lesion.warnings) if recipe.needs_outline else ""
    whose = exam.reference.fingerprint, exam.identity.patient.id
    cut = Cut(patch.data, volume_ml, patch.doubts, exam.phantom, *whose, warning)
    # A full disk only makes the next run slower.
    with suppress(SaveError), replacing(path) as draft:
        np.savez(draft, **vars(cut))
    return cut


def _key(row: Row, stamp: str) -> str:
    digest = hashlib.sha256(repr((stamp, row.point_mm, row.segment, _stamp(row.mask))).encode())
    if lesion := row.lesion:
        digest.update(repr((lesion.point_mm, lesion.mask and lesion.mask.grid)).encode())
        digest.update(lesion.mask.data.tobytes() if lesion.mask else b"")
    return digest.hexdigest()[:32]


def _images_stamp(images: Images, stamp_of: Callable[[Path | None], str]) -> str:
    return repr((images, [stamp_of(path) for path in (images.study, *images.files.values())]))


def _stamp(path: Path | None) -> str:
    """What changes whenever any file does that opening this path would read."""
    stamps = []
    # Reading the images will say what is wrong with them.
    with suppress(OSError, LesionLensError):
        for file in files_behind(path) if path else ():
            status = file.stat()
            stamps.append(
                (str(file), status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
            )
    return hashlib.sha256(ascii(stamps).encode()).hexdigest()
