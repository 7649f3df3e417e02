"""`lesionlens describe`: CoDES on a lesion, on pictures, or on a labelled set of pictures."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import click

from lesionlens.engine.descriptors import weights
from lesionlens.engine.descriptors.codes import DEFAULT_K, DEFAULT_M, METHOD_NAMES
from lesionlens.engine.errors import InputError
from lesionlens.engine.imaging import Point, format_point
from lesionlens.viewer.cli.console import json_option, points_option, print_json, progress_bar
from lesionlens.viewer.cli.study_options import StudyChoice, study_options

if TYPE_CHECKING:
    from PIL.Image import Image

    from lesionlens.engine.descriptors.codes import Embeddings, TextBank
    from lesionlens.engine.descriptors.description import ClassScore
    from lesionlens.engine.descriptors.pool import Pool

_COUNT = click.IntRange(min=1)


@dataclass(frozen=True)
class _Request:
    clip: str
    may_download: bool
    k: int
    m: int
    as_json: bool


@click.command()
@study_options
@click.argument("others", nargs=-1, metavar="| IMAGE...", type=click.Path(path_type=Path))
@points_option
@click.option("--pool", metavar="FILE", help="A descriptor file, or prostate or lung-nodule.")
@click.option(
    "--clip",
    default=weights.DEFAULT_CLIP,
    metavar="NAME_OR_DIR",
    help="biomedclip (the default), openai, a hub name or a folder.",
)
@click.option("--download", is_flag=True, help="Agree to download the weights if they are absent.")
@click.option("-k", "--k", type=_COUNT, default=DEFAULT_K, help="Classes in the confusion set.")
@click.option("-m", "--m", type=_COUNT, default=DEFAULT_M, help="Descriptors kept for a class.")
@json_option
def command(
    source: StudyChoice,
    others: tuple[Path, ...],
    points: tuple[Point, ...],
    pool: str | None,
    clip: str,
    download: bool,
    k: int,
    m: int,
    as_json: bool,
) -> None:
    """Name what a lesion or picture looks like, by CLIP and descriptors. Exploratory.

    Given one folder of class-named picture folders, it prints each method's accuracy.
    """
    from lesionlens.engine.descriptors import pictures
    from lesionlens.engine.descriptors.pool import find_pool, pool_with, whole_bundle

    request = _Request(clip, download, k, m, as_json)
    if points and others:
        raise InputError("--at takes one study. Leave it out to describe picture files.")
    if points:
        with progress_bar() as progress:
            exam = source.open(progress, gland=False)
        chosen = find_pool(pool or pictures.pool_for(exam))
        seen = {format_point(point): pictures.lesion_picture(exam, point) for point in points}
        _describe([*map(format_point, points)], seen.__getitem__, chosen, request, leads=False)
    elif not others and (labelled := pictures.labelled_pictures(source.path)):
        _measure(labelled, find_pool(pool) if pool else pool_with(labelled), request)
    else:
        files = [*map(str, pictures.picture_files([source.path, *others]))]
        chosen = find_pool(pool) if pool else whole_bundle()
        _describe(files, pictures.read_picture, chosen, request, leads=True)


def _describe(
    names: Sequence[str],
    read: Callable[[str], Image],
    pool: Pool,
    request: _Request,
    *,
    leads: bool,
) -> None:
    """A patient's lesion gets no class that `leads`, as with a model at chance."""
    from lesionlens.engine.descriptors.description import EXPLORATORY, describe, unranked

    images, bank = _embed(names, read, pool, request)
    found = [describe(image, bank, pool, k=request.k, m=request.m) for image in images]
    if request.as_json:
        results = [
            {
                "source": name,
                "prediction": ranked[0].name if leads else None,
                "classes": [*map(asdict, ranked)],
            }
            for name, ranked in zip(names, found, strict=True)
        ]
        print_json({**_settings(pool, request), "results": results, "warnings": [EXPLORATORY]})
        return
    for name, ranked in zip(names, found, strict=True):
        if leads:
            click.echo("\n".join([f"{name}: most like {ranked[0].name}", *_lines(ranked), ""]))
        else:
            classes = "; ".join(each.name for each in unranked(ranked))
            click.echo(f"{name}: no class leads. From A to Z: {classes}. --json has the scores.")
    click.echo(f"{EXPLORATORY} {pool.origin}".strip())


def _lines(ranked: Sequence[ClassScore]) -> Iterator[str]:
    yield from (f"  {candidate.score:6.3f}  {candidate.name}" for candidate in ranked)
    yield f"  The descriptors chosen for {ranked[0].name}, with margin and strongest rival:"
    for descriptor in ranked[0].descriptors:
        yield f"  {descriptor.margin:+.3f}  {descriptor.text}"
        for rival in descriptor.rivals[:1]:
            yield f"            against {rival.of_class}: {rival.text}"


def _measure(labelled: Mapping[str, Sequence[Path]], pool: Pool, request: _Request) -> None:
    from lesionlens.engine.descriptors.description import accuracies, class_indices, commonest
    from lesionlens.engine.descriptors.pictures import read_picture

    truth = class_indices([name for name, files in labelled.items() for _ in files], pool)
    files = [str(file) for each in labelled.values() for file in each]
    images, bank = _embed(files, read_picture, pool, request)
    found = accuracies(images, truth, bank, k=request.k, m=request.m)
    if request.as_json:
        print_json(
            {
                **_settings(pool, request),
                "pictures": len(files),
                "accuracy": {method: each.value for method, each in found.items()},
                "ci": {method: each.ci for method, each in found.items()},
                "baseline": commonest(truth).value,
            }
        )
        return
    click.echo(
        f"Accuracy on {len(files)} pictures, choosing among {len(pool.classes)} classes "
        f"(k = {request.k}, m = {request.m}), with 95% intervals:"
    )
    rows = {METHOD_NAMES[method]: each for method, each in found.items()}
    for name, each in (rows | {"Always the commonest class": commonest(truth)}).items():
        click.echo(f"  {name:<38}{each.value:7.2%}  ({each.ci[0]:.2%} to {each.ci[1]:.2%})")


def _settings(pool: Pool, request: _Request) -> dict[str, object]:
    return {
        "clip": request.clip,
        "pool": pool.name,
        "pool_origin": pool.origin,
        "k": request.k,
        "m": request.m,
    }


def _embed(
    names: Sequence[str], read: Callable[[str], Image], pool: Pool, request: _Request
) -> tuple[Embeddings, TextBank]:
    folder = _weights(request)
    with progress_bar() as progress:
        progress("Loading the encoder", 0, 0)
        from lesionlens.engine.descriptors.encoder import Encoder

        encoder = Encoder(folder)
        return encoder.embed_pictures(names, read, progress), encoder.bank(pool, progress)


def _weights(request: _Request) -> Path:
    """Even the size is asked of the hub only once the user has said so."""
    try:
        return weights.clip_folder(request.clip)
    except weights.MissingWeightsError as missing:
        asks = not request.may_download and sys.stdin is not None and sys.stdin.isatty()
        question = f"{missing} Ask the Hugging Face hub for their size?"
        if not (request.may_download or (asks and click.confirm(question, err=True))):
            raise weights.MissingWeightsError(
                f"{missing} Add --download to fetch them from the Hugging Face hub, or name an "
                "open_clip model's folder with --clip."
            ) from None
    plan = weights.plan_download(request.clip)
    if asks:
        click.confirm(plan.question, err=True, abort=True)
    else:
        click.echo(f"Downloading {plan.repository} ({plan.megabytes:,} MB).", err=True)
    with progress_bar() as progress:
        return weights.download(plan, progress)
