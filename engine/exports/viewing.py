"""How the reader was looking at the images, so that the key images look the same."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from lesionlens.engine.imaging import Point, Role
from lesionlens.engine.imaging.windowing import Windowing


@dataclass(frozen=True, kw_only=True)
class Viewing:
    """What it leaves out is chosen to suit the lesion."""

    windows: Mapping[Role, Windowing] = field(default_factory=dict)
    centre_mm: Point | None = None
    width_mm: float | None = None
