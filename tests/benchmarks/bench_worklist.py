"""Stepping through a folder of patients: the wait for the next case, stalls, and memory."""

import gc
import statistics
import time

import pytest

from lesionlens.engine.imaging.phantom import write_phantom
from tests.conftest import SHARED_DATA
from tests.support.memory import resident_mb
from tests.support.stalls import longest_stall_ms
from tests.support.windows import new_window, open_in, spin, wait_until_settled


@pytest.fixture
def patients(tmp_path):
    """The eight real prostate studies, or else as many phantoms."""
    real = SHARED_DATA / "prostate"
    if not real.is_dir():
        for seed in range(8):
            write_phantom("prostate", tmp_path / str(seed), seed=seed)
        return tmp_path
    more = (path for path in (real / "more").iterdir() if path.is_dir())
    for folder in (real / "ProstateX-0002", real / "ProstateX-0015", *more):
        (tmp_path / folder.name).symlink_to(folder)
    return tmp_path


def test_the_next_case(qapp, patients, figure):
    waits_ms, cpu_ms, stalls_ms, sizes_mb = [], [], [], []
    with new_window() as window:
        open_in(window, patients)
        state = window.state
        for _ in state.worklist.cases[1:]:
            before, start, cpu = state.study.uid, time.perf_counter(), time.thread_time()
            state.worklist.step_requested.emit(1)
            spin(0)
            window.repaint()
            waits_ms.append(1000 * (time.perf_counter() - start))
            cpu_ms.append(1000 * (time.thread_time() - cpu))
            assert state.study.uid != before and state.exam.gland
            stalls_ms.append(longest_stall_ms(lambda: wait_until_settled(window)))
            gc.collect()
            sizes_mb.append(resident_mb())
    beside = (
        f"median of {len(waits_ms)}; the window's own CPU time {statistics.median(cpu_ms):.0f} ms"
    )
    wait_ms = statistics.median(waits_ms)
    figure("Show the next case with its gland", wait_ms, "ms", at_most=300, beside=beside)
    figure("Longest stall while the one after it loads", max(stalls_ms), "ms", at_most=100)
    growth_mb = (sizes_mb[-2] - sizes_mb[1]) / (len(sizes_mb) - 3)
    sizes = ", ".join(f"{size:.0f}" for size in sizes_mb)
    figure("Memory gained with each case", growth_mb, "MB", beside=f"{sizes} MB in turn")
