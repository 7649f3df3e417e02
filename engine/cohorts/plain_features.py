"""What the plain baselines know of each lesion. A network is worth only what it adds to them."""

from collections.abc import Mapping, Sequence

import numpy as np

from lesionlens.engine.cohorts.patch_cache import Cut
from lesionlens.engine.cohorts.patch_set import INTENSITIES, centre_intensities
from lesionlens.engine.cohorts.plan import CohortOptions
from lesionlens.engine.errors import InputError
from lesionlens.engine.imaging import Floats, Role
from lesionlens.engine.models.classifier.recipe import PatchRecipe
from lesionlens.engine.tables import as_numbers, find_header

_MOST_CATEGORIES = 50


def plain_features(
    options: CohortOptions,
    recipe: PatchRecipe,
    cuts: Sequence[Cut],
    columns: Mapping[str, Sequence[str]],
) -> Mapping[str, Floats]:
    """(n, f) features by name. The first is the one that the card compares the network with."""
    intensities = {INTENSITIES: centre_intensities(np.stack([cut.patch for cut in cuts]))}
    log_volumes = np.log([[cut.volume_ml] for cut in cuts])
    size = {"size alone": log_volumes} if np.isfinite(log_volumes).all() else {}
    features = {**size, **intensities} if Role.CT in recipe.roles else {**intensities, **size}
    names = [_column(name, columns) for name in options.baseline_columns]
    if not names and (usual := find_header(columns, options.preset.baseline_headers)):
        names = [usual]
    if names:
        encoded = np.column_stack([_encoded(name, columns[name]) for name in names])
        return {f"{' and '.join(names)} alone": encoded, **features}
    return features


def _column(name: str, columns: Mapping[str, Sequence[str]]) -> str:
    if found := find_header(columns, [name]):
        return found
    raise InputError(f"The cohort has no column “{name}”. It has: {', '.join(columns) or 'none'}.")


def _encoded(name: str, texts: Sequence[str]) -> Floats:
    """(n, f): a column of numbers as it is, any other with one feature for each value."""
    if (numbers := as_numbers(texts)) is not None:
        return numbers[:, None]
    values, codes = np.unique([text.casefold() for text in texts], return_inverse=True)
    if len(values) > _MOST_CATEGORIES:
        raise InputError(f"The column “{name}” is not numbers, and has too many different values.")
    return np.eye(len(values))[codes]
