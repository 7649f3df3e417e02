"""`lesionlens gland`: outline the prostate."""

from pathlib import Path

import click

from lesionlens.engine.anatomy.gland import gland_size, require_gland
from lesionlens.engine.imaging import Role
from lesionlens.engine.imaging.files.formats import suffix_to_write
from lesionlens.engine.outputs import Output, check_output
from lesionlens.viewer.cli.console import json_option, overwrite_option, print_json, progress_bar
from lesionlens.viewer.cli.study_options import StudyChoice, study_options


@click.command()
@study_options
@click.option(
    "--save-mask",
    type=click.Path(path_type=Path),
    metavar="OUT",
    help="Write the outline, on the T2's voxels, to a .nii, .nii.gz or .nrrd file.",
)
@overwrite_option
@json_option
def command(source: StudyChoice, save_mask: Path | None, overwrite: bool, as_json: bool) -> None:
    """Outline the prostate on the axial T2, and give its size."""
    from lesionlens.engine.imaging.masks.writing import write_labels

    if save_mask:
        suffix_to_write(save_mask)
    with progress_bar() as progress:
        exam = source.open(progress, roles=[Role.T2])
    t2, gland = exam.volume(Role.T2), require_gland(exam)
    if save_mask:
        check_output(save_mask, Output.MASK, list(exam.study.files), overwrite=overwrite)
        write_labels([gland], save_mask, t2.grid)
    size, warnings = gland_size(exam), [*exam.gland_doubts, *t2.notes]
    if as_json:
        print_json({**vars(size), "warnings": warnings})
        return
    click.echo(f"Gland {size.volume_ml:.1f} mL")
    names = ("Transverse", "Front to back", "Head to foot")
    for name, diameter_mm in zip(names, size.diameters_mm, strict=True):
        click.echo(f"  {name:<15}{diameter_mm:.0f} mm")
    for warning in warnings:
        click.echo(f"Warning: {warning}")
