from dataclasses import replace
from datetime import date

import pytest

from lesionlens.engine.archive.node import Node, node_at
from lesionlens.engine.archive.query import Query
from lesionlens.engine.archive.saved_nodes import find_node, forget_node, save_node, saved_nodes
from lesionlens.engine.errors import InputError


@pytest.mark.parametrize(
    ("address", "peer"),
    [
        (" PACS@127.0.0.1:104 ", ("PACS", "127.0.0.1", 104)),
        ("MY PACS@localhost:11112", ("MY PACS", "localhost", 11112)),
        ("A@B@[::1]:4242", ("A@B", "::1", 4242)),
    ],
)
def test_an_address_names_its_peer(address, peer):
    assert node_at(address).peer == peer


@pytest.mark.parametrize(
    "address",
    [
        *("PACS@localhost", "@localhost:104", "P@localhost:0", "P@localhost:70000", "P@:104"),
        *("SEVENTEEN_LETTERS@localhost:104", "PÄCS@localhost:104", "ftp://localhost/x", "http://"),
        *("http://localhost:port/x", "http://localhost/x?token=s3cret", "http://[::1/x"),
        *("http://ann:s3/cret@localhost/x", "http://ann:s3cret@local host/x"),
    ],
)
def test_a_malformed_address_is_refused_without_being_quoted(address):
    with pytest.raises(InputError, match=r"AET@host:port|DICOMweb URL") as refusal:
        node_at(address)
    assert "cret" not in str(refusal.value)


@pytest.mark.parametrize(
    ("address", "options"),
    [
        ("http://localhost/x", {"tls": True}),
        ("http://localhost/x", {"ca_file": "ca.pem"}),
        ("P@localhost:104", {"ca_file": "ca.pem"}),
        ("P@localhost:104", {"tls": True, "move_port": 11112}),
        ("P@localhost:104", {"user": "ann"}),
        ("P@localhost:104", {"timeout_s": float("nan")}),
    ],
)
def test_options_that_would_be_ignored_are_refused(address, options):
    with pytest.raises(InputError):
        Node(address=address, **options)


def test_a_password_in_a_url_is_used_but_never_shown_or_saved(home):
    node = node_at("HTTPS://ann:s3%40cret@localhost:8042/dicom-web/studies/")
    assert (node.address, node.user) == ("https://localhost:8042/dicom-web", "ann")
    assert node.secret == "s3@cret"
    save_node(replace(node, name="Site"))
    assert "cret" not in repr(node) + "".join(p.read_text() for p in home.glob("*.json"))
    assert (find_node("site").user, find_node("site").secret) == ("ann", "")


def test_saved_names_can_be_replaced_renamed_and_forgotten():
    save_node(Node(address="A@localhost:1", name="One"))
    save_node(Node(address="B@localhost:2", name="Two", move_port=11112))
    save_node(Node(address="C@localhost:3", name="one"))
    save_node(replace(find_node("Two"), name="Deux"), instead_of="Two")
    assert [(n.name, n.peer.port, n.move_port) for n in saved_nodes()] == [
        ("Deux", 2, 11112),
        ("one", 3, None),
    ]
    forget_node("ONE")
    with pytest.raises(InputError, match=r"Saved: Deux\."):
        find_node("one")


def test_a_damaged_list_is_named_and_not_overwritten(home):
    (home / "archives.json").write_text("{")
    with pytest.raises(InputError, match=r"archives\.json"):
        save_node(Node(address="A@localhost:1", name="One"))
    assert (home / "archives.json").read_text() == "{"


def test_a_query_spells_its_keys_as_dicom_does():
    day = date(2024, 1, 31)
    query = Query(patient_name=" Doe, Jane", description="prostate", modality="mr", since=day)
    assert query.keys == {
        "PatientName": "Doe*Jane*",
        "StudyDescription": "*prostate*",
        "ModalitiesInStudy": "MR",
        "StudyDate": "20240131-",
    }
    assert Query(since=day, until=day).keys == {"StudyDate": "20240131"}
    assert Query().keys == {}


@pytest.mark.parametrize("uid", ["*", "1.2\\1.3", "../1.2", "1.2?x=y", ".."])
def test_a_uid_can_name_one_study_only(uid):
    with pytest.raises(InputError):
        Query(study_uid=uid)
