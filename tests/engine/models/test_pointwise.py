import pytest
import torch
from torch import nn

from lesionlens.engine.models.pointwise import use_products


@pytest.mark.parametrize(
    ("options", "is_replaced"),
    [
        ({}, True),
        ({"bias": False}, True),
        ({"stride": 2}, False),
        ({"padding": 1}, False),
        ({"groups": 2}, False),
        ({"kernel_size": (1, 3)}, False),
    ],
)
@torch.no_grad()
def test_products_give_what_the_convolutions_give(options, is_replaced):
    torch.manual_seed(0)
    network = nn.Sequential(nn.Conv2d(6, 4, **{"kernel_size": 1, **options}))
    maps = torch.randn(3, 6, 5, 7)
    expected = network(maps)
    use_products(network)
    assert isinstance(network[0], nn.Conv2d) != is_replaced
    torch.testing.assert_close(network(maps), expected)
