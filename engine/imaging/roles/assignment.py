"""Which volume plays which role: as the headers suggest, unless the user has chosen."""

import math
from collections.abc import Mapping
from dataclasses import replace

from lesionlens.engine.doubts import Code, Doubt
from lesionlens.engine.imaging.contrast.runs import find_runs, first_phase
from lesionlens.engine.imaging.diffusion import HIGH_B
from lesionlens.engine.imaging.naming import says
from lesionlens.engine.imaging.pet.suv import (
    UNCORRECTED_WORDS,
    is_quantitative,
    settings_for,
    suv_of,
)
from lesionlens.engine.imaging.roles import MRI_ROLES, PET_ROLES, ROLE_NAMES, Role
from lesionlens.engine.imaging.roles.body_region import other_region
from lesionlens.engine.imaging.roles.diffusion import best_adc, best_dwi, why_no_adc, with_computed
from lesionlens.engine.imaging.roles.ranking import (
    is_axial,
    is_complete,
    is_small_field,
    lateness,
    showing,
)
from lesionlens.engine.imaging.study import Choices, Content, Plane, Series, Stack, Study, VolumeRef

_SECONDARY_T2 = r"fs|fat ?sat|spair|spir|stir|tirm|haste|ssfse|ssh|nd|orig"
"""Fat-suppressed and single-shot images, and the unfiltered copies that Siemens and GE keep."""
_SAME_VISIT_S = 45 * 60
_REFERENCES = {Role.SUV: Role.CT, Role.PET: Role.CT, Role.ADC: Role.T2, Role.DWI: Role.T2}


def with_roles(study: Study) -> Study:
    """A freshly scanned study with its computed volumes and its roles."""
    return choose(with_computed(study), Choices())


def choose(study: Study, choices: Choices) -> Study:
    """The study with `choices` in place of its earlier ones. Unknown volumes are passed over."""
    study = replace(study, runs=find_runs(study))
    stacks = {stack.ref: stack for stack in study.stacks}
    chosen = {
        Role.SUV if role in PET_ROLES else role: stacks[ref] if ref else None
        for role, ref in choices.roles.items()
        if role in ROLE_NAMES and (ref is None or ref in stacks)
    }
    missing = dict.fromkeys(chosen, "It was left empty by choice.")
    found = _pet_and_ct(study, chosen)
    if region := other_region(study):
        reason = f"It seems not to show the prostate ({region}). Assign the roles if it does."
        missing = dict.fromkeys(MRI_ROLES, reason) | missing
    else:
        found |= _prostate(study)
        if not found[Role.ADC] and found[Role.DWI]:
            missing.setdefault(Role.ADC, why_no_adc(study))
    taken = {stack.ref for stack in chosen.values() if stack}
    found = {role: stack for role, stack in found.items() if stack and stack.ref not in taken}
    held = {role: stack for role, stack in (found | chosen).items() if stack}
    if not held and stacks:
        held[Role.IMAGE] = max(stacks.values(), key=_worth_viewing)
    if Role.SUV in held and (problem := _why_no_suv(study, held[Role.SUV], choices)):
        held[Role.PET], missing[Role.SUV] = held.pop(Role.SUV), problem
    return replace(
        study,
        roles={role: held[role].ref for role in ROLE_NAMES if role in held},
        missing={role: reason for role, reason in missing.items() if role not in held},
        warnings=_warnings(study, held),
        choices=choices,
    )


def as_prostate(study: Study) -> Study:
    """The study with the roles of a prostate exam filled, whichever region it seems to show."""
    found = {role: stack.ref for role, stack in _prostate(study).items() if stack}
    return choose(study, replace(study.choices, roles=found | dict(study.choices.roles)))


def fitting_role(study: Study, ref: VolumeRef) -> Role:
    """The role that a volume would play, were it the only one of its kind."""
    stack = study.stack(ref)
    if stack.content == Content.T2:
        return {"axial": Role.T2, "sagittal": Role.T2_SAG, "coronal": Role.T2_COR}[stack.plane]
    by_content = {
        Content.DWI: Role.DWI,
        Content.ADC: Role.ADC,
        Content.DYNAMIC: Role.DCE,
        Content.CT: Role.CT,
        Content.PET: Role.SUV,
    }
    return by_content.get(stack.content, Role.IMAGE)


def diffusion_refs(study: Study) -> list[VolumeRef]:
    """The diffusion-weighted volumes in the plane of the one that holds the role, by rising b."""
    plane = study.stack(study.roles[Role.DWI]).plane if Role.DWI in study.roles else "axial"
    stacks = [stack for stack in showing(study, Content.DWI) if stack.plane == plane]
    return [stack.ref for stack in sorted(stacks, key=lambda s: (s.b_value is None, s.b_value))]


def warnings_of(study: Study, series: Series) -> tuple[Doubt, ...]:
    """All that a reader should know of a series: of its files, its SUV and its partner."""
    warnings = list(series.warnings)
    if series.pet:
        suv = suv_of(series, settings_for(study, series))
        warnings += suv.warnings
    for stack in series.stacks:
        if stack.computed_from and study.role_of(stack.ref):
            warnings += (note for note in stack.notes if note.code != Code.COMPUTED)
        role = study.role_of(stack.ref)
        if role and role in _REFERENCES and _REFERENCES[role] in study.roles:
            warnings += mismatch(study, stack.ref, study.roles[_REFERENCES[role]])
    return tuple(dict.fromkeys(warnings))


