"""The patch recipe that suits a cohort's images."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress

from lesionlens.engine.cohorts.cohort import Row
from lesionlens.engine.cohorts.opening import RowOpener
from lesionlens.engine.errors import InputError, LesionLensError
from lesionlens.engine.imaging.exam import Exam
from lesionlens.engine.imaging.roles import PET_ROLES, Role
from lesionlens.engine.lesions.lesion import Lesion
from lesionlens.engine.models.classifier.patches import cut_patch
from lesionlens.engine.models.classifier.recipe import (
    LUNG_NODULE,
    PETCT_MASKED,
    PROSTATE_CENTRED,
    Channel,
    PatchRecipe,
)
from lesionlens.engine.models.segmenter.gland import with_gland
from lesionlens.engine.progress import Progress

_SAMPLE = 5
# For the images that neither article covers: 64 mm around the lesion, in every role at hand.
_CENTRED_CHANNELS = (
    Channel(role=Role.T2, pixel_mm=1.0, scaling="relative", window=(0, 3)),
    Channel(role=Role.DWI, pixel_mm=1.0, scaling="relative", window=(0, 5)),
    Channel(role=Role.ADC, pixel_mm=1.0, window=(0, 3000)),
    Channel(role=Role.CT, pixel_mm=1.0, window=(-1000, 400)),
    Channel(role=Role.CT, pixel_mm=1.0, window=(-160, 240)),
    Channel(role=Role.SUV, pixel_mm=1.0, window=(0, 30)),
    Channel(role=Role.PET, pixel_mm=1.0, scaling="relative", window=(0, 20)),
    Channel(role=Role.IMAGE, pixel_mm=1.0, scaling="equalised"),
)


def suitable_recipe(rows: Sequence[Row], progress: Progress) -> PatchRecipe:
    """The recipe that most of a few rows, taken from all through the cohort, call for."""
    opener, votes = RowOpener(), Counter[PatchRecipe]()
    reason = rows[0].problem
    for row in _spread(rows):
        progress("Looking at the images", votes.total(), _SAMPLE)
        try:
            votes[_recipe_for(*opener.open(row))] += 1
        except (LesionLensError, OSError) as error:
            reason = f"{row.place}: {error}"
        if votes.total() == _SAMPLE or max(votes.values(), default=0) > _SAMPLE / 2:
            break
    if not votes:
        raise InputError(f"No row of the cohort can be used. {reason}")
    return votes.most_common(1)[0][0]


def lacks_pet(rows: Sequence[Row], progress: Progress) -> bool:
    """Whether a few rows, taken from all through the cohort, open and show no sign of any."""
    opener, without = RowOpener(), 0
    for row in _spread(rows):
        progress("Looking at the images", without, _SAMPLE)
        with suppress(LesionLensError, OSError):
            if opener.open(row)[0].volumes.keys() & PET_ROLES:
                return False
            if (without := without + 1) == _SAMPLE:
                break
    return without > 0


def _spread(rows: Sequence[Row]) -> Iterator[Row]:
    """The usable rows, in an order whose first few lie far apart."""
    usable = [row for row in rows if not row.problem]
    step = max(len(usable) // _SAMPLE, 1)
    return (row for start in range(step) for row in usable[start::step])


def limited(recipe: PatchRecipe, roles: Collection[str]) -> PatchRecipe:
    """The recipe with only these roles' channels."""
    if unknown := set(roles) - set(recipe.roles):
        raise InputError(
            f"The recipe {recipe.name} has no channel {', '.join(sorted(unknown))}. "
            f"It has {', '.join(recipe.roles)}."
        )
    kept = [role for role in recipe.roles if role in roles]
    return recipe.only(*kept) if 0 < len(kept) < len(recipe.roles) else recipe


def _recipe_for(exam: Exam, lesion: Lesion) -> PatchRecipe:
    """An article's recipe where it reads every role, so that no image is silently ignored."""
    roles = exam.volumes.keys() - {Role.IMAGE} or {Role.IMAGE}
    if roles == {Role.CT}:
        if not cut_patch(exam, lesion, LUNG_NODULE).doubts:
            return LUNG_NODULE
    elif roles <= set(PROSTATE_CENTRED.roles):
        recipe = limited(PROSTATE_CENTRED, roles)
        if not recipe.needs_gland or with_gland(exam).gland:
            return recipe
    elif roles <= set(PETCT_MASKED.roles):
        return limited(PETCT_MASKED, roles)
    channels = tuple(channel for channel in _CENTRED_CHANNELS if channel.role in roles)
    if not channels:
        raise InputError("It has no axial T2, DWI, ADC, CT or PET from which to cut a patch.")
    return PatchRecipe(name="centred", channels=channels, size_px=64, centre="outline")
