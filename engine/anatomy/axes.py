"""An image's voxels in a known order, however its array is stored."""

import itertools
from collections.abc import Sequence

import numpy as np

from lesionlens.engine.imaging.geometry import AXIAL, Grid, Point


def reordered(grid: Grid, directions: Sequence[Point] = AXIAL) -> Grid:
    """The same voxels, with each index growing as nearly as it can in one of the directions."""
    cosines = np.array(directions) @ np.array(grid.axes).T
    orders = (list(order) for order in itertools.permutations(range(3)))
    order = max(orders, key=lambda each: np.abs(cosines[range(3), each]).sum())
    steps_mm = grid.steps_mm[order] * np.sign(cosines[range(3), order])[:, None]
    shape = np.take(grid.shape, order)
    return Grid.from_steps(shape.tolist(), grid.centre_mm - (shape - 1) / 2 @ steps_mm, steps_mm)
