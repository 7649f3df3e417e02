"""The report's sentences. The PDF, the structured report and the clipboard all use these."""

from collections.abc import Iterator
from datetime import date
from importlib.metadata import version

from lesionlens.engine.exports.case import Entry, ExportedCase
from lesionlens.engine.imaging import ROLE_NAMES, Exam, Role, format_point
from lesionlens.engine.imaging.pet.header import SUV_KINDS
from lesionlens.engine.imaging.pet.suv import suv_of_study
from lesionlens.engine.imaging.windowing import format_unit
from lesionlens.engine.lesions.pirads import is_in_centimetres
from lesionlens.engine.lesions.wording import format_value, format_volume
from lesionlens.engine.models.card import RESEARCH_ONLY
from lesionlens.engine.models.classifier.prediction import Prediction

NO_LESION = "No lesion was marked."
AUTOMATIC = "This summary is automatic: the reader wrote no impression."
MODEL_OUTPUT = "Model output (not the reader’s findings)"

_MOST_SUMMARISED = 3
_TITLES = {"prostate": "Prostate MRI", "petct": "PET/CT", "ct": "CT", "other": "Imaging"}
_CAME_FIRST = {
    "score": "The reader scored before seeing a model’s result.",
    "model": "The reader saw a model’s result before scoring.",
}


def report_text(case: ExportedCase) -> str:
    """Findings and impression as plain text, to paste into another system."""
    lesions = ["\n  ".join([f"{lesion_title(e)}:", *lesion_lines(e)]) for e in case.entries]
    sections = {
        title(case): [f"{name}: {value}" for name, value in identity(case)],
        "Technique": technique(case),
        "Findings": [*study_lines(case), *(lesions or [NO_LESION])],
        "Impression": [impression(case)],
        MODEL_OUTPUT: [*model_results(case), *model_context(case)],
    }
    parts = ["\n".join([name.upper(), *lines]) for name, lines in sections.items() if lines]
    return "\n\n".join([*parts, disclaimer(case)]) + "\n"


def title(case: ExportedCase) -> str:
    return f"{_TITLES[case.exam.kind]} report"


def disclaimer(case: ExportedCase) -> str:
    return RESEARCH_ONLY + (" Phantom: generated images, no patient." if case.exam.phantom else "")


def identity(case: ExportedCase) -> list[tuple[str, str]]:
    """(name, value) for what is known of the patient and the study."""
    if case.hide_identity:
        return [("Patient", "identity hidden")]
    study, patient = case.study, case.study.patient
    age = f"{patient.age[:-1].lstrip('0')} y" if patient.age.endswith("Y") else ""
    facts = {
        "Patient": patient.name or "unnamed",
        "ID": "" if patient.id == patient.name else patient.id,
        "Born": patient.birth_date,
        "Sex, age": ", ".join(part for part in (patient.sex, age) if part),
        "Study date": study.date,
        "Study": study.description,
    }
    return [(name, value) for name, value in facts.items() if value]


def technique(case: ExportedCase) -> list[str]:
    """Which images were read, and what must be known to trust their values."""
    exam = case.exam
    names = {role: image_name(exam, role) for role in exam.volumes}
    lines = [f"Images: {', '.join(names.values())}.", *_pet_technique(case)]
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
    today = "" if case.hide_identity else f" on {date.today()}"  # it is often the study's date
    made = f"Reported{today} with LesionLens {version('lesionlens')}."
    return [case.censored(line) for line in dict.fromkeys([*lines, *case.study.warnings, made])]


def image_name(exam: Exam, role: Role) -> str:
    """Never a series' description or a file's name, which can be the patient's."""
    label = "" if role in (Role.DCE, Role.IMAGE) else exam.volumes[role].label
    return label or ROLE_NAMES[role]


def study_lines(case: ExportedCase) -> list[str]:
    """The findings that belong to no one lesion."""
    findings, summary, lines = case.findings, case.summary, []
    if case.gland:
        lines.append(str(case.gland))
    elif findings.gland_problem:
        lines.append("The gland's diameters were not entered in millimetres, and are left out.")
    if not findings.gland_ml:
        lines += case.exam.gland_doubts
    if findings.psa_ng_ml is not None:
        density = case.gland and case.gland.psa_density
        suffix = "" if density is None else f"; PSA density {density:.3f} ng/mL²"
        lines.append(f"PSA {findings.psa_ng_ml:g} ng/mL{suffix}.")
    for sphere in findings.spheres:
        if uptake := summary.spheres.get(sphere.id):
            lines.append(
                f"{sphere.organ.capitalize()}: mean {uptake.unit} {uptake.mean:.2f}, "
                f"SD {uptake.sd:.2f}, in a {sphere.diameter_mm:g} mm sphere."
            )
    if summary.total_mtv_ml and len(case.entries) > 1:
        mtv = format_volume(summary.total_mtv_ml)
        lines.append(f"Total MTV {mtv} mL; total TLG {summary.total_tlg:.1f}.")
    lines += [
        f"Distance {ruler.length_mm:.1f} mm, from {format_point(ruler.start_mm)}."
        for ruler in findings.rulers
    ]
    return lines


def lesion_title(entry: Entry) -> str:
    """Its name, and where the reader said that it lies."""
    lesion = entry.lesion
    name = lesion.name + (" (index lesion)" if entry.is_index else "")
    location = lesion.pirads and lesion.pirads.location
    return f"{name}, {location}" if location else name


