"""Channels whose values are the ranks that they typically had in the training cohort's volumes.

Unlike a rank within the study's own volume, that owes nothing to the field of view.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from lesionlens.engine.imaging.geometry import Grid, Point
from lesionlens.engine.imaging.volume import Volume
from lesionlens.engine.models.classifier.patches.planes import plane_at_voxel
from lesionlens.engine.models.classifier.recipe import Channel


def typical_ranks(
    volume: Volume, channel: Channel, point_mm: Point, size_px: int, unit: float
) -> Volume:
    """One slice of an upright volume. `unit` is its value where the channel's table has 1."""
    assert channel.ranks and channel.pixel_mm
    plane = plane_at_voxel(volume.grid, point_mm, channel.pixel_mm, size_px)
    ranks = np.interp(_sampled(volume, plane) / unit, *np.transpose(channel.ranks.knots))
    return Volume(ranks.astype(np.float32), plane)


def _sampled(volume: Volume, plane: Grid) -> NDArray[np.float32]:
    """Zero outside the volume and in its background.

    Background is never mixed into tissue: at the gland's edge that would make a rim of low ADC.
    """
    near = volume.cropped(volume.grid.box_around(plane.corners_mm, 2 * plane.spacing_mm[1]))
    if not near.data.size:
        return np.zeros(plane.shape, np.float32)
    # A coarse pixel is the mean of the fine ones in it.
    shrinking = plane.spacing_mm[1] / np.array(near.grid.spacing_mm[1:])
    sigma_px = np.sqrt((shrinking**2 - 1).clip(min=0) / 12)

    def on_plane(data: NDArray[np.float32]) -> NDArray[np.float32]:
        smooth = ndimage.gaussian_filter(data, sigma_px, axes=(1, 2))
        return Volume(smooth, near.grid).resampled(plane).data

    data = np.nan_to_num(near.data, posinf=0).clip(min=0)
    tissue = on_plane((data > 0).astype(np.float32))
    return np.where(tissue >= 0.5, on_plane(data) / tissue.clip(min=0.5), np.float32(0))
