import csv
from dataclasses import replace

import pydicom
import pytest

from lesionlens.engine.exports.case import ExportedCase
from lesionlens.engine.exports.signing import sign
from lesionlens.engine.imaging.files.formats import write_volume
from lesionlens.engine.imaging.loading import open_exam
from lesionlens.engine.imaging.phantom import write_phantom
from lesionlens.engine.lesions.findings import Findings
from lesionlens.engine.lesions.outline import outline
from lesionlens.engine.models.classifier.recipe import PETCT_MASKED, PROSTATE_CENTRED
from lesionlens.engine.store.study_store import StudyStore
from lesionlens.engine.store.work import Work
from tests.support import dicom
from tests.support.mask_files import square, write_rtstruct
from tests.support.models import install_only, write_model


@pytest.fixture(scope="module")
def phantom(tmp_path_factory):
    return write_phantom("prostate", tmp_path_factory.mktemp("study"), small=True, patient_id="P1")


@pytest.fixture
def at(phantom):
    return "--at=" + ",".join(map(str, phantom.lesions[0].centre_mm))


def rows(folder):
    with (folder / "lesions.csv").open(encoding="utf-8-sig") as table:
        return list(csv.DictReader(table))


def test_a_point_gives_every_file_and_the_numbers_of_predict(cli, phantom, at, tmp_path):
    model, out = write_model(tmp_path / "tiny", PROSTATE_CENTRED), tmp_path / "Sättiger 肺"
    exported = cli("export", phantom.folder, at, "--model", model.folder, "-o", out, "--json").json
    assert sorted(exported["files"]) == sorted(map(str, out.iterdir()))
    names = {"lesions.seg.dcm", "report.sr.dcm", "report.pdf", "lesions.csv"}
    names |= {"lesions.rtstruct.dcm", "report.pdf.dcm"}
    assert "draft" in exported["notes"][-1]
    assert (out / "report.txt").read_text("utf-8").startswith("PROSTATE MRI REPORT (DRAFT)")
    assert names <= {path.name for path in out.iterdir()}
    (predicted,) = cli("predict", phantom.folder, at, "--model", model.folder, "--json").json[
        "lesions"
    ]
    (row,) = rows(out)
    assert float(row["tiny:probability"]) == pytest.approx(
        predicted["probability"]["bright"], abs=1e-5
    )
    assert "was in the training data" in row["tiny:result"]

    again = cli("export", phantom.folder, "--mask", out / "lesions.seg.dcm", "-o", out)
    assert (again.status, "its own input" in again.err) == (1, True)


def test_nifti_images_give_all_but_dicom_and_say_why_there_is_no_result(cli, phantom, at, tmp_path):
    write_volume(open_exam(phantom.folder)[1].volume("t2"), tmp_path / "in" / "t2.nii")
    model = write_model(tmp_path / "tiny", origin="patients")
    outcome = cli("export", tmp_path / "in", at, "--model", model.folder, "-o", tmp_path / "out")
    assert outcome.status == 0
    assert "No DICOM SEG or SR" in outcome.out
    assert "tiny gave no result" in rows(tmp_path / "out")[0]["warnings"]


def test_saved_work_is_exported_without_the_window(cli, phantom, tmp_path):
    assert "No work is saved" in cli("export", phantom.folder, "--saved", "-o", tmp_path).err
    study, exam = open_exam(phantom.folder)
    lesion = replace(outline(exam, phantom.lesions[0].centre_mm), name="Kept", pathology="GG2")
    StudyStore(study).save(Work(findings=Findings(lesions=(lesion,))))
    assert cli("export", phantom.folder, "--saved", "--hide-identity", "-o", tmp_path).status == 0
    (row,) = rows(tmp_path)
    assert (row["name"], row["label"], row["patient"]) == ("Kept", "GG2", "")


def test_a_signed_report_is_exported_as_it_is_or_not_at_all(cli, phantom, tmp_path):
    study, exam = open_exam(phantom.folder)
    case = ExportedCase(study=study, exam=exam, findings=Findings(impression="Normal."))
    StudyStore(study).save(Work(findings=sign(case, "Ann")))
    export = ("export", phantom.folder, "--saved", "-o", tmp_path)
    for option in ("--impression=Cancer.", "--psa=4", "--model=prostate-significance"):
        assert "only by an addendum" in cli(*export, option).err
    assert "draft" not in cli(*export).out
    assert "Signed by Ann" in (tmp_path / "report.txt").read_text("utf-8")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ((), "--at"),
        (("--at=900,0,0",), "outside the images"),
        (("--at=0,0,0", "--no-model", "--psa=nan"), "--psa"),
        (("--at=0,0,0", "--saved"), "--saved"),
        (("--at=0,0,0", "--model", "absent"), "absent"),
    ],
)
def test_a_refusal_names_its_cause_and_writes_nothing(cli, phantom, tmp_path, options, words):
    outcome = cli("export", phantom.folder, *options, "-o", tmp_path / "out")
    assert outcome.status == 1
    assert words in outcome.err
    assert not (tmp_path / "out").exists()


def test_an_installed_egfr_model_runs_only_when_it_is_named(
    cli, lung_phantom, tmp_path, monkeypatch
):
    words = {"classes": ("wild type", "mutant"), "predicts": "an EGFR mutation"}
    install_only(monkeypatch, egfr={"recipe": PETCT_MASKED} | words)
    at = ",".join(map(str, lung_phantom.lesions[0].centre_mm))
    reports = []
    for options in ((), ("--model=egfr",)):
        assert (
            cli("export", lung_phantom.folder, f"--at={at}", "-o", tmp_path, *options).status == 0
        )
        reports.append((tmp_path / "report.txt").read_text())
    assert "egfr" not in reports[0]
    assert "does not exclude a mutation" in reports[1] and "exclude cancer" not in reports[1]


def test_an_organ_of_a_structure_set_is_no_tumour(cli, tmp_path):
    dicom.save(tmp_path / "pet", dicom.pet())
    structures = {"liver": [square(5, (4, 22, -24))], "gtv": [square(4, (-4, 22, -27))]}
    rtstruct = pydicom.dcmread(write_rtstruct(tmp_path / "rs", structures))
    rtstruct.RTROIObservationsSequence[0].RTROIInterpretedType = "ORGAN"
    rtstruct.save_as(tmp_path / "rs")
    measured = cli("measure", tmp_path / "pet", "--mask", tmp_path / "rs", "--json").json
    assert [each["overlay"] for each in measured["lesions"]] == [True, False]
    assert measured["total_mtv_ml"] == measured["lesions"][1]["mtv_ml"]
    assert (
        cli("export", tmp_path / "pet", "--mask", tmp_path / "rs", "-o", tmp_path / "out").status
        == 0
    )
    assert "liver" not in (tmp_path / "out/report.txt").read_text()
