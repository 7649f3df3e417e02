"""A DICOM association that can be cut at any moment, and that says why it could not be made."""

import logging
import socket
import ssl
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import Any, TypeVar

from pynetdicom import AE, _config, evt
from pynetdicom.association import Association
from pynetdicom.events import Event, EventHandlerType
from pynetdicom.pdu import A_ASSOCIATE_AC, A_ASSOCIATE_RJ
from pynetdicom.presentation import PresentationContext

from lesionlens.engine.archive.errors import ArchiveError, unreachable
from lesionlens.engine.archive.node import Node
from lesionlens.engine.archive.tls import tls_context
from lesionlens.engine.archive.waiting import Waiting

# pynetdicom logs every query and reply, and so names patients to whoever configures logging.
logging.getLogger("pynetdicom").setLevel(logging.CRITICAL)
_config.LOG_HANDLER_LEVEL = "none"
_config.LOG_REQUEST_IDENTIFIERS = _config.LOG_RESPONSE_IDENTIFIERS = False

_T = TypeVar("_T")
_MAX_PDU_BYTES = 2**17
_RELEASE_S = 2
_UNKNOWN_CALLER, _UNKNOWN_CALLED = (1, 3), (1, 7)
"""A rejection's source and reason."""


class Line:
    """The sockets of one operation.

    pynetdicom's timeouts neither end a read that stalls within a PDU, nor spare a transfer that is
    slow but alive. So they are off, and silence or a cancel shuts the sockets instead.
    """

    def __init__(self, node: Node, waiting: Waiting) -> None:
        self.node, self.waiting = node, waiting
        self._sockets: list[socket.socket] = []
        self._is_cut = self._has_connected = False
        self._connect_error: OSError | None = None
        self._answer: A_ASSOCIATE_AC | A_ASSOCIATE_RJ | None = None

    @property
    def handlers(self) -> list[EventHandlerType]:
        """For every association of the operation, in either direction."""
        return [
            (evt.EVT_CONN_OPEN, self._opened),
            (evt.EVT_DATA_RECV, lambda _: self.waiting.heard()),
            (evt.EVT_DATA_SENT, self._sent),
        ]

    def entity(self) -> AE:
        entity = AE(self.node.own_ae_title)
        entity.dimse_timeout = entity.network_timeout = None
        entity.acse_timeout = entity.connection_timeout = 2 * self.node.timeout_s
        entity.maximum_pdu_size = _MAX_PDU_BYTES
        return entity

    def call(self, work: Callable[[], _T]) -> _T:
        try:
            return self.waiting.call(work, self.node.timeout_s)
        except (TimeoutError, socket.gaierror) as error:
            raise unreachable(self.node, error) from error

    @contextmanager
    def associated(
        self,
        contexts: Sequence[PresentationContext],
        handlers: Sequence[EventHandlerType] = (),
        roles: Sequence[Any] = (),
    ) -> Iterator[Association]:
        """If the archive takes none of the contexts, the association has no `accepted_contexts`."""
        node, peer = self.node, self.node.peer
        own: list[EventHandlerType] = [
            (evt.EVT_ACSE_SENT, self._keep_socket),
            (evt.EVT_PDU_RECV, self._note_answer),
        ]
        associate = partial(
            self.entity().associate,
            peer.host,
            peer.port,
            list(contexts),
            peer.ae_title,
            max_pdu=_MAX_PDU_BYTES,
            ext_neg=list(roles),
            tls_args=(self._tls_context(), peer.host) if node.tls else None,
            evt_handlers=[*self.handlers, *own, *handlers],
        )
        with ExitStack() as stack:
            stack.callback(self._close)
            association = self.call(associate)
            if not isinstance(self._answer, A_ASSOCIATE_AC):
                raise self._refusal()
            yield association
            with suppress(TimeoutError):  # the work is done, however the archive takes its leave
                self.waiting.call(association.release, _RELEASE_S)

    def cut(self) -> None:
        """Every thread that reads or writes one of the sockets then ends by itself."""
        self._is_cut = True
        for each in self._sockets:
            with suppress(OSError):
                # Not TLS's own shutdown, after which a write would go out unencrypted.
                socket.socket.shutdown(each, socket.SHUT_RDWR)

    def _close(self) -> None:
        self.cut()
        for each in self._sockets:
            each.close()

    def _keep_socket(self, event: Event) -> None:
        if connection := _socket_of(event):
            self._keep(connection)

    def _keep(self, connection: socket.socket) -> None:
        self._sockets.append(connection)
        if self._is_cut:
            self._close()

    def _opened(self, event: Event) -> None:
        self._has_connected = True
        self._keep_socket(event)
        _switch_on(event, socket.TCP_NODELAY)

    def _sent(self, event: Event) -> None:
        self.waiting.heard()
        if sys.platform == "linux":
            # DCMTK's servers hold back the rest of an answer until its start is acknowledged,
            # which would add 40 ms to every object.
            _switch_on(event, socket.TCP_QUICKACK)

    def _note_answer(self, event: Event) -> None:
        if isinstance(event.pdu, A_ASSOCIATE_AC | A_ASSOCIATE_RJ):
            self._answer = event.pdu

    def _tls_context(self) -> ssl.SSLContext:
        line = self

        class Socket(ssl.SSLSocket):
            def connect(self, address: Any) -> None:
                line._keep(self)
                try:
                    super().connect(address)
                except OSError as error:
                    line._connect_error = error  # which pynetdicom only logs
                    raise

        context = tls_context(self.node)
        context.sslsocket_class = Socket
        return context

    def _refusal(self) -> ArchiveError:
        node, answer = self.node, self._answer
        if not self._has_connected:
            return unreachable(node, self._connect_error)
        if not isinstance(answer, A_ASSOCIATE_RJ):
            wants = "a certificate of yours" if node.tls else "TLS"
            return ArchiveError(
                f"{node.title} closed the connection without an answer. Check that this is its "
                f"DICOM port, that it knows {node.own_ae_title}, and whether it wants {wants}."
            )
        advice = {
            _UNKNOWN_CALLER: f"Have its administrator register the AE title {node.own_ae_title}.",
            _UNKNOWN_CALLED: f"Its AE title is not {node.peer.ae_title}.",
        }
        code = answer.source or 0, answer.reason_diagnostic or 0
        otherwise = "It may be busy, or may not know this computer."
        return ArchiveError(f"{node.title} rejected the association. {advice.get(code, otherwise)}")


def _socket_of(event: Event) -> socket.socket | None:
    transport = event.assoc.dul.socket
    return transport.socket if transport else None


def _switch_on(event: Event, option: int) -> None:
    if connection := _socket_of(event):
        with suppress(OSError):  # it has been cut
            connection.setsockopt(socket.IPPROTO_TCP, option, 1)
