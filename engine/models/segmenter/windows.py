"""Where a segmenter looks: windows that lie along the image's own axes."""

import itertools
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from lesionlens.engine.anatomy.axes import reordered
from lesionlens.engine.imaging.geometry import Floats, Grid
from lesionlens.engine.imaging.volume import Mask
from lesionlens.engine.models.segmenter.card import SegmenterCard

_CLEARANCE_MM = 3.0
"""A region that comes closer to a window's side may go on beyond it."""
_CONTEXT_MM = 10.0
_SCOUT_ZOOM = 1.5
_MOST_SCOUTS = 7


@dataclass(frozen=True)
class Windows:
    image: Grid
    """The image's voxels, with axes in the network's order and directions."""
    shape: tuple[int, int, int]
    spacing_mm: Floats

    @classmethod
    def over(cls, grid: Grid, card: SegmenterCard) -> "Windows":
        return cls(reordered(grid, card.directions), card.window, np.array(card.spacing_mm))

    def central(self) -> Grid:
        return self._at(self.image.to_index(self.image.centre_mm), 1.0)

    def scouts(self) -> list[Grid]:
        """Coarser windows that overlap, from the middle of the image outward."""
        width = _SCOUT_ZOOM * self._width()
        middle = (np.array(self.image.shape) - 1) / 2
        steps = np.ceil(np.maximum(self.image.shape - width, 0) / width).astype(int)
        places = np.array(list(itertools.product(*(range(-n, n + 1) for n in steps)))) * width / 2
        # A patient lies in the middle of the table, so sideways comes last.
        away = np.linalg.norm(places @ self.image.steps_mm * (4, 1, 1), axis=1)
        nearest = away.argsort(kind="stable")
        return [self._at(middle + place, _SCOUT_ZOOM) for place in places[nearest[:_MOST_SCOUTS]]]

    def around(self, region: Mask) -> Grid:
        """Centred on a region, and coarser than the network's own spacing if it needs the room."""
        low, high = self._bounds(region)
        room = high - low + 2 * _CONTEXT_MM / np.array(self.image.spacing_mm)
        zoom = np.maximum(np.minimum(room, self.image.shape) / self._width(), 1)
        alike = self.spacing_mm[:, None] == self.spacing_mm  # square pixels stay square
        return self._at((low + high) / 2, (alike * zoom).max(axis=1))

    def holds(self, window: Grid, region: Mask) -> bool:
        """Whether the region stays clear of each side at which the image goes on."""
        low, high = self._bounds(region)
        clearance = _CLEARANCE_MM / np.array(self.image.spacing_mm)
        sides = self.image.to_index(window.corners_mm)
        first, last = sides.min(axis=0), sides.max(axis=0)
        open_low, open_high = first > 0, last < np.array(self.image.shape) - 1
        return not np.any(
            open_low & (low < first + clearance) | open_high & (high > last - clearance)
        )

    def _width(self) -> Floats:
        """Of a window at the network's own spacing, in the image's voxels."""
        return self.shape * self.spacing_mm / self.image.spacing_mm

    def _bounds(self, region: Mask) -> tuple[Floats, Floats]:
        corners = self.image.to_index(region.trimmed().grid.corners_mm)
        return corners.min(axis=0), corners.max(axis=0)

    def _at(self, centre: Floats, zoom: ArrayLike) -> Grid:
        """It keeps within the image where it can, and its slices on the image's own."""
        step = np.multiply(zoom, self.spacing_mm) / self.image.spacing_mm
        middle = (np.array(self.image.shape) - 1) / 2
        slack = np.maximum(self.image.shape - step * self.shape, 0) / 2
        centre = np.clip(centre, middle - slack, middle + slack)
        first = np.floor(centre - step * (np.array(self.shape) - 1) / 2 + 0.501)
        steps_mm = self.image.steps_mm * step[:, None]
        return Grid.from_steps(self.shape, self.image.to_patient(first), steps_mm)
