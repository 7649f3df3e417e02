"""Finding a lesion again in the other study, once its outline has been carried there."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from lesionlens.engine.doubts import Code, Doubt
from lesionlens.engine.errors import InputError
from lesionlens.engine.imaging import Exam, Floats, Mask, Point, Role, as_point
from lesionlens.engine.lesions.burden.twins import is_on_ct
from lesionlens.engine.lesions.centre import centre_of
from lesionlens.engine.lesions.lesion import Lesion
from lesionlens.engine.lesions.outline import outline
from lesionlens.engine.lesions.outline.spots import spots_of
from lesionlens.engine.lesions.outline.touching import overlap
from lesionlens.engine.lesions.outline_settings import DEFAULT_SETTINGS, OutlineSettings, Threshold
from lesionlens.engine.lesions.peaks import peaks
from lesionlens.engine.lesions.response.density import densest_within, is_aerated, is_void
from lesionlens.engine.lesions.response.motion import moved
from lesionlens.engine.lesions.response.uptake import REACH_MM, pet_of, uptake_at, uptake_of
from lesionlens.engine.lesions.shapes import ball, distances_mm

_MOST_PEAKS = 5
_BREATHING_MM = 22.0


def carried(exam: Exam, lesion: Lesion, other: Exam, rigid: Floats) -> Lesion:
    """The lesion's place and shape in the other study, with the settings to outline it there.

    A line fixes a diameter, so it is never carried: it would make any lesion look stable.
    """
    settings = settings_for(exam, lesion, other)
    point_mm, mask = centre_of(exam, lesion), lesion.mask
    if is_void(exam, lesion):
        point_mm, mask = lesion.point_mm, None
    elif not is_on_ct(exam, lesion) and (uptake := uptake_of(exam, lesion)):
        point_mm = uptake.hottest_mm
        if lesion.settings and lesion.warnings:  # all but its peak may be a leak
            mask = None
    there_mm = moved(point_mm, rigid)
    shape = Mask(mask.data, mask.grid.moved(rigid)) if mask else None
    return Lesion(point_mm=there_mm, mask=shape, settings=settings)


def settings_for(exam: Exam, lesion: Lesion, other: Exam) -> OutlineSettings:
    on_ct = other.kind == "petct" and is_on_ct(exam, lesion)
    return replace(lesion.settings or DEFAULT_SETTINGS, line_mm=None, on_ct=on_ct)


def is_scanned(exam: Exam, place: Lesion) -> bool:
    pet = None if place.settings and place.settings.on_ct else pet_of(exam)
    return (pet or exam.reference).grid.voxel_at(place.point_mm) is not None


def marked_at(place: Lesion, lesions: Sequence[Lesion]) -> Lesion | None:
    """Of lesions that are outlined already, the nearest that holds the place or meets its shape."""

    def away_mm(lesion: Lesion) -> float:
        if lesion.mask is None or lesion.mask.contains(place.point_mm):
            return 0.0
        return float(distances_mm(lesion.mask.grid, place.point_mm)[lesion.mask.data].min())

    def is_there(lesion: Lesion) -> bool:
        holds_its_point = place.mask and place.mask.contains(lesion.point_mm)
        return bool(holds_its_point) or away_mm(lesion) <= REACH_MM / 2

    return min(filter(is_there, lesions), key=away_mm, default=None)


def counterpart(
    exam: Exam, place: Lesion, other_suv_peak: float | None, *, is_sure: bool = False
) -> Lesion | None:
    """The lesion at a carried place; None if nothing stands out there, unless the reader `is_sure`.

    `other_suv_peak` is the lesion's own in the study that it was carried from.
    """
    settings = place.settings or DEFAULT_SETTINGS
    if exam.kind == "petct" and not settings.on_ct:
        return _on_pet(exam, place, settings, other_suv_peak, is_sure=is_sure)
    near = ball(exam.reference.grid, place.point_mm, REACH_MM / 2)
    for seed_mm in _seeds(exam, place):
        with suppress(InputError):
            found = outline(exam, seed_mm, settings)
            is_there = overlap(place.mask, found.mask) or overlap(near, found.mask)
            if is_there and not is_void(exam, found):
                return found
    return None


def displaced(exam: Exam, place: Lesion, source: Exam, back: Floats) -> Lesion | None:
    """A hot spot a little way off that has no peak of its own in the `source` of the place.

    PET is taken in free breathing, so a lesion can lie off the place that the CTs agree on.
    """
    own = uptake_at(source, moved(place.point_mm, back))
    pet, settings = pet_of(exam), place.settings or DEFAULT_SETTINGS
    if pet is None or settings.on_ct or not (own and own.stands_out and own.suv_peak):
        return None
    for spot_mm in _peaks_within(exam, ball(pet.grid, place.point_mm, _BREATHING_MM)):
        here, there = uptake_at(exam, spot_mm), uptake_at(source, moved(spot_mm, back))
        if not (here and there and math.dist(here.hottest_mm, spot_mm) < 1 and here.stands_out):
            continue
        is_neighbour = there.stands_out and math.dist(there.hottest_mm, own.hottest_mm) > REACH_MM
        is_neighbour &= math.dist(there.hottest_mm, moved(spot_mm, back)) < REACH_MM * 0.75
        if not is_neighbour and (here.suv_peak or 0) >= own.suv_peak / 3:
            return counterpart(exam, replace(place, point_mm=spot_mm), None, is_sure=True)
    return None


def parted(exam: Exam, found: dict[str, Lesion], fixed: Sequence[Lesion]) -> dict[str, Lesion]:
    """Outlines that touch are parted along their valley, or else become one and the same lesion.

    Those that are `fixed` are the reader's, and stay as they are.
    """
    done: dict[str, Lesion] = {}
    for number, (key, lesion) in enumerate(found.items()):
        settled, rivals = [*fixed, *done.values()], [*found.values()][number + 1 :]
        does_touch = any(overlap(lesion.mask, each.mask) for each in (*settled, *rivals))
        if does_touch and (how := lesion.settings) and lesion not in fixed:
            same = (each for each in done.values() if marked_at(replace(lesion, mask=None), [each]))
            with suppress(InputError):
                apart = outline(exam, lesion.point_mm, how, settled=settled, rivals=rivals)
                lesion = lesion.with_outline_of(apart)
            lesion = next((each for each in same if overlap(lesion.mask, each.mask)), lesion)
        done[key] = lesion
    return done


def _on_pet(
    exam: Exam, place: Lesion, settings: OutlineSettings, other: float | None, *, is_sure: bool
) -> Lesion | None:
    for spot_mm in (place.point_mm, *_peaks_within(exam, place.mask)):
        uptake = uptake_at(exam, spot_mm)
        if uptake is None or (
            spot_mm != place.point_mm and math.dist(spot_mm, uptake.hottest_mm) > 1
        ):
            continue  # it is only the slope up to a neighbour
        if is_sure or uptake.is_lesion(other):
            try:
                return outline(exam, uptake.hottest_mm, settings)
            except InputError:  # it is there, but below a fixed SUV
                return outline(exam, uptake.hottest_mm, DEFAULT_SETTINGS)
    return None


def _peaks_within(exam: Exam, shape: Mask | None) -> list[Point]:
    """A large lesion's hottest part may have been elsewhere in it."""
    pet = pet_of(exam)
    if pet is None or shape is None:
        return []
    near = pet.cropped(pet.grid.box_around(shape.grid.corners_mm, REACH_MM))
    tops = peaks(np.nan_to_num(near.data), shape.resampled(near.grid).data)
    return [as_point(near.grid.to_patient(voxel)) for voxel in tops[:_MOST_PEAKS]]


