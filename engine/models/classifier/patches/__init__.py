"""Cuts the patch that a network sees. Training and prediction both call `cut_patch`."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from lesionlens.engine.doubts import Code, Doubt
from lesionlens.engine.errors import InputError
from lesionlens.engine.imaging.exam import Exam
from lesionlens.engine.imaging.geometry import Grid, Point
from lesionlens.engine.imaging.roles import ROLE_NAMES, Role
from lesionlens.engine.imaging.volume import Mask, Volume
from lesionlens.engine.lesions.lesion import Lesion
from lesionlens.engine.lesions.shapes import distances_mm
from lesionlens.engine.models.classifier.patches import assumptions
from lesionlens.engine.models.classifier.patches.anchoring import anchored
from lesionlens.engine.models.classifier.patches.equalised import Equalised, equalised
from lesionlens.engine.models.classifier.patches.planes import (
    largest_section,
    projected,
    square_plane,
    upright,
)
from lesionlens.engine.models.classifier.patches.typical import typical_ranks
from lesionlens.engine.models.classifier.recipe import Blanking, Channel, PatchRecipe

_SMALLEST_LESION_MM = 6.0  # a smaller one is not enlarged further to fill a patch
_SURROUNDINGS_MM = 30.0


@dataclass(frozen=True, eq=False)
class Patch:
    data: NDArray[np.float32]
    """(channels, size, size), from 0 to 1. Rows run to the back, columns to the patient's left."""
    grids: tuple[Grid, ...]
    """Where each channel's pixels lie on the aligned images."""
    doubts: tuple[Doubt, ...]
    """The recipe's assumptions that do not hold here."""
    notes: tuple[Doubt, ...]
    """What was done to match the study to the recipe."""


def cut_patch(exam: Exam, lesion: Lesion, recipe: PatchRecipe) -> Patch:
    """The lesion's patch. A missing role or outline, or a point outside the images, is refused."""
    images = anchored(exam, recipe)
    exam.require_inside(lesion.point_mm)
    outline = lesion.mask if lesion.mask and not lesion.mask.is_empty else None
    mask = outline if recipe.uses_outline else None
    if mask is None and recipe.needs_outline:
        raise InputError(f"{lesion.name} has no outline, and the recipe {recipe.name} needs one.")
    section = largest_section(mask) if mask else None
    centre_mm = section.centroid_mm if section and recipe.centre == "outline" else lesion.point_mm
    first = images.volumes[recipe.roles[0]].grid

    planes: list[Volume] = []
    doubts, notes = list(images.doubts), list(images.notes)
    if recipe.needs_gland:
        doubts += assumptions.gland_doubts(exam, centre_mm)
    for channel in recipe.channels:
        volume = images.volumes[channel.role]
        doubts += assumptions.image_doubts(volume, channel, centre_mm)
        doubts += assumptions.gap_doubts(volume, channel.role, centre_mm, outline)
        notes += _image_notes(volume, channel)
        if channel.scaling == "equalised":
            ranked = _equalised(exam, channel, recipe)
            plane = ranked.cut(centre_mm, recipe.size_px)
            doubts += ranked.doubts
            notes += ranked.notes
        elif channel.scaling == "typical":
            plane = typical_ranks(volume, channel, centre_mm, recipe.size_px, images.unit(channel))
            doubts += assumptions.coverage_doubts(volume, channel.role, plane.grid, centre_mm)
        else:
            pixel_mm = channel.pixel_mm or _fitted_pixel_mm(section, centre_mm, recipe)
            grid = square_plane(first, centre_mm, pixel_mm, recipe.size_px)
            per_unit = exam.suv_per_bw if channel.role == Role.SUV else images.unit(channel)
            plane = _windowed(volume, channel, grid, per_unit)
        if section and recipe.blanking:
            plane = _blanked(plane, section, recipe.blanking)
        planes.append(plane)

    if mask and section:
        doubts += _lesion_doubts(exam, mask, section, recipe)
    notes += _alignment_notes(exam, recipe)
    grids = (
        _shown(plane.grid, exam, channel, recipe)
        for plane, channel in zip(planes, recipe.channels, strict=True)
    )
    data = np.concatenate([plane.data for plane in planes], dtype=np.float32)
    return Patch(data, tuple(grids), tuple(dict.fromkeys(doubts)), tuple(dict.fromkeys(notes)))


def prepare_exam(exam: Exam, recipe: PatchRecipe) -> None:
    """Do ahead of time the work on whole volumes that the first patch would wait for."""
    if exam.volumes.keys() >= set(recipe.roles):
        anchored(exam, recipe)
    for channel in recipe.channels:
        if channel.scaling == "equalised" and channel.role in exam.volumes:
            _equalised(exam, channel, recipe)


