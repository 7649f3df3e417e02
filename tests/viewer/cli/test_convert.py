import shutil

import numpy as np
import pytest
from pydicom import dcmread

from lesionlens.engine.imaging.files.formats import read_volume
from lesionlens.engine.imaging.loading import open_exam
from lesionlens.engine.imaging.registration import align
from tests.support import dicom
from tests.support.contrast import a_series_each
from tests.support.dicom import assert_shows

MRI, PET = ("--study", "1.2.3"), ("--study", "1.2.7")


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    """An MRI and a PET/CT, in which two series have the number 2."""
    images = dicom.t2(number=4) + dicom.dwi(1400, 14, number=8) + dicom.series(number=9)
    images += dicom.dwi(50, 500, number=6) + dicom.dwi(800, 80, number=6)
    images += dicom.adc(number=7, RescaleSlope=1e-6)
    other = {"StudyInstanceUID": "1.2.7", "PatientID": "P2", "PatientSize": 1.75}
    images += dicom.pet(number=1, **other) + dicom.pet(5, number=2, Units="PROPCNTS", **other)
    fine = {"spacing": (0.5, 1), "shape": (9, 16), "SeriesInstanceUID": "1.2.7.22"}
    images += dicom.series(24, modality="CT", number=2, RescaleIntercept=-1024, **fine, **other)
    folder = tmp_path_factory.mktemp("archive")
    dicom.save(folder, images)
    return folder


@pytest.fixture
def convert(cli, tmp_path):
    def run(*args):
        outcome = cli("convert", *args, "-o", tmp_path / "out.nii.gz")
        assert outcome.status == 0, outcome.err
        return read_volume(tmp_path / "out.nii.gz")

    return run


@pytest.mark.parametrize(
    ("name", "options", "b_value"),
    [
        ("dwi.nii.gz", ["--b=800"], 800),
        ("dwi.nrrd", ["--b=800"], 800),
        ("dwi.nii", ["--aligned"], 1400),
        ("dwi_b1500.nii", [], 1500),
    ],
)
def test_a_dwi_keeps_its_b_value_unless_its_name_gives_another(
    cli, archive, tmp_path, name, options, b_value
):
    for _ in range(2):  # the second replaces the first
        assert (
            cli("convert", archive, *MRI, "--role=dwi", *options, "-o", tmp_path / name).status == 0
        )
    assert open_exam(tmp_path)[1].volumes["dwi"].b_value == b_value


@pytest.mark.parametrize(
    ("choice", "value"),
    [
        ((*MRI, "--role", "adc"), 750),
        ((*MRI, "--role", "dwi"), 14),
        ((*MRI, "--role", "dwi", "--b", 800), 80),
        ((*MRI, "--role", "dwi", "--series", 6), 80),
        (("--series", 6, "--b", 50), 500),
        (("--series", 6, "--volume", 2), 80),
        ((*PET, "--role", "suv"), 1),
        ((*PET, "--role", "suv", "--dose", 184.04), 2),
        ((*PET, "--role", "suv", "--injected", "2025-01-01 09:00"), 2 ** (3600 / 6586.2)),
        (("--series", 1, "--suv", "lbm", "--sex", "m"), 57.8 / 70),
        (("--series", "1.2.7.22"), -1000),
        (("--series", "1.2.7.2"), 5),
    ],
)
def test_the_chosen_volume_is_written_in_real_units(convert, archive, choice, value):
    assert convert(archive, *choice).data == pytest.approx(value, rel=1e-4)


@pytest.mark.parametrize(
    ("choice", "words"),
    [
        (("--role", "t2"), ["--study UID", "1.2.3", "1.2.7"]),
        (("--series", 2), ["--series UID", "1.2.7.2 ", "1.2.7.22"]),
        (("--series", 6), ["--b B or --volume K", "b50", "b800"]),
        (MRI, ["--series UID", "1.2.3.4"]),
        (("--study", "9"), ["no study 9", "1.2.3"]),
        ((*MRI, "--series", 5), ["no series 5"]),
        (("--series", 6, "--volume", 3), ["no volume 3"]),
        ((*MRI, "--role", "dwi", "--b", 200), ["b50, b800, b1400"]),
        ((*MRI, "--role", "ct"), ["no CT"]),
        ((*MRI, "--role", "t2", "--series", 9), ["no axial T2"]),
        ((*MRI, "--role", "t2", "--weight", 70), ["need a PET"]),
        (("--role", "suv", "--series", "1.2.7.2"), ["no PET in SUV", "PROPCNTS"]),
        ((*PET, "--role", "suv", "--suv", "lbm"), ["sex is missing"]),
        ((*PET, "--role", "suv", "--weight", 0), ["above zero"]),
    ],
)
def test_an_unclear_choice_is_refused_with_the_candidates(cli, archive, tmp_path, choice, words):
    outcome = cli("convert", archive, *choice, "-o", tmp_path / "out.nii")
    assert (outcome.status, outcome.out, list(tmp_path.iterdir())) == (1, "", [])
    assert all(word in outcome.err for word in words), outcome.err


