"""Labels as people type them, sorted into classes."""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from lesionlens.engine.cohorts.patch_set import UNLABELLED
from lesionlens.engine.errors import AmbiguousError, InputError
from lesionlens.engine.models.classifier.card import MOST_CLASSES
from lesionlens.engine.tables import header_key

_NO_LABEL = frozenset({
    "", "na", "nan", "null", "nd", "unk", "unknown", "notcollected", "notassessed", "nottested",
    "notdone", "notavailable", "notrecorded", "notapplicable", "missing", "pending",
    "indeterminate", "tbd", "unlabelled", "unlabeled",
})  # fmt: skip
# Each pair holds the negative and the positive answers to one question. The first fits any.
_ANSWERS = tuple(
    (frozenset(negative.split()), frozenset(positive.split()))
    for negative, positive in (
        ("0 no n false negative neg absent", "1 yes y true positive pos present"),
        ("benign nocancer unlikely notsuspicious nonsuspicious", "malignant cancer suspicious"),
        ("wildtype wt wild egfrwildtype", "mutant mutated mutation mut egfrmutant"),
        ("notsignificant nonsignificant insignificant ncspca", "significant cspca"),
        ("low lowrisk indolent", "high highrisk aggressive"),
    )
)
_PATTERNS = re.compile(r"(?<![\d+])([1-5])\s*\+\s*([1-5])(?!\d)")
_GROUP = re.compile(r"(?:gg|ggg|isup|isupgg|isupgrade|(?:isup|gleason)?gradegroup)([0-5])")
_SUM = re.compile(r"(?:gs|gleason|gleasonscore)(6|7|8|9|10)|(?:gs|gleason|gleasonscore)?(7a|7b)")
_GROUPS_OF_SUM = {"6": (1,), "7": (2, 3), "7a": (2,), "7b": (3,), "8": (4,), "9": (5,), "10": (5,)}
_OR = " or "
_NOT_CANCER = frozenset({"benign", "nocancer", "negative"})


@dataclass(frozen=True)
class Task:
    """The classes, the positive one last, and where Gleason grades fall between two."""

    classes: tuple[str, ...]
    lowest_group: int = 0
    """Lesions of a lower grade group are left out; 0 is no cancer."""
    positive_group: int | None = None
    """The lowest positive grade group, if the task is one of grades."""


SIGNIFICANCE = Task(("not significant", "significant"), positive_group=2)
AGGRESSIVENESS = Task(("low risk", "high risk"), lowest_group=1, positive_group=3)


@dataclass(frozen=True)
class Labelling:
    """What each label, as typed, stands for."""

    task: Task
    indices: Mapping[str, int]
    """An index into the task's classes, or `UNLABELLED`."""
    refusals: Mapping[str, str] = field(default_factory=dict)
    """Why the rows with a label cannot be used."""
    note: str = ""
    """A choice that was made for the user, who must be told of it."""


def read_labels(
    texts: Sequence[str], task: Task | None = None, *, positive: Sequence[str] = ()
) -> Labelling:
    """Sort labels into the task's classes, or into the two that they suggest.

    With `positive`, those labels are the positive class and all others the negative one.
    """
    counts = Counter(texts)
    given = [text for text, _ in counts.most_common() if _key(text) not in _NO_LABEL]
    note = ""
    if positive:
        task, meanings = _as_chosen(given, positive, task)
    elif task is None and (task := _graded_task(given)):
        other = "aggressiveness" if task == SIGNIFICANCE else "significance"
        note = (
            f"The labels are Gleason grades: grade group {task.positive_group} or higher is taken "
            f"as “{task.classes[1]}”. The preset prostate-{other} draws the line elsewhere."
        )
        meanings = _for_task(given, task)
    elif task is None and given:
        task, meanings, note = _as_suggested(given, counts)
    else:
        task = task or Task(("negative", "positive"))
        meanings = _for_task(given, task)
    indices = {text: UNLABELLED for text in counts if text not in meanings}
    indices.update({text: index for text, index in meanings.items() if isinstance(index, int)})
    refusals = {text: reason for text, reason in meanings.items() if isinstance(reason, str)}
    return Labelling(task, indices, refusals, note)


def task_of(classes: tuple[str, ...]) -> Task:
    """The task of a model with these classes."""
    if not 2 <= len(set(map(_key, classes))) == len(classes) <= MOST_CLASSES:
        raise InputError(f"Name 2 to {MOST_CLASSES} classes, each once: got {_listed(classes)}.")
    return next((t for t in (SIGNIFICANCE, AGGRESSIVENESS) if t.classes == classes), Task(classes))


def is_graded(text: str) -> bool:
    """Whether a label is the Gleason grade of a cancer."""
    return any(_grade_groups(text))


def with_scale(header: str, text: str) -> str:
    """A bare number, with the scale that its column names: 3 under "ISUP" is "GG3"."""
    key, number = header_key(header), _key(text)
    if number.isdecimal() and re.search("isup|gradegroup|^ggg?$", key):
        return f"GG{number}"
    if number.isdecimal() and "gleason" in key:
        return "benign" if number == "0" else f"Gleason {number}"
    return text


def _key(text: str) -> str:
    """Labels with the same key are one. Signs count: "HER2+" is not "HER2-", nor -1 1."""
    plain = unicodedata.normalize("NFKC", text).casefold().replace("−", "-").strip()
    if re.fullmatch(r"[-+]?\d+([.,]\d+)?", plain):
        return f"{float(plain.replace(',', '.')):g}"
    return re.sub(r"(?!\+|(?<=\w)-$)[\W_]", "", plain)


