"""A lesion from the two ends of its long diameter, in any direction and on any image."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from lesionlens.engine.doubts import Code, Doubt
from lesionlens.engine.imaging.geometry import Floats, Grid, Point, as_point
from lesionlens.engine.imaging.roles import ROLE_NAMES, Role
from lesionlens.engine.imaging.volume import Mask, Volume
from lesionlens.engine.lesions.lesion import Lesion
from lesionlens.engine.lesions.outline.lung_edges import CAVITY_STEPS, LungEdges, tumour_density
from lesionlens.engine.lesions.outline.star import (
    DIRECTIONS,
    STEPS,
    Ellipsoid,
    Profiles,
    Star,
    growth_factor,
    near_radius,
    root,
)
from lesionlens.engine.lesions.outline.tissue_edges import (
    AROUND,
    INNER,
    TissueEdges,
    most_like_a_lesion,
)

_MRI = (Role.T2, Role.ADC, Role.DWI)
_FITS = 3
_LEAST_LUNG = 0.1
"""With less of it around the line, the lesion is one of soft tissue."""
_TIP_ANGLE = 0.2
_NARROW, _ASIDE = 0.4, 0.35
"""A crescent's half-width, and its middle's distance from its chord, in half-chords."""
_OVERSHOOT = 0.025

# Chosen on the tumours and nodules of the tuning patients (see docs/measuring.md).
_WIDTH = 0.7
"""A lesion's usual width and height, as a share of its length."""
_SPREAD = 0.3
_TRUST = 0.7
"""How far each fit's own width replaces the usual one."""


@dataclass(frozen=True, eq=False)
class _Line:
    middle_mm: Floats
    half_mm: float
    direction: Floats

    @classmethod
    def between(cls, start_mm: Point, end_mm: Point) -> Self:
        length_mm = math.dist(start_mm, end_mm)
        direction = np.subtract(end_mm, start_mm) / length_mm
        return cls(np.add(start_mm, end_mm) / 2, length_mm / 2, direction)

    def ellipsoid(self, width: float = _WIDTH) -> Ellipsoid:
        along = np.outer(self.direction, self.direction)
        return Ellipsoid(self.middle_mm, self.half_mm * (along + width * (np.eye(3) - along)))

    def candidates(self) -> list[Ellipsoid]:
        """The usual one, and narrow ones on and beside the line: a crescent's chord misses it."""
        angles = np.linspace(0, 2 * np.pi, 8, endpoint=False)
        across = np.linalg.svd(self.direction[None])[2][1:]
        asides_mm = np.column_stack([np.cos(angles), np.sin(angles)]) @ across * self.half_mm
        narrow = self.ellipsoid(_NARROW)
        beside = (replace(narrow, centre_mm=self.middle_mm + _ASIDE * each) for each in asides_mm)
        return [self.ellipsoid(), narrow, *beside]

    def refitted(self, star: Star) -> Ellipsoid:
        """As long as the line and parallel to it, with the star's cross-section."""
        along = np.outer(self.direction, self.direction)
        across = np.eye(3) - along
        centre_mm, squared = star.moments()
        axes_mm = root(across @ squared @ across + self.half_mm**2 * along)
        return Ellipsoid(
            self.middle_mm + across @ (centre_mm - self.middle_mm),
            _TRUST * axes_mm + (1 - _TRUST) * self.ellipsoid().axes_mm,
        )

    def scores(self, frame: Ellipsoid) -> Profiles:
        """Against passing the line's ends, and against being wider than it is long."""
        offsets = frame.rays_mm[:, None] * STEPS[:, None] / self.half_mm
        beyond = np.abs(offsets @ self.direction) - 1
        # An axial diameter says less of the lesion's height than of its width.
        height = 0.75 + 0.25 * abs(self.direction[2])
        wider = np.linalg.norm(offsets * (1, 1, height), axis=-1) - 1.02
        excess = np.clip(np.maximum(beyond, wider) / _OVERSHOOT, 0, 12) ** 2
        scores: Profiles = near_radius(1.0, _SPREAD) - excess / 2
        return scores

    def through_ends(self, star: Star) -> Star:
        radii = star.radii
        for sign in (-1, 1):
            end_mm = self.middle_mm + sign * self.half_mm * self.direction
            tip = np.linalg.solve(star.frame.axes_mm, end_mm - star.frame.centre_mm)
            radius = np.linalg.norm(tip)
            pull = np.minimum(1.3 * np.exp((DIRECTIONS @ tip / radius - 1) / _TIP_ANGLE**2), 1)
            radii = radii + pull * (radius - radii)
        return replace(star, radii=radii)

    def added_to(self, mask: Mask, grid: Grid, grow: float) -> Mask:
        """With the voxels on the line, whose centres a small lesion in thick slices can miss."""
        pixel_mm = min(grid.spacing_mm)
        reach_mm = max(self.half_mm * growth_factor(grow) - pixel_mm / 2, 0)
        along_mm = np.linspace(-reach_mm, reach_mm, 2 * math.ceil(2 * reach_mm / pixel_mm) + 1)
        points_mm = self.middle_mm + along_mm[:, None] * self.direction
        window = grid.cropped(grid.box_around(np.concatenate([points_mm, mask.grid.corners_mm])))
        inside = np.zeros(window.shape, dtype=bool)
        first = np.rint(window.to_index(mask.grid.origin_mm)).astype(int)
        inside[tuple(map(slice, first, first + mask.grid.shape))] = mask.data
        voxels = np.floor(window.to_index(points_mm) + 0.5).astype(int)
        inside[tuple(voxels[np.all((voxels >= 0) & (voxels < window.shape), axis=1)].T)] = True
        return Mask(inside, window).trimmed()


