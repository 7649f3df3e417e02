"""A grid of cells, and finding the table in it."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from lesionlens.engine.errors import AmbiguousError, InputError
from lesionlens.engine.tables.headers import Aliases, column_names
from lesionlens.engine.tables.table import Column, Table

HEAD_ROWS = 50  # the header is looked for among this many rows that are not empty


@dataclass(frozen=True, eq=False)
class Sheet:
    """The rows of a text file or a worksheet that are not empty, with no header chosen yet."""

    path: Path
    name: str
    """Empty for a text file."""
    cells: tuple[Column, ...]
    row_numbers: NDArray[np.intp]
    separator: str = ""

    @property
    def source(self) -> str:
        return f"{self.path}, sheet “{self.name}”" if self.name else str(self.path)

    def row(self, index: int) -> list[str]:
        return [column.values[column.codes[index]] for column in self.cells]

    def head(self) -> list[list[str]]:
        """The first rows, among which a header may be."""
        return [self.row(index) for index in range(min(len(self.row_numbers), HEAD_ROWS))]

    def has(self, aliases: Aliases, required: Collection[str]) -> bool:
        return any(set(required) <= set(column_names(row, aliases)) for row in self.head())

    def table(self, aliases: Aliases | None = None, *, required: Collection[str] = ()) -> Table:
        """The rows under the first row that names most of the columns, or else the widest."""
        known, head = aliases or {}, self.head()
        if not head:
            raise InputError(f"{self.source} is empty.")
        named = [column_names(row, known) for row in head]
        found = [len(known.keys() & set(row)) for row in named]
        at = int(np.argmax(found)) if any(found) else _widest(head)
        if missing := [name for name in required if name not in named[at]]:
            raise InputError(
                f"{self.source} has no column {' or '.join(f'“{name}”' for name in missing)}. "
                f"Its columns are: {', '.join(text[:40] for text in head[at] if text)}."
            )
        for name, count in Counter(named[at]).items():
            if count > 1 and name in known:
                twins = [text for text, its in zip(head[at], named[at], strict=True) if its == name]
                raise AmbiguousError(
                    f"{self.source}: the columns {' and '.join(f'“{text}”' for text in twins)} "
                    f"all mean “{name}”. Rename or remove all but one."
                )
        return self.below(at, named[at])

    def below(self, at: int, names: Sequence[str]) -> Table:
        """The rows after the row of index `at`. Columns with an empty name are left out."""
        rows = np.arange(at + 1, len(self.row_numbers))
        columns: dict[str, Column] = {}
        for place, (name, column) in enumerate(zip(names, self.cells, strict=False), 1):
            if name:
                columns[f"{name} ({place})" if name in columns else name] = column.take(rows)
        table = Table(self.source, columns, self.row_numbers[rows])
        width = max(place for place, name in enumerate(names, 1) if name) if columns else 0
        if self.separator == "," and not any(self.row(at)[width:]):
            for column in self.cells[width:]:
                if (beyond := column.filled[rows]).any():
                    raise InputError(
                        f"{table.where(int(beyond.argmax()))} has more cells than the header. "
                        "Put quotes around a value that holds a comma."
                    )
        return replace(table, comma_is_decimal=self.separator in ("\t", ";"))


def _widest(head: Sequence[Sequence[str]]) -> int:
    """The first row that is nearly as full as any: titles are narrow, and a header may lack one."""
    widths = np.array([sum(map(bool, row)) for row in head])
    return int(np.argmax(widths >= max(0.75 * widths.max(), min(widths.max(), 2))))
