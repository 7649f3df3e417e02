"""`lesionlens doctor`: what this installation can do, found by trying it."""

from __future__ import annotations

import platform
import sys
import timeit
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from functools import partial
from importlib.metadata import distributions, version
from typing import TYPE_CHECKING

import click

from lesionlens.engine.edition import is_full, why_absent
from lesionlens.engine.errors import LesionLensError
from lesionlens.viewer.cli.console import json_option, print_json

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from lesionlens.engine.models.runtimes import Runtime
    from lesionlens.engine.models.runtimes.guarded import Guarded

_SYNTAXES = {
    "RLE": "1.2.840.10008.1.2.5",
    "JPEG baseline": "1.2.840.10008.1.2.4.50",
    "JPEG Lossless": "1.2.840.10008.1.2.4.70",
    "JPEG-LS": "1.2.840.10008.1.2.4.80",
    "JPEG 2000": "1.2.840.10008.1.2.4.90",
}


@dataclass(frozen=True)
class _Check:
    group: str
    name: str
    ok: bool
    detail: str


@click.command()
@json_option
def command(as_json: bool) -> int:
    """Report the device, decoders, models and saved work. Exits 1 if any is faulty."""
    checks = list(_checks())
    is_sound = all(check.ok for check in checks)
    if as_json:
        print_json({"ok": is_sound, "checks": [asdict(check) for check in checks]})
    else:
        for group in dict.fromkeys(check.group for check in checks):
            click.echo(group.capitalize())
            for check in (each for each in checks if each.group == group):
                click.echo(f"  {'ok' if check.ok else 'FAULT':<7}{check.name:<26}{check.detail}")
    return 0 if is_sound else 1


def _checks() -> Iterator[_Check]:
    from lesionlens.engine.models import catalog

    system = f"Python {platform.python_version()} on {platform.system()} {platform.machine()}"
    yield _Check("program", "LesionLens", True, f"{version('lesionlens')}, {system}")
    edition = why_absent("Training, describing or a GPU")
    yield _Check("program", "edition", True, f"reader’s. {edition}" if edition else "full")
    yield _tried("program", "window", _qt)
    yield _tried("program", "device", _device)
    yield _tried("program", "ONNX Runtime", _onnx_runtime)
    yield _tried("program", "saved work", _saved_work)
    for name, syntax in _SYNTAXES.items():
        yield _tried("decoders", name, partial(_decoder, syntax))
    models = catalog.installed_models()
    for model in models:
        yield _tried("models", model.name, partial(_model, model.name))
    yield _tried("models", "gland", _gland)
    for fault in catalog.damaged_models():
        yield _Check("models", "damaged", False, fault)
    if not any(model.is_bundled for model in models):
        yield _Check("models", "bundled", False, "None was found. Install LesionLens again.")


def _tried(group: str, name: str, attempt: Callable[[], str]) -> _Check:
    try:
        return _Check(group, name, True, attempt())
    except Exception as error:  # a broken installation can raise anything, and this is to say what
        return _Check(group, name, False, str(error) or type(error).__name__)


def _qt() -> str:
    import ctypes
    import os

    from PySide6 import QtCore, QtWidgets  # noqa: F401 - fails without its system libraries

    detail = f"Qt {QtCore.qVersion()}"
    if sys.platform != "linux" or os.environ.get("WAYLAND_DISPLAY"):
        return detail
    if not os.environ.get("DISPLAY"):
        return f"{detail}; no display, so only commands and --screenshot work"
    plugins = QtCore.QLibraryInfo.path(QtCore.QLibraryInfo.LibraryPath.PluginsPath)
    ctypes.CDLL(f"{plugins}/platforms/libqxcb.so")  # its error names the library that is missing
    return detail


def _device() -> str:
    if not is_full():
        return "cpu"
    import torch

    from lesionlens.engine.models.runtimes.devices import choose_device, passed_over

    device = choose_device()
    kind = f"{torch.get_num_threads()} threads" if device == "cpu" else "Apple GPU"
    if device.startswith("cuda"):
        kind = torch.cuda.get_device_name(device)
    return f"{device} ({kind}), torch {torch.__version__}. {passed_over()}".rstrip(". ")


def _onnx_runtime() -> str:
    """Its two packages share one folder, so that each overwrites the other's files."""
    names = ("onnxruntime", "onnxruntime-gpu")
    installed = [name for name in names if next(iter(distributions(name=name)), None)]
    if len(installed) > 1:
        raise LesionLensError(
            f"{' and '.join(installed)} are both installed, and clash. Run `pip uninstall "
            f"{' '.join(installed)}`, then `pip install {names[sys.platform != 'darwin']}`."
        )
    import onnxruntime

    return str(onnxruntime.__version__)


def _saved_work() -> str:
    from lesionlens.engine.store.database import database_path, transaction

    with transaction(write=True) as database:
        (verdict,) = database.execute("PRAGMA quick_check(1)").fetchone()
        (count,) = database.execute("SELECT count(*) FROM studies").fetchone()
    if verdict != "ok":
        raise LesionLensError(f"{database_path()} is damaged. Restore it from a backup.")
    return f"{database_path()}, studies: {count}"


def _decoder(syntax: str) -> str:
    from pydicom.pixels import get_decoder

    decoder = get_decoder(syntax)
    if not decoder.is_available:
        raise LesionLensError(f"It needs one of: {'; '.join(decoder.missing_dependencies)}.")
    return ", ".join(decoder.available_plugins)


def _model(name: str) -> str:
    from lesionlens.engine.models.catalog import find_model
    from lesionlens.engine.models.predictor import Predictor

    model = find_model(name)
    predictor = Predictor(model)
    views = predictor.view_patches(predictor.trial)
    return f"version {model.content_hash}, {_speeds(predictor.guarded, views)}"


def _gland() -> str:
    import numpy as np

    from lesionlens.engine.models.segmenter.gland import GLAND_FOLDER, gland_card
    from lesionlens.engine.models.segmenter.runtime import start_network, trial_of

    card = gland_card()
    trial = trial_of(card, np.random.default_rng(0).standard_normal(card.window, np.float32))
    return f"a small part {_speeds(start_network(card, GLAND_FOLDER, trial), trial)}"


def _speeds(guarded: Guarded, images: NDArray[np.float32]) -> str:
    def timed(runtime: Runtime) -> str:
        return f"{1000 * min(timeit.repeat(partial(runtime, images), number=1, repeat=2)):.1f} ms"

    time = timed(guarded)
    if guarded.device == "cpu":
        return f"runs on cpu in {time}. {guarded.notice}".rstrip(". ")
    return (
        f"runs on {guarded.device} in {time}, and on cpu in {timed(guarded.start('cpu'))}; "
        f"their probabilities differ by at most {guarded.difference:.5f}"
    )
