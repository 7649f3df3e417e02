"""The gland and the lesions as a DICOM RT Structure Set, which fusion biopsy systems read."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from pydicom import Dataset, uid

from lesionlens.engine.exports import dicom, text
from lesionlens.engine.exports.case import ExportedCase
from lesionlens.engine.exports.contours import on_voxels_of, polygons
from lesionlens.engine.exports.masks import home_of
from lesionlens.engine.exports.place import reference_role
from lesionlens.engine.imaging import Grid, Mask, Role, Study
from lesionlens.engine.lesions.gland_volume import is_whole
from lesionlens.engine.lesions.wording import format_volume

_SERIES_NUMBER = 9003
_GLAND_COLOUR = "#FFFFFF"
_STUDY_CLASS = "1.2.840.10008.3.1.2.3.1"
"""Detached Study Management: retired, but what treatment planning systems expect here."""
_MOST_CHANGE = 0.02
_LONGEST_EXPLICIT = 6000
"""With more numbers than this, a contour may not fit an explicit VR's 64 kB."""


@dataclass(frozen=True, kw_only=True)
class _Structure:
    name: str
    mask: Mask
    colour: str
    kind: str
    algorithm: str
    description: str
    has_volume: bool
    """A marker's is made up, and that of a gland that was cut off too small."""


def make_structure_set(case: ExportedCase) -> tuple[Dataset | None, list[str]]:
    """None if there is nothing to outline; and what differs from the outlines themselves."""
    role = _role(case)
    grid, structures, notes = case.exam.aligned(role).grid, [], []
    for number, structure in enumerate(_structures(case), start=1):
        own_ml, placed = structure.mask.volume_ml, on_voxels_of(structure.mask, grid)
        if abs(placed.volume_ml - own_ml) > _MOST_CHANGE * own_ml:
            notes.append(
                f"In the RTSTRUCT, {structure.name} has {format_volume(placed.volume_ml)} of its "
                f"{format_volume(own_ml)} mL: only whole voxels of the images are outlined."
            )
        if not placed.is_empty:
            structures.append((number, structure, placed))
    if not structures:
        return None, notes

    images = dicom.source_images(case, role)
    dataset = dicom.new_object(
        case, images[0], uid.RTStructureSetStorage, "RTSTRUCT", _SERIES_NUMBER, "targets"
    )
    _describe(dataset, case, images)
    references = _references(case.study, role, grid, images)
    for number, structure, placed in structures:
        _add(dataset, number, structure, list(_contours(placed, grid, references)))
    contours = (each for roi in dataset.ROIContourSequence for each in roi.ContourSequence)
    if any(3 * each.NumberOfContourPoints > _LONGEST_EXPLICIT for each in contours):
        dataset.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian
    return dataset, notes


def _role(case: ExportedCase) -> Role:
    """A biopsy is guided on the T2, whatever a lesion was outlined on."""
    if case.exam.kind == "prostate" or not case.entries:
        return reference_role(case.exam)
    return home_of([entry.mask for entry in case.entries], case.exam)[0]


def _structures(case: ExportedCase) -> Iterator[_Structure]:
    """The lesions come first, so that each has the number of its segment and its mask file."""
    said = {each.id: each for each in text.document_of(case).lesions}
    for entry in case.entries:
        words = said[entry.lesion.id]
        yield _Structure(
            name=entry.lesion.name,
            mask=entry.mask,
            colour=entry.lesion.colour,
            kind="GTV",
            algorithm="SEMIAUTOMATIC",
            description=" ".join([f"{words.title}.", *words.lines]),
            has_volume=not entry.measurements.is_marker,
        )
    if gland := case.exam.gland:
        yield _Structure(
            name="Prostate",
            mask=gland,
            colour=_GLAND_COLOUR,
            kind="ORGAN",
            algorithm="SEMIAUTOMATIC" if case.exam.gland_source == "reader" else "AUTOMATIC",
            description=" ".join(["The gland.", *case.exam.gland_doubts]),
            has_volume=is_whole(case.exam),
        )


def _item(**elements: Any) -> Dataset:
    item = Dataset()
    for keyword, value in elements.items():
        setattr(item, keyword, value)
    return item


