"""Which decoder takes a compressed frame, and whether the frame is safe to give to it.

The decoders are C libraries. A damaged frame header makes them crash or loop, which would cost
the whole program and not one file, so its markers are checked here first.
"""

import re
import struct
from functools import lru_cache

from pydicom import uid
from pydicom.pixels import get_decoder

from lesionlens.engine.imaging.dicom import jpeg_ls
from lesionlens.engine.imaging.study import Encoding

START_BYTES = 8
_START = re.compile(b"\xff\xd8|\xff\x4f|\0\0\0\x0cjP")
_PLUGINS = (
    dict.fromkeys(uid.JPEGLSTransferSyntaxes, "pyjpegls")  # twice as fast as GDCM
    | dict.fromkeys(uid.JPEG2000TransferSyntaxes, "pylibjpeg")
    | {uid.JPEGBaseline8Bit: "pillow"}
)
_FRAME_MARKERS = {0xC0, 0xC1, 0xC2, 0xC3, 0xF7}
_OTHER_MARKERS = {0xC4, 0xDA, 0xDB, 0xDD, 0xF8, 0xFE, *range(0xE0, 0xF0)}
_START_OF_SCAN = 0xDA


def plugin_for(encoding: Encoding) -> str:
    """The name of pydicom's decoding plugin, or nothing if it has only one."""
    syntax = uid.UID(encoding.transfer_syntax_uid)
    if syntax in uid.JPEGLSTransferSyntaxes and encoding.samples_per_pixel == 1:
        return jpeg_ls.PLUGIN
    return _PLUGINS.get(syntax, "")


def frees_the_lock(encoding: Encoding) -> bool:
    """Whether other threads run while such a frame is decoded."""
    syntax = encoding.transfer_syntax_uid
    return syntax in uid.UncompressedTransferSyntaxes or plugin_for(encoding) == jpeg_ls.PLUGIN


@lru_cache(16)
def missing_decoder(syntax: str) -> str:
    """The name of a compression that cannot be decoded; empty if it can."""
    known = uid.UID(syntax, validation_mode=0)
    try:
        return "" if get_decoder(known).is_available else known.name
    except NotImplementedError:
        return known.name


def begins_well(start: bytes, syntax: str) -> bool:
    """Whether the first `START_BYTES` of a frame are those of its compression."""
    return start[4:5] == b"\x40" if syntax == uid.RLELossless else bool(_START.match(start))


def is_sound(frame: bytes, encoding: Encoding) -> bool:
    """Whether a frame is whole, and of the size that the DICOM header gives."""
    syntax = encoding.transfer_syntax_uid
    if syntax == uid.RLELossless:
        return True  # its decoder is Python
    try:
        size = _j2k_size(frame) if syntax in uid.JPEG2000TransferSyntaxes else _jpeg_size(frame)
    except (struct.error, ValueError):
        return False
    return size == (encoding.rows, encoding.columns, encoding.samples_per_pixel)


def _jpeg_size(frame: bytes) -> tuple[int, int, int] | None:
    """Rows, columns and components from the segments of JPEG or JPEG-LS (ITU T.81, annex B)."""
    at, marker, size = 2, 0, None
    while marker != _START_OF_SCAN:
        while frame[at : at + 2] == b"\xff\xff":
            at += 1
        mark, marker, length = struct.unpack_from(">BBH", frame, at)
        if mark != 0xFF or length < 2 or marker not in _FRAME_MARKERS | _OTHER_MARKERS:
            return None
        if marker in _FRAME_MARKERS:
            bits, rows, columns, components = struct.unpack_from(">BHHB", frame, at + 4)
            size = (rows, columns, components) if 2 <= bits <= 16 else None
        at += 2 + length
    return size if frame.rfind(b"\xff\xd9") > at else None


def _j2k_size(frame: bytes) -> tuple[int, int, int] | None:
    """The same from the SIZ segment of JPEG 2000 (ITU T.800, A.5.1)."""
    at = frame.index(b"\xff\x4f\xff\x51") + 8
    right, bottom, left, top, *_, components = struct.unpack_from(">8IH", frame, at)
    return bottom - top, right - left, components
