import numpy as np
import pytest
from scipy import ndimage

from lesionlens.engine.errors import InputError
from lesionlens.engine.imaging.exam import Exam
from lesionlens.engine.lesions.measurements import measure
from lesionlens.engine.lesions.outline import outline
from lesionlens.engine.lesions.outline_settings import OutlineSettings, Threshold
from lesionlens.engine.lesions.shapes import distances_mm
from tests.support.nodules import held_out_nodules, in_plane_dice
from tests.support.scenes import (
    HOT_MM,
    PET_GRID,
    WARM_MM,
    blob,
    centred_grid,
    coordinates,
    dice,
    pet_exam,
    prostate_exam,
    volume,
)

CT_GRID = centred_grid((56, 100, 110), (1.25, 0.8, 0.7))
X, Y, Z = coordinates(CT_GRID)
RADIUS = distances_mm(CT_GRID, (0, 0, 0))


def chest(dense, nodule_hu=30.0):
    blurred = ndimage.gaussian_filter(np.where(dense, nodule_hu, -850.0), (0.4, 0.6, 0.7))
    noise = np.random.default_rng(0).normal(0, 25, CT_GRID.shape)
    return Exam({"ct": volume(blurred + noise, CT_GRID, "HU")})


def on_ct(exam, point_mm=(0, 0, 0)):
    return outline(exam, point_mm).mask.resampled(CT_GRID).data


@pytest.mark.parametrize(
    ("text", "expected"),
    [("41%", "41% of SUVmax"), ("50 %", "50% of SUVmax"), ("2,5", "SUV 2.5"), ("suv 4", "SUV 4.0")],
)
def test_thresholds_as_users_type_them(text, expected):
    assert str(Threshold.parse(text)) == expected


@pytest.mark.parametrize("text", ["41", "0.41", "0%", "120%", "SUV 4%", "high", ""])
def test_an_unclear_threshold_is_refused(text):
    with pytest.raises(InputError, match="threshold"):
        Threshold.parse(text)


@pytest.mark.parametrize(("text", "level"), [("41%", 4.1), ("50%", 5), ("2.5", 2.5), ("4.0", 4)])
def test_pet_takes_the_voxels_at_or_above_the_rule_from_any_click_on_the_lesion(text, level):
    exam, settings = pet_exam(), OutlineSettings(threshold=Threshold.parse(text))
    expected = (exam.volume("suv").data >= level) & (distances_mm(PET_GRID, HOT_MM) < 30)
    for offset_mm in ((0, 0, 0), (6, -5, 4)):
        lesion = outline(exam, tuple(np.add(HOT_MM, offset_mm)), settings)
        assert np.array_equal(lesion.mask.resampled(PET_GRID).data, expected)
        assert not lesion.warnings


def test_pet_joins_faces_only_and_includes_the_threshold_itself():
    data = np.zeros(PET_GRID.shape)
    data[9, 9, 9], data[9, 9, 10], data[9, 10, 8] = 10, 4.1, 9
    lesion = outline(pet_exam(data), tuple(PET_GRID.to_patient((9, 9, 9))))
    assert lesion.mask.data.sum() == 2


def test_a_click_on_a_shoulder_finds_the_lesions_maximum():
    exam = pet_exam(blob(PET_GRID, (0, 0, 0), 10) + blob(PET_GRID, (18, 0, 0), 7, 5))
    assert outline(exam, (18, 0, 0)).rule == "41% of SUVmax"
    assert outline(exam, (18, 0, 0)).mask.volume_ml == outline(exam, (0, 0, 0)).mask.volume_ml


def test_a_leak_into_a_hot_organ_is_warned_of_and_a_box_stops_it():
    exam = pet_exam(blob(PET_GRID, (0, 0, 0), 5) + blob(PET_GRID, (36, 0, 0), 30, 10))
    leaking = outline(exam, (0, 0, 0))
    assert "leaks into hotter" in leaking.warnings[0]
    assert "SUVmax" not in leaking.rule
    boxed = outline(exam, (0, 0, 0), OutlineSettings(box_mm=30))
    assert measure(exam, boxed).values["suv"].max == pytest.approx(5, abs=0.1)
    assert (boxed.rule, boxed.warnings) == ("41% of SUVmax, within a 30 mm box", ())


