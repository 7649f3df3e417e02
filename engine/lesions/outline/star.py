"""A closed surface with one point on each of many rays from a centre, fitted to scores of edges.

The rays are those of an ellipsoid, and a position on a ray is a multiple of that ellipsoid's
radius. A ray that shows no edge, as into the chest wall, follows the ellipsoid and its neighbours.
"""

from dataclasses import dataclass, replace
from functools import cache
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from lesionlens.engine.imaging.geometry import Floats, Grid
from lesionlens.engine.imaging.volume import Mask, Volume
from lesionlens.engine.lesions.shapes import filled

Profiles: TypeAlias = NDArray[np.floating]
"""(ray, step): a value at each of `STEPS` on each ray."""


def _spiral(count: int) -> Floats:
    """Unit vectors spread evenly over the sphere."""
    number = np.arange(count) + 0.5
    z, turn = 1 - 2 * number / count, np.pi * (1 + np.sqrt(5)) * number
    return np.column_stack([np.sqrt(1 - z**2) * np.cos(turn), np.sqrt(1 - z**2) * np.sin(turn), z])


DIRECTIONS = _spiral(400)
STEP = 1 / 24
STEPS = (np.arange(48) + 0.5) * STEP

_COUPLING = 1.5
"""How much a ray heeds its neighbours."""
_ROUGHNESS = 0.15
"""By how much of the radius neighbours commonly differ."""
_STUMP = 0.08
"""How far a ray may reach past its neighbours, as a share of the radius."""
_PASSES = 5
_LATITUDES = 32
_GROWTH = 0.2
"""The share by which the slider's ends lengthen or shorten the radii."""


@dataclass(frozen=True, eq=False)
class Ellipsoid:
    centre_mm: Floats
    axes_mm: Floats
    """(3, 3), symmetric: it takes a unit vector to the surface."""

    @property
    def rays_mm(self) -> Floats:
        return DIRECTIONS @ self.axes_mm

    @property
    def step_mm(self) -> float:
        """The mean distance between steps."""
        return float(np.linalg.norm(self.rays_mm, axis=1).mean()) * STEP

    def profiles(self, image: Volume) -> Profiles:
        return along_rays(image, self.centre_mm, self.rays_mm, STEPS)

    def smoothed(self, profiles: Profiles, sigma_mm: float) -> Profiles:
        """Averaged along each ray, and with the rays next to it."""
        across = _nearness(0.12) @ profiles
        sigma = max(sigma_mm / self.step_mm, 0.3)
        smooth: Profiles = ndimage.gaussian_filter1d(across, sigma, axis=1)
        return smooth


@dataclass(frozen=True, eq=False)
class Star:
    frame: Ellipsoid
    radii: Floats
    """One for each ray, as a multiple of the frame's own."""

    @classmethod
    def fitted(cls, frame: Ellipsoid, scores: Profiles) -> Self:
        """`scores` are log odds that the edge is at each step. Rays pass on their beliefs."""
        alike = np.exp(-np.abs(STEPS[:, None] - STEPS) / _ROUGHNESS) + 0.01
        belief = _softmax(scores)
        for _ in range(_PASSES - 1):
            belief = _softmax(scores + _COUPLING * _neighbours() @ np.log(belief @ alike))
        return cls(frame, belief @ STEPS)

    @property
    def surface_mm(self) -> Floats:
        return self.frame.centre_mm + self.frame.rays_mm * self.radii[:, None]

    @property
    def volume_ml(self) -> float:
        ellipsoid_ml = 4 / 3 * np.pi * np.linalg.det(self.frame.axes_mm) / 1000
        return float(ellipsoid_ml * np.mean(self.radii**3))

    def moments(self) -> tuple[Floats, Floats]:
        """The centroid, and the squared axes of the ellipsoid that has the same inertia."""
        spokes_mm = self.surface_mm - self.frame.centre_mm
        shares = self.radii**3 / np.sum(self.radii**3)
        shift_mm = 3 / 4 * shares @ spokes_mm
        covariance = 3 / 5 * (spokes_mm.T * shares) @ spokes_mm - np.outer(shift_mm, shift_mm)
        return self.frame.centre_mm + shift_mm, 5 * covariance

    def pruned(self) -> Self:
        """Without the stumps of vessels: no ray reaches far past most of those around it."""
        usual = np.median(self.radii[_nearest(24)], axis=1)
        return replace(self, radii=np.minimum(self.radii, usual + _STUMP))

    def grown(self, grow: float) -> Self:
        return replace(self, radii=self.radii * growth_factor(grow))

    def mask(self, grid: Grid) -> Mask:
        """The voxels inside, in one piece and without holes. It may be empty."""
        window = grid.cropped(grid.box_around(self.surface_mm, 1.0))
        inverse = np.linalg.inv(self.frame.axes_mm)
        across, down, along = (window.steps_mm @ inverse).astype(np.float32)[..., None, None]
        first = ((window.origin_mm - self.frame.centre_mm) @ inverse)[:, None, None]
        rows, columns = np.indices(window.shape[1:], sparse=True)
        plane = (first + down * rows + along * columns).astype(np.float32)
        chart = ndimage.zoom((_chart() @ self.radii).reshape(_LATITUDES + 1, -1), 4, order=1)
        inside = np.zeros(window.shape, dtype=bool)
        for number in range(len(inside)):
            x, y, z = plane + number * across
            flat = x * x + y * y
            latitude = np.arctan2(np.sqrt(flat), z) * ((chart.shape[0] - 1) / np.pi)
            longitude = (np.arctan2(y, x) + np.pi) * ((chart.shape[1] - 1) / (2 * np.pi))
            radii = chart[np.rint(latitude).astype(int), np.rint(longitude).astype(int)]
            inside[number] = flat + z * z <= radii**2
        if not inside.any():
            return Mask(inside, window)
        parts, _ = ndimage.label(inside)
        return Mask(filled(parts == np.bincount(parts[inside]).argmax()), window).trimmed()


