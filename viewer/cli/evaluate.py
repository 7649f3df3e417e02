"""`lesionlens evaluate`: validate a model on another cohort."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from lesionlens.engine.edition import require_full
from lesionlens.engine.outputs import Output, check_output
from lesionlens.viewer.cli import cohort_options as cohorts
from lesionlens.viewer.cli.console import (
    device_option,
    json_option,
    overwrite_option,
    print_json,
    progress_bar,
)

if TYPE_CHECKING:
    from lesionlens.engine.cohorts.plan import CohortOptions


@click.command()
@click.option("--model", "name", metavar="NAME_OR_DIR", help="The model to test.")
@click.option("--find", is_flag=True, help="Test the suggestions of `find` instead.")
@click.option("--skip-trained", is_flag=True, help="Leave out the patients that it trained on.")
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path),
    metavar="OUT",
    help="Write an HTML report; with --find, a folder of ratings and curves.",
)
@overwrite_option
@device_option
@cohorts.split_option
@cohorts.paper_option
@json_option
@cohorts.cohort_options
def command(
    plan: CohortOptions,
    name: str | None,
    find: bool,
    skip_trained: bool,
    output: Path | None,
    overwrite: bool,
    device: str,
    split_by: tuple[str, ...],
    paper: Path | None,
    as_json: bool,
) -> None:
    """Validate a model on another cohort.

    COHORT is as for `train`. It is refused if the model trained on any of its patients.
    """
    from lesionlens.engine.models.catalog import CARD_FILE, WEIGHTS_FILE, find_model

    if find == (name is not None):
        raise click.UsageError("Give either --model or --find.")
    if name is None:
        if paper:
            raise click.UsageError("--paper goes with --model.")
        from lesionlens.viewer.cli.evaluate_find import evaluate_find

        evaluate_find(plan, output, overwrite=overwrite, as_json=as_json)
        return
    require_full("Validating a model")
    model = find_model(name)
    if output:
        output = output if output.suffix and not output.is_dir() else output / "evaluation.html"
        sheet = plan.source.sheet.path if plan.source.sheet else None
        inputs = [plan.source.path, sheet, model.folder / CARD_FILE, model.folder / WEIGHTS_FILE]
        check_output(output, Output.EVALUATION, inputs, overwrite=overwrite)

    from lesionlens.engine.training.evaluation import evaluate
    from lesionlens.engine.training.report.page import write_report
    from lesionlens.engine.training.report.supplement import check_paper_folder, write_paper

    if paper:
        check_paper_folder(paper, model.folder)
    with progress_bar() as progress:
        plan = replace(plan, skip_seen=skip_trained)
        report = evaluate(model, plan, progress, device=device, split_by=split_by)
    cohorts.echo_check(check := report.prepared.check)
    if output:
        write_report(report, output)
    if paper:
        write_paper(report, paper)
    if as_json:
        print_json(
            {
                "model": model.name,
                **cohorts.check_json(check),
                **cohorts.figures_json(report.figures),
            }
        )
    else:
        cohorts.echo_figures(report.figures, splits=bool(split_by))
