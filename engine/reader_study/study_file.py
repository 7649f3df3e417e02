"""Studies and readers' copies on disk, as versioned JSON."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from lesionlens.engine.errors import InputError, LimitError
from lesionlens.engine.reader_study.file_kinds import COPY_SUFFIX, SUFFIX
from lesionlens.engine.reader_study.study import FORMAT_VERSION, ReaderCopy, ReaderStudy
from lesionlens.engine.writing import replacing

LARGEST_MB = 200

_File = TypeVar("_File", ReaderStudy, ReaderCopy)


def load_study(path: Path) -> ReaderStudy:
    return _load(path, ReaderStudy, f"an organiser's study file ({SUFFIX})")


def load_copy(path: Path) -> ReaderCopy:
    return _load(path, ReaderCopy, f"a reader's copy ({COPY_SUFFIX})")


def save(content: ReaderStudy | ReaderCopy, path: Path) -> None:
    """The images' folder is stored relative to the file, so that the two can move together."""
    images = content.images
    with suppress(ValueError):  # on another drive, it stays absolute
        images = os.path.relpath(images, path.resolve().parent)
    stored = content.model_copy(
        update={"images": Path(images).as_posix(), "format_version": FORMAT_VERSION}
    )
    with replacing(path) as draft:
        draft.write_text(stored.model_dump_json(indent=1) + "\n", encoding="utf-8")


def _load(path: Path, kind: type[_File], described: str) -> _File:
    try:
        if path.stat().st_size > LARGEST_MB * 2**20:
            raise LimitError(f"{path} is larger than {LARGEST_MB} MB, the limit for a study.")
        fields = json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is damaged, or is not {described}.") from error
    if not isinstance(fields, dict) or fields.get("format") != kind.model_fields["format"].default:
        raise InputError(f"{path} is not {described}.")
    version = fields.get("format_version")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {version}, and this LesionLens reads up to "
            f"{FORMAT_VERSION}. Install a newer LesionLens."
        )
    try:
        content = kind.model_validate(fields)
    except ValidationError as error:
        fault = error.errors()[0]
        place = ".".join(map(str, fault["loc"]))
        raise InputError(f"{path} is damaged at {place}: {fault['msg']}.") from error
    images = (path.resolve().parent / content.images).resolve()
    return content.model_copy(update={"images": str(images)})
