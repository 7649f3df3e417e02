"""What each frame of a classic or enhanced image says about itself."""

import math
import re
from dataclasses import dataclass
from typing import Literal

from lesionlens.engine.imaging.dicom.files import DicomFile, UnusableFileError
from lesionlens.engine.imaging.dicom.tags import Tags
from lesionlens.engine.imaging.diffusion import adc_scale
from lesionlens.engine.imaging.limits import MAX_FILES
from lesionlens.engine.imaging.study import Encoding, Frame

_GROUPS = (
    "UnassignedSharedConvertedAttributesSequence", "UnassignedPerFrameConvertedAttributesSequence",
    "PixelMeasuresSequence", "PlanePositionSequence", "PlaneOrientationSequence",
    "FrameContentSequence", "PixelValueTransformationSequence", "FrameAnatomySequence",
    "MRImageFrameTypeSequence", "CTImageFrameTypeSequence", "PETFrameTypeSequence",
    "MREchoSequence", "MRTimingAndRelatedParametersSequence", "MRDiffusionSequence",
    "PETReconstructionSequence",
)  # fmt: skip
_B_IN_SEQUENCE_NAME = re.compile(r"_b(\d+)(?![\d_])")  # *ep_b800t, but not the range *ep_b50_800
_HIGHEST_REAL_B = 50_000


@dataclass(frozen=True, slots=True)
class Slice:
    frame: Frame
    instance_number: int
    shape: tuple[int, int]
    spacing_mm: tuple[float, ...]
    """Between rows, then between columns. Empty if the header has none."""
    orientation: tuple[float, ...]
    """ImageOrientationPatient. Empty if the slice has no place in the patient."""
    thickness_mm: float | None
    image_type: tuple[str, ...]
    unit: str
    scaled_by: Literal["real-world mapping", "rescale", ""]
    b_value: float | None
    gradient: tuple[float, ...]
    echo_ms: float | None
    time_point: int | None
    acquisition: int | None
    trigger_ms: float | None
    signal_scale: float | None


def frame_tags(file: DicomFile) -> list[Tags]:
    """Each frame's view of the header, with the functional groups laid flat over it."""
    assert file.encoding
    count = file.encoding.number_of_frames
    shared = _flattened(file.tags, file.tags.item("SharedFunctionalGroupsSequence"))
    groups = file.tags.items("PerFrameFunctionalGroupsSequence")
    if count > MAX_FILES:
        raise UnusableFileError(f"It holds {count:,} frames; the limit is {MAX_FILES:,}.")
    if groups and len(groups) != count:
        raise UnusableFileError(f"It holds {count} frames but describes {len(groups)}.")
    return [_flattened(shared, group) for group in groups] or [shared] * count


def read_slices(file: DicomFile, frames: list[Tags]) -> list[Slice]:
    one_place_for_all = len(frames) > 1 and frames[0] is frames[1]
    return [_slice(file, tags, n, placed=not one_place_for_all) for n, tags in enumerate(frames)]


def _flattened(base: Tags, group: Tags) -> Tags:
    return base.overlaid(group, *map(group.item, _GROUPS)) if group else base


def _slice(file: DicomFile, tags: Tags, number: int, *, placed: bool) -> Slice:
    assert file.encoding
    position = tags.numbers("ImagePositionPatient")
    orientation = tags.numbers("ImageOrientationPatient")
    spacing = tags.numbers("PixelSpacing") or tags.numbers("ImagerPixelSpacing")
    if len(spacing) != 2 or min(spacing) <= 0:
        spacing = ()
    if not (placed and spacing and len(position) == 3 and _is_orthonormal(orientation)):
        position, orientation = (0.0, 0.0, 0.0), ()
    slope, intercept, unit, scaled_by = _scaling(tags)
    modality = tags.text("Modality")
    frame = Frame(
        file.path,
        number,
        (position[0], position[1], position[2]),
        slope,
        intercept,
        file.encoding,
        *(file.fragments[number] if file.fragments else (file.offset, 0)),
        file.stamp,
        tags.text("SOPInstanceUID"),
        number + 1 if file.encoding.number_of_frames > 1 else tags.integer("InstanceNumber"),
        tags.moment_s("FrameAcquisitionDateTime")
        or tags.dated_s("Acquisition")
        or tags.moment_s("AcquisitionDateTime"),
        padding=_padding(tags, file.encoding),
    )
    scale_slope = _scale_slope(tags) if modality == "MR" else None
    b_value = _b_value(tags) if modality == "MR" else None
    return Slice(
        _with_pet_timing(frame, tags) if modality == "PT" else frame,
        tags.integer("InstanceNumber") or 0,
        (file.encoding.rows, file.encoding.columns),
        spacing,
        orientation,
        abs(tags.number("SpacingBetweenSlices") or 0) or tags.positive("SliceThickness"),
        _image_type(tags),
        unit,
        scaled_by,
        b_value,
        _gradient(tags) if b_value else (),
        tags.number("EffectiveEchoTime") or tags.number("EchoTime"),
        tags.integer("TemporalPositionIndex") or tags.integer("TemporalPositionIdentifier"),
        tags.integer("AcquisitionNumber"),
        tags.number("TriggerTime"),
        scale_slope and 1 / (scale_slope * slope),
    )


