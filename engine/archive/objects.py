"""DICOM objects on their way in or out, and whether they are whole."""

import struct
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from pydicom import Dataset, dcmread, uid
from pydicom.dataelem import RawDataElement
from pydicom.errors import BytesLengthException, InvalidDicomError

from lesionlens.engine.archive.errors import ObjectError
from lesionlens.engine.archive.replies import tags_of

_DAMAGE = (
    InvalidDicomError, BytesLengthException, EOFError, ValueError, TypeError, KeyError,
    AttributeError, NotImplementedError, RecursionError, struct.error, zlib.error,
)  # fmt: skip
_DAMAGED = "It is damaged or cut short."
_UNDEFINED_LENGTH = 0xFFFF_FFFF
_SAMPLES = ("PixelData", "FloatPixelData", "DoubleFloatPixelData", "SpectroscopyData")
_SYNTAXES: dict[object, uid.UID] = {
    (True, True): uid.ImplicitVRLittleEndian,
    (False, True): uid.ExplicitVRLittleEndian,
    (False, False): uid.ExplicitVRBigEndian,
}


class Kind(NamedTuple):
    """What an association must agree on before an object can be sent."""

    sop_class: uid.UID
    transfer_syntax: uid.UID


@contextmanager
def parsing() -> Iterator[None]:
    """Damage is an `ObjectError`. pydicom's remarks are dropped, since they quote the header."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except OSError as error:
        if type(error) is OSError and not error.errno:  # pydicom's, for a sequence without end
            raise ObjectError(_DAMAGED) from error
        raise
    except _DAMAGE as error:
        raise ObjectError(_DAMAGED) from error


def check_whole(dataset: Dataset) -> None:
    """pydicom reads what there is of a truncated object, and says nothing."""
    raw = (each for each in dataset.values() if isinstance(each, RawDataElement))
    is_cut = any(len(each.value or b"") < each.length < _UNDEFINED_LENGTH for each in raw)
    lacks_image = "Rows" in dataset and not any(keyword in dataset for keyword in _SAMPLES)
    tags = tags_of(dataset)
    if is_cut or lacks_image or not (tags.text("SOPInstanceUID") and tags.text("StudyInstanceUID")):
        raise ObjectError(_DAMAGED)


def is_dicom(path: Path) -> bool:
    """With a preamble, or as old programs write it: from its first group on."""
    with path.open("rb") as file:
        start = file.read(132)
    return start[128:] == b"DICM" or start[:2] in (b"\x02\0", b"\x08\0")


def read_object(path: Path) -> Dataset:
    with parsing():
        dataset = _read(path, stop_before_pixels=False)
        check_whole(dataset)
    return dataset


def read_kind(path: Path) -> Kind:
    with parsing():
        header = _read(path, stop_before_pixels=True)
        sop_class = header.get("SOPClassUID") or header.file_meta.MediaStorageSOPClassUID
        kind = Kind(sop_class, header.file_meta.TransferSyntaxUID)
        if not all(each.is_valid for each in kind):
            raise ObjectError(_DAMAGED)
    return kind


def _read(path: Path, *, stop_before_pixels: bool) -> Dataset:
    dataset = dcmread(path, force=True, stop_before_pixels=stop_before_pixels)
    if not dataset.file_meta.get("TransferSyntaxUID"):
        dataset.file_meta.TransferSyntaxUID = _SYNTAXES[dataset.original_encoding]
    dataset.preamble = dataset.preamble or bytes(128)
    return dataset
