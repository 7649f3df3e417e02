"""Channels whose values are ranks within their whole volume, as in the public PROSTATEx patches.

A rank depends on everything else in the volume. So a study is matched to the cohort's pixel
size, field of view and background where it can be, and is doubted where it cannot.
"""

from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from lesionlens.engine.doubts import Code, Doubt
from lesionlens.engine.imaging.geometry import Floats, Grid, Point
from lesionlens.engine.imaging.roles import ROLE_NAMES
from lesionlens.engine.imaging.volume import Volume
from lesionlens.engine.models.classifier.patches.planes import upright
from lesionlens.engine.models.classifier.recipe import Channel, FieldOfView

# As multiples of the cohort's field of view, by axis. The number of slices varied within it.
_LARGEST_AS_IT_IS = np.array([1.6, 1.1, 1.1])
_SMALLEST = np.array([0.6, 0.75, 0.75])


@dataclass(frozen=True, eq=False)
class Equalised:
    """A volume at the channel's pixel size, and the rank of each value in it."""

    volume: Volume
    levels: NDArray[np.float32]
    """Rising."""
    shares: Floats
    """Of the voxels below the first level (none), and then at or below each."""
    doubts: tuple[Doubt, ...]
    notes: tuple[Doubt, ...]

    def cut(self, point_mm: Point, size_px: int) -> Volume:
        """One slice around the nearest voxel. What lies outside the volume counts as zero."""
        k, j, i = np.floor(self.volume.grid.to_index(point_mm) + 0.5).astype(int).tolist()
        # The cohort's rows reach one further back than forward, and its columns the other way.
        top, left = j - (size_px - 1) // 2, i - size_px // 2
        box = (slice(k, k + 1), slice(top, top + size_px), slice(left, left + size_px))
        plane = self.volume.resampled(self.volume.grid.cropped(box), nearest=True)
        ranks = self.shares[np.searchsorted(self.levels, plane.data, side="right")]
        return Volume(ranks.astype(np.float32), plane.grid)


_cache: WeakKeyDictionary[Volume, dict[tuple[Channel, Point], Equalised]] = WeakKeyDictionary()


def equalised(volume: Volume, channel: Channel, centre_mm: Point) -> Equalised:
    """Kept for as long as the volume lives. A larger field of view is cut around `centre_mm`."""
    known = _cache.setdefault(volume, {})
    if (channel, centre_mm) not in known:
        known[channel, centre_mm] = _equalise(upright(volume), channel, centre_mm)
    return known[channel, centre_mm]


def _equalise(volume: Volume, channel: Channel, centre_mm: Point) -> Equalised:
    assert channel.pixel_mm is not None
    name, view = ROLE_NAMES[channel.role], channel.field_of_view
    has_background = view is not None and view.background_share is not None
    if not np.isfinite(volume.data).all() or (has_background and volume.data.min() < 0):
        volume = replace(volume, data=np.nan_to_num(volume.data, posinf=0).clip(min=0))
    doubts: list[Doubt] = []
    notes: list[Doubt] = []
    if not np.allclose(volume.grid.spacing_mm[1:], channel.pixel_mm, rtol=0.01):
        volume = _at_pixel_size(volume, channel.pixel_mm)
        notes.append(
            Doubt(
                Code.ADAPTED,
                f"The {name} was resampled to the model's {channel.pixel_mm:g} mm pixels.",
            )
        )
    counted = _within(volume, view, centre_mm) if view else volume
    if counted.grid.shape != volume.grid.shape:
        notes.append(
            Doubt(
                Code.ADAPTED,
                f"The {name} was cut to the model's field of view before it was equalised.",
            )
        )
    if view and np.any(_size_mm(counted.grid) < _SMALLEST * view.size_mm):
        doubts.append(
            Doubt(
                Code.OTHER_PROTOCOL,
                f"The {name} covers {_format_size(_size_mm(counted.grid))}, and the model's "
                f"intensity scale needs about {_format_size(np.array(view.size_mm))}.",
            )
        )
    levels, counts = np.unique(counted.data, return_counts=True)
    shares = np.append(0, counts.cumsum()) / max(counted.data.size, 1)
    if view and view.background_share:
        least, most = view.background_share
        background = shares[np.searchsorted(levels, 0, side="right")]
        if background < least and view.background_is_dark:
            shares = np.maximum(shares, (least + most) / 2)
            notes.append(
                Doubt(
                    Code.ADAPTED,
                    f"The {name}'s noisy background was flattened, as the model expects.",
                )
            )
        elif not least <= background <= most:
            doubts.append(
                Doubt(
                    Code.OTHER_PROTOCOL,
                    f"{background:.0%} of the {name} is blank background. The model's intensity "
                    f"scale needs {least:.0%} to {most:.0%}, as its own scanners gave.",
                )
            )
    return Equalised(volume, levels, shares, tuple(doubts), tuple(notes))


def _at_pixel_size(volume: Volume, pixel_mm: float) -> Volume:
    old = volume.grid
    factors = pixel_mm / np.array(old.spacing_mm[1:])
    rows, columns = np.maximum(np.rint(np.array(old.shape[1:]) / factors), 1).astype(int).tolist()
    steps_mm = np.array(old.axes) * np.array([[old.spacing_mm[0]], [pixel_mm], [pixel_mm]])
    shape = (old.shape[0], rows, columns)
    grid = Grid.from_steps(shape, old.centre_mm - (np.array(shape) - 1) / 2 @ steps_mm, steps_mm)
    # A coarse pixel is the mean of the fine ones in it. The background must stay exactly zero.
    smooth = ndimage.gaussian_filter(volume.data, (0, *np.sqrt((factors**2 - 1).clip(0) / 12)))
    data = Volume(smooth, old).resampled(grid).data
    return replace(volume, data=data * (volume.resampled(grid, nearest=True).data != 0), grid=grid)


def _within(volume: Volume, view: FieldOfView, centre_mm: Point) -> Volume:
    grid = volume.grid
    too_large = _size_mm(grid) > _LARGEST_AS_IT_IS * view.size_mm
    wanted = np.where(too_large, np.rint(np.divide(view.size_mm, grid.spacing_mm)), grid.shape)
    start = np.clip(np.rint(grid.to_index(centre_mm) - (wanted - 1) / 2), 0, grid.shape - wanted)
    slices, rows, columns = map(slice, start.astype(int), (start + wanted).astype(int))
    return volume.cropped((slices, rows, columns))


def _size_mm(grid: Grid) -> Floats:
    return np.multiply(grid.shape, grid.spacing_mm, dtype=np.float64)


def _format_size(size_mm: Floats) -> str:
    return " × ".join(f"{length:.0f}" for length in size_mm[::-1]) + " mm"
