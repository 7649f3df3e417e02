"""The one reader of CSV and xlsx files as users save them, and the one writer."""

from lesionlens.engine.tables.headers import Aliases, find_header, header_key
from lesionlens.engine.tables.loading import MAX_BYTES, read_sheets, read_table
from lesionlens.engine.tables.sheet import Sheet
from lesionlens.engine.tables.table import Column, Table, as_numbers, as_path
from lesionlens.engine.tables.writing import Cell, write_table, write_workbook

__all__ = [
    "MAX_BYTES", "Aliases", "Cell", "Column", "Sheet", "Table", "as_numbers", "as_path",
    "find_header", "header_key", "read_sheets", "read_table", "write_table", "write_workbook",
]  # fmt: skip
