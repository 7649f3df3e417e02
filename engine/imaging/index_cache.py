"""Remembers what a folder's scan found, for as long as not one of its files has changed.

An entry holds geometry, UIDs, dates and descriptions. It holds no path, and nothing of the patient
(name, id, birth date, sex, weight, height, dose): those are read again from one file each.
"""

import hashlib
import io
import os
import pickle
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from lesionlens.engine import doubts
from lesionlens.engine.errors import SaveError
from lesionlens.engine.folders import cache_folder
from lesionlens.engine.imaging import geometry, roles, study
from lesionlens.engine.imaging.dicom.facts import read_patient, read_pet_header
from lesionlens.engine.imaging.identity import Patient
from lesionlens.engine.imaging.pet import header
from lesionlens.engine.imaging.pet.header import PetHeader
from lesionlens.engine.imaging.sources import Listing
from lesionlens.engine.imaging.study import Scan
from lesionlens.engine.writing import replacing

_MOST_ENTRIES = 200
_LONGEST_UNUSED_S = 30 * 86_400
_CLASSES = {
    (module.__name__, name): value
    for module in (doubts, geometry, header, roles, study)
    for name, value in vars(module).items()
    if isinstance(value, type) and value.__module__ == module.__name__
}
"""All that an entry can make: plain values, so that loading one cannot run anything."""


def recall(root: Path, listing: Listing) -> Scan | None:
    entry = _entry(root)
    try:
        content = entry.read_bytes()
        if content[:32] != _seal(listing, content[32:]):
            return None
        found = _Reader(content[32:], [root, *listing.files]).load()
    except Exception:  # whatever is wrong with an entry, the folder itself can be scanned
        return None
    with suppress(OSError):
        os.utime(entry)
    return found if isinstance(found, Scan) else None


def remember(
    root: Path,
    listing: Listing,
    listed_ns: int,
    scan: Scan,
    personal: Sequence[tuple[Patient | PetHeader, Path]],
) -> None:
    """`personal` names the file that each patient and PET header was read from."""
    if any(_may_change_unseen(status, listed_ns) for status in listing.files.values()):
        return
    content = io.BytesIO()
    _Writer(content, [str(root), *listing.files], personal).dump(scan)
    entry = _entry(root)
    with suppress(OSError, SaveError):
        entry.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with replacing(entry) as draft:
            draft.write_bytes(_seal(listing, content.getvalue()) + content.getvalue())
        _prune(entry.parent)


def _entry(root: Path) -> Path:
    return cache_folder() / "scans" / hashlib.sha256(os.fsencode(root)).hexdigest()[:32]


def _seal(listing: Listing, content: bytes) -> bytes:
    """Changes with the entry, with any file's name, size or times, and with this program."""
    files = [(s.st_size, s.st_mtime_ns, s.st_ctime_ns, s.st_ino) for s in listing.files.values()]
    names = os.fsencode("\0".join(listing.files))
    return hashlib.sha256(b"%r%b%r%b" % (_program(), names, files, content)).digest()


@cache
def _program() -> list[int]:
    """When the rules of a scan were last changed. A packaged program has no source files."""
    here = Path(__file__).parent
    sources = sorted(here.rglob("*.py")) or [Path(sys.executable)]
    return [path.stat().st_mtime_ns for path in sources]


def _may_change_unseen(status: os.stat_result, listed_ns: int) -> bool:
    """A second write within one tick of the file system's clock leaves the times as they are."""
    tick_ns = 2 * 10**9 if status.st_ctime_ns % 10**7 == 0 else 2 * 10**7
    return abs(listed_ns - status.st_ctime_ns) < tick_ns


def _prune(folder: Path) -> None:
    used = sorted(((path.stat().st_mtime, path) for path in folder.iterdir()), reverse=True)
    for rank, (used_s, path) in enumerate(used):
        if rank >= _MOST_ENTRIES or time.time() - used_s > _LONGEST_UNUSED_S:
            path.unlink()


class _Writer(pickle.Pickler):
    """Writes a path as its place in the listing, and a person's data as the file that has it."""

    def __init__(
        self,
        file: io.BytesIO,
        paths: Sequence[str],
        personal: Sequence[tuple[Patient | PetHeader, Path]],
    ) -> None:
        super().__init__(file)
        self._places = {path: n for n, path in enumerate(paths)}
        self._sources = {id(value): self._places[str(path)] for value, path in personal}

    def persistent_id(self, value: object) -> int | tuple[bool, int] | None:
        if isinstance(value, Path):
            return self._places[str(value)]
        source = self._sources.get(id(value))
        return None if source is None else (isinstance(value, Patient), source)


class _Reader(pickle.Unpickler):
    def __init__(self, content: bytes, paths: Sequence[Path | str]) -> None:
        super().__init__(io.BytesIO(content))
        self._paths = paths

    def find_class(self, module: str, name: str) -> type:
        return _CLASSES[module, name]

    def persistent_load(self, key: int | tuple[bool, int]) -> Path | Patient | PetHeader:
        if isinstance(key, int):
            return Path(self._paths[key])
        is_patient, place = key
        return (read_patient if is_patient else read_pet_header)(Path(self._paths[place]))
