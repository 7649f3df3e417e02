"""The gland, its zones, outlines in it and suggestions, on the eight PROSTATEx studies."""

import csv
import math
import subprocess
import sys
import time
from dataclasses import dataclass, replace

import numpy as np
import pytest
from scipy import ndimage

from lesionlens.engine.anatomy.gland import frame_of
from lesionlens.engine.anatomy.location import locate
from lesionlens.engine.anatomy.zones import Zone, zone_masks
from lesionlens.engine.assessment import predict
from lesionlens.engine.imaging.exam import Exam
from lesionlens.engine.imaging.files.formats import read_volume
from lesionlens.engine.imaging.geometry import as_point
from lesionlens.engine.imaging.loading import open_exam
from lesionlens.engine.imaging.registration import align
from lesionlens.engine.imaging.volume import Mask, Volume
from lesionlens.engine.lesions.centre import centre_of
from lesionlens.engine.lesions.finding import find
from lesionlens.engine.lesions.measurements import measure
from lesionlens.engine.lesions.outline import outline
from lesionlens.engine.lesions.peaks import peaks
from lesionlens.engine.lesions.preparing import prepare
from lesionlens.engine.lesions.shapes import ball, deepest_point_mm
from lesionlens.engine.models.catalog import find_model
from lesionlens.engine.models.predictor import Predictor
from lesionlens.engine.models.segmenter.gland import with_gland
from lesionlens.engine.statistics.metrics import mean_interval, share_interval
from tests.support.glands import dice, ellipsoid, restacked
from tests.support.planted import REAL_LESIONS_MM, planted_lesions
from tests.support.prostatex import KNOWN_LESIONS


@dataclass(frozen=True)
class Case:
    name: str
    exam: Exam
    seconds: tuple[float, float]
    """By the clock, and of CPU."""
    gland: Mask
    peripheral: Mask
    lesion: Mask | None
    findings: dict
    """Each published point's zone, or None where that is not given."""


def labelled(path, *labels):
    volume = read_volume(path)
    return Mask(np.isin(volume.data, labels) if labels else volume.data > 0, volume.grid)


@pytest.fixture(scope="module")
def cases(shared):
    folder = shared / "prostate"
    studies = {folder / name: dict.fromkeys(points) for name, points in KNOWN_LESIONS.items()}
    for row in csv.DictReader((folder / "more" / "findings.csv").read_text().splitlines()):
        findings = studies.setdefault(folder / "more" / row["study"], {})
        findings[as_point([row[axis] for axis in "xyz"])] = row["zone"].replace("AS", "AFS")
    cases = []
    for path, findings in studies.items():
        exam, start = align(open_exam(path)[1]), (time.perf_counter(), time.process_time())
        exam = with_gland(exam)
        seconds = time.perf_counter() - start[0], time.process_time() - start[1]
        gland = labelled(folder / "anatomy" / f"{path.name}_gland.nii.gz")
        peripheral = labelled(folder / "anatomy" / f"{path.name}_zones.nii.gz", 1)
        drawn = folder / "masks" / f"{path.name}-lesion.nii.gz"
        lesion = labelled(drawn) if drawn.exists() else None
        cases.append(Case(path.name, exam, seconds, gland, peripheral, lesion, findings))
    return cases


@pytest.fixture
def compared(figure):
    """Record the mean of (patient, ours, plain) rows, with both intervals."""

    def record(work, rows, plain_name, **target):
        patients, ours, plain = zip(*rows, strict=True)
        interval = share_interval if np.array(ours).dtype == bool else mean_interval
        ours_mean, plain_mean = (interval(np.array(each), patients) for each in (ours, plain))
        beside = f"{ours_mean}; {plain_name} gives {plain_mean}"
        figure(f"{work} (n = {len(rows)})", np.mean(ours), "", beside=beside, **target)

    return record


def without_gland(exam):
    return replace(exam, gland=None)


def test_gland(cases, compared, figure):
    def plain(grid):
        return ellipsoid(grid.centre_mm, (28, 23, 23), grid)

    rows = [
        (c.name, dice(c.gland, c.exam.gland), dice(c.gland, plain(c.gland.grid))) for c in cases
    ]
    compared("Gland's Dice with PI-CAI's model", rows, "a central ellipsoid", at_least=0.86)
    clock_s, cpu_s = np.transpose([case.seconds for case in cases])
    for which, of in (("median", np.median), ("slowest", np.max)):
        beside = f"CPU {of(cpu_s):.1f} s"
        figure(f"Outline a gland, {which}", of(clock_s), "s", at_most=3, beside=beside)


