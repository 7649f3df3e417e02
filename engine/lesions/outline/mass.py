"""A lung tumour from one click: a surface around it that the wall and the hilum cannot burst."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from lesionlens.engine.doubts import Doubt
from lesionlens.engine.imaging.geometry import Floats, Grid, Point
from lesionlens.engine.imaging.volume import Mask, Volume
from lesionlens.engine.lesions.outline.lung_edges import AERATED_HU, MISS_MM, LungEdges, past_cavity
from lesionlens.engine.lesions.outline.star import (
    DIRECTIONS,
    Ellipsoid,
    Star,
    along_rays,
    near_radius,
    root,
)
from lesionlens.engine.lesions.outline.touching import overlap
from lesionlens.engine.lesions.shapes import ball

_SCOUTS = DIRECTIONS[::3]
_SCOUTED_MM = np.arange(70.0)
_CORE_MM = 4
_CAVITY_HU = -700.0
_IN_CAVITY = _SCOUTED_MM < 25
_LEAST_SEEN, _LEAST_BULGE = 0.2, 0.15
"""What meets less lung, or is flatter there, is a piece of the wall or the mediastinum."""
_FEWEST_REFITS, _MOST_REFITS = 2, 7
_SETTLED = 0.12
"""A centre that moves by less than this share of the radius has found the tumour's."""

# Chosen on the tumours and nodules of the tuning patients (see docs/measuring.md).
_RADIUS, _SPREAD = 1.05, 0.3
_ELONGATION = 0.85
_EXIT_EDGE = 0.2


@dataclass(frozen=True)
class Mass:
    mask: Mask
    doubts: tuple[Doubt, ...]
    star: Star
    grid: Grid

    def grown(self, grow: float) -> Mask:
        mask = self.star.grown(grow).mask(self.grid) if grow else self.mask
        return self.mask if mask.is_empty else mask


def find_mass(ct: Volume, point_mm: Point) -> Mass | None:
    """None where nothing at the point is denser than lung, or too little of it meets lung."""
    edges = _edges(ct, np.array(point_mm))
    frame = _first_ball(edges, np.array(point_mm)) if edges else None
    if edges is None or frame is None:
        return None
    expected = near_radius(_RADIUS, _SPREAD)
    for count in range(1, _MOST_REFITS + 1):
        centre_mm, squared = Star.fitted(frame, edges.scores(frame) + expected).moments()
        moved_mm = centre_mm - frame.centre_mm
        frame = Ellipsoid(centre_mm, _rounder(root(squared)))
        is_settled = np.linalg.norm(np.linalg.solve(frame.axes_mm, moved_mm)) < _SETTLED
        if count >= _FEWEST_REFITS and is_settled:
            break
    star = Star.fitted(frame, edges.scores(frame) + edges.wall_scores(frame) + expected).pruned()
    if edges.seen(star) < _LEAST_SEEN or edges.bulge(star) < _LEAST_BULGE:
        return None
    mask = star.mask(ct.grid)
    if not overlap(mask, ball(ct.grid, point_mm, MISS_MM)):
        return None  # the fits have wandered off to something else
    return Mass(mask, edges.doubts(star), star, ct.grid)


def _edges(ct: Volume, point_mm: Floats) -> LungEdges | None:
    hu = along_rays(ct, point_mm, _SCOUTS, _SCOUTED_MM)
    tumour_hu = float(np.median(hu[:, :_CORE_MM]))
    if tumour_hu < _CAVITY_HU and not past_cavity(hu > AERATED_HU, _IN_CAVITY)[:, 0].all():
        tumour_hu = float(np.median(hu[:, _IN_CAVITY].max(axis=1)))
    for reach_mm, share in ((18, 0.15), (36, 0.15), (70, 0.01 if tumour_hu > AERATED_HU else 0.15)):
        if edges := LungEdges.among(ct, tumour_hu, hu[:, :reach_mm], share):
            return edges
    return None


def _first_ball(edges: LungEdges, centre_mm: Floats) -> Ellipsoid | None:
    """Through the points at which rays first meet lung, and moved a little towards their middle."""
    for _ in range(3):
        hu = along_rays(edges.ct, centre_mm, _SCOUTS, _SCOUTED_MM)
        lung = ndimage.maximum_filter1d(hu, 3, axis=1) < edges.level_hu(_EXIT_EDGE)
        lung &= past_cavity(~lung, _IN_CAVITY)
        meets = lung.any(axis=1)
        if not meets.any():
            return None
        exits_mm = _SCOUTED_MM[lung.argmax(axis=1)[meets]]
        radius_mm = max(float(np.median(exits_mm)), 2.0)
        frame = Ellipsoid(centre_mm, radius_mm * np.eye(3))
        spokes_mm = _SCOUTS[meets] * np.minimum(exits_mm, 2 * radius_mm)[:, None]
        centre_mm = centre_mm + 0.4 * spokes_mm.mean(axis=0)
    return frame


def _rounder(axes_mm: Floats) -> Floats:
    """Of the same volume. It keeps a leak along a vessel from stretching the next fit."""
    lengths_mm, vectors = np.linalg.eigh(axes_mm)
    mean_mm = np.cbrt(lengths_mm.prod())
    return np.asarray((vectors * mean_mm * (lengths_mm / mean_mm) ** _ELONGATION) @ vectors.T)
