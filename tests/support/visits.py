"""Later visits, made by moving and altering a study. No public patient has two."""

from dataclasses import replace

import numpy as np
import pydicom
from pydicom.uid import generate_uid
from scipy.spatial.transform import Rotation

from lesionlens.engine.lesions.findings import Findings
from lesionlens.engine.lesions.response.comparison import compare
from lesionlens.engine.lesions.response.guards import begin_follow_up
from lesionlens.engine.lesions.response.pairing import Pairing
from lesionlens.engine.lesions.shapes import distances_mm
from lesionlens.engine.opening import OpenExam

HILAR_MM, LOWER_MM = (-39.8, -25.8, -98.6), (-39.8, -7.0, -141.1)
"""ACRIN-042's two lesions."""
LUNG_MM = (72.7, 2.3, -72.4)
"""Normal left lung in it."""


def rigid(shift_mm=(0, 0, 0), turn_degrees=0):
    matrix = np.eye(4)
    matrix[:3, :3] = Rotation.from_euler("z", turn_degrees, degrees=True).as_matrix()
    matrix[:3, 3] = shift_mm
    return matrix


def moved(point_mm, motion):
    return tuple((motion @ (*point_mm, 1))[:3].tolist())


def scaled(factor, *centres_mm, radius_mm=32):
    """What lies above SUV 2 around some places is multiplied. 0 leaves a background of 1."""

    def change(values, positions_mm):
        near = _near(positions_mm, centres_mm, radius_mm)
        hot = np.maximum(values * factor, np.minimum(values, 2 if factor else 1))
        return np.where(near & (values > 1), hot, values)

    return change


def spot(centre_mm, height, sigma_mm=6):
    def change(values, positions_mm):
        squared = ((positions_mm - centre_mm) ** 2).sum(axis=-1)
        return values + height * np.exp(-squared / (2 * sigma_mm**2))

    return change


def _near(positions_mm, centres_mm, radius_mm):
    return np.any([np.linalg.norm(positions_mm - c, axis=-1) <= radius_mm for c in centres_mm], 0)


def altered(exam, role, change):
    volume = exam.volumes[role]
    positions_mm = volume.grid.to_patient(np.moveaxis(np.indices(volume.grid.shape), 0, -1))
    data = change(volume.data, positions_mm).astype(np.float32)
    return replace(exam, volumes={**exam.volumes, role: replace(volume, data=data)})


def painted(exam, role, centre_mm, radius_mm, value):
    """With a ball of one value."""
    volume = exam.volumes[role]
    data = np.where(distances_mm(volume.grid, centre_mm) <= radius_mm, value, volume.data)
    return replace(exam, volumes={**exam.volumes, role: replace(volume, data=data.astype("f4"))})


def later(exam, motion=None, date="2030-01-01"):
    """The exam as another study's, elsewhere on the table."""
    motion = rigid() if motion is None else motion
    volumes = {role: exam.aligned(role).moved(motion) for role in exam.volumes}
    gland = exam.gland and replace(exam.gland, grid=exam.gland.grid.moved(motion))
    study = replace(exam.study, uid=exam.study.uid + ".2", date=date)
    return OpenExam.of(replace(exam, volumes=volumes, alignment=None, gland=gland), study)


def followed(exam, prior, findings=None, marked=None, pairing=None):
    """The findings with their follow-up, and the comparison."""
    findings = findings if isinstance(findings, Findings) else Findings.of(findings or ())
    pairing = pairing or Pairing(exam, prior.study, prior, marked)
    follow_up = findings.follow_up or begin_follow_up(exam.study, prior.study)
    findings = pairing.follow(findings, follow_up).applied_to(findings)
    return findings, compare(exam.study, exam, findings)


def write_later(sources, folder, change=None, *, shift_mm=(0, 0, 0), suv_per_bq=1.0, **tags):
    """A copy of some folders of DICOM as a later study. `change` alters the PET, in SUV."""
    folder.mkdir(parents=True)
    tags = {"StudyDate": "20300101", **tags}
    for number, path in enumerate(sorted(p for each in sources for p in each.rglob("*.dcm"))):
        image = pydicom.dcmread(path)
        if change and image.Modality == "PT":
            rows, columns = np.indices((image.Rows, image.Columns))
            steps_mm = np.stack([columns, rows, 0 * rows], axis=-1) * float(image.PixelSpacing[0])
            positions_mm = steps_mm + np.array(image.ImagePositionPatient, float)
            suv = change(image.pixel_array * float(image.RescaleSlope) * suv_per_bq, positions_mm)
            image.RescaleSlope = f"{max(suv.max(), 1e-3) / suv_per_bq / 32000:.8g}"
            stored = np.rint(suv / suv_per_bq / float(image.RescaleSlope)).astype("<i2")
            image.file_meta.TransferSyntaxUID = pydicom.uid.ExplicitVRLittleEndian
            image.add_new("PixelData", "OW", stored.tobytes())
        image.ImagePositionPatient = np.add(image.ImagePositionPatient, shift_mm).round(3).tolist()
        for name in ("StudyInstance", "SeriesInstance", "SOPInstance", "FrameOfReference"):
            old = image[f"{name}UID"]
            old.value = generate_uid(entropy_srcs=[old.value, folder.name])
        for name, value in tags.items():
            setattr(image, name, value)
        image.save_as(folder / f"{number:04d}.dcm")
    return folder
