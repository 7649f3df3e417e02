"""BYOL alone, for a cohort without labels. A later run starts from the encoder that it leaves."""

from pathlib import Path

from lesionlens.engine.cohorts.patch_set import PatchSet
from lesionlens.engine.errors import InputError
from lesionlens.engine.training.checkpoints import Checkpoints
from lesionlens.engine.training.encoder_file import write_encoder
from lesionlens.engine.training.events import OnEvent, ignore
from lesionlens.engine.training.hardware import joined
from lesionlens.engine.training.plan import NetworkTask
from lesionlens.engine.training.processes import is_leader
from lesionlens.engine.training.run_folder import CHECKPOINTS_FOLDER
from lesionlens.engine.training.settings import Settings
from lesionlens.engine.training.trainer import Trainer


def pretrain(
    patch_set: PatchSet, settings: Settings, folder: Path, on_event: OnEvent = ignore
) -> float | None:
    """Write the encoder and the log to `folder`, and return the embeddings' last spread.

    It resumes, and runs under torchrun, as `run.train` does.
    """
    if len(patch_set) < 2:
        raise InputError("Pretraining needs at least two lesions.")
    task = NetworkTask("Encoder", "pretraining", tuple(range(len(patch_set))))
    store = Checkpoints(folder / CHECKPOINTS_FOLDER)
    with joined(settings.device) as device:
        trainer = Trainer(patch_set, settings, store, device, on_event)
        trainer.train([task])
    if not is_leader():
        return None
    trainer.write_log(folder)
    write_encoder(folder, trainer.network(task), patch_set)
    store.clear()
    return trainer.log[-1].spread
