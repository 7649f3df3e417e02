"""What a report takes from the images' header, and a `Study` does not keep."""

from dataclasses import dataclass

from lesionlens.engine.errors import InputError
from lesionlens.engine.imaging import Role, Study


@dataclass(frozen=True)
class Header:
    accession: str = ""
    field_t: float | None = None


def read_header(study: Study, role: Role) -> Header:
    """Empty for images that are no DICOM."""
    from lesionlens.engine.imaging.dicom.files import UnusableFileError, read_file

    ref = study.roles[role]
    if not study.series_of(ref).is_dicom:
        return Header()
    frame = study.frames_behind(study.stack(ref))[0]
    try:
        tags = read_file(frame.path).tags
    except (OSError, UnusableFileError) as error:
        raise InputError(f"{frame.path} can no longer be read.") from error
    if tags.text("SOPInstanceUID") != frame.image_uid:
        raise replaced(frame.path)
    field_t = tags.positive("MagneticFieldStrength") or 0
    field_t /= 10_000 if field_t > 100 else 1  # older scanners write gauss
    # A 3 T magnet of Siemens' calls itself 2.89 T.
    return Header(tags.text("AccessionNumber"), round(field_t * 2) / 2 if field_t > 1 else field_t)


def replaced(path: object) -> InputError:
    return InputError(
        f"{path} has been replaced since the study was opened, so nothing was exported."
    )
