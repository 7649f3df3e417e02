"""The outlines as a DICOM Segmentation, with one binary segment for each lesion."""

import highdicom as hd
import numpy as np
from pydicom import Dataset
from pydicom.sr.codedict import codes

from lesionlens.engine.exports import dicom
from lesionlens.engine.exports.case import Entry, ExportedCase
from lesionlens.engine.exports.masks import home_of
from lesionlens.engine.imaging import Grid
from lesionlens.engine.models.card import RESEARCH_ONLY

_SERIES_NUMBER = 9001


def make_segmentation(case: ExportedCase) -> tuple[Dataset, list[Dataset]]:
    """The SEG of a case that has lesions, and the images that it refers to."""
    masks = [entry.mask for entry in case.entries]
    role, grid = home_of(masks, case.exam)
    slices, _, _ = grid.box_around(np.concatenate([mask.grid.corners_mm for mask in masks]))
    _, rows, columns = grid.shape
    if rows * columns % 8:
        columns += -columns % 8  # many readers misplace a frame of bits that starts within a byte
    grid = grid.cropped((slices, slice(0, rows), slice(0, columns)))
    images = dicom.source_images(case, role)
    _tidy_geometry(images, grid)
    # highdicom takes one multi-frame file or one series as the source, and only lists any others.
    is_one_series = len({image.SeriesInstanceUID for image in images}) == 1
    count = (
        len(images) if is_one_series and "PerFrameFunctionalGroupsSequence" not in images[0] else 1
    )
    segmentation = hd.seg.Segmentation(
        source_images=images[:count],
        further_source_images=images[count:] or None,
        pixel_array=_volume(case, grid),
        segmentation_type=hd.seg.SegmentationTypeValues.BINARY,
        segment_descriptions=[_description(entry) for entry in case.entries],
        manufacturer_model_name=dicom.MAKER,
        device_serial_number="0",
        content_label="LESIONS",
        content_description=RESEARCH_ONLY,
        **dicom.new_series(case, _SERIES_NUMBER, "lesions"),
    )
    # highdicom copies these from the images, whose own can be absent, negative, or not the
    # distance between slices. A lesion of one slice has nothing else to give its depth.
    measures = segmentation.SharedFunctionalGroupsSequence[0].PixelMeasuresSequence[0]
    measures.SliceThickness = measures.SpacingBetweenSlices = round(grid.spacing_mm[0], 6)
    return dicom.dated(segmentation, dicom.made_at(case)), images


def _volume(case: ExportedCase, grid: Grid) -> hd.Volume:
    """A label map where that can hold the lesions, since it is many times smaller."""
    affine = np.eye(4)
    affine[:3, :3], affine[:3, 3] = grid.steps_mm.T, grid.origin_mm
    labels = np.zeros(grid.shape, dtype=np.uint16)
    for entry in case.entries:
        inside = entry.mask.resampled(grid).data
        if labels[inside].any():
            break
        labels[inside] = entry.number
    else:
        return hd.Volume(labels, affine, "PATIENT")
    layers = np.stack([entry.mask.resampled(grid).data for entry in case.entries], axis=-1)
    numbers = [entry.number for entry in case.entries]
    return hd.Volume(layers, affine, "PATIENT", channels={"SegmentNumber": numbers})


def _description(entry: Entry) -> hd.seg.SegmentDescription:
    name = dicom.long_string(entry.lesion.name)
    red, green, blue = bytes.fromhex(entry.lesion.colour.removeprefix("#"))
    description = hd.seg.SegmentDescription(
        segment_number=entry.number,
        segment_label=name,
        segmented_property_category=codes.SCT.MorphologicallyAbnormalStructure,
        segmented_property_type=codes.SCT.Lesion,
        algorithm_type=hd.seg.SegmentAlgorithmTypeValues.SEMIAUTOMATIC,
        algorithm_identification=hd.AlgorithmIdentificationSequence(
            dicom.MAKER, codes.DCM.MorphologicalOperations, dicom.VERSION
        ),
        tracking_uid=dicom.tracking_uid(entry),
        tracking_id=name,
        display_color=hd.color.CIELabColor.from_rgb(red, green, blue),
    )
    if entry.lesion.rule:
        description.SegmentDescription = entry.lesion.rule
    return description


def _tidy_geometry(images: list[Dataset], grid: Grid) -> None:
    """highdicom wants a thickness, and one orientation to the last digit, of all the slices."""
    for image in images:
        image.SliceThickness = round(grid.spacing_mm[0], 6)
        if "ImageOrientationPatient" in images[0]:
            image.ImageOrientationPatient = images[0].ImageOrientationPatient
        for shared in image.get("SharedFunctionalGroupsSequence", ()):
            for group in ("PlaneOrientationSequence", "PixelMeasuresSequence"):
                if group not in shared:
                    shared[group] = image.PerFrameFunctionalGroupsSequence[0][group]
