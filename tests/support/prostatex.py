"""The PROSTATEx studies: their published findings, and model-labelled discs of other tissue."""

import csv
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from lesionlens.engine.imaging.geometry import as_point
from lesionlens.engine.imaging.loading import load_volume, open_exam
from lesionlens.engine.imaging.masks.formats import read_masks
from lesionlens.engine.imaging.selection import has_b
from lesionlens.engine.models.classifier.recipe import PatchRecipe
from lesionlens.engine.models.segmenter.gland import with_drawn_gland

KNOWN_LESIONS = {
    "ProstateX-0002": [(-27.0102, 41.5467, -26.0469), (-2.058, 38.6752, -34.6104)],
    "ProstateX-0015": [(-3.5, -4.2, -40.5)],
}
_SIGNIFICANT = {"ProstateX-0002": [True, False], "ProstateX-0015": [True]}
# (role, slice, row, column, radius), in that role's voxels.
DISCS = {
    "ProstateX-0002": {
        "air": [("t2", 3, 5, 12, 5), ("t2", 3, 5, 368, 5), ("adc", 9, 5, 42, 4)],
        "bladder": [("t2", 13, 110, 175, 40), ("t2", 17, 110, 175, 45)],
        "bone": [
            ("t2", 8, 156, 353, 25), ("t2", 8, 156, 15, 12), ("t2", 3, 115, 150, 12),
            ("t2", 3, 115, 215, 12), ("t2", 3, 260, 50, 15), ("t2", 3, 260, 325, 15),
        ],
        "muscle": [
            ("t2", 8, 200, 95, 12), ("t2", 8, 200, 277, 12), ("t2", 8, 335, 70, 18),
            ("t2", 8, 335, 310, 18), ("t2", 3, 185, 90, 15),
        ],
    },
    "ProstateX-0015": {
        "bladder": [("t2", 17, 120, 190, 35), ("t2", 18, 120, 190, 35)],
        "bone": [
            ("t2", 8, 160, 20, 15), ("t2", 8, 160, 355, 20), ("t2", 3, 265, 65, 15),
            ("t2", 3, 258, 315, 12), ("t2", 8, 110, 90, 8),
        ],
        "muscle": [
            ("t2", 8, 200, 100, 12), ("t2", 8, 200, 275, 12), ("t2", 8, 340, 70, 18),
            ("t2", 8, 340, 305, 18),
        ],
    },
}  # fmt: skip

_T2_VIEW = {"size_mm": (57, 192, 192)}
_ADC_VIEW = {"size_mm": (57, 256, 168), "background_share": (0.45, 0.75)}
EQUALISED = PatchRecipe(
    name="prostatex",
    channels=[
        {"scaling": "equalised", "thickest_slice_mm": 5, **channel}
        for channel in (
            {"role": "t2", "pixel_mm": 0.5, "coarsest_pixel_mm": 1, "field_of_view": _T2_VIEW},
            {"role": "adc", "pixel_mm": 2, "coarsest_pixel_mm": 3, "field_of_view": _ADC_VIEW},
            {
                "role": "dwi", "pixel_mm": 2, "coarsest_pixel_mm": 3, "b_values": (1000, 1600),
                "field_of_view": {**_ADC_VIEW, "background_is_dark": True},
            },
        )
    ],
    size_px=32,
    centre="point",
    registered=False,
)  # fmt: skip
"""How the public cohort was cut, as the cards of older prostate models have it."""


class Finding(NamedTuple):
    study: str
    point_mm: tuple
    significant: bool


def published_findings(shared):
    """The twelve of the eight patients who are not in the cohort."""
    findings = [
        Finding(study, *known)
        for study, points in KNOWN_LESIONS.items()
        for known in zip(points, _SIGNIFICANT[study], strict=True)
    ]
    with (shared / "prostate" / "more" / "findings.csv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            point_mm = tuple(float(row[axis]) for axis in "xyz")
            findings.append(Finding(row["study"], point_mm, row["label"] == "significant"))
    return sorted(findings)


@cache
def _opened(shared, name):
    folder = shared / "prostate" / ("" if name in KNOWN_LESIONS else "more") / name
    return open_exam(folder, roles=("t2", "adc", "dwi"))


def read_prostatex(shared, name):
    return _opened(shared, name)[1]


@cache
def with_published_gland(shared, name):
    """With PI-CAI's outline, which spares a test the seconds that finding the gland takes."""
    exam = read_prostatex(shared, name)
    [region] = read_masks(shared / "prostate" / "anatomy" / f"{name}_gland.nii.gz", exam)
    return with_drawn_gland(exam, region.mask)


def acquired_dwi(shared, name):
    """By b-value, with the noise that the scanner's own maps leave out. For the DICOM studies."""
    study = _opened(shared, name)[0]
    stacks = [stack for series in study.series for stack in series.stacks]
    return {
        b: load_volume(study, next(stack.ref for stack in stacks if has_b(stack, b)))
        for b in (50, 400, 800)
    }


def with_t2_and_adc_swapped(exam):
    volumes = exam.volumes
    return replace(exam, volumes={**volumes, "t2": volumes["adc"], "adc": volumes["t2"]})


def clicks_in(exam, discs, count):
    """Seeded points, spread evenly over the discs."""
    random = np.random.default_rng(0)
    for number in range(count):
        role, k, j, i, radius = discs[number % len(discs)]
        away, angle = radius * np.sqrt(random.uniform()), random.uniform(0, 2 * np.pi)
        index = (k, j + away * np.sin(angle), i + away * np.cos(angle))
        yield as_point(exam.volumes[role].grid.to_patient(index))
