"""A study once it is loaded: its volumes by role, and how they line up."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from lesionlens.engine.doubts import Doubt
from lesionlens.engine.errors import InputError
from lesionlens.engine.imaging.geometry import Floats, Point, format_point
from lesionlens.engine.imaging.identity import Identity
from lesionlens.engine.imaging.roles import MRI_ROLES, PET_ROLES, ROLE_NAMES, Role
from lesionlens.engine.imaging.volume import Mask, Volume

ExamKind: TypeAlias = Literal["prostate", "petct", "ct", "other"]
GlandSource: TypeAlias = Literal["network", "phantom", "reader"]


def why_missing(role: Role, reasons: Mapping[Role, str]) -> str:
    reason = reasons.get(role, "No series was recognised as one.")
    return f"This study has no {ROLE_NAMES.get(role, role)} ({role}). {reason}"


@dataclass(frozen=True, eq=False)
class Alignment:
    """The rigid motion that lays some roles onto the exam's reference."""

    roles: tuple[Role, ...]
    rigid: Floats
    """(4, 4): from where the headers put a voxel to where it belongs. Identity if not accepted."""
    shift_mm: float
    turn_degrees: float
    accepted: bool = True
    note: str = ""
    """Why the result was not accepted, in plain words."""


@dataclass(frozen=True, eq=False)
class Exam:
    """The volumes of one study, each where its headers put it."""

    volumes: Mapping[Role, Volume]
    alignment: Alignment | None = None
    missing: Mapping[Role, str] = field(default_factory=dict)
    """Why a role is absent, where more can be said than that no series fits it."""
    phantom: bool = False
    """Whether the images were generated, and show no patient."""
    suv_per_bw: float = 1.0
    """The "suv" volume divided by SUVbw: 1 unless the user chose another kind of SUV."""
    identity: Identity = field(default_factory=Identity)
    gland: Mask | None = None
    """The prostate, on the T2's voxels. None until it is looked for, or if none is plausible."""
    gland_doubts: tuple[Doubt, ...] = ()
    gland_source: GlandSource | None = None
    """Who outlined it, or failed to; None if nobody has tried."""

    @property
    def kind(self) -> ExamKind:
        roles = self.volumes.keys()
        if roles & PET_ROLES:
            return "petct"
        if roles & MRI_ROLES:
            return "prostate"
        return "ct" if "ct" in roles else "other"

    @property
    def reference(self) -> Volume:
        """The volume to which the others are aligned."""
        role = next((role for role in (Role.T2, Role.CT) if role in self.volumes), None)
        return self.volumes[role] if role else next(iter(self.volumes.values()))

    def volume(self, role: Role) -> Volume:
        """A role's volume where its headers put it, or an error that says what is missing."""
        if role not in self.volumes:
            raise InputError(why_missing(role, self.missing))
        return self.volumes[role]

    def aligned(self, role: Role) -> Volume:
        """A role's volume after registration: the same voxels on a moved grid."""
        volume = self.volume(role)
        if self.alignment and self.alignment.accepted and role in self.alignment.roles:
            return volume.moved(self.alignment.rigid)
        return volume

    def require_inside(self, point_mm: Point) -> None:
        """Refuse a point that no image covers."""
        if all(self.aligned(role).grid.voxel_at(point_mm) is None for role in self.volumes):
            raise InputError(
                f"The point {format_point(point_mm)} is outside the images, whose centre is at "
                f"{format_point(self.reference.grid.centre_mm)}. Positions are LPS millimetres."
            )
