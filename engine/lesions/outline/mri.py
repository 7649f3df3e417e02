"""A lesion on prostate MRI: dark on T2 and ADC, and bright on DWI."""

from lesionlens.engine.anatomy.gland import EXTENSION_MM, frame_of, why_outside
from lesionlens.engine.doubts import Code, Doubt
from lesionlens.engine.imaging.exam import Exam
from lesionlens.engine.imaging.geometry import Point
from lesionlens.engine.imaging.roles import Role
from lesionlens.engine.imaging.volume import Volume
from lesionlens.engine.lesions.lesion import Lesion
from lesionlens.engine.lesions.outline.contrast import ContrastImage, checked, outline_by_contrast
from lesionlens.engine.lesions.outline.spots import outline_of, spot_at
from lesionlens.engine.lesions.outline_settings import OutlineSettings
from lesionlens.engine.lesions.shapes import ball

_MARKER_MM = 5.0
_PLAIN = Doubt(
    Code.NOTHING_STANDS_OUT,
    "Nothing stands out from the gland here, so this is a marker and no outline.",
)
_STOPPED = Doubt(
    Code.OUTLINE,
    f"The outline reaches beyond the gland, where it ends within {EXTENSION_MM:g} mm. Check it.",
)


def outline_mri(exam: Exam, volumes: dict[Role, Volume], point_mm: Point, grow: float) -> Lesion:
    """`volumes` are the exam's aligned images that cover the point, cut to any bounding box."""
    channels = {}
    if Role.T2 in volumes:
        channels["T2"] = ContrastImage(volumes[Role.T2], "dark", 1.0)
    if Role.ADC in volumes:
        channels["ADC"] = ContrastImage(volumes[Role.ADC], "dark", 2.0, blanked=True)
    if Role.DWI in volumes:
        channels["DWI"] = ContrastImage(volumes[Role.DWI], "bright", 2.0)
    finest, rule = next(iter(channels.values())).volume, f"one click on {' + '.join(channels)}"
    if exam.gland is not None:
        return _in_gland(exam, finest, point_mm, grow, rule)
    mask = outline_by_contrast(list(channels.values()), finest.grid, point_mm, grow)
    return checked(mask, finest, point_mm, grow, rule)


def _in_gland(exam: Exam, image: Volume, point_mm: Point, grow: float, rule: str) -> Lesion:
    outside = why_outside(exam, point_mm)
    spot = None if outside else spot_at(exam, point_mm)
    mask = outline_of(exam, spot, grow).resampled(image.grid).trimmed() if spot else None
    if mask is None or mask.is_empty:
        diameter_mm = _MARKER_MM * 2**grow
        return Lesion(
            point_mm=point_mm,
            mask=ball(image.grid, point_mm, diameter_mm / 2),
            rule=f"a {diameter_mm:.0f} mm marker",
            settings=OutlineSettings(grow=grow),
            warnings=(outside or _PLAIN,),
        )
    is_stopped = frame_of(exam).distances_mm(mask.positions_mm).max() > EXTENSION_MM / 2
    return Lesion(point_mm=point_mm, mask=mask, rule=rule, warnings=(_STOPPED,) * bool(is_stopped))
