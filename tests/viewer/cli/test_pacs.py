"""`pacs` against a real Orthanc."""

import shutil

import pydicom
import pytest

from tests.support import dicom
from tests.support.archives import Certificates, encoded, images, is_listening
from tests.support.orthanc import running_orthanc

WAYS = ["get", "move", "web"]


@pytest.fixture(scope="module")
def orthanc(tmp_path_factory):
    with running_orthanc(
        tmp_path_factory.mktemp("orthanc"), UnknownSopClassAccepted=True
    ) as orthanc:
        people = [("P1", "Müller^Jörg", "20250101"), ("P10", "Иванов^Иван", "20240615")]
        for number, (patient_id, name, day) in enumerate(people, 3):
            tags = {"PatientID": patient_id, "PatientName": name, "StudyDate": day}
            tags |= {"StudyInstanceUID": f"1.2.{number}", "SpecificCharacterSet": "ISO_IR 192"}
            for image in images(**tags):
                orthanc.rest("POST", "/instances", data=encoded(image))
        yield orthanc


def node_for(orthanc, way):
    move = ("--move-port", orthanc.move_port) * (way == "move")
    return (orthanc.web,) if way == "web" else (orthanc.dimse, *move)


def pixels_in(folder):
    objects = (pydicom.dcmread(path) for path in folder.rglob("*") if path.is_file())
    return {o.SOPInstanceUID: (o.file_meta.TransferSyntaxUID, o.get("PixelData")) for o in objects}


@pytest.mark.parametrize("way", ["get", "web"])
def test_find_lists_what_matches(cli, orthanc, way):
    def names(*options):
        studies = cli("pacs", "find", *node_for(orthanc, way), *options, "--json").json["studies"]
        return [study["patient_name"] for study in studies]

    found = cli("pacs", "find", *node_for(orthanc, way), "--patient-id", "P1", "--json").json
    study = {"uid": "1.2.3", "patient_id": "P1", "patient_name": "Müller, Jörg"}
    study |= {"date": "2025-01-01", "description": "", "accession": ""}
    assert found == {"studies": [study | {"modalities": ["MR"], "instances": 4}], "warnings": []}
    assert names("--patient-id", "P1*") == ["Иванов, Иван", "Müller, Jörg"]
    assert way == "web" or names("--name", "Иванов, И") == ["Иванов, Иван"]
    assert names("--name", "Möller") == []
    assert names("--name", "müller", "--since", "2024-12-31") == ["Müller, Jörg"]
    assert names("--patient-id", "P1*", "--until", "20241231") == ["Иванов, Иван"]
    assert names("--patient-id", "nobody") == []


@pytest.mark.parametrize("way", WAYS)
def test_get_fills_a_folder_that_opens(cli, orthanc, way, tmp_path):
    for uid in ("1.2.3", "1.2.4", "1.2.3"):
        got = cli("pacs", "get", *node_for(orthanc, way), "--study", uid, "-o", tmp_path, "--json")
        assert got.json["studies"][0]["files"] == 4
    found = cli("scan", tmp_path, "--json").json
    assert [study["patient_name"] for study in found["studies"]] == ["Müller, Jörg", "Иванов, Иван"]
    assert not found["skipped"] and not is_listening(orthanc.move_port)


@pytest.mark.parametrize("way", WAYS)
def test_compressed_and_private_objects_come_back_as_they_were_sent(cli, orthanc, way, tmp_path):
    study_uid = f"1.2.5.{WAYS.index(way)}"
    slices = images(StudyInstanceUID=study_uid, PatientID="Q")
    slices[0].compress(pydicom.uid.JPEGLSLossless)
    slices[1].compress(pydicom.uid.RLELossless)
    slices[2].SOPClassUID = "1.3.12.2.1107.5.9.1"
    (tmp_path / "in").mkdir()
    for number, image in enumerate(slices):
        (tmp_path / f"in/{number}").write_bytes(encoded(image))
    node = node_for(orthanc, way)
    assert cli("pacs", "send", *node, tmp_path / "in", "--json").json["sent"] == 4
    assert cli("pacs", "get", *node, "--study", study_uid, "-o", tmp_path / "out", "--json").json
    assert pixels_in(tmp_path / "out") == pixels_in(tmp_path / "in")


