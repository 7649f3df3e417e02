"""What the segmentation and the structured report share: their sources, maker and text."""

import re
from importlib.metadata import version
from typing import Any

from pydicom import Dataset, dcmread, uid

from lesionlens.engine.errors import InputError
from lesionlens.engine.exports.case import Entry, ExportedCase
from lesionlens.engine.imaging import Role, Study, VolumeRef
from lesionlens.engine.imaging.dicom.facts import patient_of
from lesionlens.engine.imaging.dicom.files import UnusableFileError, read_file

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


def new_series(number: int, what: str) -> dict[str, Any]:
    """highdicom's arguments for a series of one file."""
    return {
        "series_instance_uid": uid.generate_uid(),
        "series_number": number,
        "series_description": f"{MAKER} {what} (research use only)",
        "sop_instance_uid": uid.generate_uid(),
        "instance_number": 1,
        "manufacturer": MAKER,
        "software_versions": VERSION,
        "specific_character_set": "ISO_IR 192",
    }


def tracking_uid(entry: Entry) -> uid.UID:
    """The same for a lesion in both files, and in every later export."""
    return uid.generate_uid(entropy_srcs=[MAKER, entry.lesion.id])


def long_string(text: str) -> str:
    """A user's text as DICOM's LO allows it: one line, no backslash, at most 64 bytes."""
    line = " ".join("".join(c if c.isprintable() else " " for c in text).split())
    return line.replace("\\", "/").encode()[:64].decode(errors="ignore").strip() or "unnamed"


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
            raise InputError(
                f"{path} has been replaced since the study was opened, so nothing was exported."
            )
    return headers
