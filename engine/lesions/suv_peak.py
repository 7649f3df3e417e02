"""SUVpeak: the highest mean of a 1 mL sphere."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from lesionlens.engine.imaging import Floats, Point, Volume

_RADIUS_MM = (3 * 1000 / (4 * np.pi)) ** (1 / 3)
_SAMPLES_ACROSS = 400


def peak_mean(volume: Volume, centres: NDArray[np.intp]) -> float:
    """The highest sphere mean among (n, 3) voxel centres.

    The sphere may reach out of the lesion. Where it leaves the image, the rest of it counts.
    """
    weights = _sphere_weights(volume.grid.spacing_mm)
    reach = np.array(weights.shape) // 2
    start = np.maximum(centres.min(axis=0) - reach, 0)
    values = volume.data[tuple(map(slice, start, centres.max(axis=0) + reach + 1))]
    known = np.isfinite(values)

    size, axes = (values.shape + 2 * reach).tolist(), (0, 1, 2)
    spectrum = np.fft.rfftn(weights, size, axes)
    at_centres = tuple((centres - start + reach).T)
    total, weight = (
        np.fft.irfftn(np.fft.rfftn(each.astype(float), size, axes) * spectrum, size, axes)
        for each in (np.where(known, values, 0), known)
    )
    return float((total[at_centres] / weight[at_centres]).max())


@lru_cache(maxsize=8)
def _sphere_weights(spacing_mm: Point) -> Floats:
    """The share of each voxel that the sphere fills: exact across slices, sampled within them."""
    edges_mm = []
    for step in spacing_mm:
        reach = int(np.ceil(_RADIUS_MM / step - 0.5))
        edges_mm.append((np.arange(-reach, reach + 2) - 0.5) * step)
    samples = [int(np.ceil(_SAMPLES_ACROSS / (len(edges) - 1))) for edges in edges_mm[1:]]
    y, x = (
        np.linspace(edges[0], edges[-1], 2 * (len(edges) - 1) * each + 1)[1::2]
        for edges, each in zip(edges_mm[1:], samples, strict=True)
    )
    half_chord_mm = np.sqrt(np.maximum(_RADIUS_MM**2 - y[:, None] ** 2 - x**2, 0))
    heights_mm = np.clip(edges_mm[0][:, None, None], -half_chord_mm, half_chord_mm)
    shares = np.diff(heights_mm, axis=0) / spacing_mm[0]
    by_voxel = (len(shares), len(y) // samples[0], samples[0], len(x) // samples[1], samples[1])
    weights: Floats = shares.reshape(by_voxel).mean(axis=(2, 4))
    return weights
