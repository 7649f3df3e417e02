"""Where a study or a lesion breaks what a recipe assumes. Each doubt is a sentence to show."""

import math
from collections.abc import Iterator

import numpy as np
from scipy import ndimage

from lesionlens.engine.anatomy.gland import why_outside
from lesionlens.engine.doubts import Code, Doubt
from lesionlens.engine.imaging.exam import Exam
from lesionlens.engine.imaging.geometry import Grid, Point
from lesionlens.engine.imaging.roles import PET_ROLES, ROLE_NAMES, Role
from lesionlens.engine.imaging.volume import Mask, Volume
from lesionlens.engine.lesions.shapes import filled, largest_axial_diameter
from lesionlens.engine.models.classifier.patches.planes import projected, square_plane
from lesionlens.engine.models.classifier.recipe import Channel, Range

_STEEPEST_DEGREES = 35
_SLACK = 1.02  # for rounding in headers
_NEAR_GAP_MM = 5.0
"""A click that lies closer to a missing slice may be on the mere edge of its lesion."""
_LEAST_COVERED = 0.9
_LUNG_HU = (-990, -450)
_LEAST_LUNG_SHARE = 0.12
_FAINTEST_NODULE_HU = -820
_WHOLE_SLICE_MM = 250


def image_doubts(volume: Volume, channel: Channel, centre_mm: Point) -> Iterator[Doubt]:
    """Of one channel's upright volume."""
    name, grid = ROLE_NAMES[channel.role], volume.grid
    slice_mm, pixel_mm = grid.spacing_mm[0], max(grid.spacing_mm[1:])
    if grid.voxel_at(centre_mm) is None:
        yield Doubt(Code.OUTSIDE_IMAGE, f"The lesion lies outside the {name}.")
    # PET is reconstructed in 3D, often with pixels wider than its slices.
    is_reformatted = pixel_mm > 1.4 * slice_mm and channel.role not in PET_ROLES
    if is_reformatted or _tilt_degrees(grid) > _STEEPEST_DEGREES:
        yield Doubt(
            Code.OTHER_PROTOCOL,
            f"The {name} was not acquired in axial slices, which are all that the model knows.",
        )
    elif channel.coarsest_pixel_mm and pixel_mm > channel.coarsest_pixel_mm * _SLACK:
        yield (
            Doubt(
                Code.OTHER_PROTOCOL,
                f"The {name} has pixels of {pixel_mm:.2g} mm; the model needs "
                f"{channel.coarsest_pixel_mm:g} mm or finer.",
            )
        )
    if channel.thickest_slice_mm and slice_mm > channel.thickest_slice_mm * _SLACK:
        yield (
            Doubt(
                Code.OTHER_PROTOCOL,
                f"The {name} has slices {slice_mm:.2g} mm apart; the model needs "
                f"{channel.thickest_slice_mm:g} mm or less.",
            )
        )
    if channel.b_values and (b_value := volume.b_value) is not None:
        least, most = channel.b_values
        if not least / _SLACK <= b_value <= most * _SLACK:
            yield Doubt(
                Code.B_VALUE,
                f"The DWI has b = {b_value:g}; the model knows {least:g} to {most:g} s/mm².",
            )


def gap_doubts(volume: Volume, role: Role, centre_mm: Point, mask: Mask | None) -> Iterator[Doubt]:
    if volume.gaps and volume.has_gap_near(mask.positions_mm if mask else centre_mm, _NEAR_GAP_MM):
        yield Doubt(
            Code.MISSING_SLICES, f"Slices of the {ROLE_NAMES[role]} are missing at this lesion."
        )


def coverage_doubts(volume: Volume, role: Role, plane: Grid, centre_mm: Point) -> Iterator[Doubt]:
    """The rim of a patch may leave the image, as if it were background. Its middle may not."""
    margin = plane.shape[1] // 4
    middle = np.indices(plane.shape)[..., margin:-margin, margin:-margin].reshape(3, -1).T
    index = volume.grid.to_index(plane.to_patient(middle)) + 0.5
    covered = np.all((index >= 0) & (index < volume.grid.shape), axis=1).mean()
    if covered < _LEAST_COVERED and volume.grid.voxel_at(centre_mm) is not None:
        yield Doubt(
            Code.OUTSIDE_IMAGE,
            f"The {ROLE_NAMES[role]} ends too close to this lesion: the model needs "
            f"{margin * plane.spacing_mm[1]:g} mm of image around it.",
        )


def gland_doubts(exam: Exam, centre_mm: Point) -> Iterator[Doubt]:
    if exam.gland is None or exam.gland.is_empty:
        yield Doubt(
            Code.NO_GLAND,
            "The prostate has no outline, and the model takes its intensity scale from the gland.",
        )
    elif outside := why_outside(exam, centre_mm):
        yield outside


def size_doubts(mask: Mask, known_mm: Range) -> Iterator[Doubt]:
    diameter_mm = math.dist(*largest_axial_diameter(mask))
    if not known_mm[0] <= round(diameter_mm) <= known_mm[1]:
        yield (
            Doubt(
                Code.LESION_SIZE,
                f"The lesion is {diameter_mm:.0f} mm across; the model knows "
                f"{known_mm[0]:g} to {known_mm[1]:g} mm.",
            )
        )


def lung_doubts(ct: Volume, section: Mask) -> Iterator[Doubt]:
    """Whether a section of an outline is something dense with lung beside it, on an upright CT."""
    width_mm = max(np.multiply(section.grid.shape, section.grid.spacing_mm)[1:]) + 20
    plane = square_plane(ct.grid, section.centroid_mm, 1.0, round(width_mm))
    values = ct.resampled(plane, nearest=True, outside=np.nan).data[0]
    inside = projected(section, plane).data[0]
    away_mm = ndimage.distance_transform_edt(~inside)
    around = values[(away_mm > 2) & (away_mm <= 8) & np.isfinite(values)]
    is_lung = (around > _LUNG_HU[0]) & (around < _LUNG_HU[1])
    if is_lung.sum() <= _LEAST_LUNG_SHARE * around.size or not _has_lung_near(ct, plane):
        yield Doubt(
            Code.OTHER_ORGAN,
            "No lung lies around this lesion, and the model knows lung nodules only.",
        )
    elif not np.any(values[inside] > _FAINTEST_NODULE_HU):
        yield Doubt(Code.OTHER_ORGAN, "The outline holds only air or normal lung, and no nodule.")


def _has_lung_near(ct: Volume, plane: Grid) -> bool:
    """Whether any air in the plane is enclosed by the body. A cropped CT cannot tell."""
    grid = ct.grid
    if grid.shape[2] * grid.spacing_mm[2] < _WHOLE_SLICE_MM:
        return True
    air = ct.data[np.clip(round(grid.to_index(plane.centre_mm)[0]), 0, grid.shape[0] - 1)] < -450
    enclosed = air & filled(~air[None])[0]
    _, rows, columns = grid.box_around(plane.corners_mm)
    return bool(enclosed[rows, columns].sum() > 0.5 * air[rows, columns].sum())


def _tilt_degrees(grid: Grid) -> float:
    return math.degrees(math.acos(min(abs(grid.axes[0][2]), 1.0)))
