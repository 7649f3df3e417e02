import shutil
from datetime import date

import nibabel
import nrrd
import numpy as np
import pydicom
import pytest
import SimpleITK
from pydicom import uid

from lesionlens.engine.deidentification import dicom as writer
from lesionlens.engine.deidentification.copying import BurntInTextError, deidentified
from lesionlens.engine.deidentification.stand_ins import StandIns
from lesionlens.engine.deidentification.vocabulary import imaging_words
from lesionlens.engine.errors import InputError
from lesionlens.engine.imaging import Study
from lesionlens.engine.imaging.contrast.loading import load_phases
from lesionlens.engine.imaging.loading import load_exam
from lesionlens.engine.imaging.pet.suv import suv_of_study
from lesionlens.engine.imaging.scanning import scan
from lesionlens.engine.imaging.selection import pick_study
from tests.support import dicom, identifiers
from tests.support.identifiers import TEXT, leaks, plant, secrets_of, usual_secrets


@pytest.fixture
def copy_of(tmp_path):
    """The copy as any program would open it, and what the organiser is told."""

    def copy_of(study, **options):
        with deidentified(study, "case-1", **options) as made:
            shutil.copytree(made.study.path, tmp_path / "copy")
        assert not made.study.path.exists()
        return pick_study(scan(tmp_path / "copy")), made.remarks

    return copy_of


@pytest.fixture
def source(tmp_path):
    def source(images, syntax=uid.ExplicitVRLittleEndian):
        return dicom.study_of(tmp_path / TEXT, images, syntax)

    return source


def headers(study):
    return [pydicom.dcmread(path) for path in study.files]


def prostate(vendor="standard"):
    weighted = [dicom.dwi(b, 900 - b / 2, vendor=vendor, number=2) for b in (0, 800)]
    return dicom.t2(SeriesDescription="t2_tse_tra") + weighted[0] + weighted[1]


@pytest.mark.parametrize(
    ("vendor", "syntax"),
    [
        ("siemens", uid.ImplicitVRLittleEndian),
        ("ge", uid.RLELossless),
        ("philips", uid.DeflatedExplicitVRLittleEndian),
        ("sequence name", uid.ExplicitVRLittleEndian),
    ],
)
def test_b_values_become_standard_and_nothing_private_or_planted_stays(
    source, copy_of, vendor, syntax
):
    images, secrets = prostate(vendor), usual_secrets()
    for image in images:
        secrets |= secrets_of(image)
        plant(image, everywhere=image is images[0])
    study = source(images, syntax)
    assert len(leaks(study.path, secrets)) > len(usual_secrets()) or syntax.is_deflated
    copy, _ = copy_of(study)
    assert leaks(copy.path, secrets) == []
    assert not [e for header in headers(copy) for e in header.iterall() if e.tag.is_private]
    assert {header.get("DiffusionBValue") for header in headers(copy)} == {None, 0, 800}
    exam = load_exam(copy)
    dicom.assert_shows(exam.volume("t2"))
    assert exam.volume("adc").data == pytest.approx(np.log(900 / 500) / 800 * 1e6, abs=0.01)


def test_an_enhanced_image_is_cleaned_in_every_frame(source, copy_of):
    when = {"FrameAcquisitionDateTime": "20190823101500.25"}
    (image,) = dicom.enhanced(dicom.dwi(50, **when) + dicom.dwi(1400, **when))
    secrets = usual_secrets() | secrets_of(image)
    plant(image)
    copy, _ = copy_of(source([image]))
    assert "20190823" in secrets and leaks(copy.path, secrets) == []
    assert copy.series[0].b_values == (50, 1400)
    (header,) = headers(copy)
    content = header.PerFrameFunctionalGroupsSequence[3].FrameContentSequence[0]
    assert content.FrameAcquisitionDateTime == "19000701101500.25"


