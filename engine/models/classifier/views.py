"""The 26 test-time views of ClassTTA (Jung et al. 2026), as values.

The article gives their kinds and ranges but no list; this one is ours. A card stores its views
whole, so that a later change here cannot change a trained model.
"""

import math
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from lesionlens.engine.imaging import Floats
from lesionlens.engine.models.record import Record

Patches: TypeAlias = NDArray[np.float32]
"""(..., channels, size, size), from 0 to 1."""


class View(Record):
    """Applied in the order of the fields. Directions are those of the screen."""

    severe: bool = False
    flip_horizontal: bool = False
    flip_vertical: bool = False
    turn_degrees: float = 0.0
    """Clockwise."""
    shift_right: float = Field(default=0.0, ge=-1, le=1)
    shift_down: float = Field(default=0.0, ge=-1, le=1)
    """Shares of the patch's width. What comes into view is zero."""
    contrast: float = 1.0
    """A factor on the distance from each channel's mean."""
    brightness: float = 1.0
    """A factor on every value."""

    @model_validator(mode="before")
    @classmethod
    def _without_name(cls, fields: Any) -> Any:
        """A version-1 card names its views."""
        is_named = isinstance(fields, dict) and "name" in fields
        return {key: each for key, each in fields.items() if key != "name"} if is_named else fields

    @property
    def name(self) -> str:
        """In arrows and greys, since "left" would be the patient's, and "contrast" an injection."""
        right, down = self.shift_right, self.shift_down
        steps = {
            "flip ↔": self.flip_horizontal,
            "flip ↕": self.flip_vertical,
            f"turn {self.turn_degrees:+g}°".replace("-", "−"): self.turn_degrees,
            f"shift {'←→'[right > 0]} {abs(right):.0%}": right,
            f"shift {'↑↓'[down > 0]} {abs(down):.0%}": down,
            f"grey range ×{self.contrast:g}": self.contrast != 1,
            f"all greys ×{self.brightness:g}": self.brightness != 1,
        }
        first, *others = [step for step, is_taken in steps.items() if is_taken] or ["original"]
        return ", ".join([first, *(step.partition(" ")[2] for step in others)])


IDENTITY = View()

MILD_VIEWS = (
    IDENTITY,
    View(flip_horizontal=True),
    View(turn_degrees=5),
    View(turn_degrees=-5),
    View(turn_degrees=2.5),
    View(turn_degrees=-2.5),
    View(shift_right=-0.1),
    View(shift_right=0.1),
    View(shift_down=-0.1),
    View(shift_down=0.1),
    View(shift_right=-0.2),
    View(shift_right=0.2),
    View(shift_down=-0.2),
    View(shift_down=0.2),
    View(flip_horizontal=True, turn_degrees=5),
    View(flip_horizontal=True, turn_degrees=-5),
    View(flip_horizontal=True, shift_right=-0.1),
    View(flip_horizontal=True, shift_right=0.1),
    View(flip_horizontal=True, shift_down=-0.1),
)
SEVERE_VIEWS = (
    View(severe=True, flip_vertical=True),
    View(severe=True, turn_degrees=90),
    View(severe=True, turn_degrees=-90),
    View(severe=True, shift_right=-0.5),
    View(severe=True, shift_right=0.5),
    View(severe=True, brightness=1.2),
    View(severe=True, contrast=1.5),
)
VIEWS = MILD_VIEWS + SEVERE_VIEWS
"""The first is the untouched patch."""


def make_views(patch: Patches, views: tuple[View, ...] = VIEWS) -> Patches:
    """(views, channels, size, size): one (channels, size, size) patch as each view sees it."""
    channels, size_px, _ = patch.shape
    sampled = _sampler(views, size_px) @ patch.reshape(channels, -1).T
    moved = sampled.reshape(len(views), size_px, size_px, channels).transpose(0, 3, 1, 2)
    contrast, brightness = np.array([(view.contrast, view.brightness) for view in views], "f4").T
    mean = patch.mean(axis=(1, 2), keepdims=True)
    seen = (mean + contrast.reshape(-1, 1, 1, 1) * (moved - mean)) * brightness.reshape(-1, 1, 1, 1)
    return np.ascontiguousarray(seen.clip(0, 1), dtype=np.float32)


@lru_cache(maxsize=32)
def _sampler(views: tuple[View, ...], size_px: int) -> Any:
    """A sparse matrix that interpolates every view's pixels from the patch's."""
    from scipy.sparse import csr_array

    x, y = np.concatenate([_sources(view, size_px) for view in views], axis=1)
    corners = [(np.floor(y) + down, np.floor(x) + right) for down in (0, 1) for right in (0, 1)]
    rows, columns = np.transpose(corners, (1, 0, 2))
    weights = (1 - abs(rows - y)) * (1 - abs(columns - x))
    used = (
        (weights > 1e-9) & (np.minimum(rows, columns) >= 0) & (np.maximum(rows, columns) < size_px)
    )
    places = used.nonzero()[1], (rows * size_px + columns)[used].astype(int)
    return csr_array((weights[used], places), (len(x), size_px**2), np.float32)


def _sources(view: View, size_px: int) -> Floats:
    """(2, pixels): the x and y in the patch from which each of a view's pixels comes."""
    middle, turn = (size_px - 1) / 2, math.radians(view.turn_degrees)
    y, x = np.indices((size_px, size_px)).reshape(2, -1) - middle
    # Shifts are rounded to whole pixels, so that they do not also blur.
    x, y = x - round(view.shift_right * size_px), y - round(view.shift_down * size_px)
    x, y = x * math.cos(turn) + y * math.sin(turn), y * math.cos(turn) - x * math.sin(turn)
    x, y = -x if view.flip_horizontal else x, -y if view.flip_vertical else y
    return np.array([x + middle, y + middle])
