"""The report as one HTML file. It names no patient, so that it can travel with the model."""

import base64
from collections.abc import Iterator
from html import escape
from pathlib import Path

from lesionlens.engine.markup import bullets, paragraph, table, tag
from lesionlens.engine.models.card import RESEARCH_ONLY
from lesionlens.engine.models.classifier.wording import describe_card
from lesionlens.engine.outputs import Output
from lesionlens.engine.statistics.metrics import Interval
from lesionlens.engine.training.comparison import METRICS, Cell, compare
from lesionlens.engine.training.report import plots
from lesionlens.engine.training.report.contents import Report
from lesionlens.engine.training.report.figures import Figures
from lesionlens.engine.training.report.participants import characteristics
from lesionlens.engine.training.results import OutOfFold
from lesionlens.engine.writing import replacing

# Qt's rich text shows the page too, and knows only this much of CSS.
_STYLE = f"""
body {{ font-family: sans-serif; color: #111; background: #fff; max-width: {plots.WIDTH_PX}px;
       margin: 16px auto; }}
table {{ border-collapse: collapse; margin-top: 8px; margin-bottom: 10px; }}
th {{ text-align: left; background: #e8edf2; }}
td, th {{ padding: 3px 8px; border-bottom: 1px solid #d0d5db; }}
"""


_FOR_THE_AUTHORS = (
    "TRIPOD+AI also asks for what only the authors know: the setting and dates, who was eligible, "
    "how the outcome was established and the lesions outlined and whether blindly, how the size "
    "of the study was decided, ethics, registration and funding."
)


def write_report(report: Report, path: Path) -> None:
    maker = "LesionLens" if report.results else Output.EVALUATION.signature
    page = (
        '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">'
        f'<meta name="generator" content="{maker}">'
        f"{tag('title', report.card.name)}<style>{_STYLE}</style></head>\n"
        f"<body>{chr(10).join(_parts(report))}</body></html>\n"
    )
    with replacing(path) as draft:
        draft.write_text(page, encoding="utf-8")


def _parts(report: Report) -> Iterator[str]:
    card, figures, plot = report.card, report.figures, report.plots
    yield tag("h1", card.name)
    yield paragraph(f"Predicts {card.predicts}.\nApplies to: {card.applies_to}\n{RESEARCH_ONLY}")
    yield tag("h3", figures.conclusion)
    yield paragraph(
        f"{figures.lesions} lesions of {figures.patients} patients, by {report.method}. The "
        f"positive class is “{card.classes[-1]}”. The 95% intervals take the patient as the unit.",
    )
    yield from _discrimination(report)
    yield _pictures(plot["roc"], plot["calibration"])
    yield tag("h2", "Acting on the result")
    yield table(("Figure", "Value (95% interval)"), figures.at_threshold)
    yield paragraph("Predictive values hold only where the base rate is this cohort's.")
    if card.validation.beats_chance:
        yield paragraph(dict(describe_card(card))["Bands"])
    yield _pictures(plot["decision-curve"])
    yield paragraph("A model is of use at the thresholds where it lies above both plain policies.")
    yield tag("h2", "Patients")
    yield _pictures(plot["flow"])
    header, *rows = characteristics(report.prepared.patch_set)
    yield table(header, rows)
    yield paragraph("Lesions (share of the column), or the median (quartiles).")
    yield from _splits(figures)
    yield tag("h2", "Methods")
    yield from map(paragraph, [*report.methods, _FOR_THE_AUTHORS])
    if report.results:
        yield from _comparison(report.results)
    yield tag("h2", "What each view contributes")
    yield paragraph(
        "Each dot is a lesion, placed by how far the view moved the class's score "
        "from its base value; dark is a high score of that view. Severe views are marked with an "
        "asterisk.",
    )
    yield _pictures(plot["shap"])
    yield tag("h2", "Limits and credit")
    yield bullets([*card.limits, *report.prepared.check.notes])
    yield bullets([f"Trained on: {card.training.description}", card.training.credit])


def _discrimination(report: Report) -> Iterator[str]:
    validation, figures = report.card.validation, report.figures
    if report.results and validation.optimistic:
        yield paragraph("These figures are optimistic: the same folds chose among these settings.")
        yield bullets(validation.candidates)
    yield table(
        ("AUC", "Value (95% interval)", "The model's gain over it, paired"),
        [
            ("of the model", figures.auc, ""),
            *((f"of the baseline: {b.name}", b.auc, b.gain) for b in figures.baselines),
            *((name, auc, figures.gains.get(name, "")) for name, auc in figures.others.items()),
        ],
    )
    if added := figures.added_to_clinical:
        yield paragraph(
            f"Adding the network to the clinical regression changes its AUC by {added}. Both "
            "are scored as probabilities, and fitted on the same lesions, so the one without the "
            "network can differ from the baseline of the same columns."
        )
    if report.results and report.results.by_class:
        each = ((e.name, str(Interval(e.value, *e.ci))) for e in validation.others)
        yield table(("Each class", "Value (95% interval)"), each)
    if figures.auc.low == figures.auc.high:
        yield paragraph(
            "An AUC's interval has no width where every resample agrees. That shows that "
            "the cohort is small or easy, and not that the figure is certain.",
        )


def _comparison(results: OutOfFold) -> Iterator[str]:
    def shown(cell: Cell) -> str:
        test = "" if cell.p is None else "p < 0.001" if cell.p < 0.001 else f"p = {cell.p:.3f}"
        return f"{cell.mean:.2f} ± {cell.sd:.2f}\n{test}".strip()

    yield tag("h2", "Test-time augmentation")
    yield table(
        ("Method", "Views", *METRICS),
        (
            (contender.name, contender.views, *map(shown, cells.values()))
            for contender, cells in compare(results).items()
        ),
    )
    yield paragraph(
        "The protocol of Jung et al. 2026: mean ± SD over the folds, each lesion called by its "
        "higher score, and paired t-tests against ClassTTA on all views. The folds share training "
        "data, so those tests overstate significance.",
    )


def _splits(figures: Figures) -> Iterator[str]:
    """The columns in which some group, short of the whole cohort, is large enough to score."""
    telling = {
        column: groups
        for column, groups in figures.splits.items()
        if len(groups) > 1 and any(group.auc for group in groups)
    }
    if figures.splits:
        yield tag("h2", "Subgroups")
        yield paragraph("Among many groups, some will differ by chance.")
    if rest := [column for column in figures.splits if column not in telling]:
        yield paragraph(f"No group is large enough, or there is only one, in: {', '.join(rest)}.")
    for column, groups in telling.items():
        yield table(
            (column, "Lesions", "Positive", "AUC (95% interval)"),
            ((g.name, str(g.lesions), str(g.positives), str(g.auc or "too few")) for g in groups),
        )


def _pictures(*shown: plots.Plot) -> str:
    encoded = (
        (escape(plot.title), base64.b64encode(plot.as_file("png")).decode()) for plot in shown
    )
    images = (f'<img alt="{title}" src="data:image/png;base64,{png}">' for title, png in encoded)
    return f"<p>{''.join(images)}</p>"
