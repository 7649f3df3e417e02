"""`lesionlens measure`: outline or read lesions, and measure them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from lesionlens.engine.errors import InputError
from lesionlens.engine.imaging import MAIN_ROLES, Exam, Role, format_point
from lesionlens.engine.imaging.files.formats import suffix_to_write
from lesionlens.engine.lesions.exam_notes import exam_notes
from lesionlens.engine.lesions.findings import Findings
from lesionlens.engine.lesions.measurements import Measurements, Summary, measure_findings
from lesionlens.engine.lesions.outline.touching import overlap
from lesionlens.engine.lesions.outline_settings import OutlineSettings
from lesionlens.engine.lesions.shapes import same_voxels
from lesionlens.engine.lesions.wording import format_volume, measurement_lines
from lesionlens.engine.outputs import Output, check_output
from lesionlens.viewer.cli.console import json_option, overwrite_option, print_json, progress_bar
from lesionlens.viewer.cli.lesion_options import LesionChoice, lesion_options
from lesionlens.viewer.cli.measure_table import TableChoice, is_cohort
from lesionlens.viewer.cli.study_options import StudyChoice, study_options

if TYPE_CHECKING:
    from lesionlens.engine.imaging.study import Study
    from lesionlens.engine.lesions.lesion import Lesion


@click.command()
@study_options
@lesion_options
@click.option(
    "--grow",
    type=click.FloatRange(-1, 1),
    default=0.0,
    help="Shrink (down to -1) or grow (up to 1) the outlines of --at.",
)
@click.option(
    "--box",
    "box_mm",
    type=click.FloatRange(1, 500),
    metavar="MM",
    help="Keep each outline inside a cube of this side around its point.",
)
@click.option("--on-ct", is_flag=True, help="In a PET/CT, outline on the CT.")
@click.option(
    "--save-mask",
    type=click.Path(path_type=Path),
    metavar="OUT",
    help="Write the outlines as labels 1, 2, ... to a .nii, .nii.gz or .nrrd file.",
)
@click.option("--features", is_flag=True, help="Add the IBSI's radiomic features of each image.")
@click.option(
    "--voxel-mm",
    type=click.FloatRange(0.25, 10),
    metavar="MM",
    help="Resample to this for the features; by default 2 for CT, 3 for PET and 1 for MRI.",
)
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path),
    metavar="OUT.csv",
    help="Write a row for each lesion, as CSV or xlsx.",
)
@overwrite_option
@json_option
def command(
    source: StudyChoice,
    where: LesionChoice,
    grow: float,
    box_mm: float | None,
    on_ct: bool,
    save_mask: Path | None,
    features: bool,
    voxel_mm: float | None,
    output: Path | None,
    overwrite: bool,
    as_json: bool,
) -> None:
    """Outline lesions at points, or read them from a mask file, and measure them.

    STUDY may also be a cohort table, as CSV or xlsx. After an interruption, that resumes.
    """
    table = TableChoice(output, features, voxel_mm, overwrite)
    table.check(as_json=as_json)
    if is_cohort(source.path):
        shaped = grow or box_mm or on_ct or save_mask
        if shaped or where != LesionChoice() or source != StudyChoice(source.path):
            raise InputError("A cohort table names its own images and lesions: leave out the rest.")
        table.measure_cohort(source.path, as_json=as_json)
        return
    where.check()
    if where.mask and (grow or box_mm or on_ct):
        raise InputError("--grow, --box and --on-ct shape the outlines of --at, not a mask's.")
    if save_mask:
        suffix_to_write(save_mask)
    with progress_bar() as progress:
        exam = source.open(progress, roles=MAIN_ROLES)
    study = exam.study
    if on_ct:
        exam.volume(Role.CT)
    settings = OutlineSettings(grow=grow, box_mm=box_mm, on_ct=on_ct)
    lesions = where.lesions(exam, settings)
    summary = measure_findings(exam, Findings(lesions=lesions))
    notes = image_notes(study, exam) + where.repeated(lesions)
    if save_mask:
        check_output(save_mask, Output.MASK, [*study.files, where.mask], overwrite=overwrite)
        notes += _save(lesions, exam, save_mask)
    extras = table.measure_study(exam, lesions, [*study.files, where.mask])

    if as_json:
        print_json(
            {
                "lesions": [
                    lesion_json(each, summary.lesions[each.id]) | extras.get(each.id, {})
                    for each in lesions
                ],
                "total_mtv_ml": summary.total_mtv_ml,
                "total_tlg": summary.total_tlg,
                "warnings": notes,
            }
        )
    else:
        _print(lesions, summary, notes)


def image_notes(study: Study, exam: Exam) -> list[str]:
    """What to know about the images before trusting any of the numbers."""
    return list(dict.fromkeys([*study.warnings, *exam_notes(exam)]))


def _save(lesions: Sequence[Lesion], exam: Exam, path: Path) -> list[str]:
    """Write the labels on the image that the outlines were made on, and say what that lost."""
    from lesionlens.engine.imaging.masks.writing import write_labels

    masks = [lesion.mask for lesion in lesions if lesion.mask is not None]
    grids = [exam.reference.grid, *(exam.aligned(role).grid for role in exam.volumes)]
    own = (grid for grid in grids if all(same_voxels(mask.grid, grid) for mask in masks))
    grid = next(own, exam.reference.grid)
    write_labels(masks, path, grid)
    return [
        f"{later.name} overlaps {earlier.name}, whose label the shared voxels have in {path.name}."
        for number, later in enumerate(lesions)
        for earlier in lesions[:number]
        if overlap(earlier.mask, later.mask)
    ]


def lesion_json(lesion: Lesion, measured: Measurements) -> dict[str, object]:
    values = {
        role: {key: value for key, value in asdict(each).items() if value is not None}
        for role, each in measured.values.items()
    }
    return {
        "name": lesion.name,
        "point_mm": lesion.point_mm,
        "overlay": lesion.overlay,
        **asdict(measured),
        "values": values,
        "location": measured.location and measured.location.as_json(),
    }


def _print(lesions: Sequence[Lesion], summary: Summary, notes: Sequence[str]) -> None:
    for lesion in lesions:
        measured = summary.lesions[lesion.id]
        aside = " (an organ, in no total)" * lesion.overlay
        click.echo(f"{lesion.name}{aside}, centred on {format_point(measured.centroid_mm)}")
        for name, text in measurement_lines(measured):
            click.echo(f"  {name:<11}{text}")
        for warning in measured.warnings:
            click.echo(f"  {'Warning':<11}{warning}")
    if len(lesions) > 1 and summary.total_mtv_ml is not None:
        click.echo(
            f"Total MTV {format_volume(summary.total_mtv_ml)} mL, TLG {summary.total_tlg:.1f}"
        )
    for note in notes:
        click.echo(f"Note: {note}")
