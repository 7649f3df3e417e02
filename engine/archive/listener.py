"""The storage listener of one C-MOVE."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from pydicom import uid
from pynetdicom import ALL_TRANSFER_SYNTAXES, AllStoragePresentationContexts, register_uid
from pynetdicom.events import EventHandlerType
from pynetdicom.service_class import ServiceClass, StorageServiceClass
from pynetdicom.sop_class import Verification, uid_to_service_class  # type: ignore[attr-defined]

from lesionlens.engine.archive.association import Line
from lesionlens.engine.archive.contexts import UNCOMPRESSED
from lesionlens.engine.archive.errors import ArchiveError
from lesionlens.engine.archive.query import digest
from lesionlens.engine.archive.tls import tls_context

_LEAVE_TAKING_S = 1


@contextmanager
def listening(
    line: Line, host: str, port: int, classes: Sequence[uid.UID], store: EventHandlerType
) -> Iterator[None]:
    """Listen on one address alone: the one from which this computer reaches the archive."""
    node, entity = line.node, line.entity()
    entity.require_called_aet = True
    for each in classes:
        if uid_to_service_class(each) is ServiceClass:  # a maker's private class
            register_uid(each, f"Private{digest(each)}Storage", StorageServiceClass)
    standard = (context.abstract_syntax for context in AllStoragePresentationContexts)
    syntaxes = list(dict.fromkeys([UNCOMPRESSED[0], *ALL_TRANSFER_SYNTAXES]))
    for each in filter(None, {*standard, *classes, Verification}):
        entity.add_supported_context(each, syntaxes)
    tls = tls_context(node, listening=True) if node.tls else None
    if tls:
        # Or a caller that never finishes its handshake would keep the listener from closing.
        lazily = partial(tls.wrap_socket, do_handshake_on_connect=False)
        tls.wrap_socket = lazily  # type: ignore[method-assign]
    try:
        server = entity.start_server(
            (host, port), block=False, ssl_context=tls, evt_handlers=[*line.handlers, store]
        )
    except OSError as error:
        raise ArchiveError(
            f"Cannot listen on port {port} for the study: {error.strerror}."
        ) from error
    assert server
    try:
        yield
        for association in server.active_associations:
            association.join(_LEAVE_TAKING_S)
    finally:
        server.shutdown()
