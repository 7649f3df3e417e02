"""Whether the side that a reader gives a prostate lesion can be true."""

import numpy as np

from lesionlens.engine.imaging.exam import Exam
from lesionlens.engine.imaging.volume import Volume
from lesionlens.engine.lesions.lesion import Lesion
from lesionlens.engine.lesions.pirads import Side
from lesionlens.engine.models.classifier.patches.planes import upright

_DOUBT_MM = 5.0
"""How far the gland's midline may lie from the images' own."""


def why_not_on(side: Side | None, lesion: Lesion, exam: Exam) -> str:
    """Empty unless the lesion lies clearly elsewhere.

    The scanner's x = 0 is often 2 cm off the gland, so the midline is taken to lie between the
    middle of the image and the axis about which it is most symmetric.
    """
    if side is None:
        return ""
    midlines_mm = exam.reference.grid.centre_mm[0], _axis_mm(exam.reference)
    right_mm, left_mm = min(midlines_mm) - _DOUBT_MM, max(midlines_mm) + _DOUBT_MM
    x_mm = lesion.mask.positions_mm[:, 0] if lesion.mask else np.array(lesion.point_mm[:1])
    # A lesion that reaches the midline may be called that; else its middle decides.
    low_mm, high_mm = (x_mm.min(), x_mm.max()) if side == "midline" else (x_mm.mean(),) * 2
    lies = "right" if high_mm < right_mm else "left" if low_mm > left_mm else side
    return "" if lies == side else f"It lies on the patient's {lies}, so its side is not “{side}”."


def _axis_mm(volume: Volume) -> float:
    image = upright(volume)
    slices, rows, columns = image.grid.shape
    lines = image.data[slices // 4 : slices - slices // 4 : 2, ::4].reshape(-1, columns)
    lines = np.minimum(lines, np.percentile(lines, 95))
    spectra = np.fft.rfft(lines - lines.mean(axis=1, keepdims=True), 2 * columns)
    # A line's convolution with itself peaks at twice the place of its mirror.
    likeness = np.fft.irfft((spectra**2).sum(axis=0))
    column = likeness.argmax() / 2 if likeness.any() else (columns - 1) / 2
    return float(image.grid.to_patient((slices / 2, rows / 2, column))[0])
