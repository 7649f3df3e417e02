"""What the commands share: common options, JSON on standard output, progress on standard error."""

import json
import math
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import click

from lesionlens.engine.imaging import Point
from lesionlens.engine.progress import Progress


class PointType(click.ParamType[Point]):
    name = "X,Y,Z"

    def convert(
        self, value: str, param: click.Parameter | None, ctx: click.Context | None
    ) -> Point:
        try:
            x, y, z = (float(part) for part in value.replace("−", "-").split(","))
        except ValueError:
            self.fail(f"{value!r} is not three numbers, such as -3.5,-4.2,-40.5", param, ctx)
        if not all(map(math.isfinite, (x, y, z))):
            self.fail(f"{value!r} is not a position", param, ctx)
        return x, y, z


class LineType(click.ParamType[tuple[Point, Point]]):
    name = "X,Y,Z:X,Y,Z"

    def convert(
        self, value: str, param: click.Parameter | None, ctx: click.Context | None
    ) -> tuple[Point, Point]:
        if value.count(":") != 1:
            self.fail(f"{value!r} is not two positions with a colon between them", param, ctx)
        start_mm, end_mm = (PointType().convert(end, param, ctx) for end in value.split(":"))
        return start_mm, end_mm


lines_option = click.option(
    "--line", "lines", type=LineType(), multiple=True, help="The ends of a lesion's long diameter."
)
points_option = click.option(
    "--at", "points", type=PointType(), multiple=True, help="A position in LPS millimetres."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
model_option = click.option(
    "--model", metavar="NAME_OR_DIR", help="By default, the one that a click would run."
)
device_option = click.option(
    "--device", default="auto", metavar="D", help="auto, cpu, cuda or mps."
)
overwrite_option = click.option(
    "--overwrite", is_flag=True, help="Replace other data under the output's name; never an input."
)
screenshot_option = click.option(
    "--screenshot",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="OUT.png",
    help="Save a picture of the window once it has settled, and quit.",
)


def print_json(result: Mapping[str, object]) -> None:
    """Print strict JSON, in which a number that is not finite becomes null."""
    strict = json.loads(json.dumps(result), parse_constant=lambda _: None)
    click.echo(json.dumps(strict, indent=2))


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A `Progress` that draws a bar on a terminal, and otherwise names each stage once."""
    named: set[str] = set()

    def name_once(stage: str, _done: int, _total: int) -> None:
        if stage not in named:
            named.add(stage)
            click.echo(stage, err=True)

    if not sys.stderr.isatty():
        yield name_once
        return
    import rich.console
    import rich.markup
    import rich.progress

    def draw(stage: str, done: int, total: int) -> None:
        text = rich.markup.escape(stage)
        bars.update(task, description=text, completed=done, total=total or None)

    console = rich.console.Console(stderr=True)
    with rich.progress.Progress(console=console, transient=True, redirect_stdout=False) as bars:
        task = bars.add_task("", total=None)
        yield draw
