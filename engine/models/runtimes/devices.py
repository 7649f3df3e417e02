"""Chooses where a network runs. torch is asked only where there may be a GPU."""

import ctypes
import sys
import warnings
from functools import cache

from lesionlens.engine.errors import InputError


def inference_device(name: str = "auto") -> str:
    """As `choose_device`, but "auto" is the CPU unless NVIDIA's driver is installed."""
    wanted = name.strip().lower()
    if wanted == "cpu" or (wanted == "auto" and not _has_nvidia_driver()):
        return "cpu"
    return choose_device(name)


def _has_nvidia_driver() -> bool:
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

    try:
        with warnings.catch_warnings(action="ignore"):
            torch.ones(2, device=device).sum().item()
    except (RuntimeError, AssertionError) as error:
        return f"This PyTorch cannot use the GPU {device} ({str(error).partition(chr(10))[0]})."
    return ""


def _present() -> list[str]:
    import torch

    present = [f"cuda:{number}" for number in range(torch.cuda.device_count())]
    return [*present, "mps", "cpu"] if torch.backends.mps.is_available() else [*present, "cpu"]


def is_out_of_memory(error: RuntimeError) -> bool:
    """CUDA's allocator, its libraries and MPS each say so in their own words."""
    phrases = ("out of memory", "alloc_failed", "can't allocate memory")
    return any(phrase in str(error).lower() for phrase in phrases)
