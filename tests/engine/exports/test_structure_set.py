from dataclasses import replace

import numpy as np
import pydicom
import pytest
from hypothesis import given
from hypothesis.extra.numpy import arrays
from matplotlib.path import Path
from scipy.spatial.transform import Rotation

from lesionlens.engine.doubts import Code, Doubt
from lesionlens.engine.exports.case import ExportedCase
from lesionlens.engine.exports.contours import polygons
from lesionlens.engine.exports.structure_set import make_structure_set
from lesionlens.engine.imaging.loading import load_exam
from lesionlens.engine.imaging.volume import Mask
from lesionlens.engine.lesions.findings import Findings
from lesionlens.engine.lesions.from_masks import read_lesions
from lesionlens.engine.lesions.lesion import Lesion
from lesionlens.engine.lesions.outline import outline
from lesionlens.engine.models.segmenter.gland import with_gland
from tests.support import dicom
from tests.support.targets import awkward_lesions, read_targets


def written(case, folder):
    dataset, notes = make_structure_set(case)
    dataset.save_as(path := folder / "targets.dcm")
    return path, notes


def case_on(images, folder, lesions=awkward_lesions):
    study = dicom.study_of(folder / "study", images)
    exam = load_exam(study)
    findings = Findings(lesions=lesions(exam.reference.grid))
    return ExportedCase(study=study, exam=exam, findings=findings)


@given(arrays(bool, (7, 9), fill=None))
def test_polygons_enclose_the_pixels_and_have_their_area(plane):
    centres, area, times_inside = np.argwhere(np.ones_like(plane)), 0, np.zeros(plane.size)
    for polygon in polygons(plane):
        y, x = polygon.T
        area += abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2
        times_inside += Path(polygon).contains_points(centres)
    assert area == plane.sum()
    assert np.array_equal(times_inside.reshape(plane.shape), plane)


@pytest.mark.parametrize("degrees", [(0, 0, 0), (24, -9, 13)])
def test_another_reader_gets_every_volume_back_in_its_place(tmp_path, degrees):
    along, down, _ = Rotation.from_euler("xyz", degrees, degrees=True).as_matrix()
    options = {"depths": range(0, 33, 3), "spacing": (0.5, 0.7), "shape": (80, 60)}
    case = case_on(dicom.t2(orientation=(*along, *down), **options), tmp_path)
    path, notes = written(case, tmp_path)
    found = read_targets(path, case.study.files)
    assert (notes, len(found)) == ([], len(case.entries))
    for lesion in case.findings.lesions:
        volume_ml, centres_mm = found[lesion.name]
        is_foreign = lesion.name in ("on other voxels", "between two slices")
        assert volume_ml == pytest.approx(lesion.mask.volume_ml, rel=0.01 if is_foreign else 1e-3)
        assert len(centres_mm) * case.exam.reference.grid.voxel_ml == pytest.approx(volume_ml, 1e-3)
        off_mm = np.linalg.norm(centres_mm.mean(axis=0) - lesion.mask.centroid_mm)
        assert off_mm < (1.6 if is_foreign else 0.01)


def test_the_gland_is_an_organ_beside_the_lesions_and_stands_alone_in_a_negative_exam(
    mri, tmp_path
):
    case = replace(mri, exam=with_gland(mri.exam))
    path, _ = written(case, tmp_path)
    found = read_targets(path, mri.study.series_of(mri.study.roles["t2"]).files)
    assert found["Prostate"][0] == pytest.approx(case.exam.gland.volume_ml, rel=1e-3)
    reopened = [(each.name, each.overlay) for each in read_lesions(case.exam, path)]
    assert reopened == [("Lesion 1", False), ("Prostate", True)]
    alone, _ = make_structure_set(replace(case, findings=Findings()))
    assert [roi.ROIName for roi in alone.StructureSetROISequence] == ["Prostate"]
    assert make_structure_set(replace(mri, findings=Findings())) == (None, [])


def test_a_marker_and_a_gland_that_is_cut_off_state_no_volume(mri):
    exam = replace(with_gland(mri.exam), gland_doubts=(Doubt(Code.GLAND_CUT_OFF, "Cut off."),))
    findings = mri.findings.with_lesion(outline(exam, (12.5, 12.3, 0)))
    rois = make_structure_set(replace(mri, exam=exam, findings=findings))[0].StructureSetROISequence
    assert ["ROIVolume" in roi for roi in rois] == [True, False, False]


def test_what_lies_beyond_the_images_is_told(tmp_path):
    def overhanging(grid):
        mask = Mask(np.ones((4, 2, 2), bool), grid.cropped((slice(2, 6), slice(1, 3), slice(1, 3))))
        return (Lesion(point_mm=mask.grid.origin_mm, mask=mask),)

    _, (note,) = written(case_on(dicom.t2(), tmp_path, overhanging), tmp_path)
    assert "0.048 of its 0.096 mL" in note


def test_a_contour_names_its_frame_of_a_multi_frame_image(tmp_path):
    def on_third_slice(grid):
        mask = Mask(np.ones((1, 2, 2), bool), grid.cropped((slice(2, 3), slice(1, 3), slice(1, 3))))
        return (Lesion(point_mm=mask.centroid_mm, mask=mask),)

    case = case_on(dicom.enhanced(dicom.t2()), tmp_path, on_third_slice)
    (contour,) = make_structure_set(case)[0].ROIContourSequence[0].ContourSequence
    frames = pydicom.dcmread(next(case.study.files)).PerFrameFunctionalGroupsSequence
    frame = frames[contour.ContourImageSequence[0].ReferencedFrameNumber - 1]
    assert frame.PlanePositionSequence[0].ImagePositionPatient[2] == contour.ContourData[2] == -24
