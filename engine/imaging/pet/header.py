"""What an SUV is made from: the header's values, and the user's corrections to them."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal, TypeAlias

from lesionlens.engine.errors import InputError

SuvKind: TypeAlias = Literal["bw", "lbm", "lbm_james128", "lbm_janma", "ibw", "bsa"]

EPOCH = datetime(1970, 1, 1)
"""Times in seconds count from here, on the scanner's clock."""
DAY_S = 86_400

SUV_KINDS: dict[SuvKind, str] = {
    "bw": "Body weight",
    "lbm": "Lean mass (James)",
    "lbm_james128": "Lean mass (James, with 128)",
    "lbm_janma": "Lean mass (Janmahasatian)",
    "ibw": "Ideal weight",
    "bsa": "Surface area",
}


@dataclass(frozen=True)
class SuvInputs:
    """The values that can be corrected. None is unknown or, among corrections, uncorrected."""

    weight_kg: float | None = None
    height_cm: float | None = None
    sex: Literal["M", "F", "O"] | None = None
    dose_mbq: float | None = None
    half_life_s: float | None = None
    injected: datetime | None = None
    scan_start: datetime | None = None
    """Both on the scanner's clock, without a time zone."""

    def __post_init__(self) -> None:
        for name, value in (
            ("weight", self.weight_kg),
            ("height", self.height_cm),
            ("dose", self.dose_mbq),
            ("half-life", self.half_life_s),
        ):
            if value is not None and not 0 < value < math.inf:
                raise InputError(f"The {name} must be a number above zero, not {value:g}.")

    def corrected_by(self, edits: SuvInputs) -> SuvInputs:
        return replace(self, **{name: v for name, v in vars(edits).items() if v is not None})


@dataclass(frozen=True)
class SuvSettings:
    """The kind of SUV that the user wants, and what they typed in place of the header's values."""

    kind: SuvKind = "bw"
    edits: SuvInputs = SuvInputs()


@dataclass(frozen=True)
class PetHeader:
    """What a PET series says about itself, in DICOM's words."""

    units: str
    suv_type: str = ""
    decay_correction: str = ""
    attenuation_corrected: bool = True
    tracer: str = ""
    reconstruction: str = ""
    weight_kg: float | None = None
    height_m: float | None = None
    sex: str = ""
    dose_bq: float | None = None
    half_life_s: float | None = None
    injected_s: float | None = None
    """From the injection's date-time, in seconds since 1970 on the scanner's clock."""
    injected_zone_s: int | None = None
    """Its offset from UTC, where it has one and the scanner's clock has none to convert it to."""
    injected_time_of_day_s: float | None = None
    series_s: float | None = None
    vendor_start_s: float | None = None
    """GE's or Siemens' private record of the moment to which the image is decay-corrected."""
    dynamic: bool = False
    enhanced: bool = False
    """Enhanced PET states its dose in MBq."""
    refers_to_frame_start: bool = False
    """Whether FrameReferenceTime counts to a frame's start, as GE's does."""
    half_life_is_assumed: bool = False
