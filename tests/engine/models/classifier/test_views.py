import numpy as np
import pytest
from scipy import ndimage

from lesionlens.engine.models.classifier.views import MILD_VIEWS, SEVERE_VIEWS, VIEWS, make_views

PATCH = np.random.default_rng(0).uniform(0.2, 0.7, (2, 20, 20)).astype(np.float32)
MEAN = PATCH.mean(axis=(1, 2), keepdims=True)


def seen_by(name):
    return make_views(PATCH)[[view.name for view in VIEWS].index(name)]


def shifted(patch, down, right):
    return ndimage.shift(patch, (0, down, right), order=0)


def test_the_views_are_the_articles_nineteen_mild_and_seven_severe():
    assert (len(MILD_VIEWS), len(SEVERE_VIEWS)) == (19, 7)
    assert len({seen_by(view.name).tobytes() for view in VIEWS}) == 26
    for view in MILD_VIEWS:
        assert abs(view.turn_degrees) <= 5
        assert max(abs(view.shift_right), abs(view.shift_down)) <= 0.2


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("original", PATCH),
        ("flip ↔", PATCH[..., ::-1]),
        ("flip ↕", PATCH[:, ::-1]),
        ("turn +90°", np.rot90(PATCH, -1, (1, 2))),
        ("turn +5°", ndimage.rotate(PATCH, -5, (1, 2), False, order=1, mode="grid-constant")),
        ("shift ← 20%", shifted(PATCH, 0, -4)),
        ("shift ↓ 10%", shifted(PATCH, 2, 0)),
        ("flip ↔, → 10%", shifted(PATCH[..., ::-1], 0, 2)),
        ("all greys ×1.2", 1.2 * PATCH),
        ("grey range ×1.5", MEAN + 1.5 * (PATCH - MEAN)),
    ],
)
def test_a_view_does_what_its_name_says(name, expected):
    np.testing.assert_allclose(seen_by(name), expected, atol=1e-5)
