"""Identifiers planted wherever a file can hold one, and the search for them."""

import zipfile
from pathlib import Path

import pydicom
from pydicom.datadict import DicomDictionary

from tests.support.dicom import add_private, dataset

TEXT = "Quillfeather"
"""It is in no name or id, so only a rule that keeps nothing unknown can remove it."""
NAME, ID, BORN = "Zwijndrecht^Marguerite", "MRN7741902", "19470213"
_READ = {"RescaleType", "SequenceName", "TimezoneOffsetFromUTC", "Manufacturer", "PatientID"}
_FREE_TEXT = [
    (tag, vr)
    for tag, (vr, _, _, _, keyword) in DicomDictionary.items()
    if vr in ("LO", "SH", "ST", "LT", "UT", "UC", "PN", "AE", "UR") and tag >> 16 > 7
    if keyword and keyword not in _READ
]


def plant(image, *, everywhere=False):
    """`everywhere` fills every element of text that the standard has."""
    described = image.get("SeriesDescription", "")
    for tag, vr in _FREE_TEXT if everywhere else ():
        image.add_new(tag, vr, TEXT)
    deep = dataset(PatientID=ID, CodeMeaning=TEXT, StudyDate=BORN, UID=image.SOPInstanceUID)
    add_private(deep, 0x0029, TEXT, 0x01, "OB", TEXT.encode())
    image.update(
        {
            "PatientName": NAME,
            "PatientBirthDate": BORN,
            "OtherPatientIDs": ID,
            "AccessionNumber": ID,
            "InstitutionName": TEXT,
            "ImageComments": f"{NAME} has cancer",
            "StudyDescription": f"Prostate {TEXT} 13.02.1947",
            "SeriesDescription": f"{described[:30]} {TEXT} {BORN}",
            "ScanOptions": ["FS", "ZWIJNDRECHT"],
            "InstanceCreationDate": BORN,
            "RequestAttributesSequence": [dataset(RequestedProcedureID=ID)],
            "ProcedureCodeSequence": [dataset(CodeValue=ID, EquivalentCodeSequence=[deep])],
        }
    )
    add_private(image, 0x0013, "CTP", 0x10, "LO", TEXT)
    image.add_new(0x6000_0022, "LO", TEXT)
    image.add_new(0x6000_3000, "OW", TEXT.encode())
    image.add_new(0xFFFC_FFFC, "OB", TEXT.encode())
    for item in (*image.get("PerFrameFunctionalGroupsSequence", ()), *_drugs(image)):
        item.update({"ProcedureCodeSequence": [deep], "ImageComments": TEXT})
    image.preamble = TEXT.encode().ljust(128)


def plant_in(folder, patient_id):
    """In every file of a folder. Returns all that a copy of them must lack."""
    secrets = {patient_id, *usual_secrets()}
    for path in filter(Path.is_file, folder.rglob("*")):
        image = pydicom.dcmread(path)
        secrets |= secrets_of(image)
        plant(image)
        image.PatientID, image.file_meta.SourceApplicationEntityTitle = patient_id, TEXT
        image.save_as(path)
    return secrets


def usual_secrets():
    return {TEXT, *NAME.split("^"), ID, BORN}


def secrets_of(image):
    """Its own UIDs and dates, at any depth."""
    values = (str(e.value) for e in image.iterall() if e.VR in ("UI", "DA", "DT"))
    own = {each for each in values if len(each) > 7 and not each.startswith("1.2.840.10008.")}
    return {each if "." in each[:8] else each[:8] for each in own}


def leaks(place, secrets):
    """Those in the names or bytes of a folder or a zip, in any letter case."""
    if place.is_dir():
        files = filter(Path.is_file, place.rglob("*"))
        parts = [str(path.relative_to(place)).encode() + path.read_bytes() for path in files]
    else:
        with zipfile.ZipFile(place) as archive:
            parts = [repr(e).encode() + e.extra + archive.read(e) for e in archive.infolist()]
    whole = b"".join(parts).lower()
    # Hundreds of UIDs begin alike, and one search rules them all out.
    starts = {start for start in {each[:20] for each in secrets} if start.lower().encode() in whole}
    return sorted(s for s in secrets if s[:20] in starts and s.lower().encode() in whole)


def _drugs(image):
    return image.get("RadiopharmaceuticalInformationSequence", ())
