"""A part of a report, as every format can print it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Section:
    title: str
    lines: Sequence[str] = ()
    table: Sequence[Sequence[str]] = ()
    """Its first row is the header."""
    figure: "Callable[[], Figure] | None" = None
