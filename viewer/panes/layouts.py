"""What each pane shows, and which sets of panes suit an exam."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from enum import Enum
from functools import lru_cache
from typing import Literal

from lesionlens.engine.imaging import PET_ROLES, Role, VolumeRef
from lesionlens.engine.imaging.roles import MRI_ROLES


@dataclass(frozen=True)
class LayerKey:
    """A role of the open exam or of the prior, or else any volume of any study that was found."""

    role: Role | None = None
    prior: bool = False
    study_uid: str = ""
    ref: VolumeRef | None = None
    subtracted: bool | None = None
    """For a contrast phase: less those before the contrast. None leaves it to the user."""

    @property
    def is_contrast(self) -> bool:
        """Whether it stands for the open study's phases."""
        return self.role == Role.DCE and not self.prior


CONTRAST = LayerKey(Role.DCE)


@dataclass(frozen=True)
class PaneSpec:
    source: LayerKey
    plane: str = ""
    """A key of `projection.FACINGS`; empty for the plane in which the series was acquired."""
    fused: bool = False
    """Whether the chosen overlay is laid on it in colour."""
    kind: Literal["slice", "mip", "curve"] = "slice"


class Layout(Enum):
    WITH_CONTRAST = "T2, DWI, ADC and contrast"
    WITH_PLANE = "T2, DWI, ADC and a second T2 plane"
    SEQUENCES = "T2, DWI and ADC"
    T2_PLANES = "T2 in three planes"
    CONTRAST = "Contrast phases"
    PET_CT = "CT, PET, fusion and MIP"
    PET_CT_ROW = "CT, PET and fusion"
    SINGLE = "One image"
    REFORMATS = "Axial, coronal and sagittal"
    COMPARISON = "Beside the prior study"


@lru_cache(maxsize=8)
def layouts_for(
    roles: tuple[Role, ...], prior_roles: tuple[Role, ...] = ()
) -> Mapping[Layout, tuple[PaneSpec, ...]]:
    """The layouts that these roles can fill, the best first, each with its panes row by row."""
    if not roles:
        return {}
    main = PaneSpec(LayerKey(_main_role(roles)), fused=True)
    pet = pet_role(roles)
    layouts = _pet_layouts(roles, pet) if pet else _mri_layouts(roles)
    layouts[Layout.SINGLE] = (main,)
    layouts[Layout.REFORMATS] = tuple(
        replace(main, plane=plane) for plane in ("axial", "coronal", "sagittal")
    ) + ((PaneSpec(LayerKey(pet), kind="mip"),) if pet else ())
    if prior_roles:
        return {Layout.COMPARISON: _comparison(roles, prior_roles), **layouts}
    return layouts


def pet_role(roles: Collection[Role]) -> Role | None:
    return next((role for role in PET_ROLES if role in roles), None)


def _main_role(roles: Collection[Role]) -> Role:
    return next((role for role in (Role.T2, Role.CT) if role in roles), next(iter(roles)))


def _views(wanted: tuple[Role, ...], roles: Collection[Role]) -> tuple[PaneSpec, ...]:
    return tuple(
        PaneSpec(LayerKey(role), fused=role == Role.T2) for role in wanted if role in roles
    )


def _mri_layouts(roles: Collection[Role]) -> dict[Layout, tuple[PaneSpec, ...]]:
    layouts = {}
    if sequences := _views(MRI_ROLES, roles):
        if Role.DCE in roles:
            layouts[Layout.WITH_CONTRAST] = (*sequences, PaneSpec(CONTRAST))
        if planes := _views((Role.T2_SAG, Role.T2_COR), roles):
            layouts[Layout.WITH_PLANE] = (*sequences, planes[0])
        layouts[Layout.SEQUENCES] = sequences
    if Role.T2_SAG in roles or Role.T2_COR in roles:
        layouts[Layout.T2_PLANES] = _views((Role.T2, Role.T2_SAG, Role.T2_COR), roles)
    if Role.DCE in roles:
        layouts[Layout.CONTRAST] = (
            *_views((Role.T2,), roles),
            PaneSpec(LayerKey(Role.DCE, subtracted=False)),
            PaneSpec(LayerKey(Role.DCE, subtracted=True)),
            PaneSpec(CONTRAST, kind="curve"),
        )
    return layouts


def _pet_layouts(roles: Collection[Role], pet: Role) -> dict[Layout, tuple[PaneSpec, ...]]:
    alone, mip = PaneSpec(LayerKey(pet)), PaneSpec(LayerKey(pet), kind="mip")
    if Role.CT not in roles:
        return {Layout.PET_CT: (alone, mip)}
    row = (PaneSpec(LayerKey(Role.CT)), alone, PaneSpec(LayerKey(Role.CT), fused=True))
    return {Layout.PET_CT: (*row, mip), Layout.PET_CT_ROW: row}


def _comparison(roles: Collection[Role], prior_roles: Collection[Role]) -> tuple[PaneSpec, ...]:
    """Pairs of the same kind of image: now, then before."""

    def pair(now: Role, before: Role, *, fused: bool) -> tuple[PaneSpec, ...]:
        keys = LayerKey(now), LayerKey(before, prior=True)
        return tuple(PaneSpec(key, fused=fused) for key in keys)

    views = pair(_main_role(roles), _main_role(prior_roles), fused=True)
    pet, prior_pet = pet_role(roles), pet_role(prior_roles)
    if pet and prior_pet and pet != _main_role(roles):
        return views + pair(pet, prior_pet, fused=False)
    if Role.ADC in roles and Role.ADC in prior_roles and _main_role(roles) != Role.ADC:
        return views + pair(Role.ADC, Role.ADC, fused=False)
    return views