def test_a_leak_into_the_background_is_cut_off():
    grid = centred_grid((90, 20, 24), (5, 5, 5))
    exam = Exam({"suv": volume(1 + blob(grid, (0, 0, 0), 1), grid, "SUVbw")})
    lesion = outline(exam, (0, 0, 0))
    assert "leaks into the background" in lesion.warnings[0]
    assert lesion.rule.endswith("50 mm box")


def test_a_leak_into_milder_uptake_is_warned_of():
    liver = 2.3 * (distances_mm(PET_GRID, (30, 0, 0)) < 28)
    exam = pet_exam(np.maximum(blob(PET_GRID, (0, 0, 0), 5), liver))
    assert "swells" in outline(exam, (0, 0, 0)).warnings[0]


def test_pet_refusals():
    with pytest.raises(InputError, match=r"highest uptake there is 5\.00"):
        outline(pet_exam(), WARM_MM, OutlineSettings(threshold=Threshold(6, "suv")))
    with pytest.raises(InputError, match="outside the images"):
        outline(pet_exam(), (0, 0, 400))
    counts = Exam({"pet": volume(pet_exam().volume("suv").data, PET_GRID, "Bq/mL")})
    with pytest.raises(InputError, match="has no SUV"):
        outline(counts, HOT_MM, OutlineSettings(threshold=Threshold(2.5, "suv")))
    assert measure(counts, outline(counts, HOT_MM)).tlg is None


@pytest.mark.parametrize(("radius_mm", "vessel_mm"), [(4, 1.5), (7, 3), (14, 4)])
def test_ct_does_not_run_along_a_vessel(radius_mm, vessel_mm):
    vessels = (np.hypot(Y, Z) <= vessel_mm) | (np.hypot(X, (Y - Z) / 2**0.5) <= vessel_mm)
    found = on_ct(chest((radius_mm >= RADIUS) | vessels))
    assert RADIUS[found].max() < radius_mm + 2.5
    assert dice(found, radius_mm >= RADIUS) > 0.82


@pytest.mark.parametrize(
    "depth_mm",
    [
        X - 5,
        X - 2,
        Z - 5,
        (X + Y + Z) / 3**0.5 - 4,
        np.hypot(X + 75, Y) - 80,
        75 - np.hypot(X - 80, Y),
    ],
    ids=["touching", "broad base", "above", "oblique", "concave", "convex"],
)
def test_ct_does_not_run_into_the_wall(depth_mm):
    found = on_ct(chest((RADIUS <= 7) | (depth_mm > 0)))
    assert depth_mm[found].max() < 1.5
    assert RADIUS[found].max() < 9.5
    assert dice(found, (RADIUS <= 7) & (depth_mm <= 0)) > 0.82


def test_ct_takes_a_whole_mass_from_a_click_near_its_edge_with_its_cavity():
    exam = chest((RADIUS <= 20) & (RADIUS > 6))
    assert dice(on_ct(exam, (16, 0, 0)), RADIUS <= 20) > 0.93


def test_ct_takes_a_whole_mass_from_a_click_in_its_cavity():
    assert dice(on_ct(chest((RADIUS <= 20) & (RADIUS > 10))), RADIUS <= 20) > 0.9


def test_ct_takes_the_ground_glass_around_a_solid_core():
    exam = chest(RADIUS <= 15, nodule_hu=np.where(RADIUS <= 8, 30, -620))
    assert dice(on_ct(exam), RADIUS <= 15) > 0.85


def test_a_mass_between_two_walls_does_not_burst_into_them():
    found = on_ct(chest((RADIUS <= 15) | (np.abs(X) > 13)))
    assert RADIUS[found].max() < 19
    assert dice(found, RADIUS <= 15) > 0.88


