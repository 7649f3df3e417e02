import pytest
import torch
from torch import nn

from lesionlens.engine.models.winograd import with_winograd


@pytest.fixture(autouse=True)
def _seeded_inference():
    torch.manual_seed(0)
    with torch.no_grad():
        yield


def count(network, kind):
    return sum(isinstance(module, kind) for module in network.modules())


@pytest.mark.parametrize("side", [6, 12])
@pytest.mark.parametrize("images", [1, 5])
def test_winograd_gives_what_the_plain_convolutions_give(side, images):
    network = nn.Sequential(
        nn.Conv2d(32, 48, 3, padding=1), nn.ReLU(), nn.Conv2d(48, 40, 3, padding=1, bias=False)
    )
    maps = torch.randn(images, 32, side, side)
    faster, expected = with_winograd(network, maps[:1]), network(maps)
    assert (count(faster, nn.Conv2d), count(network, nn.Conv2d)) == (0, 2)
    assert (faster(maps) - expected).abs().max() < 2e-4 * expected.std()


@pytest.mark.parametrize(
    ("options", "size"),
    [
        ({"stride": 2}, (12, 12)),
        ({"padding": 0}, (12, 12)),
        ({"dilation": 2}, (12, 12)),
        ({"groups": 2}, (12, 12)),
        ({"padding_mode": "reflect"}, (12, 12)),
        ({}, (7, 7)),
        ({}, (6, 12)),
    ],
)
def test_winograd_leaves_other_convolutions(options, size):
    network = nn.Sequential(nn.Conv2d(32, 32, 3, **{"padding": 1, **options}))
    maps = torch.randn(2, 32, *size)
    assert torch.equal(with_winograd(network, maps)(maps), network(maps))
