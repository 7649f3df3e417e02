"""The cohort table: a CSV or xlsx file with a row for each lesion."""

import math
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from lesionlens.engine.cohorts.cohort import Images, Row
from lesionlens.engine.cohorts.labels import with_scale
from lesionlens.engine.errors import InputError, LimitError
from lesionlens.engine.imaging import MAIN_ROLES, Point, Role, as_point
from lesionlens.engine.imaging.identity import id_key
from lesionlens.engine.tables import Table, as_path, find_header, read_table

MAX_ROWS = 100_000
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx")
PATIENT_HEADERS = ("patient", "patient id", "subject", "subject id", "case", "case id", "id")

PLACE_ALIASES = {
    "patient": (),
    "study": ("study path", "study folder"),
    "study_uid": ("study instance uid",),
    "mask": ("mask path", "mask file"),
    **{axis: (f"{axis} mm", f"pos {axis}") for axis in "xyz"},
}
"""The columns that say where a lesion is, which a reader study's table has too."""
_ALIASES: dict[str, tuple[str, ...]] = {
    **PLACE_ALIASES,
    "label": (),
    "segment": (),
    **{role.value: (f"{role} path", f"{role} file") for role in MAIN_ROLES},
}
# These stand in only where the column itself is absent, so that a table may carry them too.
_LABEL_HEADERS = ("label", "class", "pathology", "gleason", "gleason score", "grade group", "isup")


def read_cohort(path: Path) -> tuple[Row, ...]:
    """The rows in the table's order. One that cannot be used says why, and stops no other."""
    table = read_table(path, _ALIASES)
    patient = find_header(table.columns, PATIENT_HEADERS)
    label = find_header(table.columns, _LABEL_HEADERS)
    _check_columns(table, patient)
    cells = {name: column.texts.tolist() for name, column in table.columns.items()}
    rows = []
    for index, number in enumerate(table.row_numbers):
        values = {name: texts[index] for name, texts in cells.items()}
        row = Row(
            place=f"row {number}",
            number=int(number),
            patient=values.pop(patient or ""),
            label=with_scale(label, values.pop(label)) if label else "",
            segment=values.get("segment", ""),
            columns={name: text for name, text in values.items() if name not in _ALIASES},
        )
        try:
            rows.append(_located(row, values, table, path.parent))
        except InputError as error:
            rows.append(replace(row, problem=str(error)))
    return tuple(rows)


def _check_columns(table: Table, patient: str | None) -> None:
    names = table.columns.keys()
    for present, wanted in (
        (patient, "a column “patient”"),
        (
            names & {"study", *MAIN_ROLES},
            f"a column “study”, or one a role ({', '.join(MAIN_ROLES)})",
        ),
        ("mask" in names or names >= set("xyz"), "the columns “x”, “y” and “z”, or “mask”"),
    ):
        if not present:
            raise InputError(
                f"{table.source} needs {wanted}. "
                f"Its columns are: {', '.join(name[:40] for name in list(names)[:20])}."
            )
    if not len(table):
        raise InputError(f"{table.source} has a header but no rows.")
    if len(table) > MAX_ROWS:
        raise LimitError(f"{table.source} has {len(table):,} rows; a cohort may have {MAX_ROWS:,}.")


def _located(row: Row, values: Mapping[str, str], table: Table, folder: Path) -> Row:
    def path_in(name: str) -> Path | None:
        return as_path(values[name], folder) if values.get(name) else None

    if not row.patient:
        raise InputError("It has no patient id.")
    # Beside `study`, a column such as "ADC" or "SUV" holds a measurement, and is carried along.
    study = path_in("study")
    files = {} if study else {role: path for role in MAIN_ROLES if (path := path_in(role))}
    if len(files) > 1:
        files.pop(Role.IMAGE, None)  # it is for images that have no role
    if not study and not files:
        raise InputError("It names no images.")
    mask, point_mm = path_in("mask"), _point(values, table)
    if not mask and not point_mm:
        raise InputError("It has neither a position nor a mask.")
    measured = {role.value: values[role] for role in MAIN_ROLES if study and role in values}
    images = Images(study, values.get("study_uid", ""), files, patient_id=id_key(row.patient))
    return replace(
        row, images=images, point_mm=point_mm, mask=mask, columns={**row.columns, **measured}
    )


def _point(values: Mapping[str, str], table: Table) -> Point | None:
    numbers = table.millimetres(values.get(axis, "") for axis in "xyz")
    if all(map(math.isnan, numbers)):
        return None
    if not all(map(math.isfinite, numbers)):
        raise InputError("Its position needs a number in each of x, y and z.")
    return as_point(numbers)
