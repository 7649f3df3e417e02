"""Finds model folders and reads their cards."""

import hashlib
import json
import re
import zipfile
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
from pydantic import ValidationError

from lesionlens import resources
from lesionlens.engine.errors import ModelError
from lesionlens.engine.folders import data_folder
from lesionlens.engine.imaging import PET_ROLES, Exam, Role
from lesionlens.engine.models.card import FORMAT_VERSION
from lesionlens.engine.models.classifier.bands import Outcomes
from lesionlens.engine.models.classifier.card import ClassifierCard
from lesionlens.engine.models.segmenter.card import SegmenterCard
from lesionlens.engine.writing import replacing

CARD_FILE = "card.json"
WEIGHTS_FILE = "weights.safetensors"
RESULTS_FILE = "out-of-fold.npz"
GRAPH_FILE = "network.onnx"
RESTORE_ADVICE = "Copy the model folder again, or train it again."
_BUNDLED_FOLDER = Path(resources.__file__).parent / "models"
_RETIRED_FOLDER = _BUNDLED_FOLDER / "_retired"
_LARGEST_CARD_MB = 20
_NUMBER_LIST = re.compile(r"\[\n[-+\d\s.,e]+\]")


class _SegmenterError(ModelError):
    pass


@dataclass(frozen=True, eq=False)
class Model:
    """A classifier's folder whose card has been read. Its weights are read when it first runs."""

    name: str
    folder: Path
    card: ClassifierCard

    @property
    def weights_path(self) -> Path:
        """A retired card may share the weights of the model that followed it."""
        own = self.folder / WEIGHTS_FILE
        shares = self.folder.parent.parent == _RETIRED_FOLDER and not own.exists()
        return _RETIRED_FOLDER.parent / self.name / WEIGHTS_FILE if shares else own

    @cached_property
    def content_hash(self) -> str:
        """Changes whenever the card or the weights do, so that a saved result names its maker."""
        digest = hashlib.sha256()
        for path in (self.folder / CARD_FILE, self.weights_path):
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
        return digest.hexdigest()[:16]

    @property
    def is_bundled(self) -> bool:
        return self.folder.parent == _BUNDLED_FOLDER

    @property
    def roles(self) -> set[Role]:
        return set(self.card.recipe.roles)

    def may_run_on(self, exam: Exam) -> bool:
        """Weights that never saw a patient are for phantoms only."""
        return exam.phantom or self.card.training.origin == "patients"

    def check_fits(self, exam: Exam) -> None:
        """Refuse a patient if it never saw one, and a study that lacks one of its sequences."""
        if not self.may_run_on(exam):
            is_untrained = self.card.training.origin == "untrained"
            made = "was never trained" if is_untrained else "was trained on phantoms"
            raise ModelError(
                f"The model {self.name} {made}, so it gives no prediction for a real patient. "
                "Choose a model that was trained on patients."
            )
        for role in self.card.recipe.roles:
            exam.volume(role)

    def ignores_pet(self, exam: Exam) -> bool:
        return exam.kind == "petct" and not {*PET_ROLES} & self.roles


def user_models_folder() -> Path:
    """A model folder that is put here is installed. It may not exist yet."""
    return data_folder() / "models"


def read_model(folder: Path) -> Model:
    """The model in a folder, named after that folder."""
    card = read_card(folder)
    if isinstance(card, SegmenterCard):
        raise _SegmenterError(
            f"The model in {folder} outlines the {card.outlines}, and predicts nothing."
        )
    model = Model(folder.resolve().name, folder, _with_bands(card, folder))
    if not model.weights_path.is_file():
        raise ModelError(f"The model folder {folder} has no {WEIGHTS_FILE}. {RESTORE_ADVICE}")
    return model


def _with_bands(card: ClassifierCard, folder: Path) -> ClassifierCard:
    """A version-1 card has none, but the results of its validation may lie beside it."""
    if card.bands is None and (folder / RESULTS_FILE).is_file():
        with (
            suppress(OSError, ValueError, LookupError, EOFError, zipfile.BadZipFile),
            (folder / RESULTS_FILE).open("rb") as file,
            np.load(file) as results,
        ):
            labels = results["labels"]
            if (labels.sum(), len(labels)) == (card.training.positives, card.training.lesions):
                return card.with_outcomes(Outcomes.of(results["probability"][0], labels))
    return card


def retired_models() -> list[Model]:
    """Bundled models as earlier releases had them, which locked studies and saved results name."""
    return [read_model(folder) for folder in sorted(_RETIRED_FOLDER.glob("*/*/"))]