def test_gland_in_other_images(cases, figure):
    case = cases[0]
    t2 = case.exam.reference
    pads = (20, 6), (330, 130), (230, 230)
    wide = t2.grid.cropped(
        [slice(-a, n + b) for n, (a, b) in zip(t2.grid.shape, pads, strict=True)]
    )
    around = ndimage.shift(t2.data, (0, 0, 130), order=0, mode="nearest")[:, :, :120]
    surrounded = np.resize(around, wide.shape)
    inside = Mask(np.ones(t2.grid.shape, bool), t2.grid).resampled(wide).data
    for name, image in {
        "cropped to 120 mm": t2.cropped((slice(0, 19), slice(72, 312), slice(72, 312))),
        "stored as sagittal slices": restacked(t2, (2, 0, 1), (1, 1, 0)),
        "35 mm off centre": t2.cropped((slice(0, 19), slice(0, 384), slice(0, 260))),
        "54 mm off centre in 42 cm": Volume(
            np.where(inside, t2.resampled(wide).data, surrounded), wide
        ),
    }.items():
        gland = with_gland(Exam({"t2": image})).gland
        beside = f"as it is, {dice(case.gland, case.exam.gland):.2f}"
        figure(f"Gland's Dice, {name}", dice(case.gland, gland) if gland else 0, "", beside=beside)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("study", ["ProstateX-0015", "more/ProstateX-0004"])