def _grade_groups(text: str) -> tuple[int, ...]:
    """The ISUP grade groups that a label may mean: two for "Gleason 7", none for other words."""
    key = _key(text)
    if len(found := _PATTERNS.findall(text)) == 1:
        first, second = map(int, found[0])
        total = str(max(first + second, 6))
        return (3 if first > second else 2,) if total == "7" else _GROUPS_OF_SUM[total]
    if match := _GROUP.fullmatch(key):
        return (int(match[1]),)
    if match := _SUM.fullmatch(key):
        return _GROUPS_OF_SUM[match[1] or match[2]]
    return (0,) if key in _NOT_CANCER else ()


def _graded_task(given: Sequence[str]) -> Task | None:
    """The article's task for cancers alone, unless only the other has both classes."""
    if not any(map(is_graded, given)):
        return None
    benign = any(_grade_groups(text) == (0,) for text in given)
    tasks = (SIGNIFICANCE, AGGRESSIVENESS) if benign else (AGGRESSIVENESS, SIGNIFICANCE)
    return next((task for task in tasks if {0, 1} <= {*_for_task(given, task).values()}), None)


def _side(key: str, answers: Sequence[Sequence[frozenset[str]]]) -> int | None:
    return next((side for pair in answers for side, keys in enumerate(pair) if key in keys), None)


def _for_task(given: Sequence[str], task: Task) -> dict[str, int | str]:
    """Each label's class, or the reason why it has none."""
    names = [_key(name) for name in task.classes]
    answers: list[tuple[frozenset[str], ...]] = [
        pair for pair in _ANSWERS[1:] if names[0] in pair[0] and names[-1] in pair[1]
    ]
    keys = {_key(text) for text in given}
    graded = any(map(is_graded, given))
    # Among grades or other numbers, a bare 1 is no "yes".
    if not graded and not any(key.lstrip("-").isdecimal() for key in keys - {"0", "1"}):
        answers.append(_ANSWERS[0])
    # A class that was made of several labels is named after them all.
    parts = [frozenset(map(_key, name.split(_OR))) for name in task.classes]
    answers = [tuple(parts), *(answers if len(parts) == 2 else ())]
    meanings: dict[str, int | str] = {}
    for text in given:
        key = _key(text)
        side = names.index(key) if key in names else _side(key, answers)
        meanings[text] = _by_grade(text, task) if side is None else side
    return meanings


def _by_grade(text: str, task: Task) -> int | str:
    groups = _grade_groups(text)
    if not groups or task.positive_group is None:
        hint = " Write a grade as 4+3 or GG3." if task.positive_group else ""
        return f"The label “{text}” is neither “{'” nor “'.join(task.classes)}”.{hint}"
    if groups[0] < task.lowest_group:
        return "It is no graded cancer, and this task is for those alone."
    sides = {int(group >= task.positive_group) for group in groups}
    return sides.pop() if len(sides) == 1 else f"“{text}” may be 3+4 or 4+3: write which."


def _as_chosen(
    given: Sequence[str], positive: Sequence[str], task: Task | None
) -> tuple[Task, dict[str, int | str]]:
    spellings = {_key(text): text for text in reversed(given)}
    for text in positive:
        if _key(text) not in spellings:
            raise InputError(f"No lesion is labelled “{text}”. The labels are {_listed(given)}.")
    chosen = {_key(text) for text in positive}
    names = [
        sorted(text for key, text in spellings.items() if (key in chosen) == side)
        for side in (False, True)
    ]
    negative_name = _OR.join(names[0]) if 0 < len(names[0]) <= 3 else "other"
    task = task or Task((negative_name, _OR.join(names[1])))
    return task, {text: int(_key(text) in chosen) for text in given}


def _as_suggested(
    given: Sequence[str], counts: Mapping[str, int]
) -> tuple[Task, dict[str, int | str], str]:
    """The task, the meanings and the note for labels that come with no task."""
    spellings = {_key(text): text for text in reversed(given)}  # the commonest of each
    sides = {text: _side(_key(text), _ANSWERS) for text in given}
    known = [[text for text in given if sides[text] == side] for side in (0, 1)]
    strays = [text for text in given if sides[text] is None]
    slips = sum(counts[text] for text in strays) <= 0.1 * sum(counts[text] for text in given)
    if all(known) and slips and not any(_key(text).isdecimal() for text in strays):
        task = Task((known[0][0], known[1][0]))
        meanings = {text: _by_grade(text, task) if s is None else s for text, s in sides.items()}
        return task, meanings, ""
    if len(spellings) > 2:
        raise AmbiguousError(
            f"There are more than two labels: {_listed(given)}. Say which are positive "
            "(--positive), or name a class for each (--classes). Write grades as 4+3 or GG3."
        )
    if len(spellings) == 1:
        raise InputError(f"A model tells two classes apart, but every label is “{given[0]}”.")

    def rank(key: str) -> tuple[tuple[int, ...], float, str]:
        side = _side(key, _ANSWERS)
        negated = key.startswith(("no", "un", "low")) or key.endswith(("-", "negative"))
        groups = _grade_groups(spellings[key]) if all(map(is_graded, given)) else ()
        return groups, (0.5 - negated / 4 if side is None else side), key.zfill(12)

    negative, positive = sorted(spellings, key=rank)
    task = Task((spellings[negative], spellings[positive]))
    note = f"“{task.classes[1]}” is taken as the positive class. --positive chooses otherwise."
    return task, {text: int(_key(text) == positive) for text in given}, note


def _listed(given: Sequence[str]) -> str:
    shown = ", ".join(f"“{text[:40]}”" for text in given[:8])
    return f"{shown} and {len(given) - 8} more" if len(given) > 8 else shown


def without_unknowns(texts: Sequence[str]) -> list[str]:
    """A column's cells, empty where they say "unknown", "not collected" or the like."""
    return ["" if (key := header_key(text)) and key in _NO_LABEL else text for text in texts]
