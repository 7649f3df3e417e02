"""Copying a finished model: for a colleague, or from one."""

import itertools
import shutil
from collections.abc import Collection
from pathlib import Path

from lesionlens.engine.errors import LimitError, ModelError, SaveError
from lesionlens.engine.models.catalog import (
    CARD_FILE,
    GRAPH_FILE,
    WEIGHTS_FILE,
    Model,
    installed_models,
    read_model,
    user_models_folder,
    write_card,
)
from lesionlens.engine.models.classifier.card import ClassifierCard
from lesionlens.engine.scratch import scratch

REPORT_FILE = "report.html"
_LARGEST_REPORT_MB = 20
_SHARED_FILES = (CARD_FILE, WEIGHTS_FILE, GRAPH_FILE, REPORT_FILE)


def copy_model(model: Model, parent: Path) -> Path:
    """A new folder in `parent` with the card, the network and the report, and nothing else.

    A version-1 card is written anew, without its hashes of patients' ids.
    """
    has_ids = model.card.training.patients.hashes and not model.is_bundled
    target = free_folder(parent, model.name)
    return copy_files(model.folder, _SHARED_FILES, target, model.card if has_ids else None)


def install_model(folder: Path) -> Model:
    """Copy a model to the user's own. It never replaces or hides an installed one."""
    model, installed = read_model(folder), installed_models()
    for other in installed:
        if other.content_hash == model.content_hash:
            return other
    target = free_folder(user_models_folder(), model.name, {other.name for other in installed})
    return read_model(copy_files(folder, _SHARED_FILES, target))


def read_report(folder: Path) -> str:
    path = folder / REPORT_FILE
    if not path.is_file():
        raise ModelError(f"The model {folder.name} came without a report.")
    if path.stat().st_size > _LARGEST_REPORT_MB * 2**20:
        raise LimitError(f"{path} is larger than {_LARGEST_REPORT_MB} MB.")
    return path.read_text(encoding="utf-8", errors="replace")


def free_folder(parent: Path, name: str, taken: Collection[str] = ()) -> Path:
    """`parent / name`, with a number added if that is in use."""
    name = name.lstrip("._") or "model"  # the catalog passes over such folders
    names = itertools.chain([name], (f"{name}-{number}" for number in itertools.count(2)))
    return next(parent / n for n in names if n not in taken and not (parent / n).exists())


def copy_files(
    source: Path, names: Collection[str], target: Path, card: ClassifierCard | None = None
) -> Path:
    """A new folder with those of the files that exist, and with `card` in place of its own."""
    try:
        with scratch(target.parent) as draft:
            draft.mkdir(parents=True)
            for name in names:
                if (source / name).is_file():
                    shutil.copyfile(source / name, draft / name)
            if card:
                write_card(draft, card)
            return draft.rename(target)
    except OSError as error:
        raise SaveError(f"Cannot copy the model to {target}: {error.strerror}.") from error
