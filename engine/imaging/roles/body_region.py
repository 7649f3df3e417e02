"""Whether an MRI shows the prostate, as far as its headers tell."""

from lesionlens.engine.imaging.naming import says
from lesionlens.engine.imaging.roles.ranking import SMALL_FIELD_MM, is_axial, showing
from lesionlens.engine.imaging.study import Content, Study

_PROSTATE = r"\w*(pr[oó]sta|простат|前列腺|前立腺|전립선)\w*|prost?|pi ?rads|mp ?mri"
_PELVIS = r"\w*pelvi\w*|becken|bassin|bekken|bacino"
_TRUNK = r"abdomen|body|wholebody|other|unknown"
"""The body part is often that of the coil, or of the protocol from which another was copied."""
_ELSEWHERE = (
    r"brain|head|neck|skull|neuro|orbits?|[ctl]?spine|knee|shoulder|ankle|wrist|elbow|foot|hips?|"
    r"breast|mamma|cardiac|heart|liver|pancreas|kidneys?|renal|mrcp|rectum|(?<!endo )rectal|"
    r"uterus|cervix"
)


def other_region(study: Study) -> str:
    """Why an MRI is taken not to be of the prostate; empty if nothing speaks against it."""
    series = [one for one in study.series if one.modality == "MR" and one.is_dicom]
    parts = sorted({one.body_part for one in series} - {""})
    stated = " ".join([study.description, *parts])
    names = " ".join([stated, *(one.description for one in series)])
    if not series or says(names, _PROSTATE):
        return ""
    if study.patient.sex == "F":
        return "the patient is female"
    if says(study.description, _ELSEWHERE) and not says(study.description, _PELVIS):
        return "by its description"
    if says(stated, _PELVIS):
        return ""
    if says(names, _ELSEWHERE) or (parts and not _is_small_field_of_trunk(study, parts)):
        return f"its body part is {parts[0]}" if parts else "by its description"
    return ""


def _is_small_field_of_trunk(study: Study, parts: list[str]) -> bool:
    axial = filter(is_axial, showing(study, Content.T2))
    is_trunk = all(says(part, _TRUNK) for part in parts)
    return is_trunk and any(stack.field_mm <= SMALL_FIELD_MM for stack in axial)
