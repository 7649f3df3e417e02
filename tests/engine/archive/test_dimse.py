"""DICOM networking with archives that misbehave."""

import logging
import socket
import ssl
import threading
from dataclasses import replace

import numpy as np
import pytest
from pydicom import uid
from pynetdicom import AE, build_context, evt

from lesionlens.engine.archive import client, replies
from lesionlens.engine.archive.errors import ArchiveError
from lesionlens.engine.archive.node import Node
from lesionlens.engine.archive.query import Query
from lesionlens.engine.errors import InputError
from lesionlens.engine.imaging.scanning import scan
from lesionlens.engine.progress import Cancelled
from tests.support import dicom
from tests.support.archives import (
    FIND,
    Certificates,
    dimse_archive,
    images,
    is_listening,
    listed,
    silent_port,
)
from tests.support.orthanc import free_ports, listening_addresses

PENDING = 0xFF00


def finding(*studies, status=0):
    return {evt.EVT_C_FIND: lambda event: iter([*((PENDING, s) for s in studies), (status, None)])}


def getting(objects, then=lambda event: None, announced=None):
    def get(event):
        yield announced or len(objects)
        for each in objects:
            yield PENDING, each
        then(event)

    return {evt.EVT_C_GET: get}


def test_names_in_other_character_sets_are_read():
    names = {"ISO_IR 100": "Müller^Jörg", "ISO_IR 144": "Иванов^Иван", "GB18030": "王^小东"}
    names["\\ISO 2022 IR 87"] = "Yamada^Tarou=山田^太郎"
    studies = [
        listed(SpecificCharacterSet=character_set, PatientName=name, PatientID=f"P{number}")
        for number, (character_set, name) in enumerate(names.items())
    ]
    with dimse_archive(finding(*studies)) as node:
        found = client.find(node, Query()).studies
    assert [study.patient.name for study in found] == [
        "Müller, Jörg",
        "Иванов, Иван",
        "王, 小东",
        "Yamada, Tarou · 山田, 太郎",
    ]


def test_nothing_of_a_patient_reaches_a_log(caplog):
    caplog.set_level(logging.DEBUG)
    with dimse_archive(finding(listed(PatientName="Quillfeather"))) as node:
        assert client.find(node, Query(patient_name="Quill")).studies
    assert "Quill" not in caplog.text


def test_a_list_that_is_cut_short_says_so(monkeypatch):
    studies = [listed(StudyInstanceUID=f"1.2.{number}") for number in range(5)]
    with dimse_archive(finding(*studies, status=0xFE00)) as node:
        assert "did not list every match" in client.find(node, Query()).warnings[0]
        monkeypatch.setattr(replies, "MAX_MATCHES", 2)
        matches = client.find(node, Query())
    assert len(matches.studies) == 2 and "first 2 matches" in matches.warnings[0]


def test_a_refused_query_is_not_an_empty_list():
    with dimse_archive(finding(status=0xC001)) as node, pytest.raises(ArchiveError, match="C001"):
        client.find(node, Query())


def test_only_what_was_asked_for_is_kept(tmp_path):
    strays = [images(StudyInstanceUID="1.2.8")[0], images(PatientID="P2")[0]]
    with dimse_archive(getting(strays + images())) as node:
        retrieved = client.retrieve(node, dicom.STUDY_UID, tmp_path)
    (study,) = scan(tmp_path).studies
    assert (retrieved.files, study.patient.id) == (4, "P1")
    dicom.assert_shows(dicom.only_volume(study))


@pytest.mark.parametrize(
    ("handlers", "said"),
    [
        (getting(images()[:2], lambda event: event.assoc.abort(), 4), "delivered 2 .* broke off"),
        (getting(images()) | finding(listed(NumberOfStudyRelatedInstances=6)), "4 of 6"),
        (getting(images() + images(modality="CT")), "4 as failed"),
        (getting(images(PatientID="P2")), "4 objects of another patient"),
    ],
    ids=["aborted", "short of its own count", "refused class", "another patient"],
)
def test_a_broken_retrieve_leaves_nothing(handlers, said, tmp_path):
    with dimse_archive(handlers) as node, pytest.raises(ArchiveError, match=said):
        client.retrieve(node, dicom.STUDY_UID, tmp_path)
    assert not list(tmp_path.iterdir())


def test_an_archive_without_c_get_is_told_apart(tmp_path):
    with dimse_archive({}, classes=[FIND]) as node, pytest.raises(ArchiveError, match="C-MOVE"):
        client.retrieve(node, dicom.STUDY_UID, tmp_path)


def test_a_cancel_ends_a_stalled_move_and_its_listener(tmp_path):
    (port,), asked, released, seen = free_ports(1), threading.Event(), threading.Event(), set()

    def move(event):
        asked.set()
        released.wait(20)
        yield None, None

    def cancel(*_):
        if asked.is_set():
            seen.update(listening_addresses())
            raise Cancelled

    with dimse_archive({evt.EVT_C_MOVE: move}, move_port=port) as node:
        client.find(node, Query())
        assert not is_listening(port)
        with pytest.raises(Cancelled):
            client.retrieve(node, dicom.STUDY_UID, tmp_path, cancel)
        assert ("127.0.0.1", port) in seen and not is_listening(port)
        released.set()
    assert not list(tmp_path.iterdir())


def test_a_move_that_goes_elsewhere_is_no_success(tmp_path):
    with dimse_archive({evt.EVT_C_STORE: lambda event: 0}) as elsewhere:

        def move(event):
            yield *elsewhere.peer[1:], {"contexts": [build_context(uid.MRImageStorage)]}
            yield 1
            yield PENDING, images()[0]

        with (
            dimse_archive({evt.EVT_C_MOVE: move}, move_port=free_ports(1)[0]) as node,
            pytest.raises(ArchiveError, match="sent nothing here"),
        ):
            client.retrieve(node, dicom.STUDY_UID, tmp_path)


