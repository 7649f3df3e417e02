"""The user's preferences and recent studies, in a file beside their saved work."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

from PySide6.QtCore import QSettings

from lesionlens.engine.folders import data_folder
from lesionlens.engine.imaging import Study

_MOST_RECENT = 10


def open_settings() -> QSettings:
    return QSettings(str(data_folder() / "settings.ini"), QSettings.Format.IniFormat)


def recent_paths() -> list[Path]:
    """The latest first."""
    stored = open_settings().value("recent", [], type=list)
    return [Path(text) for text in stored] if isinstance(stored, list) else []


def remember_path(path: Path) -> None:
    paths = dict.fromkeys([path.resolve(), *recent_paths()])
    open_settings().setValue("recent", [str(each) for each in paths][:_MOST_RECENT])


def forget_paths() -> None:
    open_settings().remove("recent")


def receipts(studies: Iterable[Study]) -> list[str]:
    """For each, which signed report of it an archive has been sent; or an empty text."""
    stored = _open_receipts()
    return [str(stored.value(_receipt_key(study), "")) for study in studies]


def keep_receipt(study: Study, receipt: str) -> None:
    _open_receipts().setValue(_receipt_key(study), receipt)


def _open_receipts() -> QSettings:
    return QSettings(str(data_folder() / "sent.ini"), QSettings.Format.IniFormat)


def _receipt_key(study: Study) -> str:
    return hashlib.sha256(ascii((study.uid, study.patient.id)).encode()).hexdigest()[:20]
