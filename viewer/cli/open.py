"""`lesionlens [STUDY]`: the window."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from lesionlens.engine.errors import InputError
from lesionlens.engine.imaging import Point
from lesionlens.viewer.cli.console import overwrite_option, points_option, screenshot_option

if TYPE_CHECKING:
    from lesionlens.viewer.window import Window


@click.command("open")
@click.argument("study", type=click.Path(path_type=Path), required=False)
@click.option("--study", "study_uid", metavar="UID", default="", help="Which study to show.")
@points_option
@click.option("--mask", type=click.Path(exists=True, path_type=Path), help="Lesions to show.")
@screenshot_option
@overwrite_option
def command(
    study: Path | None,
    study_uid: str,
    points: tuple[Point, ...],
    mask: Path | None,
    screenshot: Path | None,
    overwrite: bool,
) -> None:
    """Open the window, on a folder, DICOMDIR, zip or image file if one is given."""
    if study and not study.exists():
        raise InputError(f"{study} is no file, folder or command. See `lesionlens --help`.")
    if len(points) > 1 or (points and not study):
        raise InputError("The window takes one --at, and a study to click in.")
    from lesionlens.viewer.app import run_window

    def begin(window: Window) -> None:
        if study:
            window.opening.open(study, study_uid, click_mm=next(iter(points), None))
        if mask:
            window.state.masks_requested.emit(mask)

    run_window(begin, screenshot, overwrite=overwrite)