def mismatch(study: Study, ref: VolumeRef, reference: VolumeRef) -> tuple[Doubt, ...]:
    """A warning if the coordinates of two volumes are not the same, else none."""
    one, other = study.series_of(ref), study.series_of(reference)
    if len({one.frame_of_reference, other.frame_of_reference} - {""}) < 2:
        return ()
    return (
        Doubt(
            Code.REGISTRATION,
            f"{one.modality} series {one.title} and {other.modality} series {other.title} have "
            "different frames of reference, so they may not line up.",
        ),
    )


def _prostate(study: Study) -> dict[Role, Stack | None]:
    adc = best_adc(study)
    found = {
        Role.T2: _best_t2(study, "axial"),
        Role.DWI: best_dwi(study, adc),
        Role.ADC: adc,
        Role.T2_SAG: _best_t2(study, "sagittal"),
        Role.T2_COR: _best_t2(study, "coronal"),
    }
    if not found[Role.T2] and not any(series.is_dicom for series in study.series):
        # A file's name decides its role, whatever its plane.
        found[Role.T2] = found.pop(Role.T2_SAG) or found.pop(Role.T2_COR)
    return found | {Role.DCE: first_phase(study)}


def _best_t2(study: Study, plane: Plane) -> Stack | None:
    """The latest of the plain, complete, small-field T2 volumes in a plane."""
    stacks = [stack for stack in showing(study, Content.T2) if stack.plane == plane]

    def rank(stack: Stack) -> tuple[object, ...]:
        return (
            is_complete(stack, stacks),
            not says(study.series_of(stack.ref).description, _SECONDARY_T2),
            stack.echo_ms is None,
            not stack.derived,
            is_small_field(stack, stacks),
            lateness(study, stack),
        )

    return max(stacks, key=rank, default=None)


def _pet_and_ct(study: Study, chosen: Mapping[Role, Stack | None]) -> dict[Role, Stack | None]:
    """The best PET and the CT in its frame of reference; the user's choice of one leads."""
    cts = [chosen[Role.CT]] if chosen.get(Role.CT) else showing(study, Content.CT)

    def shares_frame(one: Stack | None, other: Stack | None) -> bool:
        return bool(one and other and _frame(study, one) == _frame(study, other))

    def pet_rank(stack: Stack) -> tuple[object, ...]:
        series = study.series_of(stack.ref)
        return (
            is_quantitative(series.pet) if series.pet else stack.unit == "SUVbw",
            not says(series.description, f"{UNCORRECTED_WORDS}|mip"),
            any(shares_frame(stack, ct) for ct in cts),
            is_axial(stack),
            not _why_no_suv(study, stack, Choices()),
            round(_length_mm(stack) / 100),
            lateness(study, stack),
        )

    pet = chosen.get(Role.SUV) or max(showing(study, Content.PET), key=pet_rank, default=None)

    def ct_rank(stack: Stack) -> tuple[object, ...]:
        covered_mm = _overlap_mm(stack, pet) if pet else _length_mm(stack)
        return (
            shares_frame(stack, pet),
            is_axial(stack),
            not stack.derived,
            round(covered_mm / 50),
            _apart_s(stack, pet) < _SAME_VISIT_S,
            stack.grid.shape[0],
            lateness(study, stack),
        )

    return {Role.CT: max(showing(study, Content.CT), key=ct_rank, default=None), Role.SUV: pet}


def _frame(study: Study, stack: Stack) -> str:
    return study.series_of(stack.ref).frame_of_reference


def _apart_s(one: Stack, other: Stack | None) -> float:
    times_s = one.acquired_s, other.acquired_s if other else None
    return math.inf if times_s[0] is None or times_s[1] is None else abs(times_s[0] - times_s[1])


def _length_mm(stack: Stack) -> float:
    return stack.grid.shape[0] * stack.grid.spacing_mm[0]


def _overlap_mm(one: Stack, other: Stack) -> float:
    """How far two volumes cover the same stretch from foot to head."""
    a, b = one.grid.corners_mm[:, 2], other.grid.corners_mm[:, 2]
    return max(float(min(a.max(), b.max()) - max(a.min(), b.min())), 0.0)


def _worth_viewing(stack: Stack) -> tuple[object, ...]:
    slices, rows, columns = stack.grid.shape
    return stack.content != Content.LOCALIZER, not stack.derived, slices * rows * columns


def _why_no_suv(study: Study, stack: Stack, choices: Choices) -> str:
    series = study.series_of(stack.ref)
    if series.pet:
        return suv_of(series, choices.suv, stack).problem
    if series.is_dicom:
        return f"Series {series.title} is not PET."
    is_suv = stack.unit == "SUVbw" or choices.roles.get(Role.SUV) == stack.ref
    return "" if is_suv else 'The file gives no unit. If it holds SUV, put "suv" in its name.'


def _warnings(study: Study, held: Mapping[Role, Stack]) -> tuple[Doubt, ...]:
    warnings: list[Doubt] = []
    for role, reference in _REFERENCES.items():
        if role in held and reference in held:
            warnings += mismatch(study, held[role].ref, held[reference].ref)
    b = held[Role.DWI].b_value if Role.DWI in held else None
    if b is not None and b < HIGH_B:
        warnings.append(
            Doubt(
                Code.B_VALUE, f"The DWI has b{b:g}, below the {HIGH_B:g} s/mm² that count as high."
            )
        )
    return tuple(dict.fromkeys(warnings))
