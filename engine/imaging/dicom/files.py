"""Opening one DICOM file as far as its pixels, and telling whether those are all there."""

import io
import os
import struct
import zlib
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO

from pydicom import uid

from lesionlens.engine.errors import LimitError
from lesionlens.engine.imaging.dicom.codestreams import START_BYTES, begins_well, missing_decoder
from lesionlens.engine.imaging.dicom.elements import Elements, states_vr, walk
from lesionlens.engine.imaging.dicom.tags import Tags
from lesionlens.engine.imaging.limits import MAX_VOXELS, check_voxels
from lesionlens.engine.imaging.study import Encoding, stamp_of

_PIXELS = {0x0010: "PixelData", 0x0008: "FloatPixelData", 0x0009: "DoubleFloatPixelData"}
_END_OF_META = 0x0003_0000
_END_OF_PATIENT = 0x0010_1011
_START_OF_CONTOURS = 0x3006_0010
"""What comes before it tells an image from a mask or a report, whose long parts come after."""
_START_OF_PIXELS = 0x7FE0_0008
_FIRST_READ_BYTES = 2**17
_FRAGMENT = struct.Struct("<HHI")
_CUT_SHORT = "It is cut short: the end of its image is missing."
DAMAGED_HEADER = "Its DICOM header is damaged or cut short."
HEADER_ERRORS = (struct.error, ValueError, RecursionError, zlib.error)


class UnusableFileError(Exception):
    """A file is left out of a scan. The message says why."""


@dataclass(frozen=True)
class DicomFile:
    path: Path
    tags: Tags
    size: int
    stamp: int
    encoding: Encoding | None = None
    """None for a mask, and for a file with a `problem`."""
    offset: int = 0
    """Where its pixels begin, in bytes."""
    fragments: tuple[tuple[int, int], ...] = ()
    """The offset and length of each compressed frame, if each is in one piece."""
    problem: str = ""

    @property
    def is_image(self) -> bool:
        """Whether it is meant to be one. Philips files raw data under the UID of a series."""
        return self.tags.integer("Rows") is not None or _kind_unless_image(self.tags) == ""

    @property
    def mask_format(self) -> str:
        modality = self.tags.text("Modality")
        return modality if modality in ("SEG", "RTSTRUCT") else ""


def read_file(path: Path) -> DicomFile:
    try:
        with path.open("rb", buffering=0) as file:
            return _read(path, file)
    except OSError as error:
        raise UnusableFileError(f"It cannot be read: {error.strerror}.") from error
    except HEADER_ERRORS as error:
        raise UnusableFileError(DAMAGED_HEADER) from error


def read_patient_tags(path: Path) -> Tags:
    """A header as far as the patient, which is quicker than all of it."""
    with path.open("rb", buffering=0) as file:
        header = _Header(file, os.fstat(file.fileno()).st_size)
        header.read(_END_OF_PATIENT)
        return header.tags


class _Header:
    """Reads a file's elements in order, and little more of the file than those."""

    def __init__(self, file: BinaryIO, size: int) -> None:
        self.file, self.size = file, size
        self.data = file.read(_FIRST_READ_BYTES)
        self.at = 132 if self.data[128:132] == b"DICM" else 0
        if not self.at and self.data[:2] not in (b"\x02\0", b"\x08\0"):
            raise UnusableFileError("It is not DICOM, NIfTI or NRRD." if size else "It is empty.")
        self._elements: Elements = {}
        self.explicit, self.order = True, "<"
        self.read(_END_OF_META)
        self.syntax = Tags(self._elements).text("TransferSyntaxUID")
        if self.syntax == uid.DeflatedExplicitVRLittleEndian:
            file.seek(self.at)
            self.data = zlib.decompressobj(-15).decompress(file.read(), 2 * MAX_VOXELS)
            self.file, self.size, self.at = io.BytesIO(self.data), len(self.data), 0
        self.explicit = states_vr(self.data, self.at)
        self.order = ">" if self.syntax == uid.ExplicitVRBigEndian else "<"
        self.tags = Tags(self._elements, self.order)

    def read(self, until: int) -> None:
        """Go on to the first tag from `until` on."""
        while True:
            try:
                at = walk(
                    self.data, self.at, self.size, self._elements,
                    explicit=self.explicit, order=self.order, until=until,
                )  # fmt: skip
            except struct.error:
                if not self._read_more():
                    raise
                continue
            if at > self.size:
                raise ValueError("An element ends after the file does.")
            if at <= len(self.data) or not self._read_more():
                self.at = at
                return

    def _read_more(self) -> bool:
        more = self.file.read(7 * len(self.data)) if len(self.data) < self.size else b""
        self.data += more
        return bool(more)


def _read(path: Path, file: BinaryIO) -> DicomFile:
    status = os.fstat(file.fileno())
    header = _Header(file, status.st_size)
    found = DicomFile(path, header.tags, status.st_size, stamp_of(status))
    try:
        header.read(_START_OF_CONTOURS)
        if found.mask_format:
            return found
        if header.tags.numbers("Rows"):
            header.read(_START_OF_PIXELS)
        return _with_pixels(found, header)
    except (UnusableFileError, LimitError) as error:
        return replace(found, problem=str(error))
    except HEADER_ERRORS:
        return replace(found, problem=DAMAGED_HEADER)


