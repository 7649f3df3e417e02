"""A file's header as lines of text, with all that could tell who the patient is marked."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from lesionlens.engine.errors import InputError
from lesionlens.engine.imaging import format_point
from lesionlens.engine.imaging.study import Frame, Stack, stamp_of

if TYPE_CHECKING:
    from pydicom import DataElement, Dataset

MOST_LINES = 5_000
_MOST_CHARACTERS = 400
_MOST_DEPTH = 12
_PER_FRAME = 0x5200_9230
_PATIENT_GROUP = 0x0010
# What is known to be harmless is listed, since a name can turn up in any text or private tag.
_IMPERSONAL_VRS = {"AT", "CS", "DS", "FD", "FL", "IS", "SL", "SQ", "SS", "TM", "UL", "US"}
_IMPERSONAL_TEXTS = {
    "CodeMeaning", "CodeValue", "CodingSchemeDesignator", "ConvolutionKernel", "Manufacturer",
    "ManufacturerModelName", "Radiopharmaceutical", "ReceiveCoilName", "ReconstructionMethod",
    "RescaleType", "SOPClassUID", "SequenceName", "SeriesDescription", "SoftwareVersions",
    "TransferSyntaxUID",
}  # fmt: skip


@dataclass(frozen=True)
class Line:
    name: str
    value: str = ""
    tag: str = ""
    """Such as "(0018,9087)"."""
    keyword: str = ""
    personal: bool = False
    depth: int = 0
    """How many sequences and items it lies within."""


def header_lines(stack: Stack, frame: Frame) -> list[Line]:
    """Those of the file that holds a slice. Of a multi-frame file's slices, only that one's."""
    if frame.encoding is None:
        return _image_file_lines(stack, frame)
    import pydicom

    try:
        if stamp_of(frame.path.stat()) != frame.stamp:
            raise InputError("It has been replaced, perhaps by another patient's.")
        dataset = pydicom.dcmread(frame.path, stop_before_pixels=True, force=True)
        parts = (_lines(part, frame.number, 0) for part in (dataset, dataset.file_meta))
        lines = list(itertools.islice(itertools.chain(*parts), MOST_LINES))
    except Exception as error:  # a header that has changed makes the parser fail in many ways
        raise InputError("This slice’s file can no longer be read.") from error
    cut = [Line("…", f"Only the first {MOST_LINES:,} lines are shown")] * (len(lines) == MOST_LINES)
    return [Line("File", str(frame.path), personal=True), *lines, *cut]


def _lines(dataset: Dataset, frame: int, depth: int, *, personal: bool = False) -> Iterator[Line]:
    for tag in sorted(dataset.keys()):
        try:
            element = dataset[tag]
        except Exception:  # one damaged value should not cost the rest
            yield Line("Unreadable", tag=str(tag), depth=depth)
            continue
        harmless = element.VR in _IMPERSONAL_VRS or element.keyword in _IMPERSONAL_TEXTS
        hidden = personal or element.is_private or tag.group == _PATIENT_GROUP or not harmless
        yield Line(element.name, _text(element), str(tag), element.keyword, hidden, depth)
        if element.VR == "SQ" and depth < _MOST_DEPTH:
            for number, item in enumerate(element.value):
                if tag != _PER_FRAME or number == frame:
                    yield Line(f"Item {number + 1}", depth=depth + 1)
                    yield from _lines(item, frame, depth + 2, personal=hidden)


def _text(element: DataElement) -> str:
    value = element.value
    if element.VR == "SQ" or element.is_empty:
        return ""
    if isinstance(value, bytes):
        # Under implicit VR, a private text arrives as bytes.
        text = value.rstrip(b"\0 ").decode("latin-1")
        is_text = text and text.isascii() and text.isprintable()
        return text[:_MOST_CHARACTERS] if is_text else f"{len(value):,} bytes"
    if element.VR == "UI" and element.VM == 1 and value.name != value:
        return f"{value.name} ({value})"
    values = itertools.islice(value, _MOST_CHARACTERS) if element.VM > 1 else [value]
    return " ".join("\\".join(map(str, values))[:_MOST_CHARACTERS].split())


def _image_file_lines(stack: Stack, frame: Frame) -> list[Line]:
    grid = stack.grid
    return [
        Line("File", str(frame.path), personal=True),
        Line("Columns, rows, slices", " × ".join(map(str, grid.shape[::-1]))),
        Line("Voxel size", " × ".join(f"{mm:.4g}" for mm in grid.spacing_mm[::-1]) + " mm"),
        Line("First voxel (LPS)", format_point(grid.origin_mm)),
        *(
            Line(f"Direction to the next {name}", ", ".join(f"{part + 0:.4g}" for part in axis))
            for name, axis in zip(("slice", "row", "column"), grid.axes, strict=True)
        ),
    ]
