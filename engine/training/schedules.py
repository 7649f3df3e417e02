"""How much work a run is: the articles' schedule needs a GPU, and a short one fits a CPU."""

from collections.abc import Mapping

from pydantic import TypeAdapter

from lesionlens.engine.models.classifier.card import Architecture
from lesionlens.engine.models.runtimes.devices import inference_device
from lesionlens.engine.training.plan import NetworkTask
from lesionlens.engine.training.settings import Settings
from lesionlens.engine.words import counted

SCHEDULE_NAMES = {"short": "the short schedule", "article": "the articles' schedule"}
# The short schedule's parts, each under the setting that replaces it when the user gives that.
_SHORT: dict[str, dict[str, object]] = {
    "backbone": {
        "backbone": "resnet18",
        "stages": 3,
        "input_px": 48,
        "learning_rate": 1e-3,
        "pretrain_learning_rate": 1e-3,
    },
    "epochs": {"steps": 200},
    "pretrain_epochs": {"pretrain_steps": 500},
}
_SCHEDULED = {*_SHORT, *(name for part in _SHORT.values() for name in part), "batch_size"}


def scheduled(given: Mapping[str, object]) -> Settings:
    """The given fields of `Settings`, with the rest from the schedule that is named among them.

    Where none is, or "auto", an NVIDIA GPU gets the articles' and any other device the short one.
    """
    chosen = dict(given)
    if chosen.get("schedule", "auto") == "auto":
        device = inference_device(str(chosen.get("device", "auto")))
        chosen["schedule"] = "article" if device.startswith("cuda") else "short"
    if chosen["schedule"] == "short":
        for name, part in _SHORT.items():
            chosen = chosen if name in given else part | chosen
    return TypeAdapter(Settings).validate_python(chosen)


def schedule_in_words(settings: Settings, architecture: Architecture, final: NetworkTask) -> str:
    """A sentence for the card and the report."""
    usual = scheduled({"method": settings.method, "schedule": settings.schedule})
    is_changed = any(getattr(settings, name) != getattr(usual, name) for name in _SCHEDULED)
    cut = f" cut after stage {architecture.stages}" if architecture.stages else ""
    byol = f"{counted(final.start.epochs(settings), 'epoch')} of BYOL and " if final.start else ""
    return (
        f"Training followed {SCHEDULE_NAMES[settings.schedule]}{', with changes' * is_changed}: "
        f"{architecture.backbone}{cut} at {architecture.input_px} px, and for the final model "
        f"{byol}{counted(final.epochs(settings), 'epoch')} with labels."
    )
