"""A folder of patients, joined to a sheet of their labels."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from lesionlens.engine.cohorts.cohort import Images, Row
from lesionlens.engine.cohorts.labels import with_scale
from lesionlens.engine.cohorts.table import PATIENT_HEADERS
from lesionlens.engine.errors import InputError
from lesionlens.engine.imaging.identity import id_key
from lesionlens.engine.progress import Progress, silent
from lesionlens.engine.tables import Table, find_header, read_table

_WRAPPING_FOLDERS = 3  # a download puts the patients under a manifest and a collection


@dataclass(frozen=True)
class LabelSheet:
    path: Path
    id_column: str = ""
    """Empty: the column with a usual header."""
    label_column: str = ""


def likely_columns(table: Table, label_headers: Sequence[str] = ()) -> tuple[str, str]:
    """The id and label columns that the headers suggest; empty where they suggest none."""
    label = find_header(table.columns, (*label_headers, "label"))
    return find_header(table.columns, PATIENT_HEADERS) or "", label or ""


def join(
    folder: Path, sheet: LabelSheet, label_headers: Sequence[str] = (), progress: Progress = silent
) -> tuple[Row, ...]:
    """A row for each patient of the sheet, then one for each folder that the sheet lacks."""
    chosen = [name for name in (sheet.id_column, sheet.label_column) if name]
    table = read_table(sheet.path, dict.fromkeys(chosen, ()), required=chosen)
    likely_id, likely_label = likely_columns(table, label_headers)
    id_column, label_column = sheet.id_column or likely_id, sheet.label_column or likely_label
    if not id_column or not label_column:
        raise InputError(
            f"Say which column of {table.source} holds the "
            f"{'label (--label-column)' if id_column else 'patient id (--id-column)'}. "
            f"Its columns are: {', '.join(table.columns)}."
        )
    cells = {name: column.texts.tolist() for name, column in table.columns.items()}
    ids, labels = cells[id_column], cells[label_column]
    carried = {name: cells[name] for name in cells if name not in (id_column, label_column)}
    folders = _patient_folders(folder, set(map(id_key, ids)), progress)
    indices = defaultdict(list)
    for index, patient in enumerate(ids):
        indices[id_key(patient) or str(-index)].append(index)
    rows = []
    for key, (first, *repeats) in indices.items():
        row = Row(
            place=f"row {table.row_numbers[first]}",
            number=int(table.row_numbers[first]),
            patient=ids[first],
            label=with_scale(label_column, labels[first]),
            columns={name: texts[first] for name, texts in carried.items()},
        )
        if any(labels[index].casefold() != labels[first].casefold() for index in repeats):
            rows.append(replace(row, problem="The sheet gives this patient different labels."))
        else:
            rows.append(_with_folder(row, folders.get(key, ())))
    unlisted = (path for key, paths in folders.items() if key not in indices for path in paths)
    absent = "The sheet has no row for this patient."
    return (*rows, *(Row(place="folder", patient=path.name, problem=absent) for path in unlisted))


def _with_folder(row: Row, folders: Sequence[Path]) -> Row:
    if not row.patient:
        return replace(row, problem="It has no patient id.")
    if not folders:
        return replace(row, problem="There is no folder for this patient.")
    if len(folders) > 1:
        return replace(row, problem=f"{len(folders)} folders belong to this patient. Merge them.")
    return replace(row, images=Images(folders[0].absolute(), whole_patient=True))


def _patient_folders(
    folder: Path, ids: Collection[str], progress: Progress
) -> Mapping[str, Sequence[Path]]:
    """By id: the folders that are named after patients or, failing that, hold their DICOM."""
    if not folder.is_dir():
        raise InputError(f"{folder} is no folder of patients.")
    found = defaultdict(list)
    level = [folder]
    for _ in range(_WRAPPING_FOLDERS):
        level = [sub for parent in level for sub in _subfolders(parent)]
        if parents := {sub.parent for sub in level if id_key(sub.name) in ids}:
            for sub in (sub for sub in level if sub.parent in parents):
                found[id_key(sub.name)].append(sub)
            return found
    from lesionlens.engine.imaging.scanning import scan

    subfolders = _subfolders(folder)
    for done, sub in enumerate(subfolders):
        progress("Looking for the sheet's patients", done, len(subfolders))
        try:
            found[id_key(scan(sub).studies[0].patient.id or sub.name)].append(sub)
        except InputError:
            continue  # no images: not a patient's folder
    if not found.keys() & ids:
        raise InputError(
            f"No subfolder of {folder} is named after a patient of the sheet, or holds DICOM "
            "files with such an id. Check the id column."
        )
    return found


def _subfolders(folder: Path) -> list[Path]:
    return sorted(sub for sub in folder.iterdir() if sub.is_dir() and not sub.name.startswith("."))
