"""`lesionlens compare`: follow lesions of a study back to a prior one."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from lesionlens import engine
from lesionlens.engine.errors import AmbiguousError, InputError
from lesionlens.engine.imaging import MAIN_ROLES, Point, Role
from lesionlens.engine.imaging.pet.header import SuvInputs, SuvSettings
from lesionlens.engine.imaging.scanning import scan
from lesionlens.engine.lesions.burden.carrying import carried_to_ct
from lesionlens.engine.lesions.burden.liver import suggest_liver
from lesionlens.engine.lesions.burden.twins import is_on_ct
from lesionlens.engine.lesions.findings import Findings
from lesionlens.engine.lesions.follow_up import NODES, Decisions, FollowUp, Match
from lesionlens.engine.lesions.lesion import Lesion
from lesionlens.engine.lesions.measurements import measure_findings
from lesionlens.engine.lesions.outline_settings import Threshold
from lesionlens.engine.lesions.response import wording
from lesionlens.engine.lesions.response.comparison import Comparison, compare
from lesionlens.engine.lesions.response.counterparts import faint_lesion
from lesionlens.engine.lesions.response.guards import begin_follow_up, objections
from lesionlens.engine.lesions.response.motion import moved
from lesionlens.engine.lesions.response.pairing import Pairing
from lesionlens.engine.lesions.response.recist import diameters_mm
from lesionlens.engine.progress import Progress, silent
from lesionlens.viewer.cli.console import (
    LineType,
    PointType,
    json_option,
    print_json,
    progress_bar,
)
from lesionlens.viewer.cli.lesion_options import LesionChoice, lesion_options
from lesionlens.viewer.cli.measure import image_notes, lesion_json
from lesionlens.viewer.cli.study_options import StudyChoice, study_options

if TYPE_CHECKING:
    from lesionlens.engine.imaging import Study
    from lesionlens.engine.opening import OpenExam

_POINT, _LINE = PointType(), LineType()
_MM = click.FloatRange(1, 2000)
_NODE_WORDS = ("node", "nodes", "lymph node", NODES)


@click.command()
@click.argument("prior_path", metavar="PRIOR", type=click.Path(path_type=Path))
@study_options
@lesion_options
@click.option("--prior-study", metavar="UID", help="One of several studies under PRIOR.")
@click.option("--prior-weight", type=float, metavar="KG", help="In place of the prior's header's.")
@click.option("--prior-dose", type=float, metavar="MBQ", help="Likewise.")
@click.option(
    "--prior-at", type=_POINT, multiple=True, help="For each --at, its place in the prior."
)
@click.option("--prior-line", type=_LINE, multiple=True, help="For each --line, the prior's.")
@click.option(
    "--organ", multiple=True, metavar="NAME", help="For each lesion, its organ or 'node': RECIST."
)
@click.option("--liver", type=_POINT, help="The centre of the liver's sphere, in the current PET.")
@click.option("--find-liver", is_flag=True, help="Put that sphere where it is suggested.")
@click.option("--baseline-sum", type=_MM, metavar="MM", help="RECIST's, if before the prior.")
@click.option("--smallest-sum", type=_MM, metavar="MM", help="Likewise.")
@click.option(
    "--as-given", is_flag=True, help="Go on although the patient differs or the prior is later."
)
@json_option
def command(
    prior_path: Path, source: StudyChoice, where: LesionChoice, as_json: bool, **given: Any
) -> None:
    """Follow lesions, clicked on the current STUDY, back to the PRIOR.

    --suv, --height and --sex hold for both studies. Other options without "prior" in their names
    are the current study's.
    """
    where.check()
    for flag, own, theirs in (
        ("at", where.points, given["prior_at"]),
        ("line", where.lines, given["prior_line"]),
    ):
        if theirs and len(own) != len(theirs):
            raise InputError(f"Give one --prior-{flag} for each --{flag}, in the same order.")
    with progress_bar() as progress:
        study, prior_study = _study(source, progress), _prior_study(prior_path, source, given)
        if (against := objections(study, prior_study)) and not given["as_given"]:
            advice = "The prior comes first. If both are right as they are, add --as-given."
            raise InputError(" ".join([*against, advice]))
        follow_up = begin_follow_up(study, prior_study, as_given=True)
        exam, prior = (
            engine.open_study(each, roles=MAIN_ROLES, progress=progress)
            for each in (study, prior_study)
        )
        lesions = _lesions(exam, where)
        pairing, findings = Pairing(exam, prior_study, prior), _with_twins(exam, lesions)
        liver_mm, notes = _liver(exam, prior, pairing, given)
        findings = findings.with_sphere("liver", liver_mm) if liver_mm else findings
        follow_up = _decided(follow_up, lesions, where, given)
        for point_mm in given["prior_at"]:
            prior.require_inside(point_mm)
        followed = pairing.follow(findings, follow_up, progress)
    findings = followed.applied_to(findings)
    measured = measure_findings(exam, findings).lesions
    comparison = compare(study, exam, findings, measured)
    assert comparison is not None
    for when, opened, visit in (
        ("In the prior", prior, comparison.prior),
        ("Now", exam, comparison.current),
    ):
        unsaid = (
            each for each in image_notes(opened.study, opened) if not each.endswith(visit.warnings)
        )
        notes += [f"{when}: {each}" for each in unsaid]
    if comparison.percist and comparison.percist.lacks_body:
        notes.append("For lean mass, give --weight, --prior-weight, --height and --sex as needed.")
    warnings = [*comparison.warnings, *notes, *where.repeated(lesions)]
    if not as_json:
        _print(comparison, warnings)
        return
    rows = []
    for change, lesion in zip(comparison.changes, lesions, strict=True):
        before = followed.in_prior[lesion.id] if change.prior else None
        now = lesion_json(lesion, measured[lesion.id]) if change.current else None
        then = before and lesion_json(
            replace(before, name=lesion.name), engine.measure(prior, before)
        )
        rows.append({"name": lesion.name, "status": change.status, "prior": then, "current": now})
    if comparison.percist and not comparison.percist.category:
        warnings.insert(0, f"There is no PERCIST category. {comparison.percist.reason}")
    print_json({**_response_json(comparison, rows), "warnings": warnings})


def _study(choice: StudyChoice, progress: Progress = silent) -> Study:
    """An SUV image that is no DICOM takes a body's size here, since PERCIST needs lean mass."""
    found, edits = scan(choice.path, progress), choice.suv.edits
    study = replace(choice, suv=SuvSettings()).pick(found)
    is_body_alone = edits == SuvInputs(edits.weight_kg, edits.height_cm, edits.sex)
    if is_body_alone and Role.SUV in study.roles and not any(each.pet for each in study.series):
        return replace(study, choices=replace(study.choices, suv=choice.suv))
    return choice.pick(found)


