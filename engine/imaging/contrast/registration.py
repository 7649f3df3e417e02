"""Laying each contrast phase onto the first, and all of them onto the T2."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from lesionlens.engine.doubts import Code, Doubt
from lesionlens.engine.imaging.contrast.enhancement import Region, timing_of
from lesionlens.engine.imaging.contrast.phases import Phases
from lesionlens.engine.imaging.geometry import Point
from lesionlens.engine.imaging.registration import register
from lesionlens.engine.imaging.roles import Role
from lesionlens.engine.imaging.volume import Volume
from lesionlens.engine.progress import Progress, silent

_STAGE = "Aligning the contrast phases"
_WATCHED_MM = 40.0
_STILL_MM = 0.55
"""The phases of a patient who lay still seem up to 0.4 mm apart."""


def register_phases(phases: Phases, t2: Volume | None, progress: Progress = silent) -> Phases:
    """With the patient's motion between them undone, and their `alignment` to the T2 found.

    The phases before the contrast are matched to the T2, since enhancement hides the anatomy that
    the two share. With fat suppressed those may be nearly blank; the mean of all then serves.
    """
    centre_mm = (t2.grid if t2 else phases.grid).centre_mm
    phases = _held_still(phases, centre_mm, progress)
    if t2 is None:
        return phases
    timing = timing_of(phases, Region.middle(centre_mm, phases.grid))
    for count in dict.fromkeys((timing.baseline, len(phases))):
        progress(_STAGE, len(phases), len(phases))
        alignment = register(t2, _solid(phases.mean_of_first(count)), (Role.DCE,))
        if alignment.accepted:
            break
    return replace(phases, alignment=alignment)


def _held_still(phases: Phases, centre_mm: Point, progress: Progress) -> Phases:
    """A patient moves a few times at most, so a phase is registered only if it has shifted from
    the last that was. The others share that one's motion."""
    box = phases.grid.box_around(centre_mm, _WATCHED_MM)
    first, anchor = _solid(phases.volume(0)), phases.data[0][box]
    data, motion, moved_mm, lost = phases.data, None, [0.0], []
    for number in range(1, len(phases)):
        progress(_STAGE, number, len(phases))
        volume = phases.volume(number)
        if _shift_mm(anchor, volume.data[box], phases.grid.spacing_mm) > _STILL_MM:
            anchor = volume.data[box]
            motion = register(first, _solid(volume), (Role.DCE,), centre_mm=centre_mm)
        if motion and not motion.accepted:
            lost.append(number + 1)
        moved_mm.append(motion.shift_mm if motion and motion.shift_mm > _STILL_MM else 0.0)
        if motion and moved_mm[-1]:
            data = data.copy() if data is phases.data else data
            data[number] = volume.moved(motion.rigid).resampled(phases.grid, outside=math.nan).data
    notes = (*phases.notes, *_motion_notes(moved_mm, lost))
    return replace(phases, data=data, moved_mm=tuple(moved_mm), notes=notes)


def _shift_mm(one: NDArray[np.float32], other: NDArray[np.float32], spacing_mm: Point) -> float:
    """By phase correlation, which goes by edges and so overlooks enhancement."""
    from skimage.registration import phase_cross_correlation

    whole = ~np.isnan(one + other).any(axis=(1, 2))
    one, other = one[whole], other[whole]
    if min(one.shape) < 4 or not (np.ptp(one) and np.ptp(other)):
        return 0.0
    shift = phase_cross_correlation(one, other, upsample_factor=10)[0]
    return float(np.linalg.norm(shift * spacing_mm))


def _solid(volume: Volume) -> Volume:
    """Without the end slices that it lacks, and with zeros for whatever else it does."""
    shown = np.flatnonzero(np.isnan(volume.data).mean(axis=(1, 2)) < 0.5).tolist() or [0]
    _, rows, columns = volume.grid.shape
    part = volume.cropped((slice(shown[0], shown[-1] + 1), slice(0, rows), slice(0, columns)))
    return replace(part, data=np.nan_to_num(part.data))


def _motion_notes(moved_mm: list[float], lost: list[int]) -> list[Doubt]:
    notes = []
    if lost:
        which = f"Phase {lost[0]}" + f" and {len(lost) - 1} more" * (len(lost) > 1)
        notes.append(
            f"{which} could not be laid onto the first. If the patient moved, subtractions and "
            "curves are wrong there."
        )
    if max(moved_mm) >= 2:
        notes.append(
            f"The patient moved up to {max(moved_mm):.0f} mm between phases. That was undone, but "
            "a change of the gland's shape remains."
        )
    return [Doubt(Code.REGISTRATION, note) for note in notes]
