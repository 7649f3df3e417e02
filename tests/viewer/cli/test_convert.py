import numpy as np
import pytest

from lesionlens.engine.imaging.files.formats import read_volume
from lesionlens.engine.imaging.loading import open_exam
from lesionlens.engine.imaging.registration import align
from tests.support import dicom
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
