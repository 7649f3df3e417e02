import math
from dataclasses import replace

import numpy as np
import pytest

from lesionlens.engine.errors import InputError, LimitError
from lesionlens.engine.imaging import Grid, Mask, Role, Volume
from lesionlens.engine.lesions.shapes import ball
from lesionlens.engine.radiomics.features import features
from lesionlens.engine.radiomics.processing import Processing, processing_for

# The IBSI's digital phantom (CC BY 4.0) and its reference values (Zwanenburg et al., Radiology
# 2020;295:328). Each slice is four rows of five voxels.
PHANTOM = (
    "14411 14611 41641 44641", "14411 11611 11311 44611",
    "14411 11111 11911 11611", "14411 11111 11111 11611",
)  # fmt: skip
OUTSIDE = ((1, 2, 0), (2, 0, 3), (2, 0, 4), (2, 2, 2), (3, 0, 3), (3, 0, 4))
REFERENCE = {
    "morph_volume": 556, "morph_vol_approx": 592, "morph_area_mesh": 388,
    "morph_sphericity": 0.843, "morph_com": 0.672, "morph_diam": 13.1, "morph_pca_maj_axis": 11.4,
    "morph_pca_flatness": 0.749, "morph_vol_dens_conv_hull": 0.961,
    "loc_peak_loc": 2.6, "loc_peak_glob": 3.1,
    "stat_mean": 2.15, "stat_var": 3.05, "stat_skew": 1.08, "stat_kurt": -0.355,
    "stat_rmad": 1.11, "stat_energy": 567,
    "ih_entropy": 1.27, "ih_uniformity": 0.512, "ih_max_grad": 8, "ih_min_grad": -50,
    "ivh_v10": 0.324, "ivh_v90": 0.0946, "ivh_i10": 5, "ivh_i90": 2,
    "cm_joint_max": 0.509, "cm_joint_entr": 2.57, "cm_contrast": 5.12, "cm_corr": 0.183,
    "cm_clust_shade": 17.4, "cm_info_corr1": -0.0288,
    "rlm_sre": 0.729, "rlm_lrhge": 15.6, "rlm_glnu": 281, "rlm_rl_entr": 2.62,
    "szm_sze": 0.255, "szm_lzhge": 1490, "szm_zs_var": 331, "szm_z_perc": 0.0676,
    "dzm_hgze": 15.6, "dzm_zdnu": 5, "dzm_zd_entr": 1.92,
    "ngt_coarseness": 0.0296, "ngt_contrast": 0.584, "ngt_busyness": 6.54, "ngt_strength": 0.763,
    "ngl_lde": 0.045, "ngl_hdhge": 235, "ngl_dcnu": 4.86, "ngl_dc_entr": 4.4,
}  # fmt: skip
CT = processing_for(Role.CT)


def grid_of(shape, spacing_mm):
    return Grid.from_steps(shape, (0, 0, 0), np.diag(spacing_mm)[:, ::-1])


def noisy_ct(shape=(24, 48, 48)):
    data = np.random.default_rng(0).normal(30, 60, shape).round().astype(np.float32)
    return Volume(data, grid_of(shape, (2.0, 1.0, 1.0)), "HU")


def test_the_digital_phantom_gives_the_ibsis_reference_values():
    values = np.array([[list(row) for row in each.split()] for each in PHANTOM]).astype(np.float32)
    inside = np.ones(values.shape, bool)
    inside[tuple(np.transpose(OUTSIDE))] = False
    grid = grid_of(values.shape, (2.0, 2.0, 2.0))
    # The standard takes the phantom's values as they are: bins of 1 from 1, on an integer scale.
    as_they_are = Processing(2.0, bin_width=1.0, lowest=1.0)

    found = features(Volume(values, grid), Role.CT, Mask(inside, grid), as_they_are)

    assert len(found) == 175
    assert {tag: float(f"{found[tag]:.3g}") for tag in REFERENCE} == REFERENCE


def test_features_depend_neither_on_the_field_of_view_nor_on_the_order_of_the_slices():
    ct = noisy_ct()
    lesion = ball(ct.grid, (23.5, 23.5, 23), 9)
    part = ct.cropped((slice(1, 24), slice(1, 47), slice(2, 48)))
    steps_mm = part.grid.steps_mm * [[-1], [1], [1]]
    origin_mm = part.grid.to_patient((part.grid.shape[0] - 1, 0, 0))
    other = Volume(part.data[::-1], Grid.from_steps(part.grid.shape, origin_mm, steps_mm))

    found = features(ct, Role.CT, lesion, CT)

    assert features(other, Role.CT, lesion, CT) == pytest.approx(found)
    assert found["morph_vol_approx"] == pytest.approx(1000 * lesion.volume_ml, rel=0.05)


def test_padding_and_missing_values_are_no_part_of_a_lesion():
    ct = noisy_ct()
    data = np.full_like(ct.data, 40)
    data[:11], data[15:] = -3024, np.nan
    padded = replace(ct, data=data, padding=-3024)

    found = features(padded, Role.CT, ball(ct.grid, (24, 24, 24), 9), CT)

    assert (found["stat_min"], found["stat_max"]) == (40, 40)
    assert not any(map(math.isinf, found.values()))


@pytest.mark.parametrize(
    ("centre_mm", "radius_mm", "voxel_mm", "error", "cause"),
    [
        ((24, 24, 24), 2, 2.0, InputError, "fewer than 8 voxels"),
        ((24, 24, 24), 22, 0.25, LimitError, "--voxel-mm"),
    ],
)
def test_an_outline_that_is_too_small_or_large_is_refused(
    centre_mm, radius_mm, voxel_mm, error, cause
):
    ct = noisy_ct()
    with pytest.raises(error, match=cause):
        features(
            ct, Role.CT, ball(ct.grid, centre_mm, radius_mm), processing_for(Role.CT, voxel_mm)
        )


def test_an_outline_that_reaches_the_first_and_last_slice_keeps_its_volume():
    ct = noisy_ct((5, 48, 48))
    ct = replace(ct, grid=grid_of(ct.grid.shape, (5.0, 1.0, 1.0)))
    inside = np.zeros(ct.grid.shape, bool)
    inside[:, 14:34, 14:34] = True

    found = features(ct, Role.CT, Mask(inside, ct.grid), processing_for(Role.CT, 1.0))

    assert found["morph_vol_approx"] == pytest.approx(25 * 20 * 20, rel=0.05)


def test_features_do_not_depend_on_the_direction_of_the_rows():
    ct = noisy_ct((12, 48, 48))
    lesion = ball(ct.grid, (23.5, 23.5, 11), 8)
    steps_mm = ct.grid.steps_mm * [[1], [-1], [-1]]
    grid = Grid.from_steps(ct.grid.shape, ct.grid.to_patient((0, 47, 47)), steps_mm)

    found = features(Volume(ct.data[:, ::-1, ::-1], grid), Role.CT, lesion, CT)

    assert found == pytest.approx(features(ct, Role.CT, lesion, CT))
