"""Diameters that are taken from the reader's rulers."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lesionlens.engine.errors import InputError
from lesionlens.engine.lesions.findings import Findings, Ruler
from lesionlens.engine.lesions.lesion import Lesion

_NEAR_MM = 5.0


def length_across_mm(lesion: Lesion, rulers: Sequence[Ruler]) -> float:
    """That of the last ruler whose middle lies at the lesion, so never another lesion's."""
    positions_mm = lesion.mask.positions_mm if lesion.mask else np.array([lesion.point_mm])
    for ruler in reversed(rulers):
        middle_mm = np.mean([ruler.start_mm, ruler.end_mm], axis=0)
        if np.linalg.norm(positions_mm - middle_mm, axis=1).min() <= _NEAR_MM:
            return round(ruler.length_mm, 1)
    raise InputError(f"No ruler lies across {lesion.name}. Press R, and draw one.")


def with_gland_diameter(findings: Findings, ruler: Ruler) -> Findings:
    """Its direction tells whether it is the width, the depth or the length."""
    sizes_mm = list(findings.gland_mm)
    sizes_mm[np.abs(np.subtract(ruler.end_mm, ruler.start_mm)).argmax()] = round(ruler.length_mm, 1)
    width, depth, length = sizes_mm
    return replace(findings, gland_mm=(width, depth, length))
