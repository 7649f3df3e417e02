"""How much each part of the prostate looks like a lesion: dark on ADC and T2, and bright on DWI."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from lesionlens.engine.anatomy.gland import GlandFrame, frame_of
from lesionlens.engine.anatomy.per_exam import per_exam
from lesionlens.engine.anatomy.zones import ZONES, Zone, spread, zone_numbers
from lesionlens.engine.imaging.exam import Exam
from lesionlens.engine.imaging.roles import Role
from lesionlens.engine.imaging.volume import Volume

_Values: TypeAlias = NDArray[np.float32]
_Region: TypeAlias = NDArray[np.bool_]

_TYPICAL = {Role.T2: -0.4, Role.ADC: -0.6, Role.DWI: 0.6}
"""The logarithm of a clear lesion's value over its zone's: ADC 750 in a gland of 1350."""
_WEIGHTS = {Role.T2: 1.0, Role.ADC: 2.0, Role.DWI: 2.0}
_MOST = {Role.T2: 1.2, Role.ADC: 2.0, Role.DWI: 2.0}
"""The limit of a vote. The capsule and the rectum's wall are darker on T2 than any lesion."""
_DISAGREEMENT = 0.5
_RESTRICTED = 1000.0
"""An ADC, in 10⁻⁶ mm²/s."""
_SMOOTHING_MM = 0.8
_ZONE_EDGE_MM = 2.0


@per_exam
def suspicion(exam: Exam) -> Volume:
    """On the gland's frame: 0 for its zone's median tissue, and about 1 for a clear lesion."""
    frame = frame_of(exam)
    peripheral = _peripheral_share(exam, frame)
    images = {role: _sampled(exam, role, frame) for role in _TYPICAL if role in exam.volumes}
    normal = frame.inside
    if Role.ADC in images:  # a large tumour must not become the measure of what is normal
        normal = _enough(normal & (images[Role.ADC] > _RESTRICTED), normal)
    signs = {
        role: _sign(values, role, _enough(normal & shown, shown), peripheral)
        for role, values in images.items()
        if (shown := frame.inside & (values > 0)).sum() >= 0.25 * frame.inside.sum()
    }
    if not signs:
        return Volume(np.zeros(frame.grid.shape, np.float32), frame.grid)
    score = np.average(list(signs.values()), axis=0, weights=[_WEIGHTS[role] for role in signs])
    if Role.ADC in signs and Role.DWI in signs:
        # Stroma and muscle are dark on both, and fluid is bright on both.
        score -= _DISAGREEMENT * np.abs(signs[Role.ADC] - signs[Role.DWI]) / 2
    sigma = _SMOOTHING_MM / np.array(frame.grid.spacing_mm)
    return Volume(ndimage.gaussian_filter(score.astype(np.float32), sigma), frame.grid)


def _peripheral_share(exam: Exam, frame: GlandFrame) -> _Values:
    """1 well within the peripheral zone, and 0 from its edge inward, since that is uncertain."""
    peripheral = spread(frame, zone_numbers(exam)) == ZONES.index(Zone.PZ)
    sigma = _ZONE_EDGE_MM / np.array(frame.grid.spacing_mm)
    blurred = ndimage.gaussian_filter(peripheral.astype(np.float32), sigma)
    share: _Values = np.clip(2 * blurred - 0.8, 0, 1)
    return share


def _sampled(exam: Exam, role: Role, frame: GlandFrame) -> _Values:
    image = exam.aligned(role)
    image = image.cropped(image.grid.box_around(frame.grid.corners_mm))
    values = frame.sampled(image)
    if role != Role.ADC:
        return values
    # A blank is no dark tissue, and must not darken its neighbours.
    known = frame.sampled(Volume((image.data > 0).astype(np.float32), image.grid))
    return np.where(known > 0.5, values / np.maximum(known, 0.5), np.float32(np.nan))


def _sign(values: _Values, role: Role, normal: _Region, peripheral: _Values) -> _Values:
    """One image's vote, which is 0 where it is blank."""
    logs = np.log(np.maximum(values / np.median(values[normal]), 0.05)) / _TYPICAL[role]
    inner = np.median(logs[_enough(normal & (peripheral == 0), normal)])
    outer = np.median(logs[_enough(normal & (peripheral > 0.5), normal)])
    # A peripheral zone that looks worse than the rest is diseased, and is held to the rest.
    expected = inner + peripheral * min(outer - inner, 0)
    sign: _Values = np.nan_to_num(np.clip(logs - expected, -_MOST[role], _MOST[role]))
    return sign


def _enough(part: _Region, whole: _Region) -> _Region:
    return part if np.count_nonzero(part) > 0.05 * np.count_nonzero(whole) else whole
