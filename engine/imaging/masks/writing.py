"""Masks to NIfTI or NRRD."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from lesionlens.engine.imaging.files.formats import write_array
from lesionlens.engine.imaging.geometry import Grid
from lesionlens.engine.imaging.volume import Mask
from lesionlens.engine.outputs import Output


def write_mask(mask: Mask, path: Path, grid: Grid | None = None) -> None:
    """Write 1 inside and 0 outside, on `grid` or else on the mask's own."""
    write_labels([mask], path, grid or mask.grid)


def write_labels(masks: Sequence[Mask], path: Path, grid: Grid) -> None:
    """Write the masks as labels 1, 2, ... on `grid`. Where they overlap, the earlier one wins."""
    labels = np.zeros(grid.shape, dtype=np.min_scalar_type(len(masks)))
    for label, mask in reversed(list(enumerate(masks, 1))):
        box = grid.box_around(mask.grid.corners_mm)
        labels[box][mask.resampled(grid.cropped(box)).data] = label
    write_array(labels, grid, path, Output.MASK.signature)
