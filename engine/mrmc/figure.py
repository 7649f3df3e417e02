"""The figure for a paper: curves on the left, and a forest plot on the right."""

from __future__ import annotations

import io
import itertools
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING

from lesionlens.engine.errors import InputError
from lesionlens.engine.mrmc.analysis import Analysis
from lesionlens.engine.mrmc.curves import AXIS_NAMES, CurveKind, average_curves, reader_curves
from lesionlens.engine.mrmc.forest import forest
from lesionlens.engine.mrmc.ratings import Ratings
from lesionlens.engine.outputs import Output
from lesionlens.engine.writing import replacing

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

FIGURE_SUFFIXES = (".svg", ".png", ".pdf")
_COLOURS = ("#56B4E9", "#E69F00", "#009E73", "#CC79A7", "#D55E00", "#0072B2")


def modality_colours(ratings: Ratings) -> dict[str, str]:
    """From Okabe and Ito's palette, which colour-blind readers can tell apart."""
    return dict(zip(ratings.modalities, itertools.cycle(_COLOURS)))


def save_figure(analysis: Analysis, kind: CurveKind, path: Path, *, readers: bool = True) -> None:
    """The suffix chooses the format. With `readers`, their own curves lie behind the averages."""
    if path.suffix.lower() not in FIGURE_SUFFIXES:
        raise InputError(f"{path.name} must end in one of {', '.join(FIGURE_SUFFIXES)}.")
    figure = _figure(analysis, kind, readers)
    with replacing(path) as draft:
        figure.savefig(draft, dpi=300, metadata={"Creator": Output.FIGURE.signature})


def figure_svg(analysis: Analysis, kind: CurveKind) -> str:
    """An <svg> element, to put in a page."""
    page = io.StringIO()
    _figure(analysis, kind, True).savefig(page, format="svg", metadata={"Creator": "LesionLens"})
    return page.getvalue()[page.getvalue().index("<svg") :]


def _figure(analysis: Analysis, kind: CurveKind, readers: bool) -> Figure:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 4.8), layout="constrained")
    left, right = figure.subplots(1, 2)
    _draw_curves(left, analysis.ratings, kind, readers)
    _draw_forest(right, analysis)
    footer = " ".join(["For research use only.", *analysis.ratings.notes])
    figure.supxlabel(_literal(textwrap.fill(footer, 170)), fontsize=7, color="0.35")
    return figure


def _draw_curves(axes: Axes, ratings: Ratings, kind: CurveKind, readers: bool) -> None:
    colours, curves = modality_colours(ratings), reader_curves(ratings, kind)
    for curve in curves if readers else ():
        axes.plot(curve.x, curve.y, color=colours[curve.modality], linewidth=0.7, alpha=0.45)
    means = [
        axes.plot(curve.x, curve.y, color=colours[curve.modality], linewidth=2.2)[0]
        for curve in average_curves(curves)
    ]
    axes.legend(means, map(_literal, colours), title="Mean of readers", loc="lower right")
    x_name, y_name = AXIS_NAMES[kind]
    axes.set(title=kind, xlabel=x_name, ylabel=y_name, ylim=(0, 1.01))
    axes.set_xlim(0, None if kind == "FROC" else 1)


def _draw_forest(axes: Axes, analysis: Analysis) -> None:
    plot = forest(analysis)
    for place, row in enumerate(plot.rows):
        colour = "black" if row.is_mean else "0.5"
        axes.plot(plot.interval_of(row), (place, place), color=colour)
        axes.plot(row.estimate.value, place, "D" if row.is_mean else "o", color=colour)
    if plot.is_differences:
        axes.axvline(0, color="0.6", linestyle="--", linewidth=0.8)
    axes.set_yticks(range(len(plot.rows)), [_literal(row.label) for row in plot.rows])
    axes.set_xlabel(_literal(plot.axis_name))
    axes.invert_yaxis()
    axes.set_visible(bool(plot.rows))


def _literal(text: str) -> str:
    """matplotlib would read what lies between two dollar signs as mathematics."""
    return text.replace("$", r"\$")
