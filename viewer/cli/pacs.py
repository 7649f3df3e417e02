"""`lesionlens pacs`: query an archive, retrieve from it, and send to it."""

import os
import sys
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from functools import wraps
from pathlib import Path
from typing import Any

import click

from lesionlens.engine.archive.node import OWN_AE_TITLE, Node
from lesionlens.engine.archive.query import ListedStudy, Query
from lesionlens.engine.archive.saved_nodes import find_node, forget_node, save_node, saved_nodes
from lesionlens.engine.errors import InputError
from lesionlens.engine.words import counted
from lesionlens.viewer.cli.console import json_option, print_json, progress_bar

_PASSWORD, _TOKEN = "LESIONLENS_PACS_PASSWORD", "LESIONLENS_PACS_TOKEN"
_FILE = click.Path(exists=True, dir_okay=False, resolve_path=True, path_type=Path)
_DATE = click.DateTime(["%Y-%m-%d", "%Y%m%d"])
_NODE_OPTIONS: dict[str, tuple[str, str, dict[str, Any]]] = {
    "own_ae_title": ("--aet", f"Our AE title; {OWN_AE_TITLE} by default.", {"metavar": "AET"}),
    "move_port": ("--move-port", "Retrieve by C-MOVE to this port, not C-GET.", {"type": int}),
    "tls": ("--tls", "Use TLS for AET@host:port.", {"is_flag": True}),
    "ca_file": ("--ca", "Trust this certificate authority.", {"type": _FILE}),
    "certificate_file": ("--cert", "Our own certificate.", {"type": _FILE}),
    "key_file": ("--key", "Its key, if that is apart.", {"type": _FILE}),
    "user": ("--user", f"Log in to DICOMweb; the password is {_PASSWORD}.", {"metavar": "NAME"}),
    "uses_token": ("--token", f"Log in with the bearer token in {_TOKEN}.", {"is_flag": True}),
    "timeout_s": ("--timeout", "Seconds of silence to bear; 30 by default.", {"type": float}),
}
"""By the field of `Node` that each sets."""


def _node_argument(run: Callable[..., Any]) -> Callable[..., Any]:
    """Gives the command its `node`. An option takes the place of what was saved."""

    @wraps(run)
    def with_node(node: str, **options: Any) -> Any:
        given = {field: options.pop(field) for field in _NODE_OPTIONS}
        changes = {field: value for field, value in given.items() if value is not None}
        return run(node=replace(find_node(node), **changes), **options)

    for field, (flag, text, settings) in reversed(_NODE_OPTIONS.items()):
        click.option(flag, field, help=text, default=None, **settings)(with_node)
    return click.argument("node")(with_node)


@click.group("pacs")
def command() -> None:
    """Query an archive, retrieve from it, and send to it.

    NODE is AET@host:port, a DICOMweb URL, or a saved name.

    \b
    pacs find NODE [--patient-id ID] [--json]
    pacs get NODE --study UID -o DIR [--json]
    pacs send NODE PATH… [--json]
    """


@command.command()
@_node_argument
@click.option("--patient-id", default="", metavar="ID", help="Exact, unless it has * or ?.")
@click.option("--name", "patient_name", default="", help="The beginning of the patient's name.")
@click.option("--accession", default="", help="The accession number.")
@click.option("--description", default="", help="A part of the study's description.")
@click.option("--modality", default="", metavar="M", help="Such as MR or PT.")
@click.option("--since", type=_DATE, metavar="YYYY-MM-DD", help="The first day.")
@click.option("--until", type=_DATE, metavar="YYYY-MM-DD", help="The last day.")
@json_option
def find(
    node: Node, since: datetime | None, until: datetime | None, as_json: bool, **texts: str
) -> None:
    """List the studies that match, the earliest first."""
    from lesionlens.engine.archive import client

    first, last = (day.date() if day else None for day in (since, until))
    query, node = Query(since=first, until=last, **texts), _logged_in(node)
    with progress_bar() as progress:
        matches = client.find(node, query, progress)
    if as_json:
        studies = list(map(_study_json, matches.studies))
        print_json({"studies": studies, "warnings": matches.warnings})
        return
    for study in matches.studies:
        click.echo(f"{_study_line(study)}\n  --study {study.uid}")
    if not matches.studies:
        click.echo("No study matches.")
    for warning in matches.warnings:
        click.echo(f"Warning: {warning}")


