"""Small generated cohorts on disk, in which only the last role tells the classes apart."""

import numpy as np
import pydicom

from lesionlens.engine.imaging.files.formats import write_volume
from lesionlens.engine.imaging.geometry import Grid
from lesionlens.engine.imaging.phantom.files import StudyFiles
from lesionlens.engine.imaging.volume import Volume
from lesionlens.engine.tables import write_table
from tests.support.mask_files import write_seg

QUICK = (
    "--backbone=resnet10t", "--stages=1", "--input-px=16", "--start=random", "--device=cpu",
    "--batch-size=8", "--learning-rate=0.01", "--no-radiomics",
)  # fmt: skip
"""Options under which a network learns these cohorts in a second."""
LESION_MM = (-40.0, 8.0, 4.0)
_RADIUS_MM = 11.0
# Each role's background, and its lesion without and with the signal.
_LEVELS = {
    "t2": (300, 200, 90), "dwi": (40, 70, 160), "adc": (1600, 1200, 600), "ct": (-50, 40, 200),
    "suv": (1, 4, 14), "pet": (900, 4000, 14000), "image": (100, 150, 20),
}  # fmt: skip


def _grid(shape, spacing_mm, centre_mm):
    steps_mm = np.diag(spacing_mm)[:, ::-1]
    return Grid.from_steps(shape, centre_mm - (np.array(shape) - 1) / 2 @ steps_mm, steps_mm)


def _positions_mm(grid):
    return grid.to_patient(np.moveaxis(np.indices(grid.shape), 0, -1))


def _in_lesion(positions_mm):
    return np.linalg.norm(positions_mm - LESION_MM, axis=-1) <= _RADIUS_MM


def nifti_cohort(folder, labels, roles=("ct", "suv"), *, signals=None, points=False, prefix="P"):
    """A cohort.csv with a patient for each label. By default every second one has the signal."""
    grid = _grid((9, 28, 28), (3, 2, 2), LESION_MM)
    inside, rows = _in_lesion(_positions_mm(grid)), []
    random = np.random.default_rng(list(prefix.encode()))
    folder.mkdir(parents=True, exist_ok=True)
    write_volume(Volume(inside.astype(np.float32), grid), folder / "mask.nii")
    for number, label in enumerate(labels):
        patient, signal = f"{prefix}{number}", signals[number] if signals else number % 2
        for role in roles:
            around, *lesions = _LEVELS[role]
            level = np.interp(signal * (role == roles[-1]), (0, 1), lesions) * random.uniform(
                0.85, 1.15
            )
            data = np.where(inside, level, around) * random.normal(1, 0.05, grid.shape)
            write_volume(Volume(data.astype(np.float32), grid), folder / f"{patient}_{role}.nii")
        files = [f"{patient}_{role}.nii" for role in roles]
        place = LESION_MM if points else ["mask.nii"]
        rows.append([patient, *files, *place, label, "AB"[number // 2 % 2]])
    header = ["patient", *roles, *("xyz" if points else ["mask"]), "label", "site"]
    write_table(folder / "cohort.csv", header, rows)
    return folder / "cohort.csv"


def radiogenomics_patient(folder, patient, suv, *, separate=True, seed=0):
    """A CT study with a SEG, and a PET/CT whose coordinates have nothing to do with it.

    That is NSCLC-Radiogenomics' layout. Without `separate`, the SEG lies on the PET/CT.
    Returns the PET/CT's folder, and the lesion's position there.
    """
    random = np.random.default_rng(seed)
    waves = random.normal(0, 0.12, (3, 12))
    lesion_hu = random.uniform(0, 70)

    def write_ct(files, grid, shift_mm):
        at_mm = _positions_mm(grid) - shift_mm
        x, y, z = np.moveaxis(at_mm, -1, 0)
        hu = np.where(np.hypot(x / 84, y / 62) < 1, 20, -1000)
        lungs = ((np.abs(x) - 40) / 32) ** 2 + (y / 46) ** 2 + (z / 60) ** 2 < 1
        hu = np.where(lungs, -750, hu) + 35 * np.sin(at_mm @ waves).sum(axis=-1) * (hu > -1000)
        hu = np.where(_in_lesion(at_mm), lesion_hu, hu) + random.normal(0, 12, grid.shape)
        tags = {"ImageType": ["ORIGINAL", "PRIMARY", "AXIAL"], "RescaleIntercept": -1024}
        files.write("CT", 2, "CT", grid, [(hu + 1024, tags | {"RescaleSlope": 1})])

    def study(name):
        identity = f"{patient} {name}"
        return StudyFiles(folder / name, patient_id=patient, description=name, identity=identity)

    shift_mm = np.array((12.0, -30.0, -400.0)) * separate
    petct, grid = study("PETCT"), _grid((12, 36, 46), (6, 4, 4), shift_mm)
    write_ct(petct, grid, shift_mm)
    uptake = np.where(_in_lesion(_positions_mm(grid) - shift_mm), suv, 0.6)
    tags = {
        "ImageType": ["ORIGINAL", "PRIMARY"], "Units": "GML", "SUVType": "BW",
        "CorrectedImage": ["DECY", "ATTN"], "RescaleIntercept": 0, "RescaleSlope": 0.001,
    }  # fmt: skip
    petct.write("PT", 3, "PET", grid, [(1000 * uptake * random.normal(1, 0.05, grid.shape), tags)])
    outlined = folder / "PETCT"
    if separate:
        outlined, grid = folder / "CT", _grid((12, 48, 62), (5, 3, 3), np.zeros(3))
        write_ct(study("CT"), grid, np.zeros(3))
    add_seg(outlined, [_in_lesion(_positions_mm(grid))], grid)
    return folder / "PETCT", tuple((LESION_MM + shift_mm).tolist())


def add_seg(study_folder, segments, grid, description="Segmentation"):
    image = pydicom.dcmread(next(study_folder.rglob("0001.dcm")))
    path = study_folder / f"{description}.dcm"
    seg = pydicom.dcmread(write_seg(path, segments, grid, frame=image.FrameOfReferenceUID))
    seg.PatientID, seg.StudyInstanceUID = image.PatientID, image.StudyInstanceUID
    seg.SeriesInstanceUID, seg.SeriesDescription = pydicom.uid.generate_uid(), description
    seg.save_as(path)


def egfr_collection(folder, count, *, every_separate=1):
    """Patients' folders and their sheet. Mutants take up more FDG; nothing else differs."""
    random, rows = np.random.default_rng(1), []
    for number in range(count):
        patient, mutant = f"GEN-{number:03d}", number % 2
        suv = random.uniform(11, 16) if mutant else random.uniform(3, 6)
        separate = number % every_separate == 0
        radiogenomics_patient(folder / patient, patient, suv, separate=separate, seed=number)
        smoking = ("Former", "Nonsmoker")[number // 2 % 2]
        rows.append([patient, smoking, ("Wildtype", "Mutant")[mutant]])
    sheet = folder.with_name("labels.csv")
    write_table(sheet, ["Patient ID", "Smoking status", "EGFR mutation status"], rows)
    return sheet
