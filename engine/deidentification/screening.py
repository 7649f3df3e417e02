"""Which series a reading needs, and which may show text or somebody's findings."""

from pydicom import uid

from lesionlens.engine.imaging import Series, Study
from lesionlens.engine.imaging.contrast.runs import contrast_run
from lesionlens.engine.imaging.dicom.files import read_file
from lesionlens.engine.imaging.naming import says
from lesionlens.engine.imaging.study import Content

_FINDINGS = (
    r"masks?|segmentations?|labels?|rois?|lesions?|targets?|truth|contours?|annot\w*|overlays?|"
    r"marked|cad|key images?"
)


def needed_series(study: Study) -> set[str]:
    """The UIDs of those that hold a role, are computed from, or are phases of the contrast."""
    stacks = [study.stack(ref) for ref in (*study.roles.values(), *contrast_run(study))]
    return {ref.series_uid for stack in stacks for ref in (stack.ref, *stack.computed_from)}


def may_be_annotation(series: Series) -> bool:
    """Of one that is not needed. A CAD map is derived, and a t2_truth.nii has only its name."""
    if not series.is_dicom:
        return all(stack.b_value is None for stack in series.stacks)
    is_map = all(stack.content == Content.OTHER and stack.derived for stack in series.stacks)
    return is_map or is_named_for_findings(series)


def is_named_for_findings(series: Series) -> bool:
    """What is drawn on a T2 has the T2's header, and only its description tells."""
    return series.is_dicom and says(series.description, _FINDINGS)


def has_burnt_in_text(series: Series) -> bool:
    """By the word of any of its files."""
    files = map(read_file, series.files if series.is_dicom else ())
    return any("YES" in file.tags.words("BurnedInAnnotation") for file in files)


def why_picture(series: Series) -> str:
    """Why it may hold text although its header does not say so; empty for a scanner's slices."""
    if not series.is_dicom:
        return ""
    frames = [frame for stack in series.stacks for frame in stack.frames]
    tags = read_file(series.files[0]).tags
    is_capture = tags.text("SOPClassUID").startswith(uid.SecondaryCaptureImageStorage)
    if is_capture or "SCREEN SAVE" in tags.words("ImageType"):
        return "it is a secondary capture"
    if any(frame.encoding and frame.encoding.is_colour for frame in frames):
        return "it is in colour"
    return "" if series.modality in ("MR", "CT", "PT") else "it is no MR, CT or PET"
