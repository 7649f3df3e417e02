"""Taking a patient's identity out of text: the reader's own, and what the program says of files."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from lesionlens.engine.imaging import Study
from lesionlens.engine.imaging.identity import id_key

HIDDEN = "[hidden]"
_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|(?:nov|dec)(?:ember)?)\.?"
)
_DAY = r"\d\d?(?:st|nd|rd|th|\.)?"
_YEAR = r"(?:19|20)\d\d"
_DATES_AND_NUMBERS = re.compile(
    rf"""(?<![\d.])(?:
        {_YEAR}\s?[-/.年년]\s?\d\d?\s?[-/.月월]\s?\d\d?[日일]?
        | \d\d?([-/.])\d\d?\1(?:{_YEAR}|\d\d)
        | (?:0?[1-9]|1[0-2])/{_YEAR} | {_YEAR}-(?:0[1-9]|1[0-2])
        | (?:{_DAY}[- ]?(?:of\s)?)?(?<![a-z]){_MONTH}[-, ]*(?:{_DAY},?\s)?{_YEAR}
        | {_DAY}[- ]?{_MONTH}-\d\d
        | [a-z]*-?\d{{6,}}
    )(?!\d)""",
    re.IGNORECASE | re.VERBOSE,
)
_PATH_START = re.compile(r"""(?<![^\s("“'])(?:[A-Za-z]:[\\/]|\\\\|/(?=\S))\S*""")
_WORD_END = re.compile(r"[\s.,:;)”]|$")
_COMMON_WORDS = re.compile(
    "an|as|at|be|by|cm|do|he|if|in|is|it|ml|mm|no|of|on|or|so|to", re.IGNORECASE
)
_NOT_OF_A_PERSON = re.compile(
    r"\d{1,3}|ct|pet|mri?|fdg|psma|suv|adc|dwi|n?sclc|lung|prostate|patient|case|study",
    re.IGNORECASE,
)
"""Parts of a trial's code, such as LUNG-FDG-PET-042, that a report needs for what they mean."""
_UNSPACED = re.compile(r"[\u3040-\u9fff\uac00-\ud7af]")
_LONGEST_PATH = 400


def without_paths(text: str, known: Iterable[Path] = ()) -> str:
    """A folder is often named after its patient. A name with spaces ends where the path exists."""
    for path in known:
        text = re.sub(rf"(?<!\w){re.escape(str(path))}(?![\w/\\])", HIDDEN, text)
    while found := _PATH_START.search(text):
        start, end = found.start(), found.start() + len(found[0].rstrip(".,:;)”"))
        stops = (stop.start() for stop in _WORD_END.finditer(text, end, end + _LONGEST_PATH))
        end = max((stop for stop in stops if os.path.lexists(text[start:stop])), default=end)
        text = text[:start] + HIDDEN + text[max(end, start + 1) :]
    return text


def redacted(text: str, study: Study | None, *, typed: bool = False) -> str:
    """Without paths, file names, ids and names.

    What a user `typed` also loses every date and long number, and names of two letters, which in
    the program's own sentences would be words.
    """
    text = without_paths(text)
    if study:
        secrets = sorted({each for each in _secrets(study, text, typed) if each}, key=len)
        text = re.sub("|".join(map(_pattern, reversed(secrets))) or "(?!)", HIDDEN, text)
    return _DATES_AND_NUMBERS.sub(HIDDEN, text) if typed else text


def _secrets(study: Study, text: str, typed: bool) -> Iterable[str]:
    patient = study.patient
    ids = (patient.id, id_key(patient.id), *patient.other_ids, study.uid)
    names = re.findall(r"[^\W_]+", patient.name)
    is_code = any(map(str.isdecimal, patient.name))
    parts = (each for each in names if not (is_code and _NOT_OF_A_PERSON.fullmatch(each)))
    yield from (study.date, patient.birth_date)
    yield from (each for each in ids if len(each) > 2 or (typed and not each.isdecimal()))
    yield from (each for each in parts if len(each) > 2 - typed or _UNSPACED.match(each))
    yield from (patient.name, "".join(names)) * (len(names) > 1)
    files = {path.name for path in (*study.files, *(mask.path for mask in study.masks))}
    # A file that is called "7" or "t2" names nobody, and its name may be any number or word here.
    yield from (name for name in files if len(name) > 3 and not name.isdecimal() and name in text)
    yield from (s.description for s in study.series if not s.is_dicom and len(s.description) > 5)


def _pattern(secret: str) -> str:
    if _UNSPACED.match(secret):
        return re.escape(secret)
    word = f"(?i:{re.escape(secret)})"
    if _COMMON_WORDS.fullmatch(secret):
        word = f"(?:{secret.capitalize()}|{secret.upper()})"
    return rf"(?<![^\W_]){word}(?![^\W_])"
