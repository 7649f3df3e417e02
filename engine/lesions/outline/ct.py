"""One click on CT: as a nodule if it is small and distinct, else as a mass, else by contrast."""

from dataclasses import replace

from lesionlens.engine.doubts import Code, Doubt
from lesionlens.engine.imaging.geometry import Point
from lesionlens.engine.imaging.volume import Mask, Volume
from lesionlens.engine.lesions.lesion import Lesion
from lesionlens.engine.lesions.outline.contrast import outline_any
from lesionlens.engine.lesions.outline.mass import find_mass
from lesionlens.engine.lesions.outline.nodule import outline_nodule

_RULE = "one click on CT"
_SMALLEST_NODULE_ML, _LARGEST_NODULE_ML = 0.015, 35.0
"""Balls 3 and 40 mm across."""

# Chosen on the tumours and nodules of the tuning patients (see docs/measuring.md).
_SURELY_NODULE_ML, _SURELY_MASS_ML = 0.9, 4.2
"""Balls 12 and 20 mm across."""
_HALO = 1.3
"""Between those, a mass this many times the nodule has lobes or ground glass that it missed."""

_TOO_SMALL = Doubt(
    Code.OUTLINE, "This is too small for a nodule: it may be a vessel or a mere speck. Check it."
)
_TOO_LARGE = Doubt(
    Code.OUTLINE, "This is too large for a nodule: it may take in the hilum or the wall. Check it."
)
_NO_LUNG = Doubt(
    Code.OUTLINE, "Nothing here is set off by aerated lung, which CT outlines rely on. Check it."
)


def outline_ct(ct: Volume, point_mm: Point, grow: float) -> Lesion:
    """The method is chosen before growing, so that the outline does not jump with the slider."""
    nodule = outline_nodule(ct, point_mm)
    is_small = nodule is not None and nodule.volume_ml <= _SURELY_NODULE_ML
    mass = None if is_small else find_mass(ct, point_mm)
    if nodule and not (mass and _outgrows(mass.mask, nodule)):
        mask = _grown(nodule, ct, point_mm, grow)
        warnings = (_TOO_SMALL,) * (nodule.volume_ml < _SMALLEST_NODULE_ML)
        return Lesion(point_mm=point_mm, mask=mask, rule=_RULE, warnings=warnings)
    if mass:
        mask = mass.grown(grow)
        warnings = mass.doubts or (_TOO_LARGE,) * (mask.volume_ml > _LARGEST_NODULE_ML)
        return Lesion(point_mm=point_mm, mask=mask, rule=_RULE, warnings=warnings)
    lesion = outline_any(ct, point_mm, grow)
    return replace(lesion, warnings=(_NO_LUNG, *lesion.warnings))


def _outgrows(mass: Mask, nodule: Mask) -> bool:
    return nodule.volume_ml > _SURELY_MASS_ML or mass.volume_ml > _HALO * nodule.volume_ml


def _grown(nodule: Mask, ct: Volume, point_mm: Point, grow: float) -> Mask:
    """As far as asked, or else as far as it goes without leaking or vanishing."""
    attempts = (outline_nodule(ct, point_mm, share * grow) for share in (1, 0.7, 0.4) if grow)
    return next(filter(None, attempts), nodule)
