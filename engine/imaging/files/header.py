"""What every format's header comes down to, and the reading of the voxels behind one."""

from dataclasses import dataclass
from io import BufferedIOBase
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lesionlens.engine.imaging.geometry import Floats, Index

RAS_TO_LPS = np.array([-1.0, -1.0, 1.0])
_CHUNK_BYTES = 2**24
_DEFLATES_BY = 1033
"""No deflate stream unpacks to more than this many times its length."""


@dataclass(frozen=True, eq=False)
class Header:
    shape: Index
    volumes: int
    origin_mm: Floats
    steps_mm: Floats
    """(3, 3): the step in LPS to the next slice, row and column."""
    voxel_file: Path
    least_bytes: float
    """A shorter `voxel_file` cannot hold what the header declares."""
    is_placed: bool
    """Whether the file says how it lies in the patient."""
    remark: str = ""
    """What else is doubtful about its geometry."""
    description: str = ""


def spatial_shape(sizes: list[int]) -> Index:
    """From up to three sizes, the fastest first."""
    columns, rows, slices = (*sizes, 1, 1)[:3]
    return slices, rows, columns


def least_bytes(size_bytes: int, *, packed: bool) -> float:
    return size_bytes / _DEFLATES_BY if packed else size_bytes


def read_values(stream: BufferedIOBase, dtype: np.dtype[Any], count: int) -> NDArray[Any]:
    values = np.empty(count, dtype)
    raw = values.view(np.uint8)
    for start in range(0, raw.size, _CHUNK_BYTES):
        chunk = raw[start : start + _CHUNK_BYTES]
        if stream.readinto(chunk.data) < chunk.size:
            raise EOFError
    stream.read(1)  # at its end, gzip compares its checksum
    return values
