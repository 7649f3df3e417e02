"""Query, retrieve and send, by whichever protocol a node speaks."""

from collections.abc import Callable, Collection, Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Protocol

from pydicom import Dataset, uid

from lesionlens.engine.archive.errors import ArchiveError, ObjectError
from lesionlens.engine.archive.inbox import Inbox
from lesionlens.engine.archive.node import Node
from lesionlens.engine.archive.objects import Kind, is_dicom, read_kind, read_object
from lesionlens.engine.archive.query import ListedStudy, Matches, Query
from lesionlens.engine.archive.replies import Replies
from lesionlens.engine.archive.waiting import Waiting
from lesionlens.engine.errors import AmbiguousError, InputError, SaveError
from lesionlens.engine.imaging.sources import File, Listing, source_at
from lesionlens.engine.progress import Progress, silent


class _Protocol(Protocol):
    """What `dimse` and `web` both are."""

    def find(self, node: Node, replies: Replies, waiting: Waiting) -> None: ...

    def retrieve(self, node: Node, inbox: Inbox, waiting: Waiting) -> None: ...

    def storing(
        self, node: Node, kinds: Collection[Kind], waiting: Waiting
    ) -> AbstractContextManager[Callable[[Dataset], None]]: ...


class Retrieved(NamedTuple):
    study: ListedStudy
    folder: Path
    files: int


class Unsent(NamedTuple):
    path: Path
    reason: str


@dataclass
class Delivery:
    sent: list[Path] = field(default_factory=list)
    failed: list[Unsent] = field(default_factory=list)
    skipped: list[Path] = field(default_factory=list)
    """The files of a folder that are no DICOM objects."""


def find(node: Node, query: Query, progress: Progress = silent) -> Matches:
    replies = Replies(query)
    _protocol(node).find(node, replies, Waiting(progress, "Searching the archive"))
    return replies.matches()


def retrieve(
    node: Node, study_uid: str, parent: Path, progress: Progress = silent, *, patient_id: str = ""
) -> Retrieved:
    """Put the whole study into a folder of its own in `parent`, or else change nothing there."""
    study = _listed(node, study_uid.strip(), patient_id, progress)
    try:
        parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise SaveError(f"Cannot make {parent}: {error.strerror}.") from error
    folder = parent / study.folder_name
    with Inbox(study, folder) as inbox:
        waiting = Waiting(progress, "Retrieving the study", study.instances or 0)
        _protocol(node).retrieve(node, inbox, waiting)
        inbox.deliver()
    return Retrieved(study, folder, len(inbox))


def send(node: Node, paths: Iterable[Path], progress: Progress = silent) -> Delivery:
    """Send the DICOM objects in files, folders and zips. One that fails stops no other."""
    delivery, kinds = Delivery(), dict[Path, Kind]()
    listings = [_gather(path, kinds, delivery, progress) for path in paths]
    if not (kinds or delivery.failed):
        raise InputError("There is no DICOM file to send.")
    if kinds:
        _send(node, kinds, delivery, Waiting(progress, "Sending to the archive", len(kinds)))
    del listings  # until now they kept a zip's files on the disk
    return delivery


def _protocol(node: Node) -> _Protocol:
    if node.is_web:
        from lesionlens.engine.archive import web

        return web
    from lesionlens.engine.archive import dimse

    return dimse


def _listed(node: Node, study_uid: str, patient_id: str, progress: Progress) -> ListedStudy:
    if not study_uid:
        raise InputError("Give the UID of the study to retrieve.")
    studies = find(node, Query(study_uid=study_uid), progress).studies
    studies = tuple(filter(Query(patient_id=patient_id).admits, studies))
    if not studies:
        whose = " for this patient" * bool(patient_id)
        raise ArchiveError(f"{node.title} has no study with this UID{whose}.")
    if len(studies) > 1:
        ids = "\n  ".join(study.patient.id for study in studies)
        raise AmbiguousError(f"Patients share this UID. Choose one with --patient-id:\n  {ids}")
    return studies[0]


def _gather(path: Path, kinds: dict[Path, Kind], delivery: Delivery, progress: Progress) -> Listing:
    source = source_at(path)
    is_named = isinstance(source, File)
    listing = (
        Listing({str(source.path): source.path.stat()}) if is_named else source.fetch(progress)
    )
    delivery.failed += [Unsent(each.path, each.reason) for each in listing.skipped]
    for done, file in enumerate(map(Path, listing.files)):
        progress("Reading headers", done, len(listing.files))
        try:
            kind = read_kind(file) if is_dicom(file) else None
        except (ObjectError, OSError) as error:
            delivery.failed.append(Unsent(file, _reason(error)))
            continue
        if kind and kind.sop_class != uid.MediaStorageDirectoryStorage:
            kinds[file] = kind
        elif is_named:
            delivery.failed.append(Unsent(file, "It is no DICOM object."))
        else:
            delivery.skipped.append(file)
    return listing


def _send(node: Node, kinds: dict[Path, Kind], delivery: Delivery, waiting: Waiting) -> None:
    """If the connection is lost after the first answer, every file that is left has failed."""
    paths = list(kinds)
    try:
        with _protocol(node).storing(node, dict.fromkeys(kinds.values()), waiting) as store:
            for path in paths:
                try:
                    store(read_object(path))
                except (ObjectError, OSError) as error:
                    delivery.failed.append(Unsent(path, _reason(error)))
                else:
                    delivery.sent.append(path)
                waiting.done += 1
    except ArchiveError as error:
        if not waiting.done:
            raise
        delivery.failed += [Unsent(path, str(error)) for path in paths[waiting.done :]]


def _reason(error: ObjectError | OSError) -> str:
    return f"It cannot be read: {error.strerror}." if isinstance(error, OSError) else str(error)
