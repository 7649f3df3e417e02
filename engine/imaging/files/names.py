"""What the name of a NIfTI, NRRD or MetaImage file says: mask or image, its role, and its case."""

import json
import re
from collections.abc import Collection
from pathlib import Path

from lesionlens.engine.imaging.files.formats import SUFFIXES, image_suffix
from lesionlens.engine.imaging.naming import CALCULATED_B_WORDS, OTHER_MAP_WORDS, says, words_of
from lesionlens.engine.imaging.roles import Role

DATASET_FILE = "dataset.json"
_ROLE_WORDS = {
    "adc": Role.ADC, "dadc": Role.ADC, "dwi": Role.DWI, "hbv": Role.DWI, "suv": Role.SUV,
    "suvbw": Role.SUV, "t2": Role.T2, "t2w": Role.T2, "dce": Role.DCE, "ct": Role.CT,
    "pet": Role.PET,
}  # fmt: skip
"""In a name with several, the first here wins: dwi_adc is an ADC map."""
_DIFFUSION_WORDS = r"ep2d diff|diffusion|resolve|tracew?|b\d{3,4}|high ?b"
_SEQUENCE_WORDS = re.compile(
    r"ep2d|epi|diff|diffusion|resolve|tracew?|calc|bval|b(0|\d*[05]0)|tse\w*|(fr)?fse|tra|ax|axial|sag|cor"
)
"""What scanners put in a series' description, and converters copy into the file's name."""
_OTHER_IMAGE = re.compile(rf"(?<=\w) (to|on|onto|from) ({'|'.join(_ROLE_WORDS)})\b")
"""In ct_to_suv, the second role is that of another image."""
_PET_OR_CT = re.compile(r"\b(pet|ct)\b")
_MASK_WORDS = re.compile(r"(masks?|seg|segmentations?|labels?|labelmap|labelst[rs]|roi)\d*")
_MASK_WORDS_WITHOUT_ROLE = re.compile(r"(lesions?|tumou?r|gtv|outlines?)\d*")
_CHANNEL = re.compile(r"_(\d{4})$")
_LARGEST_DATASET_BYTES = 2**24


def stem(path: Path) -> str:
    return path.name[: -len(image_suffix(path))]


def is_mask(path: Path) -> bool:
    words = words_of(stem(path))
    if _channels(path):
        return False
    if any(map(_MASK_WORDS.fullmatch, words)) or path.parent.name in ("labelsTr", "labelsTs"):
        return True
    if _ROLE_WORDS.keys() & words:
        # lesion3_t2 is an image, but t2_lesion beside t2 is its mask.
        image = stem(path)[: -len(words[-1]) - 1]
        is_suffixed = len(words) > 1 and _MASK_WORDS_WITHOUT_ROLE.fullmatch(words[-1]) is not None
        return is_suffixed and any((path.parent / f"{image}{end}").exists() for end in SUFFIXES)
    is_filed_as_one = _MASK_WORDS.fullmatch(path.parent.name.lower()) is not None
    return is_filed_as_one or any(map(_MASK_WORDS_WITHOUT_ROLE.fullmatch, words))


def roles_of(path: Path) -> tuple[str, ...]:
    """One role, empty if the name gives none; or one for each volume, from a dataset.json."""
    if channels := _channels(path):
        numbered = _CHANNEL.search(stem(path))
        return (channels.get(int(numbered[1]), ""),) if numbered else tuple(channels.values())
    role = _role_in(stem(path))
    return (_ROLE_WORDS.get(path.parent.name.lower(), "") if role is None else role,)


def case_of(path: Path) -> str:
    """The words in front of the sequence, as in case7_t2_tse; or those after it, as in t2_case7."""
    if _channels(path):
        return " ".join(words_of(_CHANNEL.sub("", stem(path))))
    words = words_of(stem(path))
    if before := _before_sequence(words):
        return " ".join(before)
    others = [word for word in words if not _is_mark(word)]
    return " ".join(others) if any(map(str.isdigit, "".join(others))) else ""


def case_number(path: Path) -> tuple[str, ...]:
    """Two files whose roles come after different numbers may well show different patients."""
    if _channels(path):
        return (case_of(path),)
    before = " ".join(_before_sequence(words_of(stem(path))))
    numbers = tuple(re.findall(r"\d+", before)) if any(roles_of(path)) else ()
    return numbers if len("".join(numbers)) > 2 or re.search(r"[a-z]", before) else ()


def are_numbered_series(paths: Collection[Path]) -> bool:
    """Whether a converter named these for one study, as 301_T2W_TSE and 502_ADC, or ep2d_ADC_7."""
    names = [words_of(stem(path)) for path in paths if any(roles_of(path))]
    is_scanners = any(_SEQUENCE_WORDS.fullmatch(word) for words in names for word in words)
    if not is_scanners or len({roles_of(path) for path in paths} - {("",)}) < 2:
        return False
    cases = [_before_sequence(words) for words in names]
    if _count_series([words[-1] for words in names]) and len(set(cases)) == 1:
        return True
    # In front of the sequence, a number is the series' only if it is alone or follows an id.
    (case, *others) = {" ".join(each[:-1]) for each in cases}
    is_named = not others and (not case or any(map(str.isdigit, case)))
    return is_named and _count_series(["".join(each[-1:]) for each in cases])


def _count_series(words: list[str]) -> bool:
    return len(set(filter(str.isdecimal, words))) == len(words)


def _role_in(name: str) -> str | None:
    """Empty for a map that plays no role, and None for a name that says nothing."""
    name = _OTHER_IMAGE.sub("", " ".join(words_of(name)))
    words = (name.replace("pet ct", "") if len(_PET_OR_CT.findall(name)) > 2 else name).split()
    role = next((role for word, role in _ROLE_WORDS.items() if word in words), None)
    if says(name, CALCULATED_B_WORDS) or (role is None and says(name, _DIFFUSION_WORDS)):
        role = Role.DWI
    # "exp1" or "FA" in front of the sequence names the case.
    sequence = " ".join(words[len(_before_sequence(words)) :])
    is_other_map = says(sequence, OTHER_MAP_WORDS) or says(name, r"(e|exp|exponential) ?adc")
    return "" if is_other_map and role in (Role.ADC, Role.DWI) else role


def _before_sequence(words: list[str]) -> tuple[str, ...]:
    return tuple(words[: next((n for n, word in enumerate(words) if _is_mark(word)), None)])


def _is_mark(word: str) -> bool:
    patterns = (_MASK_WORDS, _MASK_WORDS_WITHOUT_ROLE, _SEQUENCE_WORDS)
    return word in _ROLE_WORDS or any(pattern.fullmatch(word) for pattern in patterns)


def _channels(path: Path) -> dict[int, str]:
    """The role of each channel, for an image of an nnU-Net or Decathlon data set."""
    described = path.parent.parent / DATASET_FILE
    if path.parent.name not in ("imagesTr", "imagesTs") or not described.is_file():
        return {}
    try:
        with described.open("rb") as file:
            fields = json.loads(file.read(_LARGEST_DATASET_BYTES))
        names = fields.get("channel_names") or fields["modality"]
        return dict(sorted((int(number), _role_in(name) or "") for number, name in names.items()))
    except (OSError, ValueError, KeyError, AttributeError, RecursionError):
        return {}
