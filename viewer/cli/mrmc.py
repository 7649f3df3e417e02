"""`lesionlens mrmc`: the statistics of a reader study."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import click

from lesionlens.engine.errors import InputError
from lesionlens.engine.mrmc import layout, wording
from lesionlens.engine.mrmc.accuracy import sensitivity, specificity
from lesionlens.engine.mrmc.analysis import Analysis, analyse
from lesionlens.engine.mrmc.curves import kind_for, kinds_for, reader_curves
from lesionlens.engine.mrmc.figure import DPIS, WIDTHS_MM, Chart, FigureStyle, save_figure
from lesionlens.engine.mrmc.figures_of_merit import FOMS, Fom, foms_for
from lesionlens.engine.mrmc.formats import read_ratings
from lesionlens.engine.mrmc.inference import EFFECT_NAMES, EFFECTS, Effects, effects_for, infer
from lesionlens.engine.mrmc.labels import Labels
from lesionlens.engine.mrmc.noninferiority import NonInferiority
from lesionlens.engine.mrmc.power import PlannedStudy, power
from lesionlens.engine.mrmc.ratings import Ratings
from lesionlens.engine.mrmc.sections import Section, accuracy_section, agreement_section
from lesionlens.engine.mrmc.standalone import compare_ai
from lesionlens.engine.mrmc.writing import check_target, files_read, write_ratings
from lesionlens.engine.outputs import Output, check_output
from lesionlens.engine.reader_study.file_kinds import COPY_SUFFIX, SUFFIX
from lesionlens.viewer.cli.console import json_option, overwrite_option, print_json

if TYPE_CHECKING:
    from lesionlens.engine.reader_study.results import Results

_SHARE = click.FloatRange(0, 1, min_open=True, max_open=True)


@dataclass
class _Answers:
    """What was asked for beyond the standard analysis, as JSON and in words."""

    analysis: Analysis
    effects: Effects
    json: layout.Json = field(default_factory=dict)
    sentences: list[str] = field(default_factory=list)
    sections: list[Section] = field(default_factory=list)

    def add_sections(
        self, own: Results | None, threshold: float | None, by: tuple[str, ...], labels: Labels
    ) -> None:
        ratings = self.analysis.ratings
        if own:
            from lesionlens.engine.reader_study.analyses import sections

            self.sections = sections(own, threshold, by, labels)
        elif threshold is not None:
            found = accuracy_section(ratings, threshold), *agreement_section(ratings, threshold)
            self.sections = list(found)
        if self.sections:
            self.json["secondary"] = {each.key: each.values for each in self.sections}

    def add_accuracy(self, threshold: float) -> None:
        ratings, alpha = self.analysis.ratings, self.analysis.alpha
        found: layout.Json = {"threshold": threshold}
        for measure in (sensitivity, specificity):
            shares, name = measure(ratings, threshold), measure.__name__
            found[name] = {
                "values": shares.values.tolist(),
                **layout.obuchowski_rockette(shares, alpha),
            }
            inference = infer(shares, self.effects, alpha=alpha)
            self.sentences.append(wording.accuracy(name, threshold, inference))
        self.json["accuracy"] = found

    def add_non_inferiority(self, margin: float, reference: str | None) -> None:
        analysis, modalities = self.analysis, self.analysis.ratings.modalities
        if reference is None or len(modalities) < 2:
            raise InputError(
                "--margin needs two modalities, and --reference to name the established one. "
                f"The modalities are: {', '.join(modalities)}."
            )
        inference = infer(analysis.require_jackknife(), self.effects, alpha=analysis.alpha)
        results = [
            NonInferiority(inference.difference(modality, reference), margin)
            for modality in modalities
            if modality != reference
        ]
        self.json["non_inferiority"] = {analysis.fom: list(map(layout.non_inferiority, results))}
        self.sentences += map(wording.non_inferiority, results)

    def add_ai(self, reader: str, modality: str | None) -> None:
        analysis, ratings = self.analysis, self.analysis.ratings
        if modality is None and len(ratings.modalities) > 1:
            raise InputError(f"--ai needs --modality, one of: {', '.join(ratings.modalities)}.")
        comparison = compare_ai(
            analysis.require_jackknife(),
            ai=ratings.reader_index(reader),
            modality=0 if modality is None else ratings.modality_index(modality),
            alpha=analysis.alpha,
        )
        effects = self.effects if self.effects in effects_for(comparison.panel) else "FRRC"
        self.json["ai_vs_readers"] = {analysis.fom: layout.ai_vs_readers(comparison)}
        self.sentences.append(wording.ai_comparison(comparison, analysis.fom, effects))

    def add_power(self, plan: PlannedStudy) -> None:
        pilot = self.analysis.require_jackknife()
        self.json["power"] = {self.analysis.fom: layout.planned_power(pilot, plan)}
        result = power(pilot, plan, self.effects)
        self.sentences.append(wording.sample_size(plan, result, self.effects))


@click.command()
@click.argument("source", metavar="FILE|DIR", type=click.Path(exists=True, path_type=Path))
@click.option("--fom", type=click.Choice(FOMS, case_sensitive=False), help="The figure of merit.")
@click.option("--effects", type=click.Choice(EFFECTS, case_sensitive=False),
              help="Random or fixed readers and cases, for the sentences.")  # fmt: skip
@click.option("--alpha", type=_SHARE, default=0.05, show_default=True, help="Significance level.")
@click.option("--threshold", type=float, help="Add accuracy and agreement at this rating.")
@click.option("--by", multiple=True, metavar="COLUMN", help="Split a study's cases by this column.")
@click.option("--margin", type=_SHARE, help="Test non-inferiority with this margin.")
@click.option("--reference", help="The established modality, for --margin.")
@click.option("--ai", help="Compare this reader, a standalone AI, with the others.")
@click.option("--modality", help="The modality, for --ai.")
@click.option("--effect-size", type=_SHARE, help="Plan a study that should detect this difference.")
@click.option("--readers", type=int, help="Readers in the planned study.  [default: the pilot's]")
@click.option("--cases", type=int, help="Cases in the planned study.  [default: the pilot's]")
@click.option("--power", "target_power", type=_SHARE, default=0.8, show_default=True,
              help="The power to find a number of cases for.")  # fmt: skip
@click.option("--curves", is_flag=True, help="Add the operating points to the JSON.")
@click.option("--convert", type=click.Path(path_type=Path), metavar="OUT.xlsx|DIR",
              help="Write the ratings as a JAFROC workbook or a tidy folder.")  # fmt: skip
@click.option("--figure", type=click.Path(path_type=Path), metavar="OUT.pdf|svg|tif|png",
              help="Draw the curves and a forest plot.")  # fmt: skip
@click.option("--width", type=click.FloatRange(*WIDTHS_MM), default=FigureStyle.width_mm,
              show_default=True, help="Of the figure, in mm. One column is about 85.")  # fmt: skip
@click.option("--dpi", type=click.IntRange(*DPIS), default=FigureStyle.dpi, show_default=True,
              help="Of a TIFF or PNG figure.")  # fmt: skip
@click.option("--rename", multiple=True, metavar="ARM=NAME", help="In the figure and the table.")
@click.option("--anonymise", is_flag=True, help="Number the readers in the figure and the tables.")
@click.option("--report", type=click.Path(path_type=Path), metavar="OUT.html",
              help="Write the report of a study that was run in LesionLens.")  # fmt: skip
@overwrite_option
@json_option
def command(
    *,
    source: Path,
    fom: Fom | None,
    effects: Effects | None,
    alpha: float,
    threshold: float | None,
    by: tuple[str, ...],
    margin: float | None,
    reference: str | None,
    ai: str | None,
    modality: str | None,
    effect_size: float | None,
    readers: int | None,
    cases: int | None,
    target_power: float,
    curves: bool,
    convert: Path | None,
    figure: Path | None,
    width: float,
    dpi: int,
    rename: tuple[str, ...],
    anonymise: bool,
    report: Path | None,
    overwrite: bool,
    as_json: bool,
) -> None:
    """Analyse a reader study: figures of merit, tests and intervals.

    Reads a folder with truth.csv and marks.csv, a JAFROC workbook, an iMRMC file, an Iowa CSV file,
    or the file of a study that was run in LesionLens.
    """
    if effect_size is None and (readers or cases):
        raise InputError("--readers and --cases plan a study, which also needs --effect-size.")
    own = _own_study(source, is_needed=bool(report or by))
    ratings = own.ratings if own else read_ratings(source)
    analysis = analyse(ratings, fom or (own.study.plan.fom if own else None), alpha=alpha)
    answers = _Answers(analysis, effects or next(iter(analysis.inferences), "FRRC"))
    if analysis.jackknife and effects:
        infer(analysis.jackknife, effects)  # refuses random readers where there is only one
    if own and analysis.fom == own.study.plan.fom and analysis.jackknife:
        margin, reference = margin or own.study.plan.margin, reference or "unaided"

    if threshold is not None:
        answers.add_accuracy(threshold)
    style = FigureStyle(labels=_labels(ratings, rename, anonymise), width_mm=width, dpi=dpi)
    answers.add_sections(own, threshold, by, style.labels)
    if effect_size is not None:
        plan = PlannedStudy(
            readers=len(ratings.readers) if readers is None else readers,
            cases=len(ratings.truth.cases) if cases is None else cases,
            effect_size=effect_size,
            target_power=target_power,
            alpha=alpha,
        )
        answers.add_power(plan)
    if ai is not None:
        answers.add_ai(ai, modality)
    if margin is not None:
        answers.add_non_inferiority(margin, reference)
    _check_outputs(own, source, convert, figure, report, overwrite=overwrite)
    if convert:
        check_target(ratings, convert, source, overwrite=overwrite)
        write_ratings(ratings, convert)
    _draw(analysis, own, figure, report, style, by)

    if as_json:
        print_json(_json(answers, every_fom=fom is None, curves=curves))
    else:
        _print_text(answers, style.labels)


def _labels(ratings: Ratings, renamed: tuple[str, ...], anonymous: bool) -> Labels:
    arms = {old: new for old, _, new in (each.partition("=") for each in renamed)}
    for old in arms:
        ratings.modality_index(old)
    return Labels(arms, anonymous)


def _own_study(source: Path, *, is_needed: bool) -> Results | None:
    if source.suffix.lower() not in (SUFFIX, COPY_SUFFIX):
        if is_needed:
            raise InputError(f"--report and --by are for a study that was run here ({SUFFIX}).")
        return None
    from lesionlens.engine.reader_study.results import read_results

    return read_results(source)


def _check_outputs(
    own: Results | None,
    source: Path,
    convert: Path | None,
    figure: Path | None,
    report: Path | None,
    *,
    overwrite: bool,
) -> None:
    """Every place is checked before any is written."""
    places = [path.resolve() for path in (convert, figure, report) if path]
    if len(set(places)) < len(places):
        raise InputError("--convert, --figure and --report each need a name of their own.")
    inputs = files_read(source)
    if own:
        from lesionlens.engine.reader_study.copies import copy_path

        inputs += [copy_path(own.study, source, reader) for reader in own.study.readers]
    for path, kind in ((figure, Output.FIGURE), (report, Output.STUDY_REPORT)):
        if path:
            check_output(path, kind, inputs, overwrite=overwrite)


def _draw(
    analysis: Analysis,
    own: Results | None,
    figure: Path | None,
    report: Path | None,
    style: FigureStyle,
    by: tuple[str, ...],
) -> None:
    if figure:
        kind, notes = kind_for(analysis.fom), analysis.ratings.notes
        chart = own.chart(analysis, kind) if own else Chart(analysis, kind, notes=notes)
        save_figure(chart, figure, style)
    if own and report:
        from lesionlens.engine.reader_study.report import write_report

        write_report(own, report, by)


def _json(answers: _Answers, *, every_fom: bool, curves: bool) -> layout.Json:
    chosen, ratings, alpha = answers.analysis, answers.analysis.ratings, answers.analysis.alpha
    others = [fom for fom in foms_for(ratings) if every_fom and fom != chosen.fom]
    tests: layout.Json = {}
    dbm: layout.Json = {}
    for analysis in (chosen, *(analyse(ratings, fom, alpha=alpha) for fom in others)):
        if analysis.jackknife:
            tests[analysis.fom] = layout.obuchowski_rockette(analysis.jackknife, alpha)
            dbm[analysis.fom] = layout.dbm(analysis)
        else:
            tests[analysis.fom] = dbm[analysis.fom] = {"error": analysis.problem}
    result: layout.Json = {
        "dataset": layout.dataset(ratings, alpha),
        "fom": {**layout.every_fom(ratings), chosen.fom: chosen.values.tolist()},
        "or": tests,
        "dbm": dbm,
        **answers.json,
        "warnings": ratings.notes,
        "conclusion": " ".join([wording.conclusion(chosen, answers.effects), *answers.sentences]),
    }
    if curves:
        result["operating_points"] = {
            kind: layout.operating_points(reader_curves(ratings, kind))
            for kind in kinds_for(ratings)
        }
    return result


def _print_table(rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        click.echo("  ".join(map(str.ljust, row, widths)).rstrip())


def _print_text(answers: _Answers, labels: Labels) -> None:
    analysis, ratings = answers.analysis, answers.analysis.ratings
    _print_table(wording.fom_table(analysis, labels))
    for effects, inference in analysis.inferences.items():
        test = inference.test
        verdict = f" {wording.statistic(test)}, {wording.p_value(test.p)}" if test else ""
        click.echo(f"\n{EFFECT_NAMES[effects].capitalize()} ({effects}):{verdict}")
        for name, mean in inference.modalities.items():
            click.echo(f"  {name}: {wording.with_interval(mean, share=True)}")
        for difference in inference.differences:
            click.echo(f"  {wording.difference(difference)}")
    if len(ratings.modalities) > 2:
        click.echo("\nThe pairwise p-values are not adjusted for multiple comparisons.")
    for section in answers.sections:
        click.echo(f"\n{section.title}")
        _print_table(section.rows)
        click.echo(section.note)
    for note in ratings.notes:
        click.echo(f"\nNote: {note}")
    for sentence in (*answers.sentences, wording.conclusion(analysis, answers.effects)):
        click.echo(f"\n{sentence}")
