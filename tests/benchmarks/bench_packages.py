"""What a reader's package costs. Times are CPU time, on one core."""

import subprocess
import sys
import time

import psutil
import pytest

from lesionlens.engine.deidentification.copying import deidentified
from lesionlens.engine.imaging.scanning import scan
from lesionlens.engine.imaging.selection import pick_study
from lesionlens.engine.reader_study.study_file import save
from tests.support.reader_study import locked


@pytest.mark.parametrize("kind", ["prostate", "lung"])
def test_one_case(example, figure, kind):
    study, started_s = pick_study(scan(example(kind)[0])), time.process_time()
    with deidentified(study, "case-1"):
        seconds, files = time.process_time() - started_s, len(list(study.files))
    figure(f"De-identify and check a {kind} study", seconds, "s of CPU", beside=f"{files} files")


def peak_mb(study_path, target):
    command = ["study", "package", study_path, "--reader", "Ann", "-o", target]
    main = [sys.executable, "-P", "-m", "lesionlens.viewer.cli.main"]
    with psutil.Popen([*main, *command], stderr=subprocess.DEVNULL) as process:
        peak = 0
        while process.poll() is None:
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.02)
    assert process.returncode == 0
    return peak / 2**20


def test_a_hundred_cases(shared, figure, tmp_path):
    folder, study, peaks = shared / "prostate" / "ProstateX-0002", locked(design="unaided"), {}
    images = {"path": str(folder), "study_uid": pick_study(scan(folder)).key}
    for count in (5, 100):
        cases = [study.cases[0].model_copy(update={"key": f"k{n}", **images}) for n in range(count)]
        save(study.model_copy(update={"cases": tuple(cases)}), tmp_path / "s.llstudy")
        peaks[count] = peak_mb(tmp_path / "s.llstudy", tmp_path / "a.zip")
    beside = (
        f"{peaks[5]:.0f} MB for 5; the zip has {(tmp_path / 'a.zip').stat().st_size / 2**20:.0f} MB"
    )
    figure("Peak memory, packaging 100 prostate cases", peaks[100], "MB", beside=beside)
