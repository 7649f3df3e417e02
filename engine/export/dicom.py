"""What the segmentation and the structured report share: their sources, maker and text."""

import re
from importlib.metadata import version

from pydicom import Dataset, dcmread, uid

from lesionlens.engine.errors import InputError
from lesionlens.engine.export.case import Case, Entry
from lesionlens.engine.imaging.study import Study, VolumeRef

MAKER = "LesionLens"
VERSION = version("lesionlens")
UTF_8 = "ISO_IR 192"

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


def source_images(case: Case, role: str) -> list[Dataset]:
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


def tracking_uid(entry: Entry) -> uid.UID:
    """The same for a lesion in both files, and in every later export."""
    return uid.generate_uid(entropy_srcs=[MAKER, entry.lesion.id])


def long_string(text: str) -> str:
    """A user's text as DICOM's LO allows it: one line, no backslash, at most 64 bytes."""
    line = " ".join("".join(c if c.isprintable() else " " for c in text).split())
    return line.replace("\\", "/").encode()[:64].decode(errors="ignore").strip() or "unnamed"


def _headers(study: Study, ref: VolumeRef) -> list[Dataset]:
    """In slice order, each file once."""
    paths = dict.fromkeys(frame.path for frame in study.frames_behind(study.stack(ref)))
    try:
        return [dcmread(path, stop_before_pixels=True, force=True) for path in paths]
    except OSError as error:
        raise InputError(f"{error.filename} can no longer be read: {error.strerror}.") from error
