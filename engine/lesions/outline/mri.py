"""A lesion on prostate MRI: dark on T2 and ADC, and bright on DWI."""

from lesionlens.engine.imaging.exam import Exam
from lesionlens.engine.imaging.geometry import Point
from lesionlens.engine.imaging.roles import Role
from lesionlens.engine.imaging.volume import Volume
from lesionlens.engine.lesions.lesion import Lesion
from lesionlens.engine.lesions.outline.contrast import ContrastImage, checked, outline_by_contrast


def outline_mri(exam: Exam, volumes: dict[Role, Volume], point_mm: Point, grow: float) -> Lesion:
    channels = {}
    if Role.T2 in volumes:
        channels["T2"] = ContrastImage(volumes[Role.T2], "dark", 1.0)
    if Role.ADC in volumes:
        channels["ADC"] = ContrastImage(volumes[Role.ADC], "dark", 2.0, blanked=True)
    if Role.DWI in volumes:
        channels["DWI"] = ContrastImage(volumes[Role.DWI], "bright", 2.0)
    finest = next(iter(channels.values())).volume
    mask = outline_by_contrast(list(channels.values()), finest.grid, point_mm, grow)
    return checked(mask, finest, point_mm, grow, f"one click on {' + '.join(channels)}")
