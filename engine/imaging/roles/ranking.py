"""What the choice of every role looks at."""

import math
from collections.abc import Sequence

from lesionlens.engine.imaging.study import Content, Stack, Study

SMALL_FIELD_MM = 270.0
"""Images of the prostate are no wider; those of the whole pelvis are."""


def showing(study: Study, content: Content) -> list[Stack]:
    return [stack for stack in study.stacks if stack.content == content]


def is_axial(stack: Stack) -> bool:
    return stack.plane == "axial"


def is_complete(stack: Stack, rivals: Sequence[Stack]) -> bool:
    """An acquisition that was broken off, or made to plan another, has few slices."""
    return stack.grid.shape[0] * 2 > min(20, max(rival.grid.shape[0] for rival in rivals))


def is_small_field(stack: Stack, rivals: Sequence[Stack]) -> bool:
    return stack.field_mm <= max(SMALL_FIELD_MM, 1.3 * min(rival.field_mm for rival in rivals))


def lateness(study: Study, stack: Stack) -> tuple[float, int, int]:
    """Sorts volumes in the order in which they were made."""
    acquired_s = stack.acquired_s
    number = study.series_of(stack.ref).number
    return -math.inf if acquired_s is None else acquired_s, number or 0, stack.ref.number


def on_one_grid(one: Stack, other: Stack) -> bool:
    """Whether two volumes have their pixels in the same places. One may lack end slices."""
    a, b = one.grid, other.grid
    if a.shape[1:] != b.shape[1:] or abs(a.steps_mm - b.steps_mm).max() > 0.01:
        return False
    depth, row, column = a.to_index(b.origin_mm).tolist()
    overlaps = -b.shape[0] / 2 < depth < a.shape[0] / 2
    return bool(overlaps and max(abs(depth - round(depth)), abs(row), abs(column)) < 0.1)
