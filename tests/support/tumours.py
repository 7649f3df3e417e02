"""Real tumours with their outlines, and the prompts that a reader would give for them."""

import csv
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from lesionlens.engine.imaging.exam import Exam
from lesionlens.engine.imaging.files.formats import read_volume
from lesionlens.engine.imaging.volume import Mask
from lesionlens.engine.lesions.shapes import largest_axial_diameter
from tests.support.scenes import dice


@dataclass(frozen=True)
class Tumour:
    patient: str
    exam: Exam
    truth: Mask


def held_out_tumours(folder, every=1):
    """Patients whose number is even. Those whose number is odd chose the outlines' constants."""
    with (folder / "cohort.csv").open() as table:
        rows = [row for row in csv.DictReader(table) if int(row["patient"][-3:]) % 2 == 0]
    return [_tumour(folder, row) for row in rows[::every]]


def long_diameter(truth, stretch=1.0):
    ends_mm = np.array(largest_axial_diameter(truth))
    middle_mm = ends_mm.mean(axis=0)
    return middle_mm + stretch * (ends_mm - middle_mm)


def casual_click(truth, rng):
    """Any voxel that is at least 40% as deep as the deepest."""
    depth_mm = ndimage.distance_transform_edt(truth.data, truth.grid.spacing_mm)
    return tuple(truth.grid.to_patient(rng.choice(np.argwhere(depth_mm >= 0.4 * depth_mm.max()))))


def dice_in_3d(mask, truth):
    return dice(mask.resampled(truth.grid).data, truth.data)


def _tumour(folder, row):
    ct, labels = (read_volume(folder / row[column]) for column in ("ct", "mask"))
    return Tumour(row["patient"], Exam({"ct": ct}), Mask(labels.data > 0, labels.grid))
