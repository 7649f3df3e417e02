"""Work that survives a kill. Each file is named by a hash of all that went into it."""

import hashlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import numpy as np
import safetensors.torch
from torch import Tensor

from lesionlens.engine.writing import replacing

Tensors: TypeAlias = Mapping[str, Tensor]

_SUFFIX = ".checkpoint"
# Raise it when a change makes training give other weights, so that no old work is resumed.
_VERSION = 1


def fingerprint(*parts: object) -> str:
    """A hash of arrays, tensors, mappings of them, and values with a faithful `repr`."""
    digest = hashlib.sha256(str(_VERSION).encode())
    for part in parts:
        if isinstance(part, Mapping):
            entries = (each for key in sorted(part) for each in (key, part[key]))
            digest.update(fingerprint(*entries).encode())
        elif isinstance(part, Tensor | np.ndarray):
            array = part.detach().cpu().numpy() if isinstance(part, Tensor) else part
            digest.update(f"{array.shape}{array.dtype}".encode() + array.tobytes())
        else:
            digest.update(f"{part!r};".encode())
    return digest.hexdigest()[:24]


def as_bundled(weights: Tensors) -> dict[str, Tensor]:
    """Rounded as a model folder stores them, so that validation scores what users will run."""
    return {name: (part.half() if part.ndim > 1 else part).cpu() for name, part in weights.items()}


@dataclass(frozen=True)
class Checkpoints:
    folder: Path

    def read(self, key: str) -> dict[str, Tensor] | None:
        """None if it is absent or damaged: either way the work is done again."""
        try:
            return safetensors.torch.load(self._path(key).read_bytes())
        except (OSError, safetensors.SafetensorError):
            return None

    def write(self, key: str, tensors: Tensors) -> None:
        packed = {name: part.detach().cpu().contiguous() for name, part in tensors.items()}
        with replacing(self._path(key)) as draft:
            draft.write_bytes(safetensors.torch.save(packed))

    def clear(self) -> None:
        """Delete the checkpoints, and their folder if it holds nothing else."""
        with suppress(OSError):
            for path in self.folder.glob(f"*{_SUFFIX}"):
                path.unlink()
            self.folder.rmdir()

    def _path(self, key: str) -> Path:
        return self.folder / f"{key}{_SUFFIX}"
