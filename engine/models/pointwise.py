"""1×1 convolutions as products of matrices, for inference on a CPU.

torch's convolution packs its weights anew at each call, which on small maps is much of its time.
"""

from torch import Tensor, nn
from torch.nn import functional


def use_products(network: nn.Module) -> None:
    """Replace the network's 1×1 convolutions, in place."""
    for name, module in list(network.named_modules()):
        # A subclass may pad or scale in its own way.
        if type(module) is nn.Conv2d and _is_pointwise(module):
            network.set_submodule(name, _Product(module))


def _is_pointwise(convolution: nn.Conv2d) -> bool:
    is_dense = convolution.groups == 1 and convolution.padding == (0, 0)
    return is_dense and convolution.kernel_size == convolution.stride == (1, 1)


class _Product(nn.Module):
    def __init__(self, plain: nn.Conv2d) -> None:
        super().__init__()
        self._weights = plain.weight.detach().flatten(1).contiguous()
        self._bias = plain.bias

    def forward(self, maps: Tensor) -> Tensor:
        pixels = maps.permute(0, 2, 3, 1)
        return functional.linear(pixels, self._weights, self._bias).permute(0, 3, 1, 2)
