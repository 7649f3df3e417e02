"""Patches that take their intensity scale from the gland, and so not from the scanner."""

from dataclasses import replace

import numpy as np
import pytest
from pydantic import ValidationError

from lesionlens.engine.cohorts.labels import SIGNIFICANCE
from lesionlens.engine.cohorts.patch_file import read_patch_file
from lesionlens.engine.doubts import Code
from lesionlens.engine.errors import InputError
from lesionlens.engine.imaging.exam import Exam
from lesionlens.engine.imaging.volume import Mask
from lesionlens.engine.lesions.lesion import Lesion
from lesionlens.engine.lesions.outline import outline
from lesionlens.engine.lesions.shapes import ball, distances_mm
from lesionlens.engine.models.classifier.patches import cut_patch
from lesionlens.engine.models.classifier.recipe import (
    PROSTATE_CENTRED,
    PROSTATEX,
    Channel,
    PatchRecipe,
    RankTable,
)
from lesionlens.engine.models.segmenter.gland import with_drawn_gland
from tests.support import scanners
from tests.support.prostatex import EQUALISED, KNOWN_LESIONS, acquired_dwi, with_published_gland
from tests.support.scanners import with_volume
from tests.support.scenes import centred_grid, volume

ORIGIN = (0.0, 0.0, 0.0)
STUDY = "ProstateX-0002"
KNOWN = Lesion(point_mm=KNOWN_LESIONS[STUDY][0])
MIDDLE = np.s_[:, 8:24, 8:24]


@pytest.fixture(scope="module")
def real(shared):
    return with_published_gland(shared, STUDY)


@pytest.fixture(scope="module")
def scene():
    """A lesion of 5 mm radius, in a gland of 18, in fat without diffusion signal."""
    fine, coarse = centred_grid((15, 81, 81), (3, 1, 1)), centred_grid((15, 41, 41), (3, 2, 2))

    def rings(grid, lesion, gland, fat):
        away_mm = distances_mm(grid, ORIGIN)
        return volume(np.select([away_mm <= 5, away_mm <= 18], [lesion, gland], fat), grid)

    volumes = {
        "t2": rings(fine, 150, 300, 600),
        "adc": rings(coarse, 800, 1400, 0),
        "dwi": replace(rings(coarse, 40, 20, 0), b_value=1400),
    }
    return Exam(volumes, gland=ball(fine, ORIGIN, 18))


def cut(exam, point_mm=ORIGIN, recipe=PROSTATEX):
    return cut_patch(exam, Lesion(point_mm=point_mm), recipe)


def codes(patch):
    return [doubt.code for doubt in patch.doubts]


def rank(channel, value):
    return np.interp(value, *np.transpose(PROSTATEX.channels[channel].ranks.knots))


def test_adc_counts_by_its_value_and_the_others_by_the_glands_median(scene):
    patch = cut(scene)
    assert patch.data[:, 15, 16] == pytest.approx([rank(0, 0.5), rank(1, 800), rank(2, 2)])
    assert patch.data[1:, 0, 0] == pytest.approx([rank(1, 0), rank(2, 0)])
    assert (patch.doubts, patch.notes) == ((), ())
    centred = cut(scene, recipe=PROSTATE_CENTRED).data
    assert centred[:, 32, 32] == pytest.approx([0.5 / 3, 2 / 5, 800 / 3000])


def test_typical_ranks_lie_where_the_cohorts_do_and_are_close_to_them(real):
    typical, own = (cut_patch(real, KNOWN, recipe) for recipe in (PROSTATEX, EQUALISED))
    for first, second in zip(typical.grids, own.grids, strict=True):
        np.testing.assert_allclose(first.corners_mm, second.corners_mm, atol=1e-3)
    assert np.all(np.abs(typical.data - own.data).mean(axis=(1, 2)) < (0.1, 0.04, 0.04))


def test_gain_field_of_view_and_a_noisy_adc_change_nothing(real):
    other = scanners.with_noisy_adc(scanners.cropped(real, 120))
    for role, gain in (("t2", 7), ("dwi", 0.01)):
        other = with_volume(other, role, data=gain * other.volumes[role].data)
    patch, expected = (cut_patch(exam, KNOWN, PROSTATEX) for exam in (other, real))
    np.testing.assert_allclose(patch.data, expected.data, atol=1e-4)
    assert patch.doubts == ()


def test_an_acquired_b800_with_its_noise_gives_what_the_scanners_own_maps_do(shared, real):
    other = scanners.unmasked(real, acquired_dwi(shared, STUDY))
    patch, expected = (cut_patch(exam, KNOWN, PROSTATEX) for exam in (other, real))
    assert np.abs(patch.data - expected.data).mean(axis=(1, 2)).max() < 0.03
    assert patch.doubts == ()
    assert "from b = 800 to the model's 1400" in " ".join(patch.notes)


