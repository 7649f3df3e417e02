"""The parts of an HTML report. Whatever text goes in stays text."""

from collections.abc import Iterable, Sequence
from html import escape


def tag(name: str, text: object) -> str:
    return f"<{name}>{escape(str(text))}</{name}>".replace("\n", "<br>")


def paragraph(text: str) -> str:
    return tag("p", text)


def bullets(texts: Iterable[str]) -> str:
    """Empty texts are left out."""
    return f"<ul>{''.join(tag('li', text) for text in texts if text)}</ul>"


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = ["".join(tag("th", text) for text in header)]
    lines += ["".join(tag("td", cell) for cell in row) for row in rows]
    return f"<table>{''.join(f'<tr>{line}</tr>' for line in lines)}</table>"
