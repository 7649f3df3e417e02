"""A decoding plugin for pydicom: grey JPEG-LS through imagecodecs.

pydicom's own uses the same library, CharLS, but holds Python's lock, so threads cannot share it.
"""

import imagecodecs
from pydicom import uid
from pydicom.pixels import get_decoder
from pydicom.pixels.decoders.base import DecodeRunner

PLUGIN = "lesionlens"


def is_available(_syntax: str) -> bool:
    return True


def decode_frame(packed: bytes, runner: DecodeRunner) -> bytearray:
    values = imagecodecs.jpegls_decode(packed)
    runner.set_option("bits_allocated", 8 * values.itemsize)
    return bytearray(values.data)


for _syntax in uid.JPEGLSTransferSyntaxes:
    get_decoder(_syntax).add_plugin(PLUGIN, (__name__, decode_frame.__name__))
