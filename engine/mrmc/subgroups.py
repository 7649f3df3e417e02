"""Splitting cases or readers by what a table says of them."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from lesionlens.engine.errors import InputError
from lesionlens.engine.tables import as_numbers

MOST_GROUPS = 8


def groups_of(cells: Sequence[str], most_numbers: int) -> dict[str, NDArray[np.bool_]]:
    """Each group's members, by its name. An empty cell is in none.

    More distinct numbers than `most_numbers` are split at their median.
    """
    numbers = as_numbers(cells)
    if numbers is not None:
        known = numbers[np.isfinite(numbers)]
        levels = np.unique(known)
        if len(levels) <= most_numbers:
            return {f"{level:g}": numbers == level for level in levels}
        cut = min(float(np.median(known)), levels[-2])
        return {f"≤ {cut:g}": numbers <= cut, f"> {cut:g}": numbers > cut}
    keys = np.array([cell.casefold() for cell in cells])
    spellings = {cell.casefold(): cell for cell in reversed(cells) if cell}
    if len(spellings) > MOST_GROUPS:
        raise InputError(f"It has {len(spellings)} values; the limit is {MOST_GROUPS} groups.")
    return {spellings[key]: keys == key for key in sorted(spellings)}
