"""The folder that a training writes: one run's at a time, and at no cost to what it holds."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from lesionlens.engine.errors import InputError, SaveError
from lesionlens.engine.folders import data_folder
from lesionlens.engine.models.catalog import CARD_FILE, GRAPH_FILE, WEIGHTS_FILE
from lesionlens.engine.training.results import RESULTS_FILE
from lesionlens.engine.training.sharing import REPORT_FILE, copy_files, free_folder

CHECKPOINTS_FOLDER = "checkpoints"
ENCODER_FILE = "encoder.safetensors"
LOG_FILE = "training-log.csv"
LESIONS_FILE = "predictions.csv"
PLOTS = ("flow", "roc", "calibration", "decision-curve", "shap")
_WRITTEN = (
    CARD_FILE, WEIGHTS_FILE, GRAPH_FILE, ENCODER_FILE, REPORT_FILE, RESULTS_FILE, LOG_FILE,
    LESIONS_FILE, *(f"{plot}.svg" for plot in PLOTS),
)  # fmt: skip
_LOCK_FILE = ".training.lock"


@contextmanager
def reserved(folder: Path, wait_s: float = 0) -> Iterator[None]:
    """Keep other trainings out. The system releases the lock if this process is killed."""
    from filelock import FileLock, Timeout

    is_new = not folder.exists()
    lock = FileLock(folder / _LOCK_FILE, timeout=wait_s)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(
            f"Another training is writing to {folder}. Wait for it, or choose another folder."
        ) from None
    except OSError as error:
        raise SaveError(f"Cannot write to {folder}: {error.strerror}.") from error
    try:
        yield
    finally:
        with suppress(OSError):
            (folder / _LOCK_FILE).unlink()
        lock.release()
        if is_new and not any(folder.iterdir()):
            folder.rmdir()


def set_aside(folder: Path) -> Path | None:
    """Copy the model or encoder in `folder` out of a new run's way; refuse other files in it.

    One of version 1 goes to the data folder, since it holds hashes of patients' ids.
    """
    found = {name for name in _WRITTEN if (folder / name).is_file()}
    own = [name for name in (CARD_FILE, ENCODER_FILE) if name in found]
    if not own:
        if found and not (folder / CHECKPOINTS_FOLDER).is_dir():
            raise InputError(
                f"{folder} holds a {min(found)} of no model, which would be lost. Choose another "
                "folder."
            )
        return None
    contents = {name: (folder / name).read_bytes() for name in own}
    has_ids = any(b'hashes\\":' in each or b'"hashes":' in each for each in contents.values())
    parent, name = (
        (data_folder() / "earlier", folder.resolve().name) if has_ids else (folder, "earlier")
    )
    for kept in parent.glob("*"):
        if all((kept / n).is_file() and (kept / n).read_bytes() == c for n, c in contents.items()):
            return kept
    return copy_files(folder, _WRITTEN, free_folder(parent, name))


def discard_checkpoints(folder: Path) -> None:
    with reserved(folder, wait_s=2):  # a run that was just stopped takes a moment to die
        shutil.rmtree(folder / CHECKPOINTS_FOLDER, ignore_errors=True)
