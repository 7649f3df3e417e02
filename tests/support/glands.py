"""Generated images and glands, and ways to store them otherwise."""

from dataclasses import replace

import numpy as np

from lesionlens.engine.imaging.geometry import Grid
from lesionlens.engine.imaging.volume import Mask, Volume

GRID = Grid((40, 100, 100), (3, 2, 2), (-99, -99, -60))


def ellipsoid(centre_mm, radii_mm, grid=GRID):
    positions_mm = grid.to_patient(np.moveaxis(np.indices(grid.shape), 0, -1))
    return Mask(np.linalg.norm((positions_mm - centre_mm) / radii_mm, axis=-1) <= 1, grid)


def showing(mask):
    return Volume(np.float32(100 + 400 * mask.data), mask.grid)


def restacked(image, order, flips):
    """The same image with its array's axes in another order, and some of them reversed."""
    data = np.flip(image.data.transpose(order), tuple(np.flatnonzero(flips)))
    steps_mm = image.grid.steps_mm[list(order)]
    origin_mm = image.grid.origin_mm + (np.array(flips) * (np.array(data.shape) - 1)) @ steps_mm
    steps_mm = np.where(np.array(flips)[:, None], -steps_mm, steps_mm)
    return replace(image, data=data, grid=Grid.from_steps(data.shape, origin_mm, steps_mm))


def dice(first, second):
    shared_ml = Mask(first.data & second.resampled(first.grid).data, first.grid).volume_ml
    return 2 * shared_ml / (first.volume_ml + second.volume_ml)
