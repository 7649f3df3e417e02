"""A whole training run: cross-validate, train on everything, and write the model's folder."""

from contextlib import suppress
from pathlib import Path

from lesionlens.engine.cohorts.patch_set import PatchSet
from lesionlens.engine.errors import ModelError
from lesionlens.engine.models.catalog import GRAPH_FILE, WEIGHTS_FILE, Model, read_model, write_card
from lesionlens.engine.models.classifier.attribution import channel_means
from lesionlens.engine.models.classifier.card import ClassifierCard
from lesionlens.engine.models.classifier.novelty import Novelty
from lesionlens.engine.models.graph import write_graph
from lesionlens.engine.models.predictor import Predictor
from lesionlens.engine.models.runtimes.network import Network
from lesionlens.engine.models.weights import read_weights, write_weights
from lesionlens.engine.training.card_making import make_card
from lesionlens.engine.training.checkpoints import Checkpoints
from lesionlens.engine.training.events import Notice, OnEvent, ignore
from lesionlens.engine.training.folds import check_cohort
from lesionlens.engine.training.hardware import joined
from lesionlens.engine.training.plan import TrainingPlan
from lesionlens.engine.training.processes import is_leader
from lesionlens.engine.training.run_folder import CHECKPOINTS_FOLDER
from lesionlens.engine.training.scoring import features_of
from lesionlens.engine.training.settings import Settings
from lesionlens.engine.training.trainer import Trainer
from lesionlens.engine.training.validation import validate


def train(
    patch_set: PatchSet,
    settings: Settings,
    folder: Path,
    on_event: OnEvent = ignore,
    *,
    checkpoints: Path | None = None,
) -> ClassifierCard | None:
    """Write a model, its out-of-fold results and its log to `folder`.

    After a kill or a `Cancelled`, the same call resumes. Checkpoints lie in `folder` until the
    run succeeds, or stay for good in `checkpoints`, where several runs may share them.
    Under torchrun every process calls this, and all but the leader get None.
    """
    check_cohort(patch_set.labels, patch_set.patients, patch_set.classes, settings.folds)
    plan = TrainingPlan.of(patch_set.labels, patch_set.patient_codes, settings)
    store = Checkpoints(checkpoints or folder / CHECKPOINTS_FOLDER)
    with joined(settings.device) as device:
        trainer = Trainer(patch_set, settings, store, device, on_event)
        trainer.train(plan.jobs)
    if not is_leader():
        return None

    on_event(Notice("Scoring the held-out lesions."))
    results, reliability = validate(trainer, plan)
    card = make_card(trainer, plan.final, results, reliability, folder.resolve().name)
    patches = patch_set.patches[list(plan.final.rows)]
    novelty = Novelty.fit(patches, features_of(trainer, plan.final, patches))
    trainer.write_log(folder)
    results.write(folder)
    model = write_model(folder, card, trainer.network(plan.final), novelty)
    means = channel_means(Predictor(model, str(device)), patches)
    write_card(folder, card := card.model_copy(update={"channel_means": means}))
    if checkpoints is None:
        store.clear()
    return card


def write_model(folder: Path, card: ClassifierCard, network: Network, novelty: Novelty) -> Model:
    arrays = {name: tensor.cpu().numpy() for name, tensor in network.state_dict().items()}
    write_weights(folder / WEIGHTS_FILE, arrays, novelty)
    write_card(folder, card)
    model = read_model(folder)
    (folder / GRAPH_FILE).unlink(missing_ok=True)
    with suppress(ModelError):  # a backbone that ONNX cannot express runs in torch
        write_graph(folder / GRAPH_FILE, model, read_weights(model))
    return model
