"""All that a reader made for one study: what undo, the store and the exports hold."""

from __future__ import annotations

import itertools
import math
import uuid
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Literal, TypeAlias

from lesionlens.engine.imaging import Mask, Point
from lesionlens.engine.lesions.follow_up import FollowUp
from lesionlens.engine.lesions.lesion import LESION_COLOURS, Lesion
from lesionlens.engine.lesions.report import Report, Signature, Status

Organ: TypeAlias = Literal["liver", "blood pool"]

LOCKED = "This report is signed, so it changes only by an addendum."
TWIN_SUFFIX = ":ct"
"""After a PET lesion's id, it makes that of its outline on CT."""
_GLAND_MM = (12.0, 200.0)
SPHERE_DIAMETERS_MM: dict[Organ, float] = {"liver": 30.0, "blood pool": 10.0}
"""PERCIST's 3 cm in the right lobe of the liver, and its 1 cm across in the descending aorta."""


@dataclass(frozen=True)
class Ruler:
    start_mm: Point
    end_mm: Point
    id: str = field(default_factory=lambda: uuid.uuid4().hex)

    @property
    def length_mm(self) -> float:
        return math.dist(self.start_mm, self.end_mm)


@dataclass(frozen=True)
class Sphere:
    """A region of normal uptake that lesions are compared with."""

    organ: Organ
    centre_mm: Point
    diameter_mm: float
    id: str = field(default_factory=lambda: uuid.uuid4().hex)


@dataclass(frozen=True, kw_only=True)
class Findings:
    lesions: tuple[Lesion, ...] = ()
    rulers: tuple[Ruler, ...] = ()
    spheres: tuple[Sphere, ...] = ()
    gland: Mask | None = None
    """The prostate, once the reader has drawn or corrected it."""
    gland_mm: tuple[float, float, float] = (0.0, 0.0, 0.0)
    """The prostate's transverse, front-to-back and head-to-foot diameters; 0 if not entered."""
    psa_ng_ml: float | None = None
    index_lesion_id: str | None = None
    impression: str = ""
    report: Report = field(default_factory=Report)
    signature: Signature | None = None
    follow_up: FollowUp | None = None
    imported: tuple[str, ...] = ()
    """The ids of the lesions that ever came from mask files, so that a deleted one stays away."""

    @classmethod
    def of(cls, lesions: Iterable[Lesion]) -> Findings:
        """Those that have no name of their own get a number and a colour."""
        findings = cls()
        for lesion in lesions:
            if lesion.name == Lesion.name:
                fresh = findings.new_lesion(lesion.point_mm)
                lesion = replace(lesion, name=fresh.name, colour=fresh.colour)
            findings = findings.with_lesion(lesion)
        return findings

    @property
    def kept(self) -> tuple[Lesion, ...]:
        return tuple(lesion for lesion in self.lesions if lesion.is_kept)

    @property
    def status(self) -> Status:
        """Looking, which may leave a click, a ruler or a file's overlays, starts no draft."""
        if self.signature:
            return "final"
        made = replace(self, lesions=self.kept, rulers=(), imported=())
        return "new" if made == Findings() else "draft"

    def why_locked(self, changed: Findings) -> str:
        """Empty unless these are signed and the change touches what was signed.

        Addenda, pathology labels, overlays, provisional clicks and unreported rulers do not.
        """
        old, new = self.signature, changed.signature
        if old is None or (new and new.follows(old) and self.says_as(changed)):
            return ""
        return LOCKED

    def says_as(self, other: Findings) -> bool:
        """Whether both give the same report, be it signed or not."""
        return self._reported() == other._reported()

    def _reported(self) -> object:
        rulers = self.rulers if self.report.with_rulers else ()
        rest = replace(self, lesions=(), gland=None, rulers=rulers, signature=None, imported=())
        lesions = [
            vars(each) | {"mask": each.mask and each.mask.content, "pathology": ""}
            for each in self.kept
        ]
        return rest, lesions, self.gland and self.gland.content

    @property
    def gland_ml(self) -> float | None:
        """The gland's volume as an ellipsoid, once it has three diameters that a gland can have."""
        return None if self.gland_problem else 0.52 * math.prod(self.gland_mm) / 1000 or None

    @property
    def gland_problem(self) -> str:
        least, most = _GLAND_MM
        if odd := [mm for mm in self.gland_mm if mm and not least <= mm <= most]:
            return f"No prostate is {odd[0]:g} mm across. Give its diameters in millimetres."
        return ""

    def lesion(self, lesion_id: str | None) -> Lesion | None:
        return next((lesion for lesion in self.lesions if lesion.id == lesion_id), None)

    def new_lesion(self, point_mm: Point) -> Lesion:
        """A lesion, not yet added, with the first number and colour that no other has."""
        names = {lesion.name for lesion in self.lesions}
        name = next(n for i in itertools.count(1) if (n := f"Lesion {i}") not in names)
        colours = [lesion.colour for lesion in self.lesions]
        return Lesion(point_mm=point_mm, name=name, colour=min(LESION_COLOURS, key=colours.count))

    def with_lesion(self, lesion: Lesion) -> Findings:
        """Add a lesion, or replace the one that has its id."""
        if self.lesion(lesion.id) is None:
            return replace(self, lesions=(*self.lesions, lesion))
        lesions = tuple(lesion if old.id == lesion.id else old for old in self.lesions)
        return replace(self, lesions=lesions)

    def with_imported(self, lesions: Iterable[Lesion]) -> Findings:
        """Add lesions of a mask file that are not here yet, each under a name of its own."""
        findings = self
        for lesion in lesions:
            if findings.lesion(lesion.id) is None:
                taken = {each.name for each in findings.lesions}
                names = (f"{lesion.name} ({i})" for i in itertools.count(2))
                name = next(n for n in itertools.chain([lesion.name], names) if n not in taken)
                colour = lesion.colour
                if any(each.colour == colour for each in findings.lesions):
                    colour = findings.new_lesion(lesion.point_mm).colour
                findings = findings.with_lesion(replace(lesion, name=name, colour=colour))
            if lesion.id not in findings.imported:
                findings = replace(findings, imported=(*findings.imported, lesion.id))
        return findings

    def with_ruler(self, ruler: Ruler) -> Findings:
        """Add a ruler, or replace the one that has its id."""
        return replace(self, rulers=(*self.without(ruler.id).rulers, ruler))

    def with_sphere(self, organ: Organ, centre_mm: Point) -> Findings:
        """Place an organ's reference sphere; an organ has only one."""
        others = (sphere for sphere in self.spheres if sphere.organ != organ)
        sphere = Sphere(organ, centre_mm, SPHERE_DIAMETERS_MM[organ])
        return replace(self, spheres=(*others, sphere))

    def without(self, item_id: str) -> Findings:
        """Remove the lesion, ruler or sphere that has this id. A lesion takes its twin along."""
        gone = item_id, item_id + TWIN_SUFFIX
        return replace(
            self,
            lesions=tuple(lesion for lesion in self.lesions if lesion.id not in gone),
            rulers=tuple(ruler for ruler in self.rulers if ruler.id != item_id),
            spheres=tuple(sphere for sphere in self.spheres if sphere.id != item_id),
            index_lesion_id=None if self.index_lesion_id == item_id else self.index_lesion_id,
        )
