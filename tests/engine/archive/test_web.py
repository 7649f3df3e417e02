"""DICOMweb with archives that misbehave."""

import base64
import gc
import logging
import re
import threading
from dataclasses import replace
from urllib.parse import urlsplit

import psutil
import pytest
from pydicom import DataElement, config

from lesionlens.engine.archive import client, inbox
from lesionlens.engine.archive.errors import ArchiveError
from lesionlens.engine.archive.node import Node
from lesionlens.engine.archive.query import Query
from lesionlens.engine.errors import InputError, LimitError
from lesionlens.engine.imaging.scanning import scan
from lesionlens.engine.progress import Cancelled
from tests.support import dicom
from tests.support.archives import (
    MULTIPART,
    Certificates,
    encoded,
    images,
    listed_json,
    multipart,
    one_study,
    silent_port,
    web_archive,
)

PARTS = list(map(encoded, images()))
STUDIES = [listed_json(StudyInstanceUID=f"1.2.{number}") for number in range(230)]


def whole(request):
    return 200, MULTIPART, multipart(PARTS)


@pytest.mark.parametrize(
    ("own_limit", "heeds_offset", "found"),
    [(999, True, 230), (30, True, 230), (999, False, 230), (30, False, 30)],
)
def test_every_page_is_read_or_the_list_says_that_it_may_be_short(own_limit, heeds_offset, found):
    def answer(request):
        start = int(request.query.get("offset", 0)) * heeds_offset
        page = STUDIES[start : start + min(int(request.query.get("limit", 999)), own_limit)]
        return (200, {}, page) if page else (204, {}, b"")

    with web_archive(answer) as node:
        matches = client.find(node, Query())
    assert (len(matches.studies), bool(matches.warnings)) == (found, not heeds_offset)


def test_a_refused_offset_loses_no_study():
    def answer(request):
        page = STUDIES[: int(request.query.get("limit", 999))]
        return (400, {}, b"") if "offset" in request.query else (200, {}, page)

    with web_archive(answer) as node:
        assert len(client.find(node, Query()).studies) == 230


@pytest.mark.parametrize("reply", [(204, {}, b""), (200, {}, b""), (200, {}, [])])
def test_an_empty_reply_is_no_match(reply):
    with web_archive(lambda request: reply) as node:
        matches = client.find(node, Query())
    assert (matches.studies, matches.warnings) == ((), ())


@pytest.mark.parametrize("body", [b"<html>Log in</html>", {"error": "no"}, [1], b"[" * 10**5])
def test_another_service_is_no_empty_archive(body):
    with (
        web_archive(lambda request: (200, {}, body)) as node,
        pytest.raises(ArchiveError, match="not DICOMweb"),
    ):
        client.find(node, Query())


def test_an_ignored_key_lists_no_other_patient():
    studies = [listed_json(PatientID=each) for each in ("P1", "P10")]
    with web_archive(lambda r: (200, {}, [] if "offset" in r.query else studies)) as node:
        assert [s.patient.id for s in client.find(node, Query(patient_id="P1")).studies] == ["P1"]
        assert len(client.find(node, Query(patient_id="P*")).studies) == 2


def test_the_archives_text_chooses_no_path_and_steers_no_terminal(tmp_path):
    slices = images(PatientID="../../up")
    for number, image in enumerate(slices):
        name = f"../../escaped{number}"
        image.add(DataElement("SOPInstanceUID", "UI", name, validation_mode=config.IGNORE))
    with pytest.warns(UserWarning):
        body = multipart(map(encoded, slices))
    tags = {"PatientID": "../../up", "PatientName": {"Alphabetic": "\x1b[2JDoe\n^Jo"}}
    with web_archive(one_study(lambda request: (200, MULTIPART, body), **tags)) as node:
        retrieved = client.retrieve(node, dicom.STUDY_UID, tmp_path / "a/b/out")
    assert retrieved.study.patient.name.isprintable()
    files = [path.relative_to(tmp_path) for path in tmp_path.rglob("*") if path.is_file()]
    pattern = r"a/b/out/study-[0-9a-f]+/[0-9a-f]+\.dcm"
    assert [bool(re.fullmatch(pattern, path.as_posix())) for path in files] == [True] * 4
    with web_archive(one_study(whole, StudyInstanceUID="../../admin")) as node:
        matches = client.find(node, Query())
    assert not matches.studies and "usable UID" in matches.warnings[0]


