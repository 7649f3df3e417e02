"""The numbers of a lesion and of a study, taken the same way on either scan."""

from collections.abc import Mapping

import numpy as np

from lesionlens.engine.imaging import Exam, Mask, Point, Role, Study
from lesionlens.engine.imaging.pet.header import SuvInputs
from lesionlens.engine.imaging.pet.suv import suv_of_study
from lesionlens.engine.lesions.burden.liver import liver_suv
from lesionlens.engine.lesions.findings import Findings
from lesionlens.engine.lesions.follow_up import PetConditions, Reading, Visit
from lesionlens.engine.lesions.gland_volume import gland_volume
from lesionlens.engine.lesions.lesion import Lesion
from lesionlens.engine.lesions.measurements import Measurements, measure
from lesionlens.engine.lesions.pirads import category
from lesionlens.engine.lesions.response.uptake import pet_of, uptake_of


def reading_of(
    exam: Exam, lesion: Lesion, on_ct: Lesion | None, known: Mapping[str, Measurements]
) -> Reading:
    """`on_ct` is its outline on CT. What is not `known` by its id is measured."""
    measured = known.get(lesion.id) or measure(exam, lesion)
    adc, warnings = measured.values.get(Role.ADC), list(measured.warnings)
    long_mm = short_mm = None
    if on_ct and on_ct.mask:
        ct = measured if on_ct is lesion else known.get(on_ct.id) or measure(exam, on_ct)
        long_mm, short_mm = ct.diameter_mm, short_axis_mm(on_ct.mask, ct.diameter_ends_mm)
        warnings += ct.warnings
    return Reading(
        centroid_mm=measured.centroid_mm,
        diameter_mm=measured.diameter_mm,
        volume_ml=measured.volume_ml,
        settings=lesion.settings,
        is_on_ct=on_ct is lesion,
        adc=adc.mean if adc else None,
        category=category(lesion.pirads, measured.size_mm).value if lesion.pirads else None,
        suv_peak=_suv_peak(exam, lesion, measured),
        long_axis_mm=long_mm,
        short_axis_mm=short_mm,
        warnings=tuple(dict.fromkeys(map(str, warnings))),
    )


def short_axis_mm(mask: Mask, long_axis_mm: tuple[Point, Point]) -> float:
    """The outline's width at right angles to its long axis, in the same slice."""
    axes = np.array(mask.grid.axes)
    across = int(np.abs(axes[:, 2]).argmax())
    along = np.subtract(*long_axis_mm)
    sideways = np.cross(axes[across], along / np.linalg.norm(along))
    positions_mm = mask.positions_mm
    heights_mm = np.abs((positions_mm - long_axis_mm[0]) @ axes[across])
    in_slice_mm = positions_mm[heights_mm < mask.grid.spacing_mm[across] / 2]
    return float(np.ptp(in_slice_mm @ sideways) + np.abs(mask.grid.steps_mm @ sideways).max())


def visit_of(study: Study, exam: Exam, findings: Findings, liver_mm: Point | None) -> Visit:
    gland, pet = gland_volume(exam, findings), pet_of(exam)
    return Visit(
        pet=_conditions(study, exam) if Role.SUV in exam.volumes else None,
        liver_suv=liver_suv(exam, liver_mm),
        gland_ml=gland.volume_ml if gland else None,
        psa_ng_ml=findings.psa_ng_ml,
        warnings=tuple(map(str, (*(pet.notes if pet else ()), *exam.gland_doubts))),
    )


def _suv_peak(exam: Exam, lesion: Lesion, measured: Measurements) -> float | None:
    suv = measured.values.get(Role.SUV)
    if suv is None or suv.peak is None:
        return None
    own = uptake_of(exam, lesion) if lesion.warnings else None
    if own and suv.max > (exam.aligned(Role.SUV).value_at(own.hottest_mm) or 0):
        return own.suv_peak  # the outline leaks into hotter uptake
    return suv.peak / exam.suv_per_bw


def _conditions(study: Study, exam: Exam) -> PetConditions:
    voxel_mm, suv = exam.volume(Role.SUV).grid.spacing_mm, suv_of_study(study)
    header = study.series_of(study.pet_ref).pet if study.pet_ref else None
    if suv is None or header is None:
        return PetConditions(body=study.choices.suv.edits, voxel_mm=voxel_mm)
    return PetConditions(
        body=SuvInputs(suv.inputs.weight_kg, suv.inputs.height_cm, suv.inputs.sex),
        tracer=header.tracer,
        uptake_min=suv.uptake_min,
        scanner=_scanner(study),
        reconstruction=header.reconstruction,
        voxel_mm=voxel_mm,
    )


def _scanner(study: Study) -> str:
    """Its maker and model; empty if they are not stated, or the file has gone since."""
    from lesionlens.engine.imaging.dicom.files import UnusableFileError, read_file
    from lesionlens.engine.imaging.dicom.slices import frame_tags

    try:
        tags = frame_tags(read_file(study.stack(study.roles[Role.SUV]).frames[0].path))[0]
    except UnusableFileError:
        return ""
    return f"{tags.text('Manufacturer')} {tags.text('ManufacturerModelName')}".strip()
