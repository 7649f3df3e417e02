"""Makes all views of some patches at once, on the device that holds them."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from lesionlens.engine.models.classifier.views import View


class ViewMaker(nn.Module):
    """Turns (n, channels, size, size) patches into (n, views, channels, size, size)."""

    grid: Tensor
    contrast: Tensor
    brightness: Tensor

    def __init__(self, views: Sequence[View], size_px: int) -> None:
        super().__init__()
        self._size_px = size_px
        matrices = torch.tensor([_source_matrix(view, size_px) for view in views])
        grid = functional.affine_grid(
            matrices, [len(views), 1, size_px, size_px], align_corners=False
        )
        # Stacked into one tall image, the views are sampled from a patch without copies of it.
        self.register_buffer("grid", grid.reshape(1, -1, size_px, 2))
        for name in ("contrast", "brightness"):
            factors = torch.tensor([getattr(view, name) for view in views])
            self.register_buffer(name, factors.view(-1, 1, 1, 1))

    def forward(self, patches: Tensor) -> Tensor:
        grid = self.grid.expand(len(patches), -1, -1, -1)
        tall = functional.grid_sample(patches, grid, align_corners=False)
        views = tall.unflatten(2, (-1, self._size_px)).transpose(1, 2)
        mean = patches.mean(dim=(2, 3), keepdim=True).unsqueeze(1)
        return (torch.lerp(mean, views, self.contrast) * self.brightness).clamp(0, 1)


def _source_matrix(view: View, size_px: int) -> list[list[float]]:
    """(2, 3): from a view's pixel to the patch's, both as (x, y) from −1 to 1."""
    cos, sin = (f(math.radians(view.turn_degrees)) for f in (math.cos, math.sin))
    across = -1 if view.flip_horizontal else 1
    down = -1 if view.flip_vertical else 1
    rows = [(across * cos, across * sin), (-down * sin, down * cos)]
    # Shifts are rounded to whole pixels, so that they do not also blur.
    right, lower = (round(by * size_px) / size_px for by in (view.shift_right, view.shift_down))
    return [[x, y, -2 * (x * right + y * lower)] for x, y in rows]
