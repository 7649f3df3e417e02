"""A drawing of PI-RADS v2.1's 41 regions, as polygons for a screen or a page.

Each level is an axial section as a radiologist sees it: the front is up, the patient's right left.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lesionlens.engine.anatomy.location import SECTORS, Level, Sector
from lesionlens.engine.imaging import Floats

URETHRA = "membranous urethra"
VESICLES = {side: f"{side} seminal vesicle" for side in ("right", "left")}

# Angles are degrees from the front, about the urethra. Radii are shares of half the section's box.
_DEGREES = (0, 20, 45, 70, 90, 110, 130, 145, 162, 172, 180)
_CAPSULE = (1.0, 0.99, 0.96, 0.95, 0.98, 1.04, 1.1, 1.1, 1.03, 0.98, 0.95)
_INNER_GLAND = (0.62, 0.63, 0.64, 0.63, 0.62, 0.61, 0.58, 0.55, 0.52, 0.5, 0.49)
_SPANS = {
    "AFS": (0, 30), "PZa": (30, 90), "PZpl": (90, 150), "PZpm": (150, 180),
    "TZa": (0, 90), "TZp": (90, 180), "CZ": (132, 180),
}  # fmt: skip
_LUMEN = 0.06
_SIZES: dict[Level, float] = {"base": 1.0, "mid": 1.0, "apex": 0.92}
_WIDEST = 1.9
"""A section's width over its height, at most."""


@dataclass(frozen=True, eq=False)
class Region:
    name: str
    """As `PiradsScores.sectors` has it."""
    label: str
    polygon: Floats
    """(n, 2): x to the right, and y down."""
    label_at: tuple[float, float]

    @property
    def is_peripheral(self) -> bool:
        """It is drawn brighter, as it is on T2."""
        return self.label.startswith("PZ")


class Caption(NamedTuple):
    text: str
    x: float
    """Of its left end."""
    y: float
    """Of its middle."""


class _Box(NamedTuple):
    centre: Floats
    half: Floats

    def placed(self, name: str, label: str, points: Floats, label_at: Floats) -> Region:
        x, y = self.centre + self.half * label_at
        return Region(name, label, self.centre + self.half * points, (float(x), float(y)))


def lay_out(width: float, height: float, line: float) -> tuple[list[Region], list[Caption]]:
    """The map within a box, from the top down or in a row. `line` is the height of its text."""
    if height > 0.6 * width:
        unit = height / 3.62
        half = np.array([min(width - 2, _WIDEST * unit), min(unit - 3, 0.85 * width)]) / 2
        rows = (0.19, 0.89, 1.89, 2.88, 3.5)
        centres = [np.array([width / 2, row * unit]) for row in rows]
    else:
        unit = width / 3.9
        half = np.array([0.96 * unit, min(height - line, 0.8 * unit)]) / 2
        middle = line + half[1]
        places = ((0.43, middle - 0.45 * half[1]), (1.4, middle), (2.4, middle), (3.4, middle))
        centres = [np.array([column * unit, y]) for column, y in places]
        centres.append(np.array([0.43 * unit, middle + 0.55 * half[1]]))
    vesicles, *sections, urethra = centres
    regions = list(_vesicles(_Box(vesicles, half * (0.8, 0.34))))
    captions = []
    for (level, size), centre in zip(_SIZES.items(), sections, strict=True):
        box = _Box(centre, half * size)
        regions += [_sector(each, box) for each in SECTORS if each.level == level]
        left, top = centre - half
        captions.append(Caption(level.capitalize(), left, top + line / 2))
    ring = _directions(np.arange(0, 360, 10.0))
    box = _Box(urethra, half * (0.32, 0.2))
    regions.append(box.placed(URETHRA, "Urethra", ring, np.zeros(2)))
    x, y = vesicles
    reach = 0.8 * half[0] + 0.2 * line
    return regions, [
        *captions,
        Caption("R", x - reach - 0.55 * line, y),
        Caption("L", x + reach, y),
    ]


def _directions(degrees: Floats) -> Floats:
    return np.column_stack([np.sin(np.radians(degrees)), -np.cos(np.radians(degrees))])


def _edge(radii: tuple[float, ...] | float, degrees: Floats) -> Floats:
    """A curve through these radii on the patient's left, smoothed over some degrees."""
    near = np.abs((degrees[:, None] + np.arange(-12, 13) + 180) % 360 - 180)
    along = np.interp(near, _DEGREES, np.broadcast_to(radii, len(_DEGREES))).mean(axis=1)
    points: Floats = along[:, None] * _directions(degrees)
    return points


def _sector(sector: Sector, box: _Box) -> Region:
    start, end = _SPANS[sector.part]
    if (sector.level, sector.part) == ("base", "TZp"):
        end = _SPANS["CZ"][0]
    is_inner = sector.part in ("TZa", "TZp", "CZ")
    radii = (_LUMEN, _INNER_GLAND) if is_inner else (_INNER_GLAND, _CAPSULE)
    inner, outer = (_edge(each, np.arange(start, end + 1, 2.0)) for each in radii)
    # Where a label has most room: near the widest part of a wedge, and low in a narrow band.
    along = {"PZa": 0.62, "PZpm": 0.45, "CZ": 0.45}.get(sector.part, 0.5)
    at = round(along * (len(inner) - 1))
    label_at = inner[at] + (0.62 if is_inner else 0.5) * (outer[at] - inner[at])
    mirror = np.array([-1 if sector.side == "right" else 1, 1])
    points = np.concatenate([outer, inner[::-1]])
    return box.placed(str(sector), sector.part, points * mirror, label_at * mirror)


def _vesicles(box: _Box) -> Iterator[Region]:
    """Two lobulated sacs that rise outward from the midline."""
    degrees = np.arange(0, 360, 4.0)
    x, y = (_directions(degrees) * (1 + 0.05 * np.cos(np.radians(9 * degrees)))[:, None]).T
    sac = np.column_stack([0.51 + 0.46 * x, (0.66 + 0.16 * x) * y - 0.3 * x])
    for side, mirror in (("right", np.array([-1, 1])), ("left", np.array([1, 1]))):
        yield box.placed(VESICLES[side], "SV", sac * mirror, mirror * (0.54, 0))
