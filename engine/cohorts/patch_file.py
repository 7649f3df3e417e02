"""A cohort whose patches were cut beforehand, as the public PROSTATEx cohort's were."""

import zipfile
import zlib
from pathlib import Path

import numpy as np

from lesionlens.engine.cohorts.cohort import Row
from lesionlens.engine.cohorts.labels import AGGRESSIVENESS, SIGNIFICANCE, Task
from lesionlens.engine.cohorts.patch_cache import Cut
from lesionlens.engine.errors import InputError, LimitError
from lesionlens.engine.imaging.volume import fingerprint_of
from lesionlens.engine.models.classifier.recipe import PROSTATEX, Channel, PatchRecipe

_MAX_BYTES = 4 * 2**30
_LEAST_BLANKED_PX = 20
_SHAPE = (len(PROSTATEX.channels), PROSTATEX.size_px, PROSTATEX.size_px)


def read_patch_file(
    path: Path, task: Task, recipe: PatchRecipe
) -> tuple[tuple[Row, ...], list[Cut | str]]:
    """The rows, labelled for the task, and their patches with the recipe's channels."""
    kept = [index for each in recipe.channels if (index := _plane_for(each)) is not None]
    if (
        task not in (SIGNIFICANCE, AGGRESSIVENESS)
        or recipe.size_px != PROSTATEX.size_px
        or len(kept) < len(recipe.channels)
    ):
        raise InputError(
            f"{path} holds prostate patches that were cut by the recipe {PROSTATEX.name}, with "
            f"their grades. It cannot serve the recipe {recipe.name} with the classes "
            f"“{task.classes[0]}” and “{task.classes[1]}”."
        )
    label_name = "significant" if task == SIGNIFICANCE else "grade_group"
    patches, columns = _read(path, ("patient", label_name))
    patients, labels = columns.pop("patient"), columns.pop(label_name)
    columns.pop("significant", None)
    rows = tuple(
        Row(
            place=f"patch {index + 1}",
            number=index + 1,
            patient=patient,
            label=labels[index] if task == SIGNIFICANCE else f"GG{labels[index]}",
            columns={name: texts[index] for name, texts in columns.items()},
        )
        for index, patient in enumerate(patients)
    )
    return rows, [
        Cut(_levelled(patch[kept], recipe), np.nan, (), False, fingerprint_of(patch))
        if np.all((patch >= 0) & (patch <= 1))
        else "Its values are not all from 0 to 1."
        for patch in patches
    ]


def _levelled(patch: np.ndarray, recipe: PatchRecipe) -> np.ndarray:
    """As if its study had the typical share of blanked background, which lifts every rank."""
    for plane, channel in zip(patch, recipe.channels, strict=True):
        own = plane.min()
        if channel.ranks and own < 1 and np.count_nonzero(plane == own) >= _LEAST_BLANKED_PX:
            typical = channel.ranks.knots[0][1]
            plane[:] = typical + (plane - own) * (1 - typical) / (1 - own)
    return patch


def _plane_for(channel: Channel) -> int | None:
    """The file holds ranks: the typical ones of today's recipe, or an older card's equalised."""
    for index, own in enumerate(PROSTATEX.channels):
        is_alike = (channel.role, channel.pixel_mm) == (own.role, own.pixel_mm)
        if is_alike and (channel.scaling == "equalised" or channel.ranks == own.ranks):
            return index
    return None


def _read(path: Path, required: tuple[str, ...]) -> tuple[np.ndarray, dict[str, list[str]]]:
    """The patches, and as text every array that has one value for each."""
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(part.file_size for part in archive.infolist()) > _MAX_BYTES:
                raise LimitError(f"{path} unpacks to more than {_MAX_BYTES // 2**30} GB.")
        with np.load(path) as file:
            patches = file["patches"].astype(np.float32)
            arrays = {name: file[name] for name in file.files if name != "patches"}
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"Cannot read patches from {path}: {error}") from error
    if patches.shape[1:] != _SHAPE or not len(patches):
        raise InputError(f"{path} has patches of shape {patches.shape}, not (n, *{_SHAPE}).")
    columns = {
        name: [f"{value:g}" if isinstance(value, float) else str(value) for value in array.tolist()]
        for name, array in arrays.items()
        if array.shape == (len(patches),)
    }
    if missing := [name for name in required if name not in columns]:
        raise InputError(f"{path} needs an array “{missing[0]}” with one value for each patch.")
    return patches, columns
