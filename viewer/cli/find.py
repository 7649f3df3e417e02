"""`lesionlens find`: suggest where to look."""

import click

from lesionlens.engine.errors import InputError
from lesionlens.engine.imaging import MAIN_ROLES, format_point
from lesionlens.engine.lesions.outline_settings import Threshold
from lesionlens.viewer.cli.console import json_option, print_json, progress_bar
from lesionlens.viewer.cli.lesion_options import threshold_option
from lesionlens.viewer.cli.study_options import StudyChoice, study_options


@click.command()
@study_options
@threshold_option
@json_option
def command(source: StudyChoice, threshold: str | None, as_json: bool) -> None:
    """Suggest where to look, on prostate MRI or PET, best first."""
    from lesionlens.engine.lesions.finding import find
    from lesionlens.engine.lesions.suggestions import CAUTION, caption

    rule = Threshold.parse(threshold) if threshold else Threshold()
    with progress_bar() as progress:
        exam = source.open(progress, roles=MAIN_ROLES)
    if threshold and exam.kind != "petct":
        raise InputError("--threshold is for regions on PET, and this study has none.")
    candidates, warnings = find(exam, rule), [*exam.study.warnings, *exam.gland_doubts]
    if as_json:
        listed = [{"point_mm": each.point_mm, "score": each.score} for each in candidates]
        print_json({"candidates": listed, "warnings": warnings})
        return
    for number, each in enumerate(candidates, 1):
        click.echo(f"{number:>2}  {format_point(each.point_mm)}  {caption(exam, each)}")
    click.echo("\n".join([*(f"Warning: {each}" for each in warnings), CAUTION[bool(candidates)]]))
