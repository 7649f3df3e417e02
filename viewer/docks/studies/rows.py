"""What each row of the Studies dock says."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from lesionlens.engine.imaging import Role, Series, Study, VolumeRef
from lesionlens.engine.imaging.contrast.runs import times_s
from lesionlens.engine.imaging.entries import Entry, entries_of
from lesionlens.engine.imaging.roles.assignment import warnings_of
from lesionlens.engine.imaging.study import Skipped, Stack
from lesionlens.engine.words import counted
from lesionlens.viewer.state import State

_MOST_FILES = 200
"""Of those skipped for one reason, how many are named."""
_CHIPS = {
    Role.T2: "T2", Role.DWI: "DWI", Role.ADC: "ADC", Role.T2_SAG: "T2 sag", Role.T2_COR: "T2 cor",
    Role.DCE: "DCE", Role.CT: "CT", Role.SUV: "SUV", Role.PET: "PET",
}  # fmt: skip


@dataclass(frozen=True, eq=False)
class TreeRow:
    title: str
    detail: str = ""
    """A second line."""
    chip: str = ""
    """A word at the right edge: a role, or that a study is open."""
    warnings: tuple[str, ...] = ()
    strong: bool = False
    study: Study | None = None
    ref: VolumeRef | None = None
    """The volume that a drag of the row carries."""
    has_picture: bool = False
    mask: Path | None = None
    children: tuple["TreeRow", ...] = ()

    @property
    def tip(self) -> str:
        lines = (self.title, self.detail, *(f"⚠ {warning}" for warning in self.warnings))
        return "\n".join(filter(None, lines))


def patient_row(study: Study) -> TreeRow:
    names = dict.fromkeys(filter(None, (study.patient.name, study.patient.id)))
    return TreeRow(" · ".join(names) or "Unnamed patient", strong=True)


def study_row(study: Study, state: State) -> TreeRow:
    is_open = is_same(study, state.study)
    is_prior = state.prior is not None and is_same(study, state.prior.study)
    words = (study.date, study.description)
    return TreeRow(
        " · ".join(filter(None, words)) or "Study",
        chip="open" if is_open else "prior" if is_prior else "",
        warnings=study.warnings,
        study=study,
    )


def content_rows(study: Study, state: State) -> Iterator[TreeRow]:
    """A study's series, then its files of outlines."""
    for entry in entries_of(study):
        yield _run_row(entry, state) if entry.run else _series_row(study, entry.series[0], state)
    for mask in study.masks:
        name = mask.description or mask.path.name
        yield TreeRow(name, chip=mask.format, study=study, mask=mask.path)


def skipped_row(skipped: Iterable[Skipped]) -> TreeRow:
    by_reason = defaultdict(list)
    for each in skipped:
        by_reason[each.reason].append(each.path)
    title = f"{counted(sum(map(len, by_reason.values())), 'file')} skipped"
    reasons = (
        TreeRow(counted(len(paths), "file"), warnings=(reason,), children=_file_rows(paths))
        if len(paths) > 1
        else TreeRow(paths[0].name, str(paths[0].parent), warnings=(reason,))
        for reason, paths in list(by_reason.items())[:_MOST_FILES]
    )
    return TreeRow(title, children=tuple(reasons))


def is_same(study: Study, other: Study | None) -> bool:
    """A careless export can give two patients one study UID."""
    return other is not None and study.long_key == other.long_key


def _series_row(study: Study, series: Series, state: State) -> TreeRow:
    stacks = series.stacks
    with_role = [stack for stack in stacks if study.role_of(stack.ref)]
    acquired = [stack for stack in stacks if not stack.computed_from] or stacks
    shown = with_role[0] if with_role else acquired[-1 if series.b_values else 0]
    parts = [counted(shown.grid.shape[0], f"{shown.plane} slice")]
    if series.b_values:
        parts.insert(0, "b" + "/".join(f"{b:g}" for b in series.b_values))
    elif len(stacks) > 1:
        parts.insert(0, f"{len(stacks)} volumes")
    warnings = (*_why_unread(study, series, state), *warnings_of(study, series))
    return TreeRow(
        series.title,
        " · ".join(parts),
        " ".join(filter(None, (_chip(study, stack) for stack in with_role))),
        tuple(state.discreet(each, study) for each in warnings),
        study=study,
        ref=shown.ref,
        has_picture=True,
        children=tuple(_volume_row(study, stack) for stack in stacks if len(stacks) > 1),
    )


def _run_row(entry: Entry, state: State) -> TreeRow:
    study, first = entry.study, entry.phases[0]
    unread = (why for series in entry.series for why in _why_unread(study, series, state))
    shown = next((stack for stack in entry.phases if study.role_of(stack.ref)), first)
    times = [f" · {time_s:.0f} s" for time_s in times_s(entry.phases) or ()]
    times = times or [""] * len(entry.run)
    return TreeRow(
        f"{entry.numbers} {entry.series[0].description}".strip(),
        f"{entry.extent} · {counted(first.grid.shape[0], f'{first.plane} slice')}",
        _chip(study, shown),
        tuple(state.discreet(each, study) for each in (*unread, *entry.warnings)),
        study=study,
        ref=shown.ref,
        has_picture=True,
        children=tuple(
            TreeRow(f"Phase {number}{time}", study=study, ref=ref)
            for number, (ref, time) in enumerate(zip(entry.run, times, strict=True), 1)
        ),
    )


def _why_unread(study: Study, series: Series, state: State) -> Iterator[str]:
    """Why a series that holds a role is not in the open exam."""
    missing = state.exam.missing if state.exam and is_same(study, state.study) else {}
    for role, ref in study.roles.items():
        if ref.series_uid == series.uid and role in missing:
            yield missing[role]


def _volume_row(study: Study, stack: Stack) -> TreeRow:
    label = stack.label or f"Volume {stack.ref.number}"
    return TreeRow(label, chip=_chip(study, stack), study=study, ref=stack.ref)


def _chip(study: Study, stack: Stack) -> str:
    return _CHIPS.get(study.role_of(stack.ref) or Role.IMAGE, "")


def _file_rows(paths: list[Path]) -> tuple[TreeRow, ...]:
    rows = tuple(TreeRow(path.name, str(path.parent)) for path in paths[:_MOST_FILES])
    more = len(paths) - len(rows)
    return (*rows, TreeRow(f"and {more:,} more")) if more else rows
