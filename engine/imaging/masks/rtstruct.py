"""DICOM RT Structure Set: closed planar contours. One that lies wholly in another is a hole."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset

from lesionlens.engine.doubts import Code, Doubt
from lesionlens.engine.errors import InputError
from lesionlens.engine.imaging.geometry import AXIAL, Floats, Grid
from lesionlens.engine.imaging.limits import check_voxels
from lesionlens.engine.imaging.masks.planes import number_planes, slices_through
from lesionlens.engine.imaging.masks.region import Region, hex_colour
from lesionlens.engine.imaging.volume import Mask
from lesionlens.engine.progress import Progress

_PIXELS_MM = (0.25, 0.5, 1.0)
_PIXELS_ACROSS = 300
"""A structure takes the finest pixel that leaves at most this many across it."""
_FLAT_MM = 0.5
_ROUNDING_MM = 0.2
"""How far two contours of one plane may seem apart: some systems write a single decimal."""
_SURROUNDINGS = ("EXTERNAL", "SUPPORT", "FIXATION", "BOLUS")
_ANATOMY = ("ORGAN", "OAR", "AVOIDANCE", "CAVITY", "CONTRAST_AGENT", "MARKER")


class _UnusableError(InputError):
    """One structure cannot be filled, which costs no other."""


def read_rtstruct(
    structures: Dataset, path: Path, images: Sequence[Grid], progress: Progress
) -> list[Region]:
    """The structures that enclose something, but for the body and the equipment.

    Contours are filled on pixels finer than any image's, so that each image is then measured by
    which of its own voxel centres lie inside.
    """
    described = {int(roi.ROINumber): roi for roi in structures.StructureSetROISequence}
    kinds = {
        observation.get("ReferencedROINumber"): observation.get("RTROIInterpretedType")
        for observation in structures.get("RTROIObservationsSequence") or []
    }
    every = list(structures.get("ROIContourSequence") or [])
    drawn = [r for r in every if kinds.get(r.ReferencedROINumber) not in _SURROUNDINGS] or every
    regions, left_out = [], []
    for done, roi in enumerate(drawn):
        progress("Reading the structures", done, len(drawn))
        about = described.get(int(roi.ReferencedROINumber), Dataset())
        name = str(about.get("ROIName") or f"Structure {roi.ReferencedROINumber}")
        try:
            mask = _mask_of(roi, images, f"The structure {name}")
        except _UnusableError as error:
            left_out.append(str(error))
            continue
        if mask is not None and not mask.is_empty:
            colour = roi.get("ROIDisplayColor")
            region = Region(
                name=name,
                mask=mask.trimmed(),
                colour=hex_colour(*colour) if colour else None,
                is_anatomy=kinds.get(roi.ReferencedROINumber) in _ANATOMY,
                warnings=_gaps(mask),
            )
            regions.append(region)
    if left_out and not regions:
        raise InputError(f"{path} cannot be used. {left_out[0]}")
    notes = tuple(Doubt(Code.MASK_FILE, f"{why} It was left out.") for why in left_out)
    return [replace(region, warnings=(*region.warnings, *notes)) for region in regions]


def _mask_of(roi: Dataset, images: Sequence[Grid], what: str) -> Mask | None:
    items = roi.get("ContourSequence") or []
    kinds = {item.ContourGeometricType for item in items}
    closed = (item for item in items if item.ContourGeometricType.startswith("CLOSED"))
    contours = [points for points in map(_points, closed) if len(points) >= 3]
    if not contours:
        return None
    grid = slices_through(images, np.array([contour.mean(axis=0) for contour in contours]))
    return _filled(contours, grid, what, exclusive="CLOSEDPLANAR_XOR" in kinds)


def _points(contour: Dataset) -> Floats:
    """Over 64 kB, an explicit VR cannot be DS, and the numbers arrive as the bytes of a UN."""
    data = contour.ContourData
    numbers = data.strip(b"\0 ").split(b"\\") if isinstance(data, bytes) else data or []
    return np.array(list(map(float, numbers))).reshape(-1, 3)


def _gaps(mask: Mask) -> tuple[Doubt, ...]:
    empty = int(np.count_nonzero(~mask.data.any(axis=(1, 2))))
    note = Doubt(
        Code.MASK_FILE,
        f"No contour lies on {empty} of the slices within it, and none is made up for them.",
    )
    return (note,) if empty else ()


def _filled(contours: list[Floats], images: Grid | None, what: str, *, exclusive: bool) -> Mask:
    axes, image_step_mm = _axes(contours, images)
    local = [contour @ axes.T for contour in contours]
    if not _are_flat(contours, axes[0]):
        raise _UnusableError(f"{what} does not lie in parallel planes.")
    heights_mm = _levelled(np.array([contour[:, 0].mean() for contour in local]))
    step_mm = image_step_mm or min(np.diff(np.unique(heights_mm)), default=None)
    if step_mm is None:
        raise _UnusableError(f"{what} lies in one plane: its thickness is unknown without images.")
    numbers, step_mm = number_planes(heights_mm, step_mm)

    points = np.concatenate(local)[:, 1:]
    extent_mm = np.ptp(points, axis=0).max()
    pixel_mm = next((p for p in _PIXELS_MM if extent_mm / p <= _PIXELS_ACROSS), _PIXELS_MM[-1])
    corner_mm = np.floor(points.min(axis=0) / pixel_mm) * pixel_mm
    rows, columns = (int(n) + 1 for n in (points.max(axis=0) - corner_mm) / pixel_mm)
    shape = (int(numbers.max()) + 1, rows, columns)
    check_voxels(shape[0] * rows * columns, what)
    data = np.zeros(shape, dtype=bool)
    polygons = [(contour[:, 1:] - corner_mm) / pixel_mm - 0.5 for contour in local]
    for number in np.unique(numbers):
        areas = [_inside(polygons[n], rows, columns) for n in np.flatnonzero(numbers == number)]
        data[number] = np.logical_xor.reduce(areas) if exclusive else _with_holes(areas)
    origin_mm = np.array([heights_mm.min(), *(corner_mm + pixel_mm / 2)]) @ axes
    steps_mm = axes * np.array([[step_mm], [pixel_mm], [pixel_mm]])
    return Mask(data, Grid.from_steps(shape, origin_mm, steps_mm))


def _are_flat(contours: list[Floats], normal: Floats) -> bool:
    return all(np.ptp(contour @ normal) <= _FLAT_MM for contour in contours)


def _levelled(heights_mm: Floats) -> Floats:
    """Heights that differ by rounding alone, made the same."""
    rising = np.sort(heights_mm)
    starts = rising[np.diff(rising, prepend=-np.inf) > _ROUNDING_MM]
    plane = np.searchsorted(starts, heights_mm, side="right") - 1
    return np.asarray(np.bincount(plane, heights_mm) / np.bincount(plane))[plane]


def _axes(contours: list[Floats], images: Grid | None) -> tuple[Floats, float | None]:
    """The normal and the two in-plane axes; and the images' step, if they share the planes."""
    centred = np.concatenate([contour - contour.mean(axis=0) for contour in contours])
    normal = np.linalg.eigh(centred.T @ centred)[1][:, 0]
    candidates = np.array(images.axes if images else AXIAL)
    across = int(np.abs(candidates @ normal).argmax())
    axes = np.concatenate([candidates[[across]], np.delete(candidates, across, axis=0)])
    if np.abs(centred @ axes[0]).max() <= _ROUNDING_MM:
        return axes, images.spacing_mm[across] if images else None
    along = np.cross(axes[1], normal)
    along /= np.linalg.norm(along)
    return np.array([normal, np.cross(normal, along), along]), None


