"""From a text file or a workbook to its sheets."""

import csv
import datetime
import io
import itertools
import warnings
import zipfile
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from lesionlens.engine.errors import AmbiguousError, InputError, LimitError
from lesionlens.engine.tables.headers import Aliases
from lesionlens.engine.tables.sheet import HEAD_ROWS, Sheet
from lesionlens.engine.tables.table import Column, Table
from lesionlens.engine.tables.writing import without_guard

MAX_BYTES = 512 * 2**20
"""Of a text file, or of a workbook once it is unpacked."""
MAX_COLUMNS = 2000
MAX_CELLS = 100_000_000
_SEPARATORS = "\t;|,"  # the comma comes last, since it may be a decimal mark


def read_table(
    path: Path, aliases: Aliases | None = None, *, required: Collection[str] = ()
) -> Table:
    """The table of a text file, or of the one sheet of a workbook that has the required columns."""
    sheets = read_sheets(path)
    fitting = [sheet for sheet in sheets if sheet.has(aliases or {}, required)]
    if len(fitting) > 1 and required:
        raise AmbiguousError(
            f"{path} has several such tables, on the sheets "
            f"{' and '.join(f'“{sheet.name}”' for sheet in fitting)}. Save the one to use alone."
        )
    largest = max(fitting or sheets, key=lambda sheet: len(sheet.row_numbers))
    return largest.table(aliases, required=required)


def read_sheets(path: Path) -> list[Sheet]:
    """Every worksheet of an xlsx file, or a text file as one sheet. The content tells which."""
    try:
        _check_size(path, path.stat().st_size)
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    if content.startswith(b"PK\x03\x04"):
        return _workbook(path, content)
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{path} is an old or password-protected workbook. Save it as xlsx.")
    return [_text_sheet(path, content)]


def _check_size(path: Path, size: int, *, rows: int = 0, columns: int = 0) -> None:
    if size > MAX_BYTES or columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        raise LimitError(
            f"{path} is too large. A table may have {MAX_BYTES // 2**20} MB, "
            f"{MAX_COLUMNS:,} columns and {MAX_CELLS:,} cells."
        )


def _sheet(
    path: Path, name: str, cells: Iterable[NDArray[np.object_]], separator: str = ""
) -> Sheet:
    columns = [Column.of(column) for column in cells]
    rows = np.flatnonzero(np.any([column.filled for column in columns], axis=0))
    kept = tuple(column.at(rows) for column in columns)
    return Sheet(path, name, kept, rows + 1, separator)


def _text_sheet(path: Path, content: bytes) -> Sheet:
    import ftfy
    import pandas as pd

    try:
        text = ftfy.guess_bytes(content)[0].removeprefix("\ufeff")
    except UnicodeError as error:
        raise InputError(f"{path} is damaged: {error}.") from error
    if "\0" in text:
        raise InputError(f"{path} is neither a text table nor an xlsx workbook.")
    try:
        lines = io.StringIO(text[: 2**20], newline=None)
        head = list(itertools.islice(filter(str.strip, lines), 4 * HEAD_ROWS))
        widths = {
            mark: [len(row) for row in csv.reader(head, delimiter=mark)] for mark in _SEPARATORS
        }
        if not head:
            raise InputError(f"{path} is empty.")
        separator = max(_SEPARATORS, key=lambda mark: _agreeing(widths[mark]))
        _check_size(path, 0, rows=text.count("\n") + 1, columns=max(widths[separator]))
        width = max(widths[separator]) + 1
        frame = pd.read_csv(
            io.BytesIO(f"{separator * (width - 1)}\n{text}".encode()),  # line 1 sets the width
            sep=separator, header=0, names=range(width), dtype=object, na_filter=False,
            skip_blank_lines=False, skipinitialspace=True, index_col=False,
        )  # fmt: skip
    except (csv.Error, pd.errors.ParserError) as error:
        raise InputError(
            f"{path} has a row with too many cells or an unclosed quote: {str(error).strip()}"
        ) from error
    sheet = _sheet(path, "", (frame[place].to_numpy() for place in frame), separator)
    if "'" in text:
        for column in sheet.cells:
            column.values[:] = [without_guard(value) for value in column.values]
    return sheet


def _agreeing(widths: Sequence[int]) -> int:
    """How many lines a separator splits into the same number of cells."""
    return max(Counter(width for width in widths if width > 1).values(), default=0)


def _workbook(path: Path, content: bytes) -> list[Sheet]:
    import openpyxl

    sheets = []
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive, warnings.catch_warnings():
            _check_size(path, sum(part.file_size for part in archive.infolist()))
            warnings.simplefilter("ignore")  # openpyxl warns of styles that it does not read
            book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
            for worksheet in book.worksheets:
                worksheet.reset_dimensions()  # some programs write wrong ones
                rows, width = [], 1
                for cells in worksheet.iter_rows():
                    row = [_cell_text(cell.value, cell.number_format) for cell in cells]
                    while row and not row[-1]:
                        row.pop()
                    rows.append(row)
                    width = max(width, len(row))
                    _check_size(path, 0, rows=len(rows), columns=width)
                grid = np.full((len(rows), width), "", dtype=object)
                for index, row in enumerate(rows):
                    grid[index, : len(row)] = row
                sheets.append(_sheet(path, worksheet.title, grid.T))
    except LimitError:
        raise
    except Exception as error:  # openpyxl lets through whatever its zip and XML readers raise
        raise InputError(f"{path} is damaged, or is no xlsx workbook: {error}") from error
    if not sheets:
        raise InputError(f"{path} has no worksheet.")
    return sheets


def _cell_text(value: object, number_format: str | None) -> str:
    """A cell as its user sees it: 7 in the format 000 is the id 007."""
    if isinstance(value, bool) or not isinstance(value, int | float):
        midnight = isinstance(value, datetime.datetime) and value.time() == datetime.time()
        return "" if value is None else str(value)[: 10 if midnight else None]
    if abs(value) < 1e15 and value == int(value):
        padded = number_format and not number_format.strip("0")
        return f"{int(value):0{len(number_format or '') if padded else 1}d}"
    return repr(value)
