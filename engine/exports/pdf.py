"""The PDF: a first page for the referring doctor, then the evidence for each lesion."""

from pathlib import Path

import matplotlib
from matplotlib.backends.backend_pdf import PdfPages

from lesionlens.engine.exports import figures, text
from lesionlens.engine.exports.case import Entry, ExportedCase
from lesionlens.engine.exports.pages import (
    ACCENT,
    BODY,
    LEFT,
    SMALL,
    STRONG,
    TITLE,
    WIDTH,
    Pages,
    Style,
)
from lesionlens.engine.imaging.geometry import format_point
from lesionlens.engine.imaging.roles import ROLE_NAMES
from lesionlens.engine.lesions.wording import format_value
from lesionlens.engine.models.classifier.prediction import Prediction
from lesionlens.engine.models.classifier.wording import describe_card
from lesionlens.engine.progress import Progress, silent

_GAP_MM = 2.0
_THIRD_MM = (WIDTH - 2 * _GAP_MM) / 3
_BAR_MM = 2.3
_CARD_MM = (19, WIDTH - 19)
_SHADE = "#EAF1F7"
_CAUTION_SHADE = "#FCF1DC"
_FINE = Style(7.5)
_FINE_STRONG = Style(7.5, bold=True)


def write_pdf(case: ExportedCase, path: Path, progress: Progress = silent) -> None:
    patient = " · ".join(value for name, value in text.identity(case) if name != "Study")
    pages = Pages(header=f"{text.title(case)} · {patient}", footer=text.disclaimer(case))
    _first_page(pages, case)
    for entry in case.entries:
        progress("Drawing the report", entry.number - 1, len(case.entries))
        _lesion_page(pages, case, entry)
    metadata = {"Title": text.title(case), "Creator": "LesionLens", "CreationDate": None}
    # TrueType fonts keep the text searchable, and right when it is copied.
    with matplotlib.rc_context({"pdf.fonttype": 42}), PdfPages(path, metadata=metadata) as pdf:
        sheets = pages.finished()
        for done, sheet in enumerate(sheets):
            progress("Writing the report", done, len(sheets))
            pdf.savefig(sheet, dpi=200)


def _first_page(pages: Pages, case: ExportedCase) -> None:
    pages.paragraph(text.title(case), TITLE)
    pages.y += 2
    facts = text.identity(case)
    for start in range(0, len(facts), 2):
        cells = [cell for fact in facts[start : start + 2] for cell in fact]
        pages.row(cells, (21, 66, 21, 66), (Style(colour=SMALL.colour), STRONG) * 2)

    pages.heading("Impression")
    pages.y += 1.5
    impression, automatic, _ = text.impression(case).partition(text.AUTOMATIC)
    pages.paragraph(impression, Style(10), indent_mm=3, shade=_SHADE)
    pages.y += 2
    if automatic:
        pages.paragraph(automatic, SMALL)

    pages.heading("Findings")
    for line in text.study_lines(case) + ([] if case.entries else [text.NO_LESION]):
        pages.paragraph(line)
    for entry in case.entries:
        pages.y += 2
        pages.make_room(4 * BODY.line_mm)
        pages.box(LEFT, 2.6, 2.6, entry.lesion.colour, rise_mm=-0.9)
        pages.paragraph(text.lesion_title(entry), STRONG, indent_mm=4.5)
        for line in text.lesion_lines(entry):
            pages.paragraph(line, indent_mm=4.5)
        for line in text.model_lines(entry):
            pages.paragraph(line, Style(colour=ACCENT), indent_mm=4.5)
    if case.entries:
        lead = text.leading_entry(case)
        pages.heading(f"Key images: {lead.lesion.name}", keep_mm=_THIRD_MM)
        _key_images(pages, case, lead, with_mip=case.exam.kind == "petct")

    pages.heading("Technique")
    pages.paragraph(" ".join(text.technique(case)), _FINE)
    if context := text.model_context(case):
        pages.heading("About the model results")
        for paragraph in context:
            pages.paragraph(paragraph, _FINE)


