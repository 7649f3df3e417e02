from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn

from lesionlens.engine.cohorts.plan import CohortOptions
from lesionlens.engine.cohorts.preparing import prepare
from lesionlens.engine.cohorts.source import CohortSource
from lesionlens.engine.errors import ModelError
from lesionlens.engine.models.classifier.recipe import PETCT_MASKED
from lesionlens.engine.models.runtimes.network import Network
from lesionlens.engine.training.augmentation import byol_views, mild_views
from lesionlens.engine.training.byol import (
    COLLAPSED_SPREAD,
    TARGET_MOMENTUM,
    Byol,
    byol_loss,
    spread,
)
from lesionlens.engine.training.pretraining import pretrain
from lesionlens.engine.training.run import train
from lesionlens.engine.training.starts import architecture_of
from lesionlens.engine.training.stepper import Stepper
from tests.support.patch_sets import SIZE_PX, planted, quick


def byol(**changes):
    torch.manual_seed(0)
    settings = quick(method="byol", **changes)
    return Byol(Network(architecture_of(settings, SIZE_PX), 2), settings)


def batch(device="cpu"):
    return torch.tensor(planted(8).patches, device=device), torch.zeros(16, device=device)


def test_the_loss_compares_each_prediction_with_the_other_view():
    first, second = torch.eye(4)[:2], torch.eye(4)[2:]
    targets = torch.cat([first, second])

    assert byol_loss(3 * torch.cat([second, first]), targets) == 0
    assert byol_loss(targets, targets) == 4


def test_the_spread_runs_from_collapsed_to_even():
    assert spread(torch.ones(50, 64) * torch.arange(1, 51)[:, None]) == pytest.approx(0, abs=1e-5)
    assert spread(torch.randn(2000, 64)) == pytest.approx(1, abs=0.01)


def test_the_target_follows_the_online_network_without_a_gradient():
    objective = byol()
    before = objective.target.projector[0].weight.clone()

    Stepper(objective, torch.device("cpu")).step(*batch(), learning_rate=0.1)

    online, target = objective.online.projector[0].weight, objective.target.projector[0].weight
    assert not torch.allclose(online, before, atol=0.01)
    torch.testing.assert_close(target, TARGET_MOMENTUM * before + (1 - TARGET_MOMENTUM) * online)
    assert target.grad is None
    assert objective.target.training


@pytest.mark.parametrize("layers", [2, 3])
def test_the_projector_has_the_layers_asked_for(layers):
    projector = byol(projector_layers=layers).online.projector
    assert sum(isinstance(part, nn.Linear) for part in projector) == layers


def test_pretraining_views_differ_by_patch_and_keep_channels_and_levels():
    torch.manual_seed(0)
    patches = torch.rand(1, 1, 32, 32).expand(64, 2, -1, -1)

    views = byol_views(patches, smallest_crop=0.5)

    assert len(views[:, 0].flatten(1).unique(dim=0)) > 48
    torch.testing.assert_close(views[:, 0], views[:, 1])
    assert (views.mean(dim=(1, 2, 3)) - patches.mean()).abs().max() < 0.04


def test_mild_views_shift_by_at_most_a_fifth():
    torch.manual_seed(0)
    dot = torch.zeros(500, 1, 41, 41)
    dot[..., 20, 20] = 1

    moved_px = mild_views(dot).sum(dim=(1, 2)) @ torch.arange(-20.0, 21)

    assert 6 < moved_px.abs().max() < 0.2 * 41 * 1.1  # a turn of 5° adds a little


def test_a_collapse_is_reported(tmp_path):
    blank, events = planted(0, unlabelled=8), []
    pretrain(replace(blank, patches=np.zeros_like(blank.patches)), quick(), tmp_path, events.append)
    assert "collapsed" in events[-1].text


def test_pretraining_on_real_ct_and_suv_learns_without_collapse(shared, tmp_path):
    plan = CohortOptions(
        CohortSource(shared / "petct" / "sarcoma" / "cohort.csv"), recipe=PETCT_MASKED
    )
    tumours, epochs = prepare(plan).patch_set, []
    settings = quick(method="byol", stages=2, input_px=32, pretrain_epochs=12, batch_size=18)

    last_spread = pretrain(tumours, settings, tmp_path, epochs.append)

    assert tumours.patches.shape == (36, 2, 112, 112)
    assert epochs[-1].loss < epochs[0].loss / 2
    assert last_spread > 4 * COLLAPSED_SPREAD


def test_an_encoder_starts_only_a_like_network_on_other_patients(tmp_path):
    pretrain(planted(0, unlabelled=8), quick(), tmp_path)
    settings = quick(encoder=tmp_path, folds=2, epochs=1, weighting="logits")

    assert train(planted(6, seed=1), settings, tmp_path / "model").training.start == "byol"
    with pytest.raises(ModelError, match="pretrained on 6 of this cohort's labelled patients"):
        train(planted(6), settings, tmp_path / "model")
    with pytest.raises(ModelError, match=r"on ct \+ suv, but this run trains .* on ct\."):
        train(planted(6, seed=1, roles=("ct",)), settings, tmp_path / "model")


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs an NVIDIA GPU")
def test_a_replayed_graph_learns_with_new_views_and_the_rate_given():
    objective = byol()
    stepper, data = Stepper(objective, torch.device("cuda", 0)), batch("cuda")

    losses = [stepper.step(*data, learning_rate=1e-3)[0].item() for _ in range(60)]
    before = objective.predictor[0].weight.clone()
    spreads = {stepper.step(*data, learning_rate=0.0)[1].item() for _ in range(3)}

    assert np.mean(losses[-5:]) < losses[3] - 0.5
    assert torch.equal(objective.predictor[0].weight, before)
    assert len(spreads) == 3


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs an NVIDIA GPU")
def test_a_whole_run_on_the_gpu_finds_the_signal(tmp_path):
    card = train(planted(24), quick(method="byol", folds=2, device="cuda"), tmp_path)
    assert card.validation.auc > 0.9
