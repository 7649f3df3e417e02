"""Generated images and glands, and ways to store them otherwise."""

from dataclasses import replace

import numpy as np

from lesionlens.engine.imaging.exam import Exam
from lesionlens.engine.imaging.geometry import Grid
from lesionlens.engine.imaging.volume import Mask, Volume

GRID = Grid((40, 100, 100), (3, 2, 2), (-99, -99, -60))


def ellipsoid(centre_mm, radii_mm, grid=GRID):
    positions_mm = grid.to_patient(np.moveaxis(np.indices(grid.shape), 0, -1))
    return Mask(np.linalg.norm((positions_mm - centre_mm) / radii_mm, axis=-1) <= 1, grid)


def showing(mask):
    return Volume(np.float32(100 + 400 * mask.data), mask.grid)


def restacked(image, order, flips):
    """The same image with its array's axes in another order, and some of them reversed."""
    data = np.flip(image.data.transpose(order), tuple(np.flatnonzero(flips)))
    steps_mm = image.grid.steps_mm[list(order)]
    origin_mm = image.grid.origin_mm + (np.array(flips) * (np.array(data.shape) - 1)) @ steps_mm
    steps_mm = np.where(np.array(flips)[:, None], -steps_mm, steps_mm)
    return replace(image, data=data, grid=Grid.from_steps(data.shape, origin_mm, steps_mm))


def dice(first, second):
    shared_ml = Mask(first.data & second.resampled(first.grid).data, first.grid).volume_ml
    return 2 * shared_ml / (first.volume_ml + second.volume_ml)


def gland_exam(*lesions, centre_mm=(0, 0, 0)):
    """A gland of 50 × 40 × 42 mm with a bright back, and a ball for each (centre, radius)."""
    fine = Grid((21, 90, 100), (3, 1, 1), tuple(np.add(centre_mm, (-49.5, -44.5, -30))))
    coarse = Grid((21, 45, 50), (3, 2, 2), tuple(np.add(centre_mm, (-49, -44, -30))))
    random, volumes = np.random.default_rng(0), {}
    for role, grid, (outside, peripheral, inner, lesion) in (
        ("t2", fine, (120, 450, 280, 170)),
        ("adc", coarse, (1100, 1800, 1400, 750)),
        ("dwi", coarse, (8, 18, 20, 42)),
    ):
        data = np.where(ellipsoid(centre_mm, (25, 20, 21), grid).data, peripheral, outside)
        data[ellipsoid(np.add(centre_mm, (0, -5, 0)), (19, 15, 19), grid).data] = inner
        for at_mm, radius_mm in lesions:
            data[ellipsoid(at_mm, (radius_mm,) * 3, grid).data] = lesion
        volumes[role] = Volume(np.float32(data * random.normal(1, 0.04, grid.shape)), grid)
    gland = ellipsoid(centre_mm, (25, 20, 21), fine).trimmed()
    return Exam(volumes, gland=gland, gland_source="reader")


def restacked_exam(exam, order, flips):
    volumes = {role: restacked(each, order, flips) for role, each in exam.volumes.items()}
    return replace(exam, volumes=volumes, gland=restacked(exam.gland, order, flips))