@pytest.mark.parametrize(
    ("status", "headers", "body", "listed"),
    [
        (200, MULTIPART, multipart(PARTS[:2], closed=False), {}),
        (200, MULTIPART, multipart(PARTS)[:-40], {}),
        (200, MULTIPART, multipart([*PARTS[:3], PARTS[3][:-10]]), {}),
        (200, MULTIPART, multipart([*PARTS[:3], b"no DICOM"]), {}),
        (200, MULTIPART | {"Content-Length": "99999"}, multipart(PARTS[:2], closed=False), {}),
        (200, MULTIPART, multipart(PARTS[:3]), {"NumberOfStudyRelatedInstances": 4}),
        (200, MULTIPART, multipart(PARTS[:2] * 2), {"NumberOfStudyRelatedInstances": "4"}),
        (206, MULTIPART, multipart(PARTS[:3]), {}),
        (200, {"Content-Type": "text/html"}, b"Log in", {}),
        (204, {}, b"", {}),
        (500, {}, b"", {}),
    ],
    ids=[
        *("between parts", "within a part", "short part", "garbage", "short of its length"),
        *("short of its count", "repeats", "partial content", "a page", "empty", "error"),
    ],
)
def test_a_broken_retrieve_leaves_nothing(status, headers, body, listed, tmp_path):
    answer = one_study(lambda request: (status, headers, body), **listed)
    with web_archive(answer) as node, pytest.raises(ArchiveError):
        client.retrieve(node, dicom.STUDY_UID, tmp_path)
    assert not list(tmp_path.iterdir())


def test_an_earlier_copy_is_replaced_only_by_a_whole_one(tmp_path):
    bodies = iter([multipart(PARTS[:3]), multipart(PARTS, closed=False), multipart(PARTS)])
    (tmp_path / "notes.txt").write_text("mine")
    with web_archive(one_study(lambda request: (200, MULTIPART, next(bodies)))) as node:
        folder = client.retrieve(node, dicom.STUDY_UID, tmp_path).folder
        with pytest.raises(ArchiveError):
            client.retrieve(node, dicom.STUDY_UID, tmp_path)
        assert len(list(folder.iterdir())) == 3
        client.retrieve(node, dicom.STUDY_UID, tmp_path)
        dicom.assert_shows(dicom.only_volume(scan(tmp_path).studies[0]))
        (folder / "mask.nii.gz").write_text("mine")
        with pytest.raises(InputError, match="would be lost"):
            client.retrieve(node, dicom.STUDY_UID, tmp_path)
    assert sorted(tmp_path.iterdir()) == [tmp_path / "notes.txt", folder]
    assert len(list(folder.iterdir())) == 5


def test_an_archive_that_refuses_any_syntax_is_asked_for_the_default(tmp_path, request):
    def picky(asked):
        return (406, {}, b"") if "transfer-syntax" in asked.headers["Accept"] else whole(asked)

    request.addfinalizer(gc.enable)
    gc.disable()  # or the collector might close the refusal's connection for us
    with web_archive(one_study(picky)) as node:
        assert client.retrieve(node, dicom.STUDY_UID, tmp_path).files == 4
        called = [each.raddr.port for each in psutil.Process().net_connections() if each.raddr]
    assert urlsplit(node.address).port not in called


def test_a_study_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(inbox, "MAX_FILES", 2)
    with web_archive(one_study(whole)) as node, pytest.raises(LimitError):
        client.retrieve(node, dicom.STUDY_UID, tmp_path)


