"""What is asked of an archive, and the studies that it lists."""

import hashlib
import re
from dataclasses import dataclass
from datetime import date

from lesionlens.engine.errors import InputError
from lesionlens.engine.imaging.identity import Patient

MAX_MATCHES = 5000
RETURN_KEYS = (
    "StudyInstanceUID", "StudyDate", "StudyTime", "StudyDescription", "AccessionNumber",
    "PatientID", "PatientName", "PatientBirthDate", "PatientSex", "ModalitiesInStudy",
    "NumberOfStudyRelatedInstances",
)  # fmt: skip
_UID = re.compile(r"[0-9A-Za-z][0-9A-Za-z.-]{0,63}")
"""Wider than DICOM's rule, which anonymisers break; but no wildcard, list or part of a URL."""
_LONGEST_KEY = 64


def is_usable_uid(text: str) -> bool:
    return _UID.fullmatch(text) is not None


@dataclass(frozen=True, kw_only=True)
class Query:
    """What is left empty matches every study. `*` stands for any text, and `?` for a character."""

    patient_id: str = ""
    patient_name: str = ""
    """Its beginning, the family name first."""
    accession: str = ""
    description: str = ""
    """Any part of it."""
    modality: str = ""
    since: date | None = None
    until: date | None = None
    study_uid: str = ""

    def __post_init__(self) -> None:
        texts = (self.patient_id, self.patient_name, self.accession, self.description)
        for text in (" ".join(each.split()) for each in (*texts, self.modality)):
            if "\\" in text or not text.isprintable() or len(text) > _LONGEST_KEY:
                raise InputError(
                    f"A search text has at most {_LONGEST_KEY} characters, and no backslash."
                )
        if not self.modality.isascii():
            raise InputError("A modality is a code such as MR, CT or PT.")
        if self.study_uid and not is_usable_uid(self.study_uid):
            raise InputError("A study's UID is digits and dots, such as 1.2.840.113619.2.55.")
        if self.since and self.until and self.since > self.until:
            raise InputError("The first date of the search is after the last.")

    @property
    def keys(self) -> dict[str, str]:
        """The matching keys by DICOM keyword. Both protocols spell them alike."""
        name = "*".join(re.findall(r"[^\s,*]+", self.patient_name))
        description = self.description.strip().strip("*")
        days = (f"{day:%Y%m%d}" if day else "" for day in (self.since, self.until))
        keys = {
            "PatientID": self.patient_id.strip(),
            "PatientName": name and f"{name}*",
            "AccessionNumber": self.accession.strip(),
            "StudyDescription": description and f"*{description}*",
            "ModalitiesInStudy": self.modality.strip().upper(),
            "StudyDate": "-".join(dict.fromkeys(days)),
            "StudyInstanceUID": self.study_uid,
        }
        return {keyword: value for keyword, value in keys.items() if value}

    def admits(self, study: "ListedStudy") -> bool:
        """Some archives ignore a key, or take an id for the beginning of one."""
        asked = self.patient_id.strip().casefold()
        is_exact = asked and not {"*", "?"} & set(asked)
        is_other = is_exact and study.patient.id.casefold() != asked
        return not is_other and self.study_uid in ("", study.uid)


@dataclass(frozen=True, kw_only=True)
class ListedStudy:
    """A study as an archive lists it."""

    uid: str
    patient: Patient
    date: str = ""
    """YYYY-MM-DD, or empty."""
    time_s: float = 0
    """Since midnight."""
    description: str = ""
    accession: str = ""
    modalities: tuple[str, ...] = ()
    instances: int | None = None
    """How many objects it has, if the archive says."""

    @property
    def folder_name(self) -> str:
        """A digest, so that nothing that the archive says becomes part of a path."""
        return f"study-{digest(ascii((self.uid, self.patient.id)))}"


@dataclass(frozen=True)
class Matches:
    studies: tuple[ListedStudy, ...]
    """In the order in which they were made."""
    warnings: tuple[str, ...] = ()
    """Why the list may not be whole."""


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:20]