def test_memory(shared, figure, study):
    script = (
        "import sys;"
        "from lesionlens.engine.imaging.loading import open_exam;"
        "from lesionlens.engine.models.segmenter.gland import with_gland;"
        "with_gland(open_exam(sys.argv[1], roles=['t2', 'adc', 'dwi'])[1]);"
        "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, shared / "prostate" / study])
    figure(f"Peak memory to outline {study}'s gland", int(printed) / 1024, "MB", at_most=500)


def test_zones(cases, compared):
    def back_third(gland):
        rows = np.nonzero(gland.data)[1]
        is_back = np.arange(gland.grid.shape[1])[:, None] > np.quantile(rows, 2 / 3)
        return Mask(gland.data & is_back, gland.grid)

    rows = [
        (
            case.name,
            dice(case.peripheral, zone_masks(case.exam)[Zone.PZ]),
            dice(case.peripheral, back_third(case.exam.gland)),
        )
        for case in cases
    ]
    compared("Peripheral zone's Dice, optimistic", rows, "the gland's back third")
    rows = [
        (case.name, locate(case.exam, point_mm).zone == zone, zone == Zone.TZ)
        for case in cases
        for point_mm, zone in case.findings.items()
        if zone
    ]
    compared("Findings in their published zone, optimistic", rows, "always TZ")


def test_outlines(cases, compared, figure):
    agreeing, planted = [], []
    for case in (case for case in cases if case.lesion):
        exams, click_mm = (case.exam, without_gland(case.exam)), deepest_point_mm(case.lesion)
        ours, plain = (dice(case.lesion, outline(exam, click_mm).mask) for exam in exams)
        fixed = dice(case.lesion, ball(case.lesion.grid, click_mm, 7))
        beside = f"without the gland {plain:.2f}; a ball of 7 mm radius {fixed:.2f}"
        figure(f"Lesion's Dice, {case.name}, optimistic", ours, "", beside=beside)

        centres_mm = [centre_of(exam, outline(exam, click_mm)) for exam in exams]
        for other_mm in np.random.default_rng(0).choice(case.lesion.positions_mm, 20):
            others_mm = [centre_of(exam, outline(exam, as_point(other_mm))) for exam in exams]
            agreeing.append(np.linalg.norm(np.subtract(others_mm, centres_mm), axis=1) <= 1)

        for each in planted_lesions(case.exam, REAL_LESIONS_MM[case.name], 24):
            if case.exam.gland.resampled(each.truth.grid).data[each.truth.data].mean() > 0.7:
                both = replace(each.exam, gland=case.exam.gland), each.exam
                planted.append([dice(each.truth, outline(e, each.click_mm).mask) for e in both])
    ours, plain = np.sum(agreeing, axis=0)
    work = f"Of {len(agreeing)} clicks in the two lesions, with the same centre to 1 mm"
    figure(work, ours, "", beside=f"without the gland {plain}")
    rows = [(number, *pair) for number, pair in enumerate(planted)]
    compared("Dice of generated lesions in the gland, optimistic", rows, "no gland")


def test_clicks_away_from_findings(cases, compared, figure):
    random, clicks, is_high = np.random.default_rng(0), [], []
    predictor = Predictor(find_model("prostate-significance"), "cpu")
    for case in cases:
        points_mm = [
            point_mm
            for point_mm in map(as_point, random.choice(case.exam.gland.positions_mm, 200))
            if min(math.dist(point_mm, each) for each in case.findings) > 15
            and not (case.lesion and case.lesion.contains(point_mm))
        ]
        for point_mm in points_mm[:15]:
            exams = case.exam, without_gland(case.exam)
            lesions = [outline(exam, point_mm) for exam in exams]
            clicks.append((case.name, lesions))
            result = predict(predictor, case.exam, lesions[0])
            is_high.append(result.reliable and result.band == "high")
    share = share_interval(np.array(is_high), [name for name, _ in clicks])
    figure("Clicks 15 mm from any finding in the high band", share.value, "", beside=str(share))
    for work, judge in {
        "give a marker": lambda lesion: lesion.is_marker,
        "outline over 4 mL": lambda lesion: lesion.mask.volume_ml > 4,
    }.items():
        rows = [(name, *map(judge, lesions)) for name, lesions in clicks]
        compared(f"Clicks 15 mm from any finding that {work}, optimistic", rows, "no gland")
    rows = [
        (case.name, *(not outline(e, at).is_marker for e in (case.exam, without_gland(case.exam))))
        for case in cases
        for at in case.findings
    ]
    compared("Published findings that get an outline, optimistic", rows, "no gland")


def plain_suggestions(exam):
    """Peaks of the smoothed z(DWI) − z(ADC) − ½ z(T2) in the gland, 10 mm apart."""
    frame, score, chosen = frame_of(exam), 0, []
    for role, weight in (("dwi", 1), ("adc", -1), ("t2", -0.5)):
        values = np.nan_to_num(frame.sampled(exam.aligned(role)))
        score += weight * (values - values[frame.inside].mean()) / values[frame.inside].std()
    score = ndimage.gaussian_filter(score * frame.inside, 2 / np.array(frame.grid.spacing_mm))
    for point_mm in frame.grid.to_patient(peaks(score, frame.inside)):
        if all(math.dist(point_mm, each) > 10 for each in chosen):
            chosen.append(point_mm)
    return chosen


def test_suggestions(cases, compared, shared, figure):
    lists = [([each.point_mm for each in find(c.exam)], plain_suggestions(c.exam)) for c in cases]
    for count in (1, 3, 5):
        rows = [
            (case.name, *(any(math.dist(at, p) <= 10 for p in ours[:count]) for ours in both))
            for case, both in zip(cases, lists, strict=True)
            for at in case.findings
        ]
        work = f"Findings within 10 mm of the first {count} suggestions, optimistic"
        compared(work, rows, "peaks of z-scores")
    exam, start = open_exam(shared / "petct" / "ACRIN-042")[1], time.process_time()
    found, seconds = find(exam), time.process_time() - start
    rank = 1 + np.argmin([math.dist(each.point_mm, (-39.8, -25.8, -98.6)) for each in found])
    figure("Rank of ACRIN-042's lesion", rank, "", beside=f"of {len(found)}, in {seconds:.2f} s")


def test_speed(cases, figure):
    preparing, clicking = [], []
    for case in cases:
        exam, start = replace(case.exam), time.process_time()
        prepare(exam)
        preparing.append(1000 * (time.process_time() - start))
        for point_mm in case.findings:
            start = time.process_time()
            lesion = outline(exam, point_mm)
            centre_of(exam, lesion)
            clicking.append(1000 * (time.process_time() - start))
            measure(exam, lesion)
    for work, each, most in (("Prepare a gland", preparing, None), ("Outline in it", clicking, 40)):
        beside = f"median {np.median(each):.0f}"
        figure(f"{work}, the slowest", max(each), "ms of CPU", at_most=most, beside=beside)