def _with_pixels(found: DicomFile, header: _Header) -> DicomFile:
    start = header.data[header.at : header.at + 4].ljust(4)
    group, number = struct.unpack(f"{header.order}HH", start)
    if group != 0x7FE0 or number not in _PIXELS:
        raise UnusableFileError(_why_no_image(header.tags))
    encoding = _encoding(header, _PIXELS[number])
    _check_supported(encoding, header.tags)
    offset = header.at + (12 if header.explicit else 8)
    fragments: tuple[tuple[int, int], ...] = ()
    if encoding.transfer_syntax_uid in uid.UncompressedTransferSyntaxes:
        samples = encoding.rows * encoding.columns * encoding.number_of_frames
        samples *= 2 if "422" in encoding.photometric_interpretation else encoding.samples_per_pixel
        header.file.seek(offset - 4)
        (length,) = struct.unpack(f"{header.order}I", header.file.read(4))
        if length == 0xFFFF_FFFF:
            raise UnusableFileError("Its image is compressed, but its header does not say how.")
        if samples * encoding.bits_allocated // 8 > min(length, header.size - offset):
            raise UnusableFileError(_CUT_SHORT)
    else:
        fragments = _fragments(header, offset, encoding)
    return DicomFile(found.path, found.tags, found.size, found.stamp, encoding, offset, fragments)


def _kind_unless_image(tags: Tags) -> str:
    kind = tags.text("SOPClassUID") or tags.text("MediaStorageSOPClassUID")
    name = uid.UID(kind, validation_mode=0).name
    return "" if name == kind or "Image Storage" in name else name


def _why_no_image(tags: Tags) -> str:
    name = _kind_unless_image(tags)
    if name == uid.MediaStorageDirectoryStorage.name:
        return "It is the index of a disc. The images are found without it."
    if not name:
        return "It is cut short, or holds no image."
    return f"It holds no image: {name.removesuffix(' Storage')}."


def _encoding(header: _Header, pixel_keyword: str) -> Encoding:
    tags = header.tags
    bits = tags.integer("BitsAllocated") or 0
    return _shared(
        Encoding(
            header.syntax or str(uid.ImplicitVRLittleEndian),
            pixel_keyword,
            tags.integer("Rows") or 0,
            tags.integer("Columns") or 0,
            max(tags.integer("NumberOfFrames") or 1, 1),
            tags.integer("SamplesPerPixel") or 1,
            tags.integer("PlanarConfiguration") or 0,
            tags.text("PhotometricInterpretation") or "MONOCHROME2",
            bits,
            tags.integer("BitsStored") or bits,
            tags.integer("PixelRepresentation") or 0,
        )
    )


@lru_cache(64)
def _shared(encoding: Encoding) -> Encoding:
    """One object for all files that are alike, which keeps a large index small."""
    return encoding


def _check_supported(encoding: Encoding, tags: Tags) -> None:
    if min(encoding.rows, encoding.columns, encoding.bits_allocated) < 1:
        raise UnusableFileError("Its header does not give the size of its image.")
    check_voxels(encoding.rows * encoding.columns * encoding.number_of_frames, "It")
    if "MOSAIC" in tags.words("ImageType"):
        raise UnusableFileError(
            "It is a Siemens mosaic. Export the series as single slices or as enhanced DICOM."
        )
    if "VFRAME" in tags.words("ImageType"):
        raise UnusableFileError(
            "It is a United Imaging mosaic (VFRAME), with its slices tiled in one image. Export "
            "the series as single slices."
        )
    if tags.text("Modality") == "RTDOSE":
        raise UnusableFileError("It is a radiotherapy dose, which is not shown.")
    if name := missing_decoder(encoding.transfer_syntax_uid):
        raise UnusableFileError(f"Its compression cannot be decoded: {name}.")


def _fragments(header: _Header, at: int, encoding: Encoding) -> tuple[tuple[int, int], ...]:
    """Steps from one piece of compressed pixel data to the next, to see that all are there."""
    pieces: list[tuple[int, int]] = []
    while at < header.size or len(pieces) < 2:
        header.file.seek(at)
        start = header.file.read(_FRAGMENT.size + START_BYTES)
        if len(start) < _FRAGMENT.size:
            raise UnusableFileError(_CUT_SHORT)
        group, number, length = _FRAGMENT.unpack_from(start)
        if (group, number) == (0xFFFE, 0xE0DD):
            break
        is_sound = len(pieces) != 1 or begins_well(start[8:], encoding.transfer_syntax_uid)
        if (group, number) != (0xFFFE, 0xE000) or not is_sound:
            raise UnusableFileError("Its compressed image is damaged.")
        pieces.append((at + 8, length))
        at += 8 + length
    frames = tuple(pieces[1:])  # the first is the table of offsets
    if at > header.size or len(frames) < encoding.number_of_frames:
        raise UnusableFileError(_CUT_SHORT)
    return frames if len(frames) == encoding.number_of_frames else ()