def _lesion_page(pages: Pages, case: ExportedCase, entry: Entry) -> None:
    pages.new_page()
    pages.paragraph(text.lesion_title(entry), Style(13, bold=True))
    pages.y += 1
    _key_images(pages, case, entry, side_mm=44 if entry.predictions else _THIRD_MM)
    pages.y += 1.5
    centre = f"Centred at {format_point(entry.measurements.centroid_mm)} (LPS)."
    pages.paragraph(" ".join([*text.lesion_lines(entry), centre]), _FINE)
    pages.y += 1
    widths_mm = (54, *(20,) * 6)
    pages.row(("", "Minimum", "Median", "Mean", "Maximum", "SD", "Voxels"), widths_mm, (SMALL,) * 7)
    for role, values in entry.measurements.values.items():
        numbers = (values.min, values.median, values.mean, values.max, values.sd)
        cells = (
            f"{text.image_name(case.exam, role)}, {values.unit or 'arbitrary units'}",
            *(format_value(number, values) for number in numbers),
            str(values.voxels),
        )
        pages.row(cells, widths_mm, (_FINE,) * 7)
    for prediction in entry.predictions:
        _prediction(pages, case, prediction)
    for failure in entry.failures:
        pages.heading("Model")
        pages.paragraph(failure)


def _key_images(
    pages: Pages,
    case: ExportedCase,
    entry: Entry,
    *,
    side_mm: float = _THIRD_MM,
    with_mip: bool = False,
) -> None:
    images = figures.key_images(case.exam)
    places = (pages.axes(LEFT + n * (side_mm + _GAP_MM), side_mm, side_mm) for n in range(3))
    if with_mip:
        figures.draw_mip(next(places), case.exam, case.entries)
        del images[1:2]  # the fused image shows the same section of the PET
    for image, axes in zip(images, places, strict=False):
        figures.draw_key_image(axes, case.exam, entry, image)
    pages.y += side_mm


def _prediction(pages: Pages, case: ExportedCase, prediction: Prediction) -> None:
    card = case.card_of(prediction)
    bars_mm = min(_BAR_MM * len(prediction.views), 200)
    pages.heading(
        f"Model {prediction.model}, version {prediction.model_hash}", keep_mm=bars_mm + 25
    )
    pages.y += 1
    shade = _SHADE if prediction.reliable else _CAUTION_SHADE
    pages.paragraph(text.result_line(prediction), indent_mm=3, shade=shade)
    pages.y += 3
    pages.make_room(bars_mm + 18)
    titles = [
        f"SHAP for “{name}”"
        + (
            f": base {prediction.base[name]:.2f} → score {prediction.scores[name]:.2f}"
            if prediction.reliable
            else ""
        )
        for name in prediction.classes
    ]
    pages.row(titles, (WIDTH / 2,) * 2, (_FINE_STRONG,) * 2)
    severe = [view.name for view in card.views if view.severe] if card else []
    for place, name in enumerate(prediction.classes):
        axes = pages.axes(LEFT + place * WIDTH / 2 + 17, WIDTH / 2 - 22, bars_mm)
        figures.draw_shap_bars(axes, prediction, name, severe)
    pages.y += bars_mm + 4
    pages.paragraph(
        "Each bar is how far one augmented view of the lesion moved that class’s score."
        + (" Hollow bars are severe views." if severe else ""),
        SMALL,
    )
    pages.y += 1.5
    if prediction.reliable:
        shares = (f"{ROLE_NAMES[role]} {value:+.2f}" for role, value in prediction.channels.items())
        for heading, words in (
            ("Stability", prediction.movement),
            ("By image", " · ".join(shares)),
        ):
            if words:
                pages.row((heading, words.replace(" -", " −")), _CARD_MM, (SMALL, _FINE))
    if card is None:
        pages.paragraph("This version of the model is no longer installed.", _FINE)
        pages.paragraph(" ".join(prediction.context), _FINE)
        return
    for heading, words in describe_card(card):
        pages.row((heading, words), _CARD_MM, (SMALL, _FINE))
