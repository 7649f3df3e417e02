"""What a volume shows. The image type and the timing count for more than the description."""

import re

from lesionlens.engine.imaging.dicom.facts import SeriesFacts
from lesionlens.engine.imaging.dicom.slices import Slice
from lesionlens.engine.imaging.diffusion import adc_scale
from lesionlens.engine.imaging.naming import (
    CALCULATED_B_WORDS,
    OTHER_MAP_WORDS,
    b_in_description,
    says,
)
from lesionlens.engine.imaging.study import Content

_OTHER_MAPS = {
    "EADC", "EXP", "EXPONENTIAL", "EXP_ADC", "ADC_EXP", "FA", "COLFA", "RGB", "TENSOR",
    "DIFFUSION_ANISO", "ATTENUATION", "T1 MAP", "T2 MAP", "T1_MAP", "T2_MAP",
}  # fmt: skip
_PICTURES = {"SCREEN SAVE", "MIP", "PROJECTION IMAGE", "CSA MIP", "MAXIMUM"}
_MATERIAL_UNITS = re.compile(r"Z_?EFF|^EDW?$|PCT|%|MGML|G/(ML|CM)")
"""The RescaleType of a dual-energy CT map, whose values are no Hounsfield units."""
_NOT_MAGNITUDE = {"P", "PHASE", "PHASE MAP", "IMAGINARY"}
_TRACES = {"TRACEW", "TRACE", "ISOTROPIC", "DIFFUSION_ISO", "CALC_BVALUE"}
_DIFFUSION_WORDS = r"diff(usion)?|[cs]?dwi\d*|dw|dti\d*|trace\w*|resolve|calc ?bval\w*|b ?\d{3,4}"
_ADC_WORDS = r"d?adc\d*|adc ?map|appa?rent\w* diff\w*|diff\w* app?arent\w*|mm[2²] s(ec)?"
"""The last is its unit, which GE adds to the name in any language."""
_LOCALIZER_WORDS = r"loc|locali[sz]er|scout|survey|surview|topogram|(3|three) ?pl(ane)?"


def map_name(piece: Slice) -> str:
    """ "ADC", "FA" or the like for a slice of a calculated map, else empty."""
    kinds = set(piece.image_type[2:])
    if other := kinds & _OTHER_MAPS:
        return min(other)
    return "ADC" if "ADC" in kinds or adc_scale(piece.unit) else ""


def is_localizer(piece: Slice) -> bool:
    return "LOCALIZER" in piece.image_type


def is_diffusion(facts: SeriesFacts, slices: list[Slice]) -> bool:
    """Whether the b-values of a series mean anything."""
    if facts.modality != "MR":
        return False
    if any({"DIFFUSION", *_TRACES}.intersection(kind) for kind in {s.image_type for s in slices}):
        return True
    b_values = {piece.b_value for piece in slices}
    is_named = says(facts.description, _DIFFUSION_WORDS)
    other_sequence = facts.sequence and "EP" not in facts.sequence and not _is_derived(slices[0])
    if not any(b_values):
        return is_named and not other_sequence
    # In GE's other sequences, the element that holds the b-value holds other numbers.
    is_ge = facts.manufacturer.upper().startswith("GE ")
    return is_named or len(b_values) > 1 or not (is_ge and other_sequence)


def content_of(facts: SeriesFacts, piece: Slice, *, diffusion: bool, several_b: bool) -> Content:
    assert piece.frame.encoding
    if is_localizer(piece) or says(facts.description, _LOCALIZER_WORDS):
        return Content.LOCALIZER
    if piece.frame.encoding.is_colour or not piece.orientation or _PICTURES & {*piece.image_type}:
        return Content.OTHER
    if facts.modality == "CT":
        return Content.OTHER if _MATERIAL_UNITS.search(piece.unit.upper()) else Content.CT
    if facts.modality != "MR":
        return Content.PET if facts.modality == "PT" else Content.OTHER
    name = map_name(piece)
    if name == "ADC" and not several_b and says(facts.description, OTHER_MAP_WORDS):
        return Content.OTHER
    if not several_b and _may_be_a_map(piece):
        name = _map_in(facts.description) or name
    if name:
        return Content.ADC if name == "ADC" else Content.OTHER
    if _NOT_MAGNITUDE & {*piece.image_type[2:]}:
        return Content.OTHER
    return Content.DWI if diffusion else Content.T2 if _is_t2(facts, piece) else Content.OTHER


def is_made_from_others(facts: SeriesFacts, piece: Slice, content: Content) -> bool:
    """A trace image is derived too, but counts as acquired."""
    if content != Content.DWI:
        return _is_derived(piece)
    calculated = r"\w*calc\w*|comp(uted)?|syn(th\w*)?|[cs]dwi"
    return "CALC_BVALUE" in piece.image_type or says(facts.description, calculated)


def is_processed(facts: SeriesFacts, piece: Slice) -> bool:
    """Whether a diffusion series of one b-value may as well be a map with an unknown name."""
    is_explained = is_made_from_others(facts, piece, Content.DWI) or b_in_description(
        facts.description
    )
    return _is_derived(piece) and not _TRACES & {*piece.image_type} and not is_explained


def omits_zero_b(facts: SeriesFacts) -> bool:
    return says(facts.manufacturer, r"toshiba\w*|canon\w*")


def _is_derived(piece: Slice) -> bool:
    return piece.image_type[:1] != ("ORIGINAL",)


def _may_be_a_map(piece: Slice) -> bool:
    """Whether the image type leaves it to the description to say what the image is."""
    if _is_derived(piece):
        return not _TRACES & {*piece.image_type}
    return not piece.b_value and {*piece.image_type[2:]} <= {"OTHER", "NONE"}


def _map_in(description: str) -> str:
    if says(description, OTHER_MAP_WORDS):
        return "other"
    is_adc = says(description, _ADC_WORDS)
    return "ADC" if is_adc and not says(description, CALCULATED_B_WORDS) else ""


def _is_t2(facts: SeriesFacts, piece: Slice) -> bool:
    if "EP" in facts.sequence or says(facts.description, r"flair|t2 ?(map\w*|star)|dark fluid"):
        return False
    is_named = says(facts.description, r"\w?t2\w*")
    if (facts.inversion_ms or 0) > 1500 or (says(facts.description, r"t1\w*") and not is_named):
        return False
    if piece.echo_ms and facts.repetition_ms:
        return piece.echo_ms >= 60 and facts.repetition_ms >= 500
    return "T2" in piece.image_type or is_named
