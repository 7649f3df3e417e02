"""How a lesion becomes the small image that a network sees. A card carries its recipe."""

from itertools import pairwise
from typing import Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, model_validator

from lesionlens.engine.imaging.roles import Role
from lesionlens.engine.models.record import Record

Range = tuple[float, float]


class FieldOfView(Record):
    """What the volumes of a training cohort covered, which their equalisation leaned on."""

    size_mm: tuple[PositiveFloat, PositiveFloat, PositiveFloat]
    """Feet to head, front to back, and side to side."""
    background_share: Range | None = None
    """The usual shares of voxels that the scanner had set to zero, where it did so."""
    background_is_dark: bool = False
    """Whether a background that was left as noise can be told by being the darkest part."""


class RankTable(Record):
    """The rank that a value typically has in a volume of the training cohort's kind."""

    knots: tuple[tuple[float, float], ...] = Field(min_length=2, max_length=256)
    """(value, rank), joined by straight lines and level beyond the ends."""
    of_gland: bool = False
    """Whether the values are multiples of the gland's median, and not in the volume's unit."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not all(a < b and 0 <= low <= high <= 1 for (a, low), (b, high) in pairwise(self.knots)):
            raise ValueError("the values must rise, and their ranks with them from 0 to 1")
        return self


class Channel(Record):
    """One plane of a patch. A role may feed several, at other scales or in other windows."""

    role: Role
    pixel_mm: PositiveFloat | None = None
    """None fits the patch to the lesion's size."""
    scaling: Literal["window", "relative", "gland", "equalised", "typical"] = "window"
    """How values come to lie in 0 to 1.

    window: `window` is in the volume's unit. relative: it is in multiples of the mean of the
    tissue around the lesion, for arbitrary units. gland: it is in multiples of the prostate's
    median. equalised: a value becomes the share of the volume's voxels at or below it.
    typical: it becomes the share that `ranks` gives it, whatever else the volume holds.
    """
    window: Range = (0.0, 1.0)
    ranks: RankTable | None = None
    median_px: int = Field(default=1, ge=1, le=9)
    """The width of an in-plane median filter on the volume's own voxels; 1 is none."""
    field_of_view: FieldOfView | None = None
    b_values: Range | None = None
    """For diffusion: the b-values, in s/mm², that the model knows."""
    coarsest_pixel_mm: PositiveFloat | None = None
    thickest_slice_mm: PositiveFloat | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.window[0] >= self.window[1]:
            raise ValueError(f"the window {self.window} must run from low to high")
        if self.scaling in ("equalised", "typical") and self.pixel_mm is None:
            raise ValueError("a channel of ranks needs a pixel size")
        if (self.scaling == "typical") != (self.ranks is not None):
            raise ValueError("the scaling “typical” and a table of ranks need each other")
        return self

    @property
    def needs_gland(self) -> bool:
        return self.scaling == "gland" or (self.ranks is not None and self.ranks.of_gland)


class Diffusion(Record):
    """How the training cohort's scanners made DWI and ADC. A study is made to match."""

    b_value: PositiveFloat
    """In s/mm². The DWI is brought to it, by the ADC."""
    from_b_values: Range
    """The b-values that it may be brought from."""
    least_signal: float = Field(ge=0, lt=1)
    """Both images are zero where the signal at b = 0 is below this share of the gland's."""
    gland_adc: Range
    """The medians, in 10⁻⁶ mm²/s, that a gland can have on a sound ADC map."""


class Blanking(Record):
    """Sets to zero what is neither near the outline nor near the centre."""

    rim_mm: NonNegativeFloat = 0.0
    core_mm: NonNegativeFloat = 0.0


class PatchRecipe(Record):
    """An axial square of `size_px` for each channel, with values from 0 to 1."""

    name: str
    channels: tuple[Channel, ...] = Field(min_length=1, max_length=16)
    size_px: int = Field(ge=8, le=512)
    centre: Literal["point", "outline"]
    """point: the click. outline: the middle of the outline's largest axial section, or the click
    where there is no outline. A channel of ranks is cut at its own nearest voxel."""
    registered: bool = True
    lesion_share: float = Field(default=0.5, gt=0, le=1)
    """The share of the patch's width that the lesion spans, in channels without `pixel_mm`."""
    blanking: Blanking | None = None
    diameter_mm: Range | None = None
    """The lesion sizes that the model knows."""
    organ: Literal["lung"] | None = None
    """Where the lesion must lie. With `needs_gland`, it must lie at the prostate."""
    diffusion: Diffusion | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.diffusion and not {Role.DWI, Role.ADC} <= set(self.roles):
            raise ValueError("diffusion can be matched only with both DWI and ADC")
        return self

    @property
    def roles(self) -> tuple[Role, ...]:
        """The roles that it reads, each once, in the order of the channels."""
        return tuple(dict.fromkeys(channel.role for channel in self.channels))

    @property
    def needs_outline(self) -> bool:
        return self.blanking is not None or any(c.pixel_mm is None for c in self.channels)

    @property
    def needs_gland(self) -> bool:
        return self.diffusion is not None or any(c.needs_gland for c in self.channels)

    @property
    def uses_outline(self) -> bool:
        checks_it = self.diameter_mm is not None or self.organ is not None
        return self.needs_outline or self.centre == "outline" or checks_it

    def only(self, *roles: Role) -> Self:
        """The recipe without the other roles' channels, for an ablation."""
        channels = tuple(channel for channel in self.channels if channel.role in roles)
        diffusion = self.diffusion if {Role.DWI, Role.ADC} <= set(roles) else None
        name = f"{self.name} ({' + '.join(roles)} only)"
        return self.model_copy(update={"channels": channels, "name": name, "diffusion": diffusion})


