"""NIfTI, NRRD and MetaImage masks: one region for each label, in each layer of the file."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lesionlens.engine.doubts import Code, Doubt
from lesionlens.engine.errors import InputError
from lesionlens.engine.imaging.exam import Exam
from lesionlens.engine.imaging.files.formats import image_suffix, read_arrays, read_layout
from lesionlens.engine.imaging.geometry import Grid
from lesionlens.engine.imaging.masks.region import MAX_REGIONS, Region, labelled_masks


def read_labels(path: Path, exam: Exam | None) -> list[Region]:
    layers, grid = read_arrays(path)
    layout = read_layout(path)
    notes = layout.notes
    if exam and not layout.is_placed and grid.origin_mm == (0, 0, 0):
        grid = _borrowed_grid(grid, exam, path)
        laid = "The file has no position, and is laid voxel for voxel on the image of its size."
        notes = (Doubt(Code.MASK_FILE, laid),)
    names = _slicer_names(path)
    regions = []
    for layer, data in enumerate(layers):
        labels, values, warnings = _numbered(data, path)
        for number, mask in labelled_masks(labels, grid):
            value = values[number - 1]
            # Not the file's name, which often holds the patient's.
            name = f"Label {value}" + (f", layer {layer + 1}" if len(layers) > 1 else "")
            name = names.get((layer, value), name)
            regions.append(Region(name=name, mask=mask, warnings=(*notes, *warnings)))
    return regions


def _borrowed_grid(own: Grid, exam: Exam, path: Path) -> Grid:
    """Only an image file has one order of voxels: DICOM's slices may be counted from either end."""
    grids = {volume.grid for volume in exam.volumes.values() if volume.grid.shape == own.shape}
    if len(grids) != 1 or exam.identity.series_uids:
        raise InputError(
            f"{path} does not say where in the patient it lies. Save it again with the origin, "
            "spacing and directions of its image."
        )
    return grids.pop()


def _numbered(
    data: NDArray[Any], path: Path
) -> tuple[NDArray[np.uint8], list[int], tuple[Doubt, ...]]:
    """The labels renumbered from 1, the values that they had, and what to warn of."""
    used = (data != 0) & np.isfinite(data)
    values, numbers = np.unique(data[used], return_inverse=True)
    whole = np.rint(values)
    if values.size and values[0] < -1e-3:
        raise InputError(f"{path} holds negative values, so it is an image and not a mask.")
    if np.allclose(values, whole, rtol=0, atol=1e-3) and len(set(whole)) <= MAX_REGIONS:
        kept, renumbered = np.unique([0, *whole], return_inverse=True)
        labels = np.zeros(data.shape, dtype=np.uint8)
        labels[used] = renumbered[1:][numbers]
        return labels, [int(value) for value in kept[1:]], ()
    if values[-1] <= 1 + 1e-3:
        cut = Doubt(Code.MASK_FILE, "This is a fractional mask, cut at one half.")
        return (data >= 0.5).view(np.uint8), [1], (cut,)
    raise InputError(
        f"{path} holds {len(values):,} different values, so it is an image and not a mask. A mask "
        f"has at most {MAX_REGIONS} whole-number labels, or fractions from 0 to 1."
    )


def _slicer_names(path: Path) -> dict[tuple[int, int], str]:
    """The names that a .seg.nrrd of 3D Slicer gives its segments, by (layer, label)."""
    if image_suffix(path) != ".nrrd":
        return {}
    from lesionlens.engine.imaging.files.nrrd import read_fields

    fields = read_fields(path)
    names = {}
    for number in range(MAX_REGIONS):
        name, layer, label = (
            fields.get(f"Segment{number}_{key}", "") for key in ("Name", "Layer", "LabelValue")
        )
        if name and layer.isdecimal() and label.isdecimal():
            names[int(layer), int(label)] = name
    return names