@pytest.mark.parametrize("way", ["get", "web"])
def test_send_skips_a_folders_other_files_and_names_a_broken_one(cli, orthanc, way, tmp_path):
    folder, who = tmp_path / "export", f"S-{way}"
    dicom.save(folder, images(StudyInstanceUID=f"1.2.6.{len(way)}{way == 'web':d}", PatientID=who))
    broken = next(path for path in folder.rglob("*") if path.is_file())
    (folder / "report.txt").write_text("No DICOM")
    zipped = shutil.make_archive(tmp_path / "all", "zip", folder)
    node = node_for(orthanc, way)
    sent = cli("pacs", "send", *node, zipped, "--json").json
    assert (sent["sent"], sent["failed"], len(sent["skipped"])) == (4, [], 1)
    assert len(orthanc.objects(who)) == 4

    broken.write_bytes(broken.read_bytes()[:-9])
    outcome = cli("pacs", "send", *node, folder, "--json")
    assert outcome.status == 1 and '"sent": 3' in outcome.out
    assert broken.name in outcome.out and f"{broken} was not sent" in outcome.err


def test_patients_who_share_a_study_uid_are_not_mixed(cli, orthanc, tmp_path):
    for who in ("T1", "T2"):
        for image in images(StudyInstanceUID="1.2.7", PatientID=who):
            orthanc.rest("POST", "/instances", data=encoded(image))
    get = ("pacs", "get", orthanc.dimse, "--study", "1.2.7", "-o", tmp_path)
    assert "--patient-id" in cli(*get).err
    assert cli(*get, "--patient-id", "T2", "--json").json["studies"][0]["files"] == 4
    assert {pydicom.dcmread(path).PatientID for path in tmp_path.rglob("*.dcm")} == {"T2"}


def test_refusals_are_plain(cli, orthanc, tmp_path):
    refusals = {
        "no study with this UID": ("get", orthanc.web, "--study", "1.2.999", "-o", tmp_path / "x"),
        "AE title is not OTHER": ("find", orthanc.dimse.replace("ORTHANC", "OTHER")),
        "STRANGER": ("find", orthanc.dimse, "--aet", "STRANGER"),
        "root of its DICOMweb": ("find", f"{orthanc.web}/nowhere"),
        "URL is the root": ("find", orthanc.web.removesuffix("/dicom-web")),
        "Saved: none": ("find", "unsaved"),
        "no DICOM file": ("send", orthanc.dimse, tmp_path),
    }
    for said, arguments in refusals.items():
        outcome = cli("pacs", *arguments, "--json")
        assert (outcome.status, outcome.out) == (1, "") and said in outcome.err
    assert not list(tmp_path.iterdir())


def test_a_saved_node_with_tls_and_a_password(cli, home, tmp_path, monkeypatch):
    site = Certificates.made_in(tmp_path / "site")
    own, ca = str(site.own_file), str(site.ca_file)
    settings = {"DicomTlsEnabled": True, "DicomTlsCertificate": own, "DicomTlsPrivateKey": own}
    settings |= {"DicomTlsTrustedCertificates": ca, "AuthenticationEnabled": True}
    with running_orthanc(tmp_path, RegisteredUsers={"ann": "s3cret"}, **settings) as orthanc:
        url = orthanc.web.replace("http://", "http://ann:s3cret@")
        assert cli("pacs", "save", "web", url).status == 0
        cli("pacs", "save", "secure", orthanc.dimse, "--tls", "--ca", ca, "--cert", own)
        dicom.save(tmp_path / "in", images())
        assert cli("pacs", "send", "secure", tmp_path / "in", "--json").json["sent"] == 4
        assert "LESIONLENS_PACS_PASSWORD" in cli("pacs", "find", "web").err
        monkeypatch.setenv("LESIONLENS_PACS_PASSWORD", "s3cret")
        assert "--study 1.2.3" in cli("pacs", "find", "web").out
        assert cli("pacs", "get", "secure", "--study", "1.2.3", "-o", tmp_path / "out").status == 0
    assert not [p for p in home.rglob("*") if p.is_file() and b"s3cret" in p.read_bytes()]
    cli("pacs", "forget", "secure")
    assert [node["name"] for node in cli("pacs", "nodes", "--json").json["nodes"]] == ["web"]
