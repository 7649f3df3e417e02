"""Channels whose values are the ranks that they typically had in the training cohort's volumes.

Unlike a rank within the study's own volume, that owes nothing to the field of view.
"""

import numpy as np
from scipy import ndimage

from lesionlens.engine.imaging.geometry import Floats, Grid, Point
from lesionlens.engine.imaging.volume import Volume
from lesionlens.engine.models.classifier.patches.planes import plane_at_voxel
from lesionlens.engine.models.classifier.recipe import Channel


def typical_ranks(
    volume: Volume, channel: Channel, point_mm: Point, size_px: int, unit: float
) -> Volume:
    """One slice of an upright volume. `unit` is its value where the channel's table has 1."""
    assert channel.ranks and channel.pixel_mm
    plane = plane_at_voxel(volume.grid, point_mm, channel.pixel_mm, size_px)
    values, ranks = np.transpose(channel.ranks.knots)
    sampled = _sampled(volume, plane, highest=values[-1] * unit)
    return Volume(np.interp(sampled / unit, values, ranks).astype(np.float32), plane)


def _sampled(volume: Volume, plane: Grid, highest: float) -> Floats:
    """From 0 to about `highest`; 0 outside the volume and in its background.

    Background is never mixed into tissue: at the gland's edge that would make a rim of low ADC.
    The interpolation is cubic, since a network takes a blurred patch for more suspicious.
    """
    grid = volume.grid
    k = round(grid.to_index(plane.origin_mm)[0])
    _, rows, columns = grid.box_around(plane.corners_mm, 2 * plane.spacing_mm[1])
    if not 0 <= k < grid.shape[0] or not volume.data[k, rows, columns].size:
        return np.zeros(plane.shape)
    matrix, offset = plane.index_map(grid)
    steps, first = matrix.diagonal()[1:], offset[1:] - (rows.start, columns.start)

    def on_plane(data: Floats) -> Floats:
        # A coarse pixel is the mean of the fine ones in it.
        smooth = ndimage.gaussian_filter(data, np.sqrt((steps**2 - 1).clip(min=0) / 12))
        values: Floats = ndimage.affine_transform(
            smooth, np.diag(steps), first, plane.shape[1:], order=3, mode="grid-constant"
        )
        return values[None]

    data = np.nan_to_num(volume.data[k, rows, columns]).clip(0, highest).astype(np.float64)
    tissue = on_plane((data > 0).astype(np.float64))
    return np.where(tissue >= 0.5, on_plane(data) / tissue.clip(min=0.5), 0)
