"""`lesionlens train`: cross-validate on a cohort, then write a model folder and its report."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from pydantic import ValidationError

from lesionlens import engine
from lesionlens.engine.cohorts.about import About
from lesionlens.engine.cohorts.presets import CUSTOM, PRESETS
from lesionlens.engine.errors import InputError
from lesionlens.engine.models.classifier.recipe import RECIPES
from lesionlens.engine.progress import Progress, silent
from lesionlens.engine.training.events import Event, Notice, OnEvent
from lesionlens.engine.training.folds import require_trainable
from lesionlens.engine.training.processes import is_leader
from lesionlens.engine.training.schedules import SCHEDULE_NAMES, scheduled
from lesionlens.engine.training.settings import Settings
from lesionlens.engine.training.sharing import REPORT_FILE
from lesionlens.viewer.cli import cohort_options as cohorts
from lesionlens.viewer.cli.cohort_options import PATH, Callback
from lesionlens.viewer.cli.console import json_option, print_json, progress_bar
from lesionlens.viewer.cli.train_messages import duration_in_words

if TYPE_CHECKING:
    from lesionlens.engine.cohorts.plan import Check, CohortOptions, Prepared
    from lesionlens.engine.training.model_folder import Pretrained, Trained


def numbers(text: str) -> tuple[float, ...]:
    return tuple(map(float, text.split(",")))


_SETTINGS: dict[str, tuple[click.ParamType[Any] | Callable[[str], object], str]] = {
    "method": (click.Choice(["classtta", "byol"], False), "By default, the preset's."),
    "schedule": (
        click.Choice(["auto", "short", "article"]),
        "article: the networks and epochs of the articles, which take days without a GPU. auto: "
        "that on an NVIDIA GPU, and else short.",
    ),
    "backbone": (str, "A timm name. The articles' are efficientnet_b0, and resnet50 for BYOL."),
    "folds": (int, "Outer folds of the cross-validation."),
    "epochs": (int, "Of training with labels."),
    "pretrain_epochs": (int, "Of BYOL, without labels."),
    "label_fraction": (float, "The share of training patients whose labels are used."),
    "start": (click.Choice(["auto", "imagenet", "random"]), "imagenet downloads first weights."),
    "encoder": (PATH, "Start from the folder of an earlier pretraining."),
    "stages": (int, "Cut the backbone after this many stages."),
    "input_px": (int, "The size at which the network sees a patch."),
    "zoom": (numbers, "For each channel, as 1,2,2: 2 shows the patch's central half."),
    "stretch_bright": (bool, "Spread out the brightest values of equalised patches."),
    "centre_means": (bool, "Give the head the patch's central intensities too."),
    "batch_size": (int, "Lesions a step."),
    "learning_rate": (float, "Of training with labels."),
    "pretrain_learning_rate": (float, "Of BYOL."),
    "any_orientation": (bool, "Train on turns of any angle."),
    "smallest_crop": (float, "The least share of a patch that a BYOL view shows."),
    "projector_layers": (int, "Of BYOL's projector; 2 is the article's ablation."),
    "projector_width": (int, "Of BYOL's projector."),
    "inner_folds": (int, "Inner folds to use; fewer is quicker and noisier."),
    "repeats": (int, "Of the whole cross-validation."),
    "weighting": (click.Choice(["auto", "probabilities", "logits"]), "What view weights multiply."),
    "seed": (int, "Of the folds and the networks."),
    "device": (str, "auto, cpu, cuda or mps."),
}


def _settings_options(callback: Callback) -> Callback:
    """An option for each field of `Settings`, which the command receives as `settings`."""

    @functools.wraps(callback)
    def with_settings(options: CohortOptions, preset: str, **others: object) -> object:
        given = {name: value for name in _SETTINGS if (value := others.pop(name)) is not None}
        settings = scheduled({"method": PRESETS[preset].method} | given)
        return callback(options, preset=preset, settings=settings, **others)

    decorated: Callback = with_settings
    for name, (kind, text) in reversed(_SETTINGS.items()):
        default = getattr(Settings, name)
        whose = "the articles'" if name.endswith(("epochs", "learning_rate")) else "default"
        is_plain = default and name not in ("method", "schedule")
        shown = f"{text}  [{whose}: {default}]" if is_plain else text
        flag = f"--{name.replace('_', '-')}"
        decorated = click.option(flag, type=kind, is_flag=kind is bool, help=shown)(decorated)
    return decorated


@click.command()
@click.option("-o", "--output", type=PATH, metavar="DIR", help="The model's folder.")
@click.option("--check", "check_only", is_flag=True, help="Only check, and estimate the time.")
@click.option("--preset", type=click.Choice(list(PRESETS)), default=CUSTOM.name, help="The task.")
@click.option("--recipe", type=click.Choice(list(RECIPES)), help="How patches are cut.")
@click.option("--channels", default="", metavar="ROLE,...", help="Keep only these: ct, for one.")
@click.option("--classes", default="", metavar="A,B,C", help="Tell these apart; positive last.")
@click.option("--one-click", is_flag=True, help="Also score lesions with one-click outlines.")
@click.option(
    "--pretrain-on", type=PATH, multiple=True, metavar="COHORT", help="More lesions for BYOL alone."
)
@click.option("--about", type=PATH, metavar="FILE.json", help="The card's words.")
@click.option(
    "--versus", type=PATH, multiple=True, metavar="DIR", help="Compare with this run's results."
)
@click.option("--checkpoints", type=PATH, metavar="DIR", help="Keep checkpoints here for good.")
@click.option("--watched", is_flag=True, hidden=True)
@cohorts.split_option
@cohorts.paper_option
@json_option
@cohorts.cohort_options
@_settings_options
def command(
    options: CohortOptions,
    settings: Settings,
    output: Path | None,
    check_only: bool,
    preset: str,
    recipe: str | None,
    channels: str,
    classes: str,
    one_click: bool,
    pretrain_on: tuple[Path, ...],
    about: Path | None,
    versus: tuple[Path, ...],
    paper: Path | None,
    checkpoints: Path | None,
    watched: bool,
    split_by: tuple[str, ...],
    as_json: bool,
) -> None:
    """Cross-validate on a cohort, then write a model and its report.

    COHORT is a table (CSV or xlsx), a .npz file of patches, or a folder of patients with --labels.
    After an interruption, the same command resumes.
    """
    from lesionlens.engine.cohorts.preparing import prepare
    from lesionlens.viewer.cli import train_watched

    if output is None and not check_only:
        raise click.UsageError("Name the model's folder with -o.")
    if pretrain_on and settings.method != "byol":
        raise click.UsageError("--pretrain-on goes with --method byol.")
    options = dataclasses.replace(
        options,
        preset=PRESETS[preset],
        recipe=RECIPES[recipe] if recipe else None,
        channels=tuple(channels.lower().replace(",", " ").replace("+", " ").split()),
        classes=tuple(filter(None, map(str.strip, classes.split(",")))),
        one_click=one_click,
        pretrain_on=pretrain_on,
        about=_read_about(about) if about else options.about,
    )
    folder = None if check_only else output
    # A check only allows for the features' time, and only the leader fits baselines.
    features = options.radiomics and not options.source.is_patches
    options = dataclasses.replace(options, radiomics=features and not check_only and is_leader())

    def estimate(prepared: Prepared) -> float:
        from lesionlens.engine.training import model_folder

        return model_folder.estimate(prepared, settings, radiomics=features)

    def train(prepared: Prepared, on_event: OnEvent) -> Trained | Pretrained | None:
        assert folder is not None
        return engine.train(
            prepared, folder, settings, on_event, split_by=split_by, versus=versus, paper=paper,
            checkpoints=checkpoints,
        )  # fmt: skip

    if watched:
        status = train_watched.run(options, settings, estimate, train if folder else None)
        raise click.exceptions.Exit(status)
    with progress_bar() as progress:
        prepared = prepare(options, progress if is_leader() else silent)
    if is_leader():
        cohorts.echo_check(prepared.check, in_full=check_only and not as_json)
    if folder is None:
        _check(prepared, settings, estimate, as_json=as_json)
        return
    require_trainable(prepared.patch_set, settings)

    with progress_bar() as progress:
        outcome = train(prepared, functools.partial(_show, progress))
    if outcome:
        _report(outcome, prepared.check, folder, splits=bool(split_by), as_json=as_json)


def _check(
    prepared: Prepared, settings: Settings, estimate: Callable[[Prepared], float], *, as_json: bool
) -> None:
    """A cohort that cannot be trained on is a result of the check, and no refusal."""
    seconds, obstacle = None, ""
    try:
        require_trainable(prepared.patch_set, settings)
    except InputError as error:
        obstacle = str(error)
    else:
        seconds = estimate(prepared)
    if as_json:
        print_json(
            {
                **cohorts.check_json(prepared.check),
                "seconds": seconds,
                "obstacle": obstacle,
                "schedule": settings.schedule,
            }
        )
    elif seconds:
        schedule = SCHEDULE_NAMES[settings.schedule]
        click.echo(f"Training would take {duration_in_words(seconds)}, on {schedule}.")
    else:
        click.echo(obstacle)


def _read_about(path: Path) -> About:
    try:
        return About.model_validate_json(path.read_text(encoding="utf-8-sig", errors="replace"))
    except ValidationError as error:
        first = error.errors()[0]
        place = "".join(f"{part}: " for part in first["loc"])
        raise InputError(f"{path} cannot give a card its words. {place}{first['msg']}.") from error


def _show(progress: Progress, event: Event) -> None:
    if isinstance(event, Notice):
        click.echo(event.text, err=True)
    else:
        progress(f"{event.network}: {event.phase}", event.done, event.total)


def _report(
    outcome: Trained | Pretrained, check: Check, folder: Path, *, splits: bool, as_json: bool
) -> None:
    from lesionlens.engine.training.model_folder import Pretrained

    common = {"folder": str(folder), **cohorts.check_json(check)}
    if isinstance(outcome, Pretrained):
        if as_json:
            print_json({**common, "spread": outcome.spread})
        else:
            click.echo(outcome.conclusion)
    elif as_json:
        files = {"model": outcome.card.name, "report": str(folder / REPORT_FILE)}
        print_json({**files, **common, **cohorts.figures_json(outcome.figures)})
    else:
        cohorts.echo_figures(outcome.figures, splits=splits)
        click.echo(f"The model is in {folder}, and its report is {folder / REPORT_FILE}.")
