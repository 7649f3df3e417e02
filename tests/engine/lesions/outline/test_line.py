import math
from dataclasses import replace

import numpy as np
import pytest
from pydantic import TypeAdapter
from scipy import ndimage
from scipy.spatial.transform import Rotation

from lesionlens.engine.doubts import Code
from lesionlens.engine.errors import InputError
from lesionlens.engine.imaging.exam import Exam
from lesionlens.engine.lesions.outline import outline, outline_line
from lesionlens.engine.lesions.outline_settings import OutlineSettings
from lesionlens.engine.lesions.shapes import distances_mm, largest_axial_diameter, same_voxels
from tests.support.scenes import centred_grid, coordinates, dice, pet_exam, prostate_exam, volume
from tests.support.tumours import dice_in_3d, held_out_tumours, long_diameter

GRID = centred_grid((40, 80, 90), (2.0, 0.9, 0.8))
X, Y, Z = coordinates(GRID)
RADIUS = distances_mm(GRID, (0, 0, 0))
ACROSS = (-12, 0, 0), (12, 0, 0)


def image(inside, lesion=30.0, around=-850.0, noise=25.0, role="ct"):
    blurred = ndimage.gaussian_filter(np.where(inside, lesion, around), (0.3, 0.6, 0.6))
    noisy = blurred + np.random.default_rng(0).normal(0, noise, GRID.shape)
    return Exam({role: volume(noisy, GRID)})


def voxels(lesion):
    return lesion.mask.resampled(GRID).data


@pytest.mark.parametrize("seed", range(5))
def test_a_line_in_any_direction_finds_the_width_and_height_too(seed):
    rng = np.random.default_rng(seed)
    axes, centre_mm = Rotation.random(random_state=rng).as_matrix(), rng.uniform(-5, 5, 3)
    radii_mm = np.array([18, *rng.uniform(8, 17, 2)])
    offsets_mm = (np.stack([X, Y, Z], axis=-1) - centre_mm) @ axes
    truth = np.linalg.norm(offsets_mm / radii_mm, axis=-1) <= 1
    lesion = outline_line(image(truth), centre_mm - 18 * axes[:, 0], centre_mm + 18 * axes[:, 0])
    assert dice(voxels(lesion), truth) > 0.87
    assert lesion.point_mm == pytest.approx(centre_mm)
    assert (lesion.rule, lesion.warnings) == ("a 36 mm line on CT", ())


@pytest.mark.parametrize(
    "exam",
    [
        image(RADIUS <= 12),
        image(RADIUS <= 12, lesion=-600),
        image((RADIUS <= 12) & (RADIUS > 8)),
        image(RADIUS <= 12, lesion=40, around=110, noise=15),
        image(RADIUS <= 12, lesion=9, around=2, noise=1, role="image"),
    ],
    ids=["solid", "ground glass", "cavity", "liver", "any image"],
)
@pytest.mark.parametrize("half_mm", [10.8, 12, 13.2])
def test_the_diameter_is_the_lines_even_if_that_is_a_tenth_off(exam, half_mm):
    lesion = outline_line(exam, (-half_mm, 0, 0), (half_mm, 0, 0))
    assert dice(voxels(lesion), RADIUS <= 12) > 0.85
    assert math.dist(*largest_axial_diameter(lesion.mask)) == pytest.approx(2 * half_mm, rel=0.15)


def test_a_line_along_the_wall_does_not_take_it_in():
    found = voxels(outline_line(image((RADIUS <= 12) | (Y > 6)), *ACROSS))
    assert Y[found].max() < 9
    assert dice(found, (RADIUS <= 12) & (Y <= 6)) > 0.87


def test_a_lesion_that_is_mostly_buried_in_the_wall_is_warned_of():
    (doubt,) = outline_line(image((RADIUS <= 12) | (Y > -2)), *ACROSS).warnings
    assert doubt.code == Code.OUTLINE


