"""A lesion's size and values. Values are read from each image's own voxels, never interpolated."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from lesionlens.engine.anatomy.gland import gland_medians
from lesionlens.engine.anatomy.location import Location, locate
from lesionlens.engine.doubts import Code, Doubt
from lesionlens.engine.errors import InputError
from lesionlens.engine.imaging.exam import Exam
from lesionlens.engine.imaging.geometry import Point
from lesionlens.engine.imaging.roles import PET_ROLES, ROLE_NAMES, Role
from lesionlens.engine.imaging.volume import Mask, Volume
from lesionlens.engine.lesions.burden.twins import without_twins
from lesionlens.engine.lesions.findings import Findings, Sphere
from lesionlens.engine.lesions.lesion import Lesion
from lesionlens.engine.lesions.shapes import ball, largest_axial_diameter
from lesionlens.engine.lesions.suv_peak import peak_mean

_UNMEASURED_ROLES = (Role.T2_SAG, Role.T2_COR, Role.DCE)


@dataclass(frozen=True, kw_only=True)
class Statistics:
    min: float
    median: float
    mean: float
    max: float
    sd: float
    unit: str
    voxels: int
    peak: float | None = None
    """The highest mean of a 1 mL sphere centred in the region; on PET only."""


@dataclass(frozen=True, kw_only=True)
class Measurements:
    volume_ml: float
    diameter_mm: float
    """The largest in the axial plane, or in the acquired plane that is nearest to it."""
    diameter_ends_mm: tuple[Point, Point]
    centroid_mm: Point
    rule: str
    values: Mapping[Role, Statistics]
    """By role. An image that the lesion lies outside of has no entry."""
    mtv_ml: float | None = None
    """The volume of the lesion's PET voxels; None without SUV."""
    tlg: float | None = None
    warnings: tuple[Doubt, ...] = ()
    """The outline's own, then those of measuring it."""
    location: Location | None = None
    """None without a gland, or outside it."""
    gland_medians: Mapping[Role, float] = field(default_factory=dict)
    is_marker: bool = False
    """Whether the size is only that of a marker, and says nothing of a lesion."""

    @property
    def size_mm(self) -> float | None:
        """The diameter that counts for PI-RADS."""
        return None if self.is_marker else self.diameter_mm


@dataclass(frozen=True, kw_only=True)
class Summary:
    lesions: Mapping[str, Measurements] = field(default_factory=dict)
    spheres: Mapping[str, Statistics] = field(default_factory=dict)
    total_mtv_ml: float | None = None
    """Over the kept lesions, with a voxel that several share counted once."""
    total_tlg: float | None = None


def measure(exam: Exam, lesion: Lesion) -> Measurements:
    mask = lesion.mask
    if mask is None or mask.is_empty:
        raise InputError(f"{lesion.name} has no outline to measure.")
    values, warnings = {}, list(lesion.warnings)
    for role in (role for role in exam.volumes if role not in _UNMEASURED_ROLES):
        volume = exam.aligned(role)
        statistics = _statistics(volume, mask, with_peak=role in PET_ROLES)
        if statistics is not None:
            values[role] = statistics
        if role == Role.ADC and statistics and statistics.min <= 0:
            warnings += _blanks(volume, mask)
        if volume.padding is not None and statistics:
            warnings += _padded(volume, mask, role, statistics.voxels)
        if volume.gaps and volume.has_gap_near(mask.positions_mm, volume.grid.spacing_mm[0]):
            warnings.append(
                Doubt(
                    Code.MISSING_SLICES,
                    f"Slices of the {ROLE_NAMES[role]} are missing at this lesion, so its size and "
                    "values are partly made up.",
                )
            )
        if (share := _share_covered(volume, mask)) < 0.98:
            extent = f"Only {share:.0%}" if share else "None"
            warnings.append(
                Doubt(
                    Code.OUTSIDE_IMAGE,
                    f"{extent} of the outline lies inside the {ROLE_NAMES[role]}.",
                )
            )

    suv = values.get(Role.SUV)
    mtv_ml = suv.voxels * exam.volume(Role.SUV).grid.voxel_ml if suv else None
    ends_mm = largest_axial_diameter(mask)
    return Measurements(
        volume_ml=mask.volume_ml,
        diameter_mm=math.dist(*ends_mm),
        diameter_ends_mm=ends_mm,
        centroid_mm=mask.centroid_mm,
        rule=lesion.rule,
        values=values,
        mtv_ml=mtv_ml,
        tlg=suv.mean * mtv_ml if suv and mtv_ml else None,
        warnings=tuple(warnings),
        location=locate(exam, lesion.point_mm if lesion.is_marker else mask),
        gland_medians=gland_medians(exam),
        is_marker=lesion.is_marker,
    )


