"""Laying decoded frames onto their grid, in real values."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lesionlens.engine.doubts import Code, Doubt
from lesionlens.engine.errors import InputError
from lesionlens.engine.imaging.dicom.decoding import Decoded, decode_each
from lesionlens.engine.imaging.dicom.pixels import UndecodableError
from lesionlens.engine.imaging.dicom.placement import WIDEST_BRIDGED_GAP_MM
from lesionlens.engine.imaging.geometry import Grid
from lesionlens.engine.imaging.study import Frame
from lesionlens.engine.imaging.volume import Volume
from lesionlens.engine.progress import Progress

_FILES_NAMED = 3


def read_frames(
    frames: Sequence[Frame], grid: Grid, stage: str, progress: Progress, *, air: float = 0.0
) -> Volume:
    """A frame that cannot be decoded costs its slice, and is named in the volume's notes.

    Padding reads as `air`, unless its own value is lower.
    """
    marked = [f.padding[0] * f.slope + f.intercept for f in frames if f.padding]
    padding = float(np.float32(min(air, *marked))) if marked else None
    places = np.rint(grid.to_index([frame.position_mm for frame in frames])).astype(int).tolist()
    data = np.empty(grid.shape, dtype=np.float32)
    filled: set[int] = set()
    failures: dict[str, str] = {}
    # Two threads must not write one slice. Only of very unevenly spaced frames do any share one.
    last_at = {depth: n for n, (depth, _, _) in enumerate(places)}

    def use(decoded: Decoded) -> None:
        n, stored = decoded
        frame, (depth, top, left) = frames[n], places[n]
        if isinstance(stored, UndecodableError):
            failures[frame.path.name] = str(stored)
        elif last_at[depth] == n:
            _lay(stored, frame, data[depth], top, left, padding)
            filled.add(depth)

    progress(stage, 0, len(frames))
    with closing(decode_each(frames, use)) as steps:
        for done, _ in enumerate(steps, 1):
            progress(stage, done, len(frames))
    named = "; ".join(f"{name}: {why}" for name, why in sorted(failures.items())[:_FILES_NAMED])
    if not filled:
        raise InputError(f"None of its images can be read ({named}).")
    # A lost slice at either end shortens the volume: there is nothing to interpolate towards.
    box = (slice(min(filled), max(filled) + 1), slice(0, grid.shape[1]), slice(0, grid.shape[2]))
    _bridge_gaps(data, sorted(filled), grid.spacing_mm[0])
    gaps = _gaps([depth for depth, _, _ in places], filled, grid)
    volume = Volume(data, grid, gaps=gaps, padding=padding)
    if not failures:
        return volume
    note = Doubt(
        Code.MISSING_SLICES,
        f"Files that could not be read: {len(failures)} ({named}). Their slices are interpolated "
        "from their neighbours, or left out at an end.",
    )
    return replace(volume, notes=(note,)).cropped(box)


def _lay(
    stored: NDArray[Any],
    frame: Frame,
    plane: NDArray[np.float32],
    top: int,
    left: int,
    padding: float | None,
) -> None:
    rows, columns = stored.shape
    target = plane[top : top + rows, left : left + columns]
    if stored.dtype.kind == "f":
        stored = np.nan_to_num(stored, posinf=0, neginf=0)
    if frame.slope == 1 and frame.intercept.is_integer() and stored.itemsize <= 2:
        np.add(stored, np.float32(frame.intercept), out=target)  # exact in single precision
    else:
        target[...] = stored.astype(np.float64) * frame.slope + frame.intercept
    if frame.padding:
        target[(stored >= frame.padding[0]) & (stored <= frame.padding[1])] = padding
    if target.shape != plane.shape:
        values = target.copy()
        plane.fill(values.min())
        target[...] = values


def _gaps(listed: list[int], filled: set[int], grid: Grid) -> tuple[Grid, ...]:
    """Between slices further apart than is usual here, and for those lost at either end."""
    steps = sorted(np.diff(sorted(listed)).tolist()) or [1]
    usual = steps[(len(steps) - 1) // 2]
    gaps = []
    for below, above in pairwise([min(listed) - usual, *sorted(filled), max(listed) + usual]):
        if above - below > 1.5 * usual:
            steps_mm = grid.steps_mm * [[above - below - usual], [1], [1]]
            origin_mm = grid.to_patient(((below + above) / 2, 0, 0))
            gaps.append(Grid.from_steps((1, *grid.shape[1:]), origin_mm, steps_mm))
    return tuple(gaps)


def _bridge_gaps(data: NDArray[np.float32], filled: list[int], step_mm: float) -> None:
    for below, above in pairwise(filled):
        if above - below > 1 and (above - below) * step_mm > WIDEST_BRIDGED_GAP_MM + 1e-3:
            data[below + 1 : above] = min(data[below].min(), data[above].min())
            continue
        for depth in range(below + 1, above):
            share = (depth - below) / (above - below)
            data[depth] = (1 - share) * data[below] + share * data[above]
