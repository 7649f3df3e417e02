"""One patient's data stays that patient's, and a hidden identity stays hidden."""

import gzip
import shutil
from dataclasses import replace

import numpy as np
import pydicom
import pytest

from lesionlens.engine.assessment import predict
from lesionlens.engine.doubts import Code, Doubt
from lesionlens.engine.errors import InputError
from lesionlens.engine.exports.case import ExportedCase
from lesionlens.engine.exports.folder import export_case
from lesionlens.engine.exports.text import report_text
from lesionlens.engine.imaging.loading import open_exam
from lesionlens.engine.imaging.phantom import write_phantom
from lesionlens.engine.imaging.scanning import scan
from lesionlens.engine.lesions.findings import Findings
from lesionlens.engine.lesions.from_masks import read_lesions
from lesionlens.engine.lesions.outline import outline
from lesionlens.engine.models.predictor import Predictor
from lesionlens.engine.redaction import redacted
from lesionlens.engine.store.study_store import StudyStore
from lesionlens.engine.store.work import Work
from tests.support import dicom
from tests.support.mask_files import square, write_rtstruct, write_seg
from tests.support.models import write_model

POINT_MM, AT = (-4, 22, -27), "--at=-4,22,-27"
OTHERS = {
    "id": {"PatientID": "P2"},
    "name": {"PatientName": "Roe^Bo"},
    "birth date": {"PatientBirthDate": "19600101"},
}


def patient(folder, value=500, **tags):
    own = {"PatientName": "Doe^Al", "PatientBirthDate": "19500101"}
    return dicom.study_of(folder, dicom.t2(value, **own | tags))


def retag(path, **tags):
    dataset = pydicom.dcmread(path)
    dataset.update(tags)
    dataset.save_as(path)
    return path


@pytest.mark.parametrize("other", [*OTHERS.values(), {}], ids=[*OTHERS, "images alone"])
def test_patients_who_share_a_study_uid_share_no_work(tmp_path, other):
    one, two = patient(tmp_path / "one"), patient(tmp_path / "two", **other)
    StudyStore(one).save(Work(findings=Findings(impression="One's")))
    assert StudyStore(two).load() == Work()
    StudyStore(two).save(Work(findings=Findings(impression="Two's")))
    dicom.save(tmp_path / "one/later", dicom.adc(number=2, PatientName="Doe^Al"))
    one.series[0].files[0].unlink()
    assert StudyStore(scan(tmp_path / "one").studies[0]).load().findings.impression == "One's"


@pytest.mark.parametrize("other", OTHERS.values(), ids=OTHERS)
def test_study_chooses_between_patients_who_share_a_uid(tmp_path, cli, other):
    patient(tmp_path / "one"), patient(tmp_path / "two", 900, **other)
    keys = [study["key"] for study in cli("scan", tmp_path, "--json").json["studies"]]
    refused = cli("measure", tmp_path, AT, "--study", dicom.STUDY_UID)
    assert refused.status == 1 and all(key in refused.err for key in keys)

    def value(name):
        found = cli("measure", tmp_path, AT, "--study", name, "--json").json
        return found["lesions"][0]["values"]["t2"]["max"]

    assert sorted(map(value, keys)) == [500, 900]
    assert "PatientID" not in other or value("P2") == 900


@pytest.mark.parametrize("kind", ["SEG", "RTSTRUCT"])
@pytest.mark.parametrize(
    ("tags", "why"),
    [
        ({"PatientID": "P1", "FrameOfReferenceUID": "1.2.4"}, ""),
        ({"PatientID": "P2", "FrameOfReferenceUID": "1.2.4"}, "another patient"),
        ({"PatientID": "P1", "FrameOfReferenceUID": "1.2.5"}, "another frame of reference"),
        ({"FrameOfReferenceUID": "", "StudyInstanceUID": "1.2.6"}, "another study"),
    ],
)
def test_an_outline_of_other_images_is_refused_everywhere(tmp_path, cli, kind, tags, why):
    grid = patient(tmp_path / "study").series[0].stacks[0].grid
    if kind == "SEG":
        mask = write_seg(tmp_path / "mask", [np.ones(grid.shape)], grid)
    else:
        mask = write_rtstruct(tmp_path / "mask", {"gtv": [square(4, POINT_MM)]})
    retag(mask, **tags)
    (tmp_path / "cohort.csv").write_text("patient,study,mask\nP1,study,mask\n")
    measured = cli("measure", tmp_path / "study", "--mask", mask)
    checked = cli(
        "train", tmp_path / "cohort.csv", "--check", "--recipe=prostate-centred", "--channels=t2"
    )
    assert (measured.status, checked.status) == (bool(why), bool(why))
    if why:
        assert why in measured.err and why in checked.err
        with pytest.raises(InputError, match=why):
            read_lesions(open_exam(tmp_path / "study")[1], mask)


def test_a_rows_images_must_be_of_one_patient(tmp_path, cli):
    patient(tmp_path / "t2")
    dicom.save(tmp_path / "adc", dicom.adc(number=2, PatientID="P2"))
    (tmp_path / "cohort.csv").write_text("patient,t2,adc,x,y,z\nP1,t2,adc,-4,22,-27\n")
    (row,) = cli("predict", tmp_path / "cohort.csv", "--json").json["lesions"]
    assert "not all of one patient" in row["error"]


