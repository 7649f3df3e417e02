"""Small exams made of balls, on grids whose sides and steps all differ."""

import numpy as np

from lesionlens.engine.imaging.exam import Exam
from lesionlens.engine.imaging.geometry import Grid
from lesionlens.engine.imaging.volume import Mask, Volume
from lesionlens.engine.lesions.shapes import distances_mm

PET_GRID = Grid((30, 34, 40), (3.0, 4.0, 4.5), (-90.0, -68.0, -45.0))
HOT_MM, WARM_MM = (-27.0, 4.0, 0.0), (36.0, -20.0, 9.0)


def centred_grid(shape, spacing_mm):
    origin_mm = -(np.array(shape) // 2 * np.array(spacing_mm))[::-1]
    return Grid(shape, spacing_mm, tuple(origin_mm.tolist()))


def coordinates(grid):
    """x, y and z of each voxel, in millimetres."""
    return np.moveaxis(grid.to_patient(np.moveaxis(np.indices(grid.shape), 0, -1)), -1, 0)


def volume(data, grid, unit=""):
    return Volume(np.asarray(data, dtype=np.float32), grid, unit)


def blob(grid, centre_mm, height, sigma_mm=7.0):
    return height * np.exp(-0.5 * (distances_mm(grid, centre_mm) / sigma_mm) ** 2)


def pet_exam(data=None, *, scale=1.0):
    """By default, lesions of SUV 10 at `HOT_MM` and 5 at `WARM_MM` on a background of 0.5."""
    if data is None:
        data = 0.5 + blob(PET_GRID, HOT_MM, 9.5) + blob(PET_GRID, WARM_MM, 4.5)
    return Exam({"suv": volume(data * scale, PET_GRID, "SUVbw")})


def gland_on(grid):
    offsets_mm = np.moveaxis(coordinates(grid), 0, -1) - grid.centre_mm
    return Mask(np.linalg.norm(offsets_mm / (24, 22, 12), axis=-1) <= 1, grid)


def prostate_exam(radius_mm=6.0):
    """A lesion at the origin, with an ADC of 700 in tissue of 1500."""
    fine, coarse = centred_grid((11, 60, 64), (3, 0.8, 0.8)), centred_grid((11, 24, 28), (3, 2, 2))
    inside = {grid: distances_mm(grid, (0, 0, 0)) <= radius_mm for grid in (fine, coarse)}
    return Exam(
        {
            "t2": volume(np.where(inside[fine], 150, 400), fine),
            "adc": volume(np.where(inside[coarse], 700, 1500), coarse, "10⁻⁶ mm²/s"),
            "dwi": volume(np.where(inside[coarse], 60, 20), coarse),
        }
    )


def dice(first, second):
    return (
        2 * np.count_nonzero(first & second) / (np.count_nonzero(first) + np.count_nonzero(second))
    )
