from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lesionlens.engine.errors import InputError
from lesionlens.engine.imaging.exam import Alignment, Exam
from lesionlens.engine.imaging.files.formats import write_array
from lesionlens.engine.imaging.geometry import Grid
from lesionlens.engine.imaging.volume import Mask
from lesionlens.engine.lesions.findings import Findings
from lesionlens.engine.lesions.from_masks import lesion_from_mask, read_lesions
from lesionlens.engine.lesions.measurements import measure, measure_findings
from lesionlens.engine.lesions.shapes import ball, deepest_point_mm, distances_mm
from lesionlens.engine.lesions.side import why_not_on
from lesionlens.engine.lesions.wording import measurement_lines
from tests.support.glands import gland_exam
from tests.support.scenes import (
    HOT_MM,
    PET_GRID,
    centred_grid,
    coordinates,
    pet_exam,
    prostate_exam,
    volume,
)

FINE = centred_grid((41, 81, 81), (1.0, 0.5, 0.5))


def shifted(exam, x_mm):
    rigid = np.eye(4)
    rigid[0, 3] = x_mm
    return replace(exam, alignment=Alignment(("adc", "dwi"), rigid, x_mm, 0))


def test_the_peak_of_one_hot_voxel():
    grid, data = Grid((7, 8, 9), (4, 4, 4)), np.ones((7, 8, 9))
    data[3, 4, 5] = 10
    exam = Exam({"suv": volume(data, grid, "SUVbw")})
    suv = measure(exam, lesion_from_mask(Mask(data > 5, grid))).values["suv"]
    assert suv.peak == pytest.approx(1.576, abs=5e-4)


@given(st.tuples(*[st.floats(1.5, 6)] * 3))
def test_the_peak_sphere_holds_one_millilitre_on_any_voxels(spacing_mm):
    grid, data = Grid((13, 13, 13), spacing_mm), np.zeros((13, 13, 13))
    data[6, 6, 6] = 1
    peak = measure(Exam({"suv": volume(data, grid)}), lesion_from_mask(Mask(data > 0, grid)))
    assert peak.values["suv"].peak == pytest.approx(grid.voxel_ml, rel=2e-3)


def test_the_peak_is_not_diluted_at_the_images_edge():
    exam = pet_exam(np.full(PET_GRID.shape, 3.0))
    corner = lesion_from_mask(ball(PET_GRID, PET_GRID.origin_mm, 1))
    assert measure(exam, corner).values["suv"].peak == pytest.approx(3)


@pytest.mark.parametrize("axes", [FINE.axes, ((1, 0, 0), (0, 0, -1), (0, 1, 0))])
def test_the_diameter_is_the_axial_one_however_the_mask_is_stored(axes):
    grid = Grid((61, 61, 61), (0.7, 0.6, 0.5), axes=axes)
    x, y, z = coordinates(grid) - np.array(grid.centre_mm)[:, None, None, None]
    ellipsoid = ((x + y) / 2**0.5 / 10) ** 2 + ((x - y) / 2**0.5 / 5) ** 2 + (z / 16) ** 2 <= 1
    exam = Exam({"ct": volume(x, grid)})
    measured = measure(exam, lesion_from_mask(Mask(ellipsoid, grid)))
    assert measured.diameter_mm == pytest.approx(20, abs=0.5)
    assert measured.volume_ml == pytest.approx(4 / 3 * np.pi * 0.8, rel=0.02)
    assert measured.centroid_mm == pytest.approx(grid.centre_mm)


def test_each_image_is_read_on_its_own_voxels():
    values = measure(prostate_exam(), lesion_from_mask(ball(FINE, (0, 0, 0), 9))).values
    assert {values["adc"].min, values["adc"].max} == {700, 1500}
    assert values["adc"].voxels * 12 == pytest.approx(4 / 3 * np.pi * 9**3, rel=0.1)
    assert values["t2"].voxels > 5 * values["adc"].voxels


def test_values_follow_the_registration():
    lesion = lesion_from_mask(ball(FINE, (12, 0, 0), 4))
    assert measure(prostate_exam(), lesion).values["adc"].mean == 1500
    assert measure(shifted(prostate_exam(), 12), lesion).values["adc"].mean == 700


def test_a_mask_drawn_on_the_adc_moves_with_it(tmp_path):
    exam = shifted(prostate_exam(), 5)
    for role, value, x_mm in (("adc", 700, 5), ("t2", 150, 0)):
        image = exam.volume(role)
        write_array((image.data == value).astype("u1"), image.grid, tmp_path / "m.nii")
        measured = measure(exam, *read_lesions(exam, tmp_path / "m.nii"))
        assert measured.values[role].mean == value
        assert measured.centroid_mm == pytest.approx((x_mm, 0, 0), abs=1e-3)


