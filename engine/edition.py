"""The full edition has PyTorch. The reader's edition, a small desktop bundle, does without."""

from importlib.util import find_spec

from lesionlens.engine.errors import LesionLensError

FULL_ONLY = (
    "huggingface_hub", "onnx", "onnxscript", "open_clip", "shap", "sklearn", "timm", "torch",
    "torchvision", "transformers",
)  # fmt: skip
"""The libraries that the reader's edition leaves out."""


def is_full() -> bool:
    return find_spec("torch") is not None


def why_absent(purpose: str) -> str:
    """What to tell someone who asks for, say, "Training". Empty in the full edition."""
    if is_full():
        return ""
    return (
        f"{purpose} needs PyTorch, which the reader’s edition leaves out. Get the full edition: "
        "the desktop bundle named “lesionlens”, or LesionLens installed with pip, as the manual’s "
        "page “Installing” shows. It opens the same saved work and models."
    )


def require_full(purpose: str) -> None:
    if why := why_absent(purpose):
        raise LesionLensError(why)
