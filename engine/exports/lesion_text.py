"""The report's sentences about one lesion."""

from collections.abc import Iterable, Iterator

from lesionlens.engine.exports.case import Entry
from lesionlens.engine.imaging import ROLE_NAMES, Role
from lesionlens.engine.imaging.windowing import format_unit
from lesionlens.engine.lesions.pirads import is_in_centimetres
from lesionlens.engine.lesions.wording import format_value, format_volume
from lesionlens.engine.models.classifier.prediction import Prediction

_SITES = {"primary": "primary tumour", "node": "lymph node", "metastasis": "metastasis"}
_CAME_FIRST = {
    "score": "The reader scored before seeing a model’s result.",
    "model": "The reader saw a model’s result before scoring.",
}


def lesion_title(entry: Entry) -> str:
    """Its name, and what and where the reader said that it is."""
    lesion = entry.lesion
    name = lesion.name + (" (index lesion)" if entry.is_index else "")
    parts = name, lesion.site and _SITES[lesion.site], lesion.pirads and lesion.pirads.location
    return ", ".join(part for part in parts if part)


def lesion_lines(entry: Entry) -> Iterator[str]:
    """What the reader made of it, and what was measured."""
    measured, lesion = entry.measurements, entry.lesion
    if entry.twin_of:
        yield f"The outline of {entry.twin_of} on CT: no further lesion, and in no total."
    if scores := " ".join(_scores(entry)):
        yield scores
    places = "; ".join((entry.place, *entry.other_places))
    if measured.is_marker:
        yield f"A marker{' without a size' * (not _typed_mm(entry))} ({places})."
    else:
        of = " of the uptake on PET" if entry.on_pet else " of the outline" * bool(_typed_mm(entry))
        yield f"Largest axial diameter{of} {measured.diameter_mm:.1f} mm ({places})."
        rule = f" (outline: {measured.rule})" if measured.rule else ""
        yield f"Volume {format_volume(measured.volume_ml)} mL{rule}."
    if entry.sectors:
        name = "Suggested sectors" if entry.sectors_are_suggested else "Sectors"
        yield f"{name}: {_listed(entry.sectors)}."
    yield from _values(entry)
    if lesion.pathology:
        yield f"Pathology: {lesion.pathology}."
    yield from (f"Caution: {warning}" for warning in measured.warnings)


def summary_line(entry: Entry) -> str:
    diameter_mm = _typed_mm(entry) or entry.measurements.size_mm
    size = f"{diameter_mm:.1f} mm{' of uptake' * entry.on_pet}" if diameter_mm else "no size"
    facts = [f"{size} ({entry.place})"]
    if suv := entry.measurements.values.get(Role.SUV):
        facts.append(f"{suv.unit} max {suv.max:.2f}")
    if entry.category and entry.category.value:
        facts.append(str(entry.category))
    caution = " See its caution under Findings." if entry.measurements.warnings else ""
    return f"{lesion_title(entry)}: {', '.join(facts)}.{caution}"


def model_lines(entry: Entry) -> Iterator[str]:
    yield from (f"Model {each.model} · {result_line(each)}" for each in entry.predictions)
    yield from (f"Model {failure}" for failure in entry.failures)
    if entry.category and entry.category.value and entry.lesion.came_first:
        yield _CAME_FIRST[entry.lesion.came_first]


def result_line(prediction: Prediction) -> str:
    """The band with its number, or the reason for none without it."""
    unchecked = prediction.reliable and prediction.click_range is None
    caveat = ["It was not checked against nearby clicks."] if unchecked else []
    return " ".join([prediction.headline, *prediction.support, *prediction.notes, *caveat])


def _listed(sectors: Iterable[str]) -> str:
    """Such as "right mid PZpl, PZpm; right apex PZpl"."""
    parts: dict[str, list[str]] = {}
    for place, _, part in (name.rpartition(" ") for name in sectors):
        parts.setdefault(place, []).append(part)
    return "; ".join(f"{place} {', '.join(each)}" for place, each in parts.items())


def _typed_mm(entry: Entry) -> float | None:
    typed_mm = entry.lesion.pirads.diameter_mm if entry.lesion.pirads else None
    return None if is_in_centimetres(typed_mm, entry.measurements.size_mm) else typed_mm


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
            unit, within = format_unit(values.unit), " in the marker" * measured.is_marker
            yield f"{ROLE_NAMES[role]} mean{within} {mean} {unit} (range {low} to {high})."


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
    if _typed_mm(entry):
        yield f"Reader’s diameter {scores.diameter_mm:.1f} mm."
    if scores.extension:
        yield "It extends beyond the gland."
