"""Every kind of PET header gives the right SUV, or none with the reason."""

import math
from dataclasses import replace
from datetime import datetime

import numpy as np
import pytest
from pydicom import uid

from lesionlens.engine.imaging.loading import load_exam, load_volume
from lesionlens.engine.imaging.pet.header import SuvInputs, SuvSettings
from lesionlens.engine.imaging.pet.suv import differences, suv_of_study
from lesionlens.engine.imaging.roles.assignment import choose, warnings_of
from tests.support import dicom
from tests.support.dicom import BASE_BQ_ML, pet, role_numbers, study_of

RATE = math.log(2) / 6586.2
START, DATED_START = "RadiopharmaceuticalStartTime", "RadiopharmaceuticalStartDateTime"
DOSE, HALF_LIFE = "RadionuclideTotalDose", "RadionuclideHalfLife"
GE_START = (0x0009, "GEMS_PETD_01", 0x0D, "DT")
SIEMENS_START = (0x0071, "SIEMENS MED PT", 0x22, "DT")
PHILIPS_SUV = (0x7053, "Philips PET Private Group", 0x00, "DS")
PHILIPS_ACTIVITY = (0x7053, "Philips PET Private Group", 0x09, "DS")
MAN = {"PatientSize": 1.75, "PatientSex": "M"}
JAMES_KG = 1.10 * 70 - 120 * (70 / 175) ** 2


def with_private(images, *elements):
    for image in images:
        for element in elements:
            dicom.add_private(image, *element)
    return images


def stored_suv(value, units, kind, **header):
    return pet(10_000, RescaleSlope=round(value / 10_000, 12), Units=units, SUVType=kind, **header)


def uncorrected_for_decay():
    """Two beds of ten minutes, each holding its mean activity."""
    mean = -math.expm1(-RATE * 600) / (RATE * 600)
    header = {"DecayCorrection": "NONE", "ActualFrameDuration": 600_000}
    first = pet(BASE_BQ_ML * mean, depths=(0, 3), **header)
    later = BASE_BQ_ML * mean * math.exp(-RATE * 600)
    return first + pet(later, depths=(6, 9), AcquisitionTime="111000", **header)


def enhanced_pet():
    return dicom.enhanced(
        pet(
            BASE_BQ_ML / 2,
            drug={DOSE: 368.08, START: None, DATED_START: "20250101100000"},
            **dict.fromkeys(["Units", "CorrectedImage", "DecayCorrection", "AcquisitionTime"]),
            SeriesTime="113000",
            RealWorldValueMappingSequence=dicom.value_mapping(2.0, "Bq/ml"),
            AttenuationCorrected="YES",
            DecayCorrected="YES",
            DecayCorrectionDateTime="20250101110000",
            FrameAcquisitionDateTime="20250101110500",
        )
    )


def timed(reference_s):
    return {"ActualFrameDuration": 300_000, "FrameReferenceTime": 1000 * reference_s}


def settings(study, kind="bw", **edits):
    return choose(study, replace(study.choices, suv=SuvSettings(kind, SuvInputs(**edits))))


