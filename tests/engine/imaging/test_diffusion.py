"""b-values from every vendor, ADC in one unit, and what is computed where a study lacks it."""

import numpy as np
import pytest
from pydicom import uid

from lesionlens.engine.imaging.diffusion import ADC_UNIT
from lesionlens.engine.imaging.loading import load_exam, load_middle_slice, open_exam
from lesionlens.engine.imaging.roles.assignment import warnings_of
from tests.support import dicom
from tests.support.dicom import adc, assert_shows, dwi, series, study_of, volumes_of

SYNTAXES = [uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian]


def true_adc(position_mm):
    return 1000 + 20 * position_mm[..., 0] + 10 * position_mm[..., 2]


def signal(b, factor=1):
    return lambda position_mm: 60_000 * np.exp(-b * factor * 1e-6 * true_adc(position_mm))


def weighted(*b_values, **options):
    return [image for b in b_values for image in dwi(b, signal(b), **options)]


@pytest.mark.parametrize("syntax", SYNTAXES, ids=["explicit", "implicit"])
@pytest.mark.parametrize("vendor", ["standard", "siemens", "sequence name", "ge", "philips"])
def test_b_values_of_each_vendor(tmp_path, vendor, syntax):
    study = study_of(tmp_path, weighted(1000, 0, 100, vendor=vendor), syntax)
    assert study.series[0].b_values == (0, 100, 1000)
    assert_shows(volumes_of(study)["b100"], signal(100), within=0.5)


def test_a_private_block_is_found_by_its_creator(tmp_path):
    images = series()
    for image in images:
        dicom.add_private(image, 0x0019, "AN ARCHIVE", 0x0C, "IS", 7)
        dicom.add_private(image, 0x0019, "SIEMENS MR HEADER", 0x0C, "IS", 800)
    assert study_of(tmp_path / "moved", images, SYNTAXES[1]).series[0].b_values == (800,)
    for image in images:
        del image[0x0019_0011], image[0x0019_110C]
    assert study_of(tmp_path / "foreign", images).series[0].b_values == ()


def test_near_equal_b_values_are_one(tmp_path):
    images = dwi(0) + dwi(995, depths=(0, 3)) + dwi(1000, depths=(6, 9))
    assert list(volumes_of(study_of(tmp_path, images))) == ["b0", "b1000"]


@pytest.mark.parametrize("vendor", ["standard", "philips", "ge"])
def test_a_trace_image_keeps_its_b_value(tmp_path, vendor):
    study = study_of(tmp_path, dwi(1500, vendor=vendor, DiffusionGradientOrientation=[0.0] * 3))
    assert study.stack(study.roles["dwi"]).b_value == 1500


@pytest.mark.parametrize(("vendor", "number"), [("ge", 0), ("ge", 4), ("philips", 0)])
def test_the_b_value_element_of_a_t2_means_nothing(tmp_path, vendor, number):
    header = {"Manufacturer": f"{vendor} medical".upper(), "ScanningSequence": "SE"}
    study = study_of(
        tmp_path, dwi(number, vendor=vendor, EchoTime=99, RepetitionTime=3000, **header)
    )
    assert (list(study.roles), study.series[0].b_values) == (["t2"], ())


@pytest.mark.parametrize(
    ("description", "b_values"), [("DWI b=1400", (1400,)), ("diff_b50_400_800", ())]
)
def test_a_b_value_from_the_description_is_shown_as_a_guess(tmp_path, description, b_values):
    study = study_of(tmp_path, series(SeriesDescription=description))
    assert study.series[0].b_values == b_values
    assert "gives no b-value" in study.series[0].warnings[0]
    assert ("guessed" in load_exam(study).volumes["dwi"].label) == bool(b_values)


