"""What happens on a GPU: by simulation everywhere, and on the real thing where there is one."""

import re

import numpy as np
import pytest
import torch

from lesionlens.engine.models import catalog
from lesionlens.engine.models import predictor as predictor_module
from lesionlens.engine.models.classifier.recipe import PROSTATEX
from lesionlens.engine.models.predictor import Predictor
from lesionlens.engine.models.runtimes import devices
from lesionlens.engine.models.runtimes.cuda import Recording
from lesionlens.engine.models.runtimes.network import Network
from lesionlens.engine.models.runtimes.torch_runtime import TorchRuntime, build_network
from lesionlens.engine.models.weights import read_weights
from lesionlens.engine.training import stepper
from lesionlens.engine.training.byol import Byol
from lesionlens.engine.training.settings import Settings
from lesionlens.engine.training.supervised import Supervised
from tests.support.models import TINY, planted_patches, write_model
from tests.support.simulated_gpu import replay_on_the_cpu

PATCHES, LABELS = planted_patches(PROSTATEX)
BUNDLED = ["prostate-significance", "prostate-aggressiveness", "lung-nodule"]
GPUS = [
    pytest.param(name, marks=pytest.mark.skipif(not present, reason=f"needs a {name} GPU"))
    for name, present in (("cuda", torch.cuda.is_available()), ("mps", torch.mps.is_available()))
]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return write_model(tmp_path_factory.mktemp("model"))


@pytest.fixture
def gpu_that(monkeypatch):
    """Gives the computer a GPU whose logits are the CPU's, passed through a function."""

    def install(change):
        def start(model, weights, device):
            runtime = real(model, weights, "cpu")

            def on_gpu(images):
                logits, features = runtime(images)
                return [change(logits), features]

            return runtime if device == "cpu" else on_gpu

        monkeypatch.setattr(predictor_module, "_start", start)
        monkeypatch.setattr(
            predictor_module, "inference_device", {"auto": "cuda:0", "cpu": "cpu"}.get
        )

    real = predictor_module._start
    return install


def probability(predictor, patch=PATCHES[1]):
    return predictor.model.card.aggregation.probability(predictor.run(patch).logits)


def test_a_gpu_that_agrees_is_used_and_doctor_gives_both_speeds(model, gpu_that, cli):
    gpu_that(lambda logits: logits + np.float32([0, 1e-5]))
    predictor = Predictor(model)
    assert (predictor.device, predictor.notice) == ("cuda", "")
    checks = {check["name"]: check["detail"] for check in cli("doctor", "--json").json["checks"]}
    pattern = r"runs on cuda:0 in [\d.]+ ms, and on cpu in [\d.]+ ms; .* at most 0\.0000"
    assert re.search(pattern, checks["lung-nodule"])


@pytest.mark.parametrize(
    "change",
    [
        lambda logits: logits + np.float32([0, 0.05]),
        lambda logits: logits + np.eye(*logits.shape, dtype=np.float32),
        lambda logits: logits * np.nan,
    ],
    ids=["a little off", "two views wrong", "no number"],
)
def test_a_gpu_that_differs_gives_way_before_its_first_lesion(model, gpu_that, change):
    gpu_that(change)
    predictor = Predictor(model)
    assert predictor.device == "cpu" and "other results than the CPU" in predictor.notice
    assert probability(predictor) == probability(Predictor(model, "cpu"))


def test_a_gpu_that_runs_out_of_memory_later_gives_way_then(model, gpu_that):
    def fail_if_full(logits):
        if is_full:
            raise torch.OutOfMemoryError("CUDA out of memory")
        return logits

    is_full = False
    gpu_that(fail_if_full)
    predictor = Predictor(model)
    before, device, is_full = probability(predictor), predictor.device, True
    assert (probability(predictor), device, predictor.device) == (before, "cuda", "cpu")
    assert "ran out of memory" in predictor.notice


