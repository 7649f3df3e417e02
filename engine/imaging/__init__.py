"""From files on disk to volumes in patient space and real units. These are its common words."""

from lesionlens.engine.imaging.exam import Exam
from lesionlens.engine.imaging.geometry import Floats, Grid, Point, as_point, format_point
from lesionlens.engine.imaging.roles import MAIN_ROLES, PET_ROLES, ROLE_NAMES, Role
from lesionlens.engine.imaging.study import Choices, Scan, Series, Study, VolumeRef
from lesionlens.engine.imaging.volume import Mask, Volume

__all__ = [
    "MAIN_ROLES", "PET_ROLES", "ROLE_NAMES", "Choices", "Exam", "Floats", "Grid", "Mask", "Point",
    "Role", "Scan", "Series", "Study", "Volume", "VolumeRef", "as_point", "format_point",
]  # fmt: skip
