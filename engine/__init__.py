"""Everything but the screen: all that the window can compute, a script can too.

These seven names do the whole job. Each is imported when it is first used.
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lesionlens.engine.assessment import load_model, predict
    from lesionlens.engine.exporting import export
    from lesionlens.engine.lesions.measurements import measure
    from lesionlens.engine.lesions.outline import outline
    from lesionlens.engine.opening import open_study
    from lesionlens.engine.training.model_folder import train
else:
    _HOMES = {
        "open_study": "opening",
        "outline": "lesions.outline",
        "measure": "lesions.measurements",
        "load_model": "assessment",
        "predict": "assessment",
        "export": "exporting",
        "train": "training.model_folder",
    }

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__


__all__ = ["export", "load_model", "measure", "open_study", "outline", "predict", "train"]
