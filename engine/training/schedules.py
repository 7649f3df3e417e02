"""How much work a run is: the articles' schedule needs a GPU, and a short one fits a CPU."""

from collections.abc import Mapping

from pydantic import TypeAdapter

from lesionlens.engine.models.runtimes.devices import inference_device
from lesionlens.engine.training.settings import Settings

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
