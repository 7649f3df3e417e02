"""What `train` and `evaluate` share: the options that name a cohort, and how results print."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from lesionlens.engine.cohorts.plan import Check
    from lesionlens.engine.training.report.figures import Figures

Callback = Callable[..., object]
PATH = click.Path(path_type=Path)
_MOST_ROWS_SHOWN = 20

split_option = click.option(
    "--split-by", multiple=True, metavar="COLUMN", help="Split the figures by this column alone."
)
paper_option = click.option(
    "--paper",
    type=PATH,
    metavar="DIR",
    help="Write the plots as SVG and PDF here, and each lesion's result with its patient's id.",
)


def cohort_options(callback: Callback) -> Callback:
    """Add COHORT and its options to a command, which receives them as its first argument."""

    @click.argument("cohort", required=False, type=PATH)
    @click.option("--labelled", is_flag=True, help="Use the lesions labelled in the viewer.")
    @click.option("--labels", type=PATH, help="A label sheet for a folder of patients.")
    @click.option("--id-column", default="", help="The sheet's column of patient ids.")
    @click.option("--label-column", default="", help="The sheet's column of labels.")
    @click.option("--positive", multiple=True, metavar="LABEL", help="A positive label.")
    @click.option(
        "--baseline", multiple=True, metavar="COLUMN", help="A clinical baseline's column."
    )
    @click.option("--no-radiomics", is_flag=True, help="Leave out the radiomics baseline.")
    @functools.wraps(callback)
    def with_cohort(
        cohort: Path | None,
        labelled: bool,
        labels: Path | None,
        id_column: str,
        label_column: str,
        positive: tuple[str, ...],
        baseline: tuple[str, ...],
        no_radiomics: bool,
        **others: object,
    ) -> object:
        from lesionlens.engine.cohorts.label_sheet import LabelSheet
        from lesionlens.engine.cohorts.plan import CohortOptions
        from lesionlens.engine.cohorts.source import CohortSource

        if labelled == (cohort is not None):
            raise click.UsageError("Give either COHORT or --labelled.")
        if (id_column or label_column) and not labels:
            raise click.UsageError("--id-column and --label-column go with --labels.")
        sheet = LabelSheet(labels, id_column, label_column) if labels else None
        source = CohortSource(cohort, sheet)
        options = CohortOptions(
            source, positive=positive, baseline_columns=baseline, radiomics=not no_radiomics
        )
        return callback(options, **others)

    return with_cohort


def echo_check(check: Check, *, in_full: bool = False) -> None:
    """In full it is the command's result; else it is progress, and lists only the first rows."""
    rows = check.unusable if in_full else check.unusable[:_MOST_ROWS_SHOWN]
    lines = [*check.summary, *(f"  {row}" for row in rows)]
    if len(rows) < len(check.unusable):
        lines.append(f"  and {len(check.unusable) - len(rows)} more, which --json lists")
    click.echo("\n".join([*lines, *check.notes]), err=not in_full)


def echo_figures(figures: Figures, *, splits: bool) -> None:
    rows = figures.rows
    for column, groups in figures.splits.items() if splits else ():
        rows += [(f"AUC where {column} is {g.name}", str(g.auc or "too few")) for g in groups]
    width = max(len(name) for name, _ in rows)
    for name, value in rows:
        click.echo(f"{name:{width}}  {value}")
    click.echo(figures.conclusion)


def check_json(check: Check) -> dict[str, object]:
    return {
        "classes": [count.name for count in check.classes],
        "counts": [asdict(count) for count in (*check.classes, check.unlabelled)],
        "recipe": check.recipe.name,
        "unusable": [
            {"row": row.place, "patient": row.patient, "error": row.reason}
            for row in check.unusable
        ],
        "notes": check.notes,
    }


def figures_json(figures: Figures) -> dict[str, object]:
    """`validation` has the shape that `lesionlens models` gives it."""
    auc = figures.auc
    return {
        "validation": {"auc": auc.value, "ci": [auc.low, auc.high]},
        "conclusion": figures.conclusion,
        "figures": asdict(figures),
    }
