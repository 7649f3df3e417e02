"""A study's report: one HTML file with the locked plan, the flow, deviations and results."""

from collections.abc import Iterable, Iterator
from html import escape
from pathlib import Path

from lesionlens.engine.markup import paragraph, table
from lesionlens.engine.models.card import RESEARCH_ONLY
from lesionlens.engine.mrmc import wording
from lesionlens.engine.mrmc.analysis import analyse
from lesionlens.engine.mrmc.curves import kind_for
from lesionlens.engine.mrmc.figure import FigureStyle, figure_svg
from lesionlens.engine.outputs import Output
from lesionlens.engine.reader_study.analyses import sections
from lesionlens.engine.reader_study.model_accuracy import model_accuracy
from lesionlens.engine.reader_study.results import Results
from lesionlens.engine.reader_study.schedule import is_aided_first
from lesionlens.engine.reader_study.summary import plan_rows, planned_sentences
from lesionlens.engine.statistics.metrics import Interval
from lesionlens.engine.writing import replacing

_STYLE = """
body { font: 15px/1.5 sans-serif; max-width: 56em; margin: 2em auto; padding: 0 1em }
table { border-collapse: collapse; margin: 1em 0 }
th, td { border-bottom: 1px solid #ccc; padding: 3px 12px 3px 0; text-align: left }
svg { max-width: 100%; height: auto }
"""


def write_report(results: Results, path: Path, columns: Iterable[str] = ()) -> None:
    """`columns` split the cases, besides those of the plan."""
    study = results.study
    title = escape(study.plan.title or "Reader study")
    parts = [
        f'<!doctype html><html lang="en"><meta charset="utf-8"><title>{title}</title>',
        f'<meta name="generator" content="{Output.STUDY_REPORT.signature}">',
        f"<style>{_STYLE}</style><h1>{title}</h1>",
        paragraph(RESEARCH_ONLY),
        "<h2>Locked plan</h2>",
        table(["Item", "As locked"], plan_rows(study)),
        "<h2>Flow of cases and readers</h2>",
        *_flow(results),
        "<h2>Deviations</h2>",
        *map(paragraph, results.ratings.notes or ["None."]),
        "<h2>Readers' performance</h2>",
        *_performance(results, FigureStyle(width_mm=200)),
        "<h2>Secondary analyses</h2>",
        *(section.html for section in sections(results, columns=columns)),
        *_model(results),
        "</html>",
    ]
    with replacing(path) as draft:
        draft.write_text("\n".join(parts), encoding="utf-8")


def _flow(results: Results) -> Iterator[str]:
    study, accounting = results.study, results.accounting
    groups = {
        "Chosen": study.cases,
        "Set aside for practice": [case for case in study.cases if case.practice],
        "Left out as unreadable": [c for c in study.scored_cases if c not in accounting.cases],
        "Analysed": accounting.cases,
    }
    yield table(
        ["Cases", "All", "Diseased", "Lesions"],
        (
            (
                name,
                len(cases),
                sum(bool(c.lesions) for c in cases),
                sum(len(c.lesions) for c in cases),
            )
            for name, cases in groups.items()
        ),
    )
    yield table(
        ["Reader", "First arm", "Readings finished", "Analysed"],
        (
            (
                at.reader,
                "aided" if is_aided_first(study, at.reader) else "unaided",
                f"{at.done} of {at.total}",
                "yes" if at.reader in accounting.readers else "no",
            )
            for at in accounting.standings
        ),
    )


def _performance(results: Results, style: FigureStyle) -> Iterator[str]:
    analysis = analyse(results.ratings, results.study.plan.fom)
    yield from map(paragraph, planned_sentences(results.study.plan, analysis))
    header, *rows = wording.fom_table(analysis)
    yield table(header, rows)
    yield figure_svg(results.chart(analysis, kind_for(analysis.fom)), style)


def _model(results: Results) -> Iterator[str]:
    accuracy = model_accuracy(results)
    if accuracy is None:
        return
    yield "<h2>The model where readers asked it</h2>"
    yield paragraph(
        f"In the aided arm the model gave a score at {accuracy.on_lesions} places on lesions and "
        f"{accuracy.elsewhere} elsewhere, and withheld {accuracy.withheld}. Readers chose these "
        "places, and some were not kept as marks. The model never saw a lesion that nobody "
        "clicked, so its figures cannot be compared or pooled with the readers'."
    )
    if accuracy.bands:
        rows = [(band.capitalize(), str(tally)) for band, tally in accuracy.bands.items()]
        yield table(["Score that the reader saw", "Places that lay on a lesion"], rows)
    if accuracy.auc and accuracy.sensitivity and accuracy.specificity:
        yield table(
            ["Measure", "Model (95% CI, by case)", "Calling every candidate a lesion"],
            [
                ("AUC", _interval(accuracy.auc), "0.500"),
                ("Sensitivity at its threshold", _interval(accuracy.sensitivity), "1.000"),
                ("Specificity at its threshold", _interval(accuracy.specificity), "0.000"),
            ],
        )
    else:
        yield paragraph("These are too few for a figure: each kind must occur in two cases.")


def _interval(figure: Interval) -> str:
    if figure.low == figure.high:
        return f"{figure.value:.3f} (no interval: the data do not vary)"
    return str(figure)
