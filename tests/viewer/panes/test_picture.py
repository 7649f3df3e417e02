"""The short cuts in drawing leave every pixel as it would have been."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QImage, QPainter, QTransform

from lesionlens.engine.imaging.windowing import Windowing
from lesionlens.viewer.panes.picture import Coat, Picture
from lesionlens.viewer.panes.shading import GREY, HOT, shade

pytestmark = pytest.mark.usefixtures("qapp")
SIZE_PX = (240, 200)


def coat(palette, voxel_px, *, side=400, turn=0, centre=(120, 100), opacity=1):
    """Waves six voxels long, so that half a voxel's shift would show."""
    rows, columns = np.indices([round(side / px) for px in reversed(voxel_px)])
    waves = (np.sin(rows) + np.sin(columns)).astype(np.float32)
    transform = QTransform().translate(*centre).rotate(turn).scale(*voxel_px)
    transform.translate(-columns.mean(), -rows.mean())
    return Coat(shade(waves, Windowing(-2, 2), palette), transform, opacity)


def drawn(picture, over=Qt.GlobalColor.green, ratio=1):
    image = QImage(QSize(*SIZE_PX) * ratio, QImage.Format.Format_RGB32)
    image.setDevicePixelRatio(ratio)
    image.fill(over)
    with QPainter(image) as painter:
        picture.draw(painter)
    return np.array(image.constBits(), dtype=int).reshape(image.height(), -1, 4)[..., :3]


@pytest.mark.parametrize("turn", [0, 7, 90])
@pytest.mark.parametrize("voxel_px", [(3, 3), (3, 17), (9.5, 11)])
def test_a_flattened_picture_looks_the_same(turn, voxel_px):
    coats = coat(GREY, voxel_px, turn=turn), coat(HOT, (12, 16), turn=turn + 2, opacity=0.6)
    picture = Picture(SIZE_PX, Qt.GlobalColor.black, coats)
    flat = picture.flattened(1)
    assert len(flat.coats) == 1
    difference = np.abs(drawn(flat) - drawn(picture))
    assert difference.mean() < 4
    assert difference.max() < 16


@pytest.mark.parametrize("ratio", [1, 2])
@pytest.mark.parametrize("smooth", [True, False])
def test_an_enlarged_picture_has_the_same_pixels(ratio, smooth):
    coats = coat(GREY, (3.1, 4.3), side=150), coat(HOT, (12.1, 16.3), side=170, opacity=0.6)
    picture = Picture(SIZE_PX, Qt.GlobalColor.black, coats, smooth)
    difference = drawn(picture.enlarged(ratio), ratio=ratio) - drawn(picture, ratio=ratio)
    assert np.abs(difference).max() <= 2


def test_an_overlay_shows_beyond_the_image_beneath_it():
    coats = coat(GREY, (4, 4), side=40), coat(HOT, (12, 12))
    blue, _, red = drawn(Picture(SIZE_PX, Qt.GlobalColor.black, coats).flattened(1))[:40].T
    assert red.mean() > blue.mean() + 100


def test_unsmoothed_voxels_and_fine_images_are_drawn_as_they_are():
    coats = coat(GREY, (4, 4)), coat(HOT, (12, 12))
    assert Picture(SIZE_PX, Qt.GlobalColor.black, coats, smooth=False).flattened(1).coats == coats
    coats = coat(GREY, (1, 1)), coat(HOT, (12, 12))
    assert Picture(SIZE_PX, Qt.GlobalColor.black, coats).flattened(1).coats == coats


@settings(max_examples=40)
@given(
    centre=st.tuples(*[st.floats(-300, 500)] * 2),
    side=st.integers(12, 500),
    turn=st.sampled_from([0, 180, 5]),
    fused=st.booleans(),
)
def test_nothing_of_the_last_frame_is_left(centre, side, turn, fused):
    coats = [coat(GREY, (6, 5), side=side, turn=turn, centre=centre)]
    coats += [coat(HOT, (12, 12), side=side, centre=centre, opacity=0.5)] * fused
    picture = Picture(SIZE_PX, Qt.GlobalColor.white, tuple(coats)).flattened(1)
    assert np.array_equal(drawn(picture), drawn(picture, over=Qt.GlobalColor.red))