def write_card(folder: Path, card: ClassifierCard) -> None:
    """In the present format: indented, but with each list of numbers on one line."""
    training = card.training.model_copy(update={"patients": card.training.patients.shareable()})
    card = card.model_copy(update={"format_version": FORMAT_VERSION, "training": training})
    text = _NUMBER_LIST.sub(lambda found: "".join(found[0].split()), card.model_dump_json(indent=2))
    with replacing(folder / CARD_FILE) as draft:
        draft.write_text(text + "\n", encoding="utf-8")


def installed_models() -> list[Model]:
    """The bundled models and the user's own, preferred ones first. Damaged ones are left out."""
    models = [found for found in _read_installed() if isinstance(found, Model)]
    return sorted(models, key=lambda model: (not model.card.preferred, model.name))


def damaged_models() -> list[str]:
    """What is wrong with each installed folder that `installed_models` leaves out."""
    return [str(found) for found in _read_installed() if isinstance(found, ModelError)]


def find_model(name_or_folder: str | Path) -> Model:
    """An installed model by its name, or any model by its folder."""
    installed, path = _installed_folders(), Path(name_or_folder)
    if str(name_or_folder) in installed:
        return read_model(installed[str(name_or_folder)])
    if path.name in (CARD_FILE, WEIGHTS_FILE):
        path = path.parent
    if not path.is_dir():
        raise ModelError(
            f"{name_or_folder} is neither a model folder nor the name of an installed model. "
            f"Installed: {', '.join(installed) or 'none'}."
        )
    return read_model(path)


def models_for(exam: Exam) -> list[Model]:
    """The installed models that are meant for this kind of study, the fittest first.

    A study may still lack one of a model's sequences; running it then says which.
    """
    models = [
        model
        for model in installed_models()
        if model.may_run_on(exam) and exam.volumes.keys() & model.roles
    ]
    return sorted(
        models,
        key=lambda model: (
            not exam.volumes.keys() >= model.roles,
            model.ignores_pet(exam),
            not model.card.validation.beats_chance,
        ),
    )


def default_model(exam: Exam, *, asked: bool = False) -> Model | None:
    """The model that a click runs. One that would ignore the PET runs only when it is named.

    Where a prediction is `asked` for, a model that runs on request serves for lack of another.
    """
    models = sorted(models_for(exam), key=lambda model: model.card.on_request)
    for model in (each for each in models if asked or not each.card.on_request):
        needs_pet = {*PET_ROLES} & model.roles
        if bool(needs_pet) == (exam.kind == "petct"):
            return model
    return None


def _installed_folders() -> dict[str, Path]:
    """By name. The user's own model hides a bundled one of the same name."""
    return {
        folder.name: folder
        for root in (_BUNDLED_FOLDER, user_models_folder())
        for folder in sorted(root.glob("[!._]*"))
        if (folder / CARD_FILE).exists() or (folder / WEIGHTS_FILE).exists()
    }


def _read_installed() -> list[Model | ModelError]:
    found: list[Model | ModelError] = []
    for folder in _installed_folders().values():
        try:
            found.append(read_model(folder))
        except _SegmenterError:
            continue
        except ModelError as error:
            found.append(error)
    return found


def read_card(folder: Path) -> ClassifierCard | SegmenterCard:
    path = folder / CARD_FILE
    if not path.is_file():
        raise ModelError(f"The model folder {path.parent} has no {CARD_FILE}. {RESTORE_ADVICE}")
    if path.stat().st_size > _LARGEST_CARD_MB * 2**20:
        raise ModelError(f"The model card {path} is larger than {_LARGEST_CARD_MB} MB.")
    try:
        return _parsed(path, path.read_bytes())
    except (OSError, ValueError, RecursionError) as error:
        raise ModelError(
            f"The model card {path} cannot be read as JSON: {error}. {RESTORE_ADVICE}"
        ) from error


@lru_cache(maxsize=16)
def _parsed(path: Path, content: bytes) -> ClassifierCard | SegmenterCard:
    """Cached, since the window lists the models for every study that it opens."""
    fields = json.loads(content)
    version = fields.get("format_version") if isinstance(fields, dict) else None
    if not isinstance(version, int):
        raise ModelError(f"{path} is no LesionLens model card: it has no format_version.")
    if version > FORMAT_VERSION:
        raise ModelError(
            f"The model card {path} has format version {version}, and this LesionLens reads up "
            f"to {FORMAT_VERSION}. Install a newer LesionLens."
        )
    try:
        kind = SegmenterCard if fields.get("kind") == "segmenter" else ClassifierCard
        return kind.model_validate(fields)
    except ValidationError as error:
        faults = "; ".join(
            f"{'.'.join(map(str, fault['loc'])) or 'card'}: {fault['msg']}"
            for fault in error.errors()[:3]
        )
        raise ModelError(
            f"The model card {path} is damaged ({faults}). {RESTORE_ADVICE}"
        ) from error
