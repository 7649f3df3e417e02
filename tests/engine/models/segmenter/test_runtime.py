import numpy as np
import pytest
import torch
from scipy.special import expit

from lesionlens.engine.models.runtimes.onnx_runtime import OnnxRuntime
from lesionlens.engine.models.segmenter import runtime
from lesionlens.engine.models.segmenter.gland import GLAND_FOLDER, gland_card
from lesionlens.engine.models.segmenter.segmenting import segment
from tests.support.glands import dice, ellipsoid, showing

ORGAN = ellipsoid((0, 0, 0), (24, 20, 20))


def outlined(finder):
    stages = []
    found = segment(*finder, showing(ORGAN), lambda stage, *_: stages.append(stage))
    return dice(ORGAN, found), " ".join(stages)


@pytest.mark.parametrize(("error", "device"), [(0.001, "cuda:0"), (0.03, "cpu")])
def test_the_window_goes_to_a_gpu_only_if_its_middle_agrees(
    bright_finder, monkeypatch, error, device
):
    ran = []

    def simulated(path, free_size, device):
        def run(images):
            ran.append((device, images.shape[2:]))
            return [on_cpu(images)[0] + error * (device != "cpu")]

        on_cpu = OnnxRuntime(path, free_size=free_size)
        return run

    monkeypatch.setattr(runtime, "inference_device", lambda: "cuda:0")
    monkeypatch.setattr(runtime, "OnnxRuntime", simulated)
    overlap, said = outlined(bright_finder())
    assert ran == [("cpu", (32, 32, 24)), ("cuda:0", (32, 32, 24)), (device, (40, 40, 24))]
    assert overlap > 0.97 and ("other results than the CPU" in said) == (device == "cpu")


def test_where_onnx_runtime_cannot_use_the_gpu_the_cpu_outlines(bright_finder, monkeypatch, capfd):
    monkeypatch.setattr(runtime, "inference_device", lambda: "cuda:99")
    overlap, said = outlined(bright_finder())
    assert overlap > 0.97 and "now runs on the CPU" in said
    assert capfd.readouterr().out == ""


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs an NVIDIA GPU")
def test_a_real_gpu_agrees_with_the_cpu_on_a_whole_window():
    card = gland_card()
    window = np.random.default_rng(0).standard_normal(card.window, np.float32)
    on_gpu = runtime.start_network(card, GLAND_FOLDER, runtime.trial_of(card, window))
    logits = [each(window[None, None])[0] for each in (on_gpu, on_gpu.start("cpu"))]
    np.testing.assert_allclose(*map(expit, logits), atol=0.005)
    assert (on_gpu.device, on_gpu.notice) == ("cuda:0", "")
