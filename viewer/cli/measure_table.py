"""The part of `lesionlens measure` that makes a table: of a cohort, or with radiomic features."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import click

from lesionlens.engine.errors import InputError
from lesionlens.engine.outputs import Output, check_output
from lesionlens.engine.words import counted
from lesionlens.viewer.cli.console import print_json, progress_bar

if TYPE_CHECKING:
    from lesionlens.engine.lesions.lesion import Lesion
    from lesionlens.engine.opening import OpenExam
    from lesionlens.engine.radiomics.rows import Radiomics

_MOST_ROWS_SHOWN = 20


def is_cohort(path: Path) -> bool:
    # `cohorts.table` knows these too, but measuring a study should not wait for its import.
    return path.suffix.lower() in (".csv", ".tsv", ".txt", ".xlsx") and not path.is_dir()


@dataclass(frozen=True)
class TableChoice:
    output: Path | None
    features: bool
    voxel_mm: float | None
    overwrite: bool

    def check(self, *, as_json: bool) -> None:
        """Refuse what can be refused before any image is read."""
        if self.voxel_mm and not self.features:
            raise InputError("--voxel-mm goes with --features.")
        if self.features and not (self.output or as_json):
            raise InputError("The features are too many to print. Add -o OUT.csv, or --json.")
        if self.output and self.output.suffix.lower() not in (".csv", ".xlsx"):
            raise InputError(f"{self.output} must end in .csv or .xlsx.")

    def measure_cohort(self, table: Path, *, as_json: bool) -> None:
        from lesionlens.engine.cohorts.measuring import measure_cohort
        from lesionlens.engine.radiomics.rows import write_rows

        if self.output:
            check_output(self.output, Output.MEASUREMENTS, [table], overwrite=self.overwrite)
        elif not as_json:
            raise InputError("Name the table to write with -o OUT.csv, or ask for --json.")
        with progress_bar() as progress:
            cohort = measure_cohort(table, self._radiomics(), progress)
        if self.output:
            write_rows(self.output, cohort.rows)
        for row in cohort.failed[:_MOST_ROWS_SHOWN]:
            click.echo(row, err=True)
        if as_json:
            print_json({"lesions": cohort.rows, "failed": len(cohort.failed)})
        else:
            click.echo(f"{cohort.summary} The table is {self.output}.")

    def measure_study(
        self, exam: OpenExam, lesions: Sequence[Lesion], inputs: Sequence[Path | None]
    ) -> dict[str, dict[str, object]]:
        """Write the table, if one is wanted. Returns what each lesion's JSON gains, by its id."""
        if not (self.output or self.features):
            return {}
        from lesionlens.engine.radiomics.rows import measured_row, study_row, write_rows

        if self.output:
            check_output(self.output, Output.MEASUREMENTS, inputs, overwrite=self.overwrite)
        pairs = [(lesion, measured_row(exam, lesion, self._radiomics())) for lesion in lesions]
        if self.output:
            write_rows(self.output, [study_row(exam.study.patient.id, *pair) for pair in pairs])
            click.echo(f"Wrote {counted(len(pairs), 'row')} to {self.output}.", err=True)
        return {
            lesion.id: {
                "features": row.features,
                "radiomics": row.settings,
                "warnings": row.warnings,
            }
            for lesion, row in pairs
            if self.features
        }

    def _radiomics(self) -> Radiomics | None:
        from lesionlens.engine.radiomics.rows import Radiomics

        return Radiomics(self.voxel_mm) if self.features else None