def _prior_study(path: Path, source: StudyChoice, given: dict[str, Any]) -> Study:
    own = source.suv.edits
    edits = SuvInputs(given["prior_weight"], own.height_cm, own.sex, given["prior_dose"])
    choice = StudyChoice(path, given["prior_study"], suv=SuvSettings(source.suv.kind, edits))
    try:
        return _study(choice)
    except AmbiguousError as error:
        raise AmbiguousError(str(error).replace("--study", "--prior-study")) from None


def _lesions(exam: OpenExam, where: LesionChoice) -> tuple[Lesion, ...]:
    """As `measure` outlines them. Where uptake has gone, the point still makes a lesion."""
    faint = []
    if exam.kind == "petct":
        threshold = Threshold.parse(where.threshold) if where.threshold else Threshold()
        faint = [
            it for at in dict.fromkeys(where.points) if (it := faint_lesion(exam, at, threshold))
        ]
    if not faint:
        return tuple(each for each in where.lesions(exam) if each.is_kept)
    others = tuple(at for at in where.points if all(at != each.point_mm for each in faint))
    order = {at: place for place, at in reversed(list(enumerate(where.points)))}
    lesions = [*faint, *replace(where, points=others).lesions(exam)]
    lesions.sort(key=lambda each: order.get(each.point_mm, len(where.points)))
    return Findings.of(replace(each, name=Lesion.name) for each in lesions).lesions


def _with_twins(exam: OpenExam, lesions: Sequence[Lesion]) -> Findings:
    """Only an outline that the CT itself bounds is taken, as nobody is here to correct another."""
    twins = []
    for lesion in lesions:
        if Role.CT in exam.volumes and not (is_on_ct(exam, lesion) or lesion.is_marker):
            with suppress(InputError):  # the CT does not reach it
                twins.append(carried_to_ct(exam, lesion))
    return Findings(lesions=(*lesions, *(each for each in twins if is_on_ct(exam, each))))


