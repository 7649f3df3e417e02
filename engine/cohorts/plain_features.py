"""What the plain baselines know of each lesion. A network is worth only what it adds to them."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from lesionlens.engine.cohorts.cohort import Row
from lesionlens.engine.cohorts.labels import without_unknowns
from lesionlens.engine.cohorts.measuring import measure_rows
from lesionlens.engine.cohorts.patch_cache import Cut
from lesionlens.engine.cohorts.patch_set import INTENSITIES, centre_intensities
from lesionlens.engine.cohorts.plan import CohortOptions
from lesionlens.engine.errors import InputError
from lesionlens.engine.imaging import Floats, Role
from lesionlens.engine.models.classifier.recipe import Channel, PatchRecipe
from lesionlens.engine.progress import Progress
from lesionlens.engine.radiomics.rows import MeasuredRow, Radiomics
from lesionlens.engine.tables import as_numbers, find_header

_MOST_CATEGORIES = 50
_MOST_CODES = 12
_CENTRAL_MM = 6.0


def image_features(recipe: PatchRecipe, cuts: Sequence[Cut]) -> Iterator[tuple[str, Floats]]:
    """(n, f) features by name."""
    patches = np.stack([cut.patch for cut in cuts])
    for name, values in (
        ("size alone", [cut.volume_ml for cut in cuts]),
        ("SUVmax alone", [cut.suv_max for cut in cuts]),
    ):
        known = np.array(values)[:, None]
        if (known > 0).any():
            yield name, np.log(np.where(known > 0, known, np.nan))
    yield INTENSITIES, centre_intensities(patches)
    if Role.ADC in recipe.roles:
        index = [channel.role for channel in recipe.channels].index(Role.ADC)
        yield "central ADC alone", _central_mean(patches[:, index], recipe.channels[index])


def clinical_features(
    options: CohortOptions, columns: Mapping[str, Sequence[str]]
) -> dict[str, Floats]:
    """(n, f) for each column that the user named or, failing that, the preset knows of."""
    named = [_column(name, columns) for name in options.baseline_columns]
    usual = [find_header(columns, headers) for headers in options.preset.baseline_headers]
    return {
        name: _encoded(name, columns[name], is_category=name in usual)
        for name in named or filter(None, usual)
    }


def radiomic_features(
    rows: Sequence[Row], labelled: Sequence[int], progress: Progress
) -> Floats | None:
    """(n, f), and NaN but in the labelled rows. None if no lesion has any."""
    results = measure_rows([rows[index] for index in labelled], Radiomics(), progress)
    found = [each.features if isinstance(each, MeasuredRow) else {} for each in results]
    names = list(dict.fromkeys(name for each in found for name in each))
    features = np.full((len(rows), len(names)), np.nan)
    for index, own in zip(labelled, found, strict=True):
        features[index] = [own.get(name, np.nan) for name in names]
    return features if names else None


def _central_mean(planes: np.ndarray, channel: Channel) -> Floats:
    """(n, 1), over 6 mm: that is 3 × 3 pixels of the public cohort's ADC."""
    size = planes.shape[-1]
    width = round(_CENTRAL_MM / channel.pixel_mm) if channel.pixel_mm else size // 4
    width = min(max(width, 1), size)
    # A patch of ranks has its voxel above and to the right of its middle.
    top, left = (size - width) // 2, (size - width + 1) // 2
    centre = planes[:, top : top + width, left : left + width]
    means: Floats = centre.mean(axis=(1, 2), dtype=np.float64)[:, None]
    return means


def _column(name: str, columns: Mapping[str, Sequence[str]]) -> str:
    if found := find_header(columns, [name]):
        return found
    raise InputError(f"The cohort has no column “{name}”. It has: {', '.join(columns) or 'none'}.")


def _encoded(name: str, texts: Sequence[str], *, is_category: bool) -> Floats:
    """(n, f): a column of numbers as it is, any other with one feature for each value.

    `is_category`: a few different numbers are codes, as for hospitals, and have no order.
    """
    texts = without_unknowns(texts)
    values, codes = np.unique([text.casefold() for text in texts], return_inverse=True)
    numbers = as_numbers(texts)
    if numbers is not None and not (is_category and len(values) <= _MOST_CODES):
        return numbers[:, None]
    words = [text for text in dict.fromkeys(texts) if text and as_numbers([text]) is None]
    if len(values) - len(words) > _MOST_CODES:
        # As categories, an age would tell nothing, and the network would seem to beat it.
        odd = f"“{words[0]}”" if words else "both decimal points and commas"
        raise InputError(f"The column “{name}” holds numbers, but also {odd}. Correct that.")
    if len(values) > _MOST_CATEGORIES:
        raise InputError(f"The column “{name}” is not numbers, and has too many different values.")
    return np.eye(len(values))[codes]
