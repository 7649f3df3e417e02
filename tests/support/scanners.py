"""A prostate exam as another scanner might have made it. Each keeps the exam's gland."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from lesionlens.engine.imaging.diffusion import extrapolate, fit_adc
from lesionlens.engine.imaging.geometry import Grid
from lesionlens.engine.imaging.volume import Volume


def with_volume(exam, role, **changes):
    return replace(exam, volumes={**exam.volumes, role: replace(exam.volumes[role], **changes)})


def cropped(exam, width_mm):
    """To a square field of view around the middle of the T2."""

    def crop(volume):
        grid = volume.grid
        half = width_mm / 2 / np.array(grid.spacing_mm[1:])
        middle = grid.to_index(exam.reference.grid.centre_mm)[1:] + 0.5
        ends = np.rint([middle - half, middle + half]).astype(int).clip(0, grid.shape[1:])
        return volume.cropped((slice(0, grid.shape[0]), *map(slice, *ends.tolist())))

    return replace(exam, volumes={role: crop(each) for role, each in exam.volumes.items()})


def with_noisy_adc(exam):
    """With any value up to free water's in place of the zeros."""
    adc = exam.volumes["adc"].data
    noise = np.random.default_rng(0).uniform(0, 3000, adc.shape).astype(np.float32)
    return with_volume(exam, "adc", data=np.where(adc > 0, adc, noise))


def with_noisy_dwi(exam):
    """With Rayleigh noise in place of the zeros, a third as bright as the gland on average."""
    dwi = exam.volumes["dwi"]
    mean = np.median(dwi.data[exam.gland.resampled(dwi.grid).data]) / 3
    noise = np.random.default_rng(1).rayleigh(mean / np.sqrt(np.pi / 2), dwi.data.shape)
    return with_volume(exam, "dwi", data=np.where(dwi.data > 0, dwi.data, noise.astype(np.float32)))


def with_pixels(exam, **pixels_mm):
    """Resampled in the plane, by role."""
    for role, pixel_mm in pixels_mm.items():
        old = exam.volumes[role].grid
        factors = np.array([1, pixel_mm / old.spacing_mm[1], pixel_mm / old.spacing_mm[2]])
        shape, steps_mm = np.rint(old.shape / factors), old.steps_mm * factors[:, None]
        grid = Grid.from_steps(shape, old.centre_mm - (shape - 1) / 2 @ steps_mm, steps_mm)
        sigma_px = np.sqrt((factors**2 - 1).clip(min=0) / 12)
        smooth = Volume(ndimage.gaussian_filter(exam.volumes[role].data, sigma_px), old)
        exam = with_volume(exam, role, data=smooth.resampled(grid).data, grid=grid)
    return exam


def with_computed_b(exam, b_value):
    dwi, adc = exam.volumes["dwi"], exam.volumes["adc"]
    data = extrapolate(dwi.data, adc.data, from_b=dwi.b_value, to_b=b_value)
    return with_volume(exam, "dwi", data=data, b_value=b_value)


def unmasked(exam, acquired):
    """With the highest acquired b as its DWI, and an ADC fitted to all, noise included."""
    adc = fit_adc({b_value: each.data for b_value, each in acquired.items()})
    exam = with_volume(exam, "adc", data=adc)
    return replace(exam, volumes={**exam.volumes, "dwi": acquired[max(acquired)]})