def _liver(
    exam: OpenExam, prior: OpenExam, pairing: Pairing, given: dict[str, Any]
) -> tuple[Point | None, list[str]]:
    """A liver that is too faint or too hot to be found now takes its place from the prior."""
    centre_mm: Point | None = given["liver"]
    if centre_mm and exam.volume(Role.SUV).grid.voxel_at(centre_mm) is None:
        raise InputError("--liver lies outside the current PET.")
    if centre_mm or not given["find_liver"]:
        return centre_mm, []
    centre_mm = suggest_liver(exam)
    if not centre_mm and Role.SUV in prior.volumes and (there_mm := suggest_liver(prior)):
        rigid = pairing.motion.to_current(there_mm)
        centre_mm = None if rigid is None else moved(there_mm, rigid)
    if centre_mm is None:
        return None, ["No place for the liver's sphere was found. Give one with --liver."]
    place = ",".join(f"{mm:.0f}" for mm in centre_mm)
    return centre_mm, [f"The liver's sphere, at {place}, is a suggestion."]


def _decided(
    follow_up: FollowUp, lesions: Sequence[Lesion], where: LesionChoice, given: dict[str, Any]
) -> FollowUp:
    names = [" ".join(each.casefold().split()) for each in given["organ"]]
    if names and len(names) != len(lesions):
        raise InputError(
            f"Give one --organ for each of the {len(lesions)} lesions, in their order."
        )
    organs = [NODES if each in _NODE_WORDS else each for each in names] or [""] * len(lesions)
    places = dict(zip(where.points, given["prior_at"], strict=False))
    lines = dict(zip(where.lines, given["prior_line"], strict=False))
    for lesion, organ in zip(lesions, organs, strict=True):
        line_mm = lesion.settings and lesion.settings.line_mm
        decisions = Decisions(
            prior_mm=places.get(lesion.point_mm),
            prior_line_mm=lines.get(line_mm) if line_mm else None,
            organ=organ,
        )
        follow_up = follow_up.with_match(Match(lesion_id=lesion.id, decisions=decisions))
    return replace(
        follow_up, baseline_sum_mm=given["baseline_sum"], smallest_sum_mm=given["smallest_sum"]
    )


def _response_json(comparison: Comparison, rows: list[dict[str, Any]]) -> dict[str, object]:
    def pair(values: Sequence[float | None] | None) -> dict[str, float | None] | None:
        return dict(zip(("prior", "current"), values, strict=True)) if values else None

    metabolic, anatomic = comparison.percist, comparison.recist
    for row, change in zip(rows, comparison.changes, strict=True):
        row["sulpeak"] = pair(metabolic.sul_peaks_of(change)) if metabolic else None
        sizes_mm = diameters_mm(change, has_pet=metabolic is not None)
        row["recist_mm"] = pair(sizes_mm) if anatomic else None
    return {
        "lesions": rows,
        "interval_days": comparison.interval_days,
        "percist": metabolic and metabolic.category,
        "percist_reason": metabolic and metabolic.reason,
        "lean_mass": (metabolic and metabolic.formula) or None,
        "sulpeak": pair(metabolic.sul_peaks) if metabolic else None,
        "liver_sul": pair(metabolic.liver_means) if metabolic else None,
        "recist": anatomic and anatomic.category,
        "recist_reason": anatomic and anatomic.reason,
        "recist_sum_mm": pair(anatomic.sums_mm) if anatomic else None,
    }


def _print(comparison: Comparison, warnings: Sequence[str]) -> None:
    click.echo(wording.interval_line(comparison, with_date=True))
    click.echo(f"{'':<22}{'Prior':>9}{'Now':>9}{'Change':>9}")
    for title, rows in wording.groups(comparison):
        click.echo(title)
        for name, *cells in (row.cells for row in rows):
            click.echo(f"  {name:<20}" + "".join(f"{cell:>9}" for cell in cells))
    for title, reason in wording.verdicts(comparison):
        click.echo(f"{title}. {reason}")
    for warning in warnings:
        click.echo(f"Warning: {warning}")
