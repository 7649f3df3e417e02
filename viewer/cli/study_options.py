"""The STUDY argument with the options that choose among its images and correct its SUV."""

from __future__ import annotations

import functools
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from lesionlens import engine
from lesionlens.engine.errors import InputError
from lesionlens.engine.imaging import Role
from lesionlens.engine.imaging.pet.header import SUV_KINDS, SuvInputs, SuvSettings
from lesionlens.engine.imaging.selection import pick_series, pick_study, pick_volume
from lesionlens.engine.imaging.study import Content
from lesionlens.engine.progress import Progress, silent

if TYPE_CHECKING:
    from lesionlens.engine.imaging.study import Scan, Study, VolumeRef
    from lesionlens.engine.opening import OpenExam

_Callback = Callable[..., object]


@dataclass(frozen=True)
class StudyChoice:
    """What the command line says about which images to use."""

    path: Path
    study_uid: str | None = None
    series: tuple[str, ...] = ()
    """Numbers or UIDs of series, each of which takes the role that fits it."""
    volume: int | None = None
    suv: SuvSettings = field(default_factory=SuvSettings)

    def study(self, progress: Progress = silent) -> Study:
        from lesionlens.engine.imaging.scanning import scan

        return self.pick(scan(self.path, progress))

    def pick_study(self, found: Scan) -> Study:
        """The chosen study of a scan, with the corrections to its SUV."""
        from lesionlens.engine.imaging.roles.assignment import choose

        study = pick_study(found, self.study_uid, series=self.series)
        if self.suv == study.choices.suv:
            return study
        if not any(series.pet for series in study.series):
            raise InputError("--suv and its corrections need a PET in DICOM. This study has none.")
        return choose(study, replace(study.choices, suv=self.suv))

    def pick(self, found: Scan) -> Study:
        """The chosen study of a scan, with the chosen series in their roles."""
        from lesionlens.engine.imaging.roles.assignment import choose, fitting_role

        study = self.pick_study(found)
        if self.volume is not None and len(self.series) > 1:
            raise InputError("--volume chooses within one series, but several were given.")
        choices = study.choices
        names: Sequence[str | None] = self.series or [None] * (self.volume is not None)
        for ref in (ref for name in names for ref in self._volumes_of(study, name)):
            role = fitting_role(study, ref)
            if role in choices.roles and choices.roles[role] != ref:
                raise InputError(f"Two of the series given fit the role {role}. Give one.")
            choices = choices.with_role(role, ref)
        return study if choices == study.choices else choose(study, choices)

    def open(
        self,
        progress: Progress = silent,
        *,
        roles: Collection[Role] | None = None,
        gland: bool = True,
    ) -> OpenExam:
        return engine.open_study(self.study(progress), roles=roles, gland=gland, progress=progress)

    def _volumes_of(self, study: Study, name: str | None) -> list[VolumeRef]:
        """A diffusion series stands for its highest b, and for the ADC map that it may hold."""
        series = pick_series(study, name)
        acquired = [stack for stack in series.stacks if not stack.computed_from]
        weighted = {stack.ref: stack.b_value for stack in acquired if stack.b_value is not None}
        if self.volume is None and len(series.b_values) == len(weighted) > 1:
            highest = max(weighted, key=weighted.__getitem__)
            return [highest, *[stack.ref for stack in acquired if stack.content == Content.ADC][:1]]
        return [pick_volume(study, name, number=self.volume)]


_OPTIONS = (
    click.option(
        "--study", "study_uid", metavar="UID", help="One of several studies, or its patient's id."
    ),
    click.option("--series", multiple=True, metavar="N|UID", help="A series to use."),
    click.option("--volume", type=int, metavar="K", help="A volume of it, counted from 1."),
)
_SUV_OPTIONS = (
    click.option(
        "--suv",
        type=click.Choice(list(SUV_KINDS), case_sensitive=False),
        default="bw",
        help="The kind of SUV; by default body weight.",
    ),
    click.option("--weight", type=float, metavar="KG", help="In place of the PET header's."),
    click.option("--height", type=float, metavar="CM", help="Likewise."),
    click.option(
        "--sex", type=click.Choice(["M", "F", "O"], case_sensitive=False), help="Likewise."
    ),
    click.option("--dose", type=float, metavar="MBQ", help="Likewise."),
    *(
        click.option(
            flag,
            type=click.DateTime([f"%Y-%m-%d{t}%H:%M{s}" for t in "T " for s in ("", ":%S")]),
            metavar="YYYY-MM-DDTHH:MM",
            help="Likewise, by the scanner's clock.",
        )
        for flag in ("--injected", "--scan-start")
    ),
)


def study_options(callback: _Callback) -> _Callback:
    """Add the argument and its options to a command, which receives them as `source`."""

    @functools.wraps(callback)
    def with_source(path: str, **given: Any) -> object:
        edits = SuvInputs(
            weight_kg=given.pop("weight"),
            height_cm=given.pop("height"),
            sex=given.pop("sex"),
            dose_mbq=given.pop("dose"),
            injected=given.pop("injected"),
            scan_start=given.pop("scan_start"),
        )
        chosen = [given.pop(name) for name in ("study_uid", "series", "volume")]
        source = replace(StudyChoice(Path(path), *chosen), suv=SuvSettings(given.pop("suv"), edits))
        return callback(source=source, **given)

    command: _Callback = with_source
    for add in reversed((click.argument("path", metavar="STUDY"), *_OPTIONS, *_SUV_OPTIONS)):
        command = add(command)
    return command