def _with_holes(areas: list[NDArray[np.bool_]]) -> NDArray[np.bool_]:
    """Their union; but an area wholly inside another is a hole, and one inside that an island."""
    areas = sorted(areas, key=np.count_nonzero, reverse=True)
    sizes = [np.count_nonzero(area) for area in areas]
    depths: list[int] = []
    for area, size in zip(areas, sizes, strict=True):
        larger = zip(areas, sizes, depths, strict=False)
        around = (depth for other, its, depth in larger if its > size and other[area].all())
        depths.append(max(around, default=-1) + 1)
    plane = np.zeros_like(areas[0])
    for n in np.argsort(depths):
        plane[areas[n]] = depths[n] % 2 == 0
    return plane


def _inside(polygon: Floats, rows: int, columns: int) -> NDArray[np.bool_]:
    """The pixel centres inside an (n, 2) polygon: those with an odd count of edges to the left."""
    start, end = polygon, np.roll(polygon, -1, axis=0)
    centres = np.arange(rows)[:, None]
    row, edge = np.nonzero((start[:, 0] <= centres) != (end[:, 0] <= centres))
    along = (row - start[edge, 0]) / (end[edge, 0] - start[edge, 0])
    crossing = start[edge, 1] + along * (end[edge, 1] - start[edge, 1])
    flips = np.zeros((rows, columns + 1), dtype=bool)
    np.logical_xor.at(flips, (row, np.clip(np.ceil(crossing), 0, columns).astype(int)), True)
    return np.logical_xor.accumulate(flips, axis=1)[:, :-1]