def _scale_slope(tags: Tags) -> float | None:
    """Philips' own, or what a de-identified copy states in its place."""
    mappings = tags.items("RealWorldValueMappingSequence")
    slopes = (m.positive("RealWorldValueSlope") for m in mappings if m.text("LUTLabel") == "SIGNAL")
    return tags.positive("PhilipsScaleSlope") or next((1 / each for each in slopes if each), None)


def _is_orthonormal(orientation: tuple[float, ...]) -> bool:
    if len(orientation) != 6:
        return False
    a, b, c, x, y, z = orientation
    errors = (a * a + b * b + c * c - 1, x * x + y * y + z * z - 1, a * x + b * y + c * z)
    return max(map(abs, errors)) < 0.02


def _scaling(tags: Tags) -> tuple[float, float, str, Literal["real-world mapping", "rescale", ""]]:
    """Slope, intercept, unit, and where they come from."""
    for mapping in tags.items("RealWorldValueMappingSequence"):
        code = mapping.item("MeasurementUnitsCodeSequence")
        slope = mapping.number("RealWorldValueSlope")
        for unit in (code.text("CodeValue"), code.text("CodeMeaning")):
            if slope and (adc_scale(unit) or (unit and _is_pet_without_units(tags))):
                intercept = mapping.number("RealWorldValueIntercept") or 0.0
                return slope, intercept, unit, "real-world mapping"
    slope, intercept = tags.number("RescaleSlope") or 1.0, tags.number("RescaleIntercept") or 0.0
    unit = tags.text("RescaleType")
    return slope, intercept, unit, "rescale" if slope != 1 or adc_scale(unit) else ""


def _padding(tags: Tags, encoding: Encoding) -> tuple[int, int] | None:
    value = tags.integer("PixelPaddingValue")
    if value is None:
        return None
    limit = tags.integer("PixelPaddingRangeLimit")
    # Files often give these as signed for unsigned pixels, and the other way round.
    shift = 2**15 * encoding.pixel_representation
    low, high = sorted(
        (end + shift) % 2**16 - shift for end in (value, value if limit is None else limit)
    )
    return low, high


def _is_pet_without_units(tags: Tags) -> bool:
    return tags.text("Modality") == "PT" and not tags.text("Units")


def _with_pet_timing(frame: Frame, tags: Tags) -> Frame:
    duration_ms = tags.positive("ActualFrameDuration") or tags.positive("FrameAcquisitionDuration")
    reference_ms = tags.number("FrameReferenceTime")
    return frame._replace(
        duration_s=None if duration_ms is None else duration_ms / 1000,
        reference_s=None if reference_ms is None else reference_ms / 1000,
        philips_factors=(
            tags.positive("PhilipsSuvFactor") or 0.0,
            tags.positive("PhilipsActivityFactor") or 0.0,
        ),
    )


def _image_type(tags: Tags) -> tuple[str, ...]:
    """Enhanced MR tells a phase image from its magnitude image in an element of its own."""
    words = tags.words("FrameType") or tags.words("ImageType")
    component = tags.words("ComplexImageComponent")
    return words if component in (("MAGNITUDE",), ("MIXED",)) else words + component


def _b_value(tags: Tags) -> float | None:
    """In s/mm². GE adds 10⁹ to some; GE and Philips write 0 on images that have no diffusion."""
    b = tags.number("DiffusionBValue")
    if b is None:
        b = tags.number("SiemensBValue")
    if b is None and (named := _B_IN_SEQUENCE_NAME.search(tags.text("SequenceName"))):
        b = float(named[1])
    if b is None and (ge := tags.number("GeBValue")) is not None:
        b = ge % 10**9
    if b is None:
        b = tags.number("PhilipsBValue")
    if b is None:
        b = tags.number("UihBValue")
    return b if b is not None and 0 <= b <= _HIGHEST_REAL_B else None


def _gradient(tags: Tags) -> tuple[float, ...]:
    """The direction of diffusion weighting; empty for a trace image."""
    keyword = "DiffusionGradientOrientation"
    direction = (
        tags.item("DiffusionGradientDirectionSequence").numbers(keyword)
        or tags.numbers(keyword)
        or tags.numbers("SiemensGradient")
        or [tags.number(f"GeGradient{axis}") or 0 for axis in "XYZ"]
    )
    is_direction = 0.01 < math.hypot(*direction) < 1.5  # GE keeps other numbers there too
    return tuple(round(part, 2) for part in direction) if is_direction else ()
