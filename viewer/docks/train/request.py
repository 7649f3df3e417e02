"""A run as the form describes it, and the last one, which outlives the window."""

import re
import shlex
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from lesionlens.engine.errors import InputError
from lesionlens.engine.folders import data_folder
from lesionlens.engine.models.record import Record
from lesionlens.viewer.cli.train_messages import Finished
from lesionlens.viewer.settings import open_settings

_NAME = re.compile(r"[^\W_]([\w .+-]{0,58}\w)?")
_KEY = "training/last_run"


class TrainRequest(Record):
    name: str
    cohort: str = ""
    """A table or a folder of patients. Empty: the lesions labelled in the viewer."""
    options: dict[str, str]
    """The values of `lesionlens train`'s options, by their names. None is empty."""
    others: str = ""
    """Further options, as typed."""

    @property
    def folder(self) -> Path:
        """The run's own. Its model is installed from there when the user asks."""
        if not _NAME.fullmatch(self.name):
            raise InputError("Name the model with letters, digits, spaces and hyphens.")
        return data_folder().absolute() / "training" / self.name

    @property
    def arguments(self) -> list[str]:
        """For `lesionlens train`, but for `-o` or `--check`."""
        try:
            others = shlex.split(self.others.replace("\\", "\\\\"))  # Windows' paths keep theirs
        except ValueError as error:
            raise InputError(f"The other options cannot be read: {error}.") from error
        options = [
            f"--{name}={part.strip()}"
            for name, value in self.options.items()
            for part in (value.split(";") if name in ("positive", "baseline") else [value])
        ]
        return [self.cohort or "--labelled", *options, *others]


class LastRun(Record):
    """A run that was stopped, or whose model has not been installed yet."""

    version: Literal[1] = 1
    request: TrainRequest
    outcome: Finished | None = None


def remember(run: LastRun | None) -> None:
    open_settings().setValue(_KEY, run.model_dump_json() if run else "")


def recall() -> LastRun | None:
    """Of a run that this version cannot read, only the offer to resume is lost."""
    try:
        return LastRun.model_validate_json(str(open_settings().value(_KEY, "")))
    except ValidationError:
        return None
