"""Chooses where a network runs."""

import warnings
from functools import cache

import torch

from lesionlens.engine.errors import InputError


def choose_device(name: str = "auto") -> torch.device:
    """The device named, or for "auto" the first that works: NVIDIA's GPU, Apple's, the CPU."""
    present = _present()
    wanted = name.strip().lower()
    if wanted == "auto":
        return torch.device(next(each for each in present if not why_unusable(each)))
    wanted = "cuda:0" if wanted == "cuda" else wanted
    if wanted not in present:
        raise InputError(
            f"This computer has no device {name!r}. Choose from: auto, {', '.join(present)}."
        )
    if why := why_unusable(wanted):
        raise InputError(f"{why} Use --device cpu.")
    return torch.device(wanted)


def passed_over(name: str = "auto") -> str:
    """Why "auto" does not take this computer's first GPU; empty if it does, or there is none."""
    return why_unusable(_present()[0]) if name.strip().lower() == "auto" else ""


@cache
def why_unusable(device: str) -> str:
    """torch also counts a card whose driver is too old, or for which it has no kernels."""
    try:
        with warnings.catch_warnings(action="ignore"):
            torch.ones(2, device=device).sum().item()
    except (RuntimeError, AssertionError) as error:
        return f"This PyTorch cannot use the GPU {device} ({str(error).partition(chr(10))[0]})."
    return ""


def _present() -> list[str]:
    present = [f"cuda:{number}" for number in range(torch.cuda.device_count())]
    return [*present, "mps", "cpu"] if torch.backends.mps.is_available() else [*present, "cpu"]


def is_out_of_memory(error: RuntimeError) -> bool:
    """Only CUDA's allocator has an error of its own; its libraries and MPS say so in words."""
    words = str(error).lower()
    return isinstance(error, torch.OutOfMemoryError) or any(
        phrase in words for phrase in ("out of memory", "alloc_failed", "can't allocate memory")
    )