def test_a_gpu_that_cannot_start_gives_way_too(model, monkeypatch):
    expected = probability(Predictor(model, "cpu"))
    monkeypatch.setattr(predictor_module, "inference_device", lambda name: "meta")
    failing = Predictor(model)
    assert probability(failing) == expected and "cannot run this model" in failing.notice


def test_training_passes_over_a_gpu_that_computes_wrongly(monkeypatch):
    right, scales = devices._layers_on("cpu"), {"cuda:0": 1.1, "cuda:1": 1.001, "cpu": 1}
    monkeypatch.setattr(devices, "_present", lambda: list(scales))
    monkeypatch.setattr(devices, "_layers_on", lambda device: right * scales[device])
    monkeypatch.setattr(devices, "why_unusable", devices.why_unusable.__wrapped__)
    assert devices.choose_device() == "cuda:1"
    assert devices.passed_over() == "The GPU cuda:0 gives other results than the CPU."


@pytest.mark.parametrize("name", BUNDLED)
def test_replayed_views_follow_each_new_patch_without_tf32(name, monkeypatch):
    model, with_tf32 = catalog.find_model(name), []
    network, recipe = build_network(model, read_weights(model)), model.card.recipe
    batches = np.split(planted_patches(recipe, 5)[0], [2, 4])
    expected = [TorchRuntime(network, "cpu")(batch)[0] for batch in batches]
    replay_on_the_cpu(monkeypatch)
    network.head.register_forward_hook(lambda *_: with_tf32.append(torch.backends.cudnn.allow_tf32))

    runtime = TorchRuntime(network, "cpu")
    for batch, logits in zip(batches, expected, strict=True):
        np.testing.assert_allclose(runtime(batch)[0], logits, atol=1e-5)
    # Python ran the warm-up, the capture and the batch of another size, but neither replay.
    assert with_tf32 == [False] * 5 and torch.backends.cudnn.allow_tf32


@pytest.mark.parametrize("method", ["supervised", "byol"])
def test_replayed_steps_learn_what_plain_ones_do(method, monkeypatch):
    def trained():
        torch.manual_seed(0)
        network, labels = Network(TINY, 3), torch.tensor(LABELS)
        byol = Byol(network, Settings(method="byol")) if method == "byol" else None
        objective = byol or Supervised(network, labels, any_orientation=True)
        steps = stepper.Stepper(objective, torch.device("cpu"))
        batches = zip(torch.tensor(PATCHES).split(4), labels.split(4), strict=True)
        # Powers of two, which a rate in float32 holds exactly.
        figures = [steps.step(*batch, 2.0 ** -(8 + n)) for n, batch in enumerate(batches)]
        return torch.stack(figures), list(objective.parameters()), steps._recording

    *plain, _ = trained()
    replay_on_the_cpu(monkeypatch)
    *replayed, recording = trained()
    assert recording
    torch.testing.assert_close(replayed, plain, equal_nan=True)


@pytest.mark.parametrize(
    "work", [lambda x: x * x.sum().item(), lambda x: x[x > 0], lambda x: x + torch.tensor([1.0])]
)
def test_the_simulation_refuses_what_a_capture_would(work, monkeypatch):
    replay_on_the_cpu(monkeypatch)
    with pytest.raises(RuntimeError, match="not permitted"):
        Recording(work, stepper.side_stream(None), torch.ones(2))


@pytest.mark.parametrize("device", GPUS)
@pytest.mark.parametrize("name", BUNDLED)
def test_a_real_gpu_agrees_with_the_cpu_on_each_new_patch(name, device):
    model = catalog.find_model(name)
    on_gpu, on_cpu = Predictor(model, device), Predictor(model, "cpu")
    for patch in planted_patches(model.card.recipe, 4)[0]:
        assert probability(on_gpu, patch) == pytest.approx(probability(on_cpu, patch), abs=0.005)
        alone = (each.untouched_logits(patch[None]) for each in (on_gpu, on_cpu))
        np.testing.assert_allclose(*alone, atol=0.005)
    assert (on_gpu.device, on_gpu.notice) == (device, "")
