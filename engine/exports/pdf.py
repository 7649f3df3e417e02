"""The PDF: the reader's report with its map and key images, then the model's section."""

from contextlib import closing
from datetime import UTC, datetime

from lesionlens.engine.exports import figures, follow_up, text
from lesionlens.engine.exports.case import Entry, ExportedCase
from lesionlens.engine.exports.document import Document, Passage
from lesionlens.engine.exports.map_figure import draw_sector_map
from lesionlens.engine.exports.pages import (
    FINE,
    FINE_STRONG,
    FINEST,
    LARGE,
    SMALL,
    STRONG,
    TITLE,
    Pages,
)
from lesionlens.engine.exports.technique import image_name
from lesionlens.engine.imaging import ROLE_NAMES, format_point
from lesionlens.engine.lesions.wording import format_value
from lesionlens.engine.models.classifier.prediction import Prediction
from lesionlens.engine.models.classifier.wording import describe_card
from lesionlens.engine.progress import Progress, silent

_BAR_MM = 2.1
_HEADING_MM = 11.0
_RESULT_MM = 100.0
_LEAST_IMAGES_MM = 132.0
"""The key images' width where room is short. They are a third as high."""
_SHADE = "#EAF1F7"
_MODEL_SHADE = "#F1F1F1"
_CAUTION_SHADE = "#FCF1DC"


def make_pdf(case: ExportedCase, progress: Progress = silent) -> bytes:
    said, status = text.document_of(case), text.status_of(case)
    patient = (value for name, value in said.identity if name not in ("Study", "Sex, age"))
    header = " · ".join([f"{said.title} ({status})", *patient])
    with closing(Pages(header=header, footer=text.disclaimer(case))) as pages:
        pages.set_title(said.title)
        pages.set_creator("LesionLens")
        if case.hide_identity:
            # Today is often the study's date.
            pages.set_creation_date(datetime(1970, 1, 1, tzinfo=UTC))
        elif signature := case.findings.signature:
            pages.set_creation_date(signature.at)
        by_id = {entry.lesion.id: entry for entry in case.entries}
        entries = [by_id[words.id] for words in said.lesions]
        _head(pages, case, said)
        _findings(pages, case, said, entries)
        _follow_up(pages, case, said)
        for done, entry in enumerate(entries):
            progress("Drawing the report", done, len(entries))
            _key_images(pages, case, entry, with_mip=case.exam.kind == "petct" and not done)
        _models(pages, case, said, entries, progress)
        progress("Writing the report", 0, 0)
        return bytes(pages.output())


def _head(pages: Pages, case: ExportedCase, said: Document) -> None:
    pages.paragraph(said.title, TITLE)
    pages.ln(1)
    pages.paired_facts(said.identity)
    pages.ln(1)
    pages.paragraph(text.standing(case), STRONG, shade="" if case.signed else _CAUTION_SHADE)
    for title, addendum in text.addenda(case):
        pages.heading(title)
        pages.paragraph(addendum, shade=_CAUTION_SHADE)

    pages.heading("Impression")
    pages.paragraph(said.conclusion, LARGE, shade=_SHADE)
    if note := text.summary_note(case, said):
        pages.ln(1)
        pages.paragraph(note, SMALL)
    if said.indication:
        pages.heading("Indication")
        pages.paragraph(said.indication)
    pages.heading("Technique")
    pages.paragraph(" ".join(said.technique), FINE)


def _findings(pages: Pages, case: ExportedCase, said: Document, entries: list[Entry]) -> None:
    pages.heading("Findings")
    for line in said.study_lines:
        pages.paragraph(line)
    for entry, words in zip(entries, said.lesions, strict=True):
        pages.ln(1)
        pages.make_room(18)
        with pages.local_context(fill_color=entry.lesion.colour):
            pages.rect(pages.l_margin, pages.y + 0.9, 2.6, 2.6, "F")
        pages.paragraph(words.title, STRONG, indent_mm=4.5)
        pages.paragraph("\n".join(words.lines), indent_mm=4.5)
    pages.ln(1)
    for line in said.closing_lines:
        pages.paragraph(line)
    if any(entry.sectors for entry in entries):
        draw_sector_map(pages, entries)


