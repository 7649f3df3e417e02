"""CUDA graphs acted out on the CPU: a capture notes kernels, and a replay runs those alone."""

from contextlib import contextmanager, nullcontext
from types import SimpleNamespace

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from lesionlens.engine.models.runtimes import torch_runtime
from lesionlens.engine.training import stepper

_WAITS_FOR_THE_GPU = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape}
_COPIES_TO_THE_GPU = torch.ops.aten.lift_fresh.default


class Graph(TorchDispatchMode):
    """It raises where a real capture would."""

    def __init__(self):
        super().__init__()
        self._kernels, self._overwritten = [], []

    def __torch_dispatch__(self, kernel, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        if _is_forbidden(kernel, args):
            raise RuntimeError(f"{kernel} is not permitted while a stream is capturing")
        for declared, given in zip(kernel._schema.arguments, args, strict=False):
            if declared.alias_info and declared.alias_info.is_write:
                self._overwritten += [(each, each.detach().clone()) for each in _tensors(given)]
        result = kernel(*args, **kwargs)
        if kernel.namespace == "aten" and not kernel.is_view:
            self._kernels.append((kernel, args, kwargs, result))
        return result

    @contextmanager
    def capturing(self, **_):
        """A capture runs nothing, so all that it did here is taken back."""
        with torch.random.fork_rng([]), self:
            yield
        for tensor, before in reversed(self._overwritten):
            tensor.data.copy_(before)

    @torch.no_grad()
    def replay(self):
        for kernel, args, kwargs, result in self._kernels:
            for own, new in zip(_tensors(result), _tensors(kernel(*args, **kwargs)), strict=True):
                own.data.copy_(new)


def replay_on_the_cpu(monkeypatch):
    """From here on, inference and training record and replay as they do on NVIDIA."""
    stream = SimpleNamespace(device="cpu", wait_stream=lambda other: None)
    for module in (torch_runtime, stepper):
        monkeypatch.setattr(module, "side_stream", lambda device: stream)
    stand_ins = {
        "CUDAGraph": Graph,
        "graph": Graph.capturing,
        "current_stream": lambda: stream,
        "device": nullcontext,
        "stream": nullcontext,
    }
    for name, stand_in in stand_ins.items():
        monkeypatch.setattr(torch.cuda, name, stand_in)


def _is_forbidden(kernel, args):
    if kernel is torch.ops.aten.index.Tensor:  # only a mask makes its shape depend on values
        return any(each.dtype == torch.bool for each in _tensors(args[1]))
    return kernel is _COPIES_TO_THE_GPU or _WAITS_FOR_THE_GPU.intersection(kernel.tags)


def _tensors(tree):
    return [each for each in tree_leaves(tree) if isinstance(each, torch.Tensor)]
