"""The 26 views as one batch, beside the same network in a loop and through ttach; and the gland."""

import numpy as np
import pytest
import torch
import ttach

from lesionlens.engine.models.catalog import find_model
from lesionlens.engine.models.predictor import Predictor
from lesionlens.engine.models.runtimes.cuda import full_precision
from lesionlens.engine.models.runtimes.torch_runtime import build_network
from lesionlens.engine.models.segmenter.gland import GLAND_FOLDER, gland_card
from lesionlens.engine.models.segmenter.runtime import start_network, trial_of
from lesionlens.engine.models.weights import read_weights
from tests.support.timing import in_turns

MODELS = ["prostate-significance", "prostate-aggressiveness", "lung-nodule"]
DEVICES = [
    "cpu",
    pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")),
]
REPEATS = 15


class OneOfTheViews(ttach.base.ImageOnlyTransform):
    """ttach has no small turn or shift of its own, so it is given ours, made ahead of time."""

    def __init__(self, views):
        super().__init__("view", views)

    def apply_aug_image(self, image, view):
        return view


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("name", MODELS)
@torch.no_grad()
@full_precision()  # the peers too, or they would be given TF32
def test_views(figure, name, device):
    model = find_model(name)
    card, predictor = model.card, Predictor(model, device)
    assert predictor.device == device, predictor.notice
    patch = predictor.trial
    image = torch.from_numpy(patch)[None].to(device)
    network = build_network(model, read_weights(model)).to(device)
    views = list(torch.from_numpy(predictor.view_patches(patch)).to(device)[:, None])
    wrapper = ttach.ClassificationTTAWrapper(network, ttach.Compose([OneOfTheViews(views)]))

    def loop():
        return torch.cat([network(view) for view in views]).cpu()

    looped = card.aggregation.probability(loop().numpy())
    assert card.aggregation.probability(predictor.run(patch).logits) == pytest.approx(
        looped, abs=0.005
    )
    for peer, work, on_cpu in (("a loop", loop, 4), ("ttach", lambda: wrapper(image).cpu(), 5)):
        ours, theirs = in_turns(lambda: predictor.run(patch), work, REPEATS)
        figure(
            f"The 26 views of {name} on {device}, against {peer}",
            theirs / ours,
            "×",
            at_least=on_cpu if device == "cpu" else 50,
            beside=f"{ours * 1e3:.1f} ms against {theirs * 1e3:.0f} ms",
        )


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
def test_the_glands_network_on_a_gpu(figure):
    card = gland_card()
    window = np.random.default_rng(0).standard_normal(card.window, np.float32)
    on_gpu = start_network(card, GLAND_FOLDER, trial_of(card, window))
    assert on_gpu.device != "cpu", on_gpu.notice
    on_cpu, images = on_gpu.start("cpu"), window[None, None]
    fast, slow = in_turns(lambda: on_gpu(images), lambda: on_cpu(images), 3)
    beside = f"{fast * 1e3:.0f} ms against {slow:.1f} s"
    figure("A window of the gland's network, against the CPU", slow / fast, "×", beside=beside)
