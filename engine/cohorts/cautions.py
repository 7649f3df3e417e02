"""What is odd about a cohort that can still be trained on. It names rows, and never a patient."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from lesionlens.engine.cohorts.cohort import Row
from lesionlens.engine.cohorts.patch_cache import Cut
from lesionlens.engine.imaging.identity import id_key
from lesionlens.engine.models.classifier.recipe import PatchRecipe


def cautions(rows: Sequence[Row], cuts: Sequence[Cut], recipe: PatchRecipe) -> Iterator[str]:
    """Sentences on the rows that were cut, given in the same order as their cuts."""
    for what, remarks in (
        ("break an assumption of the recipe", [" ".join(cut.doubts[:1]) for cut in cuts]),
        ("have a doubtful outline", [cut.outline_warning for cut in cuts]),
    ):
        if found := [(row, remark) for row, remark in zip(rows, remarks, strict=True) if remark]:
            yield (
                f"{len(found)} of {len(rows)} lesions {what}, and are used all the same. "
                f"The first ({found[0][0].place}): {found[0][1]}"
            )
    yield from _blank_roles(cuts, recipe)
    yield from _shared_images(rows, cuts)


def _blank_roles(cuts: Sequence[Cut], recipe: PatchRecipe) -> Iterator[str]:
    """Images in another unit than their role's fall outside its window."""
    # A blanked patch is zero around the lesion, so only its other values tell.
    varies = np.array([[np.ptp(_shown(plane)) > 0 for plane in cut.patch] for cut in cuts])
    for role in recipe.roles:
        own = [channel.role == role for channel in recipe.channels]
        if (blank := int((~varies[:, own].any(axis=1)).sum())) > len(cuts) / 10:
            yield (
                f"The {role.upper()} patch shows nothing in {blank} of {len(cuts)} lesions. Check "
                "that those images cover the lesion, in the usual unit (HU, SUV, 10⁻⁶ mm²/s)."
            )


def _shown(plane: NDArray[np.float32]) -> NDArray[np.float32]:
    return plane[plane > 0] if plane.any() else plane


def _shared_images(rows: Sequence[Row], cuts: Sequence[Cut]) -> Iterator[str]:
    places: dict[str, dict[str, str]] = defaultdict(dict)
    for row, cut in zip(rows, cuts, strict=True):
        places[cut.fingerprint].setdefault(id_key(row.patient), row.place)
    if shared := [list(own.values()) for own in places.values() if len(own) > 1]:
        yield (
            f"The same images are listed under different patients ({', '.join(shared[0][:3])}). "
            "They count as one patient, so that no image is both trained and tested on."
        )
