"""What reading needs from private elements, said again in standard ones."""

from datetime import datetime, timedelta

from pydicom import Dataset
from pydicom.valuerep import format_number_as_ds

from lesionlens.engine.deidentification.stand_ins import StandIns
from lesionlens.engine.imaging.dicom.slices import Slice
from lesionlens.engine.imaging.pet.header import EPOCH
from lesionlens.engine.imaging.study import Content, Series


def restate(header: Dataset, series: Series, slices: list[Slice], stand_ins: StandIns) -> None:
    """`slices` are those of the header's file. An enhanced image has standard elements already."""
    is_classic = "PerFrameFunctionalGroupsSequence" not in header
    if is_classic and any(stack.content == Content.DWI for stack in series.stacks):
        _diffusion(header, slices[0])
    if slices[0].signal_scale:
        _signal_scale(header, slices[0].signal_scale * slices[0].frame.slope)
    if series.pet and series.pet.vendor_start_s is not None:
        start = EPOCH + timedelta(seconds=series.pet.vendor_start_s)
        moved = datetime.combine(stand_ins.day(start.date()), start.time())
        header.DecayCorrectionDateTime = f"{moved:%Y%m%d%H%M%S.%f}"
    if is_classic and series.pet and series.pet.units == "CNTS":
        _calibrated_counts(header, series, slices[0])


def _diffusion(header: Dataset, piece: Slice) -> None:
    for keyword in ("DiffusionBValue", "DiffusionGradientOrientation"):
        header.pop(keyword, None)
    if piece.b_value is not None:
        header.DiffusionBValue = piece.b_value
    if piece.gradient:
        header.DiffusionGradientOrientation = list(piece.gradient)


def _signal_scale(header: Dataset, per_stored_value: float) -> None:
    """Philips scales each series anew. This gives the values that compare across them."""
    unit, mapping = Dataset(), Dataset()
    unit.CodeValue, unit.CodingSchemeDesignator, unit.CodeMeaning = "1", "UCUM", "no units"
    mapping.MeasurementUnitsCodeSequence = [unit]
    mapping.LUTLabel, mapping.LUTExplanation = "SIGNAL", "Signal, comparable across series"
    mapping.RealWorldValueSlope, mapping.RealWorldValueIntercept = per_stored_value, 0.0
    mapping.add_new("RealWorldValueFirstValueMapped", "US", 0)
    mapping.add_new("RealWorldValueLastValueMapped", "US", 2**16 - 1)
    others = header.get("RealWorldValueMappingSequence", [])
    header.RealWorldValueMappingSequence = [*others, mapping]


def _calibrated_counts(header: Dataset, series: Series, piece: Slice) -> None:
    """Philips gives counts, with a private factor to SUV or to activity. It goes into the slope."""
    frames = [frame for stack in series.stacks for frame in stack.frames]
    for place, units in enumerate(("GML", "BQML")):
        if all(frame.philips_factors[place] for frame in frames):
            factor = piece.frame.philips_factors[place]
            header.RescaleSlope = format_number_as_ds(piece.frame.slope * factor)
            header.RescaleIntercept = format_number_as_ds(piece.frame.intercept * factor)
            header.Units = units
            if units == "GML":
                header.SUVType = "BW"
            return