@pytest.mark.parametrize(
    ("b_value", "doubts"), [(400, [Code.B_VALUE]), (795, []), (2000, []), (3000, [Code.B_VALUE])]
)
def test_any_b_is_brought_to_the_cohorts_but_a_far_one_is_doubted(scene, b_value, doubts):
    patch = cut(scanners.with_computed_b(scene, b_value))
    np.testing.assert_allclose(patch.data, cut(scene).data, atol=1e-5)
    assert codes(patch) == doubts


def test_without_the_adc_only_the_cohorts_own_b_values_will_do(scene):
    low_b = scanners.with_computed_b(scene, 800)
    assert codes(cut(low_b, recipe=PROSTATEX.only("t2", "dwi"))) == [Code.B_VALUE]


def test_an_unknown_b_is_noted(scene):
    patch = cut(with_volume(scene, "dwi", b_value=None))
    assert (patch.doubts, [note.code for note in patch.notes]) == ((), [Code.B_VALUE])


@pytest.mark.parametrize("recipe", [PROSTATEX, PROSTATEX.only("t2", "dwi"), PROSTATE_CENTRED])
@pytest.mark.parametrize(("b_value", "doubts"), [(50, [Code.B_VALUE]), (800, [])])
def test_an_unknown_b_is_doubted_where_the_images_show_that_it_is_low(
    shared, real, recipe, b_value, doubts
):
    dwi = replace(acquired_dwi(shared, STUDY)[b_value], b_value=None)
    exam = replace(real, volumes={**real.volumes, "dwi": dwi})
    assert codes(cut_patch(exam, KNOWN, recipe)) == doubts


@pytest.mark.parametrize("recipe", [PROSTATEX, PROSTATE_CENTRED])
def test_a_stated_low_b_is_doubted_once_whether_or_not_the_recipe_has_limits(scene, recipe):
    assert codes(cut(scanners.with_computed_b(scene, 50), recipe=recipe)) == [Code.B_VALUE]


@pytest.mark.parametrize("pixels_mm", [{"t2": 0.4, "adc": 1, "dwi": 1}, {"adc": 2.6, "dwi": 1.5}])
def test_other_pixels_give_nearly_the_same_patch(real, pixels_mm):
    patch = cut_patch(scanners.with_pixels(real, **pixels_mm), KNOWN, PROSTATEX)
    assert np.abs(patch.data - cut_patch(real, KNOWN, PROSTATEX).data)[MIDDLE].mean() < 0.03
    assert patch.doubts == ()


def test_resampling_makes_no_rim_of_low_adc_around_the_gland():
    grid = centred_grid((3, 61, 61), (3, 1.3, 1.3))
    exam = Exam({"adc": volume(np.where(distances_mm(grid, ORIGIN) <= 18, 1400, 0), grid)})
    ranks = np.unique(cut(exam, recipe=PROSTATEX.only("adc")).data.round(4))
    assert ranks == pytest.approx([rank(1, 0), rank(1, 1400)])


@pytest.mark.parametrize(
    "box", [np.s_[8:15, 0:41, 0:41], np.s_[0:7, 0:41, 0:41], np.s_[0:15, 0:1, 0:41]]
)
def test_beyond_an_image_nothing_is_shown_in_its_place(scene, box):
    exam = replace(scene, volumes={**scene.volumes, "adc": scene.volumes["adc"].cropped(box)})
    patch = cut(exam, recipe=PROSTATEX.only("adc"))
    np.testing.assert_allclose(patch.data, rank(1, 0))
    assert codes(patch) == [Code.OUTSIDE_IMAGE]


def test_a_dark_lesion_is_never_taken_for_fat(scene):
    dwi = scene.volumes["dwi"].data
    dark = with_volume(scene, "dwi", data=np.where(dwi == 40, np.float32(4), dwi))
    assert cut(dark).data[1, 15, 16] == pytest.approx(rank(1, 800))


@pytest.mark.parametrize("wild", [np.nan, np.inf, -np.inf, -5, 1e30])
@pytest.mark.parametrize("role", ["t2", "adc", "dwi"])
def test_a_wild_value_stays_in_its_own_pixels(scene, role, wild):
    data = scene.volumes[role].data.copy()
    data[scene.volumes[role].grid.voxel_at((6, 6, 0))] = wild
    patch = cut(with_volume(scene, role, data=data))
    assert np.all((patch.data >= 0) & (patch.data <= 1))
    np.testing.assert_allclose(patch.data[:, :17, :17], cut(scene).data[:, :17, :17], atol=1e-5)


