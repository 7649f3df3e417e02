"""The time points of a contrast study, which lie in one series or in one series each."""

import re
from dataclasses import dataclass

from lesionlens.engine.imaging.naming import says
from lesionlens.engine.imaging.roles.ranking import is_axial, lateness, on_one_grid
from lesionlens.engine.imaging.study import Content, Stack, Study, VolumeRef
from lesionlens.engine.imaging.volume import Volume

_DYNAMIC_WORDS = r"d?dce\w*|dyn\w*|twist|disco|perf\w*|ph ?\d+|tt \d+"


@dataclass(frozen=True, eq=False)
class Phases:
    volumes: tuple[Volume, ...]
    """In order of time, on one grid."""
    times_s: tuple[float, ...] | None
    """Since the first; None if the headers do not tell."""


def phases_with(study: Study, member: Stack) -> list[Stack]:
    """All time points of the acquisition to which a volume belongs, in order."""
    own = study.series_of(member.ref)
    if member.phase:
        return [stack for stack in own.stacks if stack.phase and stack.variant == member.variant]
    siblings = [
        stack
        for series in study.series
        if _without_time(series.description) == _without_time(own.description)
        for stack in series.stacks
        if (stack.variant, stack.phase, stack.derived) == (member.variant, None, member.derived)
        if on_one_grid(stack, member)
    ]
    return sorted(siblings, key=lambda stack: lateness(study, stack))


def first_phase(study: Study) -> Stack | None:
    """The start of the longest acquired run of time points."""
    runs: list[list[Stack]] = []
    seen: set[VolumeRef] = set()
    for series in study.series:
        for stack in series.stacks:
            is_named = series.modality == "MR" and says(series.description, _DYNAMIC_WORDS)
            is_candidate = stack.content == Content.DYNAMIC or (
                stack.content == Content.OTHER and is_named
            )
            if is_candidate and stack.ref not in seen:
                runs.append(phases_with(study, stack))
                seen.update(member.ref for member in runs[-1])

    def rank(run: list[Stack]) -> tuple[object, ...]:
        is_subtracted = says(study.series_of(run[0].ref).description, r"sub\w*")
        is_water = says(run[0].image_type, "w|water")
        return not is_subtracted, not run[0].derived, is_axial(run[0]), len(run), is_water

    best = max((run for run in runs if len(run) > 1), key=rank, default=None)
    return best[0] if best else None


def times_s(phases: list[Stack]) -> tuple[float, ...] | None:
    starts_s = [stack.acquired_s for stack in phases if stack.acquired_s is not None]
    if len(set(starts_s)) < len(phases) or starts_s != sorted(starts_s):
        return None
    return tuple(start_s - starts_s[0] for start_s in starts_s)


def _without_time(description: str) -> str:
    """Scanners number the phases' descriptions, or put the time in them: "_TT=49.6s"."""
    return re.sub(r"[\d.]+", "", description)
