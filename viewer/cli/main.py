"""The `lesionlens` command: finds the subcommand, and turns refusals into plain messages."""

import importlib
import re
import sys
from collections.abc import Sequence
from pathlib import Path

import click

from lesionlens.engine.edition import require_full
from lesionlens.engine.errors import OUT_OF_MEMORY, LesionLensError
from lesionlens.engine.imaging.dicom import HELPER_FLAG
from lesionlens.engine.scratch import sweep
from lesionlens.viewer.cli.streams import tolerate_code_page

_COMMANDS = (
    "open", "demo", "scan", "convert", "gland", "find", "measure", "predict", "export",
    "compare", "pacs", "train", "evaluate", "models", "describe", "study", "mrmc", "doctor",
)  # fmt: skip
_FULL_ONLY = {"train": "Training", "describe": "Describing"}
_GROUP_FLAGS = ("-h", "--help", "--version")
_POINT = re.compile(r"[-+−]?[\d.]+(,\s*[-+−]?[\d.e+-]+){2}")


class _Commands(click.Group):
    """Imports a command's module only when it runs, and opens the window if none is named."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        # Not `__package__`: the packaged program runs this file as a script.
        module = importlib.import_module(f"lesionlens.viewer.cli.{cmd_name}")
        command: click.Command = module.command
        return command

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if not args or args[0] not in (*_COMMANDS, *_GROUP_FLAGS) or _is_folder_named_study(args):
            args = ["open", *args]
        return super().parse_args(ctx, _one_flag_per_point(args))


def _is_folder_named_study(args: list[str]) -> bool:
    """Scripts open one as `lesionlens study`, with options of the window's or none."""
    following = "".join(args[1:2]) or "-"
    is_command = not following.startswith("-") or following in _GROUP_FLAGS
    return args[0] == "study" and not is_command and Path("study").exists()


def _one_flag_per_point(args: list[str]) -> list[str]:
    """Spell `--at A B` as `--at A --at B`, since click's options take a fixed number of values."""
    spelled: list[str] = []
    for arg in args:
        after_point = spelled[-2:-1] == ["--at"] or "".join(spelled[-1:]).startswith("--at=")
        spelled.append(f"--at={arg}" if after_point and _POINT.fullmatch(arg) else arg)
    return spelled


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="lesionlens")
@click.pass_context
def _group(ctx: click.Context) -> None:
    """Click a lesion, get a prediction with its reasons. For research use only.

    With no command, or with a study in its place, the window opens.
    """
    if purpose := _FULL_ONLY.get(ctx.invoked_subcommand or ""):
        require_full(purpose)


def main(args: Sequence[str] | None = None) -> int:
    """Run the command line and return its exit status."""
    tolerate_code_page()
    sweep()
    try:
        status = _group.main(args, "lesionlens", standalone_mode=False)
    except click.ClickException as error:
        error.show()
        return 1
    except (LesionLensError, OSError) as error:
        click.echo(f"Error: {error}", err=True)
        return 1
    except MemoryError:
        click.echo(f"Error: {OUT_OF_MEMORY}", err=True)
        return 1
    except click.Abort:
        click.echo("Cancelled.", err=True)
        return 130
    return status if isinstance(status, int) else 0


if __name__ == "__main__":
    # The packaged program starts here, and has no `python -m` to start its helpers with.
    if sys.argv[1:] == [HELPER_FLAG]:
        from lesionlens.engine.imaging.dicom.decoding import serve

        serve()
    else:
        sys.exit(main())
