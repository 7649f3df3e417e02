"""A study's series as a list shows them: the phases of a dynamic run are one entry."""

from collections.abc import Iterator
from dataclasses import dataclass

from lesionlens.engine.doubts import Doubt
from lesionlens.engine.imaging.contrast.runs import times_s
from lesionlens.engine.imaging.roles.assignment import warnings_of
from lesionlens.engine.imaging.study import Run, Series, Stack, Study


@dataclass(frozen=True, eq=False)
class Entry:
    study: Study
    series: tuple[Series, ...]
    run: Run = ()
    """Empty unless its series hold the phases of one run, and nothing else."""

    @property
    def phases(self) -> list[Stack]:
        return [self.study.stack(ref) for ref in self.run]

    @property
    def numbers(self) -> str:
        """Of its series: "4", or "10–54"."""
        known = [series.number for series in self.series if series.number is not None]
        return "–".join(map(str, sorted({min(known), max(known)}))) if known else ""

    @property
    def extent(self) -> str:
        """Of its run: "45 phases over 149 s"."""
        since_s = times_s(self.phases)
        return f"{len(self.run)} phases" + (f" over {since_s[-1]:.0f} s" if since_s else "")

    @property
    def warnings(self) -> tuple[Doubt, ...]:
        """One that not all of its series have names the first that has it."""
        holders: dict[Doubt, list[Series]] = {}
        for series in self.series:
            for warning in warnings_of(self.study, series):
                holders.setdefault(warning, []).append(series)
        return tuple(
            warning if len(series) == len(self.series) else warning.of(f"Series {series[0].title}")
            for warning, series in holders.items()
        )


def entries_of(study: Study) -> Iterator[Entry]:
    """In the order of the series."""
    grouped: dict[str, Entry] = {}
    for run in study.runs:
        holders = {ref.series_uid: study.series_of(ref) for ref in run}
        if sum(len(series.stacks) for series in holders.values()) == len(run):
            grouped |= dict.fromkeys(holders, Entry(study, tuple(holders.values()), run))
    entries = (grouped.get(series.uid) or Entry(study, (series,)) for series in study.series)
    return iter(dict.fromkeys(entries))
