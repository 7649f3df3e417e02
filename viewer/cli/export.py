"""`lesionlens export`: a study's lesions as DICOM, NIfTI, CSV, PDF and text."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from lesionlens import engine
from lesionlens.engine.errors import InputError
from lesionlens.engine.lesions.findings import LOCKED, Findings
from lesionlens.engine.progress import Progress
from lesionlens.engine.store.work import Work
from lesionlens.viewer.cli.console import (
    device_option,
    json_option,
    model_option,
    print_json,
    progress_bar,
)
from lesionlens.viewer.cli.lesion_options import LesionChoice, lesion_options
from lesionlens.viewer.cli.study_options import StudyChoice, study_options

if TYPE_CHECKING:
    from lesionlens.engine.opening import OpenExam


@click.command()
@study_options
@lesion_options
@click.option("--saved", is_flag=True, help="Export the work that the window saved for the study.")
@click.option(
    "-o",
    "--output",
    "folder",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="The folder to write to.",
)
@model_option
@click.option("--no-model", is_flag=True, help="Report no prediction.")
@device_option
@click.option("--impression", metavar="TEXT", help="The report's impression.")
@click.option("--indication", metavar="TEXT", help="Why the exam was made.")
@click.option("--psa", type=float, metavar="NG_ML", help="The PSA, for its density.")
@click.option("--hide-identity", is_flag=True, help="Name no patient, and so write no DICOM.")
@json_option
def command(
    source: StudyChoice,
    where: LesionChoice,
    saved: bool,
    folder: Path,
    model: str | None,
    no_model: bool,
    device: str,
    impression: str | None,
    indication: str | None,
    psa: float | None,
    hide_identity: bool,
    as_json: bool,
) -> None:
    """Write a report as PDF, text and DICOM, and its lesions as SEG, RTSTRUCT, NIfTI and CSV.

    The report is a draft, unless --saved finds one that was signed in the window.
    """
    if not saved:
        where.check()
    elif where != LesionChoice():
        raise InputError(
            "--saved brings its own lesions: leave out --at, --line, --mask and --threshold."
        )
    if model and no_model:
        raise InputError("Give either --model or --no-model.")

    from lesionlens.engine.exports.folder import replaceable_files
    from lesionlens.engine.models import catalog
    from lesionlens.engine.models.classifier.wording import why_no_model

    inputs = {path.resolve() for path in (where.mask, source.path) if path}
    if own := inputs & {path.resolve() for path in replaceable_files(folder)}:
        raise InputError(
            f"The export could replace its own input, {min(own)}. Choose another folder."
        )
    chosen = catalog.find_model(model) if model else None
    with progress_bar() as progress:
        if saved:
            exam, work = _saved(source, progress)
        else:
            exam = source.open(progress)
            work = Work(findings=Findings(lesions=where.lesions(exam)))
            chosen = chosen or catalog.default_model(exam)
        findings = _entered(work.findings, impression, indication, psa, no_model=no_model)
        if findings.signature and (chosen or work.findings.why_locked(findings)):
            raise InputError(f"{LOCKED} Export it with --saved alone.")
        exported = engine.export(
            exam,
            findings,
            folder,
            engine.load_model(chosen, device) if chosen and not no_model else None,
            predictions=work.predictions,
            hide_identity=hide_identity,
            progress=progress,
        )

    notes = [*exported.notes, *where.repeated(findings.lesions)]
    overlays = (lesion for lesion in findings.lesions if lesion.overlay)
    notes += [f"{lesion.name} is left out: it is an overlay, and no lesion." for lesion in overlays]
    if not findings.signature:
        notes.append("The report is a draft: only a reader at the window can sign it.")
    if not (chosen or saved or no_model):
        notes.append(why_no_model(exam, catalog.models_for(exam)))
    if as_json:
        print_json({"files": [str(path) for path in exported.files], "notes": notes})
        return
    for line in (*exported.files, *(f"Note: {note}" for note in dict.fromkeys(notes))):
        click.echo(line)


def _entered(
    findings: Findings,
    impression: str | None,
    indication: str | None,
    psa: float | None,
    *,
    no_model: bool,
) -> Findings:
    if psa is not None and not 0 < psa < 100_000:
        raise InputError(f"--psa takes a number above 0, in ng/mL, and {psa:g} is no PSA.")
    report = findings.report
    return replace(
        findings,
        impression=findings.impression if impression is None else impression,
        psa_ng_ml=psa or findings.psa_ng_ml,
        report=replace(
            report,
            indication=report.indication if indication is None else indication,
            with_model=report.with_model and not no_model,
        ),
    )


def _saved(source: StudyChoice, progress: Progress) -> tuple[OpenExam, Work]:
    from lesionlens.engine.imaging.roles.assignment import choose
    from lesionlens.engine.store.study_store import StudyStore

    study = source.study(progress)
    work = StudyStore(study).load()
    if work == Work():
        raise InputError("No work is saved for this study. Read it in the window, or use --at.")
    for lesion in work.findings.lesions:
        if lesion.provisional:
            click.echo(f"{lesion.name} is left out: it was clicked, but not kept.", err=True)
    needs_gland = not work.findings.signature
    exam = engine.open_study(choose(study, work.choices), gland=needs_gland, progress=progress)
    return exam if work.use_alignment else replace(exam, alignment=None), work
