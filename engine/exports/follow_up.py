"""The report's sections on a PET's total burden, and on change since a prior study."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING

from lesionlens.engine.exports.case import ExportedCase
from lesionlens.engine.exports.section import Section
from lesionlens.engine.imaging import Role
from lesionlens.engine.lesions.burden.reviewing import proposals
from lesionlens.engine.lesions.burden.totals import SITES, burden
from lesionlens.engine.lesions.response import wording
from lesionlens.engine.lesions.response.comparison import Comparison, compare
from lesionlens.engine.lesions.wording import format_volume
from lesionlens.engine.words import counted

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PRIOR, _NOW = "#A9B2BE", "#0B5A8A"
_MOST_PLOTTED = 12
_LONGEST_NAME = 28


def sections(case: ExportedCase) -> list[Section]:
    """Either is left out where there is nothing to say."""
    return [*_burden(case), *_follow_up(case)]


def conclusions(case: ExportedCase) -> Iterator[str]:
    """For the impression: each category that was reached, and PRECISE."""
    if comparison := compare(case.study, case.exam, case.findings, case.summary.lesions):
        reached = [title for title, _ in wording.verdicts(comparison, only_reached=True)]
        see = f" See the cautions under {_title(comparison)}." * bool(comparison.warnings)
        if reached:
            yield f"{'. '.join(reached)}.{see}"


def _title(comparison: Comparison) -> str:
    return "Follow-up" if comparison.kind in ("prostate", "other") else "Response"


def _burden(case: ExportedCase) -> Iterator[Section]:
    found = burden(case.exam, case.findings)
    if found is None:
        return
    total, unit = found.total, case.exam.volume(Role.SUV).unit
    lines = [
        f"Total MTV {format_volume(total.mtv_ml)} mL and TLG {total.tlg:.1f} (by {unit}), "
        f"in {counted(total.lesions, 'lesion')}."
    ]
    if found.spread:
        ends = " and ".join(case.censored(each.name, typed=True) for each in found.spread.ends)
        lines.append(
            f"Largest distance between lesions (Dmax): {found.spread.distance_mm:.0f} mm, "
            f"between the centres of {ends}."
        )
    if found.rules:
        lines.append(case.censored(f"Outlines: {'; '.join(found.rules)}."))
    if names := ", ".join(case.censored(each.name, typed=True) for each in found.doubtful):
        lines.append(f"Caution: the total includes outlines that are in doubt: {names}.")
    if waiting := proposals(case.findings):
        regions = counted(len(waiting), "proposed region")
        lines.append(f"Caution: the total leaves out {regions}, neither kept nor dismissed.")
    rows = [
        (SITES[site], str(each.lesions), format_volume(each.mtv_ml), f"{each.tlg:.1f}")
        for site, each in found.by_site.items()
    ]
    table = [("Site", "Lesions", "MTV, mL", "TLG"), *rows] if any(found.by_site) else []
    yield Section("Tumour burden", lines, table)


def _follow_up(case: ExportedCase) -> Iterator[Section]:
    comparison = compare(case.study, case.exam, case.findings, case.summary.lesions)
    if comparison is None:
        return
    censored = partial(case.censored, typed=True)
    lines = [
        wording.interval_line(comparison, with_date=not case.hide_identity),
        *(f"{title}. {reason}" for title, reason in wording.verdicts(comparison)),
        *(f"Caution: {warning}" for warning in comparison.warnings),
    ]
    table = [("Lesion", "Measure", "Prior", "Now", "Change")]
    for title, rows in wording.groups(comparison):
        cells = [row.cells for row in rows] or [("", "", "", "")]
        table += [("" if n else censored(title), *each) for n, each in enumerate(cells)]
    quantity, plotted = wording.plotted(comparison)
    bars = [(censored(change.name), row) for change, row in plotted]
    yield Section(
        _title(comparison),
        [censored(line) for line in lines],
        table if len(table) > 1 else (),
        partial(_plot, quantity, bars) if bars else None,
    )


def _plot(quantity: str, bars: Sequence[tuple[str, wording.Row]]) -> "Figure":
    """A pair of bars for each lesion, the largest first."""
    from matplotlib.figure import Figure

    shown = sorted(bars, key=lambda it: -max(it[1].prior or 0, it[1].current or 0))[:_MOST_PLOTTED]
    figure = Figure(figsize=(6.7, 0.6 + 0.3 * len(shown)), layout="constrained")
    axes = figure.add_subplot()
    for column, (name, colour) in enumerate((("Prior", _PRIOR), ("Now", _NOW))):
        places = [n + 0.4 * column - 0.2 for n in range(len(shown))]
        values = [(row.prior, row.current)[column] or 0 for _, row in shown]
        drawn = axes.barh(places, values, 0.38, color=colour, label=name)
        axes.bar_label(drawn, [row.cells[1 + column] for _, row in shown], padding=2, fontsize=6.5)
    names = [name[:_LONGEST_NAME] for name, _ in shown]
    axes.set_yticks(range(len(shown)), names, parse_math=False)
    largest = f" (the largest {len(shown)} of {len(bars)})" * (len(bars) > len(shown))
    axes.set_xlabel(quantity + largest, fontsize=7)
    axes.invert_yaxis()
    axes.margins(x=0.08)
    axes.tick_params(labelsize=7, length=0)
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside right upper", fontsize=7, frameon=False)
    return figure
