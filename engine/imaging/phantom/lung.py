"""The FDG PET/CT taken of the painted chest."""

from collections.abc import Sequence

import numpy as np
from pydicom import Dataset

from lesionlens.engine.imaging.geometry import Grid, as_point
from lesionlens.engine.imaging.pet.nuclides import F18_S
from lesionlens.engine.imaging.phantom.canvas import Canvas, PhantomLesion, blurred, centred_grid
from lesionlens.engine.imaging.phantom.files import DATE, WEIGHT_KG, StudyFiles
from lesionlens.engine.imaging.phantom.thorax import ThoraxPart, paint_thorax

DESCRIPTION = "Lung PET/CT phantom (generated, no patient)"

_CENTRE_MM = (0.0, 0.0, 0.0)
_DOSE_BQ = 300e6
_INJECTION_TIME = "100000"
_UPTAKE_SECONDS = 3600
_PET_SIGMA_MM = 2.8


_HU_AND_SUV = {
    ThoraxPart.AIR: (-1000, 0.0),
    ThoraxPart.FAT: (-100, 0.3),
    ThoraxPart.MUSCLE: (45, 0.65),
    ThoraxPart.LUNG: (-840, 0.4),
    ThoraxPart.BLOOD: (48, 1.6),
    ThoraxPart.MYOCARDIUM: (55, 3.6),
    ThoraxPart.LIVER: (60, 2.2),
    ThoraxPart.SPLEEN: (50, 1.8),
    ThoraxPart.BONE: (720, 0.7),
    ThoraxPart.MARROW: (190, 1.3),
    ThoraxPart.VESSEL: (10, 1.0),
    ThoraxPart.NODULE: (35, 0.4),  # its uptake is added after the blur, so that SUVmax is exact
}


def place_lesion(seed: int, diameter_mm: float | None) -> PhantomLesion:
    """In the middle of either lung, clear of the chest wall."""
    x_mm, y_mm, z_mm = np.random.default_rng(seed).uniform((72, 8, 16), (86, 34, 40)).round()
    return PhantomLesion(as_point((x_mm if seed % 2 else -x_mm, y_mm, z_mm)), diameter_mm or 22.0)


def write_series(
    files: StudyFiles, lesions: Sequence[PhantomLesion], suv: float, *, seed: int, small: bool
) -> None:
    random = np.random.default_rng(seed)
    if small:
        chest = Canvas(centred_grid((28, 112, 144), (4, 2.5, 2.5), (0, 0, 16)), seed)
        pet_grid = centred_grid((28, 70, 90), (4, 4, 4), (0, 0, 16))
    else:
        chest = Canvas(centred_grid((88, 224, 288), (3, 1.25, 1.25), _CENTRE_MM), seed)
        pet_grid = centred_grid((66, 96, 96), (4, 4, 4), _CENTRE_MM)
    paint_thorax(chest, random, branchings=2 if small else 4)
    for lesion in lesions:
        chest.blob(ThoraxPart.NODULE, lesion.centre_mm, (lesion.diameter_mm / 2,) * 3, exact=True)
    _write_ct(files, chest, random)
    _write_pet(files, chest, pet_grid, lesions, suv, random)


def _write_ct(files: StudyFiles, chest: Canvas, random: np.random.Generator) -> None:
    hu = chest.values([hu for hu, _ in _HU_AND_SUV.values()])
    # The texture's peaks stand for the vessels that are too small to paint.
    texture = chest.texture((2.4, 2.4, 5))
    hu += (15 * texture + 420 * np.maximum(texture - 2.1, 0)) * (
        chest.labels == ThoraxPart.LUNG.value
    )
    hu = blurred(hu, (0.4, 0.65, 0.65)) + 9 * random.standard_normal(hu.shape, np.float32)
    tags = {
        "ImageType": ["ORIGINAL", "PRIMARY", "AXIAL"],
        "BodyPartExamined": "CHEST",
        "PatientPosition": "HFS",
        "KVP": 120,
        "AcquisitionNumber": 1,
        "RescaleIntercept": -1024,
        "RescaleSlope": 1,
        "WindowCenter": 40,
        "WindowWidth": 400,
    }
    files.write("CT", 2, "CT chest", chest.grid, [(hu + 1024, tags)])


def _write_pet(
    files: StudyFiles,
    chest: Canvas,
    grid: Grid,
    lesions: Sequence[PhantomLesion],
    lesion_suv: float,
    random: np.random.Generator,
) -> None:
    from scipy import ndimage

    matrix, offset = grid.index_map(chest.grid)
    sharp = chest.values([suv for _, suv in _HU_AND_SUV.values()])
    suv = ndimage.affine_transform(
        sharp, matrix.diagonal(), offset, grid.shape, order=1, mode="nearest"
    )
    suv *= 1 + 0.3 * random.standard_normal(grid.shape, np.float32)
    suv = blurred(suv, (1.0, 1.0, 1.0))
    for lesion in lesions:
        box = grid.box_around([lesion.centre_mm], lesion.diameter_mm + 4 * _PET_SIGMA_MM)
        index = np.moveaxis(np.mgrid[box], 0, -1)
        away_mm = np.linalg.norm(grid.to_patient(index) - lesion.centre_mm, axis=-1)
        share = 1 / (1 + np.exp(1.7 * (away_mm - 0.45 * lesion.diameter_mm) / _PET_SIGMA_MM))
        suv[box] += share / share.max() * (lesion_suv - suv[box])
    bq_per_ml = _DOSE_BQ * 0.5 ** (_UPTAKE_SECONDS / F18_S) / (WEIGHT_KG * 1000)
    slope = round(max(float(suv.max()), 1.0) * bq_per_ml / 32000, 6)
    tags = {
        "ImageType": ["ORIGINAL", "PRIMARY"],
        "BodyPartExamined": "CHEST",
        "SeriesType": ["WHOLE BODY", "IMAGE"],
        "Units": "BQML",
        "CountsSource": "EMISSION",
        "CorrectedImage": ["DECY", "ATTN", "SCAT"],
        "DecayCorrection": "START",
        "DecayFactor": 1,
        "FrameReferenceTime": 0,
        "ActualFrameDuration": 120_000,
        "ReconstructionMethod": "Generated",
        "CollimatorType": "NONE",
        "NumberOfSlices": grid.shape[0],
        "RescaleIntercept": 0,
        "RescaleSlope": slope,
        "RadiopharmaceuticalInformationSequence": [_tracer()],
        "PatientOrientationCodeSequence": [],
        "PatientGantryRelationshipCodeSequence": [],
    }
    files.write("PT", 3, "PET attenuation corrected", grid, [(suv * (bq_per_ml / slope), tags)])


def _tracer() -> Dataset:
    tracer = Dataset()
    tracer.Radiopharmaceutical = "Fluorodeoxyglucose"
    tracer.RadiopharmaceuticalStartTime = _INJECTION_TIME
    tracer.RadiopharmaceuticalStartDateTime = DATE + _INJECTION_TIME
    tracer.RadionuclideTotalDose = _DOSE_BQ
    tracer.RadionuclideHalfLife = F18_S
    tracer.RadionuclideCodeSequence = []
    return tracer
