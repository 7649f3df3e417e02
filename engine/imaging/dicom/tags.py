"""Tolerant access to the values of a DICOM header. Only those that are asked for are parsed."""

from __future__ import annotations

import math
import re
import struct
import warnings
from datetime import datetime
from functools import cache, lru_cache

from pydicom.charset import convert_encodings, decode_bytes
from pydicom.datadict import dictionary_VR, tag_for_keyword
from pydicom.valuerep import PN_DELIMS, TEXT_VR_DELIMS

from lesionlens.engine.imaging.dicom.elements import Elements, Item, split, walk
from lesionlens.engine.imaging.pet.header import DAY_S, EPOCH

_PRIVATE = {
    "SiemensBValue": (0x0019_100C, b"IS", b"SIEMENS MR HEADER"),
    "SiemensGradient": (0x0019_100E, b"FD", b"SIEMENS MR HEADER"),
    "SiemensDecayDateTime": (0x0071_1022, b"DT", b"SIEMENS MED PT"),
    "GeBValue": (0x0043_1039, b"IS", b"GEMS_PARM_01"),
    "GeGradientX": (0x0019_10BB, b"DS", b"GEMS_ACQU_01"),
    "GeGradientY": (0x0019_10BC, b"DS", b"GEMS_ACQU_01"),
    "GeGradientZ": (0x0019_10BD, b"DS", b"GEMS_ACQU_01"),
    "GeScanDateTime": (0x0009_100D, b"DT", b"GEMS_PETD_01"),
    "PhilipsBValue": (0x2001_1003, b"FL", b"PHILIPS IMAGING DD 001"),
    "PhilipsScaleSlope": (0x2005_100E, b"FL", b"PHILIPS MR IMAGING DD 001"),
    "PhilipsSuvFactor": (0x7053_1000, b"DS", b"PHILIPS PET PRIVATE GROUP"),
    "PhilipsActivityFactor": (0x7053_1009, b"DS", b"PHILIPS PET PRIVATE GROUP"),
    "UihBValue": (0x0065_1009, b"FD", b"IMAGE PRIVATE HEADER"),
}
"""Our keywords for private elements: the usual tag, the VR, and the private creator."""
_CHARACTER_SET = 0x0008_0005
_BINARY = {b"US": "H", b"SS": "h", b"US or SS": "H", b"UL": "I", b"SL": "i", b"FL": "f", b"FD": "d"}
_UNSTATED_VRS = (b"", b"UN", b"OB")
_TIME = re.compile(r"(\d\d):?(\d\d)?:?(\d\d(?:\.\d*)?)?")
_ZONE = re.compile(r"([-+])(\d\d)(\d\d)$")


