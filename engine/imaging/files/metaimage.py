"""MetaImage: an .mha file, or an .mhd header with its voxels beside it.

ITK reads these too, but not from every path that Windows allows.
"""

import io
import math
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lesionlens.engine.imaging.files.header import Header, least_bytes, read_values, spatial_shape

NAME = "MetaImage"
DAMAGE = ()
_LARGEST_HEADER_BYTES = 2**20
_SYNONYMS = {
    "Position": "Offset", "Origin": "Offset",
    "Rotation": "TransformMatrix", "Orientation": "TransformMatrix",
    "ElementByteOrderMSB": "BinaryDataByteOrderMSB",
}  # fmt: skip
_TYPES = {
    "CHAR": "i1", "UCHAR": "u1", "SHORT": "i2", "USHORT": "u2", "INT": "i4", "UINT": "u4",
    "LONG": "i4", "ULONG": "u4", "LONG_LONG": "i8", "ULONG_LONG": "u8", "FLOAT": "f4",
    "DOUBLE": "f8",
}  # fmt: skip


class _Fields:
    def __init__(self, path: Path) -> None:
        self._texts: dict[str, str] = {}
        with path.open("rb") as file:
            while "ElementDataFile" not in self._texts:
                key, is_field, text = file.readline(_LARGEST_HEADER_BYTES).decode().partition("=")
                if not is_field:
                    raise ValueError("The header ends before it says where the voxels are.")
                self._texts[_SYNONYMS.get(key.strip(), key.strip())] = text.strip()
            end = file.tell()
        name = self._texts["ElementDataFile"]
        is_local = name.upper() == "LOCAL"
        self.voxel_file = path if is_local else path.parent / name
        self.sizes = [int(size) for size in self.numbers("DimSize")]
        self.channels = int(self._texts.get("ElementNumberOfChannels", 1))
        order = ">" if self._says("BinaryDataByteOrderMSB") else "<"
        self.dtype = np.dtype(order + _TYPES[self._texts["ElementType"].removeprefix("MET_")])
        self.count = math.prod(self.sizes) * self.channels
        self.size_bytes = self.count * self.dtype.itemsize
        self.is_packed = self._says("CompressedData")
        self.start = int(self._texts.get("HeaderSize", 0)) or end * is_local
        if self.start < 0:  # which says that the voxels are the end of their file
            self.start = self.voxel_file.stat().st_size - self.size_bytes
        if self._texts.get("BinaryData", "true").lower() != "true":
            raise ValueError("Its voxels are text.")

    def numbers(self, key: str) -> list[float]:
        return [float(text) for text in self._texts.get(key, "").split()]

    def _says(self, key: str) -> bool:
        return self._texts.get(key, "").lower() in ("true", "1")


def read_header(path: Path) -> Header:
    fields = _Fields(path)
    count, known = len(fields.sizes), min(len(fields.sizes), 3)
    directions = fields.numbers("TransformMatrix")
    sizes_mm = fields.numbers("ElementSpacing") or fields.numbers("ElementSize") or [1.0] * count
    steps = np.reshape(directions or np.eye(count), (count, count)) * np.array(sizes_mm)[:, None]
    steps_mm, origin_mm = np.eye(3), np.zeros(3)
    steps_mm[:known, :known] = steps[:known, :known]
    origin_mm[:known] = fields.numbers("Offset")[:known] or 0
    return Header(
        spatial_shape(fields.sizes),
        math.prod(fields.sizes[3:]) * fields.channels,
        origin_mm,
        steps_mm[::-1],
        fields.voxel_file,
        least_bytes(fields.start + fields.size_bytes, packed=fields.is_packed),
        is_placed=bool(directions or fields.numbers("Offset")),
    )


def read_voxels(path: Path) -> NDArray[Any]:
    fields = _Fields(path)
    with fields.voxel_file.open("rb") as file:
        file.seek(fields.start)
        stream: io.BufferedIOBase = file
        if fields.is_packed:
            inflater = zlib.decompressobj(zlib.MAX_WBITS | 32)
            stream = io.BytesIO(inflater.decompress(file.read(), fields.size_bytes + 1))
            if not inflater.eof:
                raise EOFError
        return read_values(stream, fields.dtype, fields.count).reshape(-1, fields.channels).T
