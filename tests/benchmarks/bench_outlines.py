"""How good and how quick the outlines are, from one click and from a line."""

import math
import time
from functools import partial

import numpy as np
import pytest

from lesionlens.engine.imaging.files.formats import read_volume
from lesionlens.engine.imaging.loading import open_exam
from lesionlens.engine.imaging.registration import align
from lesionlens.engine.imaging.volume import Mask
from lesionlens.engine.lesions.measurements import measure
from lesionlens.engine.lesions.outline import outline, outline_line
from lesionlens.engine.lesions.outline_settings import OutlineSettings
from lesionlens.engine.lesions.shapes import (
    ball,
    connected,
    deepest_point_mm,
    distances_mm,
    largest_axial_diameter,
)
from lesionlens.engine.statistics.metrics import mean_interval
from tests.support.nodules import held_out_nodules, in_plane_dice
from tests.support.planted import REAL_LESIONS_MM, planted_lesions
from tests.support.scenes import coordinates, dice
from tests.support.timing import median_seconds
from tests.support.tumours import casual_click, dice_in_3d, held_out_tumours, long_diameter


def plain_threshold(nodule):
    """In each slice, what is above −600 HU, within 10 mm of the click and joined to it."""
    ct = nodule.exam.volume("ct")
    _, row, column = ct.grid.voxel_at(nodule.click_mm)
    dense = (ct.data >= -600) & (distances_mm(ct.grid, nodule.click_mm) <= 10)
    return Mask(np.array([connected(plane, (row, column)) for plane in dense]), ct.grid)


def plain_ball(ct, click_mm):
    """What is above −750 HU, within 15 mm of the click and joined to it."""
    dense = (ct.data >= -750) & (distances_mm(ct.grid, click_mm) <= 15)
    return Mask(connected(dense, ct.grid.voxel_at(click_mm)), ct.grid)


def plain_ellipsoid(image, line_mm, above=-np.inf):
    """What is above a level within an ellipsoid as long as the line and 0.7 times as wide."""
    start_mm, end_mm = line_mm
    half_mm = math.dist(start_mm, end_mm) / 2
    offsets = (np.moveaxis(coordinates(image.grid), 0, -1) - (start_mm + end_mm) / 2) / half_mm
    along = (offsets @ (end_mm - start_mm) / (2 * half_mm)) ** 2
    inside = along + ((offsets**2).sum(axis=-1) - along) / 0.7**2 <= 1
    return Mask(inside & (image.data >= above), image.grid)


def report_tumours(figure, prompt, tumours, lesions, plain, target=None):
    patients = [each.patient for each in tumours]
    ours, theirs = (
        np.array([dice_in_3d(mask, each.truth) for mask, each in zip(masks, tumours, strict=True)])
        for masks in ([lesion.mask for lesion in lesions], plain)
    )
    warned, failed = np.array([bool(lesion.warnings) for lesion in lesions]), ours < 0.5
    beside = (
        f"{mean_interval(ours, patients)}; the baseline gives {mean_interval(theirs, patients)}; "
        f"warned of: {warned[failed].sum()} of {failed.sum()} under 0.5, and "
        f"{warned[~failed].sum()} of the other {(~failed).sum()}"
    )
    work = f"Dice in 3D, {prompt}, {len(tumours)} even-numbered patients not tuned on"
    figure(work, ours.mean(), "", at_least=target, beside=beside)


def timed(calls):
    """The results, and the most CPU time that one but the first took."""
    results, seconds = [], []
    for call in calls:
        start = time.process_time()
        results.append(call())
        seconds.append(time.process_time() - start)
    return results, max(seconds[1:])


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


@pytest.mark.parametrize("where", ["deepest", "casual"])
def test_lung_cancers_by_click(shared, figure, where):
    tumours, rng = held_out_tumours(shared / "tumours"), np.random.default_rng(0)
    pick = deepest_point_mm if where == "deepest" else partial(casual_click, rng=rng)
    clicks = [(each.exam, pick(each.truth)) for each in tumours]
    lesions, seconds = timed(partial(outline, *click) for click in clicks)
    plain = [plain_ball(exam.reference, click_mm) for exam, click_mm in clicks]
    target = 0.65 if where == "deepest" else None
    report_tumours(figure, f"lung cancers, {where} click", tumours, lesions, plain, target)
    figure(f"Outline the slowest cancer, {where} click", 1000 * seconds, "ms", at_most=1000)


@pytest.mark.parametrize("stretch", [1.0, 0.9, 1.1])
def test_lung_cancers_by_line(shared, figure, stretch):
    tumours = held_out_tumours(shared / "tumours")
    lines = [(each.exam, long_diameter(each.truth, stretch)) for each in tumours]
    lesions, seconds = timed(partial(outline_line, exam, *line_mm) for exam, line_mm in lines)
    plain = [plain_ellipsoid(exam.reference, line_mm, -750) for exam, line_mm in lines]
    prompt = f"a line {stretch:.0%} of the diameter"
    report_tumours(figure, f"lung cancers, {prompt}", tumours, lesions, plain, 0.7)
    misfits = [
        100 * abs(math.dist(*largest_axial_diameter(lesion.mask)) / math.dist(*line_mm) - 1)
        for lesion, (_, line_mm) in zip(lesions, lines, strict=True)
    ]
    beside = f"at most {max(misfits):.0f}%"
    figure(f"Outline's diameter off {prompt}, median", np.median(misfits), "%", beside=beside)
    figure(f"Outline the slowest cancer, {prompt}", 1000 * seconds, "ms", at_most=1000)


def test_sarcomas_by_line(shared, figure):
    tumours = held_out_tumours(shared / "petct" / "sarcoma")
    lines = [(each.exam, long_diameter(each.truth)) for each in tumours]
    lesions = [outline_line(exam, *line_mm) for exam, line_mm in lines]
    plain = [plain_ellipsoid(exam.reference, line_mm) for exam, line_mm in lines]
    report_tumours(figure, "sarcomas on CT, a line", tumours, lesions, plain)


def by_line(exam, truth):
    """Dice of the outline from the long diameter, and of a plain ellipsoid around that."""
    line_mm = long_diameter(truth)
    masks = outline_line(exam, *line_mm).mask, plain_ellipsoid(exam.reference, line_mm)
    return [dice_in_3d(mask, truth) for mask in masks]


@pytest.mark.parametrize("patient", list(REAL_LESIONS_MM))
def test_prostate_lesions_by_line(shared, figure, patient):
    exam = align(open_exam(shared / "prostate" / patient)[1])
    labels = read_volume(shared / "prostate" / "masks" / f"{patient}-lesion.nii.gz")
    ours, plain = by_line(exam, Mask(labels.data > 0, labels.grid))
    figure(f"Dice in 3D, a line, {patient}", ours, "", beside=f"an ellipsoid gives {plain:.2f}")


def test_generated_prostate_lesions_by_line(shared, figure):
    scores = []
    for patient, avoid_mm in REAL_LESIONS_MM.items():
        exam = align(open_exam(shared / "prostate" / patient)[1])
        scores += [by_line(each.exam, each.truth) for each in planted_lesions(exam, avoid_mm, 24)]
    ours, plain = (mean_interval(each, range(len(each))) for each in zip(*scores, strict=True))
    work = f"Dice in 3D, a line, {len(scores)} generated prostate lesions (optimistic)"
    figure(work, np.mean(scores, axis=0)[0], "", beside=f"{ours}; an ellipsoid gives {plain}")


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
