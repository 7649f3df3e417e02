"""The weight, dose and times that a PET header states, and whether they can be true."""

from __future__ import annotations

import math
import statistics
from collections.abc import Sequence
from datetime import datetime, timedelta

from lesionlens.engine.imaging.pet import DAY_S, EPOCH, PetHeader, SuvInputs
from lesionlens.engine.imaging.study import Frame

MOST_HALF_LIVES = 10
INPUT_NAMES = {
    "weight_kg": "weight", "height_cm": "height", "sex": "sex", "dose_mbq": "dose",
    "half_life_s": "half-life", "injected": "injection time", "scan_start": "scan start",
}  # fmt: skip


def stated_inputs(header: PetHeader, frames: Sequence[Frame]) -> tuple[SuvInputs, list[str]]:
    notes = []
    weight_kg, height_cm, dose_mbq = header.weight_kg, header.height_m, header.dose_bq
    if weight_kg and weight_kg >= 1000:
        notes.append(f"The header's weight, {weight_kg:g}, is taken to be in grams.")
        weight_kg /= 1000
    if height_cm and height_cm > 3:
        notes.append(f"The header's height, {height_cm:g}, is taken to be in centimetres.")
    elif height_cm:
        height_cm = round(height_cm * 100, 4)
    if dose_mbq and dose_mbq < 10_000:
        notes.append(f"The header's dose, {dose_mbq:g}, is taken to be in MBq, not Bq.")
    elif dose_mbq:
        dose_mbq /= 1e6
    start_s, injected_s = _scan_start_s(header, frames), header.injected_s
    if start_s is not None and injected_s is not None and 0 <= start_s < 2 * DAY_S:
        injected_s = start_s - (start_s - injected_s) % DAY_S  # the scan's date was removed
    if start_s is not None and injected_s is None and header.injected_time_of_day_s is not None:
        injected_s = start_s - (start_s - header.injected_time_of_day_s) % DAY_S
        if (header.half_life_s or 0) * MOST_HALF_LIVES > DAY_S:
            notes.append("The injection has no date: it is taken to be within a day of the scan.")
    inputs = SuvInputs(
        weight_kg,
        height_cm,
        next((sex for sex in ("M", "F", "O") if sex == header.sex), None),
        dose_mbq,
        header.half_life_s,
        _moment(injected_s),
        _moment(start_s),
    )
    return inputs, notes


def _moment(seconds: float | None) -> datetime | None:
    return None if seconds is None else EPOCH + timedelta(seconds=round(seconds, 3))


def _scan_start_s(header: PetHeader, frames: Sequence[Frame]) -> float | None:
    """The moment to which an image with DecayCorrection START is corrected."""
    acquired_s = min((f.acquired_s for f in frames if f.acquired_s is not None), default=None)
    if acquired_s is None:
        return header.series_s
    if header.decay_correction == "NONE":
        return acquired_s
    if header.vendor_start_s is not None and abs(header.vendor_start_s - acquired_s) < DAY_S:
        return header.vendor_start_s
    if header.series_s is not None and header.series_s <= acquired_s + 1:
        return header.series_s
    # The series was made again later, and took that time.
    starts_s = [
        frame.acquired_s + mean_time_s(frame.duration_s, header.half_life_s) - frame.reference_s
        for frame in frames
        if frame.acquired_s is not None and frame.reference_s is not None
        if frame.duration_s and header.half_life_s
    ]
    if starts_s:
        return statistics.median(starts_s)
    return None if header.decay_correction == "START" else acquired_s


def mean_time_s(duration_s: float, half_life_s: float) -> float:
    """When, within a frame, the decaying activity equals its mean over the frame."""
    rate = math.log(2) / half_life_s
    return math.log(rate * duration_s / -math.expm1(-rate * duration_s)) / rate


def uptake_time_s(inputs: SuvInputs) -> float | None:
    if inputs.injected is None or inputs.scan_start is None:
        return None
    return (inputs.scan_start - inputs.injected).total_seconds()


def uptake_problem(inputs: SuvInputs) -> str:
    uptake_s = uptake_time_s(inputs)
    if uptake_s is None:
        return ""
    if 0 <= uptake_s <= MOST_HALF_LIVES * (inputs.half_life_s or math.inf):
        return ""
    if -DAY_S / 2 < uptake_s < 0:
        return f"The injection is {-uptake_s / 60:.0f} min after the start of the scan."
    if 0 < uptake_s < DAY_S:
        return (
            f"The injection is after the scan, or {uptake_s / 3600:.1f} h before it, which is "
            "more than ten half-lives."
        )
    when = "after the scan" if uptake_s < 0 else "before the scan, more than ten half-lives"
    return (
        f"The injection is {abs(uptake_s) / 3600:,.0f} h {when}. De-identification may have "
        "shifted one date and not the other."
    )
