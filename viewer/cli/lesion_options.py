"""`--at`, `--line`, `--mask` and `--threshold`: how a command is told which lesions are meant."""

from __future__ import annotations

import functools
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from lesionlens import engine
from lesionlens.engine.errors import InputError
from lesionlens.engine.imaging import Point, format_point
from lesionlens.engine.lesions.findings import Findings
from lesionlens.engine.lesions.outline_settings import DEFAULT_SETTINGS, OutlineSettings, Threshold
from lesionlens.viewer.cli.console import lines_option, points_option

if TYPE_CHECKING:
    from lesionlens.engine.lesions.lesion import Lesion
    from lesionlens.engine.opening import OpenExam

_Callback = Callable[..., object]

_mask_option = click.option(
    "--mask",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="A SEG, RTSTRUCT or image file. Each separate region is a lesion.",
)
threshold_option = click.option(
    "--threshold",
    metavar="RULE",
    help="Where a PET outline ends: 41% (the default), 40%, 50%, SUV2.5, SUV4.0 or another.",
)


@dataclass(frozen=True)
class LesionChoice:
    points: tuple[Point, ...] = ()
    lines: tuple[tuple[Point, Point], ...] = ()
    mask: Path | None = None
    threshold: str | None = None

    def check(self) -> None:
        """Refuse what can be refused before a study is loaded."""
        if bool(self.points or self.lines) == (self.mask is not None):
            raise InputError(
                "Say where the lesions are with either --at X,Y,Z or --mask FILE, or --line."
            )
        if self.threshold is not None:
            if not self.points:
                raise InputError(
                    "--threshold shapes the outlines of --at; a mask or a line is taken as it is."
                )
            Threshold.parse(self.threshold)

    def lesions(
        self,
        exam: OpenExam,
        settings: OutlineSettings = DEFAULT_SETTINGS,
        *,
        one_for_each: bool = False,
    ) -> tuple[Lesion, ...]:
        """In the order of the points and then the lines, or of the mask file.

        Points on one PET lesion give it once, unless there is to be `one_for_each`.
        """
        from lesionlens.engine.lesions.from_masks import read_lesions
        from lesionlens.engine.lesions.outline import outline_each, outline_line

        if self.mask is not None:
            return read_lesions(exam, self.mask, study=exam.study)
        if self.threshold is not None:
            if exam.kind != "petct" or settings.on_ct:
                raise InputError("--threshold is for outlines on PET, and this one is not.")
            settings = replace(settings, threshold=Threshold.parse(self.threshold))
        lesions = outline_each(exam, self.points, settings)
        if one_for_each:
            made = {lesion.point_mm: lesion for lesion in lesions}
            each = (made.get(at) or engine.outline(exam, at, settings) for at in self.points)
            lesions = tuple(
                replace(one, name=f"Lesion {n}", id=str(n)) for n, one in enumerate(each, 1)
            )
        along = (outline_line(exam, *line_mm, settings) for line_mm in self.lines)
        return Findings.of([*lesions, *along]).lesions

    def repeated(self, lesions: Sequence[Lesion]) -> list[str]:
        """A note for each point that made no lesion of its own."""
        left = Counter(self.points) - Counter(lesion.point_mm for lesion in lesions)
        return [f"{format_point(at)} is on an earlier point's lesion, given once." for at in left]


def lesion_options(callback: _Callback) -> _Callback:
    """Add the options to a command, which receives them as `where`."""

    @functools.wraps(callback)
    def with_choice(**given: Any) -> object:
        chosen = [given.pop(name) for name in ("points", "lines", "mask", "threshold")]
        return callback(where=LesionChoice(*chosen), **given)

    return points_option(lines_option(_mask_option(threshold_option(with_choice))))