def test_a_mask_far_from_the_images_is_refused(tmp_path):
    write_array(
        np.ones((2, 2, 2), "u1"), Grid((2, 2, 2), origin_mm=(0, 0, 500)), tmp_path / "m.nii"
    )
    with pytest.raises(InputError, match="outside these images"):
        read_lesions(pet_exam(), tmp_path / "m.nii")


def test_a_lesion_smaller_than_a_voxel_takes_that_voxel():
    speck = Mask(np.ones((1, 1, 1), bool), Grid((1, 1, 1), (0.5,) * 3, (-26.0, 5.0, 1.0)))
    assert measure(pet_exam(), lesion_from_mask(speck)).values["suv"].max == pytest.approx(10)


def test_a_lesion_partly_or_wholly_outside_an_image_says_so():
    lesion = lesion_from_mask(ball(FINE, (0, 0, 0), 6))
    half = measure(shifted(prostate_exam(), 29), lesion)
    assert any(each.startswith("Only 5") and "ADC" in each for each in half.warnings)
    none = measure(shifted(prostate_exam(), 80), lesion)
    assert set(none.values) == {"t2"}
    assert "None of the outline lies inside the ADC." in none.warnings


def test_blank_adc_voxels_in_an_outline_are_pointed_out():
    adc = prostate_exam().volume("adc")
    x, _, _ = coordinates(adc.grid)
    exam = Exam({"adc": volume(np.where(x > 1, 0, adc.data), adc.grid)})
    (warning,) = measure(exam, lesion_from_mask(Mask(adc.data == 700, adc.grid))).warnings
    assert "blank" in warning
    assert warning.endswith("the mean is 700.")


def test_totals_count_shared_voxels_once_and_only_kept_lesions():
    exam = pet_exam()
    large, small = (lesion_from_mask(ball(PET_GRID, HOT_MM, radius)) for radius in (12, 6))
    passing = replace(lesion_from_mask(ball(PET_GRID, (30, 0, 0), 9)), provisional=True)
    summary = measure_findings(exam, Findings(lesions=(large, small, passing)))
    alone = summary.lesions[large.id]
    assert alone.tlg == pytest.approx(alone.values["suv"].mean * alone.volume_ml)
    assert (summary.total_mtv_ml, summary.total_tlg) == pytest.approx((alone.mtv_ml, alone.tlg))


def test_reference_spheres():
    exam = pet_exam(np.where(distances_mm(PET_GRID, (0, 0, 0)) <= 15, 2.2, 9.0))
    findings = Findings().with_sphere("liver", (40, 0, 0)).with_sphere("liver", (0, 0, 0))
    findings = findings.with_sphere("blood pool", (0, 0, 900))
    (liver,) = measure_findings(exam, findings).spheres.values()
    assert (liver.mean, liver.sd) == pytest.approx((2.2, 0))
    assert liver.voxels * PET_GRID.voxel_ml == pytest.approx(14.1, rel=0.1)


def test_the_deepest_point_of_a_hollow_lesion_is_in_its_wall():
    shell = Mask(np.abs(distances_mm(FINE, (0, 0, 0)) - 12) < 3, FINE)
    assert shell.contains(deepest_point_mm(shell))
    assert not shell.contains(shell.centroid_mm)


def test_a_lesion_in_the_gland_has_a_location_and_the_glands_values():
    exam = gland_exam(((-14, 12, 0), 5))
    measured = measure(exam, lesion_from_mask(ball(exam.reference.grid, (-14, 12, 0), 4)))
    lines = dict(measurement_lines(measured))
    assert lines["Location"] == "right mid PZpl (suggested)"
    assert 1400 < measured.gland_medians["adc"] < 1800
    assert lines["ADC"].endswith(f"gland median {measured.gland_medians['adc']:.0f}")


def test_the_side_is_judged_by_the_glands_midline():
    exam = gland_exam()
    exam = replace(exam, gland=ball(exam.reference.grid, (15, 0, 0), 20))
    lesion = lesion_from_mask(ball(exam.reference.grid, (8, 0, 0), 2))
    assert "patient's right" in why_not_on("left", lesion, exam)
    assert not why_not_on("right", lesion, exam)
    assert not why_not_on("left", lesion, replace(exam, gland=None))
