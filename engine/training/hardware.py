"""The device that training runs on, and the other processes that it runs with."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar, cast

import torch
from torch import distributed, nn

from lesionlens.engine.errors import InputError, ModelError
from lesionlens.engine.models.runtimes.devices import choose_device, is_out_of_memory
from lesionlens.engine.training.processes import is_leader, process_count

_Value = TypeVar("_Value")


@contextmanager
def joined(device_name: str) -> Iterator[torch.device]:
    """This process's device. Under torchrun, the processes are connected meanwhile."""
    device = torch.device(choose_device(device_name))
    if process_count() == 1:
        yield device
        return
    # Apple's GPU has no backend for several processes.
    device = _own_gpu() if device.type == "cuda" else torch.device("cpu")
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield device
    finally:
        distributed.destroy_process_group()


def from_leader(find: Callable[[], _Value]) -> _Value:
    """What `find` gives the leader, in every process: machines need share no disk."""
    if process_count() == 1:
        return find()
    box = [find() if is_leader() else None]
    distributed.broadcast_object_list(box)
    return cast(_Value, box[0])


def all_agree(value: str) -> bool:
    """Whether every process holds the same value."""
    values = [value] * process_count()
    if len(values) > 1:
        distributed.all_gather_object(values, value)
    return len(set(values)) == 1


def mixed_precision(network: nn.Module) -> torch.autocast:
    """bfloat16 where the network's device has it and is the faster for it; else float32."""
    device = next(network.parameters()).device
    if device.type == "cuda":
        pays = torch.cuda.get_device_capability(device) >= (8, 0)
    else:
        # A CPU learns depthwise convolutions, such as EfficientNet's, twice as fast in float32.
        is_depthwise = any(isinstance(m, nn.Conv2d) and m.groups > 1 for m in network.modules())
        pays = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported() and not is_depthwise
    # Cached casts of the weights would go stale inside a CUDA graph.
    return torch.autocast(device.type, torch.bfloat16, enabled=pays, cache_enabled=False)


@contextmanager
def explaining_memory() -> Iterator[None]:
    """Turns a GPU's running out of memory into advice."""
    try:
        yield
    except RuntimeError as error:
        if not is_out_of_memory(error):
            raise
        if "CPUAllocator" in str(error):
            raise MemoryError from error
        raise ModelError(
            "The GPU ran out of memory. Close other programs that use it and start the same "
            "training again, which resumes; or lower --batch-size, or use --device cpu."
        ) from error


def _own_gpu() -> torch.device:
    index, count = int(os.environ.get("LOCAL_RANK", "0")), torch.cuda.device_count()
    if index >= count:
        raise InputError(
            f"torchrun started more processes than this machine's {count} GPUs. "
            "Lower --nproc-per-node, or train on the CPU with --device cpu."
        )
    torch.cuda.set_device(index)
    return torch.device("cuda", index)
