"""The prostate's volume as it is reported, and the PSA density that follows from it."""

from dataclasses import dataclass

from lesionlens.engine.anatomy.gland import gland_size
from lesionlens.engine.doubts import Code
from lesionlens.engine.imaging import Exam, Point
from lesionlens.engine.lesions.findings import Findings

_HOW = {"reader": "outlined by the reader", "network": "outlined automatically"}


@dataclass(frozen=True)
class GlandVolume:
    volume_ml: float
    diameters_mm: Point
    how: str
    psa_density: float | None
    """In ng/mL per mL of gland."""

    def __str__(self) -> str:
        size = " × ".join(f"{mm:.0f}" for mm in self.diameters_mm)
        return f"Gland {size} mm, {self.volume_ml:.1f} mL{f' ({self.how})' * bool(self.how)}."


def is_whole(exam: Exam) -> bool:
    """Whether all of the gland is outlined."""
    is_cut_off = any(doubt.code == Code.GLAND_CUT_OFF for doubt in exam.gland_doubts)
    return exam.gland is not None and not is_cut_off


def gland_volume(exam: Exam, findings: Findings) -> GlandVolume | None:
    """Three typed diameters come first. An outline of part of the gland gives none."""
    if volume_ml := findings.gland_ml:
        diameters_mm, how = findings.gland_mm, ""
    elif not is_whole(exam) or findings.gland_problem:
        return None
    else:
        size, how = gland_size(exam), _HOW.get(exam.gland_source or "", "as generated")
        volume_ml, diameters_mm = size.volume_ml, size.diameters_mm
    psa = findings.psa_ng_ml
    return GlandVolume(volume_ml, diameters_mm, how, None if psa is None else psa / volume_ml)
