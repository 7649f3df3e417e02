"""Decoding one frame, straight from where the scan found its pixels."""

import os
from typing import Any, BinaryIO

import imagecodecs
import numpy as np
from numpy.typing import NDArray
from pydicom import dcmread, uid
from pydicom.encaps import encapsulate, get_frame
from pydicom.pixels import apply_color_lut, get_decoder, pixel_array

from lesionlens.engine.imaging.dicom.codestreams import is_sound, plugin_for
from lesionlens.engine.imaging.study import Encoding, Frame, stamp_of

DAMAGED = "its image is damaged and cannot be decoded"
_LUMINANCE = np.array([0.299, 0.587, 0.114], dtype=np.float32)


class UndecodableError(Exception):
    """A frame's pixels cannot be had. The message says why."""


def decode(frame: Frame) -> NDArray[Any]:
    """(row, column): the stored values. Colour becomes its luminance."""
    assert frame.encoding
    try:
        with frame.path.open("rb") as file:
            if stamp_of(os.fstat(file.fileno())) != frame.stamp:
                raise UndecodableError("it has changed since the study was opened")
            values = _values(file, frame, frame.encoding)
            if frame.encoding.photometric_interpretation == "PALETTE COLOR":
                file.seek(0)
                values = apply_color_lut(values, dcmread(file, stop_before_pixels=True, force=True))
    except UndecodableError:
        raise
    except OSError as error:
        raise UndecodableError((error.strerror or DAMAGED).lower()) from error
    except Exception as error:  # each decoder fails in its own way
        raise UndecodableError(DAMAGED) from error
    return values[..., :3] @ _LUMINANCE if values.ndim == 3 else values


def _values(file: BinaryIO, frame: Frame, encoding: Encoding) -> NDArray[Any]:
    syntax = uid.UID(encoding.transfer_syntax_uid)
    if syntax.is_deflated:
        return pixel_array(dcmread(file), index=frame.number)
    decoder = get_decoder(syntax)
    options: dict[str, Any] = encoding._asdict() | {"transfer_syntax_uid": syntax}
    file.seek(frame.offset)
    if not syntax.is_compressed:
        options["pixel_vr"] = "OW"
        return decoder.as_array(file, index=frame.number, **options)[0]
    if frame.length:
        packed = file.read(frame.length)
    else:
        packed = get_frame(file, frame.number, number_of_frames=encoding.number_of_frames)
    if not is_sound(packed, encoding):
        raise UndecodableError(DAMAGED)
    if syntax == uid.JPEGExtended12Bit and encoding.bits_stored > 8:
        return _twelve_bit_jpeg(packed, encoding)
    options["number_of_frames"] = 1
    source = encapsulate([packed], has_bot=False)
    return decoder.as_array(source, index=0, decoding_plugin=plugin_for(encoding), **options)[0]


def _twelve_bit_jpeg(packed: bytes, encoding: Encoding) -> NDArray[Any]:
    """pydicom's only decoder for it is under the GPL."""
    values: NDArray[Any] = imagecodecs.jpeg8_decode(packed)
    unused = 16 - encoding.bits_stored
    return (
        (values.astype(np.int16) << unused) >> unused if encoding.pixel_representation else values
    )