LATE = {"SeriesTime": "120000", "AcquisitionTime": "111000"}
MIDNIGHT = {"SeriesTime": "003000", "AcquisitionTime": "003000"}
SUV_OF_ONE = {
    "base": pet,
    "own slopes": lambda: pet(1800, depths=(0, 3), RescaleSlope=2) + pet(depths=(6, 9)),
    "admin": lambda: pet(368_080_000 / 70_000, DecayCorrection="ADMIN"),
    "not decay-corrected": uncorrected_for_decay,
    "GE start": lambda: with_private(pet(**LATE), (*GE_START, "20250101110000")),
    "Siemens start": lambda: with_private(pet(**LATE), (*SIEMENS_START, "20250101110000")),
    "vendor start weeks off": lambda: with_private(pet(), (*GE_START, "20241201103000")),
    "series before acquisition": lambda: pet(AcquisitionTime="111500"),
    "series made later": lambda: pet(
        **LATE, ActualFrameDuration=300_000, FrameReferenceTime=749_600
    ),
    "GE series made later": lambda: pet(**LATE, Manufacturer="GE MEDICAL SYSTEMS", **timed(600)),
    "series well before, against the frames": lambda: pet(SeriesTime="103000", **timed(149.6)),
    "series well before, with the frames": lambda: pet(AcquisitionTime="114000", **timed(2549.6)),
    "zeroed series time": lambda: pet(SeriesTime="000000", **timed(149.6)),
    "zeroed vendor start": lambda: with_private(pet(), (*GE_START, "20250101000000")),
    "date-time in UTC": lambda: pet(drug={DATED_START: "20250101090000+0000"}),
    "date-time in UTC, a day ahead": lambda: pet(
        drug={START: "200000", DATED_START: "20250102040000+0000"},
        SeriesTime="210000",
        AcquisitionTime="210000",
    ),
    "zeroed date-time": lambda: pet(drug={DATED_START: "20250101000000"}),
    "zeroed time": lambda: pet(drug={START: "000000", DATED_START: "20250101100000"}),
    "date-time after the scan": lambda: pet(drug={DATED_START: "20250101113000"}),
    "time after the scan": lambda: pet(drug={START: "113000", DATED_START: "20250101100000"}),
    "date shifted": lambda: pet(drug={DATED_START: "20241201100000"}),
    "half-life by the tracer": lambda: pet(drug={HALF_LIFE: None}),
    "half-life by the code": lambda: pet(
        368_080_000 / 70_000 * 0.5 ** (3600 / 4062.6),
        drug={
            HALF_LIFE: None,
            "Radiopharmaceutical": "PSMA-11",
            "RadionuclideCodeSequence": [dicom.dataset(CodeValue="35337001")],
        },
    ),
    "dynamic, begun just before the injection": lambda: pet(
        368_080_000 / 70_000 * math.exp(RATE * 30),
        drug={START: "110030"},
        SeriesType=["DYNAMIC", "IMAGE"],
    ),
    "time zone": lambda: pet(
        drug={DATED_START: "20250101090000+0000"}, TimezoneOffsetFromUTC="+0100"
    ),
    "midnight": lambda: pet(drug={START: "233000"}, **MIDNIGHT),
    "bed after midnight, undated": lambda: pet(
        drug={DATED_START: "20250101225500"},
        SeriesTime="235500",
        AcquisitionTime="000200",
        AcquisitionDate=None,
    ),
    "dates removed": lambda: pet(SeriesDate=None, AcquisitionDate=None, StudyDate=None),
    "dose in MBq": lambda: pet(drug={DOSE: 368.08}),
    "weight in grams": lambda: pet(PatientWeight=70_000),
    "Philips SUV": lambda: with_private(
        pet(2000, Units="CNTS"), (*PHILIPS_SUV, 0.0005), (*PHILIPS_ACTIVITY, 9)
    ),
    "Philips activity": lambda: with_private(
        pet(7200, Units="CNTS"), (*PHILIPS_SUV, 0), (*PHILIPS_ACTIVITY, 0.5)
    ),
    "stored": lambda: stored_suv(1, "GML", None, PatientWeight=None),
    "stored by lean mass": lambda: stored_suv(JAMES_KG / 70, "GML", "LBM", **MAN),
    "stored by surface": lambda: stored_suv(18_481.4 / 70_000, "CM2ML", "BSA", **MAN),
    "enhanced": enhanced_pet,
}


@pytest.mark.parametrize("syntax", [uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian])
@pytest.mark.parametrize("case", SUV_OF_ONE)
def test_every_header_case_gives_one(tmp_path, case, syntax):
    volume = load_exam(study_of(tmp_path, SUV_OF_ONE[case](), syntax)).volume("suv")
    assert volume.unit == "SUVbw"
    assert volume.data == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize(
    ("header", "reason"),
    [
        ({"PatientWeight": None}, "weight is missing"),
        ({"PatientWeight": 0}, "weight is missing"),
        ({"drug": {DOSE: None}}, "dose is missing"),
        ({"drug": {START: None}}, "injection time is missing"),
        ({"drug": {HALF_LIFE: None, "Radiopharmaceutical": "PSMA-11"}}, "half-life is missing"),
        ({"drug": {START: "113000"}}, "injection is after the scan"),
        ({"drug": {START: "110030"}}, "injection is after the scan"),
        ({"drug": {START: "113000", DATED_START: "20250101113000"}}, "30 min after"),
        ({"drug": {START: None, DATED_START: "20241201100000"}}, "ten half-lives"),
        ({"drug": {DATED_START: "20250101090000"}}, "09:00 and its time 10:00, and either"),
        ({"drug": {START: "000000"}}, "injection time is missing"),
        ({"drug": {START: None, DATED_START: "20250101000000"}}, "injection time is missing"),
        ({"drug": {HALF_LIFE: 282_280}}, "no date, and this nuclide lasts for days"),
        ({"SeriesTime": "103000"}, "30 min before its first frame"),
        ({"SeriesTime": "103000", **timed(1000)}, "30 min before its first frame"),
        (LATE, "scan start is missing"),
        ({"CorrectedImage": "DECY"}, "not corrected for attenuation"),
        ({"Units": "PROPCNTS"}, "not in calibrated activity"),
        ({"Units": "CNTS"}, "not in calibrated activity"),
        ({"DecayCorrection": None}, "corrected for decay"),
        ({"DecayCorrection": "NONE"}, "no timing"),
        ({"Units": "GML", "SUVType": "LBM", "PatientSize": 1.75}, "sex is missing"),
        ({"Units": "GML", "SUVType": "IBW", "PatientSex": "M"}, "height is missing"),
    ],
)
def test_without_an_suv_the_stored_unit_is_shown_with_the_reason(tmp_path, header, reason):
    study = study_of(tmp_path, pet(**header))
    exam = load_exam(study)
    assert list(exam.volumes) == ["pet"]
    assert np.all(exam.volumes["pet"].data == BASE_BQ_ML)
    assert (exam.volumes["pet"].unit == "Bq/mL") == ("Units" not in header)
    assert reason in exam.missing["suv"]
    assert reason in warnings_of(study, study.series[0])[-1]


