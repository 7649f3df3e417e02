"""A table with the measurements, and if wanted the radiomic features, of a cohort's lesions."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from lesionlens.engine.cohorts.cohort import Row, Unusable
from lesionlens.engine.cohorts.row_cache import RowWork, each_row
from lesionlens.engine.cohorts.table import read_cohort
from lesionlens.engine.errors import InputError
from lesionlens.engine.progress import Progress, silent
from lesionlens.engine.radiomics.features import library
from lesionlens.engine.radiomics.rows import Cells, MeasuredRow, Radiomics, measured_row
from lesionlens.engine.words import counted

_OWN_COLUMNS = ("row", "patient", "label", "error", "made_by")


@dataclass(frozen=True)
class MeasuredCohort:
    rows: list[Cells]
    """One for each of the table's, in its order. One that failed has an `error`."""
    failed: list[Unusable]

    @property
    def summary(self) -> str:
        measured = f"Measured {counted(len(self.rows) - len(self.failed), 'lesion')}."
        failed = f" {counted(len(self.failed), 'row')} failed: the column “error” says why."
        return measured + failed * bool(self.failed)


def measure_cohort(
    table: Path, radiomics: Radiomics | None = None, progress: Progress = silent
) -> MeasuredCohort:
    """A row that fails stops no other, and a run that was stopped resumes."""
    rows = read_cohort(table)
    results = measure_rows(rows, radiomics, progress)
    pairs = list(zip(rows, results, strict=True))
    failed = [Unusable(row.place, row.patient, why) for row, why in pairs if isinstance(why, str)]
    if len(failed) == len(rows):
        raise InputError("\n".join(["No row of the cohort can be used.", *map(str, failed[:10])]))
    measured = (name for each in results if isinstance(each, MeasuredRow) for name in each.cells)
    taken = {*_OWN_COLUMNS, *measured}
    return MeasuredCohort([_cells(row, result, taken) for row, result in pairs], failed)


def measure_rows(
    rows: Sequence[Row], radiomics: Radiomics | None, progress: Progress = silent
) -> list[MeasuredRow | str]:
    """Each row's measurements, or the reason why it has none."""
    work = RowWork(
        stage="Computing radiomic features" if radiomics else "Measuring",
        place="measurements/{}.json",
        settings=f"{library()} {radiomics}" if radiomics else "",
        compute=partial(measured_row, radiomics=radiomics),
        read=lambda path: MeasuredRow(**json.loads(path.read_bytes())),
        write=lambda path, row: path.write_text(json.dumps(vars(row))),
    )
    return each_row(rows, work, progress)


def _cells(row: Row, result: MeasuredRow | str, taken: set[str]) -> Cells:
    """A column of the table that has the name of a measurement gives way to it."""
    carried = {f"table_{name}" if name in taken else name: v for name, v in row.columns.items()}
    cells: Cells = {"row": row.number, "patient": row.patient, "label": row.label, **carried}
    if isinstance(result, str):
        return cells | {"error": result}
    return cells | {"error": None} | result.cells
