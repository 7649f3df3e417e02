"""Axial planes through volumes and outlines, however their arrays are stored."""

from dataclasses import replace
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from lesionlens.engine.imaging.geometry import Grid, Point, as_point
from lesionlens.engine.imaging.volume import Mask, Volume

_Image = TypeVar("_Image", Volume, Mask)
_SLAB_MM = 1000.0


def upright(image: _Image) -> _Image:
    """The same voxels, uncopied, indexed toward the head, the back and the patient's left."""
    axes = np.array(image.grid.axes)[:, ::-1]
    across = int(np.abs(axes[:, 0]).argmax())
    down, along = sorted({0, 1, 2} - {across}, key=lambda axis: -abs(axes[axis, 1]))
    order = [across, down, along]
    backward = axes[order, [0, 1, 2]] < 0
    data = np.flip(image.data.transpose(order), tuple(np.flatnonzero(backward)))
    steps_mm = image.grid.steps_mm[order]
    origin_mm = image.grid.origin_mm + (backward * (np.array(data.shape) - 1)) @ steps_mm
    grid = Grid.from_steps(data.shape, origin_mm, np.where(backward[:, None], -steps_mm, steps_mm))
    return replace(image, data=data, grid=grid)


def largest_section(mask: Mask) -> Mask:
    """The outline's largest axial section; of several as large, the middle one."""
    mask = upright(mask)
    areas = np.count_nonzero(mask.data, axis=(1, 2))
    largest = np.flatnonzero(areas == areas.max())
    k = int(largest[len(largest) // 2])
    box = (slice(k, k + 1), slice(0, mask.grid.shape[1]), slice(0, mask.grid.shape[2]))
    return Mask(mask.data[box], mask.grid.cropped(box)).trimmed()


def projected(section: Mask, plane: Grid) -> Mask:
    """A section on a nearby plane, which need not pass through the section's own slice."""
    slab = replace(section.grid, spacing_mm=(_SLAB_MM, *section.grid.spacing_mm[1:]))
    return Mask(section.data, slab).resampled(plane)


def square_plane(like: Grid, centre_mm: ArrayLike, pixel_mm: float, size_px: int) -> Grid:
    """One square slice around a point, lying in the nearest slice of an upright grid."""
    index = like.to_index(centre_mm)
    index[0] = np.floor(index[0] + 0.5)
    spacing_mm: Point = (like.spacing_mm[0], pixel_mm, pixel_mm)
    half_mm = (size_px - 1) / 2 * pixel_mm
    origin_mm = like.to_patient(index) - half_mm * np.add(like.axes[1], like.axes[2])
    return Grid((1, size_px, size_px), spacing_mm, as_point(origin_mm), like.axes)


def plane_at_voxel(like: Grid, point_mm: ArrayLike, pixel_mm: float, size_px: int) -> Grid:
    """One square slice around the nearest voxel of an upright grid, as PROSTATEx's were cut.

    Its rows reach one further back than forward, and its columns the other way.
    """
    voxel_mm = like.to_patient(np.floor(like.to_index(point_mm) + 0.5))
    reach_mm = pixel_mm * np.array([0, (size_px - 1) // 2, size_px // 2])
    origin_mm = as_point(voxel_mm - reach_mm @ like.axes)
    spacing_mm: Point = (like.spacing_mm[0], pixel_mm, pixel_mm)
    return Grid((1, size_px, size_px), spacing_mm, origin_mm, like.axes)
