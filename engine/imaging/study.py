"""What a scan finds: patients, studies, series and the volumes in them. No pixels are held."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum, auto
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from lesionlens.engine.doubts import Doubt
from lesionlens.engine.errors import InputError
from lesionlens.engine.imaging.geometry import Grid, Point
from lesionlens.engine.imaging.identity import Identity, Patient
from lesionlens.engine.imaging.pet.header import PetHeader, SuvSettings
from lesionlens.engine.imaging.roles import PET_ROLES, Role


class Content(StrEnum):
    """What a volume shows, as far as its headers tell."""

    T2 = auto()
    DWI = auto()
    ADC = auto()
    DYNAMIC = auto()
    CT = auto()
    PET = auto()
    LOCALIZER = auto()
    OTHER = auto()


Plane: TypeAlias = Literal["axial", "coronal", "sagittal"]

TRACE = 0
"""The `direction` of a diffusion image that stands for all of them."""

PHANTOM_MAKER = "LesionLens phantom"
"""The Manufacturer by which generated images are known."""


@dataclass(frozen=True, order=True)
class VolumeRef:
    """Names one volume of a study, wherever the study's files are."""

    series_uid: str
    number: int = 1
    """Counted from 1 within the series, as `--volume` counts."""


Run: TypeAlias = tuple[VolumeRef, ...]
"""The time points of one dynamic acquisition, in order."""


@dataclass(frozen=True)
class Choices:
    """What the user has decided about a study in place of its headers. Plain values, to store."""

    roles: Mapping[Role, VolumeRef | None] = field(default_factory=dict)
    """Reassigned roles; None leaves a role empty."""
    suv: SuvSettings = field(default_factory=SuvSettings)

    def with_role(self, role: Role, ref: VolumeRef | None) -> Choices:
        """These choices with a role given to `ref`, which gives up any other that it was given."""
        kept = {name: old for name, old in self.roles.items() if ref is None or old != ref}
        if role not in PET_ROLES:
            return replace(self, roles={**kept, role: ref})
        kept = {name: old for name, old in kept.items() if name not in PET_ROLES}
        edits = replace(self.suv.edits, scan_start=None)  # it was typed for another scan
        return Choices({**kept, role: ref}, replace(self.suv, edits=edits))


class Encoding(NamedTuple):
    """How a DICOM file stores its pixels, in the names that pydicom's decoders use."""

    transfer_syntax_uid: str
    pixel_keyword: str
    rows: int
    columns: int
    number_of_frames: int
    samples_per_pixel: int
    planar_configuration: int
    photometric_interpretation: str
    bits_allocated: int
    bits_stored: int
    pixel_representation: int

    @property
    def is_colour(self) -> bool:
        return not self.photometric_interpretation.startswith("MONOCHROME")


def stamp_of(status: os.stat_result) -> int:
    """Changes when a file is written or replaced, also by a copy that keeps its time."""
    return hash((status.st_mtime_ns, status.st_size, status.st_ino))


class Frame(NamedTuple):
    """One slice on disk. Its real values are `stored * slope + intercept`."""

    path: Path
    number: int
    """Counted from 0 within its file."""
    position_mm: Point
    slope: float = 1.0
    intercept: float = 0.0
    encoding: Encoding | None = None
    """None for NIfTI and NRRD, whose one frame stands for the whole volume."""
    offset: int = 0
    """Where the file's pixels begin, in bytes. It holds while the file's `stamp` does."""
    length: int = 0
    """In bytes, for a compressed frame in one piece. `offset` is then that of the piece."""
    stamp: int = 0
    """`stamp_of` the file when it was scanned."""
    image_uid: str = ""
    """Its SOPInstanceUID; for other formats, a UID made from the file's content."""
    image_number: int | None = None
    """What other viewers call it: its InstanceNumber, or its place from 1 in a multi-frame file."""
    acquired_s: float | None = None
    """When its acquisition began, in seconds since 1970 on the scanner's clock."""
    duration_s: float | None = None
    reference_s: float | None = None
    """PET's FrameReferenceTime."""
    philips_factors: tuple[float, float] = (0.0, 0.0)
    """What turns PET counts into SUVbw and into Bq/mL; 0 where the header has none."""
    padding: tuple[int, int] | None = None
    """The lowest and highest stored value that marks a pixel as no part of the image."""


