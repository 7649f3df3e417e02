"""Which voxels the outlines are written on, and the NIfTI masks."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from lesionlens.engine.exports.case import Entry, ExportedCase
from lesionlens.engine.exports.place import reference_role
from lesionlens.engine.imaging import Exam, Grid, Mask, Role
from lesionlens.engine.imaging.masks.writing import write_mask
from lesionlens.engine.lesions.shapes import same_voxels


def mask_file_name(entry: Entry) -> str:
    return f"lesion-{entry.number}.nii.gz"


def write_nifti(case: ExportedCase, entry: Entry, path: Path) -> None:
    """The outline's own voxels, in an array as large as the image that it was drawn on."""
    _, grid = home_of([entry.mask], case.exam)
    write_mask(entry.mask, path, grid)


def home_of(masks: Sequence[Mask], exam: Exam) -> tuple[Role, Grid]:
    """The role in whose space the masks lie, and one grid for them all.

    It has the voxels of the finest mask. Where those are an image's, it is that image's grid.
    """
    finest = min((mask.grid for mask in masks), key=lambda grid: grid.voxel_ml)
    corners_mm = np.concatenate([mask.grid.corners_mm for mask in masks])
    reference = reference_role(exam)
    for role in dict.fromkeys((reference, *exam.volumes)):
        grid = exam.aligned(role).grid
        index = grid.to_index(corners_mm) + 0.5
        if same_voxels(finest, grid) and np.all(
            (index > -0.01) & (index < np.add(grid.shape, 0.01))
        ):
            # Registration has moved an image into the reference's frame of reference.
            return (role if grid == exam.volume(role).grid else reference), grid
    index = finest.to_index(corners_mm) + 0.5
    start, stop = np.floor(index.min(axis=0) + 0.01), np.ceil(index.max(axis=0) - 0.01)
    slices, rows, columns = (slice(int(a), int(b)) for a, b in zip(start, stop, strict=True))
    return reference, finest.cropped((slices, rows, columns))
