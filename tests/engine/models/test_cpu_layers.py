import pytest
import torch
from torch import nn

from lesionlens.engine.models.cpu_layers import for_cpu


@pytest.mark.parametrize(
    ("options", "is_replaced"),
    [
        ({}, True),
        ({"bias": False}, True),
        ({"stride": (2, 3)}, True),
        ({"padding": 1}, False),
        ({"groups": 2}, False),
        ({"kernel_size": (1, 3)}, False),
        ({"kernel_size": 7, "stride": 2, "padding": (3, 2)}, True),
        ({"kernel_size": 7, "padding": "same"}, False),
        ({"kernel_size": 7, "padding": 3, "padding_mode": "reflect"}, False),
    ],
)
@torch.no_grad()
def test_the_quicker_layers_give_what_the_convolutions_give(options, is_replaced):
    torch.manual_seed(0)
    network = nn.Sequential(nn.Conv2d(6, 4, **{"kernel_size": 1, **options}))
    maps = torch.randn(3, 6, 9, 11)
    faster = for_cpu(network, maps)
    assert isinstance(faster[0], nn.Conv2d) != is_replaced
    torch.testing.assert_close(faster(maps), network(maps))