@command.command()
@_node_argument
@click.option("--study", "study_uid", required=True, metavar="UID", help="As `find` lists it.")
@click.option("--patient-id", default="", metavar="ID", help="Where patients share the UID.")
@click.option(
    "-o",
    "--output",
    "parent",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="The study gets a folder of its own in this one.",
)
@json_option
def get(node: Node, study_uid: str, patient_id: str, parent: Path, as_json: bool) -> None:
    """Retrieve a study: all of it, or nothing."""
    from lesionlens.engine.archive import client

    node = _logged_in(node)
    with progress_bar() as progress:
        study, folder, files = client.retrieve(
            node, study_uid, parent, progress, patient_id=patient_id
        )
    if as_json:
        print_json({"studies": [{**_study_json(study), "folder": str(folder), "files": files}]})
    else:
        click.echo(f"{_study_line(study)}\n  {counted(files, 'file')} in {folder}")


@command.command()
@_node_argument
@click.argument("paths", metavar="PATH…", nargs=-1, required=True, type=click.Path(path_type=Path))
@json_option
def send(node: Node, paths: tuple[Path, ...], as_json: bool) -> int:
    """Send the DICOM objects in files, folders and zips. Exits with 1 if any fails."""
    from lesionlens.engine.archive import client

    node = _logged_in(node)
    with progress_bar() as progress:
        delivery = client.send(node, paths, progress)
    if as_json:
        failed = [{"path": str(path), "reason": reason} for path, reason in delivery.failed]
        skipped = list(map(str, delivery.skipped))
        print_json({"sent": len(delivery.sent), "failed": failed, "skipped": skipped})
    else:
        click.echo(f"Sent {counted(len(delivery.sent), 'object')} to {node.title}.")
        if delivery.skipped:
            click.echo(f"Skipped as no DICOM: {counted(len(delivery.skipped), 'file')}.")
    for path, reason in delivery.failed:
        click.echo(f"Error: {path} was not sent. {reason}", err=True)
    return int(bool(delivery.failed))


@command.command()
@click.argument("name")
@_node_argument
def save(name: str, node: Node) -> None:
    """Save a node with its options under a name. A password or token is never saved."""
    save_node(replace(node, name=name.strip()))


@command.command()
@click.argument("name")
def forget(name: str) -> None:
    """Remove a saved name."""
    forget_node(name)


@command.command()
@json_option
def nodes(as_json: bool) -> None:
    """List the saved names."""
    saved = [{"name": node.name, "address": node.address} for node in saved_nodes()]
    if as_json:
        print_json({"nodes": saved})
        return
    for each in saved:
        click.echo("  ".join(each.values()))


def _logged_in(node: Node) -> Node:
    """A secret is no option, since other users can read a command line."""
    if node.secret or not node.needs_secret:
        return node
    variable, what = (_TOKEN, "token") if node.uses_token else (_PASSWORD, "password")
    secret = os.environ.get(variable)
    if not secret and not sys.stdin.isatty():
        raise InputError(f"Put the {what} for {node.title} into the variable {variable}.")
    asked = f"The {what} for {node.title}"
    return replace(node, secret=secret or click.prompt(asked, hide_input=True, err=True))


def _study_json(study: ListedStudy) -> dict[str, object]:
    return {
        "uid": study.uid,
        "patient_id": study.patient.id,
        "patient_name": study.patient.name,
        "date": study.date,
        "description": study.description,
        "accession": study.accession,
        "modalities": study.modalities,
        "instances": study.instances,
    }


def _study_line(study: ListedStudy) -> str:
    patient, modalities = study.patient, "/".join(study.modalities)
    facts = (patient.id, patient.name, study.date, modalities, study.description, study.accession)
    return " · ".join(dict.fromkeys(filter(None, facts))) or "Study"
