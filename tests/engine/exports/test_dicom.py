from dataclasses import replace

import highdicom as hd
import numpy as np
import pydicom
import pytest
from pydicom.sr.codedict import codes

from lesionlens.engine.exports import folder as export_folder
from lesionlens.engine.exports.case import ExportedCase
from lesionlens.engine.exports.folder import export_case
from lesionlens.engine.imaging.geometry import Grid
from lesionlens.engine.imaging.loading import load_exam, open_exam
from lesionlens.engine.imaging.masks.formats import read_masks
from lesionlens.engine.imaging.pet.header import SuvSettings
from lesionlens.engine.imaging.roles.assignment import choose
from lesionlens.engine.imaging.study import Choices
from lesionlens.engine.imaging.volume import Mask
from lesionlens.engine.lesions.findings import Findings
from lesionlens.engine.lesions.lesion import Lesion
from lesionlens.engine.lesions.outline import outline
from lesionlens.engine.lesions.pirads import PiradsScores
from tests.support import dicom
from tests.support.work import prediction_at


@pytest.fixture(autouse=True)
def _without_the_pdf(monkeypatch):
    """It takes most of an export's time, and has tests of its own."""
    monkeypatch.setattr(export_folder, "make_pdf", lambda case, progress: b"%PDF-1.4\n")


def lopsided(grid, corner, slices=2):
    """An L, which no flip or swap of axes leaves in place."""
    data = np.zeros((slices, 5, 3), dtype=bool)
    data[:, :, 0] = data[0, 0] = True
    box = tuple(slice(start, start + size) for start, size in zip(corner, data.shape, strict=True))
    mask = Mask(data, grid.cropped(box))
    return Lesion(point_mm=mask.centroid_mm, mask=mask)


def with_lesions(case, *lesions):
    return replace(case, findings=replace(case.findings, lesions=lesions))


def assert_same_points(found_mm, mask):
    index = mask.grid.to_index(found_mm)
    assert np.abs(index - np.rint(index)).max() < 0.01
    assert sorted(np.rint(index).tolist()) == np.argwhere(mask.data).tolist()


def assert_reopens(case, folder):
    path = folder / "lesions.seg.dcm"
    segmentation = hd.seg.segread(path)
    for entry, region in zip(case.entries, read_masks(path, case.exam), strict=True):
        theirs = segmentation.get_volume(segment_numbers=[entry.number], combine_segments=True)
        assert_same_points(theirs.map_indices_to_reference(np.argwhere(theirs.array)), entry.mask)
        (nifti,) = read_masks(folder / f"lesion-{entry.number}.nii.gz")
        for ours in (region.mask, nifti.mask):
            assert_same_points(ours.positions_mm, entry.mask)
            assert ours.volume_ml == pytest.approx(entry.mask.volume_ml, rel=1e-4)


def assert_valid(tool, folder):
    for path in folder.glob("*.dcm"):
        lines = tool("dciodvfy", path).splitlines()
        assert {"Segmentation", "ComprehensiveSR", "RTStructureSet", "EncapsulatedPDF"} & set(
            lines
        ), lines
        assert [line for line in lines if "Error" in line] == []


def groups_of(folder):
    return hd.sr.srread(folder / "report.sr.dcm").content.get_volumetric_roi_measurement_groups()


def value_of(group, name, derivation=None):
    (found,) = (each for each in group.get_measurements(name) if each.derivation == derivation)
    return found.value, found.unit.value


@pytest.mark.parametrize(
    ("kind", "role", "several"), [("mri", "t2", False), ("mri", "t2", True), ("petct", "suv", True)]
)
def test_the_files_are_valid_and_reopen_as_the_same_voxels(
    request, tool, tmp_path, kind, role, several
):
    case = request.getfixturevalue(kind)
    if several:
        grid = case.exam.volume(role).grid
        others = lopsided(grid, (0, 20, 30)), lopsided(grid, (10, 40, 9), slices=1)
        case = with_lesions(case, *case.findings.lesions, *others)
    assert export_case(case, tmp_path).notes == ()
    assert_reopens(case, tmp_path)
    assert [group.tracking_uid for group in groups_of(tmp_path)] == [
        segment.TrackingUID
        for segment in pydicom.dcmread(tmp_path / "lesions.seg.dcm").SegmentSequence
    ]
    assert_valid(tool, tmp_path)


