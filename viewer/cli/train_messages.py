"""What `train --watched` tells the Train dock: one line of JSON for each message."""

import json
from dataclasses import asdict, dataclass
from typing import TypeAlias, get_args

from lesionlens.engine.training.events import Epoch, Notice
from lesionlens.engine.words import counted


@dataclass(frozen=True)
class StepMessage:
    text: str
    done: int
    total: int


@dataclass(frozen=True)
class Checked:
    summary: list[str]
    notes: list[str]
    unusable: list[list[str]]
    """Each row's place, patient and reason."""


@dataclass(frozen=True)
class Estimated:
    """The last message of a check that found nothing in the way."""

    seconds: float


@dataclass(frozen=True)
class Finished:
    conclusion: str
    figures: list[list[str]]
    """The AUCs, each as its name and its value. Empty if no model was made."""


@dataclass(frozen=True)
class Refused:
    reason: str


Message: TypeAlias = StepMessage | Checked | Estimated | Epoch | Notice | Finished | Refused
_KINDS = {kind.__name__: kind for kind in get_args(Message)}


def encode(message: Message) -> str:
    return json.dumps([type(message).__name__, asdict(message)])


def decode(line: str) -> Message | None:
    """None for whatever a library may have printed."""
    try:
        kind, fields = json.loads(line)
        message: Message = _KINDS[kind](**fields)
    except (ValueError, TypeError, KeyError):
        return None
    return message


def duration_in_words(seconds: float) -> str:
    """As coarse as an estimate of a run's time is."""
    if seconds < 60:
        return "under a minute"
    for unit, length, most in (("minute", 60, 90), ("hour", 3600, 48)):
        if (count := round(seconds / length)) < most:
            return f"about {counted(count, unit)}"
    return f"about {round(seconds / 86400)} days"
