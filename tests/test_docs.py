"""The manual's examples run, and its links and commands exist."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    text = page.read_text(encoding="utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize(
    "page",
    [it for it in (*PAGES, ROOT / "tests/manual-0.1.0.md") if blocks(it, "python")],
    ids=lambda it: it.name,
)
def test_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for block in blocks(page, "python"):
        exec(compile(block, page.name, "exec"), names)


def test_the_first_commands_run(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = ROOT / "docs" / "command-line.md"
    exec(blocks(page, "python")[0], {})
    for line in blocks(page, "sh")[0].splitlines():
        outcome = cli(*shlex.split(line, comments=True)[1:])
        assert outcome.status == 0, f"{line}: {outcome.err}"


@pytest.mark.parametrize("page", PAGES, ids=lambda it: it.name)
def test_every_command_and_flag_exists(page, cli):
    lines = "".join(blocks(page, "(?:sh|bash|console)")).replace("\\\n", " ")
    for command, rest in re.findall(r"\blesionlens ([a-z]+) (.*)", lines):
        usage = cli(command, "--help").out
        flags = re.findall(r"(?<!\S)--[a-z-]+", rest)
        assert [flag for flag in flags if flag not in usage] == [], command


@pytest.mark.parametrize("page", PAGES, ids=lambda it: it.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_front_door_imports_nothing_until_it_is_used():
    script = "import sys, lesionlens.engine as e; sys.exit('numpy' in sys.modules or not e.outline)"
    assert subprocess.run([sys.executable, "-P", "-c", script]).returncode == 0
