"""The copies of archives' studies that the window reads: where they lie, and for how long."""

from __future__ import annotations

import os
import time
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from lesionlens.engine.archive.node import Node
from lesionlens.engine.archive.query import ListedStudy, digest
from lesionlens.engine.folders import cache_folder
from lesionlens.engine.progress import Progress
from lesionlens.engine.scratch import scratch

if TYPE_CHECKING:
    from lesionlens.engine.imaging.sources import Listing

KEPT_DAYS = 7
MOST_KEPT = 30


@dataclass(frozen=True)
class ArchivedStudy:
    """A `StudySource`. It asks the archive unless a copy has as many objects as were listed."""

    node: Node
    listed: ListedStudy

    @property
    def path(self) -> Path:
        return copies_folder() / digest(self.node.address) / self.listed.folder_name

    def fetch(self, progress: Progress) -> Listing:
        from lesionlens.engine.archive.client import retrieve
        from lesionlens.engine.imaging.sources import list_folder

        listed, path = self.listed, self.path
        if sum(1 for _ in path.glob("*.dcm")) != listed.instances:
            copies_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
            retrieve(self.node, listed.uid, path.parent, progress, patient_id=listed.patient.id)
        os.utime(path)
        return list_folder(path, progress)


def copies_folder() -> Path:
    return cache_folder() / "retrieved"


def remove_copies(*, keep: Collection[Path] = (), only_old: bool = False) -> int:
    """How many went. An old one was not opened for `KEPT_DAYS`, or is past the `MOST_KEPT`."""
    used_s = {path: path.stat().st_mtime for path in copies_folder().glob("*/study-*")}
    latest = sorted(used_s, key=used_s.__getitem__, reverse=True)[: MOST_KEPT * only_old]
    fresh = {path for path in latest if time.time() - used_s[path] < KEPT_DAYS * 86400}
    doomed = used_s.keys() - fresh - set(keep)
    for path in doomed:
        with scratch(path.parent) as aside:  # so that no half of a study is ever left in its place
            path.rename(aside)
    return len(doomed)
