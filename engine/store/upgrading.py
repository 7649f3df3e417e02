"""What version 1 saved, as it is meant today. It needs the images, so it waits for them."""

from dataclasses import replace

import numpy as np

from lesionlens.engine.imaging import Floats, Mask, Point, Role, Study, as_point
from lesionlens.engine.imaging.files.formats import image_suffix
from lesionlens.engine.lesions.findings import Findings
from lesionlens.engine.lesions.lesion import Lesion
from lesionlens.engine.store.work import Work


def upgraded(work: Work, study: Study) -> Work:
    findings = work.findings
    lesions = (
        replace(each, overlay=True) if _is_organ(each, findings) else each
        for each in findings.lesions
    )
    findings = replace(findings, lesions=tuple(lesions))
    motion = _motion(study)
    return replace(work, findings=findings if motion is None else _moved(findings, motion))


def _is_organ(lesion: Lesion, findings: Findings) -> bool:
    """Version 1 made a lesion of every outline that came with a study."""
    is_used = lesion.pirads or lesion.pathology or lesion.id == findings.index_lesion_id
    return lesion.id in findings.imported and lesion.is_organ_sized and not is_used


def _motion(study: Study) -> Floats | None:
    """Version 1 placed some NIfTI files by their qform, and its findings lie where that did."""
    roles = study.roles
    ref = roles.get(Role.T2) or roles.get(Role.CT) or next(iter(roles.values()), None)
    path = study.frames_behind(study.stack(ref))[0].path if ref else None
    if path is None or not image_suffix(path).startswith(".nii"):
        return None
    from lesionlens.engine.imaging.files.nifti import motion_from_qform

    return motion_from_qform(path)


def _moved(findings: Findings, motion: Floats) -> Findings:
    def point(point_mm: Point) -> Point:
        return as_point(np.dot(motion, (*point_mm, 1))[:3])

    def mask(old: Mask | None) -> Mask | None:
        return old and Mask(old.data, old.grid.moved(motion))

    return replace(
        findings,
        lesions=tuple(
            replace(each, point_mm=point(each.point_mm), mask=mask(each.mask))
            for each in findings.lesions
        ),
        rulers=tuple(
            replace(each, start_mm=point(each.start_mm), end_mm=point(each.end_mm))
            for each in findings.rulers
        ),
        spheres=tuple(replace(each, centre_mm=point(each.centre_mm)) for each in findings.spheres),
    )
