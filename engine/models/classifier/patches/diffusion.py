"""Makes a study's DWI and ADC like the training cohort's: one b-value, and no fat or noise.

The cohort's scanners set both images to zero wherever the unweighted signal was weak, which is
most of the fat around the gland. Other scanners leave noise there, which a network would read.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from lesionlens.engine.doubts import Code, Doubt
from lesionlens.engine.imaging.diffusion import ADC_UNIT, extrapolate, is_same_b
from lesionlens.engine.imaging.volume import Mask, Volume
from lesionlens.engine.models.classifier.patches.medians import median_in
from lesionlens.engine.models.classifier.recipe import Diffusion

_FASTEST_ADC = 4000.0
"""Above free water's. It keeps the exponential of a wild value finite."""
_TRUSTED_FROM_B = 800.0
"""A stated b-value from here on is not checked against the images."""


def matched(dwi: Volume, adc: Volume, gland: Mask, like: Diffusion) -> tuple[Volume, Volume]:
    """The DWI and the ADC, each on its own grid. An unknown b-value is taken for the cohort's."""
    b_value = dwi.b_value or like.b_value
    signal = np.nan_to_num(dwi.data, posinf=0, neginf=0)
    decay = np.nan_to_num(adc.resampled(dwi.grid).data).clip(0, _FASTEST_ADC)
    unweighted = Volume(extrapolate(signal, decay, from_b=b_value, to_b=0), dwi.grid)
    tissue = Mask(_has_signal(unweighted, gland, like.least_signal), dwi.grid)
    if not is_same_b(b_value, like.b_value):
        signal = extrapolate(signal, decay, from_b=b_value, to_b=like.b_value)
        dwi = replace(dwi, b_value=like.b_value)
    return (
        replace(dwi, data=np.where(tissue.data, signal, np.float32(0))),
        replace(adc, data=np.where(tissue.resampled(adc.grid).data, adc.data, np.float32(0))),
    )


def diffusion_doubts(dwi: Volume, adc: Volume, gland: Mask, like: Diffusion) -> Iterator[Doubt]:
    """Of the images before they are matched."""
    least, most = like.from_b_values
    if dwi.b_value is not None and not is_same_b(dwi.b_value, np.clip(dwi.b_value, least, most)):
        yield Doubt(
            Code.B_VALUE,
            f"The DWI has b = {dwi.b_value:g}; the model takes {least:g} to {most:g} s/mm².",
        )
    least, most = like.gland_adc
    if not least <= (median := median_in(adc, gland) or 0) <= most:
        yield Doubt(
            Code.ADC_VALUES,
            f"The prostate's median ADC is {median:.0f}, where {least:g} to {most:g} × {ADC_UNIT} "
            "is expected. Check the map's unit, and that it is an ADC map.",
        )


def low_b_doubts(dwi: Volume, adc: Volume, gland: Mask) -> Iterator[Doubt]:
    """Watery tissue is the brightest at a low b-value, and dark at a high one."""
    if (dwi.b_value or 0) >= _TRUSTED_FROM_B:
        return
    decay = adc.resampled(dwi.grid).data
    usable = gland.resampled(dwi.grid).data & (decay > 0) & (decay < _FASTEST_ADC)
    usable &= (dwi.data > 0) & np.isfinite(dwi.data)
    if usable.sum() > 1 and np.cov(decay[usable], np.log(dwi.data[usable]))[0, 1] > 0:
        stating = ", or state the b-value in an image file's name, as in dwi_b800.nii.gz"
        yield Doubt(
            Code.B_VALUE,
            "The DWI looks like a low-b image: the gland is brighter where its ADC is higher. "
            f"Choose the high-b image{stating * (dwi.b_value is None)}.",
        )


def _has_signal(unweighted: Volume, gland: Mask, least_share: float) -> NDArray[np.bool_]:
    """The gland is kept however dark it is, since cancer can be."""
    strong = unweighted.data > least_share * (median_in(unweighted, gland) or 0)
    in_gland = gland.resampled(unweighted.grid).data & (unweighted.data > 0)
    tissue: NDArray[np.bool_] = strong | in_gland
    return tissue
