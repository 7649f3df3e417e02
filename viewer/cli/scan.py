"""`lesionlens scan`: list the studies, series and roles under a path."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from lesionlens.viewer.cli.console import json_option, print_json, progress_bar
from lesionlens.viewer.cli.study_options import StudyChoice, study_options

if TYPE_CHECKING:
    from lesionlens.engine.imaging.study import Scan, Series, Stack, Study

_NAMED_PER_REASON = 3


@click.command("scan")
@study_options
@json_option
def command(source: StudyChoice, as_json: bool) -> None:
    """List the studies and series that are there, with their roles and warnings."""
    from lesionlens.engine.imaging.scanning import scan
    from lesionlens.engine.imaging.study import Scan

    with progress_bar() as progress:
        found = scan(source.path, progress)
    if source != StudyChoice(source.path):
        found = Scan((source.pick(found),), found.skipped)
    if as_json:
        skipped = [{"path": str(one.path), "reason": one.reason} for one in found.skipped]
        print_json({"studies": list(map(_study_json, found.studies)), "skipped": skipped})
        return
    for study in found.studies:
        click.echo("\n".join(_study_lines(study)) + "\n")
    for line in _skipped_lines(found):
        click.echo(line)


def _study_json(study: Study) -> dict[str, object]:
    return {
        "uid": study.uid,
        "key": study.key,
        "patient_id": study.patient.id,
        "patient_name": study.patient.name,
        "date": study.date,
        "description": study.description,
        "roles": {role: study.series_of(ref).number for role, ref in study.roles.items()},
        "missing": dict(study.missing),
        "warnings": study.warnings,
        "series": [_series_json(study, series) for series in study.series],
        "contrast": _contrast_json(study),
        "masks": [
            {"path": str(mask.path), "format": mask.format, "description": mask.description}
            for mask in study.masks
        ],
    }


def _contrast_json(study: Study) -> dict[str, object] | None:
    from lesionlens.engine.imaging.contrast.runs import contrast_run, times_s

    run = contrast_run(study)
    since_s = times_s([study.stack(ref) for ref in run]) or [None] * len(run)
    phases = [
        {"series": ref.series_uid, "volume": ref.number, "time_s": time_s and round(time_s, 3)}
        for ref, time_s in zip(run, since_s, strict=True)
    ]
    return {"phases": phases} if run else None


def _series_json(study: Study, series: Series) -> dict[str, object]:
    from lesionlens.engine.imaging.roles.assignment import warnings_of

    return {
        "uid": series.uid,
        "number": series.number,
        "role": next(iter(_roles(study, series)), None),
        "description": series.description,
        "modality": series.modality,
        "b_values": [int(b) if b.is_integer() else b for b in series.b_values],
        "warnings": warnings_of(study, series),
        "files": len(series.files),
        "volumes": [_volume_json(study, stack) for stack in series.stacks],
        **({"suv": _suv_json(study, series)} if series.pet else {}),
    }


def _volume_json(study: Study, stack: Stack) -> dict[str, object]:
    return {
        "number": stack.ref.number,
        "label": stack.label,
        "role": study.role_of(stack.ref),
        "b_value": stack.b_value,
        "computed": bool(stack.computed_from),
        "plane": stack.plane,
        "shape": stack.grid.shape,
        "spacing_mm": [round(step_mm, 4) for step_mm in stack.grid.spacing_mm],
    }


def _suv_json(study: Study, series: Series) -> dict[str, object]:
    from lesionlens.engine.imaging.pet.suv import suv_of

    assert series.pet
    suv = suv_of(series, study.choices.suv)
    return {
        "available": not suv.problem,
        "tracer": series.pet.tracer,
        "reconstruction": series.pet.reconstruction,
        "uptake_min": suv.uptake_min,
        "dose_mbq": suv.inputs.dose_mbq,
        "weight_kg": suv.inputs.weight_kg,
    }


def _roles(study: Study, series: Series) -> list[str]:
    """Those of its acquired volumes come first."""
    return [role for stack in series.stacks if (role := study.role_of(stack.ref))]


def _study_lines(study: Study) -> Iterator[str]:
    from lesionlens.engine.imaging.entries import entries_of

    facts = (study.patient.id, study.patient.name, study.date, study.description)
    yield " · ".join(dict.fromkeys(filter(None, facts))) or "Study"
    yield f"  --study {study.key}"
    numbers = [series.number for series in study.series]
    for entry in entries_of(study):
        series = entry.series[0]
        slices, rows, columns = series.stacks[0].grid.shape
        roles = ", ".join(role for each in entry.series for role in _roles(study, each))
        size = f"{columns}×{rows}×{slices}"
        facts = (f"{entry.numbers:>5} ", f"{series.modality:<3}", f"{roles:<9}", f"{size:<12}")
        yield f"  {' '.join(facts)} {series.description}"
        details = [f"Warning: {warning}" for warning in entry.warnings]
        if len(entry.series) > 1:
            details.insert(0, f"{entry.extent}, in {len(entry.series)} series")
        elif len(series.stacks) > 1:
            volumes = (f"{stack.ref.number}: {stack.label}" for stack in series.stacks)
            details.insert(0, f"Volumes {'; '.join(volumes)}")
        if series.number is None or numbers.count(series.number) > 1:
            details.insert(0, f"--series {series.uid}")
        yield from (f"{'':9}{detail}" for detail in details)
    for mask in study.masks:
        yield f"  {'mask':>5}  {mask.format}  {mask.path}"


def _skipped_lines(found: Scan) -> Iterator[str]:
    names = defaultdict(list)
    for one in found.skipped:
        names[one.reason].append(one.path.name)
    if names:
        yield f"Skipped files: {len(found.skipped)}"
    for reason, alike in names.items():
        named, more = ", ".join(alike[:_NAMED_PER_REASON]), len(alike) - _NAMED_PER_REASON
        yield f"  {named}{f' and {more} more' * (more > 0)}: {reason}"
