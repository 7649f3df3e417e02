import os
import shutil
import subprocess
from dataclasses import replace

import pytest

from lesionlens.engine.exports.case import ExportedCase
from lesionlens.engine.imaging.loading import open_exam
from lesionlens.engine.imaging.phantom import write_phantom
from lesionlens.engine.imaging.registration import align
from lesionlens.engine.lesions.findings import Findings
from lesionlens.engine.lesions.outline import outline


@pytest.fixture
def tool():
    """Run a checker that is no Python package. Without it a test is skipped, except in CI."""

    def run(name, *args):
        if shutil.which(name) is None:
            (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"{name} is absent")
        done = subprocess.run([name, *args], capture_output=True)
        return (done.stdout + done.stderr).decode(errors="replace")

    return run


def _case(kind, folder):
    phantom = write_phantom(kind, folder, small=True, patient_id="ID-4711")
    study, exam = open_exam(folder)
    exam = align(exam)
    lesion = replace(outline(exam, phantom.lesions[0].centre_mm), name="Lesion 1", id="first")
    return ExportedCase(study=study, exam=exam, findings=Findings(lesions=(lesion,)))


@pytest.fixture(scope="session")
def mri(tmp_path_factory):
    return _case("prostate", tmp_path_factory.mktemp("mri"))


@pytest.fixture(scope="session")
def petct(tmp_path_factory):
    return _case("lung", tmp_path_factory.mktemp("petct"))
