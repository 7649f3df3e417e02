"""A regular grid for slices as they were acquired: from their positions, and nothing else."""

from collections.abc import Sequence

import numpy as np

from lesionlens.engine.doubts import Code, Doubt
from lesionlens.engine.imaging.dicom.slices import Slice
from lesionlens.engine.imaging.geometry import AXIAL, Floats, Grid

WIDEST_BRIDGED_GAP_MM = 20.0
"""Slices further apart than this have blank ones between them, not interpolated ones."""


def axes_of(piece: Slice) -> Floats:
    """(3, 3): the unit vectors along which the slice, row and column index grow."""
    if not piece.orientation:
        return np.array(AXIAL)
    along, down = np.reshape(piece.orientation, (2, 3))
    along = along / np.linalg.norm(along)
    down = down - along * (down @ along)
    down = down / np.linalg.norm(down)
    return np.array([np.cross(along, down), down, along])


def positions_of(slices: Sequence[Slice]) -> Floats:
    return np.array([piece.frame.position_mm for piece in slices])


def grid_for(slices: Sequence[Slice]) -> tuple[Grid, list[Doubt]]:
    """The grid on which each slice, given in order of depth, has a place; and what to tell of it.

    Missing and unevenly spaced slices leave places empty. A tilted gantry widens the grid, so
    that each slice can be shifted within its plane.
    """
    first, axes = slices[0], axes_of(slices[0])
    spacing_mm = np.array(first.spacing_mm or (1.0, 1.0))
    offsets_mm = (positions_of(slices) - first.frame.position_mm) @ axes.T
    depths_mm = offsets_mm[:, 0]
    step_mm = _step_mm(depths_mm) if len(slices) > 1 else first.thickness_mm or 1.0
    places = np.rint(offsets_mm / (step_mm, *spacing_mm))
    low, high = places.min(axis=0), places.max(axis=0)
    steps_mm = axes * np.array([step_mm, *spacing_mm])[:, None]
    shape = high - low + (1, *first.shape)
    grid = Grid.from_steps(shape.tolist(), first.frame.position_mm + low @ steps_mm, steps_mm)
    notes = _spacing_notes(slices, depths_mm, step_mm) if grid.shape[0] != len(slices) else []
    if grid.shape[1:] != first.shape:
        tilt = np.degrees(np.arctan2(np.linalg.norm(offsets_mm[-1, 1:]), depths_mm[-1]))
        notes.append(
            Doubt(
                Code.GEOMETRY,
                f"The slices are not stacked squarely (gantry tilt of {tilt:.0f}°). Each is "
                "shifted to its true position, to the nearest pixel.",
            )
        )
    return grid, notes


def _step_mm(depths_mm: Floats) -> float:
    """The coarsest step whose multiples meet every depth, or else a fine one."""
    gaps_mm = np.diff(depths_mm)
    finest_mm = float(np.median(gaps_mm)) / 6
    guesses = [gaps_mm.mean(), np.median(gaps_mm), *(gaps_mm.min() / n for n in range(1, 7))]
    for guess_mm in guesses:
        if guess_mm >= finest_mm:
            steps = np.maximum(np.rint(gaps_mm / guess_mm), 1).sum()
            step_mm = float(depths_mm[-1] / steps)
            places = np.rint(depths_mm / step_mm)
            if np.all(np.diff(places)) and _miss_mm(depths_mm, step_mm) <= _slack_mm(step_mm):
                return step_mm
    return float(depths_mm[-1] / np.ceil(depths_mm[-1] / max(gaps_mm.min() / 2, finest_mm)))


def _slack_mm(step_mm: float) -> float:
    """How far off a position may be by rounding alone: some scanners write one decimal."""
    return min(0.101, step_mm / 5)


def _miss_mm(depths_mm: Floats, step_mm: float) -> float:
    return float(np.abs(depths_mm - np.rint(depths_mm / step_mm) * step_mm).max())


def _spacing_notes(slices: Sequence[Slice], depths_mm: Floats, step_mm: float) -> list[Doubt]:
    gaps_mm = np.diff(depths_mm)
    widest = int(gaps_mm.argmax())
    x, y, z = np.abs(axes_of(slices[0])[0])
    axis = 2 if z >= max(x, y) else int(y >= x)
    start, end = (slices[n].frame.position_mm[axis] for n in (widest, widest + 1))
    note = (
        f"Slices are missing or unevenly spaced: the widest gap is {gaps_mm[widest]:.3g} mm, from "
        f"{'xyz'[axis]} = {start:.1f} to {end:.1f} mm, and the narrowest {gaps_mm.min():.3g} mm. "
    )
    miss_mm = _miss_mm(depths_mm, step_mm)
    note += "The acquired slices keep their positions"
    note += f" within {miss_mm:.2f} mm" if miss_mm > _slack_mm(step_mm) else ""
    note += "; those between them are interpolated"
    if gaps_mm[widest] > WIDEST_BRIDGED_GAP_MM:
        note += f", or left blank in a gap of over {WIDEST_BRIDGED_GAP_MM:g} mm"
    return [Doubt(Code.MISSING_SLICES, note + ".")]