@pytest.mark.parametrize("recipe", [PROSTATEX, PROSTATE_CENTRED])
def test_without_a_gland_the_patch_is_sensible_and_doubted(scene, recipe):
    erased = Mask(np.zeros_like(scene.gland.data), scene.gland.grid)
    for gland in (None, erased):
        patch = cut(replace(scene, gland=gland), recipe=recipe)
        np.testing.assert_allclose(patch.data, cut(scene, recipe=recipe).data, atol=1e-5)
        assert codes(patch) == [Code.NO_GLAND]


@pytest.mark.parametrize("direction", [(1, 0, 0), (0, -1, 0), (0.6, 0, 0.8)])
def test_a_point_may_lie_a_little_outside_the_gland_but_not_far(scene, direction):
    near, far = (cut(scene, tuple(np.multiply(direction, away_mm))) for away_mm in (22, 25.5))
    assert (codes(near), codes(far)) == ([], [Code.OUTSIDE_GLAND])


@pytest.mark.parametrize("direction", [(1, 0, 0), (0, -1, 0), (0.6, 0, 0.8)])
def test_the_outline_and_the_model_agree_on_what_is_outside_the_gland(scene, direction):
    points_mm = [tuple(np.multiply(direction, away_mm)) for away_mm in np.arange(21, 26, 0.25)]
    outlined = [outline(scene, point_mm).warnings[0].code for point_mm in points_mm]
    outside = [code == Code.OUTSIDE_GLAND for code in outlined]
    assert [Code.OUTSIDE_GLAND in codes(cut(scene, each)) for each in points_mm] == outside
    assert set(outside) == {True, False}


def test_an_edited_gland_sets_a_new_scale_and_an_odd_one_is_noted(scene):
    cut(scene)
    patch = cut(with_drawn_gland(scene, ball(scene.reference.grid, ORIGIN, 4)))
    assert patch.data[0, 15, 16] == pytest.approx(rank(0, 1))
    assert [note.code for note in patch.notes] == [Code.GLAND]


def test_what_gives_no_scale_or_too_little_of_the_patch_is_doubted(scene):
    in_other_unit = with_volume(scene, "adc", data=scene.volumes["adc"].data / 10)
    assert codes(cut(in_other_unit)) == [Code.ADC_VALUES]
    blank = with_volume(scene, "dwi", data=0 * scene.volumes["dwi"].data)
    assert "DWI shows too little of the prostate" in " ".join(cut(blank).doubts)
    narrow = scanners.cropped(scene, 44)
    assert cut(narrow).doubts == ()
    assert "ADC ends too close" in " ".join(cut(narrow, (14, 0, 0)).doubts)


def test_a_recipe_survives_its_card_and_refuses_what_cannot_be_cut():
    assert PatchRecipe.model_validate_json(PROSTATEX.model_dump_json()) == PROSTATEX
    needs = [each.needs_gland for each in (PROSTATEX, PROSTATEX.only("adc"), EQUALISED)]
    assert needs == [True, False, False]
    with pytest.raises(ValidationError, match="must rise"):
        RankTable(knots=((0, 0.5), (1, 0.4)))
    with pytest.raises(ValidationError, match="need each other"):
        Channel(role="t2", pixel_mm=1, scaling="typical")
    with pytest.raises(ValidationError, match="both DWI and ADC"):
        PatchRecipe(**dict(PROSTATEX) | {"channels": PROSTATEX.channels[:2]})


def test_the_cohorts_file_serves_either_recipe_of_ranks_and_no_other(shared):
    path = shared / "prostate" / f"{STUDY}-patches.npz"
    new, old = (read_patch_file(path, SIGNIFICANCE, each)[1] for each in (PROSTATEX, EQUALISED))
    np.testing.assert_array_equal(new[0].patch[0], old[0].patch[0])
    for own, levelled, channel in list(
        zip(old[0].patch, new[0].patch, PROSTATEX.channels, strict=True)
    )[1:]:
        typical = channel.ranks.knots[0][1]
        assert own.min() != pytest.approx(typical)
        shares = (1 - own) / (1 - own.min()), (1 - levelled) / (1 - typical)
        np.testing.assert_allclose(*shares, atol=1e-5)
    windowed = PROSTATEX.model_copy(update={"channels": (Channel(role="adc", pixel_mm=2),)})
    with pytest.raises(InputError, match="cannot serve"):
        read_patch_file(path, SIGNIFICANCE, windowed)
