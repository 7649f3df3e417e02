"""Writes every format of a case into one folder."""

import hashlib
import warnings
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from pydicom import Dataset

from lesionlens.engine.errors import InputError
from lesionlens.engine.exports import dicom, masks
from lesionlens.engine.exports.case import Exported, ExportedCase
from lesionlens.engine.exports.pdf import write_pdf
from lesionlens.engine.exports.segmentation import make_segmentation
from lesionlens.engine.exports.structured_report import make_report
from lesionlens.engine.exports.table import write_csv
from lesionlens.engine.exports.text import report_text
from lesionlens.engine.imaging import Role, Series
from lesionlens.engine.lesions.shapes import same_voxels
from lesionlens.engine.progress import Progress, silent
from lesionlens.engine.writing import replacing

_PDF, _TEXT, _TABLE = "report.pdf", "report.txt", "lesions.csv"
_SEGMENTATION = "lesions.seg.dcm"
_STRUCTURED_REPORT = "report.sr.dcm"


def export_case(case: ExportedCase, folder: Path, progress: Progress = silent) -> Exported:
    """An earlier export of the same exam is replaced, once all the new files are written."""
    progress("Exporting", 0, 0)
    series = case.study.series_of(case.study.roles[_source_role(case)])
    notes = _dicom_notes(case, series)
    _check_folder(case, folder)
    datasets = _datasets(case) if series.is_dicom and not case.hide_identity else {}
    text = f"{report_text(case)}{_exam_line(case)}\n"
    writers: dict[str, Callable[[Path], object]] = {
        _PDF: partial(write_pdf, case, progress=progress),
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
    if case.hide_identity and any(path.suffix == ".dcm" for path in found):
        raise InputError(
            f"{folder} holds DICOM files that name the patient. Choose another folder."
        )


def replaceable_files(folder: Path) -> list[Path]:
    """The files in a folder whose names an export uses."""
    patterns = (_PDF, _TEXT, _TABLE, _SEGMENTATION, _STRUCTURED_REPORT, "lesion-[0-9]*.nii.gz")
    return [path for pattern in patterns for path in folder.glob(pattern)]


def _exam_line(case: ExportedCase) -> str:
    """The code takes the images' values to compute, so no id can be found by trying them all."""
    whose = f"{case.study.uid} {case.study.patient.digest} {case.exam.reference.fingerprint}"
    return f"Exam code: {hashlib.sha256(whose.encode()).hexdigest()[:12]}"


def _datasets(case: ExportedCase) -> dict[str, Dataset]:
    with warnings.catch_warnings():
        # The libraries remark on names and values copied from the images, and quote them.
        warnings.filterwarnings("ignore", category=UserWarning, module="highdicom|pydicom")
        if not case.entries:
            images = dicom.source_images(case, _source_role(case))
            return {_STRUCTURED_REPORT: make_report(case, images, None)}
        segmentation, images = make_segmentation(case)
        report = make_report(case, images, segmentation)
    return {_SEGMENTATION: segmentation, _STRUCTURED_REPORT: report}


def _source_role(case: ExportedCase) -> Role:
    if not case.entries:
        return next(iter(case.exam.volumes))
    return masks.home_of([entry.mask for entry in case.entries], case.exam)[0]


def _dicom_notes(case: ExportedCase, series: Series) -> list[str]:
    if not series.is_dicom:
        return ["No DICOM SEG or SR was written: they refer to DICOM images, and these are none."]
    if case.hide_identity:
        return ["No DICOM SEG or SR was written: they would name the patient and their images."]
    if not case.entries:
        return ["No DICOM SEG was written: there is no lesion."]
    notes = []
    if not series.frame_of_reference:
        notes.append("The images name no frame of reference, so the SEG has one of its own.")
    _, grid = masks.home_of([entry.mask for entry in case.entries], case.exam)
    return notes + [
        f"In the SEG, {entry.lesion.name} is resampled to the voxels of a finer outline. "
        f"{masks.mask_file_name(entry)} has its own."
        for entry in case.entries
        if not same_voxels(entry.mask.grid, grid)
    ]
