"""DICOMweb: QIDO-RS, WADO-RS and STOW-RS."""

import re
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from http import HTTPStatus
from xml.etree.ElementTree import ParseError

from pydicom import Dataset

from lesionlens.engine.archive.errors import ArchiveError, ObjectError, store_refusal
from lesionlens.engine.archive.inbox import Inbox
from lesionlens.engine.archive.node import Node
from lesionlens.engine.archive.objects import Kind, parsing
from lesionlens.engine.archive.query import RETURN_KEYS
from lesionlens.engine.archive.replies import Replies, tags_of_json
from lesionlens.engine.archive.waiting import Waiting
from lesionlens.engine.archive.web_session import HttpError, WebSession

_PAGE = 100
_ESCAPED = re.compile(r"[^\w.~*?-]+", re.ASCII)
_FEWEST_LETTERS = 3
"""With fewer, a widened key would list much of the archive."""
_AS_STORED = (("application/dicom", "*"),)
_REFUSED_OFFSET = (400, 404, 416, 501)
_REFUSED_SYNTAX = (400, 406, 415)
_ABOUT_THE_OBJECT = (400, 409, 413, 415, 422, 500)
"""After any other failing HTTP status, the next object would fare no better."""
_PROCESSING_FAILURE = 0x0110
_RECEIPTS = ("json", "xml")


def find(node: Node, replies: Replies, waiting: Waiting) -> None:
    """Some archives do not decode a URL's escapes, and so match no space or accent.

    If nothing matches, such characters become wildcards, and the replies are sifted here.
    """
    keys = replies.query.keys
    wider = {keyword: _ESCAPED.sub("*", value) for keyword, value in keys.items()}
    changed = {keyword: keys[keyword] for keyword in keys if wider[keyword] != keys[keyword]}
    with WebSession(node, waiting) as web:
        _read_pages(web, replies, keys)
        is_narrow = any(len(re.findall(r"\w", wider[each])) >= _FEWEST_LETTERS for each in changed)
        if is_narrow and not len(replies):
            replies.sift_by = changed
            _read_pages(web, replies, wider)


def retrieve(node: Node, inbox: Inbox, waiting: Waiting) -> None:
    with WebSession(node, waiting) as web:
        try:
            parts = web.call(partial(_parts, web, inbox.study.uid, _AS_STORED))
        except HttpError as error:
            if error.status not in _REFUSED_SYNTAX:
                raise
            parts = web.call(partial(_parts, web, inbox.study.uid, None))
        try:
            while (part := web.call(partial(_next_part, parts))) is not None:
                inbox.take(part, part.save_as)
                inbox.check()
                waiting.done = len(inbox)
        except ArchiveError as error:
            raise inbox.incomplete(str(error)) from None
        except ObjectError:
            raise inbox.incomplete("The next was damaged or cut short.") from None
        if web.reply.status_code == HTTPStatus.PARTIAL_CONTENT:
            raise inbox.incomplete("It says that it left some out.")
        if not web.has_ended:
            raise inbox.incomplete("Its reply broke off.")


@contextmanager
def storing(
    node: Node, kinds: Collection[Kind], waiting: Waiting
) -> Iterator[Callable[[Dataset], None]]:
    with WebSession(node, waiting) as web:
        yield partial(_store, web)


def _read_pages(web: WebSession, replies: Replies, keys: dict[str, str]) -> None:
    """A short page need not be the last, since an archive has a limit of its own."""
    read, offset = partial(_read_page, web, replies, keys), 0
    while not replies.is_full:
        known = len(replies)
        try:
            if not (size := read(_PAGE, offset or None)):
                return
        except HttpError as error:
            if not (offset and error.status in _REFUSED_OFFSET):
                raise
        if len(replies) == known:
            read(None, None)
            replies.warnings.append(
                "The archive ignores requests for further pages, so it may hold more matches "
                "than it lists. If one is missing, narrow the search."
            )
            return
        offset += size


def _read_page(
    web: WebSession, replies: Replies, keys: dict[str, str], limit: int | None, offset: int | None
) -> int:
    search = partial(
        web.client.search_for_studies,
        limit=limit,
        offset=offset,
        fields=[keyword for keyword in RETURN_KEYS if keyword not in keys],
        search_filters=keys,
    )
    try:
        page = web.call(search) or []
        if not all(any(len(key) == 8 and key[:4].isdecimal() for key in each) for each in page):
            raise web.not_dicomweb()
        for reply in page:
            replies.add(tags_of_json(reply))
    except (AttributeError, TypeError, RecursionError) as error:
        raise web.not_dicomweb() from error
    return len(page)


def _parts(
    web: WebSession, study_uid: str, media_types: tuple[tuple[str, str], ...] | None
) -> Iterator[Dataset]:
    with parsing():
        return web.client.iter_study(study_uid, media_types)


def _next_part(parts: Iterator[Dataset]) -> Dataset | None:
    with parsing():
        return next(parts, None)


def _store(web: WebSession, dataset: Dataset) -> None:
    """One object a request, so that each has its own outcome."""

    def post() -> Dataset:
        with parsing():
            return web.client.store_instances([dataset])

    try:
        receipt = web.call(post)
    except ParseError as error:
        raise web.not_dicomweb() from error
    except HttpError as error:
        if error.status not in _ABOUT_THE_OBJECT:
            raise
        with suppress(ValueError, AttributeError, TypeError, KeyError):  # it gives no reason
            _check_receipt(Dataset.from_json(web.reply.text))
        raise ObjectError(f"The archive refused it (HTTP {error.status}).") from error
    _check_receipt(receipt)
    if web.reply.content and not web.media_type.endswith(_RECEIPTS):
        raise web.not_dicomweb()
    if web.reply.status_code == HTTPStatus.ACCEPTED and not receipt.get("ReferencedSOPSequence"):
        raise ObjectError("The archive did not confirm that it has stored it.")


def _check_receipt(receipt: Dataset) -> None:
    if failed := receipt.get("FailedSOPSequence") or receipt.get("OtherFailuresSequence"):
        raise store_refusal(int(failed[0].get("FailureReason") or _PROCESSING_FAILURE))
