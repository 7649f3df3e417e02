"""`train --preset egfr` on CT alone, with all that it writes for a paper."""

import contextlib
import io
import json
import xml.etree.ElementTree as ET

import pytest
from sklearn.metrics import roc_auc_score

from lesionlens.engine.models.catalog import read_model
from lesionlens.engine.tables import read_table
from lesionlens.engine.training.run_folder import LESIONS_FILE, PLOTS
from lesionlens.viewer.cli.main import main
from tests.support.cohorts import QUICK, nifti_cohort

LABELS = ["wild type", "mutant"] * 12
SHORT = (*QUICK, "--preset=egfr", "--folds=2", "--epochs=4", "--weighting=logits")


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """The folder with the cohort, two models and the paper's files, and the second's JSON."""
    folder = tmp_path_factory.mktemp("paper")
    table = nifti_cohort(folder, [*LABELS, "", "perhaps", "mutant"], ("ct",), prefix="Doe-")
    (folder / "Doe-26_ct.nii").unlink()
    others = nifti_cohort(folder / "others", ["benign"] * 3, ("ct",), prefix="Abe-")
    byol = [f"--pretrain-on={others}", "--pretrain-epochs=1", f"--versus={folder / 'plain'}"]
    paper = [f"--paper={folder / 'paper'}", "--split-by=site"]
    for name, options in (("plain", ["--method=classtta"]), ("model", [*byol, *paper])):
        with contextlib.redirect_stdout(io.StringIO()) as out:
            assert not main(["train", str(table), *SHORT, *options, f"-o{folder / name}", "--json"])
    return folder, json.loads(out.getvalue())


def test_the_card_says_what_it_reads_and_how_it_was_trained_and_compared(run, where_trained):
    card = read_model(run[0] / "model").card
    others = {estimate.name: estimate.value for estimate in card.validation.others}

    assert (card.recipe.name, card.on_request, card.training.lesions) == ("ct-masked", True, 24)
    assert "short schedule, with changes: resnet10t" in card.training.description
    assert card.training.patients.includes("Abe-0")
    assert others["AUC of the run “plain”"] == read_model(run[0] / "plain").card.validation.auc
    assert {"AUC where site is A", "AUC where site is B"} < others.keys()


def test_the_report_accounts_for_every_row_and_states_the_real_settings(run):
    page = (run[0] / "model" / "report.html").read_text("utf-8")

    for part in (
        "Listed: 27 lesions. The label fits no class: 1. The images or the outline could not",
        "No label, used in pretraining only: 1 lesion",
        "Analysed: 24 lesions of 24 patients",
        "<td>site: A</td><td>12 (50%)</td><td>6 (50%)</td>",
        "BYOL saw 28 lesions",
        "warmed up to 0.01",
        "nested 2-fold",
        "baseline: site alone",
        "of clinical plus network",
        "Negative predictive value",
    ):
        assert part in page


def test_each_lesions_result_gives_the_auc_and_has_its_id_only_outside_the_model(run):
    folder, result = run
    table = read_table(folder / "paper" / LESIONS_FILE)
    columns = {name: column.texts.tolist() for name, column in table.columns.items()}

    found = roc_auc_score(table.numbers("positive"), table.numbers("probability"))

    assert found == pytest.approx(result["validation"]["auc"])
    assert columns["patient"] == [f"Doe-{n}" for n in range(24)]
    assert (columns["label"], columns["row"][0]) == (LABELS, "2")
    assert (folder / "model" / LESIONS_FILE).is_file()
    assert not any(b"Doe-" in path.read_bytes() for path in (folder / "model").iterdir())


def test_each_plot_is_a_vector_file(run):
    for name in PLOTS:
        assert ET.parse(run[0] / "model" / f"{name}.svg").getroot().tag.endswith("svg")
        assert (run[0] / "paper" / f"{name}.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--versus=plain", "--seed=1"], "had other folds"),
        (["--versus=plain", "--positive=wild type"], "other lesions or labels"),
        (["--paper=new/paper"], "ids in the model's folder"),
        (["--method=classtta", "--pretrain-on=others"], "goes with --method byol"),
    ],
)
def test_an_unfair_comparison_or_a_leak_of_ids_is_refused(run, cli, monkeypatch, options, cause):
    monkeypatch.chdir(run[0])

    outcome = cli("train", "cohort.csv", *SHORT, *options, "-o", "new")

    assert (outcome.status, cause in outcome.err) == (1, True)
    assert not (run[0] / "new").exists()
