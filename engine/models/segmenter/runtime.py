"""Starts a segmenter's network: on NVIDIA's GPU where that agrees with the CPU."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from lesionlens.engine.models.runtimes.devices import inference_device
from lesionlens.engine.models.runtimes.guarded import Guarded
from lesionlens.engine.models.runtimes.onnx_runtime import OnnxRuntime
from lesionlens.engine.models.segmenter.card import SegmenterCard

_TRIAL_VOXELS = 32


def start_network(card: SegmenterCard, folder: Path, trial: NDArray[np.float32]) -> Guarded:
    path, free_size = card.network.locate(folder), card.network.exported_at or ()

    def start(device: str) -> OnnxRuntime:
        return OnnxRuntime(path, free_size=free_size, device=device)

    # A probability moves by at most a quarter of what its logit does.
    return Guarded(start, inference_device(), trial, lambda logits: logits / 4)


def trial_of(card: SegmenterCard, window: NDArray[np.float32]) -> NDArray[np.float32]:
    """The window's middle, if the network takes any size: all of it would cost the CPU seconds."""
    if card.network.exported_at:
        starts = (max(length - _TRIAL_VOXELS, 0) // 2 for length in window.shape)
        window = window[tuple(slice(start, start + _TRIAL_VOXELS) for start in starts)]
    return np.ascontiguousarray(window[None, None])
