import numpy as np
import pytest

from lesionlens.engine.imaging.geometry import Grid
from lesionlens.engine.imaging.volume import Volume
from lesionlens.engine.imaging.windowing import Windowing, format_value, presets_for


def default(values, unit="", **options):
    data = np.asarray(values, dtype=np.float32).reshape(1, 1, -1)
    return next(iter(presets_for(Volume(data, Grid(data.shape), unit), **options).values()))


def test_a_hot_voxel_or_a_missing_one_does_not_upset_the_window():
    levels = default([*range(2000), 1e9, np.nan])
    assert (levels.low, levels.high) == pytest.approx((10, 1996), abs=1)


def test_calibrated_units_have_fixed_windows():
    assert default([0, 9000], "HU") == Windowing(-160, 240)
    assert default([0, 42], "SUVbw") == Windowing(0, 5)


def test_pet_without_suv_has_a_window_that_fits_and_starts_at_zero():
    levels = default(np.linspace(500, 30_000, 1000), "Bq/mL", from_zero=True)
    assert (levels.low, levels.high) == pytest.approx((0, 30_000), abs=100)


@pytest.mark.parametrize("values", [[0] * 9, [-7] * 9, [np.nan], [0] * 5000 + [3], [1e-6, 2e-6]])
def test_a_window_is_never_empty_however_it_is_dragged(values):
    levels = default(values)
    assert levels.width > 0
    assert levels.dragged(-9000, 50, from_zero=False).width > 0


def test_values_are_written_with_the_digits_that_matter():
    cases = [(42.2163, "SUVbw"), (-3.4, "HU"), (704.4, ""), (0.00123456, "")]
    assert [format_value(*case) for case in cases] == ["42.22", "−3", "704", "0.00123"]
