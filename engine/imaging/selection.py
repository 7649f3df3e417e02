"""Choosing one study, series or volume, or listing the candidates where that is ambiguous."""

from collections.abc import Iterable, Sequence

from lesionlens.engine.errors import AmbiguousError, InputError
from lesionlens.engine.imaging.contrast.runs import contrast_run
from lesionlens.engine.imaging.diffusion import is_same_b
from lesionlens.engine.imaging.exam import why_missing
from lesionlens.engine.imaging.identity import id_key
from lesionlens.engine.imaging.roles import Role
from lesionlens.engine.imaging.roles.ranking import on_one_grid
from lesionlens.engine.imaging.study import Content, Scan, Series, Stack, Study, VolumeRef


def pick_study(
    scan: Scan, uid: str | None = None, *, series: Sequence[str] = (), patient_id: str = ""
) -> Study:
    """The study with that UID; or else the only one that has images, and all the named `series`.

    `uid` may also be a study's key or its patient's id. `patient_id` decides among those that fit.
    """
    studies = list(scan.studies)
    if uid is not None:
        studies = named_studies(scan, uid)
    studies = [s for s in studies if patient_id and _is_of(s, patient_id)] or studies
    studies = [s for s in studies if all(_named(s, name) for name in series)] or studies
    studies = [study for study in studies if study.series] or studies
    # A stray NIfTI file whose name says nothing does not compete with the DICOM beside it.
    studies = [s for s in studies if Role.IMAGE not in s.roles or s.series[0].is_dicom] or studies
    if len(studies) > 1:
        question = f"There are {len(studies)} studies. Choose one with --study UID:"
        if any(study.shares_uid for study in studies):
            question = f"Patients share a study UID, so it is extended here. {question}"
        raise AmbiguousError(_listed(question, studies))
    return studies[0]


def named_studies(scan: Scan, name: str) -> list[Study]:
    """Those with this key, UID or patient id; at least one."""
    name = name.strip()
    studies = (
        [study for study in scan.studies if study.uid == name]
        or [study for study in scan.studies if study.answers_to(name)]
        or [study for study in scan.studies if name and study.patient.id == name]
    )
    if not studies:
        raise InputError(_listed(f"There is no study {name}. Found:", scan.studies))
    return studies


def pick_series(study: Study, name: str | None = None) -> Series:
    """The series with that number or UID; without a name, the only one."""
    found = list(study.series) if name is None else _named(study, name)
    if not study.series:
        raise InputError(no_images(study))
    if not found:
        raise InputError(_listed(f"There is no series {name}. Found:", study.series))
    if len(found) > 1:
        question = f"{len(found)} series fit. Choose one with --series UID:"
        raise AmbiguousError(_listed(question, found))
    return found[0]


def pick_volume(
    study: Study, series: str | None = None, *, number: int | None = None, b: float | None = None
) -> VolumeRef:
    """A series' volume by its number or b-value; without either, its only acquired one."""
    one = pick_series(study, series)
    found = [stack for stack in one.stacks if number in (None, stack.ref.number)]
    if b is not None:
        found = [stack for stack in found if has_b(stack, b)]
    found = [stack for stack in found if not stack.computed_from] or found
    if not found:
        wanted = [f"volume {number}"] * (number is not None) + [f"b{b or 0:g}"] * (b is not None)
        refusal = f"Series {one.title} has no {' with '.join(wanted)}. It holds:"
        raise InputError(_listed(refusal, one.stacks))
    if len(found) > 1:
        how = "--b B or --volume K" if b is None and len(one.b_values) > 1 else "--volume K"
        question = f"{len(found)} volumes of series {one.title} fit. Choose one with {how}:"
        raise AmbiguousError(_listed(question, one.stacks if b is None else found))
    return found[0].ref


def pick_role(
    study: Study, role: Role, *, number: int | None = None, b: float | None = None
) -> VolumeRef:
    """The volume that plays a role; or the one of its series, or of its kind, with that b-value."""
    if not study.series:
        raise InputError(no_images(study))
    ref = study.pet_ref if role == Role.PET else study.roles.get(role)
    if ref is None:
        raise InputError(_listed(f"{why_missing(role, study.missing)} It holds:", study.series))
    held, run = study.stack(ref), contrast_run(study)
    if role == Role.DCE and number is not None and len({each.series_uid for each in run}) > 1:
        if not 1 <= number <= len(run):
            raise InputError(f"There is no contrast phase {number}. They run from 1 to {len(run)}.")
        return run[number - 1]
    if number is None and (b is None or has_b(held, b)):
        return ref
    if number is None and b is not None and role == Role.DWI:
        diffusion = [stack for stack in study.stacks if stack.content == Content.DWI]
        found = [stack for stack in diffusion if has_b(stack, b)]
        found = [stack for stack in found if on_one_grid(stack, held)] or found
        series_uids = {stack.ref.series_uid for stack in found}
        if not found:
            every = sorted({stack.b_value or 0 for stack in diffusion})
            listed = ", ".join(f"b{value:g}" for value in every)
            raise InputError(f"This study has no diffusion image at b{b:g}. It has {listed}.")
        if ref.series_uid not in series_uids:
            if len(series_uids) > 1:
                question = f"{len(series_uids)} series have b{b:g}. Choose one with --series UID:"
                candidates = (each for each in study.series if each.uid in series_uids)
                raise AmbiguousError(_listed(question, candidates))
            ref = found[0].ref
    return pick_volume(study, ref.series_uid, number=number, b=b)


def has_b(stack: Stack, b: float) -> bool:
    return stack.b_value is not None and is_same_b(stack.b_value, b)


def no_images(study: Study) -> str:
    return (
        f"{study.path} holds outlines but no images. Open the images that they were drawn on, "
        "and then these as a mask."
    )


def _is_of(study: Study, patient_id: str) -> bool:
    return id_key(study.patient.id) == id_key(patient_id)


def _named(study: Study, name: str) -> list[Series]:
    name = name.strip()
    number = int(name) if name.removeprefix("-").isdecimal() and len(name) < 20 else None
    return [s for s in study.series if s.uid == name or (number is not None and s.number == number)]


def _listed(heading: str, candidates: Iterable[Study | Series | Stack]) -> str:
    return "\n  ".join([heading, *map(_line, candidates)])


def _line(candidate: Study | Series | Stack) -> str:
    if isinstance(candidate, Stack):
        return f"{candidate.ref.number}  {candidate.label or candidate.plane}"
    if isinstance(candidate, Series):
        return f"{candidate.uid}  {candidate.modality}  {candidate.title}"
    facts = (candidate.key, candidate.patient.id, candidate.date, candidate.description)
    return "  ".join([*filter(None, facts), f"({len(candidate.series)} series)"])
