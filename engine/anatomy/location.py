"""Where in the gland something lies, in the words and sectors of PI-RADS v2.1."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lesionlens.engine.anatomy.gland import EXTENSION_MM, frame_of
from lesionlens.engine.anatomy.per_exam import per_exam
from lesionlens.engine.anatomy.zones import ZONES, Zone, midline_of, places_of, spread, zone_numbers
from lesionlens.engine.imaging.exam import Exam
from lesionlens.engine.imaging.geometry import Floats, Point
from lesionlens.engine.imaging.volume import Mask

Side: TypeAlias = Literal["right", "left", "midline"]
Level: TypeAlias = Literal["base", "mid", "apex"]

_SIDES: tuple[Side, ...] = ("right", "left")
_LEVELS: tuple[Level, ...] = ("apex", "mid", "base")
_PARTS = {
    "AFS": Zone.AFS, "TZa": Zone.TZ, "TZp": Zone.TZ, "CZ": Zone.CZ,
    "PZa": Zone.PZ, "PZpl": Zone.PZ, "PZpm": Zone.PZ,
}  # fmt: skip
_MIDLINE_MM = 2.0
_MIDLINE_SHARE = 0.35
"""A region with this much on each side is called midline."""
_MEDIAL = 0.42
_LEAST_SHARE, _LEAST_ML = 0.1, 0.25
"""A sector is listed if it holds either."""


@dataclass(frozen=True)
class Sector:
    side: Side
    level: Level
    part: str
    """AFS, TZa, TZp, CZ, PZa, PZpl or PZpm."""

    @property
    def zone(self) -> Zone:
        return _PARTS[self.part]

    def __str__(self) -> str:
        return f"{self.side} {self.level} {self.part}"


_NUMBERED = [Sector(side, level, part) for side in _SIDES for level in _LEVELS for part in _PARTS]
SECTORS = tuple(each for each in _NUMBERED if each.part != "CZ" or each.level == "base")
"""The gland's 38."""


@dataclass(frozen=True, kw_only=True)
class Location:
    """The zone and the sectors' parts are suggestions, for the reader to confirm."""

    side: Side
    level: Level
    zone: Zone
    sectors: tuple[Sector, ...]
    """The main one first, then the others by how much of the region they hold."""

    def __str__(self) -> str:
        """Such as "right mid PZpl"."""
        return f"{self.side} {self.level} {self.sectors[0].part}"

    def as_json(self) -> dict[str, str | list[str]]:
        sectors = [str(sector) for sector in self.sectors]
        return {"side": self.side, "level": self.level, "zone": self.zone.value, "sectors": sectors}


def locate(exam: Exam, what: Mask | Point) -> Location | None:
    """None without a gland, or for something that lies mostly outside it."""
    if exam.gland is None:
        return None
    positions_mm = what.positions_mm if isinstance(what, Mask) else np.array([what])
    each_ml = what.grid.voxel_ml if isinstance(what, Mask) else 0.0
    frame = frame_of(exam)
    near = frame.distances_mm(positions_mm) <= EXTENSION_MM
    if not near.size or near.mean() < 0.5:
        return None
    positions_mm = positions_mm[near]
    counts = np.bincount(sector_numbers(exam)[frame.voxels_at(positions_mm)])
    held = {_NUMBERED[n]: int(counts[n]) for n in np.argsort(-counts, kind="stable") if counts[n]}

    zone = max(ZONES, key=lambda zone: sum(n for each, n in held.items() if each.zone == zone))
    in_zone = {each: n for each, n in held.items() if each.zone == zone}
    level = max(_LEVELS, key=lambda at: sum(n for each, n in in_zone.items() if each.level == at))
    side = _side(left_of_midline_mm(exam, positions_mm))
    main = max(in_zone, key=lambda each: (each.level == level, each.side == side, held[each]))
    others = [
        each
        for each, n in held.items()
        if each != main and (n >= _LEAST_SHARE * len(positions_mm) or n * each_ml >= _LEAST_ML)
    ]
    return Location(side=side, level=level, zone=zone, sectors=(main, *others))


def left_of_midline_mm(exam: Exam, positions_mm: ArrayLike) -> Floats:
    """For some (n, 3) positions; negative on the patient's right."""
    frame = frame_of(exam)
    columns = frame.grid.to_index(positions_mm).reshape(-1, 3)[:, 2]
    return (columns - midline_of(exam)[frame.voxels_at(positions_mm)[0]]) * frame.grid.spacing_mm[2]


@per_exam
def sector_numbers(exam: Exam) -> NDArray[np.int8]:
    places, zones = places_of(exam), zone_numbers(exam)
    pz, tz, cz, afs = (zones == ZONES.index(zone) for zone in (Zone.PZ, Zone.TZ, Zone.CZ, Zone.AFS))
    front, medial = places.back < 0, np.abs(places.left) < _MEDIAL
    where = {
        "AFS": afs, "TZa": tz & front, "TZp": tz, "CZ": cz,
        "PZa": pz & front, "PZpl": pz & ~medial, "PZpm": pz,
    }  # fmt: skip
    part = np.select([where[name] for name in _PARTS], range(len(_PARTS)))
    shape = len(_SIDES), len(_LEVELS), len(_PARTS)
    numbers = np.ravel_multi_index((places.left > 0, (3 * places.height).astype(int), part), shape)
    return spread(frame_of(exam), np.asarray(numbers, np.int8))


def _side(left_mm: Floats) -> Side:
    share = np.mean(left_mm > 0)
    if abs(left_mm.mean()) < _MIDLINE_MM or min(share, 1 - share) >= _MIDLINE_SHARE:
        return "midline"
    return "left" if left_mm.mean() > 0 else "right"