def _follow_up(pages: Pages, case: ExportedCase, said: Document) -> None:
    """A figure is drawn anew, and so only where its table is still the one that was signed."""
    drawn = {Passage.of(each).table: each.figure for each in follow_up.sections(case)}
    for passage in said.follow_up:
        pages.heading(passage.title, keep_mm=18)
        for line in passage.lines:
            pages.paragraph(line)
        if passage.table:
            pages.ln(1)
            widths = [2 + min(max(map(len, each)), 30) for each in zip(*passage.table, strict=True)]
            pages.columns(passage.table, widths, SMALL, "L" * len(widths))
            if draw := drawn.get(passage.table):
                pages.ln(1)
                pages.figures([draw()])


def _key_images(pages: Pages, case: ExportedCase, entry: Entry, *, with_mip: bool) -> None:
    centre = f"{entry.lesion.name}, at {format_point(entry.measurements.centroid_mm)} LPS"
    rows = [[centre, "Minimum", "Median", "Mean", "Maximum", "SD", "Voxels"]]
    for role, values in entry.measurements.values.items():
        name = f"{image_name(case.exam, role)}, {values.unit or 'arbitrary units'}"
        numbers = (values.min, values.median, values.mean, values.max, values.sd)
        rows.append([name, *(format_value(each, values) for each in numbers), str(values.voxels)])
    table_mm, room_mm = 4 * len(rows), pages.room_mm - _HEADING_MM
    # On the next page, a lone lesion's model needs the rest.
    next_mm = _LEAST_IMAGES_MM if entry.predictions and len(case.entries) == 1 else pages.epw
    widths_mm = 3 * (room_mm - table_mm), 3 * room_mm, next_mm
    width_mm = min(next(each for each in widths_mm if each >= _LEAST_IMAGES_MM), pages.epw)
    pages.heading(f"Key images: {entry.lesion.name}", keep_mm=width_mm / 3)
    marked = case.entries if with_mip else ()
    pages.figures([figures.key_images(case.exam, entry, case.viewing, width_mm, marked)])
    pages.make_room(table_mm)
    pages.columns(rows, (72, *(17,) * 6), SMALL, "LRRRRRR")


def _models(
    pages: Pages, case: ExportedCase, said: Document, entries: list[Entry], progress: Progress
) -> None:
    """It never shares the first page, so that the reader's report can be passed on without it."""
    if not any(words.model_lines for words in said.lesions):
        return
    if pages.page_no() == 1:
        pages.add_page()
    pages.heading(text.MODEL_OUTPUT, keep_mm=_RESULT_MM)
    for done, (entry, words) in enumerate(zip(entries, said.lesions, strict=True)):
        progress("Drawing the model's results", done, len(entries))
        if words.model_lines:
            pages.make_room(_RESULT_MM if entry.predictions else 20)
            if len(entries) > 1:
                pages.paragraph(entry.lesion.name, STRONG)
            is_sound = all(each.reliable for each in entry.predictions)
            shade = _MODEL_SHADE if is_sound else _CAUTION_SHADE
            pages.paragraph("\n".join(words.model_lines), shade=shade)
            pages.ln(2)
        for prediction in entry.predictions:
            if len(entry.predictions) > 1:
                pages.make_room(_RESULT_MM)
                pages.paragraph(f"{prediction.model}, version {prediction.model_hash}", SMALL)
            _explanation(pages, case, prediction)
    made_by = {each.model_hash: each for entry in entries for each in entry.predictions}
    for prediction, context in zip(made_by.values(), said.model_context, strict=False):
        pages.ln(1.5)
        pages.paragraph(context, FINE)
        pages.ln(1)
        if card := case.card_of(prediction):
            pages.facts(describe_card(card), FINEST)
        else:
            pages.paragraph("This version of the model is no longer installed.", FINE)


def _explanation(pages: Pages, case: ExportedCase, prediction: Prediction) -> None:
    card = case.card_of(prediction)
    bars_mm = min(_BAR_MM * len(prediction.views), 200) + 6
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
    pages.ln(1.5)


def _bars_title(prediction: Prediction, name: str) -> str:
    if not prediction.reliable:
        return f"SHAP for “{name}”"
    base, score = _score(prediction.base[name]), _score(prediction.scores[name])
    return f"SHAP for “{name}”: base {base} → score {score}"


def _score(value: float, sign: str = "") -> str:
    """What rounds to zero has no sign."""
    return f"{value:{sign}.2f}".replace("-", "−") if round(value, 2) else "0.00"