@pytest.mark.parametrize(
    ("images", "warning"),
    [
        (lambda: pet(drug={DOSE: 368.08}), "MBq, not Bq"),
        (lambda: pet(drug={DOSE: 368_080}), "dose of 0.36808 MBq is unusual"),
        (lambda: pet(PatientWeight=1), "1 kg is unusual"),
        (lambda: pet(drug={START: "003000"}), "10.5 h is unusually long"),
        (lambda: pet(AcquisitionTime="111500"), "SUVs would be 10% more"),
        (lambda: pet(SeriesDescription="PET NAC"), "not attenuation-corrected"),
        (lambda: pet() + pet(depths=[-3], PatientWeight=90), "disagree on the weight"),
    ],
)
def test_a_doubtful_suv_carries_a_warning(tmp_path, images, warning):
    study = study_of(tmp_path, images())
    assert warning in warnings_of(study, study.series[0])[0]
    assert warning in load_exam(study).volume("suv").notes[0]


@pytest.mark.parametrize("seed", range(5))
def test_the_name_of_an_odd_file_does_not_change_the_suv(tmp_path, seed):
    dicom.save(tmp_path, pet() + pet(depths=[-3], PatientWeight=90), seed=seed)
    assert suv_of_study(dicom.scan(tmp_path).studies[0]).inputs.weight_kg == 70


@pytest.mark.parametrize("uncorrected", [{"CorrectedImage": "DECY"}, {"Units": "PROPCNTS"}])
def test_the_corrected_pet_is_chosen_and_the_other_can_be_viewed(tmp_path, uncorrected):
    study = study_of(
        tmp_path, pet(number=1) + pet(9, number=2, depths=range(0, 300, 30), **uncorrected)
    )
    assert role_numbers(study) == {"suv": 1}
    other = load_volume(study, study.series[1].stacks[0].ref)
    assert other.data.max() == 9
    assert "SUV" not in other.unit


@pytest.mark.parametrize(
    ("header", "edits", "expected"),
    [
        ({"PatientWeight": None}, {"weight_kg": 70}, 1),
        ({"drug": {START: "113000"}}, {"injected": datetime(2025, 1, 1, 10)}, 1),
        ({}, {"dose_mbq": 184.04}, 2),
        ({}, {"injected": datetime(2025, 1, 1, 9, 30)}, math.exp(RATE * 1800)),
        ({}, {"scan_start": datetime(2025, 1, 1, 10, 30)}, math.exp(-RATE * 1800)),
        ({"Units": "GML", "RescaleSlope": 0.001}, {"dose_mbq": 736.16, "weight_kg": 35}, 0.9),
    ],
)
def test_every_suv_follows_an_edit_and_is_marked(tmp_path, header, edits, expected):
    study = study_of(tmp_path, pet(**header))
    exam = load_exam(settings(study, **edits), previous=(study, load_exam(study)))
    assert exam.volume("suv").data == pytest.approx(expected, rel=1e-3)
    assert exam.volume("suv").label == "PET (edited)"


@pytest.mark.parametrize(
    ("kind", "sex", "kilograms"),
    [
        ("lbm", "M", 57.8),
        ("lbm", "F", 51.22),
        ("lbm", "O", 54.51),
        ("lbm_james128", "M", 56.52),
        ("lbm_janma", "M", 55.857),
        ("lbm_janma", "F", 45.197),
        ("ibw", "M", 72.38),
        ("ibw", "F", 66.43),
        ("bsa", "", 18.481),
    ],
)
def test_the_other_normalisers(tmp_path, kind, sex, kilograms):
    exam = load_exam(settings(study_of(tmp_path, pet(PatientSize=1.75, PatientSex=sex)), kind))
    assert exam.volume("suv").data == pytest.approx(kilograms / 70, rel=2e-4)
    assert exam.suv_per_bw == pytest.approx(kilograms / 70, rel=2e-4)


def test_a_prior_with_another_tracer_or_uptake_time_is_warned_of(tmp_path):
    now = study_of(tmp_path / "now", pet())
    same = study_of(tmp_path / "same", pet(drug={"Radiopharmaceutical": "Fluorodeoxyglucose"}))
    other = study_of(tmp_path / "other", pet(drug={"Radiopharmaceutical": "PSMA", START: "093000"}))
    assert differences(now, same) == ()
    assert [text.split(":")[0] for text in differences(now, other)] == [
        "The tracers differ",
        "The uptake times differ",
    ]


def test_enhanced_pet_states_its_dose_in_mbq_and_gets_no_warning_for_it(tmp_path):
    assert load_exam(study_of(tmp_path, enhanced_pet())).volume("suv").notes == ()


def test_an_ambiguous_scan_start_can_be_given_on_the_command_line(tmp_path, cli):
    dicom.save(tmp_path, pet(SeriesTime="103000"))
    found = cli("measure", tmp_path, "--at=-4,22,-27", "--scan-start=2025-01-01T11:00", "--json")
    assert found.json["lesions"][0]["values"]["suv"]["max"] == pytest.approx(1, abs=1e-3)
