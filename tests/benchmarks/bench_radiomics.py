"""The radiomic features of a real cohort, as a whole process, and the same command again."""

import csv
import resource
import subprocess
import sys
import time


def test_the_features_of_138_tumours(tmp_path, shared, figure):
    table, output = shared / "tumours" / "cohort.csv", tmp_path / "features.csv"
    program = [sys.executable, "-m", "lesionlens.viewer.cli.main"]

    def run():
        before, began = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
        subprocess.run([*program, "measure", table, "--features", "-o", output], check=True)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.perf_counter() - began, sum(after[:2]) - sum(before[:2]), after.ru_maxrss

    wall_s, cpu_s, peak_kb = run()
    with output.open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == 138
    assert all(row["ct_cm_contrast"] for row in rows)

    beside = f"{cpu_s / 60:.1f} min of CPU time"
    figure("Radiomic features of 138 tumours", wall_s / 60, "min", at_most=10, beside=beside)
    figure("Their peak memory", peak_kb / 2**20, "GB", at_most=2)
    figure("The same command again", run()[1], "s of CPU time")
