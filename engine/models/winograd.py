"""Winograd's 3×3 convolution (Lavin and Gray, 2016), for a batch of small maps on a CPU.

A tile of 6×6 outputs takes 64 products for each pair of channels, where the plain way takes 324.
The results differ only by rounding, about 0.00003 of their spread.
"""

import copy
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from lesionlens.engine.imaging.geometry import Floats

_Module = TypeVar("_Module", bound=nn.Module)
_TILE = 6
_POINTS = (0, 1, -1, 2, -2, 0.5, -0.5)
"""Where the polynomials are evaluated, besides at infinity. These round least."""
_SPAN = len(_POINTS) + 1
_SIDES = (_TILE, 2 * _TILE)
"""On larger maps, the transforms cost more than the products save."""
_CHANNELS = range(32, 257)
"""With fewer, they do so too. With more, the weights, now seven times as many, are slow to read."""


def with_winograd(network: _Module, example: Tensor) -> _Module:
    """A copy of a network for inference on inputs of this size, quicker wherever that applies."""
    faster, sizes = copy.deepcopy(network), dict[nn.Module, set[torch.Size]]()

    def watch(module: nn.Module, inputs: tuple[Tensor, ...]) -> None:
        sizes.setdefault(module, set()).add(inputs[0].shape[-2:])

    plain = {name: each for name, each in faster.named_modules() if _is_plain_3x3(each)}
    hooks = [each.register_forward_pre_hook(watch) for each in plain.values()]
    with torch.no_grad():
        faster(example)
        for name, convolution in plain.items():
            for side in _SIDES:
                if sizes.get(convolution) == {(side, side)}:
                    faster.set_submodule(name, _Convolution(convolution, side))
    for hook in hooks:
        hook.remove()
    return faster


def _is_plain_3x3(module: nn.Module) -> bool:
    return (
        type(module) is nn.Conv2d  # a subclass may pad or scale in its own way
        and (module.kernel_size, module.groups, module.padding_mode) == ((3, 3), 1, "zeros")
        and module.stride == module.padding == module.dilation == (1, 1)
        and module.in_channels in _CHANNELS
        and module.out_channels in _CHANNELS
    )


class _Convolution(nn.Module):
    """Works on (column, row, image, channel), so that each step is a product of matrices.

    Its output keeps that order in memory, and the next such layer takes it without a copy.
    """

    def __init__(self, plain: nn.Module, side: int) -> None:
        super().__init__()
        self._tiles = tiles = side // _TILE
        spread, gather = np.zeros((_SPAN, tiles, side + 2)), np.zeros((side, _SPAN, tiles))
        for tile, start in enumerate(range(0, side, _TILE)):
            spread[:, tile, start : start + _SPAN] = np.linalg.inv(_evaluating(_SPAN)).T
            gather[start : start + _TILE, :, tile] = _evaluating(_TILE).T
        # The first and last columns would meet only the zeros of the padding.
        self._spread = torch.tensor(spread[..., 1:-1]).flatten(0, 1).float()
        self._gather = torch.tensor(gather).flatten(1).float()
        taps, kernels = torch.tensor(_evaluating(3)), plain.get_parameter("weight").double()
        weights = torch.einsum("ai,ocij,bj->abco", taps, kernels, taps).float()
        self._weights = weights.repeat_interleave(tiles, dim=0).flatten(0, 1).contiguous()
        self._bias = dict(plain.named_parameters()).get("bias", torch.zeros(())).detach()

    def forward(self, maps: Tensor) -> Tensor:
        images, channels, side, _ = maps.shape
        points = _SPAN * self._tiles
        spread = _both_ways(self._spread, maps.permute(3, 2, 0, 1).reshape(side, side, -1))
        products = spread.view(-1, self._tiles * images, channels) @ self._weights
        gathered = _both_ways(self._gather, products.view(points, points, -1))
        return gathered.view(side, side, images, -1).add_(self._bias).permute(2, 3, 1, 0)


def _both_ways(matrix: Tensor, maps: Tensor) -> Tensor:
    """Transforms and swaps the first two axes. Many short products beat one wide one."""
    halfway = torch.bmm(matrix.expand(len(maps), -1, -1), maps).transpose(0, 1)
    return torch.bmm(matrix.expand(len(halfway), -1, -1), halfway)


def _evaluating(terms: int) -> Floats:
    """(8, terms): takes a polynomial's coefficients to its values at the points."""
    return np.vstack([np.vander(_POINTS, terms, increasing=True), np.eye(terms)[-1]])
