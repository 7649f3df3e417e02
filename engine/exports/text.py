"""A case's words: put together for a draft, taken from the signature of a final report."""

from collections.abc import Iterator
from datetime import date

from lesionlens.engine.exports import lesion_text
from lesionlens.engine.exports.case import Entry, ExportedCase
from lesionlens.engine.exports.document import Document, LesionWords, Passage
from lesionlens.engine.exports.technique import technique
from lesionlens.engine.imaging import format_point
from lesionlens.engine.lesions.overall import extension_of, overall_category
from lesionlens.engine.lesions.report import SPREAD_NAMES, Signed, Spread
from lesionlens.engine.models.card import RESEARCH_ONLY

NO_LESION = "No lesion was marked."
AUTOMATIC = "This summary is automatic: the reader wrote no impression."
MODEL_OUTPUT = "Model output (not the reader’s findings)"

_NOTHING_SUSPICIOUS = "No suspicious lesion."
_MOST_IN_FULL = 4
"""PI-RADS reports up to four lesions."""
_TITLES = {"prostate": "Prostate MRI", "petct": "PET/CT", "ct": "CT", "other": "Imaging"}


def document_of(case: ExportedCase) -> Document:
    if case.signed:
        return case.signed.anonymous if case.hide_identity else case.signed.document
    from lesionlens.engine.exports import follow_up  # with scipy, too slow for the window's start

    findings = case.findings
    impression = case.censored(findings.impression.strip(), typed=True)
    return Document(
        title=f"{_TITLES[case.exam.kind]} report",
        identity=_identity(case),
        indication=case.censored(findings.report.indication.strip(), typed=True),
        technique=technique(case),
        study_lines=tuple(_study_lines(case)),
        lesions=tuple(_words(case, entry, place) for place, entry in enumerate(case.ranked)),
        closing_lines=tuple(_closing_lines(case)),
        follow_up=tuple(map(Passage.of, follow_up.sections(case))),
        overall=_overall(case),
        impression=impression or summary_of(case),
        is_summary=not impression,
        model_context=tuple(_model_context(case)),
    )


def report_text(case: ExportedCase) -> str:
    """The report as plain text, to paste into another system."""
    said = document_of(case)
    lesions = ("\n  ".join([f"{each.title}:", *each.lines]) for each in said.lesions)
    results = [f"{each.title} · {line}" for each in said.lesions for line in each.model_lines]
    identity = (f"{name}: {value}" for name, value in said.identity)
    sections = [
        (f"{said.title} ({status_of(case)})", [*identity, standing(case)]),
        *((title, [text]) for title, text in addenda(case)),
        ("Indication", [said.indication]),
        ("Technique", said.technique),
        ("Findings", [*said.study_lines, *lesions, *said.closing_lines]),
        *((each.title, each.as_lines) for each in said.follow_up),
        ("Impression", [said.conclusion, summary_note(case, said)]),
        (MODEL_OUTPUT, [*results, *said.model_context]),
    ]
    parts = (
        "\n".join(filter(None, [name.upper(), *lines])) for name, lines in sections if any(lines)
    )
    return "\n\n".join([*parts, disclaimer(case)]) + "\n"


def status_of(case: ExportedCase) -> str:
    signature = case.findings.signature
    return "draft" if signature is None else "amended" if signature.addenda else "final"


def standing(case: ExportedCase) -> str:
    """Who signed it and when, or that nobody has."""
    if signature := case.findings.signature:
        return f"Signed{_by(case, signature)}."
    today = "" if case.hide_identity else f" of {date.today()}"  # it is often the study's date
    return f"Draft{today}: no reader has signed this report."


def addenda(case: ExportedCase) -> list[tuple[str, str]]:
    """(title, text), the oldest first."""
    signature = case.findings.signature
    return [
        (f"Addendum {n}", f"{case.censored(each.text, typed=True)}\nSigned{_by(case, each)}.")
        for n, each in enumerate(signature.addenda if signature else (), start=1)
    ]


def summary_note(case: ExportedCase, said: Document) -> str:
    """Signing makes the summary the reader's own."""
    return AUTOMATIC if said.is_summary and not case.signed else ""


def disclaimer(case: ExportedCase) -> str:
    return RESEARCH_ONLY + (" Phantom: generated images, no patient." if case.exam.phantom else "")


def summary_of(case: ExportedCase) -> str:
    """The weightiest facts, from which the reader's impression can start."""
    ranked = [entry for entry in case.ranked if not entry.twin_of]
    lines = [lesion_text.summary_line(entry) for entry in ranked[:_MOST_IN_FULL]]
    if len(ranked) > _MOST_IN_FULL:
        lines.append(f"{len(ranked)} lesions were marked in all.")
    lines = lines or [_no_lesion(case)]
    spread = _spread(case)
    if set(spread.values()) == {"absent"} and case.entries:
        lines.append("No sign of spread beyond the gland.")
    lines += _abnormal(spread)
    if case.findings.follow_up:
        from lesionlens.engine.exports.follow_up import conclusions

        lines += conclusions(case)
    if case.findings.report.quality in ("limited", "inadequate"):
        lines.append(f"Image quality is {case.findings.report.quality}.")
    if case.findings.report.other.strip():
        lines.append("See also the other findings.")
    return "\n".join(lines)


