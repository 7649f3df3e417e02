"""Where a study's files come from: a folder, a zip, a file, or any other `StudySource`."""

from __future__ import annotations

import errno
import lzma
import os
import shutil
import stat
import zipfile
import zlib
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from lesionlens.engine.errors import InputError
from lesionlens.engine.imaging.files.formats import image_suffix
from lesionlens.engine.imaging.files.names import is_mask
from lesionlens.engine.imaging.files.studies import masks_beside
from lesionlens.engine.imaging.limits import check_files, check_unpacked
from lesionlens.engine.imaging.study import Skipped
from lesionlens.engine.progress import Progress
from lesionlens.engine.scratch import ScratchFolder, sweep

_DAMAGE = (NotImplementedError, zipfile.BadZipFile, zlib.error, lzma.LZMAError)


@dataclass
class Listing:
    files: dict[str, os.stat_result] = field(default_factory=dict)
    """By path, in the same order for the same files."""
    skipped: list[Skipped] = field(default_factory=list)
    temporary: ScratchFolder | None = None
    """The folder that holds them, where they are copies. It lives for as long as their studies."""


class StudySource(Protocol):
    @property
    def path(self) -> Path:
        """What messages call it, and what opens it again."""

    def fetch(self, progress: Progress) -> Listing:
        """Its files, on this computer's disk."""


@dataclass(frozen=True)
class Folder:
    path: Path

    def fetch(self, progress: Progress) -> Listing:
        return list_folder(self.path, progress)


@dataclass(frozen=True)
class Zip:
    path: Path

    def fetch(self, progress: Progress) -> Listing:
        folder, left_behind = _unpack(self.path, progress)
        return Listing(list_folder(folder.path, progress).files, left_behind, folder)


@dataclass(frozen=True)
class File:
    """With the masks beside it that are named for its case."""

    path: Path

    def fetch(self, progress: Progress) -> Listing:
        is_image = image_suffix(self.path) and not is_mask(self.path)
        paths = [self.path, *(masks_beside(self.path) if is_image else ())]
        return Listing({str(path): path.stat() for path in paths if path.exists()})


def source_at(place: Path | str) -> StudySource:
    path = Path(place).expanduser().absolute()
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    if path.is_dir():
        return Folder(path)
    if is_disc_index(path):
        # Such an index is often damaged or out of date, and the files say all that it does.
        return Folder(path.parent)
    if not path.is_file():
        raise InputError(f"{path} is neither a file nor a folder.")
    with path.open("rb") as file:  # downloads from an archive often have no extension
        is_zip = path.suffix.lower() == ".zip" or file.read(4) == b"PK\x03\x04"
    return Zip(path) if is_zip else File(path)


def is_disc_index(path: Path) -> bool:
    return path.name.upper().rstrip(".;1") == "DICOMDIR"  # as some systems name files on a disc


def list_folder(root: Path, progress: Progress) -> Listing:
    """Every regular file at any depth. Links are followed, but no folder is entered twice."""
    listing = Listing()
    entered = {os.path.realpath(root)}
    folders = [str(root)]
    while folders:
        progress("Listing files", len(listing.files), 0)
        for entry in _entries(folders.pop(), listing, str(root)):
            try:
                status = entry.stat()
            except OSError as error:
                listing.skipped.append(_unreadable(entry.path, error))
                continue
            if stat.S_ISREG(status.st_mode):
                listing.files[entry.path] = status
            elif stat.S_ISDIR(status.st_mode):
                real = os.path.realpath(entry.path)
                folders += [] if real in entered else [entry.path]
                entered.add(real)
    return listing


def _entries(folder: str, listing: Listing, root: str) -> list[os.DirEntry[str]]:
    entries = []
    files = len(listing.files)
    try:
        with os.scandir(folder) as found:
            for entry in found:
                entries.append(entry)
                with suppress(OSError):  # a link to itself, which the caller reports
                    files += not entry.is_dir()
                check_files(files, root)
    except OSError as error:
        listing.skipped.append(_unreadable(folder, error))
    return sorted(entries, key=lambda entry: entry.name)


def _unreadable(path: str, error: OSError) -> Skipped:
    return Skipped(Path(path), f"It cannot be read: {error.strerror}.", may_pass=True)


def _unpack(path: Path, progress: Progress) -> tuple[ScratchFolder, list[Skipped]]:
    """A private folder with a zip's files, deleted with the object; and what stayed behind."""
    try:
        archive = zipfile.ZipFile(path)
    except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
        raise InputError(f"{path} is a damaged or incomplete zip. Copy it again.") from error
    with archive:
        members = [member for member in archive.infolist() if not member.is_dir()]
        check_files(len(members), str(path))
        # A member is never read past the size that it declares, so the sum is a true bound.
        check_unpacked(sum(member.file_size for member in members), str(path))
        sweep()
        folder = ScratchFolder()
        skipped = []
        for done, member in enumerate(members):
            progress("Unpacking", done, len(members))
            if reason := _extract(archive, member, folder.path, done):
                skipped.append(Skipped(Path(f"{path}/{member.filename}"), reason))
    return folder, skipped


def _extract(archive: zipfile.ZipFile, member: zipfile.ZipInfo, folder: Path, number: int) -> str:
    """Why it could not be done, or nothing."""
    if member.flag_bits & 1:
        return "It is locked with a password. Unpack the zip yourself, and open the folder."
    parts = [p for p in member.filename.replace("\\", "/").split("/") if p.strip(". ")]
    target = Path(folder, *(part.replace(":", "_") for part in parts or ["unnamed"]))
    try:
        if target.exists():
            target = target.with_name(f"{number}-{target.name}")
        target.parent.mkdir(parents=True, exist_ok=True)
        with archive.open(member) as packed, target.open("xb") as unpacked:
            shutil.copyfileobj(packed, unpacked)
    except (OSError, EOFError, *_DAMAGE) as error:
        if isinstance(error, OSError) and error.errno == errno.ENOSPC:
            raise InputError(f"There is no room in {folder} to unpack the zip.") from error
        with suppress(OSError):
            target.unlink()
        return "It is damaged, or packed in a way that cannot be unpacked."
    return ""