def test_on_mri_the_sequences_vote_and_blank_adc_is_no_lesion():
    exam = prostate_exam()
    t2, adc = exam.volume("t2"), exam.volume("adc")
    lesion = outline_line(exam, (0, -6, 0), (0, 6, 0))
    assert lesion.rule == "a 12 mm line on T2 + ADC + DWI"
    assert dice(lesion.mask.resampled(t2.grid).data, t2.data == 150) > 0.85
    x, _, _ = coordinates(adc.grid)
    blanked = Exam({"adc": volume(np.where(x > 3, 0, adc.data), adc.grid)})
    assert outline_line(blanked, (0, -6, 0), (0, 6, 0)).mask.positions_mm[:, 0].max() < 3


def test_on_mri_a_crescent_is_found_though_its_chord_runs_through_normal_gland():
    crescent = (X / 18) ** 2 + ((Y + 7 - 7 * (X / 18) ** 2) / 5) ** 2 + (Z / 8) ** 2 <= 1
    exam = image(crescent, lesion=700, around=1500, noise=100, role="adc")
    assert dice(voxels(outline_line(exam, (-18, 0, 0), (18, 0, 0))), crescent) > 0.75


@pytest.mark.parametrize("tissue", [40.0, -850.0])
def test_a_line_across_nothing_gives_an_ellipsoid_that_says_so(tissue):
    lesion = outline_line(image(RADIUS < 0, around=tissue), *ACROSS)
    assert lesion.rule == "an ellipsoid around a 24 mm line"
    assert [doubt.code for doubt in lesion.warnings] == [Code.NOTHING_STANDS_OUT]


def test_in_a_pet_ct_the_line_is_on_the_ct_and_its_settings_redo_it():
    exam = Exam({**pet_exam().volumes, **image(RADIUS <= 12).volumes})
    lesion = outline_line(exam, *ACROSS)
    assert same_voxels(lesion.mask.grid, GRID)
    assert lesion.settings == OutlineSettings(on_ct=True, line_mm=ACROSS)
    redone = [
        outline(exam, lesion.point_mm, replace(lesion.settings, grow=grow)) for grow in (-1, 0, 1)
    ]
    assert np.array_equal(voxels(redone[1]), voxels(lesion))
    assert np.all(np.diff([each.mask.volume_ml for each in redone]) > 1)
    boxed = outline(exam, lesion.point_mm, replace(lesion.settings, box_mm=10))
    assert np.abs(boxed.mask.positions_mm).max() <= 6


def test_settings_are_stored_with_their_line_and_load_without_one():
    stored, settings = TypeAdapter(OutlineSettings), OutlineSettings(line_mm=ACROSS)
    assert stored.validate_json(stored.dump_json(settings), strict=False) == settings
    assert stored.validate_json('{"grow": 0.5}') == OutlineSettings(grow=0.5)


def test_a_short_line_between_thick_slices_still_has_voxels():
    grid = centred_grid((5, 30, 30), (8, 1, 1))
    exam = Exam({"ct": volume(np.where(distances_mm(grid, (0, 0, 0)) < 2, 0, -850), grid)})
    assert outline_line(exam, (-1.5, 0, 3.9), (1.5, 0, 3.9)).mask.contains((0, 0, 3.9))


def test_a_line_may_overshoot_the_border_a_little():
    lesion = outline_line(image(distances_mm(GRID, (25, 0, 0)) <= 12), (13, 0, 0), (37, 0, 0))
    assert lesion.mask.positions_mm[:, 0].max() == pytest.approx(X.max())


@pytest.mark.parametrize(
    ("end_mm", "reason"),
    [
        ((0, 0, 0), r"0\.0 mm long"),
        ((2, 0, 0), "from 3 to 300 mm"),
        ((400, 0, 0), "from 3 to 300 mm"),
        ((math.nan, 0, 0), "from 3 to 300 mm"),
        ((60, 0, 0), r"60\.0, 0\.0, 0\.0 mm is outside the images"),
    ],
)
def test_refusals(end_mm, reason):
    with pytest.raises(InputError, match=reason):
        outline_line(image(RADIUS <= 12), (0, 0, 0), end_mm)


def test_tumours_of_patients_that_were_not_tuned_on(shared):
    scores = [
        dice_in_3d(outline_line(each.exam, *long_diameter(each.truth)).mask, each.truth)
        for each in held_out_tumours(shared / "tumours", every=4)
    ]
    assert len(scores) > 15
    assert np.mean(scores) >= 0.70