def _moved(grid: Grid, exam: Exam, role: Role) -> Grid:
    """A grid in the space of a role's headers, after registration."""
    alignment = exam.alignment
    return grid.moved(alignment.rigid) if alignment and role in alignment.roles else grid


def _shown(grid: Grid, exam: Exam, channel: Channel, recipe: PatchRecipe) -> Grid:
    return grid if recipe.registered else _moved(grid, exam, channel.role)


def _equalised(exam: Exam, channel: Channel, recipe: PatchRecipe) -> Equalised:
    ranked = equalised(exam.volume(channel.role), channel, exam.reference.grid.centre_mm)
    if not recipe.registered:
        return ranked
    grid = _moved(ranked.volume.grid, exam, channel.role)
    return replace(ranked, volume=replace(ranked.volume, grid=grid))


def _fitted_pixel_mm(section: Mask | None, centre_mm: Point, recipe: PatchRecipe) -> float:
    assert section is not None
    offsets = np.abs(np.argwhere(section.data) - section.grid.to_index(centre_mm)) + 0.5
    width_mm = 2 * float((offsets * section.grid.spacing_mm)[:, 1:].max())
    return max(width_mm, _SMALLEST_LESION_MM) / recipe.lesion_share / recipe.size_px


def _windowed(volume: Volume, channel: Channel, grid: Grid, per_unit: float) -> Volume:
    """The plane from 0 to 1. Outside the volume it is 0."""
    low, high = np.multiply(channel.window, per_unit)
    if channel.scaling == "relative":
        low, high = np.multiply(channel.window, _surrounding_mean(volume, grid.centre_mm))
    margin_mm = (channel.median_px + 3) * max(*volume.grid.spacing_mm[1:], grid.spacing_mm[1])
    near = volume.cropped(volume.grid.box_around(grid.corners_mm, margin_mm))
    if not near.data.size:
        return Volume(np.zeros(grid.shape, np.float32), grid)
    data = np.nan_to_num(near.data, nan=low, posinf=high, neginf=low)
    if channel.median_px > 1:
        data = ndimage.median_filter(data, channel.median_px, axes=(1, 2))
    shrinking = grid.spacing_mm[1] / np.array(near.grid.spacing_mm[1:])
    if shrinking.max() > 2:  # then some voxels would fall between the samples
        data = ndimage.gaussian_filter(data, shrinking / 3, axes=(1, 2))
    values = replace(near, data=data).resampled(grid, outside=low).data
    return Volume(((values - low) / (high - low)).clip(0, 1).astype(np.float32), grid)


def _surrounding_mean(volume: Volume, centre_mm: Point) -> float:
    """Over a box of fixed size, so that the field of view does not matter."""
    reach = np.array([[0.0, 1, 1], [0, -1, -1]]) * _SURROUNDINGS_MM
    box = volume.grid.box_around(centre_mm + reach @ volume.grid.axes, _SURROUNDINGS_MM / 5)
    tissue = volume.data[box][volume.data[box] > 0]
    return float(tissue.mean()) if tissue.size else 1.0


def _blanked(plane: Volume, section: Mask, blanking: Blanking) -> Volume:
    grid = plane.grid
    kept = projected(section, grid).data
    if blanking.rim_mm and kept.any():
        kept = ndimage.distance_transform_edt(~kept, grid.spacing_mm) <= blanking.rim_mm
    kept = kept | (distances_mm(grid, grid.centre_mm) < blanking.core_mm)
    return replace(plane, data=plane.data * kept)


def _lesion_doubts(exam: Exam, mask: Mask, section: Mask, recipe: PatchRecipe) -> Iterator[Doubt]:
    if recipe.diameter_mm:
        yield from assumptions.size_doubts(mask, recipe.diameter_mm)
    if recipe.organ == "lung":
        yield from assumptions.lung_doubts(upright(exam.aligned(Role.CT)), section)


def _image_notes(volume: Volume, channel: Channel) -> Iterator[Doubt]:
    if channel.b_values and volume.b_value is None:
        least, most = channel.b_values
        yield Doubt(
            Code.B_VALUE,
            f"The DWI's b-value is not known; the model knows {least:g} to {most:g} s/mm².",
        )
    if volume.computed:
        name = ROLE_NAMES[channel.role]
        yield Doubt(
            Code.COMPUTED,
            f"The {name} was computed here from the acquired b-values, not by the scanner.",
        )


def _alignment_notes(exam: Exam, recipe: PatchRecipe) -> Iterator[Doubt]:
    if not recipe.registered or len(recipe.roles) == 1:
        return
    if not (exam.alignment.accepted if exam.alignment else exam.kind != "prostate"):
        yield Doubt(
            Code.REGISTRATION,
            "The model expects registered images, and these lie where their headers put them.",
        )