def _seeds(exam: Exam, place: Lesion) -> Iterator[Point]:
    """Where a click might find it, the likeliest first."""
    if exam.kind == "prostate" or Role.CT not in exam.volumes:
        yield place.point_mm
        spots = spots_of(exam) if exam.gland is not None else ()
        met = [spot.region for spot in spots if overlap(place.mask, spot.region)]
        for region in sorted(met, key=lambda each: math.dist(each.centroid_mm, place.point_mm)):
            yield centre_of(exam, Lesion(point_mm=place.point_mm, mask=region))
    elif is_aerated(exam, place.point_mm):
        yield from densest_within(exam, place)
    else:
        yield place.point_mm


def faint_lesion(exam: Exam, point_mm: Point, threshold: Threshold) -> Lesion | None:
    """For a click on PET where a lesion has faded or gone; None where its outline can be trusted.

    It is outlined alone, lest its leak take from a neighbour, and is a marker if that fails.
    """
    uptake, pet = uptake_at(exam, point_mm), pet_of(exam)
    if uptake is None or pet is None:
        return None
    settings = OutlineSettings(threshold=threshold)
    if threshold.kind == "suv" and Role.SUV not in exam.volumes:
        return None
    try:
        lesion = outline(exam, point_mm, settings)
    except InputError:
        doubt = Doubt(Code.NOTHING_STANDS_OUT, f"Nothing here reaches {threshold}.")
        marker = ball(pet.grid, point_mm, REACH_MM)
        return Lesion(point_mm=point_mm, mask=marker, settings=settings, warnings=(doubt,))
    return None if uptake.stands_out else lesion