def test_the_library_blanks_what_the_profile_names_and_the_copy_says_so(source, copy_of):
    from pydicom.sr.codedict import codes

    known = {"InstitutionName": TEXT, "PatientAge": "067Y", "PregnancyStatus": 4}
    copy, _ = copy_of(source(dicom.t2(PatientSex="M", PatientWeight=81, StudyID="77", **known)))
    header = headers(copy)[0]
    assert (header.InstitutionName, header.StudyID, header.PatientSex) == ("ANONYMIZED", "", "M")
    assert not any(name in header for name in ("PatientAge", "PregnancyStatus", "PatientWeight"))
    assert (header.PatientID, header.PatientIdentityRemoved) == ("case-1", "YES")
    standard = {code.value: code.meaning for code in codes.cid7050.concepts.values()}
    assert writer.METHODS.items() <= standard.items()


def test_codes_numbers_and_uids_that_a_site_filled_in_stay_behind(source, copy_of):
    region = dicom.dataset(CodeValue="5512345", CodingSchemeDesignator="99LOCAL")
    filled = {
        "ImageType": ["ORIGINAL", "PRIMARY", "M_SE", "KOWALSKI"],
        "ScanOptions": ["FS", "OKAFOR_M"],
        "PatientPosition": "13_02_47",
        "PatientID": "MRN7741902",
        "PatientBirthDate": "19470213",
        "AcquisitionNumber": 7741902,
        "TemporalPositionIdentifier": 19470213,
        "FrameOfReferenceUID": "1.2.840.10008.77.41",
        "AnatomicRegionSequence": [region],
    }
    study = source(dicom.t2(**filled))
    secrets = ["1.2.840.10008.77", "13_02_47", "19470213", "5512345", "7741902", "KOWAL", "OKAFOR"]
    assert leaks(study.path, secrets) == secrets
    copy, _ = copy_of(study)
    assert leaks(copy.path, secrets) == []
    assert headers(copy)[0].ImageType == ["ORIGINAL", "PRIMARY", "M_SE", "X1"]


def test_images_that_only_an_unknown_type_tells_apart_stay_apart(source, copy_of):
    kinds = {"ALPHA": 5, "BETA": 9}
    typed = (dicom.t2(n, ImageType=["ORIGINAL", "PRIMARY", kind]) for kind, n in kinds.items())
    copy, _ = copy_of(source([image for images in typed for image in images]))
    assert [len(series.stacks) for series in copy.series] == [2]


def test_text_in_a_codestream_or_in_unused_bits_stays_behind(tmp_path, copy_of):
    images = dicom.t2(0xF000 + 321, BitsStored=12, HighBit=11) + dicom.adc(number=2)
    paths = dicom.save(tmp_path / "in", images[:4])
    for path in dicom.save(tmp_path / "in" / "adc", images[4:], uid.JPEGLSLossless):
        image = pydicom.dcmread(path)
        (frame,) = pydicom.encaps.generate_frames(image.PixelData)
        comment = b"\xff\xfe\0" + bytes([len(TEXT) + 2]) + TEXT.encode()
        image.PixelData = pydicom.encaps.encapsulate([frame[:2] + comment + frame[2:]])
        image.save_as(path)
    assert leaks(paths[0].parent, [TEXT])
    copy, _ = copy_of(pick_study(scan(tmp_path / "in")))
    assert leaks(copy.path, [TEXT]) == []
    assert {np.frombuffer(each.PixelData, "<u2").max() for each in headers(copy)} == {321, 750}


def test_an_injection_before_midnight_keeps_its_uptake_time(source, copy_of):
    drug = {
        "RadiopharmaceuticalStartTime": "233000",
        "RadiopharmaceuticalStartDateTime": "20241231233000",
        "Radiopharmaceutical": f"FDG for {TEXT}",
    }
    images = dicom.pet(drug=drug, SeriesTime="020000", AcquisitionTime="003500", PatientSize=1.8)
    for image in images:
        dicom.add_private(image, 0x0009, "GEMS_PETD_01", 0x0D, "DT", "20250101003000")
        plant(image)
    copy, _ = copy_of(source(images))
    assert leaks(copy.path, [*usual_secrets(), "20241231", "20250101"]) == []
    suv = suv_of_study(copy)
    assert (suv.uptake_min, suv.inputs.height_cm, copy.series[0].pet.tracer) == (60, 180, "FDG")
    assert suv.inputs.injected.date() == date(1900, 6, 30)
    assert load_exam(copy).volume("suv").data == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize(("element", "factor"), [(0x00, 1 / 1800), (0x09, 2)])
