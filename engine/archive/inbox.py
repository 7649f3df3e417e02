"""Where a study arrives. It becomes a folder that can be opened only once all of it is there."""

import re
import shutil
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Self

from pydicom import Dataset

from lesionlens.engine.archive.errors import ArchiveError, ObjectError
from lesionlens.engine.archive.objects import check_whole, parsing
from lesionlens.engine.archive.query import ListedStudy, digest
from lesionlens.engine.archive.replies import printable, tags_of
from lesionlens.engine.errors import InputError, LesionLensError, LimitError, SaveError
from lesionlens.engine.imaging.limits import MAX_FILES, MAX_UNPACKED_BYTES
from lesionlens.engine.scratch import ScratchFolder, scratch
from lesionlens.engine.words import counted

_OWN_FILE = re.compile(r"[0-9a-f]{20}\.dcm|\.DS_Store|Thumbs\.db|desktop\.ini")
"""What a retrieve writes, and what a file manager leaves."""
NOTHING_KEPT = "Nothing was kept."


class Inbox:
    """Any thread may hand it objects. They lie in a private temporary folder until `deliver`."""

    def __init__(self, study: ListedStudy, target: Path) -> None:
        if target.exists() and not all(_OWN_FILE.fullmatch(p.name) for p in target.iterdir()):
            raise InputError(
                f"{target} holds other files beside an earlier copy of the study, and they would "
                "be lost. Move them, or choose another folder."
            )
        self.study, self._target = study, target
        self.taken = self.foreign = 0
        """How many objects were kept, repeats among them; and how many were not of this study."""
        self._names: set[str] = set()
        self._size_bytes = 0
        self._failure: LesionLensError | None = None
        self._lock = threading.Lock()
        self._is_open = True
        self._folder = ScratchFolder()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._is_open = False
            self._folder.remove()

    def __len__(self) -> int:
        return len(self._names)

    def take(self, dataset: Dataset, write: Callable[[Path], object]) -> bool:
        """Keep an object if it was asked for. What goes wrong is told by `check`."""
        with self._lock:
            if self._failure or not self._is_open:
                return False
            try:
                with parsing():
                    return self._take(dataset, write)
            except ObjectError:
                self._failure = ArchiveError(
                    f"An object of the study arrived damaged or cut short. {NOTHING_KEPT}"
                )
            except OSError as error:
                self._failure = SaveError(f"Cannot write to {self._folder.path}: {error.strerror}.")
            return False

    def check(self) -> None:
        if self._failure:
            raise self._failure

    def deliver(self) -> None:
        """Put the study in place of any earlier copy, if all that the archive listed has come."""
        with self._lock:
            self._is_open = False
        self.check()
        if not self._names or len(self) < (self.study.instances or 0):
            raise self.incomplete()
        target = self._target
        try:
            with scratch(target.parent) as draft, scratch(target.parent) as earlier:
                shutil.move(self._folder.path, draft)
                if target.exists():
                    target.rename(earlier)
                draft.rename(target)
        except OSError as error:
            raise SaveError(f"Cannot write {target}: {error.strerror or error}.") from error

    def incomplete(self, why: str = "") -> ArchiveError:
        listed = self.study.instances or 0
        count = f"{len(self):,} of {listed:,}" if listed > len(self) else f"{len(self):,}"
        foreign = f"It sent {counted(self.foreign, 'object')} of another patient or study."
        sentences = (why, foreign * bool(self.foreign), NOTHING_KEPT)
        return ArchiveError(
            f"The study is incomplete: the archive delivered {count} of its objects. "
            + " ".join(filter(None, sentences))
        )

    def _take(self, dataset: Dataset, write: Callable[[Path], object]) -> bool:
        tags, patient_id = tags_of(dataset), self.study.patient.id
        is_own = not patient_id or printable(tags.text("PatientID")) == patient_id
        if tags.text("StudyInstanceUID") != self.study.uid or not is_own:
            self.foreign += 1
            return False
        check_whole(dataset)
        path = self._folder.path / f"{digest(tags.text('SOPInstanceUID'))}.dcm"
        write(path)
        self._names.add(path.name)
        self.taken += 1
        self._size_bytes += path.stat().st_size
        if self.taken > MAX_FILES or self._size_bytes > MAX_UNPACKED_BYTES:
            self._failure = LimitError(
                f"The study is past the limit of {MAX_FILES:,} objects or "
                f"{MAX_UNPACKED_BYTES / 1e9:g} GB. {NOTHING_KEPT}"
            )
        return True
