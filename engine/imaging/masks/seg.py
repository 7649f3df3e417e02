"""DICOM Segmentation: binary, fractional and label map. Frames are placed by their positions."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset, uid
from pydicom.encaps import generate_frames
from pydicom.pixels.utils import iter_pixels

from lesionlens.engine.doubts import Code, Doubt
from lesionlens.engine.errors import InputError
from lesionlens.engine.imaging.geometry import Floats, Grid
from lesionlens.engine.imaging.limits import check_voxels
from lesionlens.engine.imaging.masks.planes import number_planes, slices_through
from lesionlens.engine.imaging.masks.region import Region, hex_colour, labelled_masks
from lesionlens.engine.imaging.volume import Mask
from lesionlens.engine.progress import Progress

_RLE_HEADER_BYTES = 64
_ANATOMY_CODES = ("123037004", "91723000", "T-D000A", "T-D0005")
"""SNOMED's "body structure" and "anatomical structure", in its present and its former codes."""


def read_seg(seg: Dataset, path: Path, images: Sequence[Grid], progress: Progress) -> list[Region]:
    """The segments that hold a voxel. `images` give the slice step if the file does not."""
    count = int(seg.get("NumberOfFrames") or 1)
    check_voxels(seg.Rows * seg.Columns, str(path))
    frames = seg.PerFrameFunctionalGroupsSequence
    if len(frames) != count:
        raise InputError(f"{path} is damaged: it places {len(frames)} of its {count} frames.")
    origins_mm, steps_mm = _placement(seg, path, images)

    # Only the used part of each frame is kept, so hundreds of frames take little memory.
    pieces: dict[int, list[Mask]] = defaultdict(list)
    for number, pixels in enumerate(_frames(seg, count)):
        progress("Reading the segmentation", number, count)
        grid = Grid.from_steps((1, *pixels.shape), origins_mm[number], steps_mm)
        for segment, piece in _pieces(seg, frames[number], pixels[None], grid):
            pieces[segment].append(piece)

    warnings: tuple[Doubt, ...] = ()
    if seg.SegmentationType == "FRACTIONAL":
        warnings = (Doubt(Code.MASK_FILE, "This is a fractional segmentation, cut at one half."),)
    described = {segment.SegmentNumber: segment for segment in seg.SegmentSequence}
    return [
        Region(
            name=str(described.get(number, Dataset()).get("SegmentLabel") or f"Segment {number}"),
            mask=_joined(pieces[number], path),
            colour=_colour(described.get(number, Dataset())),
            is_anatomy=_is_anatomy(described.get(number, Dataset())),
            warnings=warnings,
        )
        for number in sorted(pieces)
    ]


