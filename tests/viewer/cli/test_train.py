"""`train` and `evaluate`, which needs a trained model."""

import contextlib
import io
import json
import shutil

import numpy as np
import pytest
import torch

from lesionlens.engine.imaging.phantom import write_phantom
from lesionlens.engine.models.catalog import CARD_FILE, read_model
from lesionlens.viewer.cli import train_messages
from lesionlens.viewer.cli.main import main
from tests.support.cohorts import QUICK, nifti_cohort

LABELS = ["<cold>", "hot & bright"]
SHORT = (*QUICK, "--folds=2", "--epochs=10", "--weighting=logits")
BARE = ("--no-radiomics", "--baseline=site")


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """The cohort's table, the model's folder, and the command's JSON."""
    folder = tmp_path_factory.mktemp("trained")
    table = nifti_cohort(folder, LABELS * 12, ("t2", "dwi"), prefix="Doe-")
    with contextlib.redirect_stdout(io.StringIO()) as out:
        assert main(["train", str(table), *SHORT, "-o", str(folder / "model"), "--json"]) == 0
    return table, folder / "model", json.loads(out.getvalue())


def test_training_finds_a_planted_signal_and_its_json_agrees_with_the_card(trained):
    _, folder, result = trained

    card = read_model(folder).card

    assert result["classes"] == list(card.classes) == LABELS
    assert result["validation"] == {"auc": card.validation.auc, "ci": list(card.validation.ci)}
    assert card.validation.auc > 0.9


def test_the_report_has_every_part_and_names_no_patient(trained):
    page = (trained[1] / "report.html").read_text(encoding="utf-8")

    for part in ("AugTTA", "mild + severe", "Balanced accuracy", "baseline: mean intensities"):
        assert part in page
    assert page.count("data:image/png") == 5
    assert "<th>site</th>" in page
    assert "&lt;cold&gt;" in page
    assert "<cold>" not in page
    assert not any(b"Doe-" in path.read_bytes() for path in trained[1].iterdir())


def test_shuffled_labels_make_the_report_say_chance(tmp_path, cli):
    """Each patient is listed three times, so a split that parted one would score far above."""
    shuffled = np.random.default_rng(0).permutation(LABELS * 15).tolist()
    table = nifti_cohort(tmp_path, shuffled, ("dwi",))
    header, *rows = table.read_text().splitlines()
    table.write_text("\n".join([header, *rows * 3]))

    outcome = cli("train", table, *SHORT, "-o", tmp_path / "model")

    assert "No better than chance" in outcome.out
    assert "No better than chance" in (tmp_path / "model" / "report.html").read_text("utf-8")
    assert not read_model(tmp_path / "model").card.validation.beats_chance


def test_evaluate_scores_new_patients_with_the_models_own_classes(tmp_path, cli, trained):
    labels = [label.upper() for label in LABELS] * 5
    right = nifti_cohort(tmp_path / "right", labels, ("t2", "dwi"), points=True)
    swapped = nifti_cohort(tmp_path / "swapped", labels[::-1], ("t2", "dwi"))
    report = tmp_path / "report.html"

    good = cli("evaluate", right, "--model", trained[1], "--json", "-o", report, *BARE).json
    bad = cli("evaluate", swapped, "--model", trained[1], "--json", *BARE).json

    assert good["validation"]["auc"] > 0.9
    assert "patients that it never saw" in report.read_text("utf-8")
    assert good["figures"]["others"]["of clinical plus network"]["value"] > 0.9
    assert bad["validation"]["auc"] < 0.1


def test_evaluate_refuses_patients_that_the_model_trained_on(tmp_path, cli, trained, where_trained):
    table = nifti_cohort(tmp_path, LABELS * 3, ("t2", "dwi"))
    table.write_text(table.read_text().replace("P0,", "DOE-3,"))

    refused = cli("evaluate", table, "--model", trained[1])
    skipping = cli("evaluate", table, "--model", trained[1], "--skip-trained", "--json", *BARE).json

    assert (refused.status, refused.out) == (1, "")
    assert "trained on 1 of this cohort's patients (DOE-3)" in refused.err
    assert skipping["figures"]["patients"] == 5


def test_a_check_estimates_the_time_or_says_what_is_in_the_way(tmp_path, cli):
    table = nifti_cohort(tmp_path, LABELS * 3, ("adc",))

    short = cli("train", table, "--check", *SHORT, "--json").json
    long = cli("train", table, "--check", *SHORT, "--epochs=100000", "--json").json
    too_small = cli("train", table, "--check", "--json").json

    assert 0 < 100 * short["seconds"] < long["seconds"]
    assert (too_small["seconds"], "use 3 folds" in too_small["obstacle"]) == (None, True)


