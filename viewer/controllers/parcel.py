"""One report on its way to an archive."""

from dataclasses import dataclass, field
from pathlib import Path

from lesionlens.engine.archive.errors import ArchiveError
from lesionlens.engine.archive.node import Node
from lesionlens.engine.errors import InputError
from lesionlens.engine.exports.case import ExportedCase
from lesionlens.engine.imaging import Study
from lesionlens.engine.progress import Progress
from lesionlens.engine.scratch import ScratchFolder
from lesionlens.viewer.controllers.exporting import export_work
from lesionlens.viewer.worklist import Case


@dataclass(eq=False)
class Parcel:
    """Its files are exported once, so that a second try sends only what the first did not."""

    report: ExportedCase
    node: Node
    case: Case | None
    """Its line of the worklist, unless it goes to another archive than that line's."""
    receipt: str
    """What to note once it has arrived, if anything."""
    _folder: ScratchFolder | None = field(default=None, init=False)
    _unsent: list[Path] = field(default_factory=list, init=False)
    _count: int = field(default=0, init=False)

    @property
    def study(self) -> Study:
        return self.report.study

    def repeats(self, other: "Parcel") -> bool:
        mine, theirs = ((p.study.long_key, p.node, p.report.findings) for p in (self, other))
        return mine == theirs

    def send(self, progress: Progress) -> int:
        """How many objects it had. The refusal names each one that failed."""
        from lesionlens.engine.archive.client import send

        if self._folder is None:
            folder = ScratchFolder()
            exported = export_work(self.report, folder.path, progress)
            self._unsent = [path for path in exported.files if path.suffix == ".dcm"]
            if not self._unsent:
                raise InputError(" ".join(exported.notes))
            self._folder, self._count = folder, len(self._unsent)
        failed = send(self.node, self._unsent, progress).failed
        self._unsent = [each.path for each in failed]
        if failed:
            raise ArchiveError("\n".join(f"{path.name}: {reason}" for path, reason in failed))
        self._folder.remove()
        return self._count
