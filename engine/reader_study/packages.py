"""Unpacking a reader's package into the data folder."""

import hashlib
import re
import shutil
import zipfile
import zlib
from pathlib import Path, PurePosixPath

from lesionlens.engine.errors import InputError, LimitError, SaveError
from lesionlens.engine.folders import data_folder
from lesionlens.engine.progress import Progress, silent
from lesionlens.engine.reader_study.copies import with_readings_of
from lesionlens.engine.reader_study.file_kinds import COPY_NAME
from lesionlens.engine.reader_study.study import ReaderCopy
from lesionlens.engine.reader_study.study_file import LARGEST_MB, load_copy, save
from lesionlens.engine.scratch import scratch

IMAGES, MODELS = "images", "model"
MAX_ENTRIES = 2_000_000
MAX_RATIO = 100
"""Unpacked size over packed, beyond the first gigabyte. Images pack two to five times."""
_PART = r"(?!(?:con|prn|aux|nul|com\d|lpt\d)\b(?!-))[\w-]+(?:\.\w+)?"
_ENTRY = re.compile(rf"(?:{IMAGES}|{MODELS})(?:/{_PART}){{2,3}}", re.IGNORECASE)
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError)


def unpack(path: Path, progress: Progress = silent) -> Path:
    """The reader's copy, ready to read. What they have read of this study before is kept."""
    if path.is_dir():
        return path / COPY_NAME
    try:
        with zipfile.ZipFile(path) as archive, scratch(packages_folder()) as draft:
            entries = _checked_entries(archive, path)
            packages_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
            draft.mkdir(mode=0o700)
            _extract(archive, archive.getinfo(COPY_NAME), draft)
            copy = _checked_copy(draft, path)
            home = _home_of(copy)
            if (home / COPY_NAME).exists():
                earlier = load_copy(home / COPY_NAME)
                if earlier.package == copy.package and (home / IMAGES).is_dir():
                    return home / COPY_NAME
                copy = with_readings_of(copy, earlier)
            _check_room(entries, path)
            for done, entry in enumerate(entries):
                progress("Unpacking the cases", done, len(entries))
                _extract(archive, entry, draft)
            remove_images(home / COPY_NAME)
            save(copy.model_copy(update={"images": str(home / IMAGES)}), home / COPY_NAME)
            # The images come last: while they are absent, the package counts as not unpacked.
            for name in (name for name in (MODELS, IMAGES) if (draft / name).exists()):
                (draft / name).rename(home / name)
    except _DAMAGE as error:
        raise InputError(f"{path} is damaged or incomplete. Ask for it again.") from error
    except OSError as error:
        raise SaveError(f"Cannot unpack {path}: {error.strerror}.") from error
    return home / COPY_NAME


def packages_folder() -> Path:
    return data_folder().resolve() / "reader packages"


def holds_images(copy_path: Path) -> bool:
    """Whether the copy lies with images that `unpack` put there."""
    folder = copy_path.resolve().parent
    return folder.parent == packages_folder() and (folder / IMAGES).is_dir()


def remove_images(copy_path: Path) -> None:
    """And the model, of an unpacked package. The readings stay."""
    folder = copy_path.resolve().parent
    for name in (IMAGES, MODELS) if folder.parent == packages_folder() else ():
        try:
            if (folder / name).exists():
                shutil.rmtree(folder / name)
        except OSError as error:
            raise SaveError(f"Cannot remove {folder / name}: {error.strerror}.") from error


def _home_of(copy: ReaderCopy) -> Path:
    whose = ascii((copy.lock.fingerprint, copy.lock.at.timestamp(), copy.reader))
    return packages_folder() / hashlib.sha256(whose.encode()).hexdigest()[:16]


def _checked_entries(archive: zipfile.ZipFile, path: Path) -> list[zipfile.ZipInfo]:
    """Those of the images and the model. No entry is read past the size that it declares."""
    files = [entry for entry in archive.infolist() if not entry.is_dir()]
    most_bytes = max(10**9, MAX_RATIO * path.stat().st_size)
    is_oversized = len(files) > MAX_ENTRIES or sum(each.file_size for each in files) > most_bytes
    if is_oversized or archive.getinfo(COPY_NAME).file_size > LARGEST_MB * 2**20:
        raise LimitError(
            f"{path} would unpack to more than a package can: {MAX_ENTRIES:,} files, "
            f"{MAX_RATIO} times its own size, and a copy of {LARGEST_MB} MB."
        )
    if any(each.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for each in files):
        raise InputError(f"{path} was packed again by another program. Open the original.")
    entries = [each for each in files if each.filename not in (COPY_NAME, "README.txt")]
    for entry in (each for each in entries if not _ENTRY.fullmatch(each.filename)):
        raise InputError(f"{path} holds {entry.filename[:80]!r}, which is no part of a package.")
    return entries


def _checked_copy(folder: Path, path: Path) -> ReaderCopy:
    """It may name nothing outside the package."""
    copy = load_copy(folder / COPY_NAME)
    places = [PurePosixPath(IMAGES, case.path) for case in copy.cases]
    places += [PurePosixPath(copy.plan.model.folder)] if copy.plan.model else []
    if copy.package is None or not all(_ENTRY.fullmatch(f"{place}/file") for place in places):
        raise InputError(f"{path} is no reader's package: its copy names files that lie elsewhere.")
    return copy


def _check_room(entries: list[zipfile.ZipInfo], path: Path) -> None:
    needed, free = sum(e.file_size for e in entries), shutil.disk_usage(packages_folder()).free
    if needed > free:
        raise LimitError(
            f"{path} needs {needed / 1e9:.1f} GB in {packages_folder()}, where "
            f"{free / 1e9:.1f} GB are free."
        )


def _extract(archive: zipfile.ZipFile, entry: zipfile.ZipInfo, folder: Path) -> None:
    target = folder / entry.filename
    target.parent.mkdir(parents=True, exist_ok=True)
    with archive.open(entry) as packed, target.open("xb") as plain:
        shutil.copyfileobj(packed, plain)
