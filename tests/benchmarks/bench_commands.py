"""Commands as whole processes."""

import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from statistics import median

import numpy as np
import psutil
import pytest

from lesionlens.engine.imaging.phantom import write_phantom

_RUN = """
import resource, sys
from lesionlens.viewer.cli.main import main
assert main(sys.argv[1:]) == 0
print("torch" in sys.modules, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
"""


def run(home, *args):
    """Seconds, peak megabytes, and whether torch was imported."""
    environment = {**os.environ, "LESIONLENS_HOME": str(home)}
    start = time.perf_counter()
    # A shell's child does not inherit this process's peak.
    command = ["sh", "-c", '"$@"; exit', "sh", sys.executable, "-c", _RUN, *map(str, args)]
    torch, peak_mb = subprocess.check_output(command, env=environment).split()[-2:]
    return time.perf_counter() - start, float(peak_mb), torch == b"True"


@pytest.mark.skipif(sys.platform != "linux", reason="the peak is read as Linux gives it")
@pytest.mark.parametrize("gland", ["found", "cached"])
def test_predict_beside_measure(figure, example, tmp_path, gland):
    folder, lesion_mm = example("prostate")
    where = (folder, f"--at={','.join(map(str, lesion_mm))}")
    runs = {"measure": [], "predict": []}
    run(tmp_path / "cached", "measure", *where)
    for turn in range(3):
        for command, results in runs.items():
            home = "cached" if gland == "cached" else f"{command}{turn}"
            results.append(run(tmp_path / home, command, *where))
    measure_s, predict_s = (median(each[0] for each in results) for results in runs.values())
    assert not any(each[2] for each in runs["predict"]), "predict imported torch"
    work = f"`predict` on {folder.name}, with the gland {gland}"
    beside = f"{predict_s:.1f} s against {measure_s:.1f} s"
    figure(f"{work}, over `measure`", predict_s / measure_s, "×", at_most=2, beside=beside)
    figure(f"{work}: peak", max(each[1] for each in runs["predict"]), "MB", at_most=500)


@pytest.mark.skipif(sys.platform != "linux", reason="the threads' states are read from /proc")
def test_a_cohort_of_200_studies(figure, tmp_path):
    """Four phantoms under 200 names, each of which is read, aligned and predicted anew."""
    phantoms = [write_phantom("prostate", tmp_path / f"{n}", seed=n, small=True) for n in range(4)]
    rows = ["patient,study,x,y,z"]
    for number in range(200):
        phantom = phantoms[number % len(phantoms)]
        shutil.copytree(phantom.folder, tmp_path / f"P{number}", copy_function=os.link)
        rows.append(f"P{number},P{number},{','.join(map(str, phantom.lesions[0].centre_mm))}")
    (tmp_path / "cohort.csv").write_text("\n".join(rows))

    with (tmp_path / "out.json").open("w") as out:
        command = ("-m", "lesionlens.viewer.cli.main", "predict", tmp_path / "cohort.csv", "--json")
        samples = np.array(list(watch(psutil.Popen([sys.executable, *command], stdout=out))))
    lesions = json.loads((tmp_path / "out.json").read_text())["lesions"]
    assert [each["patient"] for each in lesions] == [f"P{number}" for number in range(200)]
    assert all(each["shap"] == lesions[n % 4]["shap"] for n, each in enumerate(lesions))

    clock_s, cpu_s, ready, resident_mb = samples.T
    beside = (
        f"{cpu_s[-1]:.0f} s of CPU in {clock_s[-1]:.0f} s; {np.mean(ready >= 2):.0%} of the time, "
        "two threads were running or waiting for a core"
    )
    figure(
        "`predict` on 200 studies", cpu_s[-1] / clock_s[-1], "cores", at_least=1.5, beside=beside
    )
    _, second, _, last = (np.median(each) for each in np.array_split(resident_mb, 4))
    beside = f"{last:.0f} against {second:.0f} MB; peak {resident_mb.max():.0f} MB"
    figure("… memory, last quarter over second", last / second, "×", at_most=1.1, beside=beside)


def watch(process):
    """Until it ends: seconds, seconds of CPU, threads that want a core, and megabytes."""
    start = time.perf_counter()
    while process.poll() is None:
        with suppress(OSError, psutil.Error):
            tasks = Path(f"/proc/{process.pid}/task").glob("*/stat")
            ready = sum(each.read_text().rpartition(") ")[2][0] == "R" for each in tasks)
            cpu_s, resident_mb = sum(process.cpu_times()[:2]), process.memory_info().rss / 2**20
            yield time.perf_counter() - start, cpu_s, ready, resident_mb
        time.sleep(0.1)
