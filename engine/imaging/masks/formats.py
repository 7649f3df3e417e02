"""Any mask file to named regions in patient space."""

import struct
from dataclasses import replace
from pathlib import Path

import pydicom
from pydicom.dataelem import RawDataElement
from pydicom.errors import BytesLengthException, InvalidDicomError

from lesionlens.engine.errors import InputError, LimitError
from lesionlens.engine.imaging.dicom.files import UnusableFileError
from lesionlens.engine.imaging.exam import Exam
from lesionlens.engine.imaging.files.formats import image_suffix
from lesionlens.engine.imaging.geometry import Grid
from lesionlens.engine.imaging.identity import Identity
from lesionlens.engine.imaging.masks.label_files import read_labels
from lesionlens.engine.imaging.masks.references import drawn_on
from lesionlens.engine.imaging.masks.region import MAX_REGIONS, Region
from lesionlens.engine.imaging.masks.rtstruct import read_rtstruct
from lesionlens.engine.imaging.masks.seg import read_seg
from lesionlens.engine.imaging.study import Study
from lesionlens.engine.progress import Progress, silent

# What pydicom raises for a missing element, a value of the wrong kind or a file that ends early.
_DAMAGE = (
    AttributeError, BytesLengthException, EOFError, InvalidDicomError, LookupError, OSError,
    RuntimeError, TypeError, UnusableFileError, ValueError, struct.error,
)  # fmt: skip


def read_masks(
    path: Path,
    exam: Exam | None = None,
    *,
    study: Study | None = None,
    progress: Progress = silent,
) -> tuple[Region, ...]:
    """The regions of a SEG, RTSTRUCT, NIfTI or NRRD file, in its order; at least one.

    With the images, a file that was drawn on others is refused. They also tell how thick a slice
    is, which an RTSTRUCT does not say.
    """
    if not path.is_file():
        problem = "is a folder: name the mask file in it" if path.is_dir() else "does not exist"
        raise InputError(f"{path} {problem}.")
    if image_suffix(path):
        regions = read_labels(path, exam)
    else:
        regions = _read_dicom(path, exam, study, progress)
    if not regions:
        raise InputError(f"{path} is empty: it marks no voxel.")
    if len(regions) > MAX_REGIONS:
        raise LimitError(f"{path} holds {len(regions)} regions; the limit is {MAX_REGIONS}.")
    return tuple(regions)


def _read_dicom(
    path: Path, exam: Exam | None, study: Study | None, progress: Progress
) -> list[Region]:
    with path.open("rb") as file:
        try:
            # Planning systems often write an RTSTRUCT without the DICOM preamble.
            dataset = pydicom.dcmread(file, force=True)
            if dataset.get("Modality") in ("SEG", "RTSTRUCT") and _is_cut_short(dataset):
                raise EOFError
            if "StructureSetROISequence" in dataset or "SegmentSequence" in dataset:
                origin = drawn_on(dataset, path)
                _require_own(origin, path, study or exam)
                read = read_rtstruct if "StructureSetROISequence" in dataset else read_seg
                regions = read(dataset, path, _grids(origin, exam, study), progress)
                return [replace(region, drawn_on=origin) for region in regions]
        except _DAMAGE as error:
            raise InputError(f"{path} cannot be read: it is damaged or cut short.") from error
    raise InputError(f"{path} is not a mask. Use a DICOM SEG or RTSTRUCT, NIfTI or NRRD file.")


def _is_cut_short(dataset: pydicom.Dataset) -> bool:
    """pydicom reads what there is of a last element, which would lose contours in silence."""
    last = dataset.get_item(max(dataset.keys()))
    if isinstance(last, RawDataElement) and len(last.value or b"") < last.length < 0xFFFFFFFF:
        return True
    return "PixelData" not in dataset and "ROIContourSequence" not in dataset


def _require_own(origin: Identity, path: Path, images: Study | Exam | None) -> None:
    if images and (why := images.identity.why_foreign(origin)):
        raise InputError(f"{path} cannot be laid on these images: {why}.")


def _grids(origin: Identity, exam: Exam | None, study: Study | None) -> list[Grid]:
    """That of the series which the file names; or else those of the exam, the likeliest first."""
    named = (
        series for series in (study.series if study else ()) if series.uid in origin.series_uids
    )
    loaded = [exam.reference, *exam.volumes.values()] if exam else []
    return [series.stacks[0].grid for series in named] or [volume.grid for volume in loaded]
