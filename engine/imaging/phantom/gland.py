"""The prostate phantom's gland, which is known from how it was painted."""

from functools import cache

from lesionlens.engine.imaging.phantom.canvas import Canvas, centred_grid
from lesionlens.engine.imaging.volume import Mask


@cache
def phantom_gland() -> Mask:
    """Without the wander of a millimetre or so that each seed gives its edge."""
    body = Canvas(centred_grid((49, 101, 109), (1, 0.5, 0.5), (0, -1, 0)), seed=0)
    body.blob(1, (0, -1, 0), (23.5, 21, 22), exact=True)
    body.blob(1, (8, 5, 0), (17, 15.5, 19), paired=True, exact=True)
    body.blob(1, (0, -6, 3), (18.5, 15.5, 19), power=2.3, exact=True)
    return Mask(body.labels > 0, body.grid).trimmed()
