"""Standardised uptake values: for every kind of header a factor, or the reason for none."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

from lesionlens.engine.doubts import Code, Doubt
from lesionlens.engine.imaging.naming import says, words_of
from lesionlens.engine.imaging.pet.body_size import MissingInputError, normaliser
from lesionlens.engine.imaging.pet.factors import body_weight_factors
from lesionlens.engine.imaging.pet.header import PetHeader, SuvInputs, SuvSettings
from lesionlens.engine.imaging.pet.inputs import (
    INPUT_NAMES,
    stated_inputs,
    uptake_problem,
    uptake_time_s,
)
from lesionlens.engine.imaging.pet.times import MOST_HALF_LIVES, MOST_USUAL_HALF_LIVES
from lesionlens.engine.imaging.study import Series, Stack, Study

UNCORRECTED_WORDS = r"nac|no ?ac|non ?ac|uncorr\w*"
_COMPARABLE_UPTAKE_MIN = 15
"""PERCIST 1.0 asks that the uptake times of two scans differ by no more."""
_UNIT_NAMES = {"BQML": "Bq/mL", "CNTS": "counts", "PROPCNTS": "counts", "CPS": "counts/s"}


@dataclass(frozen=True)
class Suv:
    """How one PET volume becomes SUV."""

    header_inputs: SuvInputs
    inputs: SuvInputs
    """With the user's corrections."""
    unit: str
    """Of the values after `factors`: "SUVbw", or such as "Bq/mL" if there is a `problem`."""
    factors: tuple[float, ...]
    """For each frame, what its rescaled values are multiplied by."""
    per_bw: float = 1.0
    """This kind of SUV divided by SUVbw."""
    problem: str = ""
    """Why there is no SUV; empty if there is one."""
    notes: tuple[str, ...] = ()
    uptake_min: float | None = None
    """From injection to the start of the scan; None if unknown or impossible."""

    @property
    def edited(self) -> bool:
        return self.inputs != self.header_inputs

    @property
    def warnings(self) -> tuple[Doubt, ...]:
        sentences = (*self.notes, f"No SUV. {self.problem}") if self.problem else self.notes
        return tuple(Doubt(Code.SUV, sentence) for sentence in sentences)


def suv_of(series: Series, settings: SuvSettings, stack: Stack | None = None) -> Suv:
    """For one volume of a PET series; by default its last."""
    header, frames = series.pet, (stack or series.stacks[-1]).frames
    if header is None:
        raise ValueError(f"Series {series.title} has no PET header.")
    header = replace(header, dynamic=header.dynamic or any(s.phase for s in series.stacks))
    stated, notes, unsettled = stated_inputs(header, [f for s in series.stacks for f in s.frames])
    inputs = stated.corrected_by(settings.edits)
    if edited := [
        name for key, name in INPUT_NAMES.items() if vars(inputs)[key] != vars(stated)[key]
    ]:
        notes.append(f"Edited: {', '.join(edited)}.")
    uptake_s = None if uptake_problem(header, inputs) else uptake_time_s(inputs)
    uptake_min = None if uptake_s is None else max(uptake_s, 0) / 60
    unit, per_bw, problem = f"SUV{settings.kind[:3]}", 1.0, ""
    try:
        factors = body_weight_factors(header, frames, stated, inputs, notes, unsettled)
        if settings.kind != "bw":
            per_bw = normaliser(settings.kind, inputs) / normaliser("bw", inputs)
        notes += _doubts(series, inputs)
    except MissingInputError as error:
        unit, problem = _UNIT_NAMES.get(header.units, header.units), str(error)
        factors = [1.0] * len(frames)
    scaled = tuple(factor * per_bw for factor in factors)
    return Suv(stated, inputs, unit, scaled, per_bw, problem, tuple(notes), uptake_min)


def settings_for(study: Study, series: Series) -> SuvSettings:
    """The user's settings. A scan start was typed for the PET that holds the role, and no other."""
    settings = study.choices.suv
    if study.pet_ref and study.pet_ref.series_uid == series.uid:
        return settings
    return replace(settings, edits=replace(settings.edits, scan_start=None))


def suv_of_study(study: Study) -> Suv | None:
    """For the PET that holds the role, with the user's settings; None without a PET header."""
    ref = study.pet_ref
    if ref is None or study.series_of(ref).pet is None:
        return None
    return suv_of(study.series_of(ref), study.choices.suv, study.stack(ref))


def differences(study: Study, prior: Study) -> tuple[str, ...]:
    """Why the SUVs of two studies may not be comparable."""
    now, before = suv_of_study(study), suv_of_study(prior)
    if now is None or before is None:
        return ()
    found = []
    tracers = _tracer(study), _tracer(prior)
    if _tracer_key(tracers[0]) != _tracer_key(tracers[1]):
        found.append(f"The tracers differ: {tracers[0]} now, {tracers[1]} in the prior.")
    if now.uptake_min is None or before.uptake_min is None:
        found.append("An uptake time is not known, so the SUVs may not be comparable.")
    elif abs(now.uptake_min - before.uptake_min) > _COMPARABLE_UPTAKE_MIN:
        found.append(
            f"The uptake times differ: {now.uptake_min:.0f} min now, "
            f"{before.uptake_min:.0f} min in the prior."
        )
    if now.unit != before.unit:
        found.append(f"The units differ: {now.unit} now, {before.unit} in the prior.")
    return tuple(found)


def is_quantitative(header: PetHeader) -> bool:
    """Whether the right weight, dose and times could make an SUV of it."""
    return header.attenuation_corrected and header.units in ("BQML", "GML", "CM2ML", "CNTS")


def _doubts(series: Series, inputs: SuvInputs) -> Iterator[str]:
    """Values that make an SUV, but are more often a slip at the console than the truth."""
    if says(series.description, UNCORRECTED_WORDS):
        yield "Its description says that it is not attenuation-corrected, against its header."
    if inputs.weight_kg and not 20 <= inputs.weight_kg <= 250:
        yield f"A weight of {inputs.weight_kg:g} kg is unusual for an adult. Check it."
    if inputs.dose_mbq and not 10 <= inputs.dose_mbq <= 2500:
        yield f"A dose of {inputs.dose_mbq:g} MBq is unusual. Check it."
    uptake_s = uptake_time_s(inputs) or 0.0
    if MOST_USUAL_HALF_LIVES < uptake_s / (inputs.half_life_s or math.inf) <= MOST_HALF_LIVES:
        yield f"An uptake time of {uptake_s / 3600:.1f} h is unusually long. Check the times."


def _tracer(study: Study) -> str:
    header = study.series_of(study.pet_ref).pet if study.pet_ref else None
    return (header.tracer if header else "") or "unknown"


def _tracer_key(tracer: str) -> str:
    text = "".join(words_of(tracer))
    return "fdg" if "fdg" in text or "glucose" in text else text