def _frames(seg: Dataset, count: int) -> Iterator[NDArray[np.integer]]:
    if seg.BitsAllocated == 1 and seg.file_meta.TransferSyntaxUID == uid.RLELossless:
        for packed_frame in generate_frames(seg.PixelData, number_of_frames=count):
            yield _run_length_bits(packed_frame, seg.Rows, seg.Columns)
        return
    if seg.BitsAllocated != 1 or seg.file_meta.TransferSyntaxUID.is_compressed:
        yield from iter_pixels(seg, raw=True)
        return
    # One-bit frames follow each other without padding, and pydicom 3.0 cannot iterate over
    # those that begin inside a byte.
    packed, size = np.frombuffer(seg.PixelData, dtype=np.uint8), seg.Rows * seg.Columns
    for start in range(0, count * size, size):
        bits = np.unpackbits(packed[start // 8 : (start + size + 7) // 8], bitorder="little")
        yield bits[start % 8 :][:size].reshape(seg.Rows, seg.Columns)


def _run_length_bits(frame: bytes, rows: int, columns: int) -> NDArray[np.uint8]:
    """pydicom 3.0 decodes no RLE of one bit. Writers give a pixel either a bit or a byte."""
    import imagecodecs

    segment = frame[_RLE_HEADER_BYTES:]
    try:
        values = np.frombuffer(imagecodecs.packbits_decode(segment), np.uint8)
    except imagecodecs.PackbitsError:  # the last byte only makes its length even
        values = np.frombuffer(imagecodecs.packbits_decode(segment[:-1]), np.uint8)
    if values.size < rows * columns:
        values = np.unpackbits(values, bitorder="little")
    return values[: rows * columns].reshape(rows, columns)


def _is_anatomy(segment: Dataset) -> bool:
    categories = segment.get("SegmentedPropertyCategoryCodeSequence") or ()
    return any(code.get("CodeValue") in _ANATOMY_CODES for code in categories)


def _group(seg: Dataset, frame: Dataset, keyword: str) -> Dataset:
    """A frame's functional group, which may be its own or shared."""
    shared = (seg.get("SharedFunctionalGroupsSequence") or [Dataset()])[0]
    group: Dataset = (frame.get(keyword) or shared.get(keyword) or [Dataset()])[0]
    return group


def _placement(seg: Dataset, path: Path, images: Sequence[Grid]) -> tuple[Floats, Floats]:
    """(frames, 3) first-voxel positions on evenly spaced planes, and the (3, 3) voxel steps."""
    frames = seg.PerFrameFunctionalGroupsSequence
    positions = [
        _group(seg, f, "PlanePositionSequence").get("ImagePositionPatient") for f in frames
    ]
    cosines = [
        _group(seg, f, "PlaneOrientationSequence").get("ImageOrientationPatient") for f in frames
    ]
    measures = _group(seg, frames[0], "PixelMeasuresSequence")
    if not (all(positions) and all(cosines) and measures.get("PixelSpacing")):
        raise InputError(f"{path} does not say where in the patient its frames lie.")
    if np.ptp(np.array(cosines, dtype=float), axis=0).max() > 1e-3:
        raise InputError(f"The frames of {path} are not parallel, so they make no volume.")
    along, down = np.array(cosines[0], dtype=float).reshape(2, 3)
    normal = np.cross(along, down)
    normal /= np.linalg.norm(normal)

    origins_mm = np.array(positions, dtype=float)
    heights_mm = origins_mm @ normal
    likely_mm = _likely_step_mm(measures, normal, slices_through(images, origins_mm))
    numbers, step_mm = number_planes(heights_mm, likely_mm)
    origins_mm += np.outer(heights_mm.min() + numbers * step_mm - heights_mm, normal)
    row_mm, column_mm = (float(value) for value in measures.PixelSpacing)
    return origins_mm, np.array([normal * step_mm, down * row_mm, along * column_mm])


def _likely_step_mm(measures: Dataset, normal: Floats, images: Grid | None) -> float:
    if stated := measures.get("SpacingBetweenSlices"):
        return abs(float(stated))
    # Slices may overlap or have gaps, so their thickness is the last resort.
    if images is not None and abs(normal @ images.axes[0]) > 0.999:
        return images.spacing_mm[0]
    return float(measures.get("SliceThickness") or 1.0)


def _pieces(
    seg: Dataset, frame: Dataset, pixels: NDArray[np.integer], grid: Grid
) -> Iterator[tuple[int, Mask]]:
    if seg.SegmentationType == "LABELMAP":
        padding = seg.get("PixelPaddingValue")
        yield from ((label, m) for label, m in labelled_masks(pixels, grid) if label != padding)
        return
    full = seg.get("MaximumFractionalValue") if seg.SegmentationType == "FRACTIONAL" else 1
    piece = Mask(pixels >= (full or 255) / 2, grid)
    if not piece.is_empty:
        identification = _group(seg, frame, "SegmentIdentificationSequence")
        yield int(identification.ReferencedSegmentNumber), piece.trimmed()


def _joined(pieces: list[Mask], path: Path) -> Mask:
    first = pieces[0].grid
    starts = np.rint(first.to_index([piece.grid.origin_mm for piece in pieces])).astype(int)
    stops = starts + [piece.grid.shape for piece in pieces]
    low = starts.min(axis=0)
    slices, rows, columns = map(slice, low.tolist(), stops.max(axis=0).tolist())
    grid = first.cropped((slices, rows, columns))
    check_voxels(int(np.prod(grid.shape, dtype=float)), str(path))
    data = np.zeros(grid.shape, dtype=bool)
    for piece, start, stop in zip(pieces, starts - low, stops - low, strict=True):
        data[tuple(map(slice, start, stop))] |= piece.data
    return Mask(data, grid)


def _colour(segment: Dataset) -> str | None:
    lab = segment.get("RecommendedDisplayCIELabValue")
    if not lab:
        return None
    from highdicom.color import CIELabColor  # only a coloured segment is worth its import

    return hex_colour(*CIELabColor.from_dicom_value(lab).to_rgb(clip=True))
