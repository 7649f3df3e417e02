"""DICOM networking: C-FIND, C-GET or C-MOVE, and C-STORE, in the Study Root model."""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import TypeAlias

from pydicom import DataElement, Dataset, config, uid
from pydicom.datadict import dictionary_VR
from pynetdicom import build_context, build_role, evt
from pynetdicom.association import Association
from pynetdicom.events import Event
from pynetdicom.status import STATUS_PENDING, STATUS_SUCCESS, STATUS_WARNING, code_to_category

from lesionlens.engine.archive import contexts
from lesionlens.engine.archive.association import Line
from lesionlens.engine.archive.errors import ArchiveError, ObjectError, broken, store_refusal
from lesionlens.engine.archive.inbox import Inbox
from lesionlens.engine.archive.listener import listening
from lesionlens.engine.archive.node import Node
from lesionlens.engine.archive.objects import Kind, parsing
from lesionlens.engine.archive.query import RETURN_KEYS
from lesionlens.engine.archive.replies import Replies, tags_of
from lesionlens.engine.archive.waiting import Waiting

_Responses: TypeAlias = Iterator[tuple[Dataset, Dataset | None]]

_FIND, _MOVE, _GET = (uid.UID(f"1.2.840.10008.5.1.4.1.2.2.{number}") for number in (1, 2, 3))
_SUCCESS, _NOT_AUTHORISED = 0x0000, 0x0124
_DESTINATION_UNKNOWN = 0xA801
_CUT_SHORT = (0xFE00, 0xA700)
"""Cancelled, and out of resources: how archives say that a query has met their limit."""


def find(node: Node, replies: Replies, waiting: Waiting) -> None:
    line = Line(node, waiting)
    keys = dict.fromkeys(RETURN_KEYS, "") | replies.query.keys
    with line.associated([build_context(_FIND, list(contexts.UNCOMPRESSED))]) as association:
        if not association.accepted_contexts:
            raise ArchiveError(f"{node.title} answers no queries from {node.own_ae_title}.")

        def read() -> int:
            responses = _request(line, association.send_c_find, _identifier(keys), _FIND)
            for status, reply in responses:
                if code_to_category(status.Status) != STATUS_PENDING:
                    return int(status.Status)
                if reply is None:
                    raise ArchiveError(f"{node.title} sent a reply that cannot be read.")
                replies.add(tags_of(reply))
                if replies.is_full:
                    line.cut()
                    break
            return _SUCCESS

        status = line.call(read)
    if len(replies) and (status in _CUT_SHORT or code_to_category(status) == STATUS_WARNING):
        replies.warnings.append("The archive did not list every match. Narrow the search.")
    elif status != _SUCCESS:
        raise ArchiveError(f"{node.title} refused the query (status {status:04X}).")


def retrieve(node: Node, inbox: Inbox, waiting: Waiting) -> None:
    classes = contexts.classes_to_take(_classes_in(inbox.study.uid, Line(node, waiting)))
    line = Line(node, waiting)

    def store(event: Event) -> int:
        with parsing():  # pynetdicom answers an error with a failure, which the outcome counts
            dataset = event.dataset
        is_kept = inbox.take(dataset, lambda path: path.write_bytes(event.encoded_dataset()))
        waiting.done = len(inbox)
        return _SUCCESS if is_kept else _NOT_AUTHORISED

    try:
        status = (_move if node.move_port else _get)(line, inbox, classes, store)
    except ArchiveError as error:
        inbox.check()
        raise inbox.incomplete(str(error)) if len(inbox) else error from None
    _check_outcome(node, inbox, status)


@contextmanager
def storing(
    node: Node, kinds: Collection[Kind], waiting: Waiting
) -> Iterator[Callable[[Dataset], None]]:
    line = Line(node, waiting)
    with line.associated(contexts.contexts_to_send(kinds)) as association:
        yield partial(_store, line, association)


def _classes_in(study_uid: str, line: Line) -> tuple[str, ...]:
    """An optional key, so it is asked for apart: an archive that refuses it lists no classes."""
    asked = _identifier({"StudyInstanceUID": study_uid, "SOPClassesInStudy": ""})
    with line.associated([build_context(_FIND, list(contexts.UNCOMPRESSED))]) as association:
        responses = line.call(lambda: list(_request(line, association.send_c_find, asked, _FIND)))
    lists = (tags_of(reply).words("SOPClassesInStudy") for _, reply in responses if reply)
    return next(lists, ())


def _get(
    line: Line, inbox: Inbox, classes: list[uid.UID], store: Callable[[Event], int]
) -> Dataset:
    proposed = [build_context(_GET), *contexts.contexts_to_get(classes)]
    roles = [build_role(each, scp_role=True) for each in classes]
    with line.associated(proposed, [(evt.EVT_C_STORE, store)], roles) as association:
        if not any(each.abstract_syntax == _GET for each in association.accepted_contexts):
            raise ArchiveError(
                f"{line.node.title} does not offer C-GET. Have its administrator register "
                f"{line.node.own_ae_title} with a port, and give that as the port for C-MOVE."
            )
        for each in association.accepted_contexts:
            # Orthanc sends a private class although it has not agreed to the role for it.
            each._as_scp = each.abstract_syntax != _GET
        return line.call(partial(_final_status, line, inbox, association.send_c_get, _GET))


