"""The whole window: launch, click to painted bars, stalls and memory."""

import json
import os
import subprocess
import sys
import time
from operator import truediv
from statistics import median

import pytest

from lesionlens.engine.imaging.scanning import scan
from lesionlens.engine.imaging.selection import pick_study

_KINDS = ("prostate", "lung")


def in_a_new_process(home, what, *args):
    command = [sys.executable, "-m", "tests.support.fresh_window", what, *map(str, args)]
    environment = {**os.environ, "LESIONLENS_HOME": str(home)}
    return json.loads(subprocess.check_output(command, env=environment, timeout=300))


@pytest.mark.parametrize("kind", _KINDS)
def test_launch(figure, example, tmp_path, kind):
    folder, _ = example(kind)
    imports = "import pyqtgraph, pydicom, SimpleITK, time; print(time.time())"
    ours, theirs = [], []
    for run in range(11):
        start = time.time()
        theirs.append(float(subprocess.check_output([sys.executable, "-c", imports])) - start)
        start = time.time()
        # A new data folder each time, so that no index is cached.
        ours.append(in_a_new_process(tmp_path / str(run), "launch", folder)["painted_at"] - start)
    figure(
        f"Launch to first image, {folder.name}",
        median(map(truediv, ours, theirs)),
        "×",
        at_most=1.5,
        beside=f"{median(ours):.2f} s; the three imports {median(theirs):.2f} s",
    )


@pytest.mark.parametrize(
    ("model", "images"),
    [
        ("prostate-significance", "MRI"),
        ("prostate-aggressiveness", "MRI"),
        ("lung-nodule", "CT"),
        ("lung-nodule", "PET/CT"),
    ],
)
def test_click_to_painted_bars(figure, example, home, lung_phantom, model, images):
    folder, lesion_mm = example("prostate")
    if model == "lung-nodule":
        folder, lesion_mm = lung_phantom.folder, lung_phantom.lesions[0].centre_mm
    if images == "CT":
        study = pick_study(scan(folder))
        folder = study.stack(study.roles["ct"]).frames[0].path.parent
    clicks = in_a_new_process(home, "clicks", folder, model, *lesion_mm)
    times_ms, device = clicks["times_ms"], clicks["device"]
    assert clicks["has_pet"] == (images == "PET/CT")
    figure(
        f"Click to painted bars, {model} on {images}",
        median(times_ms[1:]),
        "ms",
        at_most=100 if device == "cpu" else 25,
        beside=f"median of 20 on {device}; slowest {max(times_ms[1:]):.0f} ms",
    )


@pytest.mark.parametrize("kind", _KINDS)
def test_stalls(figure, example, home, kind):
    folder, lesion_mm = example(kind)
    stall_ms = in_a_new_process(home, "stalls", folder, *lesion_mm)
    figure(f"Longest stall while {folder.name} loads", stall_ms["load"], "ms", at_most=100)
    for stage, key in (
        ("the rest, with a gland, gets ready", "settle"),
        ("a model loads", "load_a_model"),
    ):
        figure(f"Longest stall while {stage}, {folder.name}", stall_ms[key], "ms", at_most=100)
    figure(f"Longest stall in a first click, {folder.name}", stall_ms["predict"], "ms", at_most=100)


def test_memory(figure, example, home):
    folder, _ = example("lung")
    mb = in_a_new_process(home, "memory", folder)
    figure(
        f"Memory with {folder.name} open",
        mb["added_mb"] / mb["volumes_mb"],
        "×",
        at_most=1.5,
        beside="{added_mb:.0f} MB over {idle_mb:.0f} MB idle; volumes {volumes_mb:.0f} MB".format(
            **mb
        ),
    )