@pytest.mark.parametrize(
    ("stored", "header", "source"),
    [
        (750, {}, "from its magnitude"),
        (750, {"RescaleSlope": 1e-6}, "from the rescale"),
        (750, {"RescaleSlope": 1e-3}, "from the rescale"),
        (1500, {"RescaleSlope": 5e-4, "RescaleType": "10^-3 mm^2/s"}, "from the rescale"),
        (750, {"RescaleType": "mm2/s"}, "cannot be right"),
        (75, {"RealWorldValueMappingSequence": dicom.value_mapping(1e-5, "mm2/s")}, "mapping"),
        (375, {"RealWorldValueMappingSequence": dicom.value_mapping(2.0, "um2/s")}, "mapping"),
    ],
)
def test_adc_has_one_unit_and_says_how_it_was_found(tmp_path, stored, header, source):
    volume = load_exam(study_of(tmp_path, adc(stored, **header))).volumes["adc"]
    assert (np.unique(volume.data).tolist(), volume.unit) == ([750], ADC_UNIT)
    assert source in volume.notes[0]


def test_adc_that_no_tissue_has_is_warned_of(tmp_path):
    assert "may be wrong" in load_exam(study_of(tmp_path, adc(90))).volumes["adc"].notes[-1]


def test_adc_and_b1400_are_computed_and_labelled(tmp_path):
    study = study_of(tmp_path, weighted(50, 400, 800))
    volumes = load_exam(study).volumes
    assert_shows(volumes["adc"], true_adc, within=0.1)
    assert_shows(volumes["dwi"], signal(1400), within=2)
    assert (volumes["adc"].label, volumes["dwi"].label) == (
        "ADC (computed)",
        "DWI b1400 (computed)",
    )
    assert study.series[0].b_values == (50, 400, 800)
    assert_shows(load_middle_slice(study, study.roles["adc"]), true_adc, within=0.1)


def test_high_b_values_stay_out_of_the_fit(tmp_path):
    volumes = load_exam(study_of(tmp_path, weighted(0, 1000) + dwi(2000, 30_000))).volumes
    assert_shows(volumes["adc"], true_adc, within=0.1)
    assert volumes["dwi"].label == "DWI b2000"


def test_directions_are_averaged_before_the_fit(tmp_path):
    images = weighted(0)
    for direction, factor in zip(np.eye(3).tolist(), (0.5, 1, 1.5), strict=True):
        images += dwi(1000, signal(1000, factor), DiffusionGradientOrientation=direction)
        images += dwi(1500, signal(1500, factor), DiffusionGradientOrientation=direction, number=2)
    volumes = load_exam(study_of(tmp_path, images)).volumes
    assert_shows(volumes["adc"], true_adc, within=0.1)
    assert_shows(volumes["dwi"], signal(1500), within=1)
    assert volumes["dwi"].label == "DWI b1500 trace (computed)"


def test_b1400_from_one_b_value_and_the_scanners_adc(tmp_path):
    study = study_of(tmp_path, weighted(800) + adc(true_adc, number=2))
    assert_shows(load_exam(study).volumes["dwi"], signal(1400), within=1)


def test_b_values_exported_as_separate_series_are_fitted_with_a_warning(tmp_path):
    study = study_of(tmp_path, weighted(50, number=5) + weighted(800, number=6))
    assert_shows(load_exam(study).volumes["adc"], true_adc, within=0.1)
    assert "separate series" in warnings_of(study, study.series_of(study.roles["adc"]))[0]


def test_no_adc_is_made_from_a_high_b_alone(tmp_path):
    study = study_of(tmp_path, weighted(0, 1500))
    assert list(study.roles) == ["dwi"]
    assert "b0, b1500" in study.missing["adc"]


def test_computed_adc_follows_the_scanners(shared, tmp_path):
    source = shared / "prostate/ProstateX-0015"
    (tmp_path / "dwi").symlink_to(next(source.glob("6.*")))
    ours, theirs = (open_exam(path, roles=["adc"])[1].volumes["adc"] for path in (tmp_path, source))
    tissue = (theirs.data > 0) & (ours.data > 0)
    assert tissue.sum() > 0.9 * np.count_nonzero(theirs.data)
    ours, theirs = ours.data[tissue], theirs.data[tissue]
    assert np.corrcoef(ours, theirs)[0, 1] > 0.995
    # Every plain fit to the stated b-values reads higher than this scanner's own map.
    assert np.median(ours / theirs) == pytest.approx(1.06, abs=0.01)
