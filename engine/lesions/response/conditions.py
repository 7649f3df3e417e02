"""Whether two PETs were made alike enough for PERCIST."""

import re
from collections.abc import Iterator

import numpy as np

from lesionlens.engine.lesions.follow_up import PetConditions

_UPTAKE_MIN = 15
_LIVER_SHARE, _LIVER_SUL = 0.2, 0.3
_FDG = "fdg"
_NUCLIDE_ONLY = re.compile(r"18f(luorine)?|f(luorine)?18|")
_UNLIKE = "The scans are not comparable by PERCIST:"


def tracers_differ(prior: PetConditions, current: PetConditions) -> bool:
    tracers = {_tracer(prior), _tracer(current)}
    return len(tracers) > 1 and "" not in tracers


def differences(prior: PetConditions, current: PetConditions) -> Iterator[str]:
    tracers = {_tracer(prior), _tracer(current)}
    if tracers_differ(prior, current):
        yield _unlike("the tracer", prior.tracer, current.tracer)
    elif tracers - {_FDG, ""}:
        yield "PERCIST is defined for FDG, and this is another tracer."
    then, now = prior.uptake_min, current.uptake_min
    if then is not None and now is not None and round(abs(then - now)) > _UPTAKE_MIN:
        yield _unlike("the uptake time", f"{then:.0f} min", f"{now:.0f} min")
    unknown = ["tracer"] * ("" in tracers) + ["uptake time"] * (None in (then, now))
    for name in ("scanner", "reconstruction"):
        before, after = getattr(prior, name), getattr(current, name)
        if not (before and after):
            unknown.append(name)
        elif before.casefold() != after.casefold():
            yield _unlike(f"the {name}", before, after)
    if not np.allclose(prior.voxel_mm, current.voxel_mm, rtol=0.02):
        sizes = (" × ".join(f"{mm:.1f}" for mm in e.voxel_mm[::-1]) for e in (prior, current))
        yield _unlike("the voxel size", *(f"{size} mm" for size in sizes))
    if unknown:
        yield f"Not stated for both scans, and so not compared: {', '.join(unknown)}."


def liver_differences(prior_sul: float, current_sul: float) -> Iterator[str]:
    apart = round(abs(prior_sul - current_sul), 2)
    if apart > min(_LIVER_SUL, _LIVER_SHARE * max(prior_sul, current_sul)):
        yield _unlike("the liver's mean SUL", f"{prior_sul:.2f}", f"{current_sul:.2f}")


def _unlike(what: str, prior: str, current: str) -> str:
    return f"{_UNLIKE} {what} was {prior} in the prior, and is {current} now."


def _tracer(pet: PetConditions) -> str:
    """Empty if the header names none, or only its nuclide."""
    text = re.sub(r"[\W_]", "", pet.tracer.casefold())
    if _NUCLIDE_ONLY.fullmatch(text):
        return ""
    return _FDG if _FDG in text or "glucose" in text else text
