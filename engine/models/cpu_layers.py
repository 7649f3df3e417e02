"""Quicker equals of a network's convolutions, for inference on small images on a CPU."""

from typing import TypeVar

from torch import Tensor, nn
from torch.nn import functional

from lesionlens.engine.models.winograd import with_winograd

_Module = TypeVar("_Module", bound=nn.Module)
_WIDE_KERNEL_PX = 5


def for_cpu(network: _Module, example: Tensor) -> _Module:
    """A copy for inputs of the example's size. Its outputs differ only by rounding."""
    faster = with_winograd(network, example)
    for name, module in list(faster.named_modules()):
        # A subclass may pad or scale in its own way.
        if type(module) is not nn.Conv2d or module.groups > 1 or module.padding_mode != "zeros":
            continue
        if (module.kernel_size, module.padding) == ((1, 1), (0, 0)):
            faster.set_submodule(name, _Product(module))
        elif min(module.kernel_size) >= _WIDE_KERNEL_PX and not isinstance(module.padding, str):
            # torch is slow where a kernel overhangs, which in a small image is nearly everywhere.
            (down, across), module.padding = module.padding, (0, 0)
            padding = nn.ZeroPad2d((across, across, down, down))
            faster.set_submodule(name, nn.Sequential(padding, module))
    return faster


class _Product(nn.Module):
    """A 1×1 convolution, without torch's packing of the weights anew at each call."""

    def __init__(self, plain: nn.Conv2d) -> None:
        super().__init__()
        self._weights = plain.weight.detach().flatten(1).contiguous()
        self._bias, self._stride = plain.bias, plain.stride

    def forward(self, maps: Tensor) -> Tensor:
        down, across = self._stride
        pixels = maps[..., ::down, ::across].permute(0, 2, 3, 1).contiguous()
        return functional.linear(pixels, self._weights, self._bias).permute(0, 3, 1, 2)
