"""Commands as whole processes."""

import os
import subprocess
import sys
import time
from statistics import median

import pytest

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
