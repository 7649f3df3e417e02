"""The figure for a paper: curves, and beside or below them a forest plot."""

from __future__ import annotations

import io
import itertools
import textwrap
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from lesionlens.engine.errors import InputError
from lesionlens.engine.mrmc.analysis import Analysis
from lesionlens.engine.mrmc.curves import AXIS_NAMES, CurveKind, average_curves, reader_curves
from lesionlens.engine.mrmc.forest import Forest, forest
from lesionlens.engine.mrmc.labels import AS_NAMED, Labels
from lesionlens.engine.mrmc.ratings import Ratings
from lesionlens.engine.mrmc.wording import legend_entry
from lesionlens.engine.outputs import Output
from lesionlens.engine.writing import replacing

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

FIGURE_SUFFIXES = (".pdf", ".svg", ".tif", ".tiff", ".png")
COLUMN_WIDTHS_MM = {"One column": 85.0, "One and a half": 114.0, "Two columns": 174.0}
WIDTHS_MM, DPIS = (60, 300), (72, 1200)
MACHINE_COLOURS = ("#009E73", "#999999")
_COLOURS = ("#56B4E9", "#E69F00", "#009E73", "#CC79A7", "#D55E00", "#0072B2")
_SIDE_BY_SIDE_FROM_MM = 140
_MM_PER_INCH = 25.4
_TEXT_PT, _FOOTER_PT = 8, 6


@dataclass(frozen=True, kw_only=True)
class FigureStyle:
    """Text is 8 pt at the width given, which is therefore the one to print at."""

    labels: Labels = AS_NAMED
    width_mm: float = COLUMN_WIDTHS_MM["Two columns"]
    dpi: int = 300
    readers: bool = True
    """Whether their own curves lie behind the averages."""
    forest: bool = True

    def __post_init__(self) -> None:
        if not (WIDTHS_MM[0] <= self.width_mm <= WIDTHS_MM[1] and DPIS[0] <= self.dpi <= DPIS[1]):
            raise InputError(
                f"A figure is {WIDTHS_MM[0]} to {WIDTHS_MM[1]} mm wide, at {DPIS[0]} to "
                f"{DPIS[1]} dpi."
            )


@dataclass(frozen=True, eq=False)
class Chart:
    """What a figure shows."""

    analysis: Analysis
    kind: CurveKind
    machine: Analysis | None = None
    """Of the same cases with no reader. Its curves are dashed."""
    notes: tuple[str, ...] = ()


def modality_colours(ratings: Ratings) -> dict[str, str]:
    """From Okabe and Ito's palette, which colour-blind readers can tell apart."""
    return dict(zip(ratings.modalities, itertools.cycle(_COLOURS)))


def save_figure(chart: Chart, path: Path, style: FigureStyle) -> None:
    """The suffix chooses the format. A PDF embeds its fonts as TrueType, as journals ask."""
    from matplotlib import rc_context

    suffix, signature = path.suffix.lower(), Output.FIGURE.signature
    if suffix not in FIGURE_SUFFIXES:
        raise InputError(f"{path.name} must end in one of {', '.join(FIGURE_SUFFIXES)}.")
    figure = _figure(chart, style)
    with replacing(path) as draft, rc_context({"pdf.fonttype": 42}):
        if suffix in (".tif", ".tiff"):
            from PIL import Image

            figure.savefig(drawn := io.BytesIO(), format="png", dpi=style.dpi)
            with Image.open(drawn) as image:  # journals take no alpha channel
                options = {"compression": "tiff_lzw", "dpi": (style.dpi,) * 2}
                image.convert("RGB").save(draft, "TIFF", software=signature, **options)
        else:
            figure.savefig(draft, dpi=style.dpi, metadata={"Creator": signature})


def figure_svg(chart: Chart, style: FigureStyle) -> str:
    """An <svg> element, to put in a page."""
    page = io.StringIO()
    _figure(chart, style).savefig(page, format="svg", metadata={"Creator": "LesionLens"})
    return page.getvalue()[page.getvalue().index("<svg") :]


