"""Windows: which values a pane spreads from its darkest to its brightest."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from lesionlens.engine.imaging.diffusion import ADC_UNIT
from lesionlens.engine.imaging.roles import Role
from lesionlens.engine.imaging.volume import Volume, is_suv

MOST_PRESETS = 6

_SAMPLES = 60_000
_DRAG_PX = 250
"""A drag this long moves the level by one width, or widens the window e-fold."""
_BSA_PER_BW = 0.25
"""About what an adult's SUV by surface area is of that by body weight."""


@dataclass(frozen=True)
class Windowing:
    low: float
    high: float

    @classmethod
    def around(cls, level: float, width: float) -> Windowing:
        return cls(level - width / 2, level + width / 2)

    @property
    def level(self) -> float:
        return (self.low + self.high) / 2

    @property
    def width(self) -> float:
        return self.high - self.low

    def dragged(self, right_px: float, down_px: float, *, from_zero: bool) -> Windowing:
        """Right widens the window and down darkens it. PET's always starts at zero."""
        if from_zero:
            return Windowing(0.0, self.high * math.exp((right_px + down_px) / _DRAG_PX))
        level = self.level + self.width * down_px / _DRAG_PX
        width = self.width * math.exp(right_px / _DRAG_PX)
        # Any narrower, and float32 could not tell its two ends apart.
        return Windowing.around(level, max(width, 1e-4 * abs(level), 1e-12))


Presets: TypeAlias = dict[str, Windowing]
"""By name, in the order of the digit keys. The first is the default."""

_CT: Presets = {
    "Soft tissue": Windowing.around(40, 400),
    "Lung": Windowing.around(-600, 1500),
    "Bone": Windowing.around(400, 1800),
    "Mediastinum": Windowing.around(50, 350),
    "Liver": Windowing.around(70, 150),
    "Brain": Windowing.around(40, 80),
}
_ADC: Presets = {
    "Standard": Windowing(200, 2200),
    "More contrast": Windowing(600, 1700),
    "Whole range": Windowing(0, 3500),
}
_SUV_TOPS = (5.0, 2.5, 7.5, 10.0, 15.0, 25.0)


def is_calibrated(unit: str) -> bool:
    """Whether a value means the same in every image, so that all can share one window."""
    return unit in ("HU", ADC_UNIT) or is_suv(unit)


def presets_for(volume: Volume, *, from_zero: bool = False) -> Presets:
    """Fixed windows for a calibrated unit; else percentiles, which no hot voxel can upset."""
    if is_suv(volume.unit):
        tops = (top * (_BSA_PER_BW if volume.unit == "SUVbsa" else 1) for top in _SUV_TOPS)
        return {f"{volume.unit} 0 to {top:g}": Windowing(0.0, top) for top in tops}
    if is_calibrated(volume.unit):
        return _CT if volume.unit == "HU" else _ADC
    sample = _sample(volume)
    shares = {"Standard": (0.5, 99.8), "More contrast": (5, 98), "Whole range": (0, 100)}
    return {name: _between(sample, *each, from_zero=from_zero) for name, each in shares.items()}


def overlay_presets_for(volume: Volume) -> Presets:
    """For ADC or DWI in colour: only the suspicious end of the range is tinted."""
    if volume.unit == ADC_UNIT:
        return {"Standard": Windowing(500, 1300)}
    return {"Standard": _between(_sample(volume), 90, 99.95, from_zero=False)}


def format_value(value: float, unit: str = "") -> str:
    if is_suv(unit):
        text = f"{value:.2f}"
    else:
        text = f"{value:.0f}" if abs(value) >= 100 or unit == "HU" else f"{value:.3g}"
    return text.replace("-", "−")


def format_unit(unit: str) -> str:
    """As it reads after a number: a power of ten gets its ×."""
    return "×" * unit.startswith("10") + unit


def _sample(volume: Volume) -> NDArray[np.float32]:
    step = max(round((volume.data.size / _SAMPLES) ** 0.5), 1)
    sample = volume.data[:, ::step, ::step]
    return sample[np.isfinite(sample)]


def _between(sample: NDArray[np.float32], low: float, high: float, *, from_zero: bool) -> Windowing:
    """The window between two percentiles, widened where the image is nearly all one value."""
    if not sample.size:
        return Windowing(0.0, 1.0)
    bottom, top, most = map(float, np.percentile(sample, (low, high, 100)))
    bottom = 0.0 if from_zero else bottom
    return Windowing(bottom, next(t for t in (top, most, bottom + abs(bottom) + 1) if t > bottom))


def contrast_window(before: float, peak: float, *, subtracted: bool) -> Windowing | None:
    """From the gland's signal before the contrast and after its wash-in, for all phases alike."""
    if subtracted:
        return Windowing(0.0, 2.2 * max(peak - before, 0.3 * before)) if before > 0 else None
    return Windowing(0.3 * before, 2 * peak) if 0 < before <= peak else None


def gland_window(role: Role, median: float) -> Windowing | None:
    """For T2 and DWI, from the gland's median. Fat and the coil's glare then set nothing."""
    low, high = {Role.T2: (0.1, 2.6), Role.DWI: (0.15, 2.8)}.get(role, (0, 0))
    return Windowing(low * median, high * median) if high and median > 0 else None
