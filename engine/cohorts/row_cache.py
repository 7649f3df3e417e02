"""Does a piece of work on each row of a cohort, several studies at a time, and keeps the results.

A run that was stopped therefore resumes, and one on changed files redoes only their rows.
"""

import functools
import hashlib
import zipfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Generic, TypeVar

from lesionlens.engine.cohorts.cohort import Images, Row
from lesionlens.engine.cohorts.opening import RowOpener
from lesionlens.engine.cohorts.parallel import by_study
from lesionlens.engine.errors import LesionLensError, SaveError
from lesionlens.engine.folders import cache_folder
from lesionlens.engine.imaging import Exam
from lesionlens.engine.imaging.scanning import files_behind
from lesionlens.engine.lesions.lesion import Lesion
from lesionlens.engine.progress import Progress
from lesionlens.engine.writing import replacing

_DAMAGED = (OSError, ValueError, TypeError, KeyError, EOFError, zipfile.BadZipFile)

_Result = TypeVar("_Result")


@dataclass(frozen=True, kw_only=True)
class RowWork(Generic[_Result]):
    stage: str
    """What the progress calls it."""
    place: str
    """In the cache, with {} for a row's key: "patches/{}.npz"."""
    settings: str
    """All that decides a result, beside the row."""
    compute: Callable[[Exam, Lesion], _Result]
    read: Callable[[Path], _Result]
    write: Callable[[Path, _Result], object]


def each_row(
    rows: Sequence[Row], work: RowWork[_Result], progress: Progress
) -> list[_Result | str]:
    """Each row's result, or the reason why it has none."""
    how = f"{version('lesionlens')} {work.settings}"
    stamp_of = functools.cache(_stamp)  # many studies may share one folder

    def of_study(own: Sequence[Row]) -> list[_Result | str]:
        opener, stamp = RowOpener(), _images_stamp(own[0].images, stamp_of)
        return [_cached(row, opener, work, f"{how} {stamp}") for row in own]

    return by_study(rows, of_study, work.stage, progress)


def _cached(row: Row, opener: RowOpener, work: RowWork[_Result], stamp: str) -> _Result | str:
    if row.problem:
        return row.problem
    path = cache_folder() / work.place.format(_key(row, stamp))
    with suppress(*_DAMAGED):
        return work.read(path)
    try:
        result = work.compute(*opener.open(row))
    except (LesionLensError, OSError) as error:
        return str(error)
    # A full disk only makes the next run slower.
    with suppress(SaveError), replacing(path) as draft:
        work.write(draft, result)
    return result


def _key(row: Row, stamp: str) -> str:
    digest = hashlib.sha256(repr((stamp, row.point_mm, row.segment, _stamp(row.mask))).encode())
    if row.lesion:
        digest.update(repr(row.lesion.point_mm).encode())
    for mask in (row.lesion and row.lesion.mask, row.gland):
        digest.update(repr(mask.grid).encode() + mask.data.tobytes() if mask else b"none")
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
