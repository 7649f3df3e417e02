"""The phases of a contrast run, once they are loaded."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from lesionlens.engine.doubts import Doubt
from lesionlens.engine.imaging.exam import Alignment
from lesionlens.engine.imaging.geometry import Grid
from lesionlens.engine.imaging.study import Run
from lesionlens.engine.imaging.volume import Volume


@dataclass(frozen=True, eq=False)
class Phases:
    """Phases are counted from 0 here, and from 1 in what a user reads."""

    data: NDArray[np.float32]
    """(phase, slice, row, column), in order of time. NaN where a phase has no image."""
    grid: Grid
    refs: Run
    times_s: tuple[float, ...] | None = None
    """Since the first; None if the headers do not tell."""
    notes: tuple[Doubt, ...] = ()
    alignment: Alignment | None = None
    """What lays them all onto the T2; None until they are registered."""
    moved_mm: tuple[float, ...] = ()
    """How far each was moved back onto the first; empty until they are registered."""

    def __len__(self) -> int:
        return len(self.data)

    def aligned(self) -> Phases:
        """The same voxels, where registration puts them."""
        if self.alignment and self.alignment.accepted:
            return replace(self, grid=self.grid.moved(self.alignment.rigid))
        return self

    def volume(self, number: int) -> Volume:
        label = f"Contrast {number + 1} of {len(self)}"
        return Volume(self.data[number], self.grid, label=label, notes=self.notes)

    def mean_of_first(self, count: int) -> Volume:
        return Volume(self.data[:count].mean(axis=0), self.grid)

    def subtraction(self, number: int, baseline: Volume) -> Volume:
        label = f"Subtraction {number + 1} of {len(self)}"
        return replace(self.volume(number), data=self.data[number] - baseline.data, label=label)
