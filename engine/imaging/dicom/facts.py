"""What a file says about its patient and its series."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from pydicom import uid

from lesionlens.engine.imaging.dicom.files import read_file, read_patient_tags
from lesionlens.engine.imaging.dicom.slices import frame_tags
from lesionlens.engine.imaging.dicom.tags import Tags
from lesionlens.engine.imaging.identity import Patient
from lesionlens.engine.imaging.naming import says
from lesionlens.engine.imaging.pet import nuclides
from lesionlens.engine.imaging.pet.header import PetHeader

_MAPPED_UNITS = {"bq/ml": "BQML", "g/ml": "GML", "cm2/ml": "CM2ML"}
_SUV_INPUTS = {
    "units": "unit", "suv_type": "unit", "decay_correction": "decay correction",
    "weight_kg": "weight", "dose_bq": "dose", "half_life_s": "half-life",
    "injected_s": "injection time", "injected_time_of_day_s": "injection time",
    "vendor_start_s": "scan start",
}  # fmt: skip


@dataclass(frozen=True)
class SeriesFacts:
    uid: str
    number: int | None
    description: str
    modality: str
    frame_of_reference: str
    body_part: str
    sequence: tuple[str, ...]
    """ScanningSequence: SE, GR, EP, IR."""
    repetition_ms: float | None
    inversion_ms: float | None
    pet: PetHeader | None
    manufacturer: str
    lossy: bool
    flip_degrees: float | None


def series_facts(tags: Tags) -> SeriesFacts:
    modality = tags.text("Modality").upper()
    sequence = {"SPIN": ("SE",), "GRADIENT": ("GR",)}.get(tags.text("EchoPulseSequence"), ())
    if tags.text("EchoPlanarPulseSequence") == "YES":
        sequence = ("EP",)
    return SeriesFacts(
        tags.text("SeriesInstanceUID"),
        tags.integer("SeriesNumber"),
        tags.text("SeriesDescription") or tags.text("ProtocolName"),
        modality,
        tags.text("FrameOfReferenceUID"),
        tags.text("BodyPartExamined") or tags.item("AnatomicRegionSequence").text("CodeMeaning"),
        tags.words("ScanningSequence") or sequence,
        tags.positive("RepetitionTime"),
        tags.positive("InversionTime"),
        _pet_header(tags) if modality == "PT" else None,
        tags.text("Manufacturer"),
        tags.text("LossyImageCompression") == "01",
        tags.positive("FlipAngle"),
    )


def disputed(versions: Iterable[SeriesFacts]) -> list[str]:
    """The inputs of an SUV on which the files of a series disagree."""
    headers = [vars(facts.pet) for facts in versions if facts.pet]
    names = (name for key, name in _SUV_INPUTS.items() if len({one[key] for one in headers}) > 1)
    return list(dict.fromkeys(names))


def patient_of(tags: Tags) -> Patient:
    spellings = []
    for spelling in tags.text("PatientName").split("="):
        family, *others = (part.strip() for part in spelling.split("^"))
        spellings.append(", ".join(filter(None, (family, " ".join(filter(None, others[:2]))))))
    other_ids = tags.text("OtherPatientIDs").split("\\")
    return Patient(
        tags.text("PatientID"),
        " · ".join(filter(None, spellings)),
        tags.date("PatientBirthDate"),
        tags.text("PatientSex"),
        tags.text("PatientAge"),
        tuple(filter(None, [tags.text("AccessionNumber"), *other_ids])),
    )


def read_patient(path: Path) -> Patient:
    return patient_of(read_patient_tags(path))


def read_pet_header(path: Path) -> PetHeader:
    return _pet_header(frame_tags(read_file(path))[0])


def _pet_header(tags: Tags) -> PetHeader:
    drug = tags.item("RadiopharmaceuticalInformationSequence")
    units, suv_type = _units(tags)
    decay = {"YES": "START", "NO": "NONE"}.get(tags.text("DecayCorrected"), "")
    half_life_s = drug.positive("RadionuclideHalfLife")
    nuclide = drug.item("RadionuclideCodeSequence")
    tracer = (
        drug.text("Radiopharmaceutical")
        or drug.item("RadiopharmaceuticalCodeSequence").text("CodeMeaning")
        or nuclide.text("CodeMeaning")
    )
    names = (nuclide.text("CodeValue"), nuclide.text("CodeMeaning"), tracer)
    return PetHeader(
        units=units,
        suv_type=suv_type,
        decay_correction=tags.text("DecayCorrection").upper() or decay,
        attenuation_corrected=(
            "ATTN" in tags.words("CorrectedImage") or tags.text("AttenuationCorrected") == "YES"
        ),
        tracer=tracer,
        reconstruction=tags.text("ReconstructionMethod") or tags.text("ReconstructionAlgorithm"),
        weight_kg=tags.positive("PatientWeight"),
        height_m=tags.positive("PatientSize"),
        sex=tags.text("PatientSex").upper(),
        dose_bq=drug.positive("RadionuclideTotalDose"),
        half_life_s=half_life_s or nuclides.half_life_s(names),
        injected_s=drug.moment_s("RadiopharmaceuticalStartDateTime"),
        injected_zone_s=drug.unconverted_zone_s("RadiopharmaceuticalStartDateTime"),
        injected_time_of_day_s=drug.time_of_day_s("RadiopharmaceuticalStartTime"),
        series_s=tags.dated_s("Series"),
        vendor_start_s=(
            tags.moment_s("DecayCorrectionDateTime")
            or tags.moment_s("GeScanDateTime")
            or tags.moment_s("SiemensDecayDateTime")
        ),
        dynamic="DYNAMIC" in (*tags.words("SeriesType"), *tags.words("ImageType")),
        enhanced=tags.text("SOPClassUID") == uid.EnhancedPETImageStorage,
        refers_to_frame_start=says(tags.text("Manufacturer"), "ge|gems|gehc"),
        half_life_is_assumed=half_life_s is None,
    )


def _units(tags: Tags) -> tuple[str, str]:
    """Units and SUVType. Enhanced PET has neither, but a UCUM code such as g/ml{SUVlbm}."""
    if units := tags.text("Units"):
        return units.upper(), tags.text("SUVType").upper()
    mapping = tags.item("RealWorldValueMappingSequence")
    code = mapping.item("MeasurementUnitsCodeSequence").text("CodeValue") or tags.text(
        "RescaleType"
    )
    kind = re.search(r"\{SUV(.*)\}", code)
    unit = re.sub(r"\{.*\}", "", code)
    suv_type = re.sub(r"\W", "", kind[1]).upper() if kind else ""
    return _MAPPED_UNITS.get(unit.lower(), code.upper()), suv_type
