"""A DICOM header under the Basic Application Level Confidentiality Profile of PS3.15.

dicom-anonymizer applies the profile's table, here at every depth. What the table does not name
stays only if it describes the image, and is a number, a code or a word of imaging.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import date

from dicomanonymizer import anonymize_dataset, initialize_actions
from pydicom import DataElement, Dataset, config
from pydicom.datadict import DicomDictionary, tag_for_keyword
from pydicom.multival import MultiValue
from pydicom.tag import BaseTag

from lesionlens.engine.deidentification.stand_ins import StandIns
from lesionlens.engine.deidentification.vocabulary import imaging_words, is_type_word
from lesionlens.engine.imaging.study import PHANTOM_MAKER

_PROFILE = initialize_actions("dicomfields_2026c")
_IDS = {tag_for_keyword(each) for each in ("PatientID", "OtherPatientIDs", "AccessionNumber")}
_IMAGE_GROUPS = {0x0008, 0x0010, 0x0018, 0x0020, 0x0028, 0x0054, 0x2050, 0x5200}
_ELSEWHERE = re.compile(r"RealWorldValue.*|MeasurementUnitsCodeSequence")
_TIMES = re.compile(
    r"(Study|Series|Content|Acquisition|FrameAcquisition|FrameReference|DecayCorrection|"
    r"(Radiopharmaceutical|ContrastBolus)(Start|Stop))(Date|Time|DateTime)"
)
_CHARACTERISTICS = {"PatientSex", "PatientWeight", "PatientSize"}
_DESCRIPTORS = {"Manufacturer", "RescaleType", "Radiopharmaceutical", "ReconstructionMethod"}
_OPEN_LISTS = {"ImageType", "FrameType", "SequenceVariant", "ScanOptions"}
"""The standard lets their makers add any words."""
_CODE_SEQUENCES = {
    "MeasurementUnitsCodeSequence", "RadionuclideCodeSequence", "RadiopharmaceuticalCodeSequence",
    "AnatomicRegionSequence", "PatientOrientationCodeSequence",
    "PatientOrientationModifierCodeSequence", "PatientGantryRelationshipCodeSequence",
}  # fmt: skip
_SCHEMES = ("DCM", "SCT", "SRT", "SNM3", "99SDM", "UCUM")
_DROPPED = {"SpecificCharacterSet", "VOILUTSequence", "ModalityLUTSequence"}
_BINARY_NUMBERS = {"US", "SS", "UL", "SL", "FL", "FD", "AT"}
_NUMBERS = {"DS", "IS", *_BINARY_NUMBERS}
_TEXTS = {"AE", "AS", "LO", "LT", "PN", "SH", "ST", "UC", "UR", "UT"}
_DECIMAL = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_CODE_STRING = re.compile(r"(?!(?:\D*\d){4})[A-Z0-9_ ]{0,32}")
_CODE_VALUE = re.compile(r"[A-Z]{1,2}-[0-9A-Z]{5}|\d{6,9}")
_DATE = re.compile(r"(\d{4})[.-]?(\d\d)[.-]?(\d\d)(\d{0,6}(?:\.\d*)?(?:[-+]\d{4})?)")
_TIME = re.compile(r"\d\d(:?\d\d){0,2}(\.\d{0,6})?")
_ZONE = re.compile(r"[-+]\d{4}")


def names_in(source: Dataset) -> list[str]:
    """The ids and the people's names at the top of a header."""
    tags = source.keys()
    named = (tag for tag in tags if tag in _IDS or DicomDictionary.get(tag, " ")[0] == "PN")
    elements = (_read(source, tag) for tag in list(named))
    return [text for element in elements if element is not None for text in _texts(element)]


def cleaned(source: Dataset, stand_ins: StandIns, within: str = "") -> Dataset:
    """A new dataset. `within` is the keyword of the sequence that holds it."""
    kept, rules = Dataset(), {}
    for tag in source.keys():  # noqa: SIM118 (iterating would parse every element)
        if tag not in DicomDictionary:  # as no private, overlay or curve element is
            continue
        keyword, rule = DicomDictionary[tag][4], _PROFILE.get((tag.group, tag.element))
        if keyword in _DROPPED or not (tag.group in _IMAGE_GROUPS or _ELSEWHERE.fullmatch(keyword)):
            continue
        element = _read(source, tag)
        if element is None:
            continue
        value = _retained(element, keyword, stand_ins, within, in_profile=rule is not None)
        if value is None and rule and element.VR in {*_TEXTS, "CS"}:
            value, rules[tag.group, tag.element] = element.value, rule
        if value is not None:
            kept.add(DataElement(tag, element.VR, value, validation_mode=config.IGNORE))
    if str(kept.get("CodeValue", "")).isdecimal() and not kept.get("CodingSchemeDesignator"):
        kept.CodeValue = ""  # a hospital's own number
    anonymize_dataset(kept, delete_private_tags=False, base_rules_gen=lambda: rules)
    return kept


