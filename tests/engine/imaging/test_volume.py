from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from lesionlens.engine.imaging.geometry import Grid
from lesionlens.engine.imaging.volume import Mask, Volume


@st.composite
def grids(draw):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    axes = Rotation.random(random_state=rng).as_matrix() * rng.choice([-1, 1], (3, 1))
    steps = axes * rng.uniform(0.5, 4, (3, 1))
    shape = rng.integers(2, 9, 3)
    return Grid.from_steps(shape, rng.uniform(-2, 2, 3) - (shape - 1) / 2 @ steps, steps)


def centres_mm(grid):
    return grid.to_patient(np.moveaxis(np.indices(grid.shape), 0, -1))


def test_indices_are_slice_row_column_and_positions_are_lps():
    grid = Grid((2, 3, 4), spacing_mm=(5, 2, 1), origin_mm=(10, 20, 30))
    assert grid.to_patient((1, 2, 3)).tolist() == [13, 24, 35]
    assert grid.voxel_at((13.4, 23.1, 32.6)) == (1, 2, 3)
    assert grid.voxel_at((13.6, 24, 35)) is None


@given(grids(), grids())
def test_resampling_keeps_a_ramp_in_place(source, target):
    slope = np.array([1.0, -2.0, 0.5])
    volume = Volume((centres_mm(source) @ slope).astype(np.float32), source)
    index = source.to_index(centres_mm(target))
    between_centres = np.all((index >= 0) & (index <= np.array(source.shape) - 1), axis=-1)
    outside = np.any((index < -0.51) | (index > np.array(source.shape) - 0.49), axis=-1)
    result = volume.resampled(target, outside=-999).data
    expected = centres_mm(target) @ slope
    assert result[between_centres] == pytest.approx(expected[between_centres], abs=1e-4)
    assert np.all(result[outside] == -999)


@given(grids(), grids())
def test_a_trimmed_and_resampled_mask_holds_the_same_places(source, target):
    mask = Mask(centres_mm(source)[..., 0] > 1, source)
    expected = [mask.contains(point) for point in centres_mm(target).reshape(-1, 3)]
    assert mask.trimmed().resampled(target).data.ravel().tolist() == expected


@given(grids())
def test_a_moved_grid_carries_its_voxels_along(grid):
    rigid = np.eye(4)
    rigid[:3, :3], rigid[:3, 3] = Rotation.from_euler("z", 90, degrees=True).as_matrix(), (1, 2, 3)
    x, y, z = grid.to_patient((1, 0, 1))
    assert grid.moved(rigid).to_patient((1, 0, 1)) == pytest.approx([1 - y, 2 + x, 3 + z])


@given(grids(), st.integers(0, 2**32))
def test_a_packed_mask_comes_back_whole_or_not_at_all(grid, seed):
    mask = Mask(np.random.default_rng(seed).random(grid.shape) < 0.5, grid)
    longer = Mask(
        np.concatenate([mask.data] * 9), replace(grid, shape=(9 * grid.shape[0], *grid.shape[1:]))
    )

    assert np.array_equal(Mask.unpacked(mask.packed(), grid).data, mask.data)
    for damaged in (mask.packed()[:-2], longer.packed()):
        with pytest.raises(ValueError, match="does not fit"):
            Mask.unpacked(damaged, grid)
