"""Whether the side that a reader gives a prostate lesion can be true."""

import numpy as np

from lesionlens.engine.anatomy.axes import reordered
from lesionlens.engine.anatomy.location import left_of_midline_mm
from lesionlens.engine.imaging.exam import Exam
from lesionlens.engine.imaging.geometry import Grid
from lesionlens.engine.imaging.volume import Volume
from lesionlens.engine.lesions.lesion import Lesion
from lesionlens.engine.lesions.pirads import Side

_DOUBT_MM = 5.0
"""How far the gland's midline may lie from the images' own."""
_GLAND_DOUBT_MM = 3.0
"""How far the urethra may lie from the middle of the gland's outline."""


def why_not_on(side: Side | None, lesion: Lesion, exam: Exam) -> str:
    """Empty unless the lesion lies clearly elsewhere.

    The scanner's x = 0 is often 2 cm off the gland. Without the gland's outline, the midline is
    taken to lie between the middle of the image and the axis about which it is most symmetric.
    """
    if side is None:
        return ""
    positions_mm = lesion.mask.positions_mm if lesion.mask else np.array([lesion.point_mm])
    if exam.gland is not None:
        x_mm = left_of_midline_mm(exam, positions_mm)
        right_mm, left_mm = -_GLAND_DOUBT_MM, _GLAND_DOUBT_MM
    else:
        x_mm = positions_mm[:, 0]
        midlines_mm = exam.reference.grid.centre_mm[0], _axis_mm(exam.reference)
        right_mm, left_mm = min(midlines_mm) - _DOUBT_MM, max(midlines_mm) + _DOUBT_MM
    # A lesion that reaches the midline may be called that; else its middle decides.
    low_mm, high_mm = (x_mm.min(), x_mm.max()) if side == "midline" else (x_mm.mean(),) * 2
    lies = "right" if high_mm < right_mm else "left" if low_mm > left_mm else side
    return "" if lies == side else f"It lies on the patient's {lies}, so its side is not “{side}”."


def _axis_mm(volume: Volume) -> float:
    image = volume.resampled(_thinned(reordered(volume.grid)), nearest=True)
    slices, rows, columns = image.grid.shape
    lines = image.data.reshape(-1, columns)
    lines = np.minimum(lines, np.percentile(lines, 95))
    spectra = np.fft.rfft(lines - lines.mean(axis=1, keepdims=True), 2 * columns)
    # A line's convolution with itself peaks at twice the place of its mirror.
    likeness = np.fft.irfft((spectra**2).sum(axis=0))
    column = likeness.argmax() / 2 if likeness.any() else (columns - 1) / 2
    return float(image.grid.to_patient((slices / 2, rows / 2, column))[0])


def _thinned(grid: Grid) -> Grid:
    """Every fourth row of every other slice, in the middle half of the slices."""
    slices, rows, columns = grid.shape
    shape = len(range(slices // 4, slices - slices // 4, 2)), len(range(0, rows, 4)), columns
    origin_mm = grid.to_patient((slices // 4, 0, 0))
    return Grid.from_steps(shape, origin_mm, grid.steps_mm * [[2], [4], [1]])
