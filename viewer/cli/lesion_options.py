"""`--at`, `--mask` and `--threshold`: how a command is told which lesions are meant."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import click

from lesionlens.engine.errors import InputError
from lesionlens.engine.imaging import Point, format_point
from lesionlens.engine.lesions.outline_settings import DEFAULT_SETTINGS, OutlineSettings, Threshold
from lesionlens.viewer.cli.console import points_option

if TYPE_CHECKING:
    from lesionlens.engine.lesions.lesion import Lesion
    from lesionlens.engine.opening import OpenExam

_Command = TypeVar("_Command", bound=Callable[..., object])

_mask_option = click.option(
    "--mask",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="A SEG, RTSTRUCT or image file. Each separate region is a lesion.",
)
_threshold_option = click.option(
    "--threshold",
    metavar="RULE",
    help="Where a PET outline ends: 41% (the default), 40%, 50%, SUV2.5, SUV4.0 or another.",
)


def lesion_options(command: _Command) -> _Command:
    """Add the parameters `points`, `mask` and `threshold`."""
    return points_option(_mask_option(_threshold_option(command)))


def check_choice(points: Sequence[Point], mask: Path | None, threshold: str | None) -> None:
    """Refuse what can be refused before a study is loaded."""
    if bool(points) == (mask is not None):
        raise InputError("Say where the lesions are with either --at X,Y,Z or --mask FILE.")
    if threshold is not None:
        if mask is not None:
            raise InputError("--threshold shapes the outlines of --at; a mask is taken as it is.")
        Threshold.parse(threshold)


def find_lesions(
    exam: OpenExam,
    points: Sequence[Point],
    mask: Path | None,
    threshold: str | None = None,
    *,
    settings: OutlineSettings = DEFAULT_SETTINGS,
    one_for_each: bool = False,
) -> tuple[Lesion, ...]:
    """The lesions in the order of the points, or of the mask file.

    Points on one PET lesion give it once, unless there is to be `one_for_each`.
    """
    check_choice(points, mask, threshold)
    if mask is not None:
        from lesionlens.engine.lesions.from_masks import read_lesions

        return read_lesions(exam, mask, study=exam.study)

    from lesionlens.engine.lesions.outline import outline, outline_each

    if threshold is not None:
        if exam.kind != "petct" or settings.on_ct:
            raise InputError("--threshold is for outlines on PET, and this one is not.")
        settings = replace(settings, threshold=Threshold.parse(threshold))
    lesions = outline_each(exam, points, settings)
    if not one_for_each:
        return lesions
    made = {lesion.point_mm: lesion for lesion in lesions}
    each = (made.get(point_mm) or outline(exam, point_mm, settings) for point_mm in points)
    return tuple(replace(lesion, name=f"Lesion {n}") for n, lesion in enumerate(each, 1))


def repeated_points(points: Sequence[Point], lesions: Sequence[Lesion]) -> list[str]:
    """A note for each point that made no lesion of its own."""
    left = Counter(points) - Counter(lesion.point_mm for lesion in lesions)
    return [f"{format_point(each)} is on an earlier point's lesion, given once." for each in left]
