"""No command writes over an input, or over other data."""

import pytest

from lesionlens.engine.mrmc import simulate, write_ratings
from lesionlens.engine.reader_study.study_file import save
from tests.support import dicom, reader_study
from tests.support.cohorts import nifti_cohort
from tests.support.models import write_model

COMMANDS = {
    "convert": ("convert", "study", "--role=t2", "-o", "out.nii.gz"),
    "convert to NRRD": ("convert", "study", "--role=t2", "-o", "out.nrrd"),
    "measure": ("measure", "study", "--at=-4,22,-27", "--save-mask", "out.nii"),
    "workbook": ("mrmc", "ratings", "--convert", "out.xlsx"),
    "figure": ("mrmc", "ratings", "--figure", "out.svg"),
    "PNG": ("mrmc", "ratings", "--figure", "out.png"),
    "PDF": ("mrmc", "ratings", "--figure", "out.pdf"),
    "report": ("mrmc", "s.llstudy", "--report", "out.html"),
    "evaluate": (
        "evaluate",
        "cohort/cohort.csv",
        "--model=model",
        "--no-radiomics",
        "-o",
        "out.html",
    ),
    "screenshot": ("study", "--screenshot", "out.png"),
}


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    dicom.save("study", dicom.t2())
    write_ratings(simulate({"a": 1, "b": 2}, readers=2, cases=10), tmp_path / "ratings")
    save(reader_study.read_by_all(reader_study.locked()), tmp_path / "s.llstudy")


@pytest.fixture
def model(tmp_path):
    nifti_cohort(tmp_path / "cohort", ["plain", "bright"] * 3, ("t2", "adc", "dwi"), prefix="Q")
    write_model(tmp_path / "model", origin="patients")


@pytest.mark.parametrize("name", COMMANDS)
def test_other_data_is_kept_and_an_earlier_output_is_replaced(cli, tmp_path, request, name):
    if name == "evaluate":
        request.getfixturevalue("model")
    command = COMMANDS[name]
    (tmp_path / command[-1]).write_text("A week's work")
    refused = cli(*command)
    assert (refused.status, "would be lost" in refused.err) == (1, True)
    assert (tmp_path / command[-1]).read_text() == "A week's work"
    assert [cli(*command, "--overwrite").status, cli(*command).status] == [0, 0]


@pytest.mark.parametrize(
    "command",
    [
        ("mrmc", "s.llstudy", "--report", "s.llstudy"),
        ("mrmc", "ratings/marks.csv", "--convert", "ratings"),
        ("evaluate", "cohort/cohort.csv", "--model", "model", "-o", "cohort/cohort.csv"),
        ("evaluate", "cohort/cohort.csv", "--model", "model", "-o", "model/card.json"),
    ],
)
def test_an_input_is_never_replaced(cli, model, command):
    refused = cli(*command, "--overwrite")
    assert (refused.status, "one of the inputs" in refused.err) == (1, True)


def test_a_folder_of_other_ratings_is_kept(cli, tmp_path):
    write_ratings(simulate({"c": 1}, readers=3, cases=12), tmp_path / "other")
    before = (tmp_path / "other/marks.csv").read_bytes()
    assert cli("mrmc", "ratings", "--convert", "other").status == 1
    assert (tmp_path / "other/marks.csv").read_bytes() == before
    assert [cli("mrmc", "ratings", "--convert", "new").status for _ in range(2)] == [0, 0]


def test_a_mask_does_not_replace_a_converted_image(cli):
    assert cli("convert", "study", "--role=t2", "-o", "out.nii").status == 0
    assert cli(*COMMANDS["measure"]).status == 1