def test_overlapping_lesions_and_any_name_are_kept(mri, tool, tmp_path):
    grid = mri.exam.reference.grid
    named = replace(lopsided(grid, (3, 22, 30)), name="Sättiger\\肺\n" + "長" * 40)
    case = with_lesions(mri, named, lopsided(grid, (3, 20, 30)))
    case = replace(case, findings=replace(case.findings, impression="Line 1\n\tLine 2 \x07 肺"))
    export_case(case, tmp_path)
    assert_reopens(case, tmp_path)
    assert groups_of(tmp_path)[0].tracking_identifier.startswith("Sättiger/肺 長")
    assert_valid(tool, tmp_path)


def test_an_outline_on_registered_or_foreign_voxels_keeps_them(mri, tool, tmp_path):
    flipped = Grid((9, 9, 9), (1.3, 0.7, 0.9), (1, 2, 3), ((0, 0, -1), (1, 0, 0), (0, 1, 0)))
    for grid in (mri.exam.aligned("adc").grid, flipped):
        case = with_lesions(mri, lopsided(grid, (4, 3, 2)))
        export_case(case, tmp_path)
        assert_reopens(case, tmp_path)
        assert_valid(tool, tmp_path)


def test_outlines_on_pet_and_on_ct_share_the_finer_voxels_and_say_so(petct, tmp_path):
    (on_pet,) = petct.findings.lesions
    case = with_lesions(petct, on_pet, lopsided(petct.exam.volume("ct").grid, (3, 50, 50)))
    (note,) = export_case(case, tmp_path).notes
    assert "Lesion 1 is resampled" in note
    region, _ = read_masks(tmp_path / "lesions.seg.dcm")
    assert region.mask.volume_ml == pytest.approx(on_pet.mask.volume_ml, rel=0.15)
    assert_same_points(read_masks(tmp_path / "lesion-1.nii.gz")[0].mask.positions_mm, on_pet.mask)


def test_the_report_codes_suv_in_the_kind_that_was_chosen(petct, tool, tmp_path):
    case = replace(petct, findings=petct.findings.with_sphere("blood pool", (25, 30, 20)))
    export_case(case, tmp_path)
    (group,) = groups_of(tmp_path)
    maximum = value_of(group, codes.DCM.Suvbw, codes.SCT.Maximum)
    assert maximum == (pytest.approx(8, abs=0.01), "g/ml{SUVbw}")
    assert value_of(group, codes.SCT.Volume) == (
        pytest.approx(case.entries[0].mask.volume_ml),
        "ml",
    )
    assert_valid(tool, tmp_path)
    study = choose(petct.study, Choices(suv=SuvSettings("lbm_janma")))
    export_case(replace(petct, study=study, exam=load_exam(study)), tmp_path)
    lean, unit = value_of(groups_of(tmp_path)[0], codes.DCM.Suvlbm, codes.SCT.Maximum)
    assert (lean, unit) == (
        pytest.approx(8 * 9270 / (6680 + 216 * 75 / 1.78**2), abs=0.01),
        "g/ml{SUVlbm(Janma)}",
    )


def test_the_report_has_the_category_and_only_a_trusted_probability(mri, tool, tmp_path):
    lesion = replace(mri.findings.lesions[0], pirads=PiradsScores(zone="peripheral", dwi=2))
    trusted = prediction_at(lesion.point_mm)
    doubted = prediction_at(lesion.point_mm, model="other", doubts=("It is unstable.",))
    predictions = {("first", each.model): each for each in (trusted, doubted)}
    export_case(replace(with_lesions(mri, lesion), predictions=predictions), tmp_path)
    (group,) = groups_of(tmp_path)
    assert value_of(group, codes.DCM.Probability) == (0.81, "1")
    adc = value_of(group, codes.DCM.ApparentDiffusionCoefficient, codes.SCT.Median)
    assert adc == (pytest.approx(700, rel=0.15), "um2/s")
    assert group.get_qualitative_evaluations()[0].value.meaning == "PI-RADS 2 - Low (lesion)"
    assert b"No verdict. It is unstable." in (tmp_path / "report.sr.dcm").read_bytes()
    for path in tmp_path.glob("*.dcm"):
        assert b"For research use only" in path.read_bytes()
    assert_valid(tool, tmp_path)


