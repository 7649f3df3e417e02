"""Reading an archive's list of studies as tolerantly as a file's header is read."""

from collections.abc import Mapping
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Any

from pydicom import Dataset
from pydicom.datadict import tag_for_keyword
from pydicom.dataelem import RawDataElement
from pydicom.multival import MultiValue

from lesionlens.engine.archive.query import (
    MAX_MATCHES,
    RETURN_KEYS,
    ListedStudy,
    Matches,
    Query,
    is_usable_uid,
)
from lesionlens.engine.imaging.dicom.elements import Elements
from lesionlens.engine.imaging.dicom.facts import patient_of
from lesionlens.engine.imaging.dicom.tags import Tags
from lesionlens.engine.words import counted

_CHARACTER_SET = 0x0008_0005
_NAME_GROUPS = ("Alphabetic", "Ideographic", "Phonetic")
_LONGEST_TEXT = 200


class Replies:
    """Gathers the replies to one query."""

    def __init__(self, query: Query) -> None:
        self.query = query
        self.warnings: list[str] = []
        self.sift_by: Mapping[str, str] = {}
        """Keys that the archive could not be asked for exactly."""
        self._studies: dict[tuple[str, str], ListedStudy | None] = {}

    def __len__(self) -> int:
        """How many different studies have been listed."""
        return len(self._studies)

    @property
    def is_full(self) -> bool:
        return len(self) > MAX_MATCHES

    def add(self, tags: Tags) -> None:
        study = _listed(tags)
        fits = self.query.admits(study) and all(
            fnmatchcase(tags.text(keyword).casefold(), pattern.casefold().replace("[", "[[]"))
            for keyword, pattern in self.sift_by.items()
        )
        self._studies.setdefault((study.uid, study.patient.id), study if fits else None)

    def matches(self) -> Matches:
        studies = list(filter(None, self._studies.values()))[:MAX_MATCHES]
        usable = [study for study in studies if is_usable_uid(study.uid)]
        warnings = list(self.warnings)
        if self.is_full:
            warnings.append(f"Only the first {MAX_MATCHES:,} matches are read. Narrow the search.")
        if unusable := len(studies) - len(usable):
            warnings.append(f"Left out for want of a usable UID: {counted(unusable, 'result')}.")
        usable.sort(key=lambda study: (study.date, study.time_s, study.patient.id, study.uid))
        return Matches(tuple(usable), tuple(warnings))


def tags_of(dataset: Dataset) -> Tags:
    """Of a dataset that was just read. pydicom's own values come with warnings that quote them."""
    elements: Elements = {
        int(each.tag): ((each.VR or "").encode(), each.value or b"")
        for each in dataset.values()
        if isinstance(each, RawDataElement)
    }
    if _CHARACTER_SET in dataset and _CHARACTER_SET not in elements:
        names = dataset[_CHARACTER_SET].value or ""
        joined = "\\".join(names) if isinstance(names, MultiValue) else names
        elements[_CHARACTER_SET] = b"CS", joined.encode()
    return Tags(elements)


def tags_of_json(reply: Mapping[str, Any]) -> Tags:
    """Of one study in DICOM's JSON, which is Unicode whatever character set it names."""
    elements: Elements = {_CHARACTER_SET: (b"CS", b"ISO_IR 192")}
    by_tag = {key.upper(): element for key, element in reply.items()}
    for tag in filter(None, map(tag_for_keyword, RETURN_KEYS)):
        values = (by_tag.get(f"{tag:08X}") or {}).get("Value") or []
        texts = map(_text, values if isinstance(values, list) else [values])
        elements[tag] = b"", "\\".join(texts).encode(errors="replace")
    return Tags(elements)


def printable(text: str) -> str:
    """One short line, in which nothing can steer a terminal."""
    return "".join(c if c.isprintable() else " " for c in text[:_LONGEST_TEXT]).strip()


def _text(value: object) -> str:
    if isinstance(value, dict):
        return "=".join(str(value.get(group) or "") for group in _NAME_GROUPS).rstrip("=")
    return "" if value is None else str(value)


def _listed(tags: Tags) -> ListedStudy:
    patient = patient_of(tags)
    texts = {name: printable(getattr(patient, name)) for name in ("id", "name", "sex")}
    accession = printable(tags.text("AccessionNumber"))
    return ListedStudy(
        uid=tags.text("StudyInstanceUID"),
        patient=replace(patient, **texts, other_ids=(accession,) if accession else ()),
        date=tags.date("StudyDate"),
        time_s=tags.time_of_day_s("StudyTime") or 0,
        description=printable(tags.text("StudyDescription")),
        accession=accession,
        modalities=tuple(filter(None, map(printable, tags.words("ModalitiesInStudy")))),
        instances=max(tags.integer("NumberOfStudyRelatedInstances") or 0, 0) or None,
    )
