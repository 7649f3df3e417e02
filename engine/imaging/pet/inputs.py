"""The weight, dose and times that a PET header states, and whether they can be true."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from lesionlens.engine.imaging.pet.header import DAY_S, EPOCH, PetHeader, SuvInputs
from lesionlens.engine.imaging.pet.times import injection, is_possible, scan_start
from lesionlens.engine.imaging.study import Frame

INPUT_NAMES = {
    "weight_kg": "weight", "height_cm": "height", "sex": "sex", "dose_mbq": "dose",
    "half_life_s": "half-life", "injected": "injection time", "scan_start": "scan start",
}  # fmt: skip


def stated_inputs(
    header: PetHeader, frames: Sequence[Frame]
) -> tuple[SuvInputs, list[str], dict[str, str]]:
    """With notes on what was decided, and by its field why a time was left open."""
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
        if not header.enhanced:
            notes.append(f"The header's dose, {dose_mbq:g}, is taken to be in MBq, not Bq.")
    elif dose_mbq:
        dose_mbq /= 1e6
    if header.half_life_s and header.half_life_is_assumed:
        notes.append(f"The header has no half-life: its nuclide's is {header.half_life_s:g} s.")
    start = scan_start(header, frames)
    acquired_s = min((f.acquired_s for f in frames if f.acquired_s is not None), default=None)
    injected = injection(header, acquired_s if start.seconds is None else start.seconds)
    inputs = SuvInputs(
        weight_kg,
        height_cm,
        next((sex for sex in ("M", "F", "O") if sex == header.sex), None),
        dose_mbq,
        header.half_life_s,
        _moment(injected.seconds),
        _moment(start.seconds),
    )
    times = {"scan_start": start, "injected": injected}
    notes += [time.remark for time in times.values() if time.remark and time.seconds is not None]
    return inputs, notes, {key: t.remark for key, t in times.items() if t.seconds is None}


def _moment(seconds: float | None) -> datetime | None:
    return None if seconds is None else EPOCH + timedelta(seconds=round(seconds, 3))


def uptake_time_s(inputs: SuvInputs) -> float | None:
    if inputs.injected is None or inputs.scan_start is None:
        return None
    return (inputs.scan_start - inputs.injected).total_seconds()


def uptake_problem(header: PetHeader, inputs: SuvInputs) -> str:
    uptake_s = uptake_time_s(inputs)
    if uptake_s is None:
        return ""
    if is_possible(replace(header, half_life_s=inputs.half_life_s), uptake_s):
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
