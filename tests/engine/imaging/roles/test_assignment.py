"""Roles on whole exams, generated with the series that each vendor's protocols produce."""

import numpy as np
import pytest

from lesionlens.engine.imaging.contrast.loading import load_phases
from lesionlens.engine.imaging.loading import load_exam
from lesionlens.engine.imaging.roles.assignment import choose, warnings_of
from lesionlens.engine.imaging.study import VolumeRef
from tests.support import dicom
from tests.support.dicom import CORONAL, SAGITTAL, dwi, pet, role_numbers, series, study_of, t2

SMALL, WIDE = (30, 20), (60, 40)
"""Pixel spacings that make fields of view of 200 and 400 mm."""


class Protocol:
    """Adds series in the order in which they are acquired."""

    def __init__(self, vendor, **common):
        self.vendor, self.common, self.images, self.minute = vendor, common, [], 0

    def add(self, number, description, image_type, *, b=(), timing=(100, 4000), **options):
        self.minute += not image_type.startswith("DERIVED") or "TRACEW" in image_type
        options = (
            {
                "number": number,
                "SeriesDescription": description,
                "ImageType": image_type.split("/"),
                "AcquisitionTime": f"10{self.minute:02d}00",
                "EchoTime": timing[0],
                "RepetitionTime": timing[1],
                "spacing": SMALL,
                "depths": (0, 3, 6),
            }
            | self.common
            | options
        )
        added = [i for one in b for i in dwi(one, 900 - one // 4, vendor=self.vendor, **options)]
        self.images += added or series(number, **options)
        return added


def siemens():
    exam = Protocol("siemens", Manufacturer="SIEMENS", BodyPartExamined="ABDOMEN")
    plain, derived = "ORIGINAL/PRIMARY/M/DIS2D", "DERIVED/PRIMARY/DIFFUSION/"
    epi = {"ScanningSequence": "EP", "timing": (63, 3000)}
    exam.add(1, "localizer", plain, timing=(5, 9))
    exam.add(2, "t2_haste_sag", plain, orientation=SAGITTAL, spacing=WIDE)
    exam.add(3, "t2_tse_sag", plain, orientation=SAGITTAL)
    exam.add(4, "t2_tse_tra", plain)
    exam.add(5, "t2_tse_cor", plain, orientation=CORONAL)
    exam.add(6, "ep2d_diff_tra_TRACEW", derived + "TRACEW", b=(50, 400, 800), **epi)
    exam.add(7, "ep2d_diff_tra_ADC", derived + "ADC", **epi)
    exam.add(8, "ep2d_diff_tra_EXP", derived + "EXP", **epi)
    exam.add(9, "ep2d_diff_tra_ADC_CALC_BVAL", derived + "CALC_BVALUE", b=[1400], **epi)
    exam.add(10, "t2_tse_tra", plain)
    exam.add(11, "t2_tse_tra_ND", plain)
    exam.add(12, "resolve_b1600_TRACEW", derived + "TRACEW", b=(0, 1600), **epi)
    exam.add(13, "resolve_b1600_ADC", derived + "ADC", **epi)
    pelvis = {"spacing": WIDE, **epi}
    exam.add(14, "diff_pelvis_TRACEW", derived + "TRACEW", b=(0, 50, 400, 900), **pelvis)
    exam.add(15, "diff_pelvis_ADC", derived + "ADC", **pelvis)
    for direction in np.random.default_rng(0).uniform(-0.7, 0.7, (6, 3)).tolist():
        for image in exam.add(16, "dti", "ORIGINAL/PRIMARY/DIFFUSION/NONE", b=[2000], **epi):
            dicom.add_private(image, 0x0019, "SIEMENS MR HEADER", 0x0E, "FD", direction)
    exam.add(17, "dti_ADC", derived + "ADC", **epi)
    exam.add(18, "dti_FA", derived + "FA", **epi)
    exam.add(19, "t1_tse_tra", plain, timing=(11, 600))
    exam.add(20, "t2_tse_tra_pelvis", plain, spacing=WIDE)
    exam.add(21, "t2_tse_tra", plain, depths=[0])  # broken off
    for n in range(3):
        exam.add(22 + n, f"t1_twist_tra_dyn_TT={7.5 * n}s", plain, timing=(2, 5))
        exam.add(
            25 + n, f"t1_twist_tra_dyn_SUB_TT={7.5 * n}s", "DERIVED/PRIMARY/SUB", timing=(2, 5)
        )
    return exam, {"t2": 10, "dwi": 12, "adc": 7, "t2_sag": 3, "t2_cor": 5, "dce": 22}, 1600


def ge():
    exam = Protocol("ge", Manufacturer="GE MEDICAL SYSTEMS", StudyDescription="MRI PELVIS W/WO")
    plain, derived = "ORIGINAL/PRIMARY/OTHER", "DERIVED/SECONDARY/PROCESSED"
    epi = {"ScanningSequence": ["EP", "SE"], "timing": (65, 4000)}
    fse = {"ScanningSequence": "SE", "b": [0]}
    exam.add(1, "3-Plane Loc", plain, **fse)
    exam.add(2, "ASSET cal", plain, timing=(1, 2), spacing=WIDE)
    exam.add(3, "Sag T2 PROPELLER", plain, orientation=SAGITTAL, **fse)
    exam.add(4, "Ax T2 FRFSE", plain, **fse)
    exam.add(40004, "ORIG Ax T2 FRFSE", plain, **fse)
    exam.add(5, "Cor T2 FRFSE", plain, orientation=CORONAL, **fse)
    for number, name, b, spacing in (
        (6, "Ax DWI FOCUS", (50, 800), SMALL),
        (7, "Ax DWI 1400 for ADC", (0, 1400), SMALL),
        (8, "Ax DWI LFOV", (50, 1000), WIDE),
    ):
        exam.add(number, name, plain, b=b, spacing=spacing, **epi)
        maps = {"b": b[1:], "spacing": spacing, **epi}
        exam.add(number * 100 + 50, "ADC (10^-6 mm2/s)", derived, **maps)
        exam.add(number * 100 + 51, "Exponential Apparent Diffusion Coefficient", derived, **maps)
    exam.add(660, "Synthetic DWI", derived, b=[2000], **epi)
    exam.add(9, "Ax T2 FS", plain, **fse)
    exam.add(10, "Ax T1 FSE", plain, timing=(9, 700), **fse)
    for n in range(1, 4):
        exam.add(11, "Ax DISCO", plain, timing=(2, 4), TemporalPositionIdentifier=n)
    exam.add(1100, "Screen Save", "DERIVED/SECONDARY/SCREEN SAVE")
    exam.add(1101, "Ax Reformat T2", "DERIVED/SECONDARY/REFORMATTED")
    return exam, {"t2": 4, "dwi": 660, "adc": 650, "t2_sag": 3, "t2_cor": 5, "dce": 11}, 2000


def philips():
    exam = Protocol("philips", Manufacturer="Philips", StudyDescription="RM de próstata")
    plain = {"image_type": "ORIGINAL/PRIMARY/M_SE/M/SE", "ScanningSequence": "SE", "b": [0]}
    ffe = {"image_type": "ORIGINAL/PRIMARY/M_FFE/M/FFE", "b": [0], "timing": (2, 4)}
    adc = {"image_type": "ORIGINAL/PRIMARY/ADC_UNSPECIFIED/ADC/UNSPECIFIED", "b": [1000]}
    eadc = {"image_type": "ORIGINAL/PRIMARY/EADC_UNSPECIFIED/EADC/UNSPECIFIED", "b": [1000]}
    exam.add(101, "SURVEY", **ffe)
    exam.add(201, "T2W_TSE_sag", **plain, orientation=SAGITTAL)
    exam.add(301, "T2W_TSE_ax", **plain)
    exam.add(401, "T2W_TSE_cor", **plain, orientation=CORONAL)
    exam.add(501, "T2W_TSE_ax rep", **plain)
    exam.add(601, "DWI_3b", **plain | {"b": (0, 100, 1000)})
    exam.add(601, "DWI_3b", **adc)
    exam.add(603, "deADC", **eadc)
    exam.add(701, "DWI_b1500", **plain | {"b": (0, 1500)})
    exam.add(702, "dADC", **adc)
    exam.add(703, "deADC", **eadc)
    exam.add(801, "DWIBS", **plain | {"b": (0, 800)}, spacing=WIDE)
    exam.add(802, "dADC", **adc, spacing=WIDE)
    exam.add(901, "DWI sag", **plain | {"b": (0, 2000)}, orientation=SAGITTAL)
    exam.add(902, "dADC sag", **adc, orientation=SAGITTAL)
    for echo_ms in (30, 90, 150):
        exam.add(1001, "GRASE multi-echo", **plain, timing=(echo_ms, 3000))
    exam.add(1101, "T2W_SPAIR_ax", **plain)
    exam.add(1201, "T1W_TSE_ax", **plain, timing=(8, 550))
    exam.add(1301, "B1 map", **ffe)
    for n in range(1, 4):
        exam.add(1401, "eTHRIVE", **ffe, TemporalPositionIdentifier=n)
    exam.add(1501, "mDIXON post", **ffe, spacing=WIDE)
    return (
        exam,
        {"t2": 501, "dwi": 701, "adc": 601, "t2_sag": 201, "t2_cor": 401, "dce": 1401},
        1500,
    )


@pytest.mark.parametrize("vendor", [siemens, ge, philips])
def test_roles_of_a_long_exam(tmp_path, vendor):
    exam, roles, highest_b = vendor()
    study = study_of(tmp_path, exam.images)
    assert len(study.series) >= 20
    assert role_numbers(study) == roles
    assert study.stack(study.roles["dwi"]).b_value == highest_b
    assert study.stack(study.roles["adc"]).frames
    assert len(load_phases(study)) == 3
    assert [warning for one in study.series for warning in warnings_of(study, one)] == []


def test_the_image_type_counts_for_more_than_the_description(tmp_path):
    trace = ["DERIVED", "PRIMARY", "DIFFUSION", "TRACEW"]
    images = t2(SeriesDescription="t2_sag", number=1)
    images += dicom.adc(SeriesDescription="map", number=2)
    images += dwi(1400, SeriesDescription="ADC", ImageType=trace, number=3)
    images += series(SeriesDescription="ADC overlay", ImageType=["DERIVED", "SECONDARY"], number=4)
    images += series(SeriesDescription="T1 before ADC", number=5)
    assert role_numbers(study_of(tmp_path, images)) == {"t2": 1, "dwi": 3, "adc": 2}


def test_an_adc_known_by_its_description_alone_says_so(tmp_path):
    study = study_of(
        tmp_path, series(750, SeriesDescription="ADC", ImageType=["ORIGINAL", "PRIMARY"])
    )
    assert list(study.roles) == ["adc"]
    assert "Only its description" in study.series[0].warnings[0]


@pytest.mark.parametrize(
    ("header", "is_prostate"),
    [
        ({}, True),
        ({"BodyPartExamined": "HIP", "StudyDescription": "Prostata nativ"}, True),
        ({"StudyDescription": "MR pelvis", "SeriesDescription": "t2 to the kidneys"}, True),
        ({"SeriesDescription": "T2 endo-rectal"}, True),
        ({"BodyPartExamined": "ABDOMEN", "spacing": WIDE}, False),
        ({"BodyPartExamined": "BRAIN"}, False),
        ({"StudyDescription": "MRI knee left"}, False),
        ({"BodyPartExamined": "PELVIS", "PatientSex": "F"}, False),
    ],
)
def test_other_regions_only_open_for_viewing(tmp_path, header, is_prostate):
    study = study_of(tmp_path, t2(**header))
    assert load_exam(study).kind == ("prostate" if is_prostate else "other")
    assert is_prostate or "not to show the prostate" in study.missing["t2"]


def test_a_role_can_be_reassigned_or_emptied(tmp_path):
    study = study_of(tmp_path, t2(1, number=1) + t2(2, number=2) + dicom.adc(number=3))
    before = load_exam(study)
    changed = choose(study, study.choices.with_role("t2", VolumeRef("1.2.3.1")))
    after = load_exam(changed, previous=(study, before))
    assert (before.volumes["t2"].data.max(), after.volumes["t2"].data.max()) == (2, 1)
    assert after.volumes["adc"] is before.volumes["adc"]
    assert list(choose(study, study.choices.with_role("adc", None)).roles) == ["t2"]


def test_pet_and_ct_are_paired_by_frame_of_reference(tmp_path):
    late = {"FrameOfReferenceUID": "1.2.5", "SeriesTime": "120000", "AcquisitionTime": "120000"}
    images = series(modality="CT", number=4, depths=range(9)) + pet(number=1)
    study = study_of(
        tmp_path, images + series(modality="CT", number=2, **late) + pet(number=3, **late)
    )
    assert (role_numbers(study), study.warnings) == ({"ct": 2, "suv": 3}, ())
    choices = study.choices.with_role("suv", VolumeRef("1.2.3.1"))
    assert role_numbers(choose(study, choices)) == {"ct": 4, "suv": 1}
    crossed = choose(study, choices.with_role("ct", VolumeRef("1.2.3.2")))
    assert "different frames of reference" in crossed.warnings[0]
    assert crossed.warnings == warnings_of(crossed, crossed.series[0])


def test_in_one_frame_of_reference_the_ct_of_the_same_visit_is_taken(tmp_path):
    images = pet() + series(modality="CT", number=2, AcquisitionTime="105500")
    images += series(modality="CT", number=3, AcquisitionTime="130000")
    assert role_numbers(study_of(tmp_path, images)) == {"ct": 2, "suv": 1}


@pytest.mark.parametrize("kind", ["DERIVED", "ORIGINAL"])
@pytest.mark.parametrize("name", ["eADC", "dEADC_b1000", "ExpADC", "eADC1000", "Exponential ADC"])
def test_an_exponential_adc_is_not_the_adc(tmp_path, name, kind):
    image_type = [kind, "PRIMARY", "DIFFUSION", "ADC"]
    later = dicom.adc(400, number=3, SeriesDescription=name, ImageType=image_type)
    assert role_numbers(study_of(tmp_path, dicom.adc(number=2) + later)) == {"adc": 2}


def test_a_derived_map_of_unknown_name_never_displaces_the_acquired_dwi(tmp_path):
    acquired = dicom.dwi(0, number=5) + dicom.dwi(1400, number=5)
    derived = dicom.dwi(
        1400, number=550, ImageType=["DERIVED", "SECONDARY"], SeriesDescription="図"
    )
    for image in derived:
        image.SpecificCharacterSet = "ISO_IR 192"
    assert role_numbers(study_of(tmp_path, acquired + derived)) == {"dwi": 5}