def test_without_labels_byol_pretrains_an_encoder(tmp_path, cli):
    table = nifti_cohort(tmp_path, [""] * 4)
    options = (*QUICK, "--pretrain-epochs=1", "-o", tmp_path / "encoder")

    assert "Only --method byol" in cli("train", table, *options).err
    assert cli("train", table, "--method=byol", *options, "--json").json["spread"] > 0
    assert (tmp_path / "encoder" / "encoder.safetensors").is_file()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--backbone=resnet0"], "no backbone named"),
        (["--folds=1"], "at least 2"),
        (["--channels=suv"], "no channel suv"),
        (["--split-by=scanner"], "no column “scanner”"),
        (["--baseline=age"], "no column “age”"),
    ],
)
def test_a_bad_option_is_refused_before_any_training(tmp_path, cli, trained, options, cause):
    outcome = cli("train", trained[0], *SHORT, *options, "-o", tmp_path / "model")

    assert outcome.status == 1
    assert cause in outcome.err
    assert not (tmp_path / "model").exists()


@pytest.mark.parametrize(
    ("seconds", "words"),
    [
        (20, "under a minute"),
        (70, "about 1 minute"),
        (7000, "about 2 hours"),
        (3e5, "about 3 days"),
    ],
)
def test_durations_are_rounded(seconds, words):
    assert train_messages.duration_in_words(seconds) == words


def test_evaluate_keeps_a_phantom_model_from_patients_among_phantoms(tmp_path, cli, trained):
    model = shutil.copytree(trained[1], tmp_path / "model")
    card = json.loads((model / CARD_FILE).read_text("utf-8"))
    card["training"]["origin"] = "phantom"
    (model / CARD_FILE).write_text(json.dumps(card), "utf-8")
    phantom = write_phantom("prostate", tmp_path / "phantom", small=True)
    table = nifti_cohort(tmp_path, LABELS * 3, ("t2", "dwi"), points=True)
    header, *rows = table.read_text().splitlines()
    x, y, z = phantom.lesions[0].centre_mm
    rows = [*(f"{row}," for row in rows), f"Phantom,,,{x},{y},{z},{LABELS[0]},A,phantom"]
    table.write_text("\n".join([f"{header},study", *rows]))

    outcome = cli("evaluate", table, "--model", model, *BARE)

    assert outcome.status == 1
    assert "runs on phantoms only" in outcome.err


def test_on_another_computer_evaluate_knows_the_patients_by_their_images(tmp_path, cli, trained):
    table = nifti_cohort(tmp_path, LABELS * 3, ("t2", "dwi"))
    for role in ("t2", "dwi"):
        shutil.copyfile(trained[0].with_name(f"Doe-0_{role}.nii"), tmp_path / f"P0_{role}.nii")
    assert "1 of this cohort's patients (P0)" in cli("evaluate", table, "--model", trained[1]).err
    assert "hashes" not in (trained[1] / "card.json").read_text()


def test_the_card_and_the_report_lead_with_the_strongest_baseline(tmp_path, cli):
    table = nifti_cohort(tmp_path, LABELS * 6, ("t2",))
    options = (*SHORT, "--epochs=1", "--baseline=site", "-o", tmp_path / "model", "--json")
    first, *others = cli("train", table, *options).json["figures"]["baselines"]
    assert "site" in others[-1]["name"] and first["auc"]["value"] > others[-1]["auc"]["value"]
    assert read_model(tmp_path / "model").card.validation.baseline.name == first["name"]


def test_a_gpu_that_torch_counts_but_cannot_use_is_passed_over(tmp_path, cli, monkeypatch):
    if torch.cuda.is_available():
        pytest.skip("this GPU works")
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    options = [option for option in SHORT if option != "--device=cpu"]
    command = ("train", nifti_cohort(tmp_path, LABELS * 6, ("t2",)), *options, "--epochs=1", "-o")
    assert "Use --device cpu" in cli(*command, tmp_path / "a", "--device=cuda").err
    outcome = cli(*command, tmp_path / "b")
    assert (outcome.status, "cannot use the GPU" in outcome.err) == (0, True)


def test_three_classes_are_trained_predicted_and_explained(tmp_path, cli):
    classes = ["cold", "warm", "hot"]
    table = nifti_cohort(tmp_path, classes * 10, ("dwi",), signals=[0, 0.5, 1] * 10)
    model = tmp_path / "model"
    assert "--classes" in cli("train", table, *SHORT, "-o", model).err
    result = cli("train", table, *SHORT, "--classes=cold, warm,hot", "-o", model, "--json").json
    assert result["classes"] == classes
    assert "AUC for “warm” against the rest" in (model / "report.html").read_text(encoding="utf-8")

    lesions = cli("predict", table, "--model", model, "--json").json["lesions"][:6]
    for lesion in lesions:
        assert sum(lesion["probability"].values()) == pytest.approx(1)
        for name in classes:
            total = lesion["base"][name] + sum(lesion["shap"][name])
            assert total == pytest.approx(lesion["scores"][name])
    cold, hot = ([each["probability"][name] for each in lesions] for name in ("cold", "hot"))
    assert min(cold[::3]) > 0.5 > max(cold[2::3])
    assert min(hot[2::3]) > max(hot[::3])
