"""What turns each frame's values into SUV by body weight, for every kind of PET header."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

from lesionlens.engine.imaging.pet.body_size import MissingInputError, normaliser
from lesionlens.engine.imaging.pet.header import EPOCH, PetHeader, SuvInputs, SuvKind
from lesionlens.engine.imaging.pet.inputs import INPUT_NAMES, uptake_problem, uptake_time_s
from lesionlens.engine.imaging.pet.times import MOST_HALF_LIVES, mean_time_s
from lesionlens.engine.imaging.study import Frame

_STORED_KINDS: dict[str, SuvKind] = {
    "BW": "bw", "LBM": "lbm", "LBMJAMES128": "lbm_james128", "LBMJANMA": "lbm_janma",
    "IBW": "ibw", "BSA": "bsa",
}  # fmt: skip


def body_weight_factors(
    header: PetHeader,
    frames: Sequence[Frame],
    stated: SuvInputs,
    inputs: SuvInputs,
    notes: list[str],
    unsettled: Mapping[str, str],
) -> list[float]:
    """`unsettled` says, by its field, why the header leaves an input open."""
    if not header.attenuation_corrected:
        raise MissingInputError("The series is not corrected for attenuation.")
    to_suv, to_activity = zip(*(frame.philips_factors for frame in frames), strict=True)
    if header.units in ("GML", "CM2ML"):
        default = "BW" if header.units == "GML" else "BSA"
        kind = _STORED_KINDS.get(header.suv_type or default)
        if kind is None or (kind == "bsa") != (header.units == "CM2ML"):
            raise MissingInputError(f"{header.suv_type} in {header.units} is no known kind of SUV.")
        return [_restated(header, kind, stated, inputs, notes)] * len(frames)
    if header.units == "CNTS" and all(to_suv):
        correction = _restated(header, "bw", stated, inputs, notes)
        return [factor * correction for factor in to_suv]
    if header.units != "BQML" and not (header.units == "CNTS" and all(to_activity)):
        raise MissingInputError(
            f"The series is in {header.units or 'no stated unit'}, not in calibrated activity, "
            "as an image without attenuation correction is."
        )
    weight_g = normaliser("bw", inputs)
    doses_bq = _decayed_doses_bq(header, frames, stated, inputs, unsettled)
    scales = to_activity if header.units == "CNTS" else [1.0] * len(frames)
    return [scale * weight_g / dose_bq for scale, dose_bq in zip(scales, doses_bq, strict=True)]


def _decayed_doses_bq(
    header: PetHeader,
    frames: Sequence[Frame],
    stated: SuvInputs,
    inputs: SuvInputs,
    unsettled: Mapping[str, str],
) -> list[float]:
    """The dose at the moment that each frame's values stand for."""
    if inputs.dose_mbq is None:
        raise MissingInputError("The injected dose is missing.")
    if problem := uptake_problem(header, inputs):
        raise MissingInputError(problem)
    half_life_s = inputs.half_life_s
    if header.decay_correction == "ADMIN":
        # The scanner corrected to the injection time that it was told, right or not.
        early_s = uptake_time_s(replace(inputs, scan_start=stated.injected)) or 0.0
        if half_life_s and abs(early_s) > MOST_HALF_LIVES * half_life_s:
            raise MissingInputError("The image is decay-corrected to a very different injection.")
        return [inputs.dose_mbq * 1e6 * 0.5 ** (early_s / (half_life_s or math.inf))] * len(frames)
    if header.decay_correction not in ("START", "NONE"):
        raise MissingInputError("The header does not say how the image is corrected for decay.")
    uptake_s = uptake_time_s(inputs)
    if uptake_s is None or half_life_s is None:
        lacking = next(k for k in ("half_life_s", "scan_start", "injected") if not vars(inputs)[k])
        raise MissingInputError(unsettled.get(lacking) or f"The {INPUT_NAMES[lacking]} is missing.")
    delays_s = [0.0] * len(frames)
    if header.decay_correction == "NONE":
        delays_s = [_delay_s(frame, stated, half_life_s) for frame in frames]
    return [inputs.dose_mbq * 1e6 * 0.5 ** ((uptake_s + d) / half_life_s) for d in delays_s]


def _delay_s(frame: Frame, stated: SuvInputs, half_life_s: float) -> float:
    """From the start of the scan to the moment that an uncorrected frame stands for."""
    if frame.acquired_s is None or frame.duration_s is None or stated.scan_start is None:
        raise MissingInputError("The image is not decay-corrected, and a slice has no timing.")
    start_s = (stated.scan_start - EPOCH).total_seconds()
    delay_s = frame.acquired_s - start_s + mean_time_s(frame.duration_s, half_life_s)
    if delay_s > MOST_HALF_LIVES * half_life_s:
        raise MissingInputError("A slice was acquired over ten half-lives after the first.")
    return delay_s


def _restated(
    header: PetHeader, kind: SuvKind, stated: SuvInputs, inputs: SuvInputs, notes: list[str]
) -> float:
    """What turns a stored SUV into SUVbw with the user's inputs in place of the scanner's."""
    used = inputs.corrected_by(stated)
    factor = 1.0
    if kind != "bw" or used.weight_kg != inputs.weight_kg:
        factor = normaliser("bw", inputs) / normaliser(kind, used)
    if used.dose_mbq and inputs.dose_mbq:
        factor *= used.dose_mbq / inputs.dose_mbq
    used_s, uptake_s = uptake_time_s(used), uptake_time_s(inputs)
    if uptake_problem(header, used):
        notes.append("The header's times are impossible. The stored SUV is used without them.")
    elif problem := uptake_problem(header, inputs):
        raise MissingInputError(problem)
    elif used_s is not None and uptake_s is not None and used.half_life_s and inputs.half_life_s:
        factor *= 2 ** (uptake_s / inputs.half_life_s - used_s / used.half_life_s)
    return factor
