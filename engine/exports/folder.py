"""Writes every format of a case into one folder."""

import hashlib
import re
import warnings
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from pydicom import Dataset

from lesionlens.engine.errors import InputError
from lesionlens.engine.exports import dicom, masks
from lesionlens.engine.exports.case import Exported, ExportedCase
from lesionlens.engine.exports.encapsulated_pdf import encapsulate
from lesionlens.engine.exports.pdf import make_pdf
from lesionlens.engine.exports.place import reference_role
from lesionlens.engine.exports.segmentation import make_segmentation
from lesionlens.engine.exports.structure_set import make_structure_set
from lesionlens.engine.exports.structured_report import make_report
from lesionlens.engine.exports.table import write_csv
from lesionlens.engine.exports.text import report_text
from lesionlens.engine.imaging import Role, Series
from lesionlens.engine.lesions.shapes import same_voxels
from lesionlens.engine.progress import Progress, silent
from lesionlens.engine.writing import replacing

_PDF, _TEXT, _TABLE = "report.pdf", "report.txt", "lesions.csv"
_SEGMENTATION, _STRUCTURE_SET = "lesions.seg.dcm", "lesions.rtstruct.dcm"
_STRUCTURED_REPORT, _ENCAPSULATED_PDF = "report.sr.dcm", "report.pdf.dcm"
_NO_DICOM = "No DICOM SEG or SR was written, and no RTSTRUCT or PDF object"
_SIGNED_LINE = re.compile(rb"\A.* REPORT \((FINAL|AMENDED)\)")
_DICOM = (_SEGMENTATION, _STRUCTURE_SET, _STRUCTURED_REPORT, _ENCAPSULATED_PDF)


def export_case(case: ExportedCase, folder: Path, progress: Progress = silent) -> Exported:
    """An earlier export of the same exam is replaced, once all the new files are written."""
    progress("Exporting", 0, 0)
    case = case.as_signed()
    series = case.study.series_of(case.study.roles[_source_role(case)])
    notes = _dicom_notes(case, series)
    _check_folder(case, folder)
    pdf = make_pdf(case, progress)
    datasets: dict[str, Dataset] = {}
    if series.is_dicom and not case.hide_identity:
        progress("Making the DICOM objects", 0, 0)
        datasets, changes = _datasets(case, pdf)
        notes += changes
    text = f"{report_text(case)}{_exam_line(case)}\n"
    writers: dict[str, Callable[[Path], object]] = {
        _PDF: lambda path: path.write_bytes(pdf),
        _TEXT: lambda path: path.write_text(text, encoding="utf-8"),
        _TABLE: partial(write_csv, case),
        **{name: dataset.save_as for name, dataset in datasets.items()},
        **{masks.mask_file_name(e): partial(masks.write_nifti, case, e) for e in case.entries},
    }
    with ExitStack() as drafts:
        for done, (name, write) in enumerate(writers.items()):
            progress("Exporting", done, len(writers))
            write(drafts.enter_context(replacing(folder / name)))
    if older := sorted({path.name for path in replaceable_files(folder)} - writers.keys()):
        notes.append(f"Not part of this export, but in its folder: {', '.join(older)}.")
    return Exported(tuple(folder / name for name in writers), tuple(notes))


def _check_folder(case: ExportedCase, folder: Path) -> None:
    """Refuse a folder in which this export would replace, or lie among, another's files."""
    found, text = replaceable_files(folder), folder / _TEXT
    if found and not (text.is_file() and _exam_line(case).encode() in text.read_bytes()):
        raise InputError(
            f"{folder} holds a {found[0].name} that is not from an export of this patient's exam. "
            "Choose another folder."
        )
    if found and not case.signed and _SIGNED_LINE.search(text.read_bytes()):
        raise InputError(
            f"{folder} holds this exam's signed report, which a draft may not replace. "
            "Choose another folder."
        )
    if case.hide_identity and any(path.suffix == ".dcm" for path in found):
        raise InputError(
            f"{folder} holds DICOM files that name the patient. Choose another folder."
        )


def replaceable_files(folder: Path) -> list[Path]:
    """The files in a folder whose names an export uses."""
    patterns = (_PDF, _TEXT, _TABLE, *_DICOM, "lesion-[0-9]*.nii.gz")
    return [path for pattern in patterns for path in folder.glob(pattern)]


def _exam_line(case: ExportedCase) -> str:
    """The code takes the images' values to compute, so no id can be found by trying them all."""
    whose = f"{case.study.uid} {case.study.patient.digest} {case.exam.reference.fingerprint}"
    return f"Exam code: {hashlib.sha256(whose.encode()).hexdigest()[:12]}"


def _datasets(case: ExportedCase, pdf: bytes) -> tuple[dict[str, Dataset], list[str]]:
    """By file name; and notes on what they could not hold as it is."""
    with warnings.catch_warnings():
        # The libraries remark on names and values copied from the images, and quote them.
        warnings.filterwarnings("ignore", category=UserWarning, module="highdicom|pydicom")
        if case.entries:
            segmentation, images = make_segmentation(case)
        else:
            segmentation, images = None, dicom.source_images(case, _source_role(case))
        structures, notes = make_structure_set(case)
        report = make_report(case, images, segmentation)
        made = segmentation, structures, report, encapsulate(case, pdf, images)
    return {name: each for name, each in zip(_DICOM, made, strict=True) if each}, notes


def _source_role(case: ExportedCase) -> Role:
    if not case.entries:
        return reference_role(case.exam)
    return masks.home_of([entry.mask for entry in case.entries], case.exam)[0]


def _dicom_notes(case: ExportedCase, series: Series) -> list[str]:
    if not series.is_dicom:
        return [f"{_NO_DICOM}: they refer to DICOM images, and these are none."]
    if case.hide_identity:
        return [f"{_NO_DICOM}: they would name the patient and their images."]
    if not case.entries:
        return ["No DICOM SEG was written: there is no lesion."]
    notes = []
    if not series.frame_of_reference:
        notes.append("The images name no frame of reference, so the outlines have their own.")
    _, grid = masks.home_of([entry.mask for entry in case.entries], case.exam)
    return notes + [
        f"In the SEG, {entry.lesion.name} is resampled to the voxels of a finer outline. "
        f"{masks.mask_file_name(entry)} has its own."
        for entry in case.entries
        if not same_voxels(entry.mask.grid, grid)
    ]