def test_philips_counts_keep_their_suv(source, copy_of, element, factor):
    images = dicom.pet(1800, Units="CNTS")
    for image in images:
        dicom.add_private(
            image, 0x7053, "Philips PET Private Group", element, "DS", f"{factor:.8f}"
        )
    assert load_exam(copy_of(source(images))[0]).volume("suv").data == pytest.approx(1, abs=1e-3)


def test_a_placeholder_date_does_not_give_the_shift_away():
    stand_ins = StandIns(Study("1", date="2019-08-23"), "case-1")
    moved = [stand_ins.day(date(*day)) for day in [(2019, 8, 22), (1900, 1, 1), (1900, 1, 2)]]
    assert moved == [date(1900, 6, 30), date(1898, 6, 29), date(1898, 6, 30)]


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("t2_tse_tra", "t2_tse_tra"),
        ("T2 ax Dr. Tracey Müller 23.08.2019 Gleason 9", "T2 ax trace"),
        ("ep2d_diff_DYNDISTCALC_BVAL 4711", "ep2d diff calc BVAL"),
        ("Apparent Diffusion Coefficient (mm²/s)", "Apparent Diffusion Coefficient (mm2/s)"),
        ("^18^Fluorine 王", "18 Fluorine"),
        ("10^-3 mm^2/s", "10^-3 mm^2/s"),
    ],
)
def test_only_words_of_imaging_stay(text, kept):
    assert imaging_words(text) == kept


def test_a_word_of_imaging_goes_where_it_is_somebodys_name(source, copy_of):
    copy, _ = copy_of(source(dicom.t2(SeriesDescription="T2 Dixon", OperatorsName="Dixon^Al")))
    assert copy.series[0].description == "T2"


def test_contrast_phases_keep_their_times_across_midnight(source, copy_of):
    images, moments = dicom.t2(), [("0823", "235950"), ("0824", "000005.385"), ("0824", "000020")]
    for n, (day, time) in enumerate(moments):
        when = {"AcquisitionDate": f"2019{day}", "AcquisitionTime": time}
        images += dicom.series(n, number=n + 2, SeriesDescription=f"{TEXT}_TT={n}.5s", **when)
    phases = load_phases(copy_of(source(images))[0])
    assert phases.times_s == pytest.approx((0, 15.385, 30))
    assert phases.data[:, 0, 0, 0].tolist() == [0, 1, 2]


def test_files_of_contrast_phases_keep_their_order(tmp_path, copy_of):
    (tmp_path / "in").mkdir()
    for value, name in enumerate(["dce_pre", "dce_2", "dce_10", "t2"]):
        image = nibabel.Nifti1Image(np.full((6, 5, 4), value, np.int16), np.eye(4))
        nibabel.save(image, tmp_path / "in" / f"{name}.nii")
    phases = load_phases(copy_of(pick_study(scan(tmp_path / "in")))[0])
    assert phases.data[:, 0, 0, 0].tolist() == [0, 1, 2]


def test_pictures_and_annotations_are_left_out_and_named(source, copy_of):
    images = [
        *prostate(),
        *dicom.t2(number=5, orientation=dicom.SAGITTAL, BurnedInAnnotation="YES"),
        *dicom.series(number=6, modality="OT"),
        *dicom.series(number=7, ImageType=["DERIVED", "SECONDARY"], SeriesDescription="Map"),
        *dicom.t2(number=8, orientation=dicom.SAGITTAL, SeriesDescription="T2 lesion marked"),
        *dicom.t2(number=9, ImageType=["DERIVED", "SECONDARY"], SeriesDescription="T2 with ROI"),
    ]
    copy, remarks = copy_of(source(images))
    assert [each.number for each in copy.series] == [1, 2, 8]
    causes = ["burnt into it", "secondary capture", "may be an annotation"]
    causes += ["Look at series 8", "Series 9 T2 with ROI is left out"]
    assert all(cause in remark for cause, remark in zip(causes, remarks, strict=True))


def test_burnt_in_text_in_a_needed_series_is_the_organisers_decision(source, copy_of):
    images = prostate()
    images[2].BurnedInAnnotation = "YES"
    study = source(images)
    with pytest.raises(BurntInTextError, match="Series 1 t2_tse_tra"):
        copy_of(study)
    copy, (remark,) = copy_of(study, keep_burnt_in=True)
    assert "t2" in copy.roles and remark.startswith("Look at series 1")


