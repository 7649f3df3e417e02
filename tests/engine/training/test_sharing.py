import pytest

from lesionlens.engine.errors import InputError, ModelError
from lesionlens.engine.models.catalog import installed_models, read_model
from lesionlens.engine.training.run_folder import reserved, set_aside
from lesionlens.engine.training.sharing import copy_model, install_model, read_report
from tests.support.cohorts import QUICK, nifti_cohort
from tests.support.models import write_model


def test_a_copy_holds_the_model_and_its_report_and_nothing_of_the_run(tmp_path):
    model = write_model(tmp_path / "ours")
    (model.folder / "report.html").write_text("<p>Report</p>")
    (model.folder / "out-of-fold.npz").write_text("")

    first, second = copy_model(model, tmp_path / "stick"), copy_model(model, tmp_path / "stick")

    assert (first.name, second.name) == ("ours", "ours-2")
    names = {path.name for path in first.iterdir()}
    assert names == {"card.json", "network.onnx", "weights.safetensors", "report.html"}
    assert read_model(first).content_hash == model.content_hash
    assert read_report(first) == "<p>Report</p>"


def test_installing_never_replaces_a_model_or_doubles_one(tmp_path):
    first = write_model(tmp_path / "a" / "ours")
    second = write_model(tmp_path / "b" / "ours", threshold=0.3)

    names = [install_model(model.folder).name for model in (first, second, first)]

    assert names == ["ours", "ours-2", "ours"]
    own = {model.name: model.card.threshold for model in installed_models() if not model.is_bundled}
    assert own == {"ours": 0.5, "ours-2": 0.3}
    with pytest.raises(ModelError, match=r"has no card\.json"):
        install_model(tmp_path)


def test_a_model_in_a_new_runs_way_is_set_aside_once(tmp_path):
    model = write_model(tmp_path / "ours")

    assert set_aside(model.folder) == set_aside(model.folder) == model.folder / "earlier"
    assert read_model(model.folder / "earlier").content_hash == model.content_hash
    assert set_aside(tmp_path) is None


def test_a_report_of_no_model_is_not_trained_over(tmp_path):
    (tmp_path / "report.html").write_text("My own")
    with pytest.raises(InputError, match="would be lost"):
        set_aside(tmp_path)


def test_a_folder_takes_one_training_at_a_time(tmp_path, cli):
    table = nifti_cohort(tmp_path, ["a", "b"] * 6, ("t2",))
    with reserved(tmp_path / "model"):
        second = cli("train", table, *QUICK, "--folds=2", "--epochs=1", "-o", tmp_path / "model")
    assert (second.status, "Another training is writing" in second.err) == (1, True)
