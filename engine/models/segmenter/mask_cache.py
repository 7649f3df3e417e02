"""Remembers a segmenter's masks. An entry holds bits alone: no position, and nothing of a name."""

import hashlib
import os
import zlib
from contextlib import suppress
from pathlib import Path

import numpy as np

from lesionlens.engine.errors import SaveError
from lesionlens.engine.imaging.volume import Mask, Volume
from lesionlens.engine.models.segmenter.card import SegmenterCard
from lesionlens.engine.writing import replacing

_MOST_ENTRIES = 2000
"""Of a few kilobytes each: enough for a cohort."""
_METHOD = 1
"""Raise it when the same card and image would give another mask."""


def entry_for(folder: Path, card: SegmenterCard, image: Volume) -> Path:
    digest = hashlib.sha256(f"{_METHOD}{card.model_dump_json()}{image.grid}".encode())
    digest.update(np.ascontiguousarray(image.data).data)
    return folder / digest.hexdigest()[:32]


def recall(entry: Path, image: Volume) -> Mask | None:
    try:
        mask = Mask.unpacked(entry.read_bytes(), image.grid)
    except (OSError, ValueError, zlib.error):
        return None
    with suppress(OSError):
        os.utime(entry)
    return mask


def remember(entry: Path, mask: Mask) -> None:
    """`mask` is on the image's whole grid."""
    with suppress(OSError, SaveError):
        entry.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with replacing(entry) as draft:
            draft.write_bytes(mask.packed())
        by_use = sorted(entry.parent.iterdir(), key=lambda path: -path.stat().st_mtime)
        for path in by_use[_MOST_ENTRIES:]:
            path.unlink()