def test_a_spare_series_that_would_take_a_role_stays_behind(source, copy_of):
    images = dicom.t2(SeriesDescription="T2") + dicom.t2(7, number=2, SeriesDescription="T2 Haste")
    for image in images:
        image.PatientName = "Haste^Ann"
    copy, (remark,) = copy_of(source(images))
    dicom.assert_shows(load_exam(copy).volume("t2"))
    assert "Series 2 T2 Haste is left out" in remark


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ({"DiffusionBValue": None}, "lacks its"),
        ({"RescaleSlope": 1.001}, "other values"),
        ({"PixelSpacing": [1, 2.001]}, "another geometry"),
    ],
)
def test_a_copy_that_would_read_otherwise_is_refused(source, copy_of, monkeypatch, change, fault):
    monkeypatch.setattr(writer, "restate", lambda header, *_: header.update(change))
    with pytest.raises(InputError, match=fault):
        copy_of(source(prostate()))


def test_a_copy_with_another_uptake_time_is_refused(source, copy_of, monkeypatch):
    later = {"SeriesTime": "110100", "AcquisitionTime": "110100"}
    monkeypatch.setattr(writer, "restate", lambda header, *_: header.update(later))
    with pytest.raises(InputError, match="uptake time"):
        copy_of(source(dicom.pet(2, Units="GML")))


def test_image_files_lose_their_names_and_all_but_their_voxels(tmp_path, copy_of):
    folder, affine = tmp_path / TEXT, np.diag([-2.0, -1, 3, 1])
    folder.mkdir()
    values = np.random.default_rng(0).integers(100, 900, (10, 6, 4, 2)).astype(np.int16)
    image = nibabel.Nifti1Image(values, affine)
    for field in ("descrip", "aux_file", "db_name", "intent_name"):
        image.header[field] = TEXT
    image.header.extensions.append(nibabel.nifti1.Nifti1Extension("comment", TEXT.encode()))
    nibabel.save(image, folder / f"{TEXT}_dwi.nii")
    (folder / f"{TEXT}_dwi.bval").write_text("50 1400")
    (folder / f"{TEXT}_dwi.json").write_text(identifiers.ID)
    space = {"space": "left-posterior-superior", "space directions": np.diag([2.0, 1, 3])}
    nrrd.write(str(folder / f"{TEXT}_t2.nrrd"), values[..., 0], {"content": TEXT, **space})
    other = SimpleITK.GetImageFromArray(values[..., 1].T)
    other.SetMetaData("PatientName", TEXT)
    for name in ("adc", "truth", "mask"):
        SimpleITK.WriteImage(other, folder / f"{TEXT}_{name}.mha")
    study = pick_study(scan(folder))
    copy, (remark,) = copy_of(study)
    assert leaks(copy.path, usual_secrets()) == [] and "truth is left out" in remark
    assert len(copy.series) == 3 and not copy.masks
    before, after = load_exam(study), load_exam(copy)
    for role in ("t2", "adc", "dwi"):
        assert np.array_equal(before.volume(role).data, after.volume(role).data)
        assert before.volume(role).grid == after.volume(role).grid
    assert after.volume("dwi").b_value == 1400


@pytest.mark.parametrize(
    "name", ["philips-series-scale", "toshiba-b0-no-tag", "uih-private-b", "adc-named-in-french"]
)
def test_vendors_diffusion_gives_the_known_adc(shared, copy_of, name):
    copy, _ = copy_of(pick_study(scan(shared / "reports" / name)))
    assert load_exam(copy).volume("adc").value_at((9, -3, 0)) == pytest.approx(700, abs=2)


@pytest.mark.parametrize("name", ["DRO_2_4", "DRO_3_2", "DRO_3_3"])
def test_reference_objects_keep_their_suv(shared, copy_of, name):
    copy, _ = copy_of(pick_study(scan(shared / "petct" / "suv-reference" / name / "PT")))
    assert load_exam(copy).volume("suv").data.max() == pytest.approx(4, abs=0.01)
