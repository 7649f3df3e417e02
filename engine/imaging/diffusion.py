"""The arithmetic of diffusion: ADC's unit, its fit, and images at other b-values."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from lesionlens.engine.doubts import Code, Doubt
from lesionlens.engine.imaging.volume import Volume

ADC_UNIT = "10⁻⁶ mm²/s"
HIGH_B = 1400.0
"""From here on a b-value counts as high, in s/mm²."""
HIGHEST_FITTED_B = 1000.0
"""Above it, tissue no longer decays as one exponential."""

_PLAIN = str.maketrans("²⁻⁰¹³⁶⁹µμ−", "2-01369uu-", " ^*×x().")
_UNIT = re.compile(r"(?:(?:10|1e|10e)(-\d+))?(u|m|c|)m2/(m?)s(?:ec)?(?:(?:10|1e|10e)(-\d+))?")
_AREA_IN_UM2 = {"u": 1.0, "m": 1e6, "c": 1e8, "": 1e12}
_TYPICAL_ADC = 1200.0
_NOISE_SHARE = 0.02


def is_same_b(written: float, b: float) -> bool:
    """Scanners write 995 and 1000 for the same."""
    return abs(written - b) <= max(5, b / 50)


def adc_scale(unit: str) -> float | None:
    """What turns values in a unit such as "10^-3 mm^2/s" into 10⁻⁶ mm²/s; None for other units."""
    found = _UNIT.fullmatch(unit.lower().translate(_PLAIN)) if "/" in unit else None
    if not found:
        return None
    before, length, milli, after = found.groups()
    return 10.0 ** int(before or after or 0) * _AREA_IN_UM2[length] * (1000 if milli else 1)


def in_adc_unit(volume: Volume, unit: str, scaled_by: str) -> Volume:
    """An ADC map in 10⁻⁶ mm²/s, with a note that says how its own unit was found."""
    sample = volume.data[:, ::2, ::2]
    positive = sample[sample > 0]
    typical = float(np.percentile(positive, 75)) if positive.size else _TYPICAL_ADC
    by_magnitude = 1000.0 ** round(math.log(_TYPICAL_ADC / typical, 1000))
    scale = adc_scale(unit)
    if scale and (not positive.size or 1 / 30 < typical * scale / _TYPICAL_ADC < 30):
        notes = [Doubt(Code.ADC_UNIT, f"ADC's unit is from the {scaled_by} ({unit}).")]
    elif scale:
        notes = [
            Doubt(
                Code.ADC_VALUES,
                f"ADC's unit is from its magnitude, since the header's ({unit}) cannot be right.",
            )
        ]
        scale = by_magnitude
    else:
        source = "the rescale and its magnitude" if scaled_by else "its magnitude"
        scale, notes = (
            by_magnitude,
            [Doubt(Code.ADC_UNIT, f"ADC's unit is from {source}: the header names none.")],
        )
    if not 300 <= typical * scale <= 4000:
        notes.append(
            Doubt(Code.ADC_VALUES, "These values are unusual for tissue, so the unit may be wrong.")
        )
    # Rounding undoes the error of single precision: 750 × 10⁻⁶ comes back as 750.
    data = volume.data if scale == 1 else np.round(volume.data * np.float64(scale), 3)
    data = data.astype(np.float32, copy=False)
    return replace(volume, data=data, unit=ADC_UNIT, notes=(*volume.notes, *notes))


def trace(images: Sequence[NDArray[np.float32]]) -> NDArray[np.float32]:
    """The geometric mean of images at one b-value, over directions or repeats."""
    if len(images) == 1:
        return images[0]
    with np.errstate(divide="ignore"):
        logs = sum(np.log(np.maximum(image, 0)) for image in images)
    return np.exp(logs / len(images), dtype=np.float32)


def fit_adc(signals: dict[float, NDArray[np.float32]]) -> NDArray[np.float32]:
    """The least-squares slope of −ln S over b, in 10⁻⁶ mm²/s; 0 in air, as scanners have it."""
    centred = np.array(list(signals)) - np.mean(list(signals))
    weights = -1e6 * centred / (centred @ centred)
    lowest = signals[min(signals)]
    adc = np.zeros(lowest.shape)
    has_signal = lowest > _NOISE_SHARE * np.percentile(lowest, 99)
    for weight, signal in zip(weights, signals.values(), strict=True):
        has_signal &= signal > 0
        adc += weight * np.log(np.maximum(signal, 1e-30), dtype=np.float64)
    return np.where(has_signal, np.maximum(adc, 0), 0).astype(np.float32)


def extrapolate(
    signal: NDArray[np.float32], adc: NDArray[np.float32], *, from_b: float, to_b: float
) -> NDArray[np.float32]:
    """S(b) = S(b₁)·exp(−(b − b₁)·ADC), with ADC in 10⁻⁶ mm²/s."""
    return signal * np.exp(np.maximum(adc, 0) * np.float32((from_b - to_b) * 1e-6))
