"""The time points of a dynamic acquisition, which lie in one series or in one series each."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence

from lesionlens.engine.imaging.naming import says, words_of
from lesionlens.engine.imaging.roles import Role
from lesionlens.engine.imaging.roles.ranking import is_axial, lateness, on_one_grid
from lesionlens.engine.imaging.study import Content, Run, Series, Stack, Study

_DYNAMIC_WORDS = r"d?dce\w*|dyn\w*|twist|disco|perf\w*|ph ?\d+|tt \d+"
_BEFORE_WORDS = r"pre(contrast|gad)?|mask|nati[vf]e?"
_WORDS_OF_TIME = re.compile(rf"{_BEFORE_WORDS}|post(contrast|gad)?|c|ph|phase|tt|s|")
_FEWEST_UNNAMED = 5
"""So many series with one name on one grid are time points, whatever that name says."""


def find_runs(study: Study) -> tuple[Run, ...]:
    """Each acquisition of several time points, and each series of subtractions made from one."""
    alike: dict[Hashable, list[Stack]] = defaultdict(list)
    for series in (series for series in study.series if series.modality in ("MR", "")):
        for stack in series.stacks:
            if stack.content in (Content.DYNAMIC, Content.OTHER):
                name, variant = _without_time(series.description), stack.variant[1:]
                alike[name, variant, stack.derived, series.flip_degrees].append(stack)
    runs = (
        run
        for stacks in alike.values()
        for placed in _by_place(sorted(stacks, key=lambda stack: _order(study, stack)))
        for run in _runs_among(study, placed)
    )
    return tuple(tuple(stack.ref for stack in run) for run in runs if len(run) > 1)


def first_phase(study: Study) -> Stack | None:
    """The start of the longest acquired run."""

    def rank(run: Run) -> tuple[object, ...]:
        last = study.stack(run[-1])
        words = f"{study.series_of(last.ref).description} {last.image_type}"
        is_subtracted, is_water = says(words, r"sub\w*"), says(words, "w|water")
        return not is_subtracted, not last.derived, is_axial(last), len(run), is_water

    best = max(study.runs, key=rank, default=None)
    return study.stack(best[0]) if best else None


def contrast_run(study: Study) -> Run:
    """The run of the volume that plays the role `dce`, or that alone; empty without one."""
    held = study.roles.get(Role.DCE)
    return next((run for run in study.runs if held in run), (held,)) if held else ()


def times_s(phases: Sequence[Stack]) -> tuple[float, ...] | None:
    """Since the first; None unless the headers give each a later time than the one before."""
    starts_s = [stack.acquired_s for stack in phases if stack.acquired_s is not None]
    if len(set(starts_s)) < len(phases) or starts_s != sorted(starts_s):
        return None
    return tuple(start_s - starts_s[0] for start_s in starts_s)


def _runs_among(study: Study, stacks: list[Stack]) -> Iterator[list[Stack]]:
    """A series of several time points is a run by itself, with any image taken before contrast."""
    singles = [stack for stack in stacks if not stack.phase]
    own: dict[str, list[Stack]] = defaultdict(list)
    for stack in (stack for stack in stacks if stack.phase):
        own[stack.ref.series_uid].append(stack)
    for phases in own.values():
        phases.sort(key=lambda stack: stack.phase or 0)
        before = [
            stack
            for stack in singles
            if says(study.series_of(stack.ref).description, _BEFORE_WORDS)
            if _order(study, stack) < _order(study, phases[0])
        ]
        singles = [stack for stack in singles if stack not in before]
        if _is_dynamic(study.series_of(phases[0].ref), phases[0]):
            yield before + phases
    holders = [study.series_of(stack.ref) for stack in singles]
    is_long = len(singles) >= _FEWEST_UNNAMED and holders[0].is_dicom
    if is_long or any(map(_is_dynamic, holders, singles)):
        yield singles


def _is_dynamic(series: Series, stack: Stack) -> bool:
    return stack.content == Content.DYNAMIC or says(series.description, _DYNAMIC_WORDS)


def _by_place(stacks: list[Stack]) -> list[list[Stack]]:
    groups: list[list[Stack]] = []
    for stack in stacks:
        # Bounded, since each picture of a rotating MIP has a place of its own.
        if group := next((each for each in groups[-8:] if on_one_grid(each[0], stack)), None):
            group.append(stack)
        else:
            groups.append([stack])
    return groups


def _order(study: Study, stack: Stack) -> tuple[float, ...]:
    """Other files than DICOM have only their names to go by, in which 2 comes before 10."""
    series = study.series_of(stack.ref)
    if series.is_dicom:
        return lateness(study, stack)
    numbers = map(int, re.findall(r"[0-9]+", series.description))
    return not says(series.description, _BEFORE_WORDS), *numbers


def _without_time(description: str) -> tuple[str, ...]:
    """Scanners put a phase's number or time in its description: "Ph2/", "_TT=49.6s", "post"."""
    words = (re.sub(r"\d+", "", word) for word in words_of(description))
    return tuple(word for word in words if not _WORDS_OF_TIME.fullmatch(word))
