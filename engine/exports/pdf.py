"""The PDF: a first page for the referring doctor, then the evidence for each lesion."""

from datetime import UTC, datetime
from pathlib import Path

from lesionlens.engine.exports import figures, text
from lesionlens.engine.exports.case import Entry, ExportedCase
from lesionlens.engine.exports.pages import (
    FINE,
    FINE_STRONG,
    LARGE,
    SMALL,
    STRONG,
    SUBTITLE,
    TITLE,
    Pages,
)
from lesionlens.engine.imaging import ROLE_NAMES, format_point
from lesionlens.engine.lesions.wording import format_value
from lesionlens.engine.models.classifier.prediction import Prediction
from lesionlens.engine.models.classifier.wording import describe_card
from lesionlens.engine.progress import Progress, silent

_BAR_MM = 2.3
_SHADE = "#EAF1F7"
_MODEL_SHADE = "#F1F1F1"
_CAUTION_SHADE = "#FCF1DC"


def write_pdf(case: ExportedCase, path: Path, progress: Progress = silent) -> None:
    patient = " · ".join(value for name, value in text.identity(case) if name != "Study")
    pages = Pages(header=f"{text.title(case)} · {patient}", footer=text.disclaimer(case))
    pages.set_title(text.title(case))
    pages.set_creator("LesionLens")
    if case.hide_identity:
        pages.set_creation_date(datetime(1970, 1, 1, tzinfo=UTC))  # today is often the study's date
    _first_page(pages, case)
    for entry in case.entries:
        progress("Drawing the report", entry.number - 1, len(case.entries))
        _lesion_page(pages, case, entry)
    progress("Writing the report", 0, 0)
    pages.output(path)


def _first_page(pages: Pages, case: ExportedCase) -> None:
    pages.paragraph(text.title(case), TITLE)
    pages.ln(2)
    pages.facts(text.identity(case), STRONG)

    pages.heading("Impression")
    impression, automatic, _ = text.impression(case).partition(text.AUTOMATIC)
    pages.paragraph(impression, LARGE, shade=_SHADE)
    if automatic:
        pages.ln(1)
        pages.paragraph(automatic, SMALL)

    pages.heading("Findings")
    for line in text.study_lines(case) + ([] if case.entries else [text.NO_LESION]):
        pages.paragraph(line)
    for entry in case.entries:
        pages.ln(1)
        pages.make_room(18)
        with pages.local_context(fill_color=entry.lesion.colour):
            pages.rect(pages.l_margin, pages.y + 0.9, 2.6, 2.6, "F")
        pages.paragraph(text.lesion_title(entry), STRONG, indent_mm=4.5)
        pages.paragraph("\n".join(text.lesion_lines(entry)), indent_mm=4.5)
    if case.entries:
        lead = text.leading_entry(case)
        pages.heading(f"Key images: {lead.lesion.name}", keep_mm=pages.epw / 3)
        marked = case.entries if case.exam.kind == "petct" else ()
        pages.figures([figures.key_images(case.exam, lead, pages.epw, on_mip=marked)])

    pages.heading("Technique")
    pages.paragraph(" ".join(text.technique(case)), FINE)
    if results := text.model_results(case):
        pages.heading(text.MODEL_OUTPUT, keep_mm=25)
        pages.paragraph("\n".join(results), shade=_MODEL_SHADE)
        pages.ln(1)
        pages.paragraph("\n".join(text.model_context(case)), FINE)


def _lesion_page(pages: Pages, case: ExportedCase, entry: Entry) -> None:
    pages.add_page()
    pages.paragraph(text.lesion_title(entry), SUBTITLE)
    pages.ln(1)
    pages.figures([figures.key_images(case.exam, entry, 136 if entry.predictions else pages.epw)])
    centre = f"Centred at {format_point(entry.measurements.centroid_mm)} (LPS)."
    pages.paragraph(" ".join([*text.lesion_lines(entry), centre]), FINE)
    pages.ln(1)
    rows = [["", "Minimum", "Median", "Mean", "Maximum", "SD", "Voxels"]]
    for role, values in entry.measurements.values.items():
        name = f"{text.image_name(case.exam, role)}, {values.unit or 'arbitrary units'}"
        numbers = (values.min, values.median, values.mean, values.max, values.sd)
        rows.append([name, *(format_value(each, values) for each in numbers), str(values.voxels)])
    pages.columns(rows, (54, *(20,) * 6), SMALL, "LRRRRRR")
    for prediction in entry.predictions:
        _prediction(pages, case, prediction)
    if entry.failures:
        pages.heading(text.MODEL_OUTPUT)
        pages.paragraph("\n".join(entry.failures))


def _prediction(pages: Pages, case: ExportedCase, prediction: Prediction) -> None:
    card = case.card_of(prediction)
    bars_mm = min(_BAR_MM * len(prediction.views), 200) + 6
    pages.heading(text.MODEL_OUTPUT, keep_mm=bars_mm + 25)
    pages.paragraph(f"{prediction.model}, version {prediction.model_hash}", FINE_STRONG)
    shade = _MODEL_SHADE if prediction.reliable else _CAUTION_SHADE
    pages.paragraph(text.result_line(prediction), shade=shade)
    pages.ln(2)
    severe = [view.name for view in card.views if view.severe] if card else []
    for start in range(0, len(prediction.classes), 2):
        pair = prediction.classes[start : start + 2]
        pages.make_room(bars_mm + 12)
        titles = [_bars_title(prediction, name) for name in pair]
        pages.columns([titles], (1,) * len(pair), FINE_STRONG, "L" * len(pair))
        size_mm = (pages.epw / 2, bars_mm)
        bars = [figures.shap_bars(prediction, name, severe, size_mm) for name in pair]
        pages.figures(bars, "svg")
    pages.paragraph(
        "Each bar is how far one augmented view of the lesion moved that class’s score."
        + f" Red speaks for “{prediction.classes[-1]}”, and violet against it."
        + (" Hollow bars are severe views." if severe else ""),
        SMALL,
    )
    pages.ln(1.5)
    if prediction.reliable:
        channels = prediction.channels.items()
        shares = " · ".join(f"{ROLE_NAMES[role]} {_score(value, '+')}" for role, value in channels)
        checks = {"Stability": prediction.movement, "By image": shares}
        pages.facts(((name, words) for name, words in checks.items() if words), FINE)
    if card:
        pages.facts(describe_card(card), FINE)
    else:
        pages.paragraph("This version of the model is no longer installed.", FINE)
        pages.paragraph(" ".join(prediction.context), FINE)


def _bars_title(prediction: Prediction, name: str) -> str:
    if not prediction.reliable:
        return f"SHAP for “{name}”"
    base, score = _score(prediction.base[name]), _score(prediction.scores[name])
    return f"SHAP for “{name}”: base {base} → score {score}"


def _score(value: float, sign: str = "") -> str:
    """What rounds to zero has no sign."""
    return f"{value:{sign}.2f}".replace("-", "−") if round(value, 2) else "0.00"
