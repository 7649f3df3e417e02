"""`lesionlens study`: making a reader study, sending it to readers, and collecting it."""

from pathlib import Path
from typing import get_args

import click

from lesionlens.engine.errors import InputError
from lesionlens.engine.models.catalog import find_model
from lesionlens.engine.outputs import check_output
from lesionlens.engine.reader_study import copies, setup
from lesionlens.engine.reader_study.accounting import account
from lesionlens.engine.reader_study.file_kinds import COPY_SUFFIX, SUFFIX
from lesionlens.engine.reader_study.plan import Design, Scale, StudyPlan
from lesionlens.engine.reader_study.study import ReaderStudy
from lesionlens.engine.reader_study.study_file import load_copy, save
from lesionlens.engine.reader_study.summary import plan_rows
from lesionlens.engine.tables import find_header
from lesionlens.engine.words import counted
from lesionlens.viewer.cli.console import json_option, overwrite_option, print_json, progress_bar

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_study_argument = click.argument("study_path", metavar=f"S{SUFFIX}", type=_FILE)


@click.group()
def command() -> None:
    """Run a reader study. `lesionlens mrmc` analyses it.

    \b
    new CASES.csv --readers A,B [--model M] -o S.llstudy
    package S.llstudy --reader A -o A.zip
    merge S.llstudy FILE...
    standalone S.llstudy
    """


@command.command()
@click.argument("table", metavar="CASES.csv", type=_FILE)
@click.option("--readers", required=True, metavar="A,B",
              help="Their names, each with their experience if you like: A=12,B=3.")  # fmt: skip
@click.option("--model", metavar="NAME_OR_DIR", help="For the aided arm. Without it there is none.")
@click.option("-o", "--output", required=True, type=click.Path(path_type=Path), metavar="S.llstudy")
@click.option("--design", type=click.Choice(get_args(Design)), help="[default: sequential]")
@click.option("--title", default="")
@click.option("--task", default="", help="What readers should mark.")
@click.option("--pirads", is_flag=True, help="Rate marks in PI-RADS categories.")
@click.option("--case-score", is_flag=True, help="Also score each case from 0 to 100.")
@click.option("--suggestions", is_flag=True, help="Show those of `find` in the aided arm.")
@click.option("--clinical", multiple=True, metavar="COLUMN", help="Show readers this column.")
@click.option("--subgroup", multiple=True, metavar="COLUMN", help="Split the cases by this column.")
@overwrite_option
@json_option
def new(
    *,
    table: Path,
    readers: str,
    model: str | None,
    output: Path,
    design: Design | None,
    title: str,
    task: str,
    pirads: bool,
    case_score: bool,
    suggestions: bool,
    clinical: tuple[str, ...],
    subgroup: tuple[str, ...],
    overwrite: bool,
    as_json: bool,
) -> None:
    """Make a study from a table of cases, lock it, and write each reader's copy."""
    from lesionlens.engine.reader_study.case_table import read_cases

    if output.suffix.lower() != SUFFIX:
        raise InputError(f"{output.name} must end in {SUFFIX}.")
    check_output(output, None, [table], overwrite=overwrite)
    old_copies = _unread_copies(output, overwrite=overwrite)
    design = design or ("sequential" if model else "unaided")
    if design == "unaided" and (model or suggestions):
        raise InputError("--model and --suggestions are for an aided arm, which needs --model.")
    chosen = find_model(model) if model else None
    with progress_bar() as progress:
        draft = setup.with_cases(ReaderStudy(), read_cases(table, progress))

    def columns(names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(find_header(draft.columns, [name]) or name for name in names)

    plan = StudyPlan(
        title=title,
        task=task,
        design=design,
        scale=Scale(pirads=pirads),
        case_scale=Scale(lowest=0, highest=100) if case_score else None,
        suggestions=suggestions,
        clinical=columns(clinical) or setup.usual_clinical(draft),
        subgroups=columns(subgroup),
    )
    study = setup.lock(setup.with_plan(draft, plan, readers.split(",")), chosen)
    save(study, output)
    for path in old_copies:
        path.unlink()
    copies.hand_out(study, output)
    if as_json:
        paths = {name: str(copies.copy_path(study, output, name)) for name in study.readers}
        counts = {"cases": len(study.cases), "readers": study.readers, "design": design}
        locked = {"fingerprint": study.fingerprint(), "model": chosen and chosen.name}
        print_json({"study": str(output), **locked, **counts, "copies": paths})
        return
    for name, text in plan_rows(study):
        click.echo(f"{name}: {text}")
    click.echo(f"\nWrote {output}. Keep it from the readers: it holds the truth.")


def _unread_copies(study_path: Path, *, overwrite: bool) -> list[Path]:
    """Of an earlier study by this name. Nothing gives up a reader's work."""
    folder = copies.readers_folder(study_path)
    paths = list(folder.glob(f"[!.]*{COPY_SUFFIX}"))
    if paths and (not overwrite or any(load_copy(path).readings for path in paths)):
        raise InputError(
            f"{folder} holds copies of another study. Move it, or choose another name."
        )
    return paths


@command.command()
@_study_argument
@click.option("--reader", required=True, metavar="NAME")
@click.option("-o", "--output", required=True, type=click.Path(path_type=Path), metavar="A.zip")
@click.option("--keep-burnt-in", is_flag=True,
              help="You have looked at the needed series that have burnt-in text.")  # fmt: skip
@overwrite_option
@json_option
def package(
    study_path: Path, reader: str, output: Path, keep_burnt_in: bool, overwrite: bool, as_json: bool
) -> None:
    """Write all that one reader elsewhere needs, de-identified, as a zip."""
    from lesionlens.engine.deidentification.copying import BurntInTextError
    from lesionlens.engine.reader_study.packing import write_package

    try:
        with progress_bar() as progress:
            packed = write_package(
                study_path, reader, output, progress,
                keep_burnt_in=keep_burnt_in, overwrite=overwrite,
            )  # fmt: skip
    except BurntInTextError as error:
        raise InputError(f"{error} If it names nobody, add --keep-burnt-in.") from error
    if as_json:
        counts = {"reader": packed.reader, "cases": packed.cases, "bytes": output.stat().st_size}
        print_json({"package": str(output), **counts, "warnings": packed.remarks})
        return
    for remark in packed.remarks:
        click.echo(remark)
    click.echo(f"Wrote {output} for {packed.reader}, with {counted(packed.cases, 'case')}.")


@command.command()
@_study_argument
@click.argument("returns", metavar="FILE...", nargs=-1, type=_FILE)
@json_option
def merge(study_path: Path, returns: tuple[Path, ...], as_json: bool) -> None:
    """Merge the files that readers sent back, and say how far each has come."""
    study, problems = copies.collect(study_path, returns)
    if problems:
        raise InputError("\n".join(problems))
    standings = account(study).standings
    if as_json:
        print_json({"readers": [vars(each) for each in standings]})
        return
    for each in standings:
        click.echo(f"{each.reader}: {each.done} of {each.total} readings")


@command.command()
@_study_argument
@json_option
def standalone(study_path: Path, as_json: bool) -> None:
    """Run the model alone on every case, for its own curve beside the readers'."""
    from lesionlens.engine.reader_study.standalone import keep_standalone, run_standalone

    with progress_bar() as progress:
        found = run_standalone(study_path, progress)
    keep_standalone(study_path, found)
    suggestions = sum(len(each.suggestions) for each in found.values())
    if as_json:
        print_json({"cases": len(found), "suggestions": suggestions})
    else:
        click.echo(f"Kept {counted(suggestions, 'suggestion')} in {counted(len(found), 'case')}.")