def test_a_stalled_retrieve_can_be_cancelled_or_times_out(tmp_path):
    stalled, released = threading.Event(), threading.Event()

    def chunks():
        yield multipart(PARTS[:2], closed=False)
        stalled.set()
        released.wait(20)

    def cancel(*_):
        if stalled.is_set():
            raise Cancelled

    with web_archive(one_study(lambda request: (200, MULTIPART, chunks()))) as node:
        with pytest.raises(Cancelled):
            client.retrieve(node, dicom.STUDY_UID, tmp_path, cancel)
        with pytest.raises(ArchiveError, match="did not answer for 1 s"):
            client.retrieve(replace(node, timeout_s=1), dicom.STUDY_UID, tmp_path)
        released.set()
    assert not list(tmp_path.iterdir())


def test_nothing_goes_to_a_proxy_or_follows_a_redirect(tmp_path, monkeypatch):
    dicom.save(tmp_path, images())
    with silent_port() as (port, calls):
        elsewhere = f"http://127.0.0.1:{port}"
        monkeypatch.setenv("http_proxy", elsewhere)
        monkeypatch.setenv("no_proxy", "")
        with (
            web_archive(lambda request: (307, {"Location": elsewhere}, b"")) as node,
            pytest.raises(ArchiveError, match="Redirects are not followed"),
        ):
            client.send(node, [tmp_path])
        assert not calls
        with pytest.raises(ArchiveError, match="did not answer"):
            client.find(Node(address=elsewhere, timeout_s=0.2), Query())


def test_a_login_is_sent_and_stays_out_of_messages_and_logs(caplog):
    caplog.set_level(logging.DEBUG)
    logins = []

    def refuse(request):
        logins.append(request.headers["Authorization"])
        return 401, {}, b""

    with web_archive(refuse, secret="s3cret") as node:
        for login in ({"user": "jörg"}, {"uses_token": True}):
            with pytest.raises(ArchiveError, match="refused the password or token") as refusal:
                client.find(replace(node, **login), Query(patient_name="Quill"))
            assert not re.search("s3cret|Quill", f"{refusal.value} {caplog.text}")
    assert logins == [f"Basic {base64.b64encode('jörg:s3cret'.encode()).decode()}", "Bearer s3cret"]


def test_a_certificate_is_verified(tmp_path):
    site, other = (Certificates.made_in(tmp_path / name) for name in ("site", "other"))
    misnamed = Certificates.made_in(tmp_path / "misnamed", "localhost")
    with web_archive(one_study(whole), tls=site.context(), ca_file=site.ca_file) as node:
        assert client.retrieve(node, dicom.STUDY_UID, tmp_path / "out").files == 4
        for ca_file in (None, other.ca_file):
            with pytest.raises(ArchiveError, match="not trusted"):
                client.find(replace(node, ca_file=ca_file), Query())
    with (
        web_archive(one_study(whole), tls=misnamed.context(), ca_file=misnamed.ca_file) as node,
        pytest.raises(ArchiveError, match=r"not trusted.*mismatch"),
    ):
        client.find(node, Query())


def test_a_partial_send_names_what_failed_and_why(tmp_path):
    dicom.save(tmp_path, images(depths=range(6)))
    failure = {"00081198": {"vr": "SQ", "Value": [{"00081197": {"vr": "US", "Value": [0xC122]}}]}}
    answers = iter(
        [
            (200, {}, {"00081198": {"vr": "SQ"}}),
            (202, {}, failure),
            (409, {}, failure),
            (202, {}, b""),
            (200, {"Content-Type": "text/html"}, b"Your session has ended."),
        ]
    )
    with web_archive(lambda request: next(answers)) as node:
        delivery = client.send(node, [tmp_path])
    assert len(delivery.sent) == 1
    said = ["transfer syntax", "transfer syntax", "did not confirm", "not DICOMweb", "not DICOMweb"]
    assert all(words in each.reason for words, each in zip(said, delivery.failed, strict=True))