def _by(case: ExportedCase, signed: Signed) -> str:
    return "" if case.hide_identity else f" by {signed.reader} on {signed.at:%Y-%m-%d at %H:%M}"


def _identity(case: ExportedCase) -> tuple[tuple[str, str], ...]:
    if case.hide_identity:
        return (("Patient", "identity hidden"),)
    study, patient = case.study, case.study.patient
    age = f"{patient.age[:-1].lstrip('0')} y" if patient.age.endswith("Y") else ""
    facts = {
        "Patient": patient.name or "unnamed",
        "ID": "" if patient.id == patient.name else patient.id,
        "Born": patient.birth_date,
        "Sex, age": ", ".join(part for part in (patient.sex, age) if part),
        "Study date": study.date,
        "Accession": case.header.accession,
        "Study": study.description,
    }
    return tuple((name, value) for name, value in facts.items() if value)


def _study_lines(case: ExportedCase) -> Iterator[str]:
    findings, summary = case.findings, case.summary
    if case.gland:
        yield str(case.gland)
    elif findings.gland_problem:
        yield "The gland's diameters were not entered in millimetres, and are left out."
    if not findings.gland_ml:
        yield from case.exam.gland_doubts
    if findings.psa_ng_ml is not None:
        density = case.gland and case.gland.psa_density
        suffix = "" if density is None else f"; PSA density {density:.3f} ng/mL²"
        yield f"PSA {findings.psa_ng_ml:g} ng/mL{suffix}."
    for sphere in findings.spheres:
        if uptake := summary.spheres.get(sphere.id):
            yield (
                f"{sphere.organ.capitalize()}: mean {uptake.unit} {uptake.mean:.2f}, "
                f"SD {uptake.sd:.2f}, in a {sphere.diameter_mm:g} mm sphere."
            )
    if not case.entries:
        yield _no_lesion(case)


def _no_lesion(case: ExportedCase) -> str:
    return _NOTHING_SUSPICIOUS if case.findings.report.negative else NO_LESION


def _words(case: ExportedCase, entry: Entry, place: int) -> LesionWords:
    title, lines = lesion_text.lesion_title(entry), tuple(lesion_text.lesion_lines(entry))
    if case.exam.kind == "prostate" and place >= _MOST_IN_FULL:
        brief = lesion_text.summary_line(entry).removeprefix(f"{title}: ")
        lines = (
            f"A further lesion: {brief}",
            *(f"Caution: {w}" for w in entry.measurements.warnings),
        )
    results = tuple(lesion_text.model_lines(entry)) if case.findings.report.with_model else ()
    return LesionWords(id=entry.lesion.id, title=title, lines=lines, model_lines=results)


def _spread(case: ExportedCase) -> dict[str, Spread | None]:
    if case.exam.kind != "prostate":
        return {}
    stated = vars(case.findings.report) | {"extension": extension_of(case.findings)}
    return {name: stated[key] for key, name in SPREAD_NAMES.items()}


def _abnormal(spread: dict[str, Spread | None]) -> list[str]:
    return [f"{name}: {found}." for name, found in spread.items() if found not in (None, "absent")]


def _closing_lines(case: ExportedCase) -> Iterator[str]:
    findings = case.findings
    spread = _spread(case)
    yield from _abnormal(spread)
    for answer, opening, last in (("absent", "No", " or "), (None, "Not stated:", ", ")):
        if names := [name.lower() for name, found in spread.items() if found == answer]:
            yield f"{opening} {last.join(filter(None, (', '.join(names[:-1]), names[-1])))}."
    if other := findings.report.other.strip():
        yield f"Other findings: {case.censored(other, typed=True)}"
    for ruler in findings.rulers if findings.report.with_rulers else ():
        yield f"Distance {ruler.length_mm:.1f} mm, from {format_point(ruler.start_mm)}."


def _overall(case: ExportedCase) -> str:
    if case.exam.kind != "prostate":
        return ""
    overall = overall_category(case.findings, case.summary.lesions)
    if overall.value is None:
        return f"Overall assessment: none. {case.censored(overall.reason, typed=True)}"
    return f"Overall assessment (v2.1): {overall}."


def _model_context(case: ExportedCase) -> Iterator[str]:
    """For each model that gave a result: what it predicts, and how well."""
    for each in {p.model_hash: p for entry in case.entries for p in entry.predictions}.values():
        context = " ".join(sentence for sentence in each.context if sentence != RESEARCH_ONLY)
        name = f"{each.model} (version {each.model_hash})"
        yield f"{name} predicts {each.standing.predicts}. {context}"
