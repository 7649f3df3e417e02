"""Run as a module: a reader's job, in a Python that lacks all that the reader's edition does."""

import contextlib
import importlib.machinery
import io
import json
import sys

from lesionlens.engine.edition import FULL_ONLY


class _Without(importlib.machinery.PathFinder):
    @classmethod
    def find_spec(cls, name, path=None, target=None):
        return None if name in FULL_ONLY else super().find_spec(name, path, target)


def _run(*args):
    from lesionlens.viewer.cli.main import main

    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        return main(args), out.getvalue() + err.getvalue()


def _docks(package):
    """The words of every dock, and then the case with which the package opens."""
    from PySide6.QtWidgets import QApplication

    from tests.support.windows import new_window, visible_text, wait_until_settled

    _app, words = QApplication([]), {}
    with new_window() as window:
        for title in window.docks:
            dock = window.dock(title)
            wait_until_settled(window)
            words[title] = visible_text(dock)
        window.opening.open_dropped([package])
        wait_until_settled(window)
        return words | {"sitting": window.dock("Reader study").page.sitting.step.title}


if __name__ == "__main__":
    from pathlib import Path

    sys.meta_path[sys.meta_path.index(importlib.machinery.PathFinder)] = _Without
    # As on a computer with a GPU, which this edition must leave alone.
    from lesionlens.engine.models.runtimes import devices

    devices.has_nvidia_driver = lambda: True
    commands = json.loads(sys.argv[1])
    outcomes = {name: _run(*args) for name, args in commands.items()}
    print(json.dumps(outcomes | {"docks": _docks(Path("A.zip"))}))
