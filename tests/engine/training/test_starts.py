import huggingface_hub.constants
import pytest
import torch

from lesionlens.engine.errors import InputError, ModelError
from lesionlens.engine.models.runtimes.network import Network
from lesionlens.engine.training.settings import Settings
from lesionlens.engine.training.starts import architecture_of, find_start
from tests.support.patch_sets import SIZE_PX, planted, quick


@pytest.fixture(autouse=True)
def _no_weights_and_no_network(tmp_path, monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)


def start(events, **changes):
    settings = quick(**changes)
    return find_start(planted(3), settings, architecture_of(settings, SIZE_PX), events.append)


def test_without_weights_at_hand_the_start_is_random_and_says_so():
    events = []
    assert start(events, start="auto").name == "random"
    assert "--start imagenet downloads them" in events[0].text


def test_weights_that_were_asked_for_are_never_replaced_silently():
    with pytest.raises(ModelError, match=r"could not be downloaded.*--start random"):
        start([], start="imagenet")


@pytest.mark.parametrize(
    ("backbone", "error", "cause"),
    [("resnot18", ModelError, "no backbone named"), ("hf-hub:a/b", InputError, "cannot be 'hf")],
)
def test_a_wrong_backbone_is_named(backbone, error, cause):
    with pytest.raises(error, match=cause):
        start([], backbone=backbone)


@pytest.mark.parametrize(
    "changes",
    [{"folds": 1}, {"epochs": 0}, {"label_fraction": 20}, {"learning_rate": float("nan")}],
)
def test_impossible_settings_are_refused(changes):
    with pytest.raises(InputError, match="must be"):
        Settings(**changes)


def test_stretching_spreads_the_brightest_values_and_zoom_hides_the_rim():
    settings = quick(stretch_bright=True, zoom=(1, 2), centre_means=True)
    network = Network(architecture_of(settings, SIZE_PX), 2).eval()
    levels = torch.tensor([0.5, 0.51, 0.98, 0.99]).view(-1, 1, 1, 1).repeat(1, 2, SIZE_PX, SIZE_PX)
    rims = levels[:1].repeat(2, 1, 1, 1)
    rims[0, 0, :4] = rims[1, 1, :4] = 0

    features = network.features(torch.cat([levels, rims]))

    middle, _, top = features[:4, -1].diff()
    assert top > 20 * middle > 0
    assert not torch.allclose(features[4], features[0], atol=1e-4)
    torch.testing.assert_close(features[5], features[0])