@dataclass(frozen=True)
class Stack:
    """One volume before it is loaded: slices that are parallel, alike and in order."""

    ref: VolumeRef
    grid: Grid
    frames: tuple[Frame, ...] = field(repr=False)
    label: str = ""
    """What sets it apart within its series: "b800", "echo 2", "phase 3"; else empty."""
    content: Content = Content.OTHER
    b_value: float | None = None
    """In s/mm²."""
    phase: int | None = None
    """Its place, counted from 1, among the time points of its series."""
    image_type: str = ""
    echo_ms: float | None = None
    direction: int | None = None
    """These three are set only where they tell the volumes of its series apart."""
    unit: str = ""
    """What the header calls the real values."""
    scaled_by: Literal["real-world mapping", "rescale", ""] = ""
    derived: bool = False
    """Whether the scanner made it from other images: a reformat, a calculated b-value."""
    by_name: bool = False
    """Whether only its description says that it is an ADC map."""
    processed: bool = False
    """Whether it was made from diffusion images, and nothing says that it still is one."""
    signal_scale: float | None = None
    """For Philips: what makes its values comparable with those of another series."""
    inverted: bool = False
    """Whether low values are meant to be shown white (MONOCHROME1)."""
    computed_from: tuple[VolumeRef, ...] = ()
    """The diffusion volumes from which it is computed on loading. It then has no frames."""
    notes: tuple[Doubt, ...] = ()

    @property
    def plane(self) -> Plane:
        """The anatomical plane nearest to that of its slices."""
        x, y, z = map(abs, self.grid.axes[0])
        return "axial" if z >= max(x, y) else "coronal" if y >= x else "sagittal"

    @property
    def is_trace(self) -> bool:
        return self.direction == TRACE or "trace" in self.image_type

    @property
    def variant(self) -> tuple[object, ...]:
        """What the time points of one acquisition have in common."""
        return self.content, self.plane, self.b_value, self.image_type, self.echo_ms, self.direction

    @property
    def field_mm(self) -> float:
        """The longer side of its field of view."""
        return max(self.grid.shape[n] * self.grid.spacing_mm[n] for n in (1, 2))

    def image_at(self, point_mm: ArrayLike) -> str:
        """What DICOM viewers call the slice through a point: "image 9"; empty if it has no name."""
        frame = self._frames_by_depth.get(round(self.grid.to_index(point_mm)[0]))
        if frame is None or frame.encoding is None or frame.image_number is None:
            return ""
        return f"{'frame' if frame.encoding.number_of_frames > 1 else 'image'} {frame.image_number}"

    @cached_property
    def _frames_by_depth(self) -> dict[int, Frame]:
        positions_mm = np.reshape([frame.position_mm for frame in self.frames], (-1, 3))
        depths = np.rint(self.grid.to_index(positions_mm)[:, 0]).astype(int).tolist()
        return dict(zip(depths, self.frames, strict=True))

    @property
    def acquired_s(self) -> float | None:
        return min((f.acquired_s for f in self.frames if f.acquired_s is not None), default=None)


@dataclass(frozen=True)
class Series:
    uid: str
    number: int | None
    description: str
    modality: str
    stacks: tuple[Stack, ...]
    """Never empty. Those computed here come last."""
    frame_of_reference: str = ""
    """Series that share it share their coordinates. Empty for NIfTI and NRRD."""
    body_part: str = ""
    is_dicom: bool = True
    pet: PetHeader | None = None
    warnings: tuple[Doubt, ...] = ()
    flip_degrees: float | None = None

    @property
    def title(self) -> str:
        number = "" if self.number is None else f"{self.number} "
        return number + (self.description or self.modality or "unnamed")

    @property
    def b_values(self) -> tuple[float, ...]:
        """Those that the files hold, rising, in s/mm²."""
        held = {stack.b_value for stack in self.stacks if not stack.computed_from}
        return tuple(sorted(b for b in held if b is not None))

    @property
    def files(self) -> tuple[Path, ...]:
        return tuple(dict.fromkeys(frame.path for stack in self.stacks for frame in stack.frames))


