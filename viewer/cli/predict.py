"""`lesionlens predict`: predictions with their reasons, for a study's lesions or a cohort's."""

from __future__ import annotations

import threading
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import click

from lesionlens import engine
from lesionlens.engine.errors import InputError, LesionLensError
from lesionlens.engine.imaging import MAIN_ROLES, Exam, format_point
from lesionlens.engine.models import catalog
from lesionlens.engine.models.classifier.wording import (
    format_signed,
    seen_patient_notes,
)
from lesionlens.engine.progress import Progress
from lesionlens.viewer.cli.console import (
    device_option,
    json_option,
    model_option,
    print_json,
    progress_bar,
)
from lesionlens.viewer.cli.lesion_options import LesionChoice, lesion_options
from lesionlens.viewer.cli.study_options import StudyChoice, study_options

if TYPE_CHECKING:
    from lesionlens.engine.cohorts.cohort import Row
    from lesionlens.engine.cohorts.opening import RowOpener
    from lesionlens.engine.lesions.lesion import Lesion
    from lesionlens.engine.models.classifier.prediction import Prediction
    from lesionlens.engine.models.predictor import Predictor

_STRONGEST_VIEWS = 4


@dataclass(frozen=True)
class _Entry:
    """One lesion's answer: a prediction, or the reason why there is none."""

    name: str
    prediction: Prediction | None = None
    error: str = ""
    carried: Mapping[str, object] = field(default_factory=dict)
    """What its row of a cohort table said."""


class _Runner:
    """Runs the chosen model, or else the one that a click would, and loads each only once."""

    def __init__(self, chosen: str | None, device: str) -> None:
        self._chosen = catalog.find_model(chosen) if chosen else None
        self._device = device
        self._predictors: dict[Path, Predictor] = {}
        self._loading = threading.Lock()

    def check_set_up(self) -> None:
        """Refuse a damaged model or an absent device once, and not in every row."""
        from lesionlens.engine.models.runtimes.devices import inference_device

        inference_device(self._device)
        if self._chosen:
            self._predictor(self._chosen)

    def predict(self, exam: Exam, lesion: Lesion, *other_ids: str) -> Prediction:
        from lesionlens.engine.assessment import model_for

        model = self._chosen or model_for(exam)
        model.check_fits(exam)
        prediction = engine.predict(self._predictor(model), exam, lesion)
        return prediction.with_notes(seen_patient_notes(model.card, exam, *other_ids))

    def _predictor(self, model: catalog.Model) -> Predictor:
        with self._loading:
            if model.folder not in self._predictors:
                self._predictors[model.folder] = engine.load_model(model, self._device)
            return self._predictors[model.folder]


@click.command()
@study_options
@lesion_options
@model_option
@device_option
@json_option
def command(
    source: StudyChoice,
    where: LesionChoice,
    model: str | None,
    device: str,
    as_json: bool,
) -> None:
    """Predict and explain lesions. STUDY may also be a cohort table, as CSV or xlsx."""
    from lesionlens.engine.cohorts.table import TABLE_SUFFIXES

    runner = _Runner(model, device)
    with progress_bar() as progress:
        if source.path.suffix.lower() not in TABLE_SUFFIXES or source.path.is_dir():
            where.check()
            entries = list(_of_study(runner, source, where, progress))
        elif where != LesionChoice() or source != StudyChoice(source.path):
            raise InputError("A cohort table names its own images and lesions: leave out the rest.")
        else:
            entries = _of_cohort(runner, source.path, progress)
    if as_json:
        print_json({"lesions": [_as_json(entry) for entry in entries]})
    else:
        _print(entries)


def _of_study(
    runner: _Runner,
    source: StudyChoice,
    where: LesionChoice,
    progress: Progress,
) -> Iterator[_Entry]:
    exam = source.open(progress, roles=MAIN_ROLES)
    lesions = where.lesions(exam, one_for_each=True)
    for done, lesion in enumerate(lesions):
        progress("Predicting", done, len(lesions))
        yield _Entry(lesion.name, runner.predict(exam, lesion))


def _of_cohort(runner: _Runner, table: Path, progress: Progress) -> list[_Entry]:
    from lesionlens.engine.cohorts.opening import RowOpener
    from lesionlens.engine.cohorts.parallel import by_study
    from lesionlens.engine.cohorts.table import read_cohort

    def of_study(own: Sequence[Row]) -> list[_Entry]:
        opener = RowOpener()
        return [_of_row(runner, opener, row) for row in own]

    rows = read_cohort(table)
    runner.check_set_up()
    return by_study(rows, of_study, "Predicting", progress)


def _of_row(runner: _Runner, opener: RowOpener, row: Row) -> _Entry:
    name = f"{row.place} ({row.patient})" if row.patient else row.place
    carried = {"patient": row.patient, "label": row.label, "columns": dict(row.columns)}
    try:
        return _Entry(name, runner.predict(*opener.open(row), row.patient), carried=carried)
    except (LesionLensError, OSError) as error:
        return _Entry(name, error=str(error), carried=carried)


def _as_json(entry: _Entry) -> dict[str, object]:
    answer = entry.prediction.as_json() if entry.prediction else {"error": entry.error}
    return {"name": entry.name, **entry.carried, **answer}


def _print(entries: Sequence[_Entry]) -> None:
    for entry in entries:
        if entry.prediction is None:
            click.echo(f"{entry.name}\n  {'Error':<11}{entry.error}")
            continue
        click.echo(f"{entry.name} at {format_point(entry.prediction.point_mm)}")
        for heading, text in _lines(entry.prediction):
            click.echo(f"  {heading:<11}{text}")
    for each in {e.prediction.model: e.prediction for e in entries if e.prediction}.values():
        click.echo(f"\nThe model {each.model} predicts {each.standing.predicts}.")
        click.echo("\n".join(each.context))


def _lines(prediction: Prediction) -> Iterator[tuple[str, str]]:
    yield "Result", prediction.headline
    yield from (("Evidence", sentence) for sentence in prediction.support)
    yield "Model", prediction.model
    if prediction.reliable:
        yield from _figures(prediction)
    else:
        yield "Number", "It is withheld here; --json gives it."
    for note in prediction.notes:
        yield "Note", note


def _figures(prediction: Prediction) -> Iterator[tuple[str, str]]:
    yield "Methods", ", ".join(f"{name} {p:.2f}" for name, p in prediction.methods.items())
    yield "Moves", prediction.movement
    positive = prediction.classes[-1]
    views = zip(prediction.views, prediction.shap[positive], strict=True)
    strongest = sorted(views, key=lambda view: -abs(view[1]))[:_STRONGEST_VIEWS]
    journey = f"{prediction.base[positive]:.3f} → {prediction.scores[positive]:.3f}"
    yield "Score", f"“{positive}”, from its base value: {journey}"
    yield (
        "Views",
        "; ".join(f"{name} {format_signed(value, 3)}" for name, value in strongest) + ", …",
    )
    channels = prediction.channels.items()
    yield (
        "Images",
        ", ".join(f"{role.upper()} {format_signed(value, 3)}" for role, value in channels),
    )