@pytest.mark.parametrize("greeting", [b"", b"\x02\0\0\0\1\0half a PDU"])
def test_silence_times_out(greeting):
    with silent_port(greeting) as (port, _), pytest.raises(ArchiveError, match=r"for 0\.2 s"):
        client.find(Node(address=f"MOCK@127.0.0.1:{port}", timeout_s=0.2), Query())


@pytest.mark.parametrize("tls", [False, True])
def test_a_closed_port_is_named(tls):
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        node = Node(address=f"MOCK@127.0.0.1:{held.getsockname()[1]}", tls=tls)
        with pytest.raises(ArchiveError, match="Cannot connect to MOCK@"):
            client.find(node, Query())


def test_a_certificate_is_verified(tmp_path):
    site, other = (Certificates.made_in(tmp_path / name) for name in ("site", "other"))
    misnamed = Certificates.made_in(tmp_path / "misnamed", "localhost")
    with dimse_archive({}, tls=site.context()) as plain:
        assert client.find(replace(plain, tls=True, ca_file=site.ca_file), Query()).studies
        for ca_file in (None, other.ca_file):
            with pytest.raises(ArchiveError, match="not trusted"):
                client.find(replace(plain, tls=True, ca_file=ca_file), Query())
        with pytest.raises(ArchiveError, match="wants TLS"):
            client.find(plain, Query())
        with pytest.raises(InputError, match="no readable certificate"):
            client.find(replace(plain, tls=True, ca_file=tmp_path / "absent.pem"), Query())
    with (
        dimse_archive({}, tls=misnamed.context()) as plain,
        pytest.raises(ArchiveError, match=r"not trusted.*mismatch"),
    ):
        client.find(replace(plain, tls=True, ca_file=misnamed.ca_file), Query())


def test_a_listener_with_tls_takes_images_from_a_known_certificate_alone(tmp_path):
    site, other = (Certificates.made_in(tmp_path / name) for name in ("site", "other"))
    (port,), strangers = free_ports(1), []

    def move(event):
        stranger = other.context(ssl.PROTOCOL_TLS_CLIENT)
        stranger.load_verify_locations(site.ca_file)
        contexts, connections = [build_context(uid.MRImageStorage)], []
        keep = evt.EVT_CONN_OPEN, lambda event: connections.append(event.assoc.dul.socket.socket)
        options = {"tls_args": (stranger, "127.0.0.1"), "evt_handlers": [keep]}
        strangers.append(AE().associate("127.0.0.1", port, contexts, "LESIONLENS", **options))
        connections[0].close()
        known = site.context(ssl.PROTOCOL_TLS_CLIENT), "127.0.0.1"
        yield "127.0.0.1", port, {"contexts": contexts, "tls_args": known}
        yield 4
        yield from ((PENDING, each) for each in images())

    with dimse_archive({evt.EVT_C_MOVE: move}, tls=site.context()) as plain:
        node = replace(
            plain, tls=True, ca_file=site.ca_file, certificate_file=site.own_file, move_port=port
        )
        assert client.retrieve(node, dicom.STUDY_UID, tmp_path / "out").files == 4
    assert not strangers[0].accepted_contexts


def test_a_partial_send_names_what_failed_and_why(tmp_path):
    dicom.save(tmp_path / "mr", images()[:3])
    dicom.save(tmp_path / "ct", images(modality="CT")[:1])
    good, full, cut = sorted(path for path in (tmp_path / "mr").rglob("*") if path.is_file())
    (ct,) = (path for path in (tmp_path / "ct").rglob("*") if path.is_file())
    cut.write_bytes(cut.read_bytes()[:-10])
    statuses = iter([0, 0xA700])
    with dimse_archive({evt.EVT_C_STORE: lambda event: next(statuses)}) as node:
        delivery = client.send(node, [good, full, cut, ct])
        assert "CT Image Storage" in client.send(node, [ct]).failed[0].reason
    reasons = dict(delivery.failed)
    assert delivery.sent == [good] and len(reasons) == 3
    assert "out of resources" in reasons[full] and "cut short" in reasons[cut]
    assert "CT Image Storage" in reasons[ct]


def test_what_is_left_when_the_archive_hangs_up_has_failed(tmp_path):
    dicom.save(tmp_path, images())
    stored = []

    def store(event):
        stored.append(event.dataset)
        return event.assoc.abort() if len(stored) == 2 else 0

    with dimse_archive({evt.EVT_C_STORE: store}) as node:
        delivery = client.send(node, [tmp_path])
    assert len(delivery.sent) == 1
    assert ["broke off" in each.reason for each in delivery.failed] == [True] * 3


def test_a_refused_compression_is_undone(tmp_path):
    image, stored = images()[0], []
    pixels = image.pixel_array.copy()
    image.compress(uid.RLELossless, generate_instance_uid=False)
    image.save_as(tmp_path / "rle.dcm", enforce_file_format=True)
    before = (tmp_path / "rle.dcm").read_bytes()
    with dimse_archive({evt.EVT_C_STORE: lambda event: stored.append(event.dataset) or 0}) as node:
        assert not client.send(node, [tmp_path]).failed
    assert stored[0].SOPInstanceUID == image.SOPInstanceUID
    assert np.array_equal(np.frombuffer(stored[0].PixelData, "<u2"), pixels.ravel())
    assert (tmp_path / "rle.dcm").read_bytes() == before