def test_files_replaced_while_a_study_is_open_are_not_exported(tmp_path):
    patient(tmp_path / "study")
    study, exam = open_exam(tmp_path / "study")
    case = ExportedCase(
        study=study, exam=exam, findings=Findings(lesions=(outline(exam, POINT_MM),))
    )
    for path in study.files:
        retag(path, PatientID="P2")
    with pytest.raises(InputError, match="has been replaced"):
        export_case(case, tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("hidden", [[], ["--hide-identity"]])
def test_an_export_replaces_its_own_and_never_joins_another_patients(tmp_path, cli, hidden):
    patient(tmp_path / "one"), patient(tmp_path / "two", PatientID="P2")
    export = ("export", AT, "--no-model", "-o", tmp_path / "out", *hidden)
    assert [cli(*export, tmp_path / "one").status for _ in range(2)] == [0, 0]
    before = {path: path.read_bytes() for path in (tmp_path / "out").iterdir()}
    assert "not from an export of this patient" in cli(*export, tmp_path / "two").err
    assert {path: path.read_bytes() for path in (tmp_path / "out").iterdir()} == before


def test_the_public_predict_says_that_the_model_knows_the_patient(tmp_path):
    predictor = Predictor(write_model(tmp_path / "model"), "cpu")
    for name, knows in (("P1", True), ("P3", False)):
        phantom = write_phantom("prostate", tmp_path / name, small=True, patient_id=name)
        exam = open_exam(phantom.folder)[1]
        prediction = predict(predictor, exam, outline(exam, phantom.lesions[0].centre_mm))
        assert ("training data" in " ".join(prediction.warnings)) == knows


SECRETS = ("Li", "Wu", "0098765", "98765", "ZX12", "2025-01-01", "1950", "1.2.3")
TYPED = (
    "Mr LI (wu), id 98765, no 1/1/1950, ZX12; as on 3 Jan 2024, March 5, 2023, 2022.7.14, "
    "20210203, 2020年3月5日 and A7654321."
)


def test_with_the_identity_hidden_no_file_of_an_export_holds_an_identifier(tmp_path, cli):
    tags = {"PatientName": "Li^Wu", "PatientID": "0098765", "AccessionNumber": "ZX12"}
    patient(tmp_path / "study", **tags)
    export = ("export", tmp_path / "study", AT, "--no-model", "-o")
    assert cli(*export, tmp_path / "out", "--hide-identity", "--impression", TYPED).status == 0
    assert {path.suffix for path in (tmp_path / "out").iterdir()} == {".pdf", ".txt", ".csv", ".gz"}
    text = (tmp_path / "out/report.txt").read_text().partition("Exam code")[0]
    assert text.partition("IMPRESSION\n")[2].splitlines()[1].replace("[hidden]", "#") == (
        "Mr # (#), id #, no #, #; as on #, #, #, #, # and #."
    )
    mask = gzip.decompress((tmp_path / "out/lesion-1.nii.gz").read_bytes()).decode("latin-1")
    for content in (text, (tmp_path / "out/lesions.csv").read_text(), mask):
        assert not [secret for secret in SECRETS if secret in content]
    assert cli(*export, tmp_path / "named").status == 0
    assert "name the patient" in cli(*export, tmp_path / "named", "--hide-identity").err


def test_hiding_the_identity_spares_findings_and_takes_file_names_and_paths(tmp_path):
    folder = tmp_path / "Mary Ann Smith"
    for number, path in enumerate(patient(tmp_path / "made", PatientName="No^Al").files):
        folder.mkdir(exist_ok=True)
        shutil.move(path, folder / f"smith {number}.dcm")
    (study,) = scan(folder).studies
    exam = open_exam(folder)[1]
    noted = replace(exam.volume("t2"), notes=(Doubt(Code.MISSING_SLICES, "It lacks smith 1.dcm."),))
    lesion = outline(exam, POINT_MM)
    findings = "Gleason 3+4, 12.5 mm, 10/12 cores, PSA 4.2 ng/mL, no spread, ADC decline 2000."
    case = ExportedCase(
        study=study,
        exam=replace(exam, volumes={"t2": noted}),
        findings=Findings(lesions=(lesion,), impression=findings),
        failures={(lesion.id, "m"): f"{folder} cannot be read."},
        hide_identity=True,
    )
    text = report_text(case)
    assert findings in text and "[hidden] cannot be read." in text
    assert "smith" not in text.lower()


@pytest.mark.parametrize("typed", [False, True])
def test_a_trials_code_is_hidden_without_the_words_that_it_is_made_of(tmp_path, typed):
    study = patient(tmp_path, PatientName="Roe-FDG-PET-042")
    text = redacted("Roe, ROE-FDG-PET-042: FDG PET, 0.042 mL.", study, typed=typed)
    assert text == "[hidden], [hidden]: FDG PET, 0.042 mL."


def test_a_month_in_figures_is_a_date_and_b_values_are_none():
    text = redacted("Biopsy 3/2019, MRI 2021-04 with b50/2000.", None, typed=True)
    assert text == "Biopsy [hidden], MRI [hidden] with b50/2000."
