"""The public data, against the answers that come with it."""

import numpy as np
import pytest

from lesionlens.engine.imaging.files.formats import read_arrays, read_volume
from lesionlens.engine.imaging.loading import load_exam, load_volume, open_exam
from lesionlens.engine.imaging.pet.header import SuvSettings
from lesionlens.engine.imaging.pet.suv import suv_of
from lesionlens.engine.imaging.roles.assignment import warnings_of
from lesionlens.engine.imaging.scanning import scan
from tests.support.dicom import only_volume, role_numbers, volumes_of

REFERENCE_OBJECTS = [
    *("0_0", "2_0", "2_1", "2_2", "2_3", "2_4"),
    *("3_0", "3_2", "3_3", "3_4", "4_0", "4_1", "5_0"),
]


@pytest.mark.parametrize("name", REFERENCE_OBJECTS)
def test_suv_reference_objects(shared, name):
    study, exam = open_exam(shared / f"petct/suv-reference/DRO_{name}")
    assert sorted(mask.format for mask in study.masks) == ["NIfTI", "RTSTRUCT"]
    suv = exam.volume("suv")
    mask = read_volume(next(mask.path for mask in study.masks if mask.format == "NIfTI"))
    inside = suv.data[mask.resampled(suv.grid, nearest=True).data > 0]
    tolerance = 0.03 if name == "2_3" else 0.01
    assert np.percentile(inside, (0, 50, 100)) == pytest.approx((0.2, 1, 4), abs=tolerance)


def test_acrin_factors_and_its_uncorrected_series(shared):
    (study,) = scan(shared / "petct/ACRIN-042").studies
    assert role_numbers(study) == {"ct": 2, "suv": 1}
    corrected = study.series_of(study.roles["suv"])
    factors = {"bw": 4.2111e-4, "lbm_james128": 3.2444e-4, "lbm": 3.3311e-4, "ibw": 3.98713e-4}
    for kind, factor in (factors | {"bsa": 1.00711e-4}).items():
        assert suv_of(corrected, SuvSettings(kind)).factors[0] == pytest.approx(factor, rel=5e-5)
    suv = load_exam(study, roles=["suv"]).volume("suv")
    lesion = suv.cropped(suv.grid.box_around((-39.8, -25.8, -98.6), 10))
    assert lesion.data.max() == pytest.approx(42.22, abs=0.005)
    assert warnings_of(study, corrected) == ()
    (uncorrected,) = (one for one in study.series if one.description == "PET NAC")
    assert load_volume(study, uncorrected.stacks[0].ref).unit == "counts"
    assert warnings_of(study, uncorrected)[0].startswith("No SUV")


def test_prostatex(shared):
    study, exam = open_exam(shared / "prostate/ProstateX-0015")
    assert role_numbers(study) == {"t2": 4, "adc": 7, "dwi": 8, "t2_sag": 3, "t2_cor": 5}
    assert [one.b_values for one in study.series if one.number == 6] == [(50, 400, 800)]
    assert [exam.volume(role).value_at((-3.5, -4.2, -40.5)) for role in ("t2", "adc")] == [147, 704]
    assert not any(one.warnings for one in study.series)


def test_a_ge_adc_and_a_pet_stored_as_suv(shared):
    adc = open_exam(shared / "prostate/ge-adc")[1].volume("adc").data
    assert 800 < np.median(adc[adc > 0]) < 2500
    assert open_exam(shared / "petct/STS_002")[1].volume("suv").unit == "SUVbw"


@pytest.mark.parametrize(
    "name",
    [
        *("compressed-j2k", "compressed-jpeg", "compressed-rle"),
        *("ge-dti", "philips-dti", "siemens-dti-classic"),
    ],
)  # fmt: skip
def test_vendor_volumes_match_in_value_and_position(shared, name):
    expected, grid = read_arrays(shared / "vendors" / name / "expected.nii.gz")
    volumes = list(volumes_of(scan(shared / "vendors" / name / "dicom").studies[0]).values())
    for volume, values in zip(volumes, expected, strict=True):
        index = volume.grid.to_index(grid.to_patient(np.argwhere(np.ones(grid.shape))))
        assert np.abs(index - np.rint(index)).max() < 0.01
        assert volume.data.size == values.size
        ours = volume.data[tuple(np.rint(index).astype(int).T)]
        np.testing.assert_allclose(ours, values.ravel(), rtol=1e-6)


@pytest.mark.parametrize(
    "name", ["ge-dti", "philips-dti", "philips-enhanced-dti", "siemens-dti-classic"]
)
def test_vendor_b_values(shared, name):
    (study,) = scan(shared / "vendors" / name / "dicom").studies
    expected = np.loadtxt(shared / "vendors" / name / "expected.bval")
    assert [stack.b_value for stack in study.stacks if stack.frames] == sorted(expected)
    assert all(volume.data.any() for volume in volumes_of(study).values())


@pytest.mark.parametrize("name", ["23x38x3", "24x38x3"])
def test_multi_frame_ct_equals_its_single_frames(shared, name):
    classic, multi = (
        only_volume(scan(shared / "vendors/dcmqi" / name / form).studies[0])
        for form in ("image", "multiframe")
    )
    assert np.array_equal(classic.data, multi.data)
    assert multi.grid.corners_mm == pytest.approx(classic.grid.corners_mm, abs=1e-3)