def growth_factor(grow: float) -> float:
    return 1 + _GROWTH * grow


def along_rays(image: Volume, start_mm: Floats, rays_mm: Floats, steps: Floats) -> Profiles:
    """Past the image its outermost values go on, so that its border is no edge."""
    start = image.grid.to_index(start_mm)
    rays = image.grid.to_index(start_mm + rays_mm) - start
    indices = start[:, None, None] + rays.T[:, :, None] * steps
    values: Profiles = ndimage.map_coordinates(image.data, indices, order=1, mode="nearest")
    return values


def rise(outside: Profiles) -> Profiles:
    """How much a measure of being outside, from 0 to 1, rises around each step."""
    slope = ndimage.correlate1d(outside, (-0.5, -0.5, 0, 0.5, 0.5), axis=1, mode="nearest")
    rising: Profiles = np.maximum(slope, 0)
    return rising


def taken_in(outside: Profiles) -> Profiles:
    """How much of what is outside an edge at each step would enclose."""
    return np.cumsum(outside, axis=1) * STEP


def near_radius(radius: float, spread: float) -> Floats:
    """Scores that favour one radius, give or take a share of it."""
    scores: Floats = -0.5 * (np.log(STEPS / radius) / spread) ** 2
    return scores


def root(squared: Floats) -> Floats:
    """The square root of a symmetric matrix."""
    values, vectors = np.linalg.eigh(squared)
    return np.asarray((vectors * np.sqrt(np.maximum(values, 1e-2))) @ vectors.T)


def _softmax(scores: Profiles) -> Floats:
    odds = np.exp(np.maximum(scores - scores.max(axis=1, keepdims=True), -30))
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))


def _weights(directions: Floats, angle: float) -> Floats:
    """For each direction, weights of the rays within about that angle of it."""
    weights = np.exp(np.maximum((directions @ DIRECTIONS.T - 1) / angle**2, -30))
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


@cache
def _nearness(angle: float) -> Floats:
    return _weights(DIRECTIONS, angle)


@cache
def _nearest(count: int) -> NDArray[np.intp]:
    return np.argsort(-DIRECTIONS @ DIRECTIONS.T, axis=1)[:, :count]


@cache
def _neighbours() -> Floats:
    others = _nearness(0.17) * (1 - np.eye(len(DIRECTIONS)))
    return np.asarray(others / others.sum(axis=1, keepdims=True))


@cache
def _chart() -> Floats:
    """Weights that spread the rays' radii over a table by latitude and longitude."""
    latitude = np.linspace(0, np.pi, _LATITUDES + 1)[:, None]
    longitude = np.linspace(-np.pi, np.pi, 2 * _LATITUDES + 1)
    x, y = np.sin(latitude) * np.cos(longitude), np.sin(latitude) * np.sin(longitude)
    z = np.broadcast_to(np.cos(latitude), x.shape)
    return _weights(np.stack([x, y, z], axis=-1).reshape(-1, 3), 0.1)