def _figure(chart: Chart, style: FigureStyle) -> Figure:
    from matplotlib.figure import Figure

    plot, width_mm = forest(chart.analysis, style.labels), style.width_mm
    footer = textwrap.wrap(" ".join(["For research use only.", *chart.notes]), int(0.8 * width_mm))
    figure = Figure(layout="constrained")
    if not (style.forest and plot.rows):
        height_mm, panels = width_mm, [figure.subplots()]
    elif width_mm >= _SIDE_BY_SIDE_FROM_MM:
        height_mm, panels = 0.52 * width_mm, figure.subplots(1, 2, width_ratios=(1.3, 1))
    else:
        heights_mm = 0.95 * width_mm, 14 + 4.5 * len(plot.rows)
        height_mm, rows = sum(heights_mm), figure.add_gridspec(2, height_ratios=heights_mm)
        panels = [figure.add_subfigure(rows[place]).subplots() for place in (0, 1)]
    figure.set_size_inches(width_mm / _MM_PER_INCH, (height_mm + 2.6 * len(footer)) / _MM_PER_INCH)
    _draw_curves(panels[0], chart, style)
    for axes in panels[1:]:
        _draw_forest(axes, plot)
    for axes in panels:
        axes.tick_params(labelsize=_TEXT_PT)
        axes.spines[["top", "right"]].set_visible(False)
        for label in (axes.xaxis.label, axes.yaxis.label):
            label.set(fontsize=_TEXT_PT, wrap=True)
    figure.supxlabel(_literal("\n".join(footer)), fontsize=_FOOTER_PT, color="0.35")
    return figure


def _draw_curves(axes: Axes, chart: Chart, style: FigureStyle) -> None:
    analysis, machine, kind = chart.analysis, chart.machine, chart.kind
    colours, curves = modality_colours(analysis.ratings), reader_curves(analysis.ratings, kind)
    for curve in curves if style.readers else ():
        axes.plot(curve.x, curve.y, color=colours[curve.modality], linewidth=0.5, alpha=0.45)
    lines, entries = [], []
    for curve in average_curves(curves):
        lines += axes.plot(curve.x, curve.y, color=colours[curve.modality], linewidth=1.7)
        entries.append(legend_entry(analysis, curve.modality, style.labels))
    if machine:
        for curve, colour in zip(
            reader_curves(machine.ratings, kind), MACHINE_COLOURS, strict=False
        ):
            lines += axes.plot(curve.x, curve.y, color=colour, linewidth=1.2, linestyle="--")
            entries.append(legend_entry(machine, curve.modality, style.labels))
    legend = axes.legend(
        lines, map(_literal, entries), loc="lower right", fontsize=_TEXT_PT - 1, edgecolor="none"
    )
    legend.set_in_layout(False)
    x_name, y_name = AXIS_NAMES[kind]
    axes.set(xlabel=x_name, ylabel=y_name, ylim=(0, 1.01))
    axes.set_xlim(0, None if kind == "FROC" else 1)


def _draw_forest(axes: Axes, plot: Forest) -> None:
    for place, row in enumerate(plot.rows):
        colour, marker = ("black", "D") if row.is_mean else ("0.5", "o")
        axes.plot(plot.interval_of(row), (place, place), color=colour, linewidth=1)
        axes.plot(row.estimate.value, place, marker, color=colour, markersize=4)
    if plot.is_differences:
        axes.axvline(0, color="0.6", linestyle="--", linewidth=0.7)
    axes.locator_params(axis="x", nbins=4)
    axes.set_yticks(range(len(plot.rows)), [_literal(row.label) for row in plot.rows])
    axes.set(xlabel=_literal(plot.axis_name), ylim=(len(plot.rows) - 0.5, -0.5))


def _literal(text: str) -> str:
    """matplotlib would read what lies between two dollar signs as mathematics."""
    return text.replace("$", r"\$")
