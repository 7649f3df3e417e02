"""A lung tumour from one click: a surface around it that the wall and the hilum cannot burst."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from lesionlens.engine.doubts import Doubt
from lesionlens.engine.imaging.geometry import Floats, Grid, Point
from lesionlens.engine.imaging.volume import Mask, Volume
from lesionlens.engine.lesions.lesion import ORGAN_ML
from lesionlens.engine.lesions.outline.lung_edges import (
    AERATED_HU,
    MISS_MM,
    WELL_SEEN,
    LungEdges,
    past_cavity,
    tumour_density,
)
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
_CORE_MM, _SURROUNDINGS_MM = 4, 36
_IN_CAVITY = _SCOUTED_MM < 25
_LEAST_SEEN, _LEAST_BULGE = 0.2, 0.15
"""What meets less lung, or is flatter there, is a piece of the wall or the mediastinum."""
_LEAST_SUPPORT = 0.15
"""Of the product of those two."""
_MOST_REFITS = 7
_SETTLED = 0.12
"""A centre that moves by less than this share of the radius has found the tumour's."""

# Chosen on the tumours and nodules of the tuning patients (see docs/measuring.md).
_EXPECTED = near_radius(1.05, 0.3)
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
    """None where nothing at the point is denser than lung, or it is shaped like no tumour."""
    edges = _edges(ct, np.array(point_mm))
    star = _surface(edges, np.array(point_mm)) if edges else None
    if edges is None or star is None or star.volume_ml >= ORGAN_ML:
        return None
    mask = star.mask(ct.grid)
    if not overlap(mask, ball(ct.grid, point_mm, MISS_MM)):
        return None  # the fits have wandered off to something else
    return Mass(mask, edges.doubts(star), star, ct.grid)


def _surface(edges: LungEdges, point_mm: Floats) -> Star | None:
    if not (scouted := _scouted(edges, point_mm)):
        return None
    centre_mm, exits_mm = scouted

    def sphere(percentile: float) -> Ellipsoid:
        return Ellipsoid(centre_mm, max(float(np.percentile(exits_mm, percentile)), 2) * np.eye(3))

    def fitted(frame: Ellipsoid) -> Star:
        scores = edges.scores(frame) + edges.wall_scores(frame) + _EXPECTED
        return Star.fitted(frame, scores).pruned()

    star = fitted(_settled(edges, sphere(50)))
    seen, bulge = edges.seen(star), edges.bulge(star)
    if seen < _LEAST_SEEN or bulge < _LEAST_BULGE:
        return None
    # With little to go by, most rays have crossed the mediastinum: only the short ones tell.
    return star if seen * bulge >= _LEAST_SUPPORT else fitted(sphere(25))


def _edges(ct: Volume, point_mm: Floats) -> LungEdges | None:
    hu = along_rays(ct, point_mm, _SCOUTS, _SCOUTED_MM)
    tumour_hu = tumour_density(float(np.median(hu[:, :_CORE_MM])), hu, _IN_CAVITY)
    # Wide enough to see past a halo of ground glass, and wider still for a large solid mass.
    edges = LungEdges.among(ct, tumour_hu, hu[:, :_SURROUNDINGS_MM], share=0.15)
    if edges is None and tumour_hu > AERATED_HU:
        return LungEdges.among(ct, tumour_hu, hu, share=0.01)
    return edges


def _scouted(edges: LungEdges, point_mm: Floats) -> tuple[Floats, Floats] | None:
    """A point a little further into the tumour, and how far rays from it run until lung."""
    shift_mm = np.zeros(3)
    for _ in range(3):
        point_mm = point_mm + shift_mm
        hu = along_rays(edges.ct, point_mm, _SCOUTS, _SCOUTED_MM)
        lung = ndimage.maximum_filter1d(hu, 3, axis=1) < edges.level_hu(_EXIT_EDGE)
        lung &= past_cavity(~lung, _IN_CAVITY)
        meets = lung.any(axis=1)
        if not meets.any():
            return None
        exits_mm = _SCOUTED_MM[lung.argmax(axis=1)[meets]]
        spokes_mm = _SCOUTS[meets] * np.minimum(exits_mm, 2 * np.median(exits_mm))[:, None]
        shift_mm = 0.4 * spokes_mm.mean(axis=0)
    return point_mm, exits_mm


def _settled(edges: LungEdges, frame: Ellipsoid) -> Ellipsoid:
    """The ellipsoid of a fitted surface, fitted again until where the click fell is forgotten."""
    for count in range(1, _MOST_REFITS + 1):
        star = Star.fitted(frame, edges.scores(frame) + _EXPECTED)
        if count > 1 and edges.seen(star) < WELL_SEEN:
            break  # nothing would stop it from swelling into the mediastinum
        centre_mm, squared = star.moments()
        frame = Ellipsoid(centre_mm, _rounder(root(squared)))
        moved = np.linalg.solve(frame.axes_mm, centre_mm - star.frame.centre_mm)
        if count > 1 and np.linalg.norm(moved) < _SETTLED:
            break
    return frame


def _rounder(axes_mm: Floats) -> Floats:
    """Of the same volume. It keeps a leak along a vessel from stretching the next fit."""
    lengths_mm, vectors = np.linalg.eigh(axes_mm)
    mean_mm = np.cbrt(lengths_mm.prod())
    return np.asarray((vectors * mean_mm * (lengths_mm / mean_mm) ** _ELONGATION) @ vectors.T)