@dataclass(frozen=True)
class MaskFile:
    """A file of outlines that lies with the images. `imaging.masks` reads it."""

    path: Path
    format: str
    """SEG, RTSTRUCT, NIfTI, NRRD or MetaImage."""
    description: str = ""
    series_uid: str = ""
    series_number: int | None = None


@dataclass(frozen=True)
class Study:
    uid: str
    """For NIfTI and NRRD files it is made from their content, so it too survives a move."""
    patient: Patient = field(default_factory=Patient)
    date: str = ""
    """YYYY-MM-DD, or empty."""
    description: str = ""
    series: tuple[Series, ...] = ()
    """By number. Empty if only masks were found."""
    masks: tuple[MaskFile, ...] = ()
    roles: Mapping[Role, VolumeRef] = field(default_factory=dict)
    missing: Mapping[Role, str] = field(default_factory=dict)
    """Why a role is absent, where more can be said than that no series fits it."""
    warnings: tuple[Doubt, ...] = ()
    """About the series that hold the roles, taken together."""
    choices: Choices = field(default_factory=Choices)
    """Changed through `roles.choose`."""
    phantom: bool = False
    path: Path = Path()
    """The folder or file that was scanned."""
    unpacked: object = field(default=None, compare=False, repr=False)
    """Keeps a zip's unpacked files on disk for as long as the study lives."""
    shares_uid: bool = False
    """Whether its scan holds another patient's study with the same UID."""
    runs: tuple[Run, ...] = ()
    """Found with the roles."""

    @property
    def key(self) -> str:
        """What chooses it among the studies of its scan: its UID, and more if that is shared."""
        return self.long_key if self.shares_uid else self.uid

    @property
    def long_key(self) -> str:
        return f"{self.uid}/{self.patient.digest}"

    def answers_to(self, key: str) -> bool:
        """A study of image files also answers to the UID that any of them would have alone."""
        files = (series for series in self.series if not series.is_dicom)
        return key in (self.uid, self.long_key, *(f.stacks[0].frames[0].image_uid for f in files))

    @cached_property
    def identity(self) -> Identity:
        """Of its DICOM images. Other files say nothing of whose they are."""
        dicom = [series for series in self.series if series.is_dicom]
        frames = (frame for series in dicom for stack in series.stacks for frame in stack.frames)
        return Identity(
            self.patient,
            self.uid if dicom else "",
            frozenset(series.frame_of_reference for series in dicom) - {""},
            frozenset(series.uid for series in dicom),
            frozenset(frame.image_uid for frame in frames) - {""},
        )

    @property
    def stacks(self) -> Iterator[Stack]:
        return (stack for series in self.series for stack in series.stacks)

    @property
    def files(self) -> Iterator[Path]:
        """Those of its images."""
        return (path for series in self.series for path in series.files)

    def series_of(self, ref: VolumeRef) -> Series:
        for series in self.series:
            if series.uid == ref.series_uid and 1 <= ref.number <= len(series.stacks):
                return series
        raise InputError(f"This study has no volume {ref.number} in series {ref.series_uid}.")

    def stack(self, ref: VolumeRef) -> Stack:
        return self.series_of(ref).stacks[ref.number - 1]

    def frames_behind(self, stack: Stack) -> tuple[Frame, ...]:
        """A volume's own, or for a computed one those of its first source."""
        return (self.stack(stack.computed_from[0]) if stack.computed_from else stack).frames

    @property
    def pet_ref(self) -> VolumeRef | None:
        return self.roles.get(Role.SUV) or self.roles.get(Role.PET)

    def role_of(self, ref: VolumeRef) -> Role | None:
        return next((role for role, held in self.roles.items() if held == ref), None)


@dataclass(frozen=True)
class Skipped:
    path: Path
    """Within a zip: the zip's path, followed by the name inside it."""
    reason: str
    may_pass: bool = False
    """Whether the system failed to read it, as it may not another time."""


@dataclass(frozen=True)
class Scan:
    studies: tuple[Study, ...]
    """By patient, the latest first."""
    skipped: tuple[Skipped, ...] = ()
