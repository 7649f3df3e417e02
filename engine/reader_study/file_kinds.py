"""Telling a reader study's files from images. It imports little, since every opening asks."""

import zipfile
from pathlib import Path

SUFFIX = ".llstudy"
COPY_SUFFIX = ".llreader"
COPY_NAME = f"reading{COPY_SUFFIX}"
"""Of the copy in a reader's package."""


def is_reader_study_file(path: Path) -> bool:
    return path.suffix.lower() in (SUFFIX, COPY_SUFFIX) or is_package(path)


def is_package(path: Path) -> bool:
    """A zip as it was written, or the folder that a browser has made of one."""
    try:
        if not path.is_file():
            return (path / COPY_NAME).is_file()
        with zipfile.ZipFile(path) as archive:
            return COPY_NAME in archive.namelist()
    except (OSError, zipfile.BadZipFile, NotImplementedError, ValueError):
        return False