def _move(
    line: Line, inbox: Inbox, classes: list[uid.UID], store: Callable[[Event], int]
) -> Dataset:
    node = line.node
    with line.associated([build_context(_MOVE)]) as association:
        if not association.accepted_contexts:
            raise ArchiveError(f"{node.title} does not offer C-MOVE. Leave out its port for C-GET.")
        host, port = association.requestor.address, node.move_port
        assert host and port
        with listening(line, host, port, classes, (evt.EVT_C_STORE, store)):
            send = association.send_c_move
            return line.call(partial(_final_status, line, inbox, send, node.own_ae_title, _MOVE))


def _final_status(line: Line, inbox: Inbox, send: Callable[..., _Responses], *how: str) -> Dataset:
    asked = _identifier({"StudyInstanceUID": inbox.study.uid})
    for status, _ in _request(line, send, asked, *how):
        inbox.check()
        if code_to_category(status.Status) != STATUS_PENDING:
            return status
    raise broken(line.node)


def _check_outcome(node: Node, inbox: Inbox, status: Dataset) -> None:
    """Only the objects that were not asked for may have failed."""
    completed, warned, failed, remaining = (
        status.get(f"NumberOf{what}Suboperations") or 0
        for what in ("Completed", "Warning", "Failed", "Remaining")
    )
    category = code_to_category(status.Status)
    has_ended = category == STATUS_SUCCESS or (category == STATUS_WARNING and failed + warned)
    is_all_here = failed <= inbox.foreign and not remaining and inbox.taken >= completed + warned
    if has_ended and is_all_here:
        return
    if node.move_port and (
        status.Status == _DESTINATION_UNKNOWN or not inbox.taken + inbox.foreign
    ):
        raise ArchiveError(
            f"{node.title} sent nothing here (status {status.Status:04X}). It must know the AE "
            f"title {node.own_ae_title} as this computer's port {node.move_port}, and no firewall "
            "may block that."
        )
    raise inbox.incomplete(
        f"It reports {failed:,} as failed (status {status.Status:04X}). If their class or transfer "
        f"syntax is the cause, try {'DICOMweb' if node.move_port else 'C-MOVE or DICOMweb'}."
    )


def _store(line: Line, association: Association, dataset: Dataset) -> None:
    with parsing():
        _fit(dataset, association)

    def send() -> Dataset:
        with parsing():
            try:
                return association.send_c_store(dataset)
            except RuntimeError as error:
                raise broken(line.node) from error

    status = line.call(send).get("Status")
    if status is None:
        raise broken(line.node)
    if code_to_category(status) not in (STATUS_SUCCESS, STATUS_WARNING):
        raise store_refusal(status)


def _fit(dataset: Dataset, association: Association) -> None:
    """Decompress an image whose compression the archive does not take. The file stays as it is."""
    sop_class, syntax = dataset.SOPClassUID, dataset.file_meta.TransferSyntaxUID
    accepted = association.accepted_contexts
    taken = {each.transfer_syntax[0] for each in accepted if each.abstract_syntax == sop_class}
    if not taken:
        raise ObjectError(f"The archive does not take this class of object: {sop_class.name}.")
    if syntax in taken:
        return
    refusal = ObjectError(f"The archive does not take this transfer syntax: {syntax.name}.")
    if taken.isdisjoint(contexts.UNCOMPRESSED) or syntax == uid.ExplicitVRBigEndian:
        raise refusal
    try:
        if syntax.is_compressed and "PixelData" in dataset:
            dataset.decompress(generate_instance_uid=False)
        elif syntax.is_compressed:
            dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    except (RuntimeError, ValueError) as error:
        raise refusal from error


def _request(line: Line, send: Callable[..., _Responses], *arguments: object) -> _Responses:
    """The responses, each with a status. pynetdicom tells of a lost peer by one without."""
    try:
        responses = send(*arguments)
    except (RuntimeError, ValueError) as error:
        raise broken(line.node) from error
    for status, reply in responses:
        if "Status" not in status:
            raise ArchiveError(
                f"{line.node.title} broke off. Try again, and check that it allows "
                f"{line.node.own_ae_title} to query and retrieve."
            )
        yield status, reply


def _identifier(keys: Mapping[str, str]) -> Dataset:
    """In the oldest character set that will do, since not every archive knows Unicode."""
    identifier = Dataset()
    if (highest := max("".join(keys.values()), default="")) > "\x7f":
        identifier.SpecificCharacterSet = "ISO_IR 100" if highest <= "\xff" else "ISO_IR 192"
    identifier.QueryRetrieveLevel = "STUDY"
    for keyword, value in keys.items():
        vr = dictionary_VR(keyword)
        identifier.add(DataElement(keyword, vr, value or None, validation_mode=config.IGNORE))
    return identifier
