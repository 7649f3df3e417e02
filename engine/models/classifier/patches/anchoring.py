"""An exam's images as a recipe reads them, and the gland's median in each. Made once an exam."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

from lesionlens.engine.doubts import Code, Doubt
from lesionlens.engine.imaging.exam import Exam
from lesionlens.engine.imaging.roles import ROLE_NAMES, Role
from lesionlens.engine.imaging.volume import Mask, Volume
from lesionlens.engine.lesions.shapes import ball
from lesionlens.engine.models.classifier.patches.diffusion import (
    diffusion_doubts,
    low_b_doubts,
    matched,
)
from lesionlens.engine.models.classifier.patches.medians import median_in
from lesionlens.engine.models.classifier.patches.planes import upright
from lesionlens.engine.models.classifier.recipe import Channel, PatchRecipe

_STAND_IN_RADIUS_MM = 20.0


@dataclass(frozen=True, eq=False)
class Anchored:
    volumes: Mapping[Role, Volume]
    """Upright, and registered if the recipe is."""
    medians: Mapping[Role, float] = field(default_factory=dict)
    """Of the gland, in the roles that are scaled by it and show it."""
    doubts: tuple[Doubt, ...] = ()
    notes: tuple[Doubt, ...] = ()

    def unit(self, channel: Channel) -> float:
        """The volume's value where the channel's window or table has 1."""
        return self.medians.get(channel.role, 1.0) if channel.needs_gland else 1.0


_cache: WeakKeyDictionary[Exam, dict[PatchRecipe, Anchored]] = WeakKeyDictionary()


def anchored(exam: Exam, recipe: PatchRecipe) -> Anchored:
    """Kept for as long as the exam lives."""
    known = _cache.setdefault(exam, {})
    if recipe not in known:
        known[recipe] = _anchor(exam, recipe)
    return known[recipe]


def _anchor(exam: Exam, recipe: PatchRecipe) -> Anchored:
    placed = exam.aligned if recipe.registered else exam.volume
    volumes = {role: upright(placed(role)) for role in recipe.roles}
    if not recipe.needs_gland:
        return Anchored(volumes)
    gland = _gland_or_stand_in(exam)
    doubts: list[Doubt] = []
    notes = [doubt for doubt in exam.gland_doubts if doubt.code == Code.GLAND]
    if Role.DWI in volumes and Role.ADC in exam.volumes:
        has_limits = any(channel.b_values for channel in recipe.channels)
        if volumes[Role.DWI].b_value is None or not has_limits:
            doubts += low_b_doubts(volumes[Role.DWI], placed(Role.ADC), gland)
    if recipe.diffusion:
        dwi, adc = volumes[Role.DWI], volumes[Role.ADC]
        doubts += diffusion_doubts(dwi, adc, gland, recipe.diffusion)
        volumes[Role.DWI], volumes[Role.ADC] = matched(dwi, adc, gland, recipe.diffusion)
        if dwi.b_value != (b_value := volumes[Role.DWI].b_value):
            change = f"from b = {dwi.b_value:g} to the model's {b_value:g} s/mm²"
            notes.append(Doubt(Code.ADAPTED, f"The DWI was brought {change}, by the ADC."))
    medians = {}
    for role in dict.fromkeys(each.role for each in recipe.channels if each.needs_gland):
        if median := median_in(volumes[role], gland):
            medians[role] = median
        else:
            lack = f"The {ROLE_NAMES[role]} shows too little of the prostate"
            doubts.append(Doubt(Code.OUTSIDE_IMAGE, f"{lack} to take an intensity scale from."))
    return Anchored(volumes, medians, tuple(doubts), tuple(notes))


def _gland_or_stand_in(exam: Exam) -> Mask:
    """Prostate MRI is centred on the gland. A patch cut by the stand-in is doubted all the same."""
    if exam.gland and not exam.gland.is_empty:
        return exam.gland
    grid = exam.reference.grid
    return ball(grid, grid.centre_mm, _STAND_IN_RADIUS_MM)
