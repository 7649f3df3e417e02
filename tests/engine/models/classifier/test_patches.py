from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lesionlens.engine.errors import InputError
from lesionlens.engine.imaging.exam import Alignment, Exam
from lesionlens.engine.imaging.geometry import Grid
from lesionlens.engine.imaging.volume import Mask, Volume
from lesionlens.engine.lesions.lesion import Lesion
from lesionlens.engine.lesions.shapes import ball, distances_mm
from lesionlens.engine.models.classifier.patches import cut_patch
from lesionlens.engine.models.classifier.recipe import (
    LUNG_NODULE,
    PETCT_MASKED,
    PROSTATE_CENTRED,
    PROSTATE_SIZE_NORMALISED,
    PROSTATEX,
)
from tests.support.prostatex import EQUALISED, KNOWN_LESIONS, with_published_gland
from tests.support.scanners import with_volume
from tests.support.scenes import centred_grid, prostate_exam, volume

ORIGIN = (0.0, 0.0, 0.0)
KNOWN = Lesion(point_mm=KNOWN_LESIONS["ProstateX-0002"][0])


@pytest.fixture(scope="module")
def real(shared):
    return with_published_gland(shared, "ProstateX-0002")


def outlined(exam, radius_mm, point_mm=ORIGIN):
    return Lesion(point_mm=point_mm, mask=ball(exam.reference.grid, ORIGIN, radius_mm))


def ct_exam(radius_mm, around_hu=-850, inside_hu=30):
    grid = centred_grid((25, 90, 90), (2, 0.7, 0.7))
    inside = distances_mm(grid, ORIGIN) <= radius_mm
    return Exam({"ct": volume(np.where(inside, inside_hu, around_hu), grid, "HU")})


def test_patches_cut_from_dicom_equal_the_cohorts(shared, real):
    with np.load(shared / "prostate" / "ProstateX-0002-patches.npz") as expected:
        points, patches = expected["position_mm"].tolist(), expected["patches"]
    cut = [cut_patch(real, Lesion(point_mm=tuple(point)), EQUALISED) for point in points]
    np.testing.assert_array_equal([patch.data for patch in cut], patches)
    assert [(patch.doubts, patch.notes) for patch in cut] == [((), ())] * 2


def test_registration_moves_only_what_the_recipe_registers(real):
    rigid = np.eye(4)
    rigid[0, 3] = 6
    moved = replace(real, alignment=Alignment(("adc", "dwi"), rigid, 6, 0))
    for recipe in (EQUALISED, PROSTATEX):
        before, after = (cut_patch(exam, KNOWN, recipe) for exam in (real, moved))
        np.testing.assert_array_equal(after.data, before.data)
        assert after.grids[1].origin_mm[0] == pytest.approx(before.grids[1].origin_mm[0] + 6)
    before, after = (cut_patch(exam, KNOWN, PROSTATE_CENTRED).data for exam in (real, moved))
    assert [np.array_equal(*pair) for pair in zip(before, after, strict=True)] == [1, 0, 0]


@given(st.permutations(range(3)), st.sets(st.integers(0, 2)))
def test_the_order_in_which_voxels_are_stored_changes_nothing(order, flipped):
    grid = centred_grid((5, 30, 34), (3, 2, 2))
    plain = volume(np.random.default_rng(0).uniform(0, 3000, grid.shape), grid)
    backward = np.isin(range(3), list(flipped))
    data = np.flip(plain.data, tuple(flipped)).transpose(order)
    steps_mm = (grid.steps_mm * np.where(backward, -1, 1)[:, None])[order]
    origin_mm = grid.to_patient(backward * (np.array(grid.shape) - 1))
    stored = Volume(data, Grid.from_steps(data.shape, origin_mm, steps_mm))
    for recipe in (each.only("adc") for each in (EQUALISED, PROSTATEX, PROSTATE_CENTRED)):
        first, second = (
            cut_patch(Exam({"adc": each}), Lesion(point_mm=(3.3, -4.4, 1.0)), recipe).data
            for each in (plain, stored)
        )
        np.testing.assert_allclose(first, second, atol=1e-5)


def test_another_scanners_pixels_are_resampled_to_the_cohorts(real):
    adc = real.volumes["adc"]
    origin_mm = adc.grid.to_patient((0, -0.25, -0.25))
    fine = Grid.from_steps((19, 256, 168), origin_mm, adc.grid.steps_mm * [[1], [0.5], [0.5]])
    finer = with_volume(real, "adc", data=adc.resampled(fine, nearest=True).data, grid=fine)
    patch, expected = (cut_patch(exam, KNOWN, EQUALISED) for exam in (finer, real))
    assert np.abs(patch.data - expected.data)[1].mean() < 0.02
    assert (patch.doubts, "resampled" in patch.notes[0]) == ((), True)


