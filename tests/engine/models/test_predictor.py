import numpy as np
import onnxruntime
import pytest
import torch

from lesionlens.engine.errors import InputError
from lesionlens.engine.models.classifier.attribution import channel_shapley, occlusion
from lesionlens.engine.models.classifier.card import Architecture
from lesionlens.engine.models.classifier.novelty import Novelty, fit_reliability, past_limits
from lesionlens.engine.models.classifier.recipe import PROSTATEX
from lesionlens.engine.models.predictor import Predictor
from lesionlens.engine.models.runtimes.devices import choose_device
from lesionlens.engine.models.runtimes.network import Network
from lesionlens.engine.models.runtimes.torch_runtime import build_network
from lesionlens.engine.models.weights import read_weights
from lesionlens.engine.training import run
from tests.support.models import planted_patches, write_model

PLAIN, BRIGHT = planted_patches(PROSTATEX)[0][:2]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return write_model(tmp_path_factory.mktemp("model"))


@pytest.fixture(scope="module")
def predictor(model):
    return Predictor(model, "cpu")


def test_one_batch_equals_a_loop_over_the_views(model, predictor):
    network = build_network(model, read_weights(model))
    looped = [network(torch.from_numpy(view)[None])[0] for view in predictor.view_patches(BRIGHT)]
    np.testing.assert_allclose(predictor.run(BRIGHT).logits, np.array(looped), atol=0.005)


@pytest.mark.parametrize(
    "architecture",
    [
        Architecture(backbone="test_resnet", input_px=24, zoom=(1, 2, 2), stretch_bright=True),
        Architecture(backbone="test_efficientnet", input_px=40),
    ],
)
def test_the_onnx_file_stands_alone_and_agrees_with_torch(architecture, model, tmp_path):
    torch.manual_seed(0)
    network, patches = Network(architecture, 3), planted_patches(PROSTATEX)[0]
    network(torch.tensor(patches))  # gives the norms statistics of their own
    card = model.card.model_copy(update={"architecture": architecture})
    novelty = Novelty.fit(patches, network.eval().features(torch.tensor(patches)).detach())
    written = run.write_model(tmp_path, card, network, novelty)

    session = onnxruntime.InferenceSession(
        tmp_path / "network.onnx", None, ["CPUExecutionProvider"]
    )
    expected = build_network(written, read_weights(written))(torch.tensor(patches))
    np.testing.assert_allclose(session.run(None, {"patches": patches})[0], expected, atol=1e-4)
    assert b"site-packages" not in (tmp_path / "network.onnx").read_bytes()


def test_an_absent_device_is_refused_with_those_present():
    with pytest.raises(InputError, match=r"no device 'cuda:9'. Choose from: auto, .*cpu"):
        choose_device("cuda:9")


def test_the_channels_values_sum_to_the_change_and_find_the_planted_one(model, predictor):
    base, values = channel_shapley(predictor, BRIGHT)
    score = model.card.aggregation.scores(predictor.run(BRIGHT).logits)[1]
    assert base + sum(values.values()) == pytest.approx(score, abs=1e-9)
    assert values["dwi"] > 20 * max(abs(values["t2"]), abs(values["adc"]))
    assert channel_shapley(predictor, PLAIN)[1]["dwi"] < 0


def test_the_heat_lies_where_the_signal_was_planted(predictor):
    patch = predictor.novelty.mean_patch.astype(np.float32)
    patch[2, 12:16, 16:20] = 1  # the front left quarter of what the model attends to
    heat = occlusion(predictor, patch)
    channel, row, column = np.unravel_index(heat.argmax(), heat.shape)
    assert (channel, row // 4, column // 4) == (2, 3, 4)
    assert np.abs(heat[:2]).max() < 0.05 * heat.max()


def test_limits_pass_nine_in_ten_unseen_patches_and_no_odd_one():
    random = np.random.default_rng(0)

    def sample(count):
        patches = random.normal(0.5, 0.08, (count, 2, 1, 1)) + random.normal(
            0, 0.05, (count, 2, 8, 8)
        )
        return patches, random.normal(size=(count, 12)), random.normal(0, 0.2, (count, 26, 2))

    novelty = Novelty.fit(*sample(300)[:2])
    patches, features, logits = sample(600)
    limits = fit_reliability(novelty.distances(patches, features), logits)
    patches, features, logits = sample(600)

    def flagged(patches=patches, features=features, logits=logits):
        return past_limits(novelty.distances(patches, features), logits, limits).mean()

    assert 0.04 < flagged() < 0.15
    assert flagged(patches=patches * [[[1]], [[0]]]) == 1
    assert flagged(features=features + 4) == 1
    assert flagged(logits=logits * 20) == 1
