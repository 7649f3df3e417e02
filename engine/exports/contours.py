"""A mask as polygons in an image's own slices, which enclose the volume that it has."""

import itertools
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from skimage.measure import find_contours

from lesionlens.engine.imaging import Floats, Grid, Mask
from lesionlens.engine.lesions.shapes import same_voxels


def on_voxels_of(mask: Mask, image: Grid) -> Mask:
    """On a part of the image's grid, and without what lies beyond that.

    Other voxels than its own are taken by how much of each it fills, until they hold its volume.
    Going by their centres could double a small lesion, or lose it between two slices.
    """
    mask = mask.trimmed()
    grid = image.cropped(image.box_around(mask.grid.corners_mm))
    if same_voxels(mask.grid, image) or 0 in grid.shape:
        return mask.resampled(grid)
    # Each of its voxels is split until the parts are smaller than the image's, and dealt out.
    parts = np.ceil(2 * np.array(mask.grid.spacing_mm) / min(image.spacing_mm)).astype(int)
    parts = np.minimum(parts, max(round((2e6 / mask.data.sum()) ** (1 / 3)), 2))
    shares, own = np.zeros(grid.shape), np.argwhere(mask.data)
    matrix, start = mask.grid.index_map(grid)
    for offset in itertools.product(*((np.arange(n) + 0.5) / n - 0.5 for n in parts)):
        index = np.rint((own + offset) @ matrix.T + start).astype(int)
        np.add.at(shares, tuple(index[np.all((index >= 0) & (index < grid.shape), axis=1)].T), 1)
    held_ml = shares.sum() / parts.prod() * mask.grid.voxel_ml
    count = max(round(held_ml / grid.voxel_ml), int(shares.any()))
    # Among voxels that are filled alike, as in a slice that it half fills, the central ones lead.
    shares += ndimage.gaussian_filter(shares, 2 / np.array(grid.spacing_mm), mode="constant") / 2
    data = np.zeros(grid.shape, dtype=bool)
    data.flat[np.argsort(-shares, axis=None, kind="stable")[:count]] = True
    return Mask(data, grid)


def polygons(plane: NDArray[np.bool_]) -> Iterator[Floats]:
    """One for each part, as (row, column) along the pixels' sides.

    So its area is the pixels', and no centre lies on it. A hole is joined to the outside by a
    channel of no width, DICOM's keyhole, which a reader needs no rule of nesting to understand.
    """
    labels, _ = ndimage.label(plane)
    for number, box in enumerate(ndimage.find_objects(labels), start=1):
        contours = find_contours(np.pad(labels[box] == number, 1), 0.5)
        # From the top down: the outside comes first, and above each hole lies a ring joined to it.
        ring, *holes = sorted(map(_corners, contours), key=lambda each: each[:, 0].min())
        for hole in holes:
            hole = np.roll(hole, -hole[:, 0].argmin(), axis=0)
            above = np.flatnonzero((ring[:, 1] == hole[0, 1]) & (ring[:, 0] < hole[0, 0]))
            door = above[ring[above, 0].argmax()]
            ring = np.concatenate([ring[: door + 1], hole, hole[:1], ring[door:]])
        steps = np.sign(ring - np.roll(ring, 1, axis=0))
        turns = np.any(steps != np.roll(steps, -1, axis=0), axis=1)
        yield ring[turns] + (box[0].start - 1, box[1].start - 1)


def _corners(middles: Floats) -> Floats:
    """The pixels' corners that lie between the middles of their sides, along a closed contour."""
    start, end = middles[:-1], middles[1:]
    corners: Floats = np.where(start % 1, start, np.where(end % 1, end, (start + end) / 2))
    return corners