class Tags:
    """The elements of one or more datasets by keyword. What is absent or malformed is empty."""

    __slots__ = ("_creators", "_elements", "_order", "_root")

    def __init__(self, elements: Elements, order: str = "<", root: Elements | None = None) -> None:
        self._elements, self._order, self._root = elements, order, root or elements
        self._creators: dict[int, bytes] | None = None

    def overlaid(self, *others: Tags) -> Tags:
        """These elements, with those of `others` in front: how a frame sees its file."""
        merged = dict(self._elements)
        for other in others:
            merged.update(other._elements)
        return Tags(merged, self._order, self._root)

    def __bool__(self) -> bool:
        return bool(self._elements)

    def text(self, keyword: str) -> str:
        """Several values stay joined by backslashes."""
        vr, value = self._find(keyword)
        if value.isascii() and b"\x1b" not in value:
            return value.decode().strip("\0 ")
        names = self._root.get(_CHARACTER_SET, (b"", b""))[1]
        return _decoded(value, vr == b"PN", names if isinstance(names, bytes) else b"")

    def words(self, keyword: str) -> tuple[str, ...]:
        return _words(self._find(keyword)[1])

    def numbers(self, keyword: str) -> tuple[float, ...]:
        vr, value = self._find(keyword)
        return _numbers(value, vr, self._order) if value else ()

    def number(self, keyword: str) -> float | None:
        values = self.numbers(keyword)
        return values[0] if values else None

    def positive(self, keyword: str) -> float | None:
        """The number, unless it is the zero with which scanners say that they do not know."""
        values = self.numbers(keyword)
        return values[0] if values and values[0] > 0 else None

    def integer(self, keyword: str) -> int | None:
        values = self.numbers(keyword)
        return int(values[0]) if values else None

    def items(self, keyword: str) -> list[Tags]:
        found = self._elements.get(_describe(keyword)[0])
        if found is None:
            return []
        vr, value = found
        if isinstance(value, bytes):
            value = split(value, 0, len(value), explicit=vr == b"SQ", order=self._order)[0]
        return [self._nested(item, explicit=vr == b"SQ") for item in value]

    def item(self, keyword: str) -> Tags:
        """The first item of a sequence, or no elements."""
        items = self.items(keyword)
        return items[0] if items else _NONE

    def date(self, keyword: str) -> str:
        """YYYY-MM-DD, or empty."""
        day = _day(self.text(keyword))
        return day.date().isoformat() if day else ""

    def time_of_day_s(self, keyword: str) -> float | None:
        return _time_of_day_s(self.text(keyword))

    def moment_s(self, keyword: str) -> float | None:
        """A date-time in seconds since 1970 on the scanner's clock."""
        text = self.text(keyword)
        day, time_s = _day(text[:8]), _time_of_day_s(text[8:])
        if day is None or time_s is None:
            return None
        zone_s = _zone_s(text)
        if zone_s is not None:
            clock_s = _zone_s(Tags(self._root).text("TimezoneOffsetFromUTC"))
            time_s += 0 if clock_s is None else clock_s - zone_s
        return (day - EPOCH).total_seconds() + time_s

    def unconverted_zone_s(self, keyword: str) -> int | None:
        """A date-time's offset from UTC, if `moment_s` had no clock to convert it to."""
        clock_s = _zone_s(Tags(self._root).text("TimezoneOffsetFromUTC"))
        return _zone_s(self.text(keyword)) if clock_s is None else None

    def dated_s(self, event: str) -> float | None:
        """The moment of an "Acquisition" or a "Series", whose date may have been removed."""
        time_s = self.time_of_day_s(f"{event}Time")
        if time_s is None:
            return None
        for other in (event, "Series", "Acquisition", "Study"):
            if day := _day(self.text(f"{other}Date")):
                if other != event and (other_s := self.time_of_day_s(f"{other}Time")):
                    time_s += round((other_s - time_s) / DAY_S) * DAY_S  # across midnight
                return (day - EPOCH).total_seconds() + time_s
        return time_s

    def _nested(self, item: Item, *, explicit: bool) -> Tags:
        if not isinstance(item, bytes):
            return Tags(item, self._order, self._root)
        elements: Elements = {}
        walk(item, 0, len(item), elements, explicit=explicit, order=self._order)
        return Tags(elements, self._order, self._root)

    def _find(self, keyword: str) -> tuple[bytes, bytes]:
        tag, vr, creator = _describe(keyword)
        found = self._elements.get(self._private_tag(tag, creator) if creator else tag)
        if found is None or not isinstance(found[1], bytes):
            return vr, b""
        return vr if found[0] in _UNSTATED_VRS else found[0], found[1]

    def _private_tag(self, usual: int, creator: bytes) -> int:
        """An archive that adds a block of its own may move the scanner's to another number."""
        if self._creators is None:
            self._creators = {
                tag: value.strip(b"\0 ").upper()
                for tag, (_, value) in self._elements.items()
                if tag & 0x1FF00 == 0x10000 and tag & 0xF0 and isinstance(value, bytes)
            }
        group = usual & 0xFFFF_0000
        for tag, name in self._creators.items():
            if name == creator and tag & 0xFFFF_0000 == group:
                return group | (tag & 0xFF) << 8 | usual & 0xFF
        # De-identification often removes the creator and keeps its elements.
        return usual if self._creators.get(group | 0x10, b"")[:4] in (creator[:4], b"") else -1


_NONE = Tags({})


@cache
def _describe(keyword: str) -> tuple[int, bytes, bytes]:
    tag = tag_for_keyword(keyword)
    return _PRIVATE[keyword] if tag is None else (tag, dictionary_VR(tag).encode(), b"")


@lru_cache(64)
def _decoded(value: bytes, is_name: bool, character_sets: bytes) -> str:
    delimiters = PN_DELIMS | {ord("=")} if is_name else TEXT_VR_DELIMS
    with warnings.catch_warnings(action="ignore"):  # what cannot be decoded shows as such
        encodings = convert_encodings(list(_words(character_sets)))
        return decode_bytes(value, encodings, delimiters).strip("\0 ")


@lru_cache(256)
def _words(value: bytes) -> tuple[str, ...]:
    words = value.decode("latin-1").upper().split("\\") if value else ()
    return tuple(word.strip("\0 ") for word in words)


@lru_cache(256)
def _numbers(value: bytes, vr: bytes, order: str) -> tuple[float, ...]:
    try:
        if code := _BINARY.get(vr):
            numbers = tuple(n for (n,) in struct.iter_unpack(order + code, value))
        else:
            numbers = tuple(map(float, value.strip(b"\0 ").replace(b",", b".").split(b"\\")))
    except (ValueError, struct.error):
        return ()
    return numbers if all(map(math.isfinite, numbers)) else ()


@lru_cache(256)
def _day(text: str) -> datetime | None:
    digits = text.replace(".", "").replace("-", "")
    try:
        return datetime(int(digits[:4]), int(digits[4:6]), int(digits[6:8]))
    except ValueError:
        return None


@lru_cache(256)
def _time_of_day_s(text: str) -> float | None:
    found = _TIME.match(text)
    if not found:
        return None
    hours, minutes, seconds = (float(part or 0) for part in found.groups())
    return hours * 3600 + minutes * 60 + seconds if hours < 24 and minutes < 60 else None


def _zone_s(text: str) -> int | None:
    found = _ZONE.search(text)
    return None if found is None else int(f"{found[1]}60") * (int(found[2]) * 60 + int(found[3]))
