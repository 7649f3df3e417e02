"""Cases and their truth from a CSV or xlsx table with a row for each lesion or mask."""

import math
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from lesionlens.engine.cohorts.table import PATIENT_HEADERS, PLACE_ALIASES
from lesionlens.engine.errors import InputError, LimitError
from lesionlens.engine.imaging import Exam, Study, as_point
from lesionlens.engine.imaging.loading import load_exam
from lesionlens.engine.imaging.registration import align
from lesionlens.engine.imaging.scanning import scan
from lesionlens.engine.imaging.selection import pick_study
from lesionlens.engine.lesions.from_masks import read_lesions
from lesionlens.engine.progress import Progress, silent
from lesionlens.engine.reader_study.setup import MAX_CASES, new_case
from lesionlens.engine.reader_study.study import Case
from lesionlens.engine.reader_study.truth import TrueLesion
from lesionlens.engine.redaction import redacted
from lesionlens.engine.tables import Table, as_numbers, as_path, find_header, header_key, read_table

_BALL = ("x", "y", "z", "radius")
_ALIASES = {**PLACE_ALIASES, "radius": ("radius mm",), "practice": ()}
_YES, _NO = ("yes", "y", "true", "1", "x", "practice"), ("no", "n", "false", "0", "")
_LABEL_HEADERS = ("label", "truth", "diseased", "disease")
_DISEASED = {"1", "yes", "y", "true", "positive", "malignant", "significant"}
_NOT_DISEASED = {
    "0", "no", "n", "false", "negative", "normal", "benign", "notsignificant", "insignificant",
}  # fmt: skip


def read_cases(path: Path, progress: Progress = silent) -> tuple[Case, ...]:
    """Open every case and check its truth. A row with no position and no mask is not diseased."""
    table = read_table(path, _ALIASES, required=["study"])
    patient = find_header(table.columns, PATIENT_HEADERS)
    if patient is None or not ("mask" in table.columns or table.columns.keys() >= set(_BALL)):
        raise InputError(
            f"{table.source} needs the columns “patient” and “study”, and for the truth either "
            "“mask”, or “x”, “y”, “z” and “radius”."
        )
    if not len(table):
        raise InputError(f"{table.source} has a header but no rows.")
    cells = {name: column.texts for name, column in table.columns.items()}
    by_case: dict[str, dict[int, dict[str, str]]] = {}
    for index, name in enumerate(cells[patient]):
        if not name or not cells["study"][index]:
            raise InputError(f"{table.where(index)} needs both a patient and a study.")
        by_case.setdefault(name, {})[index] = {key: texts[index] for key, texts in cells.items()}
    if len(by_case) > MAX_CASES:
        raise LimitError(f"{table.source} has {len(by_case):,} cases; the limit is {MAX_CASES:,}.")
    cases, others = [], [name for name in cells if name and name not in (patient, *_ALIASES)]
    for done, (name, rows) in enumerate(by_case.items()):
        progress("Checking the cases", done, len(by_case))
        cases.append(_case(name, rows, table, path.parent, others))
    return tuple(cases)


def _case(
    name: str, rows: Mapping[int, Mapping[str, str]], table: Table, folder: Path, others: list[str]
) -> Case:
    at, first = next(iter(rows.items()))
    try:
        found_there = scan(as_path(first["study"], folder))
        images = pick_study(found_there, first.get("study_uid") or None, patient_id=name)
        exam = load_exam(images)
        practice = _is_practice(first)
        lesions: list[TrueLesion] = []
        for index, row in rows.items():
            at = index
            if any(row.get(key) not in (first.get(key), "") for key in ("study", "study_uid")):
                raise InputError(f"Case {name} has other images in a row above.")
            if row.get("practice") and _is_practice(row) != practice:
                raise InputError(f"Case {name} is for practice in one row and not in another.")
            if row.get("mask"):
                found = _outlined(as_path(row["mask"], folder), images, exam)
            else:
                found = _ball(row, exam, table)
            truth = (table.columns.get(key) for key in ("mask", *_BALL))
            if not found and any(column and column.failed[index] for column in truth):
                raise InputError("Its truth is #N/A. For a case without disease, leave it empty.")
            _require_agreeing(row, has_lesion=bool(found))
            if len(rows) > 1 and not found:
                raise InputError(f"This row has no lesion, but case {name} has other rows too.")
            if any(lesion in lesions for lesion in found):
                raise InputError(f"Case {name} already has this lesion.")
            lesions += found
    except InputError as error:
        raise InputError(f"{table.where(at)}: {error}") from error
    columns = {
        header: _without_identity("; ".join(dict.fromkeys(filled)), name, images)
        for header in others
        if (filled := [row[header] for row in rows.values() if row[header]])
    }
    return new_case(images, exam, lesions, name=name, practice=practice, columns=columns)


def _require_agreeing(row: Mapping[str, str], *, has_lesion: bool) -> None:
    """A table for training has benign findings too, and may pick one segment of a mask."""
    if (segment := find_header(row, ["segment"])) and row[segment] and row.get("mask"):
        raise InputError(
            f"Every lesion of a mask counts as disease, whatever “{segment}” says. Give a mask of "
            "the true lesions alone, and remove or rename that column."
        )
    label = find_header(row, _LABEL_HEADERS)
    if label and header_key(row[label]) in (_NOT_DISEASED if has_lesion else _DISEASED):
        counted_as, remedy = (
            ("it has a lesion, which would count as disease", "Remove the lesion")
            if has_lesion
            else ("it has no lesion, and would count as not diseased", "Give its position or mask")
        )
        raise InputError(
            f"Its “{label}” is “{row[label]}”, but {counted_as}. {remedy}, or rename that column "
            "if it is not the truth."
        )


def _without_identity(text: str, name: str, images: Study) -> str:
    """A cell may be shown to readers. One that is a number is a value, and no id."""
    if as_numbers([text]) is not None:
        return text
    patient = replace(images.patient, other_ids=(*images.patient.other_ids, name))
    return redacted(text, replace(images, patient=patient))


def _outlined(path: Path, images: Study, exam: Exam) -> list[TrueLesion]:
    regions = read_lesions(align(exam), path, study=images)
    for doubt in (doubt for region in regions for doubt in region.warnings):
        raise InputError(f"{doubt} Check it on the images, and add the case as the open study.")
    return [TrueLesion.outlined(each.mask) for each in regions if each.mask and each.is_kept]


def _ball(row: Mapping[str, str], exam: Exam, table: Table) -> list[TrueLesion]:
    *position, radius_mm = ball = table.millimetres(row.get(name, "") for name in _BALL)
    if all(map(math.isnan, ball)):
        return []
    if not all(map(math.isfinite, ball)) or radius_mm <= 0:
        raise InputError("A point needs x, y, z and a radius above 0, all in millimetres.")
    exam.require_inside(as_point(position))
    return [TrueLesion(centre_mm=as_point(position), radius_mm=radius_mm)]


def _is_practice(row: Mapping[str, str]) -> bool:
    text = row.get("practice", "")
    if text.casefold() not in (*_YES, *_NO):
        raise InputError(f"Under “practice”, write yes, no or nothing, not “{text}”.")
    return text.casefold() in _YES
