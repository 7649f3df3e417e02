"""A mask's edge in one plane, as a path along the faces of its voxels."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray
from PySide6.QtGui import QPainterPath

from lesionlens.engine.imaging import Grid, Mask
from lesionlens.viewer.panes.projection import Plane
from lesionlens.viewer.panes.sections import cut_mask

_MOST_PLANES = 256


@dataclass(frozen=True)
class Outline:
    """In the (column, row) of `grid`, so that zooming can reuse it."""

    path: QPainterPath
    grid: Grid


_kept: WeakKeyDictionary[Mask, dict[Plane, Outline | None]] = WeakKeyDictionary()


def outline_of(mask: Mask, plane: Plane) -> Outline | None:
    """Kept for as long as the mask lives, since readers scroll to and fro."""
    outlines = _kept.setdefault(mask, {})
    if plane not in outlines:
        if len(outlines) >= _MOST_PLANES:
            outlines.clear()
        section = cut_mask(mask, plane)
        outlines[plane] = Outline(_traced(section.data[0]), section.grid) if section else None
    return outlines[plane]


def _traced(inside: NDArray[np.bool_]) -> QPainterPath:
    """Closed lines around the true pixels and their holes.

    Along any row or column, edges join the first corner to the second, the third to the fourth.
    """
    rows, columns = _corners(inside)
    pairs = np.argsort(columns, kind="stable").reshape(-1, 2)
    above_or_below = np.empty_like(rows)
    above_or_below[pairs] = pairs[:, ::-1]
    x, y, partners = (columns - 0.5).tolist(), (rows - 0.5).tolist(), above_or_below.tolist()

    path, visited = QPainterPath(), [False] * len(x)
    for corner in range(len(x)):
        if not visited[corner]:
            path.moveTo(x[corner], y[corner])
        while not visited[corner]:
            beside = corner ^ 1
            visited[corner] = visited[beside] = True
            corner = partners[beside]
            path.lineTo(x[beside], y[beside])
            path.lineTo(x[corner], y[corner])
    return path


def _corners(inside: NDArray[np.bool_]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Where the edge turns, row by row, each named by the pixel to its lower right.

    Where two pixels touch at a point it turns twice, and the corner is listed twice.
    """
    padded = np.zeros((inside.shape[0] + 2, inside.shape[1] + 2), dtype=np.int8)
    padded[1:-1, 1:-1] = inside
    across = padded[:, 1:] - padded[:, :-1]
    turns = np.abs(across[1:] - across[:-1])
    rows, columns = turns.nonzero()
    counts = turns[rows, columns]
    return rows.repeat(counts), columns.repeat(counts)
