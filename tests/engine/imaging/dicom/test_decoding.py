"""Threads and helper processes change how long decoding takes, and nothing else."""

import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest
from pydicom import uid

from lesionlens.engine.imaging.dicom import decoding
from lesionlens.engine.imaging.dicom.pixels import UndecodableError, decode
from tests.support import dicom


@pytest.fixture(scope="module")
def frames(tmp_path_factory):
    images = dicom.series(depths=range(24))
    study = dicom.study_of(tmp_path_factory.mktemp("frames"), images, uid.JPEGLSLossless)
    return next(study.stacks).frames


@pytest.fixture
def decoded_here(monkeypatch):
    """Starts one helper, and waits until it is ready. Lists the frames that it did not take."""
    here = []

    def started(_work_s):
        helper = decoding._Helper()
        helper._answer.result()
        return [helper]

    monkeypatch.setattr(decoding, "_started", started)
    monkeypatch.setattr(decoding, "decode", lambda frame: here.append(frame) or decode(frame))
    children, threads = psutil.Process().children(), threading.active_count()
    yield here
    assert set(psutil.Process().children()) <= set(children)
    assert threading.active_count() <= threads


def assert_complete(results, frames):
    assert sorted(n for n, _ in results) == list(range(len(frames)))
    assert all(np.array_equal(values, decode(frames[n])) for n, values in results)


def test_a_helper_shares_the_work_of_a_worker_thread(frames, decoded_here):
    changed = frames[5]._replace(stamp=0)
    with ThreadPoolExecutor(1) as worker:
        results = dict(
            worker.submit(list, decoding.decoded([*frames[:5], changed, *frames[6:]])).result()
        )
    assert changed not in decoded_here
    assert isinstance(results[5], UndecodableError)
    assert_complete((results | {5: decode(frames[5])}).items(), frames)


@pytest.mark.parametrize(
    "program",
    ["pass", "import os, pickle; os.write(1, pickle.dumps([])); os.read(0, 1)"],
    ids=["at once", "with a batch"],
)
def test_a_helper_that_dies_loses_nothing(frames, decoded_here, monkeypatch, program):
    monkeypatch.setattr(decoding, "_command", lambda: [sys.executable, "-S", "-c", program])
    assert_complete(list(decoding.decoded(frames)), frames)
    assert len(decoded_here) == len(frames)


def test_the_packaged_program_is_its_own_helper_and_cancelling_ends_it(
    frames, decoded_here, monkeypatch
):
    monkeypatch.setattr(sys, "frozen", True, raising=False)
    program, *arguments = decoding._command()
    command = [program, "-m", "lesionlens.viewer.cli.main", *arguments]
    monkeypatch.setattr(decoding, "_command", lambda: command)
    results = decoding.decoded(frames)
    assert any(frames[n] not in decoded_here for n, _ in results)
    results.close()


@pytest.mark.parametrize(("bits", "signed"), [(8, 0), (12, 0), (12, 1), (16, 1)])
def test_threads_read_jpeg_ls_as_pydicom_does(tmp_path, bits, signed):
    low, kind = -signed * 2 ** (bits - 1), f"<{'ui'[signed]}{1 + (bits > 8)}"
    values = np.random.default_rng(0).integers(low, low + 2**bits, (9, 256, 260)).astype(kind)
    depth = {"BitsAllocated": 8 * values.itemsize, "BitsStored": bits, "HighBit": bits - 1}
    images = dicom.series(0, depths=range(9), shape=(256, 260), PixelRepresentation=signed, **depth)
    for image, plane in zip(images, values // 2, strict=True):
        image.PixelData = plane.tobytes()
    study = dicom.study_of(tmp_path, images, uid.JPEGLSLossless)
    assert np.array_equal(dicom.only_volume(study).data, values // 2)

    users = []
    steps = decoding.decode_each(
        next(study.stacks).frames * 10, lambda _: users.append(threading.current_thread())
    )
    next(steps)
    steps.close()
    assert len(users) < 30
    assert not any(thread.is_alive() for thread in users)


def test_little_work_starts_no_helper():
    assert decoding._started(0.2) == []


def test_a_script_needs_no_main_guard(frames, tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import sys\n"
        "from lesionlens.engine.imaging.dicom import decoding\n"
        "from lesionlens.engine.imaging.loading import open_exam\n"
        "print('started')\n"
        "helper = decoding._Helper()\n"
        "helper._answer.result()\n"
        "decoding._started = lambda work_s: [helper]\n"
        "print(open_exam(sys.argv[1])[1].reference.data.shape, helper._is_alive)\n"
    )
    ran = subprocess.run([sys.executable, script, frames[0].path.parent], capture_output=True)
    assert (ran.stdout.decode().splitlines(), ran.stderr) == (["started", "(24, 6, 10) True"], b"")
