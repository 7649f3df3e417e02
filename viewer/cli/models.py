"""`lesionlens models`: the installed models, with their cards."""

import textwrap
from pathlib import Path

import click

from lesionlens.engine.models import catalog
from lesionlens.engine.models.catalog import Model
from lesionlens.engine.models.classifier.wording import describe_card
from lesionlens.engine.training.sharing import copy_model
from lesionlens.viewer.cli.console import json_option, print_json

_WIDTH = 100
_INDENT = 14


@click.command()
@click.argument("name", metavar="[NAME_OR_DIR]", required=False)
@click.option(
    "--copy-to",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Make a copy to share in this folder, with no trace of patients' ids.",
)
@json_option
def command(name: str | None, copy_to: Path | None, as_json: bool) -> None:
    """List the installed models with their cards, or show one model's."""
    models = [catalog.find_model(name)] if name else catalog.installed_models()
    if copy_to:
        if not name:
            raise click.UsageError("Name the model to copy.")
        models = [catalog.read_model(copy_model(models[0], copy_to))]
    damaged = [] if name else catalog.damaged_models()
    folder = catalog.user_models_folder()
    if as_json:
        listed = [_as_json(model) for model in models]
        print_json({"models": listed, "damaged": damaged, "user_folder": str(folder)})
        return
    for model in models:
        click.echo(f"{model.name} ({'bundled' if model.is_bundled else model.folder})")
        for heading, text in describe_card(model.card):
            first = f"  {heading}".ljust(_INDENT)
            click.echo(
                textwrap.fill(text, _WIDTH, initial_indent=first, subsequent_indent=" " * _INDENT)
            )
        click.echo()
    for fault in damaged:
        click.echo(f"Left out: {fault}")
    if not name:
        click.echo(f"To install a model, put its folder in {folder}.")


def _as_json(model: Model) -> dict[str, object]:
    card = model.card
    bulky = {"background": True, "outcomes": True, "comparisons": True, "training": {"patients"}}
    fields = card.model_dump(mode="json", exclude=bulky)  # type: ignore[arg-type]
    fields["training"]["base_rate"] = card.training.base_rate
    fields["validation"]["beats_chance"] = card.validation.beats_chance
    fields["validation"]["optimistic"] = card.validation.optimistic
    return {**fields, "name": model.name, "folder": str(model.folder), "bundled": model.is_bundled}
