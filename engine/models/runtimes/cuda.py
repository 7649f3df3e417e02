"""What training and inference share on NVIDIA's GPUs: recorded graphs, and true float32."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Generic, TypeVar

import torch
from torch import Tensor

WARM_UP_PASSES = 3

_Result = TypeVar("_Result")
_ONE_AT_A_TIME = threading.RLock()
"""A process may have only one capture under way, and cuDNN's flags are the whole process's."""


@contextmanager
def full_precision() -> Iterator[None]:
    """By default cuDNN rounds float32 to TF32's ten bits. A graph keeps what it was recorded in."""
    with _ONE_AT_A_TIME, torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        yield


def side_stream(device: torch.device) -> torch.cuda.Stream | None:
    """To warm up and record on. None for a device that has no graphs."""
    return torch.cuda.Stream(device) if device.type == "cuda" else None


@contextmanager
def aside(stream: torch.cuda.Stream) -> Iterator[None]:
    """Work on a side stream, in its turn. The passes before a capture must run on one."""
    with torch.cuda.device(stream.device):
        main = torch.cuda.current_stream()
        stream.wait_stream(main)
        with torch.cuda.stream(stream):
            yield
        main.wait_stream(stream)


class Recording(Generic[_Result]):
    """Work as a CUDA graph, which launches its hundreds of small kernels as one.

    The work must have been warmed up on `stream`. It may not read a value from the GPU, copy to
    it, or draw a random number on the CPU: only its kernels are replayed.
    """

    def __init__(
        self, work: Callable[..., _Result], stream: torch.cuda.Stream, *examples: Tensor
    ) -> None:
        self._device, self._graph = stream.device, torch.cuda.CUDAGraph()
        self._inputs = [each.clone() for each in examples]
        # A capture that fails stays on its stream, which `aside` then leaves. "thread_local" lets
        # the window's other threads use the GPU meanwhile.
        with (
            _ONE_AT_A_TIME,
            aside(stream),
            torch.cuda.graph(self._graph, stream=stream, capture_error_mode="thread_local"),
        ):
            self._result = work(*self._inputs)

    def __call__(self, *inputs: Tensor) -> _Result:
        """The next call overwrites the result."""
        with torch.cuda.device(self._device):
            for own, given in zip(self._inputs, inputs, strict=True):
                own.copy_(given)
            self._graph.replay()
        return self._result
