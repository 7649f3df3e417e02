"""Runs a segmenter where the organ is: on one window if it can, and on more if it must."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from lesionlens.engine.errors import ModelError
from lesionlens.engine.imaging.geometry import Grid
from lesionlens.engine.imaging.volume import Mask, Volume
from lesionlens.engine.lesions.shapes import filled
from lesionlens.engine.models.runtimes.guarded import Guarded
from lesionlens.engine.models.segmenter.card import SegmenterCard
from lesionlens.engine.models.segmenter.runtime import start_network, trial_of
from lesionlens.engine.models.segmenter.windows import Windows
from lesionlens.engine.progress import Progress, silent

_SURE_LOGIT = 5.0
"""The middle of an organ reaches this, a probability of 0.993. A chance likeness does not."""
_MOST_MOVES = 3


def segment(card: SegmenterCard, folder: Path, volume: Volume, progress: Progress = silent) -> Mask:
    """One connected region on the image's voxels, trimmed; empty if the network finds none.

    It looks at the middle of the image, searches further if nothing is there, and follows a
    region that its window cuts off.
    """
    windows, network = Windows.over(volume.grid, card), _Network(card, folder, volume, progress)
    sight = network.look(windows.central())
    if not sight.is_sure:
        seen = next((each for each in map(network.look, windows.scouts()) if each.is_sure), None)
        sight = network.look(windows.around(seen.region)) if seen else sight
    for _ in range(_MOST_MOVES):
        if not sight.is_sure or windows.holds(sight.logits.grid, sight.region):
            break
        sight = network.look(windows.around(sight.region))
    if not sight.is_sure:
        return Mask(np.zeros(volume.grid.shape, dtype=bool), volume.grid)
    margin_mm = max(sight.region.grid.spacing_mm)
    part = volume.grid.cropped(volume.grid.box_around(sight.region.grid.corners_mm, margin_mm))
    return Mask(filled(_largest(sight.logits.resampled(part, outside=-1).data > 0)), part).trimmed()


@dataclass(frozen=True)
class _Sight:
    logits: Volume
    """Less the threshold's, so that the region's edge is at 0."""
    region: Mask
    is_sure: bool


class _Network:
    def __init__(
        self, card: SegmenterCard, folder: Path, image: Volume, progress: Progress
    ) -> None:
        self._card, self._folder, self._progress = card, folder, progress
        self._image, (self._mean, self._sd) = image, _mean_and_sd(image.data)
        self._runtime: Guarded | None = None

    def look(self, window: Grid) -> _Sight:
        card = self._card
        pixels = self._image.resampled(window, outside=math.nan).data
        scores = np.where(np.isfinite(pixels) & (pixels != 0), (pixels - self._mean) / self._sd, 0)
        output = self._run(scores)
        if output.shape != (1, 1, *window.shape) or not np.isfinite(output).all():
            raise ModelError(f"{card.name} does not give a number for each voxel of its window.")
        logits = ndimage.gaussian_filter(
            output[0, 0], card.smoothing_mm / np.array(card.spacing_mm), mode="nearest"
        )
        edge = math.log(card.threshold / (1 - card.threshold))
        inside = _largest((logits > edge) & ~np.isnan(pixels))
        is_sure = bool(np.any(logits[inside] >= _SURE_LOGIT))
        return _Sight(Volume(logits - edge, window), Mask(inside, window).trimmed(), is_sure)

    def _run(self, scores: NDArray[np.float32]) -> NDArray[np.float32]:
        card, stage = self._card, f"Outlining the {self._card.outlines}"
        self._runtime = self._runtime or start_network(card, self._folder, trial_of(card, scores))
        notice = self._runtime.notice
        self._progress(f"{stage}. {notice}" if notice else stage, 0, 0)
        return self._runtime(scores[None, None])[0]


def _mean_and_sd(data: NDArray[np.float32]) -> tuple[float, float]:
    """Of the non-zero voxels. A slice at a time, since the network needs the memory."""
    count = total = squares = 0.0
    for plane in data:
        values = plane[np.isfinite(plane) & (plane != 0)].astype(np.float64)
        count, total, squares = count + values.size, total + values.sum(), squares + values @ values
    mean = total / max(count, 1)
    return float(mean), math.sqrt(max(squares / max(count, 1) - mean**2, 0)) or 1.0


def _largest(inside: NDArray[np.bool_]) -> NDArray[np.bool_]:
    labels, count = ndimage.label(inside)
    if count < 2:
        return inside
    part: NDArray[np.bool_] = labels == np.bincount(labels.ravel())[1:].argmax() + 1
    return part
