"""An HTTP session with one archive: no proxy, no redirect, and an eye on every reply."""

import logging
import socket
import ssl
from collections.abc import Callable, Iterator
from contextlib import suppress
from email.message import Message
from http import HTTPStatus
from typing import Any, Self, TypeVar
from urllib.parse import urlsplit

import requests
from dicomweb_client import DICOMwebClient
from requests.adapters import HTTPAdapter
from urllib3.exceptions import ProtocolError

from lesionlens.engine.archive.errors import ArchiveError, broken, unreachable
from lesionlens.engine.archive.node import Node
from lesionlens.engine.archive.tls import tls_context
from lesionlens.engine.archive.waiting import THREAD_NAME, Waiting
from lesionlens.engine.errors import InputError, LimitError
from lesionlens.engine.imaging.limits import MAX_UNPACKED_BYTES

# These log every URL, with the names searched for, and an archive's warnings as they come.
for _name in ("dicomweb_client.web", "retrying", "urllib3.connection", "urllib3.connectionpool"):
    logging.getLogger(_name).addFilter(lambda record: record.threadName != THREAD_NAME)

_T = TypeVar("_T")
_MAX_LIST_BYTES = 100 * 10**6
_PHRASES = {status.value: status.phrase for status in HTTPStatus}


class HttpError(ArchiveError):
    def __init__(self, node: Node, status: int) -> None:
        self.status = status
        is_bare = status == HTTPStatus.BAD_REQUEST and node.address.count("/") == 2
        if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
            advice = "It refused the password or token." if node.secret else "It wants a login."
        elif status in (HTTPStatus.NOT_FOUND, HTTPStatus.METHOD_NOT_ALLOWED) or is_bare:
            advice = "Check that the URL is the root of its DICOMweb service."
        elif status < HTTPStatus.BAD_REQUEST:
            advice = "Redirects are not followed: give the URL that it leads to."
        else:
            advice = "Try again, or ask its administrator."
        answer = f"{status} {_PHRASES.get(status, '')}".strip()
        super().__init__(f"{node.title} answered HTTP {answer}. {advice}")


class WebSession:
    def __init__(self, node: Node, waiting: Waiting) -> None:
        self.node, self._waiting = node, waiting
        self.reply = requests.Response()
        """The latest. Until the first it has no `raw`."""
        self.media_type = ""
        self.has_ended = False
        """Whether a multipart reply's closing boundary has come, which the client never checks."""
        self._is_closed = False
        self._session = _session_for(node)
        self.client = DICOMwebClient(
            node.address, self._session, callback=self._watch, permissive_uid=True,
            timeout=node.timeout_s,
        )  # fmt: skip
        self.client.host = urlsplit(node.address).netloc  # its Host header would lack the port
        self.client.set_http_retry_params(retry=False)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._is_closed = True
        if self.reply.raw:
            with suppress(OSError, RuntimeError, ValueError):  # it was read to its end
                self.reply.raw.shutdown()
            self.reply.close()
        self._session.close()

    def call(self, work: Callable[[], _T]) -> _T:
        try:
            return self._waiting.call(work)
        except requests.HTTPError as error:
            assert error.response is not None
            raise HttpError(self.node, error.response.status_code) from None
        except requests.JSONDecodeError:
            raise self.not_dicomweb() from None
        except requests.RequestException as error:
            causes = list(_causes(error))
            known = (
                c for c in causes if isinstance(c, ssl.SSLError | socket.gaierror | TimeoutError)
            )
            cause = next(known, None)
            was_connected = self.reply.raw or any(isinstance(c, ProtocolError) for c in causes)
            if not was_connected or isinstance(cause, TimeoutError):
                raise unreachable(self.node, cause) from None
            raise broken(self.node) from None

    def not_dicomweb(self) -> ArchiveError:
        return ArchiveError(
            f"The reply of {self.node.title} is not DICOMweb. Check that the URL is the root of "
            "its DICOMweb service, and not a viewer's or a login page."
        )

    def _watch(self, reply: requests.Response, **_: object) -> None:
        """requests calls this once a reply's head is there, and before its body is read."""
        if self.reply.raw:
            self.reply.close()  # nobody reads a refusal's body, so it still holds its connection
        self.reply = reply
        if self._is_closed:  # it comes after a cancel
            reply.close()
            raise broken(self.node)
        if HTTPStatus.MULTIPLE_CHOICES <= reply.status_code < HTTPStatus.BAD_REQUEST:
            raise HttpError(self.node, reply.status_code)
        head = Message()
        head["Content-Type"] = reply.headers.get("Content-Type", "")
        self.media_type, boundary = head.get_content_type(), head.get_boundary()
        if boundary is None:
            reply.headers["Content-Type"] = self.media_type  # the client compares all of it
        self.has_ended = boundary is None
        closing, read = f"--{boundary}--".encode(), reply.iter_content
        is_list = self.media_type not in ("multipart/related", "application/dicom")
        most_bytes = _MAX_LIST_BYTES if is_list else MAX_UNPACKED_BYTES

        def chunks(chunk_size: int = 1, decode_unicode: bool = False) -> Iterator[bytes]:
            size_bytes, tail = 0, b""
            for chunk in read(chunk_size):
                self._waiting.heard()
                size_bytes += len(chunk)
                if size_bytes > most_bytes:
                    raise LimitError(f"The reply is past the limit of {most_bytes / 1e9:g} GB.")
                tail = tail[-len(closing) :] + chunk
                self.has_ended = self.has_ended or closing in tail
                yield chunk

        watched: Any = reply
        watched.iter_content = chunks


class _Session(requests.Session):
    def prepare_request(self, request: requests.Request) -> requests.PreparedRequest:
        """Wildcards may stand unescaped in a query, and some archives know them only so."""
        request.url = str(request.url).replace("%2A", "*").replace("%3F", "?")
        return super().prepare_request(request)


def _session_for(node: Node) -> requests.Session:
    if node.needs_secret and not node.secret:
        raise InputError(f"{node.title} needs its {'token' if node.uses_token else 'password'}.")
    if node.uses_token and not (node.secret.isascii() and node.secret.strip().isprintable()):
        raise InputError("A token is one line of ASCII characters.")
    session = _Session()
    session.trust_env = False  # or a proxy that nobody chose for patients' data would see them
    session.headers["Accept"] = "application/dicom+json"
    if node.is_encrypted:
        adapter = HTTPAdapter()
        adapter.init_poolmanager(1, 1, ssl_context=tls_context(node))
        session.mount("https://", adapter)
        session.verify = str(node.ca_file) if node.ca_file else True
    if node.uses_token:
        session.headers["Authorization"] = f"Bearer {node.secret.strip()}"
    elif node.user:
        login: Any = node.user.encode(), node.secret.encode()
        session.auth = login
    return session


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__ or error.__context__
