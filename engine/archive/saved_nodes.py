"""The archives that the user has named. The window and the command line share them."""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from lesionlens.engine.archive.node import ADDRESS_FORMS, Node, node_at
from lesionlens.engine.errors import InputError
from lesionlens.engine.folders import data_folder
from lesionlens.engine.writing import replacing


class _Saved(BaseModel, defer_build=True):
    version: Literal[1] = 1
    nodes: list[Node]


def saved_nodes() -> list[Node]:
    path = _path()
    try:
        return _Saved.model_validate_json(path.read_bytes()).nodes if path.exists() else []
    except (ValidationError, InputError) as error:
        raise InputError(
            f"The saved archives in {path} cannot be read. Mend the file, or move it aside."
        ) from error


def find_node(text: str) -> Node:
    """The node with this address, or the one saved under this name."""
    if _is_address(text):
        return node_at(text)
    nodes = saved_nodes()
    for node in nodes:
        if _is_named(node, text):
            return node
    names = ", ".join(node.name for node in nodes) or "none"
    raise InputError(f"An archive is {ADDRESS_FORMS}, or a saved name. Saved: {names}.")


def save_node(node: Node, *, instead_of: str = "") -> None:
    """It replaces one of the same name."""
    if not node.name.strip() or _is_address(node.name) or not node.name.isprintable():
        raise InputError("Give the archive a name, without @ or :// in it.")
    others = (n for n in saved_nodes() if not (_is_named(n, node.name) or _is_named(n, instead_of)))
    _write([*others, node])


def forget_node(name: str) -> None:
    node = find_node(name)
    _write(each for each in saved_nodes() if each != node)


def _write(nodes: Iterable[Node]) -> None:
    saved = _Saved(nodes=sorted(nodes, key=lambda node: node.name.casefold()))
    text = saved.model_dump_json(indent=2, exclude={"nodes": {"__all__": {"secret"}}})
    with replacing(_path()) as draft:
        draft.write_text(text, encoding="utf-8")


def _is_address(text: str) -> bool:
    return "@" in text or "://" in text


def _is_named(node: Node, name: str) -> bool:
    return node.name.strip().casefold() == name.strip().casefold()


def _path() -> Path:
    return data_folder() / "archives.json"