def test_with_no_lesion_there_is_a_report_and_an_older_seg_is_pointed_out(mri, tool, tmp_path):
    export_case(mri, tmp_path)
    exported = export_case(with_lesions(mri), tmp_path)
    assert "lesions.seg.dcm" not in [path.name for path in exported.files]
    assert "lesion-1.nii.gz" in exported.notes[-1]
    assert b"No lesion was marked" in (tmp_path / "report.sr.dcm").read_bytes()
    assert_valid(tool, tmp_path)


@pytest.mark.filterwarnings("ignore:Invalid value")
def test_stripped_and_garbled_headers_still_give_valid_files(mri, tool, tmp_path):
    for number, path in enumerate(mri.study.series_of(mri.study.roles["t2"]).files):
        image = pydicom.dcmread(path)
        del image.FrameOfReferenceUID, image.SliceThickness, image.AccessionNumber, image.StudyID
        image.SpecificCharacterSet, image.PatientName = "ISO_IR 100", "Sättiger^Jörg"
        image.PatientSex, image.PatientBirthDate, image.PatientAge = "U", "00000000", "0Y"
        image.SpacingBetweenSlices, image.ImageOrientationPatient[1] = -7, number * 1e-7
        image.save_as(tmp_path / path.name)
    study, exam = open_exam(tmp_path)
    lesion = lopsided(exam.reference.grid, (4, 9, 20), slices=1)
    case = ExportedCase(study=study, exam=exam, findings=Findings(lesions=(lesion,)))
    assert "frame of reference" in export_case(case, tmp_path / "out").notes[0]
    assert_reopens(case, tmp_path / "out")
    for path in (tmp_path / "out").glob("*.dcm"):
        assert pydicom.dcmread(path).PatientName == "Sättiger^Jörg"
    assert_valid(tool, tmp_path / "out")


@pytest.mark.parametrize(
    ("path", "point_mm", "roles"),
    [
        ("prostate/ProstateX-0015", (-3.5, -4.2, -40.5), ("t2", "adc", "dwi")),
        ("petct/ACRIN-042", (-39.8, -25.8, -98.6), ("suv",)),
    ],
)
def test_real_studies(shared, tool, tmp_path, path, point_mm, roles):
    study, exam = open_exam(shared / path, roles=roles)
    first, other = outline(exam, point_mm), lopsided(exam.reference.grid, (12, 60, 40))
    for lesions in ((first,), (first, other)):
        case = ExportedCase(study=study, exam=exam, findings=Findings(lesions=lesions))
        export_case(case, tmp_path)
        assert_reopens(case, tmp_path)
        assert_valid(tool, tmp_path)


@pytest.mark.parametrize("kind", ["enhanced", "a series UID each"])
def test_a_series_that_highdicom_takes_no_whole_of(tmp_path, kind):
    images = dicom.t2(depths=range(0, 18, 3))
    if kind == "enhanced":
        images = dicom.enhanced(images[:3]) + dicom.enhanced(images[3:])
    for number, image in enumerate(images if kind != "enhanced" else ()):
        image.SeriesInstanceUID = f"1.2.3.{number}"
    study = dicom.study_of(tmp_path / "study", images)
    exam = load_exam(study)
    lesion = outline(exam, (-4, 22, -23))
    export_case(
        ExportedCase(study=study, exam=exam, findings=Findings(lesions=(lesion,))), tmp_path / "out"
    )
    (region,) = read_masks(tmp_path / "out/lesions.seg.dcm", exam)
    assert region.mask.positions_mm == pytest.approx(lesion.mask.positions_mm)
    assert region.drawn_on.image_uids == exam.identity.image_uids
