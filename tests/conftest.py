import gc
import json
import os
import shutil
import threading
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from lesionlens.engine.models.segmenter import gland
from lesionlens.viewer.cli.main import main

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def shared():
    """The folder of real data. Without it a test is skipped, except in CI, where it fails."""
    if not SHARED_DATA.is_dir():
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop("../shared/data is absent")
    return SHARED_DATA


@pytest.fixture(scope="session", autouse=True)
def _session_home(tmp_path_factory):
    """Keep fixtures that outlive a test out of the developer's own data folder."""
    with pytest.MonkeyPatch.context() as patch:
        folder = tmp_path_factory.mktemp("home")
        patch.setenv("LESIONLENS_HOME", str(folder))
        yield folder


@pytest.fixture
def where_trained(_session_home, home):
    """Be the computer on which the models of longer-lived fixtures were trained."""
    shutil.copytree(_session_home / "trained-on", home / "trained-on")


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch, _session_home):
    """An empty data folder for each test. Only glands, which take seconds, are cached for all."""
    monkeypatch.setattr(gland, "cache_folder", lambda: _session_home)
    folder = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("LESIONLENS_HOME", str(folder))
    return folder


@pytest.fixture
def central_gland(monkeypatch):
    """In place of the network's: for generated images, which show no prostate."""
    from tests.support.scenes import gland_on

    monkeypatch.setattr(gland, "_LEAST_FIELD_MM", 0)
    monkeypatch.setattr(gland, "_outlined", lambda t2, progress: gland_on(t2.grid))


@pytest.fixture(autouse=True)
def _no_leaked_thread():
    before = set(threading.enumerate())
    yield
    started = [each for each in threading.enumerate() if each not in before and not each.daemon]
    for thread in started:
        thread.join(5)
    assert not [each.name for each in started if each.is_alive()], "threads were left running"


@pytest.fixture(scope="module", autouse=True)
def _no_leaked_file():
    """A file or socket that was left open warns when it is collected: here, not in a later test."""
    yield
    gc.collect()


@dataclass(frozen=True)
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def cli(capsys):
    """Run the command line in this process: `cli("scan", folder, "--json").json`."""

    def run(*args):
        capsys.readouterr()
        status = main([str(arg) for arg in args])
        return Outcome(status, *capsys.readouterr())

    return run


def _phantom(kind, tmp_path_factory):
    from lesionlens.engine.imaging.phantom import write_phantom

    return write_phantom(kind, tmp_path_factory.mktemp(kind))


@pytest.fixture(scope="session")
def prostate_phantom(tmp_path_factory):
    """The demo's study, with its `folder` and `lesions`. Tests share it, so none may change it."""
    return _phantom("prostate", tmp_path_factory)


@pytest.fixture(scope="session")
def lung_phantom(tmp_path_factory):
    return _phantom("lung", tmp_path_factory)