def lesion_lines(entry: Entry) -> list[str]:
    """What the reader made of it, and what was measured."""
    measured, lesion = entry.measurements, entry.lesion
    rule = f" (outline: {measured.rule})" if measured.rule else ""
    of = " of the uptake on PET" * entry.on_pet
    at = measured.location
    size = [
        f"Largest axial diameter{of} {measured.diameter_mm:.1f} mm ({entry.place}).",
        f"Volume {format_volume(measured.volume_ml)} mL{rule}.",
    ]
    lines = [
        " ".join(_scores(entry)),
        *([f"A marker without a size ({entry.place})."] if measured.is_marker else size),
        f"Suggested sectors: {', '.join(map(str, at.sectors))}." if at else "",
        *_values(entry),
        f"Pathology: {lesion.pathology}." if lesion.pathology else "",
        *(f"Caution: {warning}" for warning in measured.warnings),
    ]
    return [line for line in lines if line]


def model_results(case: ExportedCase) -> list[str]:
    return [f"{e.lesion.name} · {line}" for e in case.entries for line in model_lines(e)]


def model_lines(entry: Entry) -> list[str]:
    lines = [f"Model {each.model} · {result_line(each)}" for each in entry.predictions]
    return lines + [f"Model {failure}" for failure in entry.failures]


def result_line(prediction: Prediction) -> str:
    """The band with its number, or the reason for none without it."""
    unchecked = prediction.reliable and prediction.click_range is None
    caveat = ["It was not checked against nearby clicks."] if unchecked else []
    return " ".join([prediction.headline, *prediction.support, *prediction.notes, *caveat])


def model_context(case: ExportedCase) -> list[str]:
    """For each model that gave a result: what it predicts, and how well."""
    made_by = {each.model_hash: each for entry in case.entries for each in entry.predictions}
    return [
        f"{each.model} (version {each.model_hash}) predicts {each.standing.predicts}. "
        + " ".join(sentence for sentence in each.context if sentence != RESEARCH_ONLY)
        for each in made_by.values()
    ]


def impression(case: ExportedCase) -> str:
    """The reader's own words. Without them, a summary that says it is one."""
    return (
        case.censored(case.findings.impression.strip(), typed=True)
        or f"{summary_of(case)}\n{AUTOMATIC}"
    )


def summary_of(case: ExportedCase) -> str:
    """The facts of the weightiest lesions, from which the reader's impression can start."""
    ranked = sorted(case.entries, key=_weight, reverse=True)
    lines = [_summary_line(entry) for entry in ranked[:_MOST_SUMMARISED]]
    if len(ranked) > _MOST_SUMMARISED:
        lines.append(f"{len(ranked)} lesions were marked in all.")
    return "\n".join(lines) or NO_LESION


def leading_entry(case: ExportedCase) -> Entry:
    """The lesion that matters most, by the reader's scores and the measurements, not by a model."""
    return max(case.entries, key=_weight)


def _readers_mm(entry: Entry) -> float | None:
    typed_mm = entry.lesion.pirads.diameter_mm if entry.lesion.pirads else None
    return None if is_in_centimetres(typed_mm, entry.measurements.size_mm) else typed_mm


def _summary_line(entry: Entry) -> str:
    diameter_mm = _readers_mm(entry) or entry.measurements.size_mm
    size = f"{diameter_mm:.1f} mm{' of uptake' * entry.on_pet}" if diameter_mm else "no size"
    facts = [f"{size} ({entry.place})"]
    if suv := entry.measurements.values.get(Role.SUV):
        facts.append(f"{suv.unit} max {suv.max:.2f}")
    if entry.category and entry.category.value:
        facts.append(str(entry.category))
    caution = " See its caution under Findings." if entry.measurements.warnings else ""
    return f"{lesion_title(entry)}: {', '.join(facts)}.{caution}"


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


def _weight(entry: Entry) -> tuple[float, ...]:
    suv = entry.measurements.values.get(Role.SUV)
    category = (entry.category and entry.category.value) or 0
    return category, entry.is_index, suv.max if suv else 0, entry.measurements.diameter_mm


def _values(entry: Entry) -> Iterator[str]:
    measured = entry.measurements
    if suv := measured.values.get(Role.SUV):
        peak = "" if suv.peak is None else f", peak {suv.peak:.2f}"
        burden = f"MTV {format_volume(measured.mtv_ml or 0)} mL, TLG {measured.tlg:.1f}"
        yield f"{suv.unit} max {suv.max:.2f}{peak}, mean {suv.mean:.2f}. {burden}."
    for role in (Role.ADC, Role.CT):
        if values := measured.values.get(role):
            mean, low, high = (
                format_value(value, values) for value in (values.mean, values.min, values.max)
            )
            unit = format_unit(values.unit)
            yield f"{ROLE_NAMES[role]} mean {mean} {unit} (range {low} to {high})."


def _scores(entry: Entry) -> Iterator[str]:
    scores, category = entry.lesion.pirads, entry.category
    if scores is None or category is None:
        return
    given = {"T2": scores.t2, "DWI": scores.dwi, "contrast": scores.dce}
    listed = ", ".join(
        f"no adequate {name}" if score == "X" else f"{name} {score}"
        for name, score in given.items()
        if score
    )
    if category.value or listed:
        yield f"{category}: {listed}."
    if category.value:
        yield category.reason
    if _readers_mm(entry):
        yield f"Reader’s diameter {scores.diameter_mm:.1f} mm."
    if scores.extension:
        yield "It extends beyond the gland."
    if category.value and entry.lesion.came_first:
        yield _CAME_FIRST[entry.lesion.came_first]
