"""A cohort's column as a few groups, none of which could single out a patient."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from lesionlens.engine.cohorts.labels import without_unknowns
from lesionlens.engine.imaging import Floats
from lesionlens.engine.tables import as_numbers

# Smaller groups are pooled: their figures would be noise, and their names might be patients'.
LEAST_PATIENTS = 5
REST = "(the rest)"
_MOST_GROUPS = 12


def groups_of(texts: Sequence[str], patients: NDArray[np.intp]) -> dict[str, NDArray[np.bool_]]:
    """Each group's members, by its name."""
    names = _group_names(texts)
    sizes = Counter(name for name, _ in set(zip(names, patients.tolist(), strict=True)))
    largest = sorted(sizes, key=lambda name: (-sizes[name], name))[:_MOST_GROUPS]
    shown = sorted(name for name in largest if sizes[name] >= LEAST_PATIENTS)
    members = {name: np.array(names) == name for name in shown} | {REST: ~np.isin(names, shown)}
    return {name: own for name, own in members.items() if own.any()}


def as_measurement(texts: Sequence[str]) -> Floats | None:
    """None unless they are numbers, and too many different ones to be a group each."""
    return as_numbers(without_unknowns(texts)) if len(set(texts)) > _MOST_GROUPS else None


def rounded_quantiles(numbers: Floats, shares: Sequence[float]) -> list[float]:
    """To three digits, for the column may hold record numbers or dates. A year keeps its four."""
    digits = 4 if 1900 <= np.nanmin(numbers) <= np.nanmax(numbers) < 2100 else 3
    return [float(f"{edge:.{digits}g}") for edge in np.nanquantile(numbers, shares)]


def _group_names(texts: Sequence[str]) -> list[str]:
    """A measurement is cut into thirds; other values stand for themselves, whatever their case."""
    numbers = as_measurement(texts)
    if numbers is None:
        spellings = {text.casefold(): text or "(empty)" for text in reversed(texts)}
        return [spellings[text.casefold()] for text in texts]
    low, high = rounded_quantiles(numbers, (1 / 3, 2 / 3))
    thirds = (f"1: up to {low:g}", f"2: over {low:g}, up to {high:g}", f"3: over {high:g}")
    return [
        "(empty)" if np.isnan(number) else thirds[int(number > low) + int(number > high)]
        for number in numbers
    ]
