"""The 26 test-time views of ClassTTA (Jung et al. 2026), as named values.

The article gives their kinds and ranges but no list; this one is ours. A card stores its views
whole, so that a later change here cannot change a trained model.
"""

from pydantic import Field

from lesionlens.engine.models.record import Record


class View(Record):
    """Applied in the order of the fields. Directions are those of the screen."""

    name: str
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


IDENTITY = View(name="original")

MILD_VIEWS = (
    IDENTITY,
    View(name="mirror", flip_horizontal=True),
    View(name="turn +5°", turn_degrees=5),
    View(name="turn −5°", turn_degrees=-5),
    View(name="turn +2.5°", turn_degrees=2.5),
    View(name="turn −2.5°", turn_degrees=-2.5),
    View(name="left 10%", shift_right=-0.1),
    View(name="right 10%", shift_right=0.1),
    View(name="up 10%", shift_down=-0.1),
    View(name="down 10%", shift_down=0.1),
    View(name="left 20%", shift_right=-0.2),
    View(name="right 20%", shift_right=0.2),
    View(name="up 20%", shift_down=-0.2),
    View(name="down 20%", shift_down=0.2),
    View(name="mirror +5°", flip_horizontal=True, turn_degrees=5),
    View(name="mirror −5°", flip_horizontal=True, turn_degrees=-5),
    View(name="mirror left", flip_horizontal=True, shift_right=-0.1),
    View(name="mirror right", flip_horizontal=True, shift_right=0.1),
    View(name="mirror up", flip_horizontal=True, shift_down=-0.1),
)
SEVERE_VIEWS = (
    View(name="upside down", severe=True, flip_vertical=True),
    View(name="turn +90°", severe=True, turn_degrees=90),
    View(name="turn −90°", severe=True, turn_degrees=-90),
    View(name="left 50%", severe=True, shift_right=-0.5),
    View(name="right 50%", severe=True, shift_right=0.5),
    View(name="brightness", severe=True, brightness=1.2),
    View(name="contrast", severe=True, contrast=1.5),
)
VIEWS = MILD_VIEWS + SEVERE_VIEWS
"""The first is the untouched patch."""