def _describe(dataset: Dataset, case: ExportedCase, images: list[Dataset]) -> None:
    first, made, signature = images[0], dicom.made_at(case), case.findings.signature
    series = [
        _item(
            SeriesInstanceUID=series_uid,
            ContourImageSequence=[
                dicom.reference_to(each) for each in images if each.SeriesInstanceUID == series_uid
            ],
        )
        for series_uid in dict.fromkeys(each.SeriesInstanceUID for each in images)
    ]
    study = _item(
        ReferencedSOPClassUID=_STUDY_CLASS,
        ReferencedSOPInstanceUID=first.StudyInstanceUID,
        RTReferencedSeriesSequence=series,
    )
    frame = _item(FrameOfReferenceUID=first.FrameOfReferenceUID, RTReferencedStudySequence=[study])
    elements = _item(
        FrameOfReferenceUID=first.FrameOfReferenceUID,
        PositionReferenceIndicator="",
        OperatorsName="",
        StructureSetLabel="Targets" if signature else "Draft targets",
        StructureSetDescription=text.disclaimer(case),
        StructureSetDate=f"{made:%Y%m%d}",
        StructureSetTime=f"{made:%H%M%S}",
        ReferencedFrameOfReferenceSequence=[frame],
        StructureSetROISequence=[],
        ROIContourSequence=[],
        RTROIObservationsSequence=[],
        ApprovalStatus="APPROVED" if signature else "UNAPPROVED",
    )
    dataset.update(elements)
    if signature:
        dataset.ReviewDate, dataset.ReviewTime = dataset.StructureSetDate, dataset.StructureSetTime
        dataset.ReviewerName = dicom.person_name(signature.reader)


def _references(
    study: Study, role: Role, grid: Grid, images: list[Dataset]
) -> dict[int, tuple[float, Dataset]]:
    """By the grid's slice: the depth at which its image really lies, and a reference to that."""
    by_uid, references = {each.SOPInstanceUID: each for each in images}, {}
    for frame in study.frames_behind(study.stack(study.roles[role])):
        reference = dicom.reference_to(by_uid[frame.image_uid])
        if frame.encoding and frame.encoding.number_of_frames > 1:
            reference.ReferencedFrameNumber = frame.number + 1
        depth = float(grid.to_index(frame.position_mm)[0])
        references[round(depth)] = depth, reference
    return references


def _contours(
    mask: Mask, grid: Grid, references: dict[int, tuple[float, Dataset]]
) -> Iterator[Dataset]:
    first, *corner = np.rint(grid.to_index(mask.grid.origin_mm)).astype(int).tolist()
    for number, plane in enumerate(mask.data, start=first):
        depth, reference = references.get(number, (number, None))  # a slice may be missing
        for polygon in polygons(plane):
            points_mm = grid.to_patient(np.insert(polygon + corner, 0, depth, axis=1))
            contour = _item(
                ContourGeometricType="CLOSED_PLANAR",
                NumberOfContourPoints=len(points_mm),
                ContourData=[f"{value:.4f}" for value in points_mm.ravel()],
            )
            if reference:
                contour.ContourImageSequence = [reference]
            yield contour


def _add(dataset: Dataset, number: int, structure: _Structure, contours: list[Dataset]) -> None:
    roi = _item(
        ROINumber=number,
        ReferencedFrameOfReferenceUID=dataset.FrameOfReferenceUID,
        ROIName=dicom.long_string(structure.name),
        ROIDescription=dicom.one_line(structure.description, 1024),
        ROIGenerationAlgorithm=structure.algorithm,
    )
    if structure.has_volume:
        roi.ROIVolume = f"{structure.mask.volume_ml:.6g}"
    colour = list(bytes.fromhex(structure.colour.removeprefix("#")))
    dataset.StructureSetROISequence.append(roi)
    dataset.ROIContourSequence.append(
        _item(ReferencedROINumber=number, ROIDisplayColor=colour, ContourSequence=contours)
    )
    dataset.RTROIObservationsSequence.append(
        _item(
            ObservationNumber=number,
            ReferencedROINumber=number,
            RTROIInterpretedType=structure.kind,
            ROIInterpreter="",
        )
    )