def measure_findings(exam: Exam, findings: Findings) -> Summary:
    """Every outlined lesion and every reference sphere, by id, and the totals."""
    lesions = {each.id: measure(exam, each) for each in findings.lesions if each.mask is not None}
    return replace(measure_burden(exam, findings), lesions=lesions)


def measure_burden(exam: Exam, findings: Findings) -> Summary:
    """The part of a `Summary` that is about the whole PET: reference spheres and totals."""
    if Role.SUV not in exam.volumes:
        return Summary()
    suv = exam.aligned(Role.SUV)
    spheres = {each.id: found for each in findings.spheres if (found := _in_sphere(suv, each))}
    masks = [lesion.mask for lesion in without_twins(findings) if lesion.mask is not None]
    if not masks:
        return Summary(spheres=spheres)
    voxels = np.unique(np.concatenate([_imaged(suv, mask) for mask in masks]))
    uptake = suv.data[np.unravel_index(voxels, suv.grid.shape)].sum(dtype=np.float64)
    return Summary(
        spheres=spheres,
        total_mtv_ml=len(voxels) * suv.grid.voxel_ml,
        total_tlg=float(uptake) * suv.grid.voxel_ml,
    )


def _in_sphere(suv: Volume, sphere: Sphere) -> Statistics | None:
    if suv.grid.voxel_at(sphere.centre_mm) is None:
        return None
    return _statistics(suv, ball(suv.grid, sphere.centre_mm, sphere.diameter_mm / 2))


def _statistics(volume: Volume, mask: Mask, *, with_peak: bool = False) -> Statistics | None:
    index = np.unravel_index(_imaged(volume, mask), volume.grid.shape)
    values = volume.data[index].astype(np.float64)
    if not values.size:
        return None
    return Statistics(
        min=float(values.min()),
        median=float(np.median(values)),
        mean=float(values.mean()),
        max=float(values.max()),
        sd=float(values.std()),
        unit=volume.unit,
        voxels=values.size,
        peak=peak_mean(volume, np.column_stack(index)) if with_peak else None,
    )


def _voxels(volume: Volume, mask: Mask) -> NDArray[np.intp]:
    """The flat indices of the image's voxels whose centres lie in the mask.

    A lesion so small that it holds no centre takes the voxel that it lies in.
    """
    grid = volume.grid
    box = grid.box_around(mask.grid.corners_mm)
    index = np.argwhere(mask.resampled(grid.cropped(box)).data) + [part.start for part in box]
    if not len(index) and (voxel := grid.voxel_at(mask.centroid_mm)):
        index = np.array([voxel])
    index = index[np.isfinite(volume.data[tuple(index.T)])]
    return np.asarray(np.ravel_multi_index(tuple(index.T), grid.shape))


def _imaged(volume: Volume, mask: Mask) -> NDArray[np.intp]:
    """Those of `_voxels` that are no padding."""
    voxels = _voxels(volume, mask)
    if volume.padding is None:
        return voxels
    values = volume.data[np.unravel_index(voxels, volume.grid.shape)]
    return voxels.compress(values != volume.padding)


def _padded(volume: Volume, mask: Mask, role: Role, imaged: int) -> list[Doubt]:
    share = 1 - imaged / len(_voxels(volume, mask))
    if share < 0.01:
        return []
    return [
        Doubt(
            Code.OUTSIDE_IMAGE,
            f"{share:.0%} of the outline lies in the {ROLE_NAMES[role]}'s padding, and is left "
            "out.",
        )
    ]


def _blanks(adc: Volume, mask: Mask) -> list[Doubt]:
    """A scanner writes 0 where it has too little signal, which reads as restricted diffusion."""
    values = adc.data[np.unravel_index(_voxels(adc, mask), adc.grid.shape)]
    share = float(np.mean(values <= 0))
    if share < 0.01:
        return []
    without = f" Without them the mean is {values[values > 0].mean():.0f}." if share < 1 else ""
    return [
        Doubt(
            Code.ADC_VALUES,
            f"The ADC is blank (0) in {share:.0%} of the outline's voxels.{without}",
        )
    ]


def _share_covered(volume: Volume, mask: Mask) -> float:
    shape = np.array(volume.grid.shape)
    corners = volume.grid.to_index(mask.grid.corners_mm) + 0.5
    if np.all((corners >= 0) & (corners <= shape)):
        return 1.0
    index = volume.grid.to_index(mask.positions_mm) + 0.5
    return float(np.all((index >= 0) & (index <= shape), axis=1).mean())
