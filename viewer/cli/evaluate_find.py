"""`lesionlens evaluate --find`: the FROC and AFROC of the suggestions."""

from pathlib import Path

import click

from lesionlens.engine.cohorts.detection import suggestion_ratings
from lesionlens.engine.cohorts.plan import CohortOptions
from lesionlens.engine.mrmc import analyse, write_ratings
from lesionlens.engine.mrmc.curves import CurveKind, reader_curves
from lesionlens.engine.mrmc.figure import Chart, FigureStyle, save_figure
from lesionlens.engine.mrmc.ratings import UNMARKED
from lesionlens.engine.mrmc.writing import check_target
from lesionlens.engine.outputs import Output, check_output
from lesionlens.viewer.cli.console import print_json, progress_bar


def evaluate_find(
    options: CohortOptions, folder: Path | None, *, overwrite: bool, as_json: bool
) -> None:
    with progress_bar() as progress:
        ratings = suggestion_ratings(options, progress)
    truth = ratings.truth
    kinds: tuple[CurveKind, CurveKind] = ("FROC", "AFROC" if truth.normal_count else "AFROC1")
    analysis = analyse(ratings, "AFROC" if truth.normal_count else "AFROC1")
    if folder:
        check_target(ratings, folder, overwrite=overwrite)
        figures = {kind: folder / f"{kind.lower()}.png" for kind in kinds}
        for path in figures.values():
            check_output(path, Output.FIGURE, overwrite=overwrite)
        write_ratings(ratings, folder)
        for kind, path in figures.items():
            save_figure(
                Chart(analysis, kind, notes=ratings.notes[:1]), path, FigureStyle(readers=False)
            )

    results = []
    for row, name in enumerate(ratings.modalities):
        estimate = analysis.primary.modalities[name] if analysis.primary else None
        area = float(analysis.values[row, 0])
        ci = estimate.interval_within(0) if estimate and estimate.se else None
        found = int((ratings.lesion_ratings[row] > UNMARKED).sum())
        false = int((ratings.false_marks.modality == row).sum())
        curves = {kind: reader_curves(ratings, kind)[row] for kind in kinds}
        points = {kind: {"x": c.x.tolist(), "y": c.y.tolist()} for kind, c in curves.items()}
        results.append(
            {"found": found, "false_marks": false, "area": area, "ci": ci, "curves": points}
        )
        if not as_json:
            interval = f" (95% CI {ci[0]:.2f} to {ci[1]:.2f})" if ci else ""
            click.echo(
                f"{name}: {found} of {len(truth.lesions)} lesions, {false} false marks in "
                f"{len(truth.cases)} cases; {analysis.fom} {area:.2f}{interval}"
            )
    if as_json:
        counts = {"cases": len(truth.cases), "lesions": len(truth.lesions), "fom": analysis.fom}
        print_json({**counts, **results[0], "baseline": results[1], "notes": ratings.notes})
    else:
        click.echo("\n".join(ratings.notes))