def _read(source: Dataset, tag: BaseTag) -> DataElement | None:
    """None if it is malformed, or is not of the kind that the standard gives it."""
    stated, raw = DicomDictionary[tag][0], source.get_item(tag)
    if stated in ("DS", "IS") and raw.VR not in _BINARY_NUMBERS and isinstance(raw.value, bytes):
        parts = [part.strip("\0 ") for part in raw.value.decode("latin-1").split("\\")]
        parts = [part.replace(",", ".") for part in parts]
        if not all(map(_DECIMAL.fullmatch, parts)):
            return None
        return DataElement(tag, stated, parts, validation_mode=config.IGNORE)
    with suppress(Exception):  # pydicom fails in many ways on a damaged value
        element = source[tag]
        alike = next((kind for kind in (_NUMBERS, _TEXTS) if stated[:2] in kind), {stated})
        return element if element.VR in alike else None
    return None


def _retained(
    element: DataElement, keyword: str, stand_ins: StandIns, within: str, *, in_profile: bool
) -> object:
    """Its value in the copy; None leaves it to the profile, or else out."""
    vr = element.VR
    if vr == "UI":
        return [stand_ins.uid(each) for each in _texts(element) if each]
    if _TIMES.fullmatch(keyword) and vr in ("DA", "DT", "TM"):
        return _moved(vr, "".join(_texts(element)[:1]), stand_ins)
    if keyword == "TimezoneOffsetFromUTC":
        return "".join(filter(_ZONE.fullmatch, _texts(element)))
    if in_profile and keyword not in _CHARACTERISTICS:
        return None
    if vr == "SQ":
        items = [cleaned(item, stand_ins, keyword) for item in element.value]
        return items if any(items) else None
    if vr in _NUMBERS:
        is_identifier = vr == "IS" and any(map(stand_ins.is_identifier, _texts(element)))
        return None if is_identifier else element.value
    if keyword in _OPEN_LISTS:
        return [_known_terms(text, stand_ins) for text in _texts(element)]
    clean = _text_cleaner(vr, keyword, within)
    if clean is None:
        return None
    if keyword == "Manufacturer" and element.value == PHANTOM_MAKER:
        return PHANTOM_MAKER
    return [clean(stand_ins.without_names(text)) for text in _texts(element)]


def _known_terms(text: str, stand_ins: StandIns) -> str:
    def known(word: re.Match[str]) -> str:
        return word[0] if is_type_word(word[0]) else stand_ins.term(word[0])

    return re.sub(r"[^_ ]+", known, stand_ins.without_names(text).upper())


def _text_cleaner(vr: str, keyword: str, within: str) -> Callable[[str], str] | None:
    if keyword == "BodyPartExamined":
        return lambda text: imaging_words(text).upper() or "UNLISTED" * bool(text)
    if vr == "CS":
        return lambda text: text.upper() if _CODE_STRING.fullmatch(text.upper()) else ""
    if keyword in _DESCRIPTORS:
        return imaging_words
    if within not in _CODE_SEQUENCES:
        return None
    return {
        "CodeValue": lambda text: text if _CODE_VALUE.fullmatch(text) else imaging_words(text),
        "CodingSchemeDesignator": lambda text: text if text in _SCHEMES else "",
        "CodeMeaning": imaging_words,
    }.get(keyword)


def _moved(vr: str, text: str, stand_ins: StandIns) -> str:
    """Empty if it is no date or time."""
    if vr == "TM":
        return found[0].replace(":", "") if (found := _TIME.match(text)) else ""
    with suppress(ValueError):
        if found := _DATE.fullmatch(text):
            day = stand_ins.day(date(int(found[1]), int(found[2]), int(found[3])))
            return f"{day:%Y%m%d}{found[4] * (vr == 'DT')}"
    return ""


def _texts(element: DataElement) -> list[str]:
    values = element.value if isinstance(element.value, MultiValue) else [element.value]
    return [str(value or "").strip("\0 ") for value in values]
