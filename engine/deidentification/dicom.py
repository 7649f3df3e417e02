"""A DICOM series written anew: a cleaned header, and pixels that have been decoded.

No byte of a source file is passed on as it is. A preamble, a codestream's comments and a pixel's
unused bits can all hold text.
"""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset, FileMetaDataset, dcmread, uid

from lesionlens.engine.deidentification.header import cleaned, names_in
from lesionlens.engine.deidentification.stand_ins import StandIns
from lesionlens.engine.deidentification.vendor_tags import restate
from lesionlens.engine.deidentification.vocabulary import imaging_words
from lesionlens.engine.errors import InputError
from lesionlens.engine.imaging import Series, Study
from lesionlens.engine.imaging.dicom.files import UnusableFileError, read_file
from lesionlens.engine.imaging.dicom.pixels import UndecodableError, decode
from lesionlens.engine.imaging.dicom.slices import frame_tags, read_slices
from lesionlens.engine.imaging.naming import b_in_description, says, uid_from
from lesionlens.engine.imaging.roles import MRI_ROLES
from lesionlens.engine.progress import Progress

METHODS = {
    "113100": "Basic Application Confidentiality Profile",
    "113105": "Clean Descriptors Option",
    "113107": "Retain Longitudinal Temporal Information Modified Dates Option",
    "113108": "Retain Patient Characteristics Option",
}
_PIXEL_ELEMENTS = {"f4": ("FloatPixelData", "OF"), "f8": ("DoubleFloatPixelData", "OD")}
_LONGEST_DESCRIPTION = 64
_WRITER = "LESIONLENS"


def write_series(
    study: Study, series: Series, folder: Path, stand_ins: StandIns, progress: Progress
) -> None:
    """A file whose pixels cannot be decoded is left out, as it is when the source is opened."""
    folder.mkdir()
    for number, path in enumerate(series.files, 1):
        progress("De-identifying", number - 1, len(series.files))
        try:
            file = read_file(path)
            slices = read_slices(file, frame_tags(file))
            stored = np.stack([decode(piece.frame) for piece in slices])
        except UndecodableError:
            continue
        except UnusableFileError as error:
            raise InputError(f"{path} has changed since it was listed. {error}") from error
        with warnings.catch_warnings(action="ignore"):  # pydicom's, which may quote the patient
            source = _header_of(path)
            stand_ins.learn(names_in(source))
            header = cleaned(source, stand_ins)
            restate(header, series, slices, stand_ins)
            _identify(header, study, series, stand_ins)
            header.SOPInstanceUID = stand_ins.uid(slices[0].frame.image_uid or str(path))
            _add_pixels(header, stored)
            header.file_meta = FileMetaDataset()
            header.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
            header.file_meta.ImplementationClassUID = uid.UID(uid_from(_WRITER.encode()))
            header.file_meta.ImplementationVersionName = _WRITER
            header.save_as(folder / f"{number}.dcm", enforce_file_format=True)


def _header_of(path: Path) -> Dataset:
    try:
        return dcmread(path, stop_before_pixels=True, force=True)
    except Exception as error:  # pydicom fails in many ways on a damaged file
        raise InputError(f"The header of {path} is too irregular to de-identify.") from error


def _identify(header: Dataset, study: Study, series: Series, stand_ins: StandIns) -> None:
    header.SpecificCharacterSet = "ISO_IR 192"
    header.SOPClassUID = header.get("SOPClassUID") or uid.SecondaryCaptureImageStorage
    header.PatientName = header.PatientID = stand_ins.pseudonym
    header.PatientBirthDate = ""
    header.StudyInstanceUID = stand_ins.uid(study.uid)
    header.SeriesInstanceUID = stand_ins.uid(series.uid)
    is_prostate = study.roles.keys() & MRI_ROLES
    described = imaging_words(stand_ins.without_names(study.description))
    header.StudyDescription = "Prostate MRI" if is_prostate else described[:_LONGEST_DESCRIPTION]
    header.SeriesDescription = _description(series, stand_ins)[:_LONGEST_DESCRIPTION]
    if series.pet is None:
        for keyword in ("PatientWeight", "PatientSize"):
            header.pop(keyword, None)
    header.PatientIdentityRemoved = "YES"
    header.DeidentificationMethod = list(METHODS.values())
    header.LongitudinalTemporalInformationModified = "MODIFIED"
    header.DeidentificationMethodCodeSequence = [Dataset() for _ in METHODS]
    for code, method in zip(header.DeidentificationMethodCodeSequence, METHODS, strict=True):
        code.CodeValue, code.CodeMeaning = method, METHODS[method]
        code.CodingSchemeDesignator = "DCM"


def _description(series: Series, stand_ins: StandIns) -> str:
    """A number stays only as a b-value."""
    text = stand_ins.without_names(series.description)
    words = [imaging_words(text)]
    if series.modality == "MR" and (b := b_in_description(text)) is not None:
        words.append(f"b{b:g}")
    elif series.modality == "MR" and says(text, r"b ?\d{3,4}"):
        words.append("DWI")
    return " ".join(words).strip() or "Series"


def _add_pixels(header: Dataset, stored: NDArray[Any]) -> None:
    stored = stored.astype(stored.dtype.newbyteorder("<"))
    header.SamplesPerPixel, header.BitsAllocated = 1, 8 * stored.itemsize
    if header.get("PhotometricInterpretation") != "MONOCHROME1":
        header.PhotometricInterpretation = "MONOCHROME2"
    if stored.dtype.kind != "f":
        header.BitsStored, header.HighBit = header.BitsAllocated, header.BitsAllocated - 1
        header.PixelRepresentation = int(stored.dtype.kind == "i")
    keyword, vr = _PIXEL_ELEMENTS.get(stored.dtype.str[1:], ("PixelData", "OW"))
    header.add_new(keyword, vr, stored.tobytes() + b"\0" * (stored.nbytes % 2))
