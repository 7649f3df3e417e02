import numpy as np
import pytest
from pydantic import ValidationError

from lesionlens.engine.errors import ModelError
from lesionlens.engine.imaging.volume import Volume
from lesionlens.engine.models.segmenter.segmenting import segment
from tests.support.glands import GRID, dice, ellipsoid, restacked, showing


def test_a_central_organ_takes_one_window(bright_finder):
    organ, looks = ellipsoid((0, 0, 0), (24, 20, 20)), []
    found = segment(*bright_finder(), showing(organ), lambda *step: looks.append(step))
    assert dice(organ, found) > 0.97
    assert len(looks) == 1


@pytest.mark.parametrize(
    ("centre_mm", "radii_mm"),
    [((0, 35, 20), (24, 20, 20)), ((0, -72, 0), (24, 20, 20)), ((0, 0, 0), (48, 44, 42))],
    ids=["cut by the first window", "beyond it", "larger than it"],
)
def test_it_follows_the_organ(bright_finder, centre_mm, radii_mm):
    organ = ellipsoid(centre_mm, radii_mm)
    assert dice(organ, segment(*bright_finder(), showing(organ))) > 0.93


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 0, 1), (1, 0, 2)])
@pytest.mark.parametrize("flips", [(0, 0, 0), (1, 0, 1), (0, 1, 1)])
def test_the_network_sees_the_cards_axes_however_the_image_is_stored(bright_finder, order, flips):
    image = restacked(showing(ellipsoid((0, 0, 0), (20, 20, 20))), order, flips)
    found = segment(*bright_finder(lopsided=True), image)
    assert found.centroid_mm == pytest.approx((8, 0, 0), abs=0.5)


def test_only_the_largest_region_is_kept(bright_finder):
    organ, speck = ellipsoid((-10, 0, 0), (18, 18, 18)), ellipsoid((25, 0, 0), (6, 6, 6))
    image = Volume(showing(organ).data + showing(speck).data, GRID)
    assert not segment(*bright_finder(), image).contains((25, 0, 0))


@pytest.mark.parametrize("value", [0, 7, np.nan])
def test_a_blank_image_has_no_organ(bright_finder, value):
    assert segment(*bright_finder(), Volume(np.full(GRID.shape, value, np.float32), GRID)).is_empty


@pytest.mark.parametrize(
    ("network", "message"),
    [
        ({"path": "other.onnx"}, "is missing"),
        ({"path": "a.onnx", "distribution": "not-there"}, "Install not-there"),
        ({"path": "a.onnx", "distribution": "numpy", "version": "0.1"}, "Install numpy==0.1"),
        ({"path": "network.onnx"}, "cannot run"),
    ],
)
def test_a_network_that_cannot_be_used_is_refused(bright_finder, network, message):
    with pytest.raises(ModelError, match=message):
        segment(*bright_finder(network=network), showing(ellipsoid((0, 0, 0), (20, 20, 20))))


@pytest.mark.parametrize("fields", [{"axes": "RLS"}, {"network": {"path": "../a.onnx"}}])
def test_a_card_is_valid_on_construction(bright_finder, fields):
    with pytest.raises(ValidationError):
        bright_finder(**fields)
