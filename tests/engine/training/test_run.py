import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from subprocess import PIPE

import numpy as np
import pytest
import torch

from lesionlens.engine.errors import ModelError
from lesionlens.engine.models.catalog import WEIGHTS_FILE, read_model
from lesionlens.engine.models.predictor import Predictor
from lesionlens.engine.progress import Cancelled
from lesionlens.engine.statistics import metrics
from lesionlens.engine.training.comparison import CLASSTTA, CONTENDERS, METRICS, compare
from lesionlens.engine.training.estimate import estimate_seconds
from lesionlens.engine.training.events import Epoch
from lesionlens.engine.training.results import RESULTS_FILE, OutOfFold
from lesionlens.engine.training.run import train
from lesionlens.engine.training.stepper import Stepper
from tests.support.patch_sets import planted, quick

BYOL = quick(method="byol", folds=2, weighting="logits")

# Saves after every epoch, and waits for its end in the middle of the first pretraining.
UNTIL_KILLED = """
import math, sys
from pathlib import Path
import torch
from lesionlens.engine.training import trainer
from lesionlens.engine.training.run import train
from tests.support.patch_sets import planted, quick

def wait_at_second(event):
    if event.epoch == 2:
        print(event.phase, event.epoch, flush=True)
        sys.stdin.read()

torch.set_num_threads(int(sys.argv[2]))
trainer._CHECKPOINT_SECONDS, trainer._CHECKPOINT_SHARE = 0, math.inf
settings = quick(method="byol", folds=2)
train(planted(24, unlabelled=4), settings, Path(sys.argv[1]), wait_at_second)
"""


@pytest.fixture(scope="module")
def cohort():
    patch_set = planted(24, unlabelled=4)
    return replace(
        patch_set,
        subgroups={"among the first": np.arange(len(patch_set)) < 20},
        variants={"with the channels swapped": patch_set.patches[:, ::-1].copy()},
    )


@pytest.fixture(scope="module")
def trained(cohort, tmp_path_factory):
    folder, events = tmp_path_factory.mktemp("model"), []
    train(cohort, BYOL, folder, events.append)
    return folder, [event for event in events if isinstance(event, Epoch)]


def test_the_written_model_finds_the_signal_in_new_patients(trained):
    model, fresh = read_model(trained[0]), planted(12, seed=1)
    predictor = Predictor(model, "cpu")
    logits = np.array([predictor.run(patch).logits for patch in fresh.patches])

    called = model.card.aggregation.probability(logits) >= model.card.threshold

    assert model.card.validation.auc > 0.95
    assert np.mean(called == fresh.labels) > 0.85


def test_the_card_tells_of_the_cohort_and_names_nobody(cohort, trained, where_trained):
    card = read_model(trained[0]).card
    others = {estimate.name: estimate.value for estimate in card.validation.others}

    assert (card.training.lesions, card.training.positives, card.threshold) == (48, 16, 1 / 3)
    assert all(map(card.training.patients.includes, cohort.patients))
    assert others["AUC among the first"] > 0.95
    assert others["AUC with the channels swapped"] < 0.8
    assert not any(b"patient-0" in path.read_bytes() for path in trained[0].iterdir())


def test_the_results_hold_the_articles_comparisons(trained):
    results = OutOfFold.read(trained[0])
    table = compare(results)
    by_fold = [results.folds[0] == fold for fold in (0, 1)]
    aucs = [
        metrics.auc(results.labels[own], results.margins["classtta"][0, own]) for own in by_fold
    ]

    assert [tuple(table[contender]) for contender in CONTENDERS] == [METRICS] * 7
    assert table[CLASSTTA]["AUC"].mean == pytest.approx(np.mean(aucs))
    assert list(results.heads) == ["fully connected", "linear SVM", "random forest"]
    assert all(metrics.auc(results.labels, scores) > 0.9 for scores in results.heads.values())


def test_progress_rises_to_its_total(trained):
    done = [epoch.done for epoch in trained[1]]
    assert done == sorted(set(done))
    assert done[-1] == trained[1][0].total


def test_a_test_lesion_changes_nothing_for_the_rest_of_its_fold(cohort, trained, tmp_path):
    """It would, had it reached pretraining, the network, the weights or the calibration."""
    patches = cohort.patches.copy()
    patches[0] = 1 - patches[0]
    train(replace(cohort, patches=patches), BYOL, tmp_path)

    before, after = OutOfFold.read(trained[0]), OutOfFold.read(tmp_path)
    changed = np.abs(before.probability[0] - after.probability[0]) > 1e-9
    in_its_fold = before.folds[0] == before.folds[0, 0]
    assert list(np.flatnonzero(changed & in_its_fold)) == [0]
    assert changed[~in_its_fold].any()


def test_shuffled_labels_give_chance_where_a_leak_would_not(tmp_path):
    honest = planted(40, signal=0)
    by_patient = np.random.default_rng(0).permutation(40) % 2
    honest = replace(honest, labels=by_patient[honest.patient_codes])
    # The same cohort with its patients' ids lost, so that twins fall on both sides of a split.
    leaky = replace(honest, patients=tuple(map(str, range(len(honest)))))
    settings = quick(epochs=25, stages=2, inner_folds=1, weighting="logits")

    assert not train(honest, settings, tmp_path / "honest").validation.beats_chance
    assert train(leaky, settings, tmp_path / "leaky").validation.beats_chance


def resumed_epochs(cohort, trained, folder):
    """Finish a stopped run, which must give the unbroken run's weights."""
    events = []
    train(cohort, BYOL, folder, events.append)
    assert (folder / WEIGHTS_FILE).read_bytes() == (trained[0] / WEIGHTS_FILE).read_bytes()
    assert not (folder / "checkpoints").exists()
    return sum(isinstance(event, Epoch) and event.resumed for event in events)


def test_a_cancelled_run_resumes_without_losing_an_epoch(cohort, trained, tmp_path):
    events = []

    def cancel_late(event):
        events.append(event)
        if (event.network, event.phase, event.epoch) == ("Final model", "training", 3):
            raise Cancelled

    with pytest.raises(Cancelled):
        train(cohort, BYOL, tmp_path, cancel_late)

    assert resumed_epochs(cohort, trained, tmp_path) == len(events)


def test_a_killed_run_resumes_from_its_last_checkpoint(cohort, trained, tmp_path):
    command = [sys.executable, "-c", UNTIL_KILLED, tmp_path, str(torch.get_num_threads())]
    with subprocess.Popen(command, cwd=Path(__file__).parents[3], stdin=PIPE, stdout=PIPE) as child:
        reached = child.stdout.readline()
        child.kill()

    assert reached.strip() == b"pretraining 2"
    assert resumed_epochs(cohort, trained, tmp_path) == 1


def test_a_gpu_out_of_memory_gets_advice(cohort, tmp_path, monkeypatch):
    def fail(*_):
        raise torch.OutOfMemoryError("CUDA out of memory")

    monkeypatch.setattr(Stepper, "step", fail)
    with pytest.raises(ModelError, match=r"ran out of memory.*--batch-size"):
        train(cohort, BYOL, tmp_path)


def test_results_of_a_newer_version_are_refused(tmp_path):
    np.savez(tmp_path / RESULTS_FILE, version=99)
    with pytest.raises(ModelError, match="newer LesionLens"):
        OutOfFold.read(tmp_path)


@pytest.mark.parametrize("labelled", [0, 3, 40])
def test_any_cohort_gets_an_estimate_of_the_time(labelled):
    assert estimate_seconds(quick(method="byol"), (2, 16, 16), labelled=labelled, unlabelled=9) > 0
