"""How good and how quick the one-click outlines are."""

import time
from functools import partial

import numpy as np
import pytest

from lesionlens.engine.imaging.files.formats import read_volume
from lesionlens.engine.imaging.loading import open_exam
from lesionlens.engine.imaging.registration import align
from lesionlens.engine.imaging.volume import Mask
from lesionlens.engine.lesions.measurements import measure
from lesionlens.engine.lesions.outline import outline
from lesionlens.engine.lesions.outline_settings import OutlineSettings
from lesionlens.engine.lesions.shapes import ball, connected, deepest_point_mm, distances_mm
from lesionlens.engine.statistics.metrics import mean_interval
from tests.support.nodules import held_out_nodules, in_plane_dice
from tests.support.planted import REAL_LESIONS_MM, planted_lesions
from tests.support.scenes import dice
from tests.support.timing import median_seconds


def plain_threshold(nodule):
    """In each slice, what is above −600 HU, within 10 mm of the click and joined to it."""
    ct = nodule.exam.volume("ct")
    _, row, column = ct.grid.voxel_at(nodule.click_mm)
    dense = (ct.data >= -600) & (distances_mm(ct.grid, nodule.click_mm) <= 10)
    return Mask(np.array([connected(plane, (row, column)) for plane in dense]), ct.grid)


def drawn_slices_dice(mask, nodule):
    drawn = nodule.truth.data.any(axis=(1, 2))
    return dice(mask.resampled(nodule.truth.grid).data[drawn], nodule.truth.data[drawn])


def test_lung_nodules(shared, figure):
    nodules = held_out_nodules(shared)
    patients = [each.patient for each in nodules]
    masks, seconds = [], []
    for each in nodules:
        start = time.perf_counter()
        masks.append(outline(each.exam, each.click_mm).mask)
        seconds.append(time.perf_counter() - start)
    who = f"{len(nodules)} nodules of {len(set(patients))} patients not tuned on"
    for where, score, target in (
        ("in the clicked slice", in_plane_dice, 0.8),
        ("over all drawn slices", drawn_slices_dice, None),
    ):
        ours = [score(mask, each) for mask, each in zip(masks, nodules, strict=True)]
        plain = [score(plain_threshold(each), each) for each in nodules]
        beside = (
            f"{mean_interval(ours, patients)}; a threshold gives {mean_interval(plain, patients)}"
        )
        figure(f"Dice {where}, {who}", np.mean(ours), "", at_least=target, beside=beside)
    beside = f"median {1000 * np.median(seconds):.0f} ms"
    figure("Outline the slowest nodule", 1000 * max(seconds[1:]), "ms", at_most=200, beside=beside)


@pytest.mark.parametrize("patient", ["ProstateX-0015", "ProstateX-0002"])
def test_prostate_lesions(shared, figure, patient):
    exam = align(open_exam(shared / "prostate" / patient)[1])
    labels = read_volume(shared / "prostate" / "masks" / f"{patient}-lesion.nii.gz")
    truth = Mask(labels.data > 0, labels.grid)
    click_mm = deepest_point_mm(truth)
    ours, plain = (
        dice(mask.resampled(truth.grid).data, truth.data)
        for mask in (outline(exam, click_mm).mask, ball(truth.grid, click_mm, 7))
    )
    figure(f"Dice in 3D, {patient}", ours, "", beside=f"a ball of 7 mm radius gives {plain:.2f}")


def test_generated_prostate_lesions(shared, figure):
    ours, plain = [], []
    for patient, avoid_mm in REAL_LESIONS_MM.items():
        exam = align(open_exam(shared / "prostate" / patient)[1])
        for each in planted_lesions(exam, avoid_mm, 24):
            grid, truth = each.truth.grid, each.truth.data
            ours.append(dice(outline(each.exam, each.click_mm).mask.resampled(grid).data, truth))
            plain.append(dice(ball(grid, each.click_mm, 7).resampled(grid).data, truth))
    ours_mean, plain_mean = (mean_interval(each, range(len(each))) for each in (ours, plain))
    beside = f"{ours_mean}; a ball of 7 mm radius gives {plain_mean}"
    work = f"Dice in 3D, {len(ours)} generated prostate lesions, tuned on (optimistic)"
    figure(work, np.mean(ours), "", beside=beside)


def test_mri(example, figure):
    folder, lesion_mm = example("prostate")
    exam = align(open_exam(folder)[1])
    seconds = median_seconds(partial(outline, exam, lesion_mm))
    figure("Outline on MRI", 1000 * seconds, "ms", at_most=200)
    figure("Register ADC to T2", 1000 * median_seconds(partial(align, exam)), "ms")


def test_pet_ct(example, figure):
    folder, lesion_mm = example("lung")
    _, exam = open_exam(folder)
    background_mm = tuple(
        np.add(lesion_mm, (-30, 25, -130))
        .clip(exam.reference.grid.corners_mm.min(axis=0) + 5, None)
        .tolist()
    )
    for work, call in {
        "Outline on PET": partial(outline, exam, lesion_mm),
        "Outline a leak on PET": partial(outline, exam, background_mm),
        "Outline on the CT of a PET/CT": partial(
            outline, exam, lesion_mm, OutlineSettings(on_ct=True)
        ),
    }.items():
        figure(work, 1000 * median_seconds(call), "ms", at_most=200)
    seconds = median_seconds(partial(measure, exam, outline(exam, lesion_mm)))
    figure("Measure a lesion on PET and CT", 1000 * seconds, "ms")
