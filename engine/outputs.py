"""What an output may replace: an earlier output of its own kind, and never an input."""

import gzip
import zlib
from collections.abc import Iterable
from enum import Enum
from pathlib import Path

from lesionlens.engine.errors import InputError

_SIGNED_WITHIN_BYTES = 2**16


class Output(Enum):
    """The kinds of file that carry their signature, in a header or among their metadata."""

    VOLUME = "volume"
    MASK = "mask"
    MEASUREMENTS = "measurements"
    EVALUATION = "evaluation"
    STUDY_REPORT = "reader study report"
    FIGURE = "figure"
    SCREENSHOT = "screenshot"

    @property
    def signature(self) -> str:
        return f"LesionLens {self.value}"


def check_output(
    path: Path, kind: Output | None, inputs: Iterable[Path | None] = (), *, overwrite: bool = False
) -> None:
    """Refuse a path whose content would be lost. `overwrite` gives up anything but an input."""
    if not path.exists():
        return
    if any(other and other.exists() and path.samefile(other) for other in inputs):
        raise InputError(f"{path} is one of the inputs. Choose another name for the output.")
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file to write.")
    if not overwrite and path.stat().st_size and not (kind and _is_signed(path, kind)):
        raise InputError(
            f"{path} holds other data, which would be lost. Choose another name; a command "
            "replaces it with --overwrite."
        )


def _is_signed(path: Path, kind: Output) -> bool:
    signature = kind.signature.encode()
    with path.open("rb") as file:
        if path.suffix.lower() == ".gz":
            try:
                return signature in gzip.GzipFile(fileobj=file).read(_SIGNED_WITHIN_BYTES)
            except (gzip.BadGzipFile, EOFError, zlib.error):
                return False
        start = file.read(_SIGNED_WITHIN_BYTES)
        file.seek(max(path.stat().st_size - _SIGNED_WITHIN_BYTES, 0))
        return signature in start or signature in file.read()
