import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image


def test_the_real_window_saves_a_screenshot_under_x(shared, tmp_path):
    if not shutil.which("xvfb-run"):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("Xvfb is not installed")
    study, picture = shared / "prostate" / "ProstateX-0015", tmp_path / "out.png"
    program = [sys.executable, "-m", "lesionlens.viewer.cli.main"]
    subprocess.run(
        ["xvfb-run", "-a", *program, study, "--at=-3.5,-4.2,-40.5", "--screenshot", picture],
        env={**os.environ, "QT_QPA_PLATFORM": "xcb"},
        check=True,
        timeout=300,
    )
    pixels = np.asarray(Image.open(picture).convert("RGB")).astype(int)
    panes, docks = pixels[:, 300:1150], pixels[400:, 1200:]
    assert (panes.min(axis=-1) > 60).mean() > 0.05  # grey anatomy
    assert (np.ptp(docks, axis=-1) > 90).mean() > 0.005  # coloured bars


def test_the_demo_opens_a_phantom(qtbot, cli, tmp_path):
    assert cli("demo", "lung", "--screenshot", tmp_path / "out.png").status == 0
    with Image.open(tmp_path / "out.png") as picture:
        assert picture.size == (1680, 960)


def test_a_screenshot_of_a_refusal_exits_with_its_cause(qtbot, cli, prostate_phantom, tmp_path):
    outcome = cli(prostate_phantom.folder, "--at=900,0,0", "--screenshot", tmp_path / "out.png")
    assert outcome.status == 1
    assert "outside the images" in outcome.err


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["perdict"], "no file, folder or command"),
        ([".", "--at=1,2"], "not three numbers"),
        (["--at=1,2,3"], "a study to click in"),
    ],
)
def test_a_slip_of_the_pen_is_named(cli, args, cause):
    outcome = cli(*args)
    assert (outcome.status, outcome.out) == (1, "")
    assert cause in outcome.err


def test_help_and_the_empty_window_import_no_slow_library():
    script = """
import sys
from lesionlens.viewer.cli.main import main
main(["--help"])
print("help:", *sys.modules)
from PySide6.QtWidgets import QApplication
from lesionlens.viewer.window import Window
app = QApplication()
window = Window()
window.show()
for title in ("Studies", "Lesions", "Prediction", "Explanation"):
    window.dock(title)
print("window:", *sys.modules)
window.close()
"""
    out = subprocess.check_output([sys.executable, "-c", script], text=True)
    for_help, for_window = (set(line.split()) for line in out.splitlines()[-2:])
    slow = {"torch", "timm", "shap", "open_clip", "sklearn", "matplotlib", "pandas", "highdicom"}
    assert not for_help & {*slow, "PySide6"}
    assert not for_window & slow