@pytest.mark.parametrize(
    ("role", "change", "doubt"),
    [
        ("adc", lambda v: replace(v, data=v.data + 1), "0% of the ADC is blank"),
        ("dwi", lambda v: replace(v, b_value=800), "b = 800; the model knows 1000"),
        ("t2", lambda v: v.cropped(np.s_[0:19, 120:280, 80:240]), "covers 80 × 80 × 57 mm"),
        ("t2", lambda v: v.cropped(np.s_[15:19, 0:384, 0:384]), "lies outside the axial T2"),
        ("t2", lambda v: replace(v, grid=replace(v.grid, spacing_mm=(6, 0.5, 0.5))), "6 mm apart"),
    ],
)
def test_a_study_that_breaks_the_recipe_is_doubted(real, role, change, doubt):
    exam = replace(real, volumes={**real.volumes, role: change(real.volumes[role])})
    assert doubt in " ".join(cut_patch(exam, KNOWN, EQUALISED).doubts)


def test_a_missing_sequence_point_or_outline_is_named():
    exam, lesion = prostate_exam(), Lesion(point_mm=ORIGIN)
    with pytest.raises(InputError, match="has no ADC"):
        cut_patch(Exam({"t2": exam.volumes["t2"]}), lesion, PROSTATEX)
    with pytest.raises(InputError, match="outside the images"):
        cut_patch(exam, Lesion(point_mm=(0, 0, 500)), PROSTATEX)
    erased = Mask(np.zeros((1, 2, 2), bool), Grid((1, 2, 2)))
    for mask in (None, erased):
        with pytest.raises(InputError, match="has no outline"):
            cut_patch(exam, replace(lesion, mask=mask), PROSTATE_SIZE_NORMALISED)


def test_a_centred_patch_owes_nothing_to_the_click_or_the_scanners_gain():
    exam = prostate_exam()
    louder = with_volume(exam, "t2", data=7 * exam.volumes["t2"].data)
    patch = cut_patch(exam, outlined(exam, 6), PROSTATE_CENTRED).data
    other = cut_patch(louder, outlined(exam, 6, (3, -2, 3)), PROSTATE_CENTRED).data
    np.testing.assert_allclose(patch, other, atol=1e-5)
    assert patch[2, 32, 32] == pytest.approx(700 / 3000)


@pytest.mark.parametrize("radius_mm", [5, 10])
def test_a_size_normalised_lesion_spans_half_of_its_patch(radius_mm):
    exam = prostate_exam(radius_mm)
    t2 = cut_patch(exam, outlined(exam, radius_mm), PROSTATE_SIZE_NORMALISED).data[0]
    assert np.sum(t2[32] < (t2.min() + t2.max()) / 2) == pytest.approx(32, abs=2)


def test_the_pet_recipe_sees_the_lesion_alone_and_always_in_suv_by_body_weight():
    ct = ct_exam(10, around_hu=0).volumes["ct"]
    exam = Exam({"ct": ct, "suv": volume(np.full(ct.grid.shape, 6), ct.grid)})
    lean = replace(with_volume(exam, "suv", data=exam.volumes["suv"].data * 0.75), suv_per_bw=0.75)
    patch = cut_patch(exam, outlined(exam, 10), PETCT_MASKED).data
    assert patch.shape == (2, 112, 112)
    assert patch[:, 56, 56] == pytest.approx([1030 / 1400, 6 / 30])
    assert not patch[:, :12, :12].any()
    np.testing.assert_allclose(cut_patch(lean, outlined(exam, 10), PETCT_MASKED).data, patch, 1e-5)


def test_wide_pixels_mean_another_plane_on_mri_but_not_on_pet():
    image = volume(np.ones((9, 9, 9)), centred_grid((9, 9, 9), (3.27, 4.69, 4.69)))
    pet, mri = Exam({"suv": image}), Exam({"t2": image})
    assert cut_patch(pet, outlined(pet, 8), PETCT_MASKED.only("suv")).doubts == ()
    doubts = cut_patch(mri, outlined(mri, 8), PROSTATE_CENTRED.only("t2")).doubts
    assert "axial slices" in " ".join(doubts)


def test_a_nodules_patch_shows_nothing_of_where_its_crop_ends():
    exam = ct_exam(5)
    cropped = Exam({"ct": exam.reference.cropped(exam.reference.grid.box_around(ORIGIN, 9.5))})
    whole, part = (cut_patch(each, outlined(exam, 5), LUNG_NODULE) for each in (exam, cropped))
    np.testing.assert_allclose(whole.data, part.data, atol=1e-5)
    assert whole.doubts == ()


@pytest.mark.parametrize(
    ("radius_mm", "values", "doubt"),
    [
        (19, {}, "the model knows 3 to 30 mm"),
        (5, {"around_hu": 50}, "No lung lies around"),
        (5, {"inside_hu": -880}, "only air or normal lung"),
    ],
)
def test_what_is_no_lung_nodule_is_doubted(radius_mm, values, doubt):
    exam = ct_exam(radius_mm, **values)
    assert doubt in " ".join(cut_patch(exam, outlined(exam, radius_mm), LUNG_NODULE).doubts)
