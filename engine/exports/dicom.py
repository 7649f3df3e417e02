"""What the exported DICOM objects share: their sources, maker and text."""

import re
from datetime import datetime
from importlib.metadata import version
from typing import Any

from highdicom.base import SOPClass
from pydicom import Dataset, dcmread, uid

from lesionlens.engine.errors import InputError
from lesionlens.engine.exports.case import Entry, ExportedCase
from lesionlens.engine.exports.header import replaced
from lesionlens.engine.imaging import Role, Study, VolumeRef
from lesionlens.engine.imaging.dicom.facts import patient_of
from lesionlens.engine.imaging.dicom.files import UnusableFileError, read_file
from lesionlens.engine.lesions.report import Signed

MAKER = "LesionLens"
VERSION = version("lesionlens")

_COPIED_IF_VALID = {
    "PatientBirthDate": r"\d{4}(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])",
    "StudyDate": r"\d{4}(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])",
    "StudyTime": r"([01]\d|2[0-3])([0-5]\d([0-5]\d(\.\d{1,6})?)?)?",
    "PatientSex": r"[MFO]",
    "PatientAge": r"\d{3}[DWMY]",
    "StudyID": r".{1,16}",
    # What an archive files them by is never changed.
    "PatientID": r".+",
    "PatientName": r".+",
    "AccessionNumber": r".+",
}


def source_images(case: ExportedCase, role: Role) -> list[Dataset]:
    """The headers of a role's files, mended where de-identification has dropped or garbled them."""
    images = _headers(case.study, case.study.roles[role])
    frame_of_reference = uid.generate_uid(entropy_srcs=[MAKER, images[0].SeriesInstanceUID])
    for image in images:
        image.FrameOfReferenceUID = image.get("FrameOfReferenceUID") or frame_of_reference
    # The first one's patient and study are copied, into a file that has another character set.
    first = images[0]
    first.decode()
    for keyword, valid in _COPIED_IF_VALID.items():
        if not re.fullmatch(valid, str(first.get(keyword) or "")):
            setattr(first, keyword, "")
    if not first.get("ClinicalTrialSponsorName"):
        for keyword in first.dir("ClinicalTrial"):  # an optional module, and invalid once blanked
            delattr(first, keyword)
    return images


def new_series(
    case: ExportedCase, number: int, what: str, *, is_report: bool = False
) -> dict[str, Any]:
    """highdicom's arguments for an object in a series of its own.

    Once signed it keeps its UIDs, so an archive that gets it twice holds it once. Each addendum
    makes a report the next instance of its series.
    """
    signature = case.findings.signature
    addenda = signature.addenda if signature and is_report else ()
    standing = "signed" if signature else "draft"
    return {
        "series_instance_uid": lasting_uid(signature, f"{what} series"),
        "series_number": number,
        "series_description": f"{MAKER} {what}, {standing} (research use only)",
        "sop_instance_uid": lasting_uid(addenda[-1] if addenda else signature, what),
        "instance_number": 1 + len(addenda),
        "manufacturer": MAKER,
        "software_versions": VERSION,
        "specific_character_set": "ISO_IR 192",
    }


def new_object(
    case: ExportedCase,
    image: Dataset,
    sop_class_uid: str,
    modality: str,
    number: int,
    what: str,
    *,
    is_report: bool = False,
) -> Dataset:
    """An object in the image's study, of a class that highdicom does not build."""
    dataset = SOPClass(
        study_instance_uid=image.StudyInstanceUID,
        sop_class_uid=sop_class_uid,
        modality=modality,
        transfer_syntax_uid=uid.ExplicitVRLittleEndian,
        **new_series(case, number, what, is_report=is_report),
    )
    dataset.copy_patient_and_study_information(image)
    return dated(dataset, made_at(case, is_report=is_report))


def lasting_uid(signed: Signed | None, what: str) -> uid.UID:
    """A new one each time for a draft."""
    return uid.generate_uid(entropy_srcs=[MAKER, signed.id, what] if signed else None)


def made_at(case: ExportedCase, *, is_report: bool = False) -> datetime:
    """When it was signed, or a report last added to; now for a draft."""
    if (signature := case.findings.signature) is None:
        return datetime.now()
    return signature.addenda[-1].at if is_report and signature.addenda else signature.at


def dated(dataset: Dataset, moment: datetime) -> Dataset:
    for event in ("InstanceCreation", "Content"):
        if f"{event}Date" in dataset:
            setattr(dataset, f"{event}Date", f"{moment:%Y%m%d}")
            setattr(dataset, f"{event}Time", f"{moment:%H%M%S}")
    return dataset


def reference_to(image: Dataset) -> Dataset:
    reference = Dataset()
    reference.ReferencedSOPClassUID = image.SOPClassUID
    reference.ReferencedSOPInstanceUID = image.SOPInstanceUID
    return reference


def tracking_uid(entry: Entry) -> uid.UID:
    """The same for a lesion in both files, and in every later export."""
    return uid.generate_uid(entropy_srcs=[MAKER, entry.lesion.id])


def one_line(text: str, most_bytes: int) -> str:
    """A user's text without a control character or a backslash, cut to fit."""
    line = " ".join("".join(c if c.isprintable() else " " for c in text).split())
    return line.replace("\\", "/").encode()[:most_bytes].decode(errors="ignore").strip()


def long_string(text: str) -> str:
    return one_line(text, 64) or "unnamed"


def person_name(name: str) -> str:
    """Nothing tells which word of a typed name is the family's, so all of it stands there."""
    return one_line(re.sub("[=^]", " ", name), 63) + "^"


def _headers(study: Study, ref: VolumeRef) -> list[Dataset]:
    """In slice order, each file once. They are read again, and must still be the same images."""
    uids = {frame.path: frame.image_uid for frame in study.frames_behind(study.stack(ref))}
    headers: list[Dataset] = []
    for path, image_uid in uids.items():
        try:
            tags = read_file(path).tags
            headers.append(dcmread(path, stop_before_pixels=True, force=True))
        except (OSError, UnusableFileError) as error:
            raise InputError(f"{path} can no longer be read.") from error
        patient = patient_of(tags)
        is_own = patient.id == study.patient.id and not patient.differs_from(study.patient)
        is_same = tags.text("StudyInstanceUID") in ("", study.uid)
        if not (is_own and is_same and tags.text("SOPInstanceUID") == image_uid):
            raise replaced(path)
    return headers
