"""The reader's edition, acted out by a Python in which torch and its kin cannot be imported."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from lesionlens.engine.imaging.phantom import write_phantom
from tests.support.archives import dimse_archive

ROOT = Path(__file__).parents[1]
AT = "--at=-12.5,12.3,0"
JOB = {
    "doctor": ["doctor"],
    "gland": ["gland", "a"],
    "find": ["find", "a"],
    "predict": ["predict", "a", AT],
    "export": ["export", "a", AT, "-o", "report"],
    "new": [
        "study",
        "new",
        "cases.csv",
        "--readers=A,B",
        "--model=prostate-significance",
        "-o",
        "s.llstudy",
    ],
    "package": ["study", "package", "s.llstudy", "--reader", "A", "-o", "A.zip"],
}
FULL_ONLY = {
    "train": ["train", "cases.csv", "-o", "model"],
    "evaluate": ["evaluate", "cases.csv", "--model", "prostate-significance"],
    "describe": ["describe", "a", AT],
    "GPU": ["predict", "a", AT, "--device", "cuda"],
    "version 1": ["predict", "cases.csv", "--model", str(ROOT / "tests/engine/models/version-1")],
}


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reader")
    rows = ["patient,study,x,y,z,radius"]
    for name in "abcd":
        is_ill = name in "ab"
        write_phantom("prostate", folder / name, small=True, patient_id=name, with_lesion=is_ill)
        rows.append(f"{name},{name},{'-12.5,12.3,0,8' if is_ill else ',,,'}")
    (folder / "cases.csv").write_text("\n".join(rows))
    paths = os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))
    environment = {**os.environ, "PYTHONPATH": paths, "LESIONLENS_HOME": str(folder / "home")}
    with dimse_archive({}) as node:
        commands = JOB | FULL_ONLY | {"pacs": ["pacs", "find", node.address]}
        run = [sys.executable, "-m", "tests.support.readers_edition", json.dumps(commands)]
        done = subprocess.run(run, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0 and "Traceback" not in done.stderr, done.stderr
    return json.loads(done.stdout)


def test_a_readers_job_needs_no_torch(outcomes):
    assert {name: outcomes[name][1] for name in (*JOB, "pacs") if outcomes[name][0]} == {}
    assert (
        "reader’s" in outcomes["doctor"][1] and "a small part runs on cpu" in outcomes["doctor"][1]
    )
    assert "Views" in outcomes["predict"][1] and "1.2.3" in outcomes["pacs"][1]
    assert outcomes["docks"]["sitting"] == "Case 1 of 4"


@pytest.mark.parametrize("name", FULL_ONLY)
def test_a_command_that_needs_it_says_how_to_get_it(outcomes, name):
    status, said = outcomes[name]
    assert status == 1 and "Get the full edition" in said


def test_so_do_the_docks_that_need_it_and_no_others(outcomes):
    asking = {title for title, words in outcomes["docks"].items() if "full edition" in words}
    assert asking == {"Train", "Descriptors"}