def test_a_mass_that_meets_little_lung_is_warned_of():
    lesion = outline(chest((RADIUS <= 20) | (np.abs(X) > 10)), (0, 0, 0))
    assert lesion.mask.contains((0, 18, 0))
    assert "the rest may take in the wall" in lesion.warnings[0]


def test_a_speck_is_warned_of():
    assert "too small" in outline(chest(RADIUS <= 0.9), (0, 0, 0)).warnings[0]


def test_ct_finds_ground_glass():
    assert dice(on_ct(chest(RADIUS <= 8, nodule_hu=-600)), RADIUS <= 8) > 0.85


@pytest.mark.parametrize("point_mm", [(-20, 0, 0), (25, 0, 0)], ids=["lung", "wall"])
def test_a_click_on_no_nodule_says_so(point_mm):
    assert outline(chest(X > 5), point_mm).warnings


def test_the_mediastinum_between_two_lungs_is_not_taken_for_a_mass():
    grid = centred_grid((60, 90, 90), (3, 2, 2))
    x, _, _ = coordinates(grid)
    dense = (np.abs(x) < 25) | (distances_mm(grid, (30, 0, 0)) < 12)
    lesion = outline(Exam({"ct": volume(np.where(dense, 40, -850), grid, "HU")}), (20, 0, 0))
    assert "aerated lung" in lesion.warnings[0]
    assert lesion.mask.volume_ml < 35


def test_a_large_mass_on_thin_slices_keeps_its_size_and_place():
    grid = centred_grid((130, 140, 150), (0.7, 0.65, 0.6))
    mass = distances_mm(grid, (2, -1, 1)) <= 25
    lesion = outline(Exam({"ct": volume(np.where(mass, 40, -850), grid, "HU")}), (0, 0, 0))
    assert dice(lesion.mask.resampled(grid).data, mass) > 0.96
    assert lesion.mask.centroid_mm == pytest.approx((2, -1, 1), abs=0.3)
    assert "too large for a nodule" in lesion.warnings[0]


def test_nodules_of_patients_that_were_not_tuned_on(shared):
    nodules = held_out_nodules(shared, every=6)
    scores = [in_plane_dice(outline(each.exam, each.click_mm).mask, each) for each in nodules]
    assert len(scores) > 80
    assert np.mean(scores) >= 0.80


def test_mri_outlines_what_the_sequences_agree_on():
    exam = prostate_exam()
    t2 = exam.volume("t2")
    x, _, _ = coordinates(t2.grid)
    dark_muscle = volume(np.where(x > 5, 150, t2.data), t2.grid)
    lesion = outline(Exam({**exam.volumes, "t2": dark_muscle}), (1, -1, 0))
    assert dice(lesion.mask.resampled(t2.grid).data, t2.data == 150) > 0.8
    assert lesion.rule == "one click on T2 + ADC + DWI"


def test_mri_works_with_one_sequence_and_admits_finding_nothing():
    adc = prostate_exam().volume("adc")
    assert (
        dice(outline(Exam({"adc": adc}), (0, 0, 0)).mask.resampled(adc.grid).data, adc.data < 999)
        > 0.8
    )
    assert outline(prostate_exam(), (18, 15, 0)).rule == "a 10 mm ball"


@pytest.mark.parametrize(
    ("exam", "point_mm"),
    [
        (pet_exam(), HOT_MM),
        (chest(RADIUS <= 6), (0, 0, 0)),
        (chest(RADIUS <= 15), (0, 0, 0)),
        (prostate_exam(), (0, 0, 0)),
    ],
    ids=["PET", "nodule", "mass", "MRI"],
)
def test_the_slider_shrinks_and_grows_and_shows_in_the_rule(exam, point_mm):
    lesions = [outline(exam, point_mm, OutlineSettings(grow=g)) for g in (-1, -0.5, 0, 0.5, 1)]
    assert np.all(np.diff([lesion.mask.volume_ml for lesion in lesions]) > 0)
    assert len({lesion.rule for lesion in lesions}) == 5
