"""The gland's size and typical values, and how far something lies from it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lesionlens.engine.anatomy.axes import reordered
from lesionlens.engine.anatomy.per_exam import per_exam
from lesionlens.engine.doubts import Code, Doubt
from lesionlens.engine.errors import InputError
from lesionlens.engine.imaging.exam import Exam
from lesionlens.engine.imaging.geometry import Floats, Grid, Point, as_point
from lesionlens.engine.imaging.roles import MRI_ROLES, Role
from lesionlens.engine.imaging.volume import Mask, Volume

# scipy is imported where it is used, since the window imports this module as it starts.

EXTENSION_MM = 5.0
"""How far beyond the outline is still the gland's: for tumour that extends, and for its error."""
_MARGIN_MM = 9.0
_STEP_MM = 1.0
_THINNEST_MM = 2.0


@dataclass(frozen=True)
class GlandSize:
    volume_ml: float
    """Of the outline, and not of an ellipsoid."""
    diameters_mm: Point
    """Transverse, front to back, and head to foot, along the T2's own axes."""


@dataclass(frozen=True, eq=False)
class GlandFrame:
    """The gland and its surroundings on millimetre voxels that lie in the T2's axial slices.

    Indices grow toward the head, the back and the patient's left.
    """

    grid: Grid
    inside: NDArray[np.bool_]
    outside_mm: Floats
    """Each voxel's distance from the gland; 0 within it."""
    nearest: NDArray[np.int32]
    """(3, ...): the index of the gland's voxel that is nearest to each."""

    def sampled(self, image: Volume) -> NDArray[np.float32]:
        """NaN beyond the image. A finer one is averaged, lest its noise be picked out."""
        from scipy import ndimage

        image = image.cropped(image.grid.box_around(self.grid.corners_mm))
        if not image.data.size:
            return np.full(self.grid.shape, np.nan, np.float32)
        sigma = np.where(np.array(image.grid.spacing_mm) < 0.9 * _STEP_MM, _STEP_MM / 2, 0)
        data = ndimage.gaussian_filter(image.data, sigma / image.grid.spacing_mm, truncate=2)
        return Volume(data, image.grid).resampled(self.grid, outside=np.nan).data

    def voxels_at(self, positions_mm: ArrayLike) -> tuple[NDArray[np.intp], ...]:
        """The indices of the voxels that are nearest to some (n, 3) positions."""
        index = np.rint(self.grid.to_index(positions_mm).reshape(-1, 3)).astype(np.intp)
        return tuple(np.clip(index, 0, np.array(self.grid.shape) - 1).T)

    def distances_mm(self, positions_mm: ArrayLike) -> Floats:
        """From the gland, to within a voxel, for some (n, 3) positions."""
        voxels = self.voxels_at(positions_mm)
        nearest = np.column_stack([along[voxels] for along in self.nearest])
        apart = np.maximum(np.abs(self.grid.to_index(positions_mm) - nearest) - 0.5, 0)
        distances: Floats = np.linalg.norm(apart * self.grid.spacing_mm, axis=1)
        return distances


def require_gland(exam: Exam) -> Mask:
    """The gland, or an error that says why there is none."""
    if exam.gland is not None:
        return exam.gland
    if exam.kind != "prostate":
        raise InputError("This is no prostate MRI, so it has no gland to outline.")
    exam.volume(Role.T2)
    raise InputError(" ".join(exam.gland_doubts) or "The gland has not been outlined yet.")


@per_exam
def gland_size(exam: Exam) -> GlandSize:
    gland = require_gland(exam).trimmed()
    gland = gland.resampled(reordered(gland.grid))
    length = gland.grid.shape[0] * gland.grid.spacing_mm[0]
    # Within one slice, since a gland that leans would seem deeper over all of them.
    depth = gland.data.any(axis=2).sum(axis=1).max() * gland.grid.spacing_mm[1]
    width = gland.data.any(axis=1).sum(axis=1).max() * gland.grid.spacing_mm[2]
    return GlandSize(gland.volume_ml, as_point((width, depth, length)))


@per_exam
def gland_medians(exam: Exam) -> Mapping[Role, float]:
    """On each of T2, DWI and ADC that covers it, without blank voxels. Empty without a gland."""
    medians: dict[Role, float] = {}
    if exam.gland is None:
        return medians
    for role in (role for role in MRI_ROLES if role in exam.volumes):
        image = exam.aligned(role)
        image = image.cropped(image.grid.box_around(exam.gland.grid.corners_mm))
        values = image.data[exam.gland.resampled(image.grid).data]
        if (values := values[values > 0]).size:
            medians[role] = float(np.median(values))
    return medians


@per_exam
def frame_of(exam: Exam) -> GlandFrame:
    from scipy import ndimage

    gland = require_gland(exam)
    own = reordered(gland.grid)
    slice_mm = own.spacing_mm[0] * np.ceil(_THINNEST_MM / own.spacing_mm[0])
    spacing_mm = np.array([slice_mm, _STEP_MM, _STEP_MM])
    margin = np.ceil(_MARGIN_MM / spacing_mm)
    shape = np.ceil(np.multiply(own.shape, own.spacing_mm) / spacing_mm - 1e-3) + 2 * margin
    steps_mm = np.array(own.axes) * spacing_mm[:, None]
    grid = Grid.from_steps(shape.tolist(), own.centre_mm - (shape - 1) / 2 @ steps_mm, steps_mm)
    inside = gland.resampled(grid).data
    if not inside.any():  # a drawing that has only begun
        inside[grid.voxel_at(gland.centroid_mm)] = True
    outside_mm, nearest = ndimage.distance_transform_edt(~inside, spacing_mm, return_indices=True)
    return GlandFrame(grid, inside, outside_mm, nearest)


def distance_from_gland_mm(exam: Exam, point_mm: Point) -> float:
    """0 within it."""
    return float(frame_of(exam).distances_mm(point_mm)[0])


def why_outside(exam: Exam, point_mm: Point) -> Doubt | None:
    """None for a point within `EXTENSION_MM` of the gland, or if there is no gland to judge by."""
    if exam.gland is None or (away_mm := distance_from_gland_mm(exam, point_mm)) <= EXTENSION_MM:
        return None
    return Doubt(
        Code.OUTSIDE_GLAND,
        f"This point lies {np.ceil(away_mm):.0f} mm outside the prostate's outline, and "
        f"{EXTENSION_MM:g} mm are allowed for extension. If the outline is wrong, correct it.",
    )
