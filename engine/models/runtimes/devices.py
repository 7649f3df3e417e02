"""Chooses where a network runs. torch is asked only where there may be a GPU."""

import ctypes
import sys
import warnings
from functools import cache
from typing import TYPE_CHECKING

from lesionlens.engine.edition import is_full, require_full
from lesionlens.engine.errors import InputError

if TYPE_CHECKING:
    from torch import Tensor


def inference_device(name: str = "auto") -> str:
    """As `choose_device`, but "auto" is the CPU without NVIDIA's driver or without torch."""
    wanted = name.strip().lower()
    if wanted == "cpu" or (wanted == "auto" and not (has_nvidia_driver() and is_full())):
        return "cpu"
    require_full(f"The device {name!r}")
    return choose_device(name)


def has_nvidia_driver() -> bool:
    try:
        return bool(
            ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1").cuInit(0) == 0
        )
    except (OSError, AttributeError):
        return False


def choose_device(name: str = "auto") -> str:
    """The device named, or for "auto" the first that works: NVIDIA's GPU, Apple's, the CPU."""
    present = _present()
    wanted = name.strip().lower()
    if wanted == "auto":
        return next(each for each in present if not why_unusable(each))
    wanted = "cuda:0" if wanted == "cuda" else wanted
    if wanted not in present:
        raise InputError(
            f"This computer has no device {name!r}. Choose from: auto, {', '.join(present)}."
        )
    if why := why_unusable(wanted):
        raise InputError(f"{why} Use --device cpu.")
    return wanted


def passed_over(name: str = "auto") -> str:
    """Why "auto" does not take this computer's first GPU; empty if it does, or there is none."""
    return why_unusable(_present()[0]) if name.strip().lower() == "auto" else ""


@cache
def why_unusable(device: str) -> str:
    """torch also counts a card whose driver is too old, or for which it has no kernels."""
    import torch

    if device == "cpu":
        return ""
    try:
        with warnings.catch_warnings(action="ignore"):
            # Far wider than TF32's rounding, which training may use.
            agrees = torch.allclose(_layers_on(device), _layers_on("cpu"), rtol=0.02)
    except (RuntimeError, AssertionError) as error:
        return f"This PyTorch cannot use the GPU {device} ({str(error).partition(chr(10))[0]})."
    return "" if agrees else f"The GPU {device} gives other results than the CPU."


def _layers_on(device: str) -> "Tensor":
    """A convolution and a product of fixed numbers, which cuDNN and cuBLAS compute."""
    import torch

    numbers = torch.rand(2, 8, 16, 16, generator=torch.Generator().manual_seed(0)).to(device)
    planes = torch.nn.functional.conv2d(numbers, numbers[..., :3, :3])
    return (planes @ planes).cpu()


def _present() -> list[str]:
    import torch

    present = [f"cuda:{number}" for number in range(torch.cuda.device_count())]
    return [*present, "mps", "cpu"] if torch.backends.mps.is_available() else [*present, "cpu"]


def is_out_of_memory(error: Exception) -> bool:
    """CUDA's allocator, its libraries and MPS each say so in their own words."""
    phrases = ("out of memory", "alloc_failed", "can't allocate memory")
    return isinstance(error, MemoryError) or any(each in str(error).lower() for each in phrases)
