"""The LIDC-IDRI nodules, each with the radiologists' outline and a click inside it."""

import csv
from dataclasses import dataclass

from lesionlens.engine.imaging.exam import Exam
from lesionlens.engine.imaging.files.formats import read_volume
from lesionlens.engine.imaging.geometry import Point
from lesionlens.engine.imaging.volume import Mask
from lesionlens.engine.lesions.shapes import deepest_point_mm
from tests.support.scenes import dice


@dataclass(frozen=True)
class Nodule:
    patient: str
    exam: Exam
    truth: Mask
    click_mm: Point
    texture: int
    """The radiologists' rating, from 1 for ground glass to 5 for solid."""


def all_nodules(shared):
    return [_nodule(shared, row) for row in _rows(shared)]


def held_out_nodules(shared, every=1):
    """Patients whose number is not divisible by three: the CT outline was not tuned on them."""
    rows = [row for row in _rows(shared) if int(row["patient"][-4:]) % 3]
    return [_nodule(shared, row) for row in rows[::every]]


def in_plane_dice(mask, nodule):
    """Dice in the slice of the click."""
    grid = nodule.truth.grid
    clicked = grid.voxel_at(nodule.click_mm)[0]
    return dice(mask.resampled(grid).data[clicked], nodule.truth.data[clicked])


def _rows(shared):
    with (shared / "nodules" / "cohort.csv").open() as table:
        return list(csv.DictReader(table))


def _nodule(shared, row):
    ct, labels = (read_volume(shared / "nodules" / row[column]) for column in ("ct", "mask"))
    truth = Mask(labels.data > 0, labels.grid)
    exam = Exam({"ct": ct})
    return Nodule(row["patient"], exam, truth, deepest_point_mm(truth), int(row["texture"]))
