"""The article's BYOL step on a GPU: ResNet-50, two channels of 112 px, batch 35."""

import pytest
import torch

from lesionlens.engine.models.runtimes.network import Network
from lesionlens.engine.training.byol import TARGET_MOMENTUM, Byol, byol_loss
from lesionlens.engine.training.settings import Settings
from lesionlens.engine.training.starts import architecture_of
from lesionlens.engine.training.stepper import Stepper
from tests.support.timing import median_seconds

SETTINGS = Settings(method="byol")
STEPS = 10


def objective():
    return Byol(Network(architecture_of(SETTINGS, 112), 2), SETTINGS)


def plain_step(byol, optimiser, patches):
    """As a first script has it: float32, one pass for each view, a loop over the target."""
    views = [byol.views(patches), byol.views(patches)]
    predictions = torch.cat([byol.predictor(byol.online(view)) for view in views])
    loss = byol_loss(predictions, torch.cat([byol.target(view) for view in views]))
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()
    for target, online in zip(byol.target.parameters(), byol.online.parameters(), strict=True):
        target.data = TARGET_MOMENTUM * target.data + (1 - TARGET_MOMENTUM) * online.data


def seconds_per_step(step):
    def steps():
        for _ in range(STEPS):
            step()
        torch.cuda.synchronize()

    return median_seconds(steps) / STEPS


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs an NVIDIA GPU")
def test_byol_step(figure):
    device = torch.device("cuda", 0)
    patches = torch.rand(SETTINGS.batch_size, 2, 112, 112, device=device)
    labels = torch.zeros(SETTINGS.batch_size, device=device)
    plain = objective().to(device)
    optimiser = torch.optim.Adam(plain.parameters(), SETTINGS.pretrain_learning_rate)
    stepper = Stepper(objective(), device)

    slow = seconds_per_step(lambda: plain_step(plain, optimiser, patches))
    fast = seconds_per_step(lambda: stepper.step(patches, labels, SETTINGS.pretrain_learning_rate))

    beside = f"{fast * 1e3:.1f} ms against {slow * 1e3:.1f} ms on {torch.cuda.get_device_name()}"
    figure("A BYOL step against a plain float32 loop", slow / fast, "×", at_least=4, beside=beside)