def test_voxels_keep_their_place(convert, archive):
    assert_shows(convert(archive, "--series", 4))


def test_aligned_pet_lies_on_the_ct_grid(convert, archive):
    suv = convert(archive, *PET, "--role", "suv", "--aligned")
    assert suv.grid == convert(archive, *PET, "--role", "ct").grid
    assert suv.data == pytest.approx(1, abs=1e-3)


def test_aligned_diffusion_follows_the_adc_onto_the_t2_grid(convert, prostate_phantom):
    exam = align(open_exam(prostate_phantom.folder, roles=("t2", "adc", "dwi"))[1])
    assert exam.alignment.accepted and exam.alignment.shift_mm > 1
    written = convert(prostate_phantom.folder, "--role", "dwi", "--aligned")
    assert np.allclose(
        written.data, exam.aligned("dwi").resampled(exam.reference.grid).data, atol=1
    )


def test_a_role_can_be_asked_of_another_region(convert, tmp_path):
    dicom.save(tmp_path / "brain", dicom.adc(BodyPartExamined="BRAIN") + dicom.t2(number=2))
    assert convert(tmp_path / "brain", "--role", "adc").data.max() == 750


def test_a_source_image_is_never_overwritten(cli, convert, archive, tmp_path):
    convert(archive, "--series", 4)
    outcome = cli("convert", tmp_path / "out.nii.gz", "-o", tmp_path / "out.nii.gz")
    assert outcome.status == 1
    assert "one of the inputs" in outcome.err


def test_phases_in_a_series_each_are_one_entry_and_still_each_a_series(cli, tmp_path):
    dicom.save(tmp_path / "study", dicom.t2() + a_series_each())
    (study,) = cli("scan", tmp_path / "study", "--json").json["studies"]
    assert [series["number"] for series in study["series"]] == [1, 10, 11, 12, 13]
    assert study["roles"] == {"t2": 1, "dce": 10}
    assert study["contrast"]["phases"][2] == {"series": "1.2.3.12", "volume": 1, "time_s": 14}
    listed = cli("scan", tmp_path / "study").out
    assert (listed.count("twist"), "10–13" in listed) == (1, True)

    out = tmp_path / "out.nii"
    for chosen in (("--series", 12), ("--role", "dce", "--volume", 3)):
        assert cli("convert", tmp_path / "study", *chosen, "-o", out).status == 0
        dicom.assert_shows(read_volume(out), lambda mm: dicom.anatomy(mm) + 200)
    assert "1 to 4" in cli("convert", tmp_path / "study", *chosen[:3], 5, "-o", out).err


def test_an_aligned_phase_is_registered_to_the_t2(cli, prostate_phantom, tmp_path):
    """Its files are made to claim a place 5 mm from the true one."""
    folder, out = shutil.copytree(prostate_phantom.folder, tmp_path / "study"), tmp_path / "out.nii"
    options = "--role", "dce", "--volume", 4, "-o", out, "--json"
    cli("convert", folder, *options)
    true = read_volume(out)
    for path in (folder / "09").iterdir():
        image = dcmread(path)
        image.ImagePositionPatient[0] += 5
        image.save_as(path)
    written = cli("convert", folder, *options, "--aligned").json
    assert (written["shape"], written["warnings"]) == ([19, 384, 384], [])
    aligned = read_volume(out)
    middle = aligned.cropped(aligned.grid.box_around(aligned.grid.centre_mm, 20))
    assert np.corrcoef(middle.data.flat, true.resampled(middle.grid).data.flat)[0, 1] > 0.99
