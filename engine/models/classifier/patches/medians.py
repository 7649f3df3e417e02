"""A region's typical value in an image."""

import numpy as np

from lesionlens.engine.imaging.volume import Mask, Volume

_LEAST_SHARE = 0.5


def median_in(volume: Volume, region: Mask) -> float | None:
    """Of the values above zero. None if the image shows less than half of the region."""
    near = volume.cropped(volume.grid.box_around(region.grid.corners_mm))
    values = near.data[region.resampled(near.grid).data]
    values = values[np.isfinite(values) & (values > 0)]
    is_shown = values.size * near.grid.voxel_ml > _LEAST_SHARE * region.volume_ml
    return float(np.median(values)) if is_shown else None