# Lines fitted to the median ranks in 16 studies of PROSTATEx, none of them in the training cohort
# (CC BY 3.0: Litjens et al., TCIA 2017, doi:10.7937/K9TCIA.2017.MURS5CL). The diffusion ranks
# start near 0.6, which is the share of those volumes that the scanner had set to zero.
_T2_RANKS = RankTable(
    knots=(
        (0, 0.032), (0.1, 0.055), (0.45, 0.328), (0.9, 0.496), (1.5, 0.673), (2, 0.853),
        (2.5, 0.962), (3, 0.994), (4, 1),
    ),
    of_gland=True,
)  # fmt: skip
_ADC_RANKS = RankTable(
    knots=(
        (0, 0.591), (400, 0.63), (800, 0.675), (1050, 0.746), (1400, 0.901), (1650, 0.955),
        (2100, 0.978), (3000, 0.998),
    )
)  # fmt: skip
_DWI_RANKS = RankTable(
    knots=(
        (0, 0.573), (0.35, 0.586), (0.7, 0.745), (1, 0.864), (1.4, 0.922), (2, 0.966),
        (2.6, 0.986), (4, 0.995),
    ),
    of_gland=True,
)  # fmt: skip

PROSTATEX = PatchRecipe(
    name="prostatex",
    channels=(
        Channel(
            role=Role.T2,
            pixel_mm=0.5,
            scaling="typical",
            ranks=_T2_RANKS,
            coarsest_pixel_mm=1.0,
            thickest_slice_mm=5.0,
        ),
        Channel(
            role=Role.ADC,
            pixel_mm=2.0,
            scaling="typical",
            ranks=_ADC_RANKS,
            coarsest_pixel_mm=3.0,
            thickest_slice_mm=5.0,
        ),
        Channel(
            role=Role.DWI,
            pixel_mm=2.0,
            scaling="typical",
            ranks=_DWI_RANKS,
            b_values=(1000, 1600),
            coarsest_pixel_mm=3.0,
            thickest_slice_mm=5.0,
        ),
    ),
    size_px=32,
    centre="point",
    registered=False,
    diffusion=Diffusion(
        b_value=1400, from_b_values=(800, 2000), least_signal=0.3, gland_adc=(700, 2200)
    ),
)
"""Patches like those of the public PROSTATEx cohort, which hold ranks, from any scanner."""


def _prostate_channels(pixel_mm: float | None) -> tuple[Channel, ...]:
    return (
        Channel(role=Role.T2, pixel_mm=pixel_mm, scaling="gland", window=(0, 3)),
        Channel(role=Role.DWI, pixel_mm=pixel_mm, scaling="gland", window=(0, 5)),
        Channel(role=Role.ADC, pixel_mm=pixel_mm, window=(0, 3000)),
    )


PROSTATE_CENTRED = PatchRecipe(
    name="prostate-centred", channels=_prostate_channels(0.625), size_px=64, centre="outline"
)
"""Jung et al. 2026: registered T2 + DWI + ADC, a fixed 40 mm around the lesion."""

PROSTATE_SIZE_NORMALISED = PatchRecipe(
    name="prostate-size-normalised", channels=_prostate_channels(None), size_px=64, centre="outline"
)
"""Jung et al. 2026: the same, scaled so that the lesion spans half of the patch."""

PETCT_MASKED = PatchRecipe(
    name="petct-masked",
    channels=(
        Channel(role=Role.CT, window=(-1000, 400), median_px=3),
        Channel(role=Role.SUV, window=(0, 30)),
    ),
    size_px=112,
    centre="outline",
    lesion_share=0.9,
    blanking=Blanking(),
)
"""Yang et al.: the lesion alone, on median-filtered CT and in SUV."""

CT_MASKED = PatchRecipe(
    name="ct-masked",
    channels=(Channel(role=Role.CT, window=(-1000, 400), median_px=3, thickest_slice_mm=5.0),),
    size_px=112,
    centre="outline",
    lesion_share=0.9,
    blanking=Blanking(),
    organ="lung",
)
"""Yang et al.'s ablation: a lung tumour alone, on CT without PET."""

LUNG_NODULE = PatchRecipe(
    name="lung-nodule",
    channels=(
        Channel(
            role=Role.CT,
            pixel_mm=0.75,
            window=(-1000, 400),
            coarsest_pixel_mm=1.4,
            thickest_slice_mm=5.0,
        ),
        Channel(role=Role.CT, pixel_mm=0.75, window=(-200, 1000)),
    ),
    size_px=48,
    centre="outline",
    # LIDC's crops end as little as 2.7 mm from the outline and 9.5 mm from its centre, and
    # where they end gives away the nodule's size.
    blanking=Blanking(rim_mm=2.0, core_mm=8.0),
    diameter_mm=(3, 30),
    organ="lung",
)
"""A nodule and its near surroundings, in a lung window and in one that shows calcium."""

RECIPES = {
    recipe.name: recipe
    for recipe in (
        PROSTATEX, PROSTATE_CENTRED, PROSTATE_SIZE_NORMALISED, PETCT_MASKED, CT_MASKED, LUNG_NODULE,
    )
}  # fmt: skip
