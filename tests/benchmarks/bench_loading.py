"""From a folder to volumes, beside SimpleITK and dcm2niix, and how that grows with size."""

import itertools
import json
import os
import shutil
import subprocess
import sys
import time
from functools import partial
from statistics import median

import numpy as np
import pytest
import SimpleITK as sitk

from lesionlens.engine.imaging.contrast.loading import load_phases
from lesionlens.engine.imaging.contrast.registration import register_phases
from lesionlens.engine.imaging.loading import load_exam, open_exam
from lesionlens.engine.imaging.scanning import scan
from lesionlens.engine.imaging.selection import pick_study
from tests.support import dicom
from tests.support.contrast import real_study
from tests.support.timing import median_seconds

_RUNS = 5
_MEASURE = """
import json, sys, time, tracemalloc
from lesionlens.engine.imaging.loading import open_exam
from lesionlens.engine.imaging.scanning import scan
work, folder, what = sys.argv[1:]
if what == "bytes":
    tracemalloc.start()
start, start_cpu = time.perf_counter(), time.process_time()
{"scan": scan, "open": open_exam}[work](folder)
seconds = time.perf_counter() - start, time.process_time() - start_cpu
print(json.dumps(tracemalloc.get_traced_memory()[1] if what == "bytes" else seconds))
"""
_SIMPLEITK_SCRIPT = """
import sys, SimpleITK as sitk
reader = sitk.ImageSeriesReader()
reader.SetFileNames(reader.GetGDCMSeriesFileNames(sys.argv[1]))
sitk.WriteImage(reader.Execute(), sys.argv[2])
"""


@pytest.fixture
def forget(tmp_path, monkeypatch):
    """Call it to get a new data folder, in which no scan is cached."""
    numbers = itertools.count()
    return lambda: monkeypatch.setenv("LESIONLENS_HOME", str(tmp_path / f"home{next(numbers)}"))


def read_with_simpleitk(folder):
    """Every series of images. It sees one folder at a time."""
    reader = sitk.ImageSeriesReader()
    sitk.ProcessObject.SetGlobalWarningDisplay(False)
    for each in [folder, *filter(lambda path: path.is_dir(), folder.rglob("*"))]:
        if each.name not in ("SEG", "RWV"):
            for uid in reader.GetGDCMSeriesIDs(str(each)):
                reader.SetFileNames(reader.GetGDCMSeriesFileNames(str(each), uid))
                reader.Execute()


def opening_seconds(folder):
    """Until the scan is done, until the first image, until all are loaded; and a second scan."""
    previews = []
    start = time.perf_counter()
    study = pick_study(scan(folder))
    scanned = time.perf_counter()
    load_exam(study, on_preview=lambda *_: previews.append(time.perf_counter()))
    loaded = time.perf_counter()
    scan(folder)
    return scanned - start, previews[0] - start, loaded - start, time.perf_counter() - loaded


@pytest.mark.parametrize("kind", ["prostate", "lung"])
def test_opening(figure, example, forget, tmp_path, kind):
    folder, _ = example(kind)
    theirs = median_seconds(lambda: read_with_simpleitk(folder), _RUNS)
    runs = [forget() or opening_seconds(folder) for _ in range(1 + _RUNS)][1:]
    first_scan, first_image, whole, second_scan = map(median, zip(*runs, strict=True))

    def ratio(work, slow, quick, peer, **target):
        beside = f"{1000 * quick:.0f} ms; {peer} {1000 * slow:.0f} ms"
        figure(f"{work}, {folder.name}", slow / quick, "× sooner", beside=beside, **target)

    ratio("Scan and load", theirs, whole, "SimpleITK", at_least=1)
    ratio("First image", theirs, first_image, "SimpleITK", at_least=2)
    ratio("Second scan", first_scan, second_scan, "the first", at_least=10)
    if shutil.which("dcm2niix"):
        command = ["dcm2niix", "-z", "n", "-b", "n", "-w", "1", "-o", tmp_path, folder]
        convert = partial(subprocess.run, command, capture_output=True)
        if b"Unsupported transfer syntax" in convert().stdout:
            beside = "this dcm2niix cannot decode the study"
            figure(f"Scan and load, {folder.name}", 1000 * whole, "ms", beside=beside)
        else:
            ratio("Scan and load", median_seconds(convert, _RUNS), whole, "dcm2niix")


