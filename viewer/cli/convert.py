"""`lesionlens convert`: one volume of a study as NIfTI or NRRD, in real units."""

from dataclasses import replace
from pathlib import Path

import click
import numpy as np

from lesionlens.engine.doubts import Code, Doubt
from lesionlens.engine.errors import InputError
from lesionlens.engine.imaging import ROLE_NAMES, Exam, Role, Scan, Study, Volume, VolumeRef
from lesionlens.engine.imaging.contrast.runs import contrast_run
from lesionlens.engine.imaging.files.formats import suffix_to_write, write_volume
from lesionlens.engine.imaging.selection import pick_role, pick_series, pick_volume
from lesionlens.engine.imaging.volume import AIR_HU
from lesionlens.engine.outputs import Output, check_output
from lesionlens.engine.progress import Progress
from lesionlens.viewer.cli.console import json_option, overwrite_option, print_json, progress_bar
from lesionlens.viewer.cli.study_options import StudyChoice, study_options


@click.command("convert")
@study_options
@click.option(
    "--role",
    type=click.Choice(list(ROLE_NAMES), case_sensitive=False),
    help="The volume that plays this role.",
)
@click.option("--b", type=float, metavar="B", help="The b-value, in s/mm².")
@click.option("--aligned", is_flag=True, help="Register and resample to the T2 or CT grid.")
@click.option(
    "-o",
    "--output",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="OUT.nii[.gz]",
    help="The file to write: .nii, .nii.gz or .nrrd.",
)
@overwrite_option
@json_option
def command(
    source: StudyChoice,
    role: Role | None,
    b: float | None,
    aligned: bool,
    output: Path,
    overwrite: bool,
    as_json: bool,
) -> None:
    """Write one volume in real units: HU, SUV, or ADC in 10⁻⁶ mm²/s."""
    from lesionlens.engine.imaging.loading import load_volume
    from lesionlens.engine.imaging.scanning import scan

    suffix_to_write(output)
    with progress_bar() as progress:
        study, ref = _chosen(source, scan(source.path, progress), role, b)
        check_output(output, Output.VOLUME, study.files, overwrite=overwrite)
        volume = load_volume(study, ref, progress)
        if aligned:
            volume = _aligned(study, ref, volume, progress)
        write_volume(volume, output)
    for note in volume.notes:
        click.echo(f"Note: {note}", err=True)
    if as_json:
        print_json(
            {
                "output": str(output),
                "series": ref.series_uid,
                "volume": ref.number,
                "label": volume.label,
                "unit": volume.unit,
                "shape": volume.grid.shape,
                "warnings": volume.notes,
            }
        )
    else:
        click.echo(f"Wrote {volume.label}{f' in {volume.unit}' * bool(volume.unit)} to {output}")


def _chosen(
    source: StudyChoice, found: Scan, role: Role | None, b: float | None
) -> tuple[Study, VolumeRef]:
    from lesionlens.engine.imaging.roles.assignment import as_prostate

    if role is not None:
        study = replace(source, volume=source.volume if source.series else None).pick(found)
        if role != Role.IMAGE and Role.IMAGE in study.choices.roles:
            raise InputError(f"That series is no {ROLE_NAMES[role]}. Give --series without --role.")
        if role not in study.roles and role not in study.choices.roles:
            study = as_prostate(study)  # asking for the ADC of a brain is clear enough
        return study, pick_role(study, role, number=source.volume, b=b)
    if len(source.series) > 1:
        raise InputError("One volume is written at a time: give --series once.")
    study = source.pick_study(found)
    series = pick_series(study, next(iter(source.series), None))
    return study, pick_volume(study, series.uid, number=source.volume, b=b)


def _aligned(study: Study, ref: VolumeRef, volume: Volume, progress: Progress) -> Volume:
    from lesionlens.engine.imaging.loading import load_exam
    from lesionlens.engine.imaging.registration import align
    from lesionlens.engine.imaging.roles.assignment import fitting_role, mismatch

    role = fitting_role(study, ref)
    reference = Role.CT if role in (Role.CT, Role.SUV) or Role.T2 not in study.roles else Role.T2
    if reference not in study.roles:
        raise InputError("This study has no axial T2 and no CT to align to.")
    notes = mismatch(study, ref, study.roles[reference])
    if role in (Role.ADC, Role.DWI) and reference == Role.T2:
        exam = load_exam(study, progress, roles=(Role.T2, Role.ADC))
        progress("Aligning the series", 0, 0)
        exam = align(Exam({**exam.volumes, role: volume}, missing=exam.missing))
        volume = exam.aligned(role)
        if exam.alignment and not exam.alignment.accepted:
            notes = (*notes, Doubt(Code.REGISTRATION, exam.alignment.note))
    if ref in contrast_run(study) and reference == Role.T2:
        volume = _aligned_phase(study, ref, volume, progress)
    air = AIR_HU if volume.unit == "HU" else 0.0
    volume = volume.resampled(study.stack(study.roles[reference]).grid, outside=air)
    return replace(volume, notes=(*volume.notes, *notes))


def _aligned_phase(study: Study, ref: VolumeRef, volume: Volume, progress: Progress) -> Volume:
    """As the window shows it."""
    from lesionlens.engine.imaging.contrast.loading import load_phases
    from lesionlens.engine.imaging.contrast.registration import register_phases
    from lesionlens.engine.imaging.loading import load_volume

    t2 = load_volume(study, study.roles[Role.T2], progress)
    phases = register_phases(load_phases(study, progress), t2, progress).aligned()
    data, notes = np.nan_to_num(phases.data[phases.refs.index(ref)]), phases.notes
    if phases.alignment and not phases.alignment.accepted:
        notes += (Doubt(Code.REGISTRATION, phases.alignment.note),)
    return Volume(data, phases.grid, label=volume.label, notes=notes)
