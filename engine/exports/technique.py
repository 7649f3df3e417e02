"""The report's sentences about the images: which were read, and how far to trust their values."""

from collections.abc import Iterator
from importlib.metadata import version

from lesionlens.engine.exports.case import ExportedCase
from lesionlens.engine.imaging import ROLE_NAMES, Exam, Role
from lesionlens.engine.imaging.pet.header import SUV_KINDS
from lesionlens.engine.imaging.pet.suv import suv_of_study

_QUALITIES = {
    None: "not stated",
    "adequate": "adequate",
    "limited": "limited, but diagnostic",
    "inadequate": "inadequate",
}
_PARTS = {"axial T2": {Role.T2}, "diffusion": {Role.ADC, Role.DWI}, "contrast": {Role.DCE}}
"""Of a multiparametric MRI."""


def technique(case: ExportedCase) -> tuple[str, ...]:
    exam, report = case.exam, case.findings.report
    names = {role: image_name(exam, role) for role in exam.volumes}
    field = f" at {case.header.field_t:g} T" if case.header.field_t else ""
    lines = [f"Images{field}: {', '.join(names.values())}.", *_pet_technique(case)]
    lacking = [name for name, roles in _PARTS.items() if not roles & case.study.roles.keys()]
    if exam.kind == "prostate" and lacking:
        lines.append(f"They hold no {' or '.join(lacking)} series.")
    if report.quality or exam.kind == "prostate":
        lines.append(f"Image quality: {_QUALITIES[report.quality]}.")
    lines.append(case.censored(report.technique.strip(), typed=True))
    if (alignment := exam.alignment) and alignment.accepted:
        moved = " and ".join(ROLE_NAMES[role] for role in alignment.roles)
        lines.append(f"Registration moved the {moved} by {alignment.shift_mm:.1f} mm.")
    elif alignment:
        lines.append(alignment.note)
    lines += [
        note if note.startswith(name) else f"{name}: {note}"
        for role, name in names.items()
        for note in exam.volumes[role].notes
    ]
    lines += [*case.study.warnings, f"Reported with LesionLens {version('lesionlens')}."]
    return tuple(case.censored(line) for line in dict.fromkeys(lines) if line)


def image_name(exam: Exam, role: Role) -> str:
    """Never a series' description or a file's name, which can be the patient's."""
    label = "" if role in (Role.DCE, Role.IMAGE) else exam.volumes[role].label
    return label or ROLE_NAMES[role]


def _pet_technique(case: ExportedCase) -> Iterator[str]:
    study = case.study
    if Role.PET in case.exam.volumes:
        yield f"No SUV. {case.exam.missing.get(Role.SUV, '')}".strip()
    if Role.SUV not in case.exam.volumes:
        return
    header, suv = study.series_of(study.roles[Role.SUV]).pet, suv_of_study(study)
    if header and suv:
        given = (
            header.tracer.replace(" -- ", ", "),
            suv.inputs.dose_mbq and f"{suv.inputs.dose_mbq:.0f} MBq",
            suv.uptake_min and f"uptake time {suv.uptake_min:.0f} min",
            suv.inputs.weight_kg and f"weight {suv.inputs.weight_kg:.0f} kg",
        )
        yield f"Tracer: {'; '.join(each for each in given if each) or 'unknown'}."
    kind = SUV_KINDS[study.choices.suv.kind]
    yield f"SUV by {kind[0].lower()}{kind[1:]}."