@pytest.mark.parametrize("suffix", [".nii", ".nii.gz"])
def test_convert_as_a_whole_process(figure, example, forget, tmp_path, monkeypatch, suffix):
    """Ours scans the whole study, uncached, and writes float32. The script gets the CT's folder."""

    def timed(*arguments):
        forget()
        before, start = os.times(), time.perf_counter()
        subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
        return time.perf_counter() - start, sum(os.times()[2:4]) - sum(before[2:4])

    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)  # an installed copy is compiled
    folder, _ = example("lung")
    study = pick_study(scan(folder))
    ct_folder = study.series_of(study.roles["ct"]).files[0].parent
    outputs = [tmp_path / f"{name}{suffix}" for name in ("ours", "theirs")]
    commands = (
        ("-m", "lesionlens.viewer.cli.main", "convert", folder, "--role", "ct", "-o", outputs[0]),
        ("-c", _SIMPLEITK_SCRIPT, ct_folder, outputs[1]),
    )
    turns = [[timed(*command) for command in commands] for _ in range(4)]
    (ours_s, ours_cpu_s), (theirs_s, theirs_cpu_s) = np.median(turns[1:], axis=0)
    assert np.array_equal(*(sitk.GetArrayFromImage(sitk.ReadImage(path)) for path in outputs))
    beside = (
        f"{ours_s:.2f} s against {theirs_s:.2f} s; CPU {ours_cpu_s:.2f} and {theirs_cpu_s:.2f} s"
    )
    work = f"`convert` of {folder.name}'s CT to {suffix}, over a SimpleITK script"
    figure(work, ours_s / theirs_s, "×", at_most=1, beside=beside)


def test_contrast_phases(figure, shared, forget, tmp_path):
    def seconds(work):
        return median_seconds(lambda: forget() or work(), 3)

    folder = real_study(shared, tmp_path / "study")
    study, exam = open_exam(folder)
    ready_s = seconds(lambda: register_phases(load_phases(study), exam.reference))
    figure("Load and register ProstateX-0015's 45 phases", ready_s, "s")
    more_s = seconds(lambda: scan(folder)) - seconds(lambda: scan(folder / "ProstateX-0015"))
    figure("What their 720 files add to a first scan", more_s, "s")


def write_ct(folder, slices):
    for start in range(0, slices, 100):
        depths = range(start, start + 100)
        images = dicom.series(1000, modality="CT", depths=depths, shape=(512, 512), spacing=(1, 1))
        dicom.save(folder / str(start), images)


def write_archive(folder, files):
    """Studies of a hundred small files each."""
    for study in range(files // 100):
        tags = {"StudyInstanceUID": f"1.2.3.{study}", "PatientID": f"P{study}"}
        dicom.save(folder / str(study), dicom.t2(1000, depths=range(100), **tags))


@pytest.mark.parametrize(
    ("title", "write", "size", "work"),
    [
        ("A CT of 2,000 slices", write_ct, 2000, "open"),
        ("A scan of 20,000 files", write_archive, 20_000, "scan"),
    ],
)
def test_ten_times_the_size(figure, forget, tmp_path, title, write, size, work):
    def measured(folder, what):
        forget()
        command = [sys.executable, "-c", _MEASURE, work, folder, what]
        return json.loads(subprocess.check_output(command))

    seconds, peak_mb = [], []
    for count in (size // 10, size):
        folder = tmp_path / str(count)
        write(folder, count)
        seconds.append(np.median([measured(folder, "seconds") for _ in range(3)], axis=0))
        peak_mb.append(measured(folder, "bytes") / 2**20)
        shutil.rmtree(folder)
    wall_s, cpu_s = np.transpose(seconds)
    rows = ("time", wall_s, "s"), ("CPU time", cpu_s, "s"), ("peak memory", peak_mb, "MB")
    for what, (tenth, whole), unit in rows:
        beside = f"{whole:.4g} {unit}; a tenth of it {tenth:.3g} {unit}"
        figure(f"{title}: {what}", whole / tenth, "×", at_most=11, beside=beside)