def lesion_along(volumes: dict[Role, Volume], line_mm: tuple[Point, Point], grow: float) -> Lesion:
    """On the CT if there is one, else on MRI, else on the first image."""
    line = _Line.between(*line_mm)
    roles = [Role.CT] if Role.CT in volumes else [role for role in _MRI if role in volumes]
    images = {role: volumes[role] for role in roles or list(volumes)[:1]}
    frame = most_like_a_lesion(images, line.candidates())
    edges = _lung_edges(images, frame) or TissueEdges.around(images, frame)
    star = Star(line.ellipsoid(), np.ones(len(DIRECTIONS)))
    if edges:
        for _ in range(_FITS - 1):
            frame = line.refitted(Star.fitted(frame, edges.scores(frame) + line.scores(frame)))
        scores = edges.scores(frame) + line.scores(frame)
        if isinstance(edges, LungEdges):
            scores += edges.wall_scores(frame)
        star = line.through_ends(Star.fitted(frame, scores).pruned())

    grid = next(iter(images.values())).grid
    of_line = f"a {2 * line.half_mm:.0f} mm line"
    names = " + ".join(map(str.upper, roles)) or ROLE_NAMES[next(iter(images))]
    return Lesion(
        point_mm=as_point(line.middle_mm),
        mask=line.added_to(star.grown(grow).mask(grid), grid, grow),
        rule=f"{of_line} on {names}" if edges else f"an ellipsoid around {of_line}",
        warnings=_doubts(edges, star),
    )


def _lung_edges(images: dict[Role, Volume], frame: Ellipsoid) -> LungEdges | None:
    if Role.CT not in images:
        return None
    hu = frame.profiles(images[Role.CT])
    middle_hu = max(float(np.percentile(hu[:, steps], 75)) for steps in (INNER, STEPS < 1))
    tumour_hu = tumour_density(middle_hu, hu, CAVITY_STEPS)
    return LungEdges.among(images[Role.CT], tumour_hu, hu[:, AROUND], _LEAST_LUNG)


def _doubts(edges: LungEdges | TissueEdges | None, star: Star) -> tuple[Doubt, ...]:
    if edges is None:
        sentence = "Nothing stands out along this line, so this is an ellipsoid and not an outline."
        return (Doubt(Code.NOTHING_STANDS_OUT, sentence),)
    return edges.doubts(star) if isinstance(edges, LungEdges) else ()
