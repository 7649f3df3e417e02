"""What takes the place of one case's UIDs and dates. Nothing here outlives the copy's making."""

import re
import uuid
from collections.abc import Iterable
from datetime import date, timedelta

from pydicom.uid import UID_dictionary

from lesionlens.engine.imaging import Study
from lesionlens.engine.imaging.pet.header import DAY_S, EPOCH

SCAN_DAY = date(1900, 7, 1)
"""Every case is moved to it, so that no date in a copy is anybody's real one."""
_NEAR = timedelta(days=366)
_SHORTEST_NAME = 4
"""A shorter part of a name, such as "Pet" or "Cor", is more often a word of imaging."""
_LONG_NUMBER = re.compile(r"[1-9]\d{6,}")
"""A shorter one may be an id and a frame's duration by chance."""


class StandIns:
    def __init__(self, study: Study, pseudonym: str, names: Iterable[str] = ()) -> None:
        self.pseudonym = pseudonym
        self._root = f"2.25.{uuid.uuid4().int}"
        self._uids: dict[str, str] = {}
        self._shifts = [(day, SCAN_DAY - day) for day in _scan_days(study)[:1]]
        self._terms: dict[str, str] = {}
        self._secrets: set[str] = set()
        self._numbers = {day.replace("-", "") for day in (study.date, study.patient.birth_date)}
        self._pattern = re.compile("(?!)")
        patient = study.patient
        self.learn([*names, patient.id, patient.name, *patient.other_ids])
        # Their order settles ties between slices and between series, so it is kept.
        ordered = sorted(study.identity.image_uids | study.identity.series_uids)
        self._first = 10 ** len(str(len(ordered)))
        for each in ordered:
            self.uid(each)

    def uid(self, original: str) -> str:
        """The standard's own UIDs name a class or a syntax, and stay."""
        if original in UID_dictionary:
            return original
        return self._uids.setdefault(original, f"{self._root}.{self._first + len(self._uids)}")

    def term(self, original: str) -> str:
        """For a word of an image's type that is not known. It still tells two types apart."""
        return self._terms.setdefault(original, f"X{len(self._terms) + 1}")

    def day(self, original: date) -> date:
        """Moved by whole days, so that times of day and the spans between them stay.

        A date more than a year off is a placeholder, which would give the shift away. It only
        stays far off, on the same side.
        """
        for anchor, shift in self._shifts:
            if abs(original - anchor) <= _NEAR:
                return original + shift
        side = -1 if self._shifts and original < self._shifts[0][0] else 1
        moved = SCAN_DAY + side * len(self._shifts) * 2 * _NEAR
        self._shifts.append((original, moved - original))
        return moved

    def learn(self, names: Iterable[str]) -> None:
        """Note ids and people's names, which `without_names` then takes out."""
        found = set()
        for name in names:
            self._numbers.update(_LONG_NUMBER.findall(name))
            is_code = any(map(str.isdecimal, name))
            parts = [name] if is_code else re.findall(r"[^\W_]+", name)
            found |= {part.casefold() for part in parts if len(part) >= _SHORTEST_NAME}
        if not found <= self._secrets:
            self._secrets |= found
            either = "|".join(map(re.escape, sorted(self._secrets, key=len, reverse=True)))
            self._pattern = re.compile(rf"(?<![^\W_])(?:{either})(?![^\W_])", re.IGNORECASE)

    def is_identifier(self, number: str) -> bool:
        """Whether it spells one of the ids, the birth date or the study's date."""
        return bool(set(_LONG_NUMBER.findall(number)) & self._numbers)

    def without_names(self, text: str, mark: str = "") -> str:
        return self._pattern.sub(mark, text)


def _scan_days(study: Study) -> list[date]:
    """The likeliest first. A time without a date lies at the start of 1970."""
    starts_s = (study.stack(ref).acquired_s for ref in study.roles.values())
    dated_s = [each for each in starts_s if each is not None and not 0 <= each < 2 * DAY_S]
    days = [(EPOCH + timedelta(seconds=each)).date() for each in dated_s]
    return days + [date.fromisoformat(each) for each in [study.date] if each]
